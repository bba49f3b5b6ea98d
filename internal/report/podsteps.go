package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lastcall-dev/lastcall/internal/report/audit"
	"github.com/lastcall-dev/lastcall/internal/verdict"
	"github.com/lastcall-dev/lastcall/reclaim"
)

// podSteps folds what was done to each pod into one step for each action and decider.
func podSteps(j Judged, trail *audit.Trail) []Step {
	var steps []Step
	places := map[Step]int{}
	for _, p := range j.Judgement.Pods {
		if Background(p) {
			continue
		}
		counted := map[int]bool{}
		for _, s := range stepsOf(p, j.Record, trail) {
			if s.At.IsZero() {
				continue
			}
			action := Step{Kind: s.Kind, By: s.By, What: s.What}
			i, known := places[action]
			if !known {
				i, places[action], steps = len(steps), len(steps), append(steps, s)
			}
			step := &steps[i]
			step.At = earliest(step.At, s.At)
			if s.At.After(step.LastAt.Time) {
				step.LastAt = s.At
			}
			if !counted[i] {
				counted[i] = true
				step.Pods++
			}
		}
	}
	for i := range steps {
		step := &steps[i]
		step.What += " " + Count(step.Pods, "pod")
		if step.LastAt.Equal(step.At.Time) {
			step.LastAt = reclaim.Time{}
		}
	}
	return steps
}

// stepsOf leaves each What to be finished by a count of pods.
func stepsOf(p verdict.Pod, r *reclaim.Record, trail *audit.Trail) []Step {
	steps := []Step{removal(p, trail)}
	if p.Surge != nil {
		steps = append(steps, Step{Kind: StepSurge, At: p.Surge.ReleasedAt, By: byAgent, What: "asked first for the replacement of"})
	}
	reached := r.LastSeenAt
	for _, c := range p.Containers {
		reached = earliest(reached, c.AskedAt, c.SignalledAt, c.KilledAt)
		switch {
		case c.PreStopFailed:
			steps = append(steps, Step{Kind: StepPreStop, At: c.AskedAt, By: "kubelet", What: "reported a failed preStop hook for"})
		case c.Facts.PreStop && c.Cause != verdict.PostStartHook:
			steps = append(steps, Step{Kind: StepPreStop, At: c.AskedAt, By: "kubelet", What: "ran the preStop hook of"})
		}
		stop := deliveryAt(c, c.SignalledAt)
		steps = append(steps,
			Step{Kind: StepSignal, At: c.SignalledAt, By: senderOf(stop), What: fmt.Sprintf("sent %s to", stop.Signal)},
			Step{Kind: StepKill, At: c.KilledAt, By: killer(p, c), What: "killed"})
	}
	if p.Budget.Refusals > 0 {
		what := "refused to release"
		if p.Budget.State == verdict.BudgetAllowed {
			what = "refused, and later allowed,"
		}
		steps = append(steps, Step{Kind: StepBudget, At: p.Budget.RefusedAt, By: "disruption budget", What: what})
	} else if p.Budget.State == verdict.BudgetNeverConsulted && !slices.Contains([]verdict.Verdict{verdict.Running, verdict.Survived, verdict.Unknown}, p.Verdict) && !p.Stays.IsPreserved() {
		steps = append(steps, Step{Kind: StepBudget, At: reached, By: "disruption budget", What: "never consulted about"})
	}
	return steps
}

var removers = map[string]string{
	reclaim.ByPodGC:          "pod garbage collector",
	"DeletionByTaintManager": "taint manager",
	"PreemptionByScheduler":  "scheduler",
}

func removal(p verdict.Pod, trail *audit.Trail) Step {
	deletion := p.Facts.Deletion
	if p.Budget.State == verdict.BudgetBypassed {
		return Step{Kind: StepEviction, At: p.EvictedAt, By: byAgent, What: "deleted, as the last resort,"}
	}
	if !p.EvictedAt.IsZero() {
		return Step{Kind: StepEviction, At: p.EvictedAt, By: byAgent, What: "evicted"}
	}
	if deletion == nil {
		return Step{}
	}
	step := Step{Kind: StepEviction, At: deletion.SeenAt, What: "deleted"}
	if d := p.Facts.Disruption; d != nil {
		step.By = removers[d.Reason]
		if d.Reason == reclaim.ByEvictionAPI {
			step.What = "evicted"
		}
	}
	step.By = cmp.Or(trail.Who(p.Namespace, p.Name, audit.Eviction, audit.PodDeletion), step.By, byOther)
	return step
}

var senders = map[reclaim.Sender]string{
	reclaim.SenderRuntime:   "container runtime",
	reclaim.SenderInit:      "the node's init",
	reclaim.SenderNode:      "a process on the node",
	reclaim.SenderOOM:       "out-of-memory killer",
	reclaim.SenderTeardown:  "kernel, as PID 1 had exited",
	reclaim.SenderContainer: "the container itself",
	reclaim.SenderSelf:      "the container itself",
}

func senderOf(d reclaim.Delivery) string { return cmp.Or(senders[d.Sender], byUnknown) }

// deliveryAt looks among the children too, since a wrapper passes on the kill of its application.
func deliveryAt(c verdict.Container, at reclaim.Time) reclaim.Delivery {
	for _, process := range append([]*reclaim.Process{&c.Facts.Main}, c.Facts.Children...) {
		for _, d := range process.Signals {
			if d.At.Equal(at.Time) {
				return d
			}
		}
	}
	return reclaim.Delivery{}
}

var cutters = map[verdict.Cause]string{
	verdict.NoticeWindow:    "lastcall's shorter grace",
	verdict.OtherClient:     "another client's shorter grace",
	verdict.NodeDeleted:     "the Node's deletion",
	verdict.KubeletShutdown: "the kubelet's shutdown budget",
	verdict.HostShutdown:    "the node's shutdown",
	verdict.NodePressure:    "kubelet, under node pressure",
	verdict.Probe:           "kubelet, after a failed probe",
	verdict.NodeProcess:     "a process on the node",
	verdict.Supervisor:      "a supervisor in the container",
}

// killer names who decided on a kill. The sender alone would not: the runtime sends it for every client.
func killer(p verdict.Pod, c verdict.Container) string {
	by, cut := cutters[c.Cause]
	switch {
	case cut:
	case c.Verdict == verdict.GraceExceeded || c.Verdict == verdict.PreStopOverran:
		by = byTimer
	case c.Verdict == verdict.SignalIgnored && p.GivenSeconds != nil && c.KilledAt.Sub(c.AskedAt.Time).Seconds() >= float64(*p.GivenSeconds)-1:
		return byTimer
	default:
		return senderOf(deliveryAt(c, c.KilledAt))
	}
	if c.Inferred {
		by += " (inferred)"
	}
	return by
}
