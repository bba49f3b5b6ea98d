package journal

import (
	"maps"
	"slices"
	"time"

	"github.com/lastcall-dev/lastcall/reclaim"
)

// lookBack is how much of someone else's drain a record opens with.
const lookBack = 10 * time.Minute

// forgetThePast drops what has no bearing on a record that opens now. What
// happened since the node was cordoned has: a Node is deleted, or shut down,
// after its pods were drained.
func (j *Journal) forgetThePast(now time.Time) {
	j.record.Gaps = slices.DeleteFunc(j.record.Gaps, func(gap reclaim.Gap) bool {
		return !gap.Until.IsZero() && now.Sub(gap.Until.Time) > lookBack
	})
	since := j.relevantSince(now)
	j.record.Pods = slices.DeleteFunc(j.record.Pods, func(pod *reclaim.Pod) bool {
		if !pod.RemovedAt.IsZero() && (!pod.RemovedAt.After(since) || pod.Deletion == nil) {
			for _, container := range pod.Containers {
				delete(j.containers, container.ID)
			}
			delete(j.pods, pod.UID)
			return true
		}
		if pod.Deletion == nil {
			j.forgetEarlierRuns(pod, now)
		}
		return false
	})
	maps.DeleteFunc(j.containers, func(_ string, c *reclaim.Container) bool { return c.Name == "" && c.Main.Exit != nil })

	j.record.Budgets = slices.DeleteFunc(j.record.Budgets, func(budget *reclaim.Budget) bool {
		current := 0
		for i, sample := range budget.History {
			if !sample.At.After(since) {
				current, budget.History[i].At = i, reclaim.At(since)
			}
		}
		budget.History = budget.History[current:]
		return !slices.ContainsFunc(j.record.Pods, func(pod *reclaim.Pod) bool {
			return pod.Namespace == budget.Namespace && slices.Contains(pod.Budgets, budget.Name)
		})
	})
}

func (j *Journal) relevantSince(now time.Time) time.Time {
	cordon := j.record.Cordon
	if cordon == nil {
		return now
	}
	if oldest := now.Add(-lookBack); cordon.At.Before(oldest) {
		return oldest
	}
	return cordon.At.Time
}

// forgetEarlierRuns also drops signals that a container has outlived by its whole grace period.
func (j *Journal) forgetEarlierRuns(pod *reclaim.Pod, now time.Time) {
	outlived := now.Add(-time.Duration(pod.GraceSeconds+5) * time.Second)
	pod.Containers = slices.DeleteFunc(pod.Containers, func(c *reclaim.Container) bool {
		if c.Main.Exit != nil && !mayBeShutdownsWork(c, now) {
			delete(j.containers, c.ID)
			return true
		}
		if n := len(c.Main.Signals); n > 0 && c.Main.Signals[n-1].At.Before(outlived) {
			c.Main.Signals, c.Main.State, c.Children, c.PreStopFailed = nil, nil, nil, false
		}
		return false
	})
}

// mayBeShutdownsWork keeps an exited run for a moment, since a shutdown can end it before the agent has heard of one.
func mayBeShutdownsWork(c *reclaim.Container, now time.Time) bool {
	ago := now.Sub(c.Main.Exit.At.Time)
	return ago < 0 || (len(c.Main.Signals) > 0 && ago < 2*time.Second)
}

// Resume continues a record that an earlier agent on this boot left open. It
// comes before any fact about pods.
func (j *Journal) Resume(name string, record reclaim.Record) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for i, gap := range record.Gaps {
		if gap.Until.IsZero() {
			record.Gaps[i].Until = record.LastSeenAt
		}
	}
	reason := "the agent was restarted"
	if !record.AgentSignalledAt.IsZero() {
		reason = "the agent got SIGTERM, and another took over"
	}
	record.Mode, record.AgentSignalledAt = j.record.Mode, reclaim.Time{}
	if record.Notice != nil {
		// The caller keeps its own, and settle writes to this one.
		record.Notice = new(*record.Notice)
	}
	j.name, j.record, j.anchor, j.resumed = name, record, time.Now(), slices.Clone(record.Pods)
	for _, pod := range record.Pods {
		j.pods[pod.UID] = pod
		for _, container := range pod.Containers {
			j.containers[container.ID] = container
		}
	}
	j.addGap(reclaim.Gap{Source: reclaim.SourceAgent, From: record.LastSeenAt, Until: reclaim.Now(), Reason: reason})
}

// Deliver sends a record from before this agent started, as it is.
func (j *Journal) Deliver(name string, record reclaim.Record) {
	j.send(snapshotOf(name, &record))
}
