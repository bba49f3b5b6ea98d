package agent

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/lastcall-dev/lastcall/internal/journal"
	"github.com/lastcall-dev/lastcall/reclaim"
)

// Only the kubelet's Event shows that a preStop hook failed. The API server has no cache of Events and scans a
// whole namespace for each list, so the agent lists only just after a hook has ended, and less often if that is slow.
const (
	hookCheckInterval = 250 * time.Millisecond
	hookListTimeout   = 10 * time.Second
	// hookListBackoffFactor times the duration of a list is the least time until the next.
	hookListBackoffFactor = 10
	// hookListRetryDelay follows a list that failed.
	hookListRetryDelay = 5 * time.Second
)

// hookListDelays are the times after a hook's end at which Events are listed. The second allows for a busy kubelet.
var hookListDelays = []time.Duration{250 * time.Millisecond, 5 * time.Second}

// findHookFailures records the preStop hooks that fail, until ctx ends.
func (a *agent) findHookFailures(ctx context.Context) {
	defer a.sourceHealth(reclaim.SourceEvents, nil)
	listedAt := map[string]time.Time{}
	for delay := hookCheckInterval; sleep(ctx, delay); {
		var namespaces []string
		var since time.Time
		startedAt := time.Now()
		a.journal.Read(func(_ string, record *reclaim.Record) {
			namespaces, since = listNamespacesWithEndedHooks(record, listedAt, startedAt), record.OpenedAt.Add(-2*time.Second)
		})
		delay = hookCheckInterval
		for _, namespace := range namespaces {
			if a.recordHookFailures(ctx, namespace, since) {
				listedAt[namespace] = startedAt
			} else {
				delay = hookListRetryDelay
			}
		}
		delay = max(delay, hookListBackoffFactor*time.Since(startedAt))
	}
}

// recordHookFailures reports whether the namespace's Events could be listed.
func (a *agent) recordHookFailures(ctx context.Context, namespace string, since time.Time) bool {
	listCtx, cancel := context.WithTimeout(ctx, hookListTimeout)
	defer cancel()
	failures, err := a.client.ListPreStopFailures(listCtx, namespace, a.opts.node)
	if err != nil {
		err = fmt.Errorf("cannot list the Events of namespace %s, so a failed preStop hook may go unreported: %w", namespace, err)
	}
	if ctx.Err() == nil {
		a.sourceHealth(reclaim.SourceEvents, err)
	}
	for _, failure := range failures {
		if failure.At.After(since) {
			a.journal.SetPreStopFailed(failure.PodUID, failure.Container)
		}
	}
	return err == nil
}

// listNamespacesWithEndedHooks returns the namespaces whose Events are due to be listed. It returns none while an eviction is throttled.
func listNamespacesWithEndedHooks(record *reclaim.Record, listedAt map[string]time.Time, now time.Time) (namespaces []string) {
	if slices.ContainsFunc(record.Pods, journal.IsThrottled) {
		return nil
	}
	for _, pod := range record.Pods {
		isDue := func(container *reclaim.Container) bool {
			endedAt := findHookEnd(container)
			return !endedAt.IsZero() && !container.PreStopFailed && slices.ContainsFunc(hookListDelays, func(delay time.Duration) bool {
				dueAt := endedAt.Add(delay)
				return !now.Before(dueAt) && listedAt[pod.Namespace].Before(dueAt)
			})
		}
		if !slices.Contains(namespaces, pod.Namespace) && slices.ContainsFunc(pod.Containers, isDue) {
			namespaces = append(namespaces, pod.Namespace)
		}
	}
	return namespaces
}

// findHookEnd returns the first time by which the container's preStop hook is known to have ended, or zero.
func findHookEnd(container *reclaim.Container) time.Time {
	stopIndex := slices.IndexFunc(container.Main.Signals, func(d reclaim.Delivery) bool { return d.Sender == reclaim.SenderRuntime })
	switch {
	case !container.PreStop:
		return time.Time{}
	case stopIndex >= 0:
		return container.Main.Signals[stopIndex].At.Time
	case container.Main.Exit != nil:
		return container.Main.Exit.At.Time
	default:
		return time.Time{}
	}
}
