package journal

import (
	"time"

	"github.com/lastcall-dev/lastcall/reclaim"
)

// settle brings the open record up to now, and restates each time as the
// anchor plus the monotonic time since. Intervals in the stored record are then
// right even if the node's clock was stepped between two facts.
func (j *Journal) settle() {
	r := &j.record
	r.LastSeenAt = reclaim.Now()
	steady := func(times ...*reclaim.Time) {
		for _, t := range times {
			if !t.IsZero() {
				t.Time = restate(t.Time, j.anchor)
			}
		}
	}
	process := func(p *reclaim.Process) {
		for i := range p.Signals {
			steady(&p.Signals[i].At)
		}
		if p.Exit != nil {
			steady(&p.Exit.At)
		}
	}

	steady(&r.LastSeenAt, &r.ShutdownAt, &r.NodeDeletedAt, &r.CollectedAt, &r.AgentSignalledAt)
	if r.Notice != nil {
		steady(&r.Notice.SeenAt, &r.Notice.Deadline)
	}
	if r.Cordon != nil {
		steady(&r.Cordon.At, &r.Cordon.UndoneAt)
	}
	for i := range r.Gaps {
		steady(&r.Gaps[i].From, &r.Gaps[i].Until)
	}
	for _, budget := range r.Budgets {
		for i := range budget.History {
			steady(&budget.History[i].At)
		}
	}
	for _, pod := range r.Pods {
		steady(&pod.UnreadyAt, &pod.RemovedAt)
		for i := range pod.Attempts {
			steady(&pod.Attempts[i].At, &pod.Attempts[i].LastAt)
		}
		if pod.Surge != nil {
			steady(&pod.Surge.ReleasedAt)
		}
		if pod.Deletion != nil {
			steady(&pod.Deletion.SeenAt)
		}
		if pod.Disruption != nil {
			steady(&pod.Disruption.SeenAt)
		}
		for _, container := range pod.Containers {
			steady(&container.TracedSince)
			process(&container.Main)
			for _, child := range container.Children {
				process(child)
			}
		}
	}
}

// restate relies on Sub, which uses monotonic readings when both times have one.
func restate(t, anchor time.Time) time.Time { return anchor.Add(t.Sub(anchor)) }
