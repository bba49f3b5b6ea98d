package report

import (
	"slices"
	"strings"
	"time"

	"github.com/lastcall-dev/lastcall/internal/verdict"
	"github.com/lastcall-dev/lastcall/reclaim"
)

// scaleDown is a lasting fall in a PDB's expected pods that the reclaims did not cause.
type scaleDown struct {
	at time.Time
	// replicas and desired are the PDB's counts afterwards.
	replicas, desired int32
}

// findScaleDown returns nil if there was none. samples is in true time, and its first has expected pods.
func findScaleDown(witnesses []witness, samples []reclaim.BudgetSample) *scaleDown {
	first, last := samples[0], samples[len(samples)-1]
	budget := witnesses[0].budget
	// A PDB that cannot be computed expects no pods, and one whose pods are all released still has healthy ones.
	if last.Expected >= first.Expected || (last.Expected == 0 && (budget.Failure != "" || last.Healthy > 0)) {
		return nil
	}
	drainedAt := listDrainTimes(witnesses)
	countsPods := strings.HasPrefix(budget.Rule, "minAvailable") && !strings.HasSuffix(budget.Rule, "%")
	if !countsPods {
		// The other rules take the expected count from the controller's scale, which no eviction changes.
		start := len(samples) - 1
		for samples[start-1].Expected < first.Expected {
			start--
		}
		// With every pod gone and no replacement created, as under a quota, there is no controller to ask.
		if last.Expected == 0 && countDrainedPods(drainedAt, last.At.Time) >= first.Expected {
			return nil
		}
		return &scaleDown{at: samples[start].At.Time, replicas: last.Expected, desired: last.Desired}
	}

	// The expected count is that of pod objects, so it also falls for a drained pod that has no replacement yet.
	// The healthy count falls as pods begin to terminate, and the expected count only when they are gone.
	var replacedCount, missingCount int32
	start := -1
	for i := 1; i < len(samples); i++ {
		// One status can hold both an eviction and a replacement, and then shows no rise.
		// If it was not corrected within watchSlack, it reflects every pod that was drained before it.
		if previous := samples[i-1]; samples[i].At.Sub(previous.At.Time) >= watchSlack {
			replacedCount = max(replacedCount, previous.Healthy-first.Healthy+int32(countUpTo(drainedAt, previous.At.Time)))
		}
		replacedCount += max(0, samples[i].Healthy-samples[i-1].Healthy)
		missingCount = max(0, countDrainedPods(drainedAt, samples[i].At.Time)-replacedCount)
		if first.Healthy-samples[i].Healthy <= missingCount {
			start = -1
		} else if start < 0 {
			start = i
		}
	}
	replicas := last.Expected + missingCount
	if replicas >= first.Expected || start < 0 {
		return nil
	}
	return &scaleDown{at: samples[start].At.Time, replicas: replicas, desired: min(last.Desired, replicas)}
}

// listDrainTimes returns, sorted, when each pod of the reclaims stopped being healthy.
// It leaves out those that a controller deleted, which sets no DisruptionTarget.
func listDrainTimes(witnesses []witness) (times []time.Time) {
	for _, w := range witnesses {
		for _, p := range w.pods {
			isDeletedByController := p.Facts.Deletion != nil && p.Facts.Disruption == nil && p.EvictedAt.IsZero()
			left := leftAt(p.Facts)
			if left.IsZero() && w.Fate == verdict.FateDied {
				left = w.NodeLastAliveAt
			}
			if !left.IsZero() && !isDeletedByController {
				times = append(times, w.trueTime(left))
			}
		}
	}
	slices.SortFunc(times, time.Time.Compare)
	return times
}

// countDrainedPods counts the pods that a PDB's status at sampledAt may already reflect.
func countDrainedPods(drainedAt []time.Time, sampledAt time.Time) int32 {
	return int32(countUpTo(drainedAt, sampledAt.Add(watchSlack)))
}
