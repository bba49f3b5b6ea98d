// Package report derives what a report shows beyond the verdicts: the chain of
// events, each workload's low point, and sums over many reclaims. It is pure.
package report

import (
	"slices"
	"time"

	"github.com/lastcall-dev/lastcall/api/v1alpha1"
	"github.com/lastcall-dev/lastcall/internal/report/audit"
	"github.com/lastcall-dev/lastcall/internal/stuck"
	"github.com/lastcall-dev/lastcall/internal/verdict"
	"github.com/lastcall-dev/lastcall/reclaim"
)

// Case is a stored record, with what became of its node.
type Case struct {
	Name   string
	Record *reclaim.Record
	verdict.NodeOutcome
	// Snapshot is set for a record from a file that may have been saved before the reclaim ended.
	Snapshot bool
	// Recoveries are the keeper's notes, if one runs.
	Recoveries []v1alpha1.Recovery
}

// Judged is a Case with its verdicts.
type Judged struct {
	Case
	Judgement verdict.Judgement
	covers    map[budgetName]*cover
}

// Judge reads each case.
func Judge(cases []Case) []Judged {
	judged := make([]Judged, len(cases))
	for i, c := range cases {
		judgement := verdict.JudgeWithOutcome(c.Record, c.NodeOutcome)
		judged[i] = Judged{c, judgement, coversOf(c.Record.Budgets, judgement.Pods)}
	}
	return judged
}

// Report is the account of one reclaim. Its JSON form is public.
type Report struct {
	Reclaim string `json:"reclaim"`
	verdict.Judgement
	// PodsLeftOut counts the pods that the Filter hid. Outcome and Chain still cover them.
	PodsLeftOut int  `json:"podsLeftOut,omitempty"`
	Snapshot    bool `json:"snapshot,omitempty"`

	Machine       reclaim.Node    `json:"machine"`
	Mode          reclaim.Mode    `json:"mode"`
	Trigger       reclaim.Trigger `json:"trigger"`
	OpenedAt      reclaim.Time    `json:"openedAt"`
	LastSeenAt    reclaim.Time    `json:"lastSeenAt"`
	End           *reclaim.End    `json:"end,omitempty"`
	Cordon        *reclaim.Cordon `json:"cordon,omitempty"`
	Shutdown      *Shutdown       `json:"shutdown,omitempty"`
	NodeDeletedAt reclaim.Time    `json:"nodeDeletedAt,omitzero"`

	Chain     []Step        `json:"chain"`
	Workloads []Serving     `json:"workloads,omitempty"`
	Gaps      []reclaim.Gap `json:"gaps,omitempty"`
	Dropped   []string      `json:"dropped,omitempty"`
	Audit     *audit.Trail  `json:"audit,omitempty"`
	// Recoveries are noted by the keeper, once the reclaim is over.
	Recoveries []v1alpha1.Recovery `json:"recoveries,omitempty"`
	// Stuck is set only for a reclaim that is over, and read from a cluster.
	Stuck *Aftermath `json:"stuck,omitempty"`

	record *reclaim.Record
}

// Aftermath is what a reclaim left stuck, as the cluster is now.
type Aftermath struct {
	*stuck.Answer
	// Unchecked says why there is no Answer.
	Unchecked string `json:"unchecked,omitempty"`
}

// Shutdown is the node's own shutdown. At is zero if none began.
type Shutdown struct {
	At     reclaim.Time            `json:"at,omitzero"`
	Policy *reclaim.ShutdownPolicy `json:"policy,omitempty"`
}

// New reports on subject. Those of others that overlap it count towards its
// workloads' low points. trail may be nil.
func New(subject Judged, others []Judged, trail *audit.Trail, filter Filter) *Report {
	record := subject.Record
	r := &Report{
		Reclaim: subject.Name, Judgement: subject.Judgement, Snapshot: subject.Snapshot,
		Machine: record.Node, Mode: record.Mode, Trigger: record.Trigger,
		OpenedAt: record.OpenedAt, LastSeenAt: record.LastSeenAt, End: record.End,
		Cordon: record.Cordon, NodeDeletedAt: record.NodeDeletedAt,
		Chain:     chain(subject, trail),
		Workloads: lowPoints(subject, others, filter),
		Gaps:      record.Gaps, Dropped: record.Dropped, Audit: trail, record: record,
	}
	if record.Shutdown != nil || !record.ShutdownAt.IsZero() {
		r.Shutdown = &Shutdown{At: record.ShutdownAt, Policy: record.Shutdown}
	}
	r.Pods = filter.apply(r.Pods)
	r.PodsLeftOut = len(subject.Judgement.Pods) - len(r.Pods)
	shown := map[Workload]bool{}
	for _, p := range r.Pods {
		shown[WorkloadOf(p)] = true
	}
	for _, w := range subject.Recoveries {
		if shown[Workload{w.Kind, w.Namespace, w.Name}] {
			r.Recoveries = append(r.Recoveries, w)
		}
	}
	return r
}

// TimeLeft is how long the node has until the notice's deadline. It is false if no countdown is running.
func (r *Report) TimeLeft(now time.Time) (time.Duration, bool) {
	if r.Notice == nil || r.Fate != verdict.FateInProgress {
		return 0, false
	}
	return r.Notice.Deadline.Sub(now) - r.Notice.ClockAhead(), true
}

// Silence is how long ago the agent last wrote the record.
func (r *Report) Silence(now time.Time) time.Duration {
	return now.Sub(r.LastSeenAt.Time) + r.Notice.ClockAhead()
}

// Overdue reports whether the agent has stopped writing a record that is still open.
func (r *Report) Overdue(now time.Time) bool { return verdict.IsSilent(r.record, now) }

// Background reports whether a pod belongs to the node itself and nothing killed it, so that its end is no news.
func Background(p verdict.Pod) bool {
	killed := slices.ContainsFunc(p.Containers, func(c verdict.Container) bool {
		return c.Verdict.Bad() && c.Verdict != verdict.LostWithNode
	})
	return p.BelongsToNode() && !killed
}
