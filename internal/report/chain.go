package report

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/lastcall-dev/lastcall/internal/report/audit"
	"github.com/lastcall-dev/lastcall/internal/verdict"
	"github.com/lastcall-dev/lastcall/reclaim"
)

// Step is one link in the chain of a reclaim.
type Step struct {
	Kind StepKind     `json:"step"`
	At   reclaim.Time `json:"at"`
	// LastAt is set when the step was taken for several pods at different times.
	LastAt reclaim.Time `json:"lastAt,omitzero"`
	// By is who decided.
	By   string `json:"by"`
	What string `json:"what"`
	Pods int    `json:"pods,omitempty"`
}

// StepKind names a link.
type StepKind string

// The links, in their usual order.
const (
	StepHint        StepKind = "Hint"
	StepNotice      StepKind = "Notice"
	StepCordon      StepKind = "Cordon"
	StepEviction    StepKind = "Eviction"
	StepBudget      StepKind = "Budget"
	StepSurge       StepKind = "Surge"
	StepNodeDeleted StepKind = "NodeDeleted"
	StepShutdown    StepKind = "Shutdown"
	StepPreStop     StepKind = "PreStop"
	StepSignal      StepKind = "Signal"
	StepKill        StepKind = "Kill"
	StepAgent       StepKind = "Agent"
	StepPower       StepKind = "Power"
	StepEnd         StepKind = "End"
)

const (
	byAgent   = "lastcall"
	byOther   = "another client"
	byTimer   = "kubelet, when the grace given ran out"
	byUnknown = "unknown"
)

var endings = map[reclaim.EndReason]string{
	reclaim.EndRebooted:          "the node came back after a reboot",
	reclaim.EndResumed:           "the node resumed",
	reclaim.EndWithdrawn:         "the notice was withdrawn",
	reclaim.EndDeadlinePassed:    "the deadline passed and the node lived",
	reclaim.EndShutdownCancelled: "the shutdown was cancelled",
	reclaim.EndNodeRegistered:    "the Node was registered again",
	reclaim.EndAbandoned:         "the agent was restarted, and went on in another record",
	reclaim.EndDrillOver:         "the drill reached its deadline",
	reclaim.EndDrillCancelled:    "the drill was ended early",
	reclaim.EndSuperseded:        "a real reclaim took over from the drill",
}

func chain(j Judged, trail *audit.Trail) []Step {
	r := j.Record
	steps := []Step{}
	add := func(kind StepKind, at reclaim.Time, by, what string) {
		if !at.IsZero() {
			steps = append(steps, Step{Kind: kind, At: at, By: by, What: what})
		}
	}
	for _, hint := range r.Hints {
		// The chain shows times of day, and a hint may be days old.
		if before := time.Duration(hint.SecondsBefore * float64(time.Second)); before > time.Second {
			add(StepHint, r.OpenedAt, hint.Provider, fmt.Sprintf("%s earlier, %s", before.Round(time.Second), hint.What))
		} else {
			add(StepHint, reclaim.At(r.OpenedAt.Add(-before)), hint.Provider, hint.What)
		}
	}
	cloud := byUnknown
	if n := r.Notice; n != nil {
		cloud = n.Provider
		add(StepNotice, n.SeenAt, cloud, noticeTerms(n))
	}
	if c := r.Cordon; c != nil {
		by := cmp.Or(trail.Who("", r.Node.Name, audit.Cordon), c.By, byOther)
		if c.Own {
			by = byAgent
		}
		add(StepCordon, c.At, by, "cordoned the node")
		// The agent undoes its own cordon only after it has closed the record.
		add(StepCordon, c.UndoneAt, byOther, "uncordoned the node")
	}
	add(StepNodeDeleted, r.NodeDeletedAt, cmp.Or(trail.Who("", r.Node.Name, audit.NodeDeletion), byOther), "deleted the Node")
	add(StepShutdown, r.ShutdownAt, "the node's OS", "began to shut down"+shutdownTerms(r.Shutdown))
	steps = append(steps, podSteps(j, trail)...)
	// In a shutdown or after the Node's deletion, every pod gets the signal.
	if !r.IsWriteUrgent() {
		add(StepAgent, r.AgentSignalledAt, "kubelet", "sent SIGTERM to the agent")
	}
	if j.AgentAbsent {
		add(StepAgent, r.LastSeenAt, byAgent, "wrote the record for the last time")
	}
	switch {
	case j.Fate != verdict.FateDied || (j.AgentAbsent && !j.NodeLastAliveAt.After(r.LastSeenAt.Time)):
	case !r.CollectedAt.IsZero():
		add(StepEnd, r.LastSeenAt, removers[reclaim.ByPodGC], "removed the agent too, so the record ends")
	default:
		add(StepPower, j.NodeLastAliveAt, cloud, "the node went silent")
	}
	if r.End != nil {
		add(StepEnd, r.End.At, byAgent, "closed the record, as "+cmp.Or(endings[r.End.Reason], string(r.End.Reason)))
	}
	slices.SortStableFunc(steps, func(a, b Step) int { return a.At.Compare(b.At.Time) })
	return steps
}

func noticeTerms(n *reclaim.Notice) string {
	terms := fmt.Sprintf("%s%s in %.0fs", n.Action, n.Why(), max(0, n.Deadline.Sub(n.SeenAt.Time).Seconds()))
	if n.Assumed != "" {
		terms += ", assuming " + n.Assumed
	}
	return terms
}

func shutdownTerms(p *reclaim.ShutdownPolicy) string {
	switch group, known := p.GroupFor(0); {
	case p == nil:
		return ""
	case !p.KubeletLock:
		return "; the kubelet held no lock to delay it"
	case known:
		return fmt.Sprintf("; the kubelet allows ordinary pods %ds", group.Seconds)
	default:
		return "; the kubelet's shutdown budget is not known"
	}
}

// Count is "1 pod" or "2 pods".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
