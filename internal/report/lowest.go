package report

import (
	"slices"
	"sort"
	"time"

	"github.com/lastcall-dev/lastcall/internal/verdict"
	"github.com/lastcall-dev/lastcall/reclaim"
)

// watchSlack is how far apart the pod and budget watches may tell of the same change.
const watchSlack = 2 * time.Second

// outage is the time in which a pod was down while its budget counted it healthy.
type outage struct {
	// from is zero for a pod that is still up, and left for one that the API was never seen to give up on.
	from, left, until time.Time
	// cutOff is set if the node died before the budget could show that the pod had left.
	cutOff bool
}

// lowest is the minimum of a budget's healthy count less the outages, in true time.
func lowest(witnesses []witness) *Low {
	samples := splice(witnesses)
	// A PDB that cannot be computed, or whose pods are all released, expects none.
	history := slices.DeleteFunc(slices.Clone(samples), func(sample reclaim.BudgetSample) bool { return sample.Expected == 0 })
	if len(history) == 0 {
		return nil
	}
	outages := outagesOf(witnesses)
	settle(outages, history)

	var moments, starts, ends []time.Time
	for _, sample := range history {
		moments = append(moments, sample.At.Time)
	}
	for _, o := range outages {
		if o.from.After(history[0].At.Time) {
			moments = append(moments, o.from)
		}
		if !o.from.IsZero() && o.until.After(o.from) {
			starts, ends = append(starts, o.from), append(ends, o.until)
		}
	}
	for _, times := range [][]time.Time{moments, starts, ends} {
		slices.SortFunc(times, time.Time.Compare)
	}

	before := Low{Fewest: history[0].Healthy, At: history[0].At, Expected: history[0].Expected, Desired: history[0].Desired}
	scaleDown := findScaleDown(witnesses, samples)
	var after *Low
	current := 0
	for _, t := range moments {
		for current+1 < len(history) && !history[current+1].At.After(t) {
			current++
		}
		down := int32(countUpTo(starts, t) - countUpTo(ends, t))
		serving := max(0, history[current].Healthy-down)
		switch isScaledDown := scaleDown != nil && !t.Before(scaleDown.at); {
		case !isScaledDown && serving < before.Fewest:
			before.Fewest, before.At, before.Unnoticed = serving, reclaim.At(t), down
		case isScaledDown && serving < scaleDown.replicas && (after == nil || serving < after.Fewest):
			after = &Low{Fewest: serving, At: reclaim.At(t), Expected: scaleDown.replicas, Desired: scaleDown.desired, Unnoticed: down}
		}
	}
	low := &before
	if after != nil && after.Fewest-after.Desired < before.Fewest-before.Desired {
		low = after
	}
	if scaleDown != nil {
		low.ScaledDownTo = &scaleDown.replicas
	}
	return low
}

func countUpTo(sorted []time.Time, t time.Time) int {
	return sort.Search(len(sorted), func(i int) bool { return sorted[i].After(t) })
}

// splice follows one record's history for as long as it lasts and then the next's.
// Interleaving them would turn a small clock difference into false steps.
func splice(witnesses []witness) []reclaim.BudgetSample {
	slices.SortStableFunc(witnesses, func(a, b witness) int {
		return a.trueTime(a.Record.OpenedAt).Compare(b.trueTime(b.Record.OpenedAt))
	})
	var history []reclaim.BudgetSample
	var covered time.Time
	for _, w := range witnesses {
		for _, sample := range w.budget.History {
			if sample.At = reclaim.At(w.trueTime(sample.At)); (sample.Expected > 0 || len(history) > 0) && sample.At.After(covered) {
				history = append(history, sample)
			}
		}
		if last := w.trueTime(w.Record.LastSeenAt); len(history) > 0 && last.After(covered) {
			covered = last
		}
	}
	return history
}

func outagesOf(witnesses []witness) []*outage {
	var outages []*outage
	for _, w := range witnesses {
		for _, p := range w.pods {
			if !p.Facts.Ready && p.Facts.UnreadyAt.IsZero() {
				continue
			}
			o := &outage{}
			if down := w.downAt(p); !down.IsZero() {
				o.from = w.trueTime(down)
			}
			if left := leftAt(p.Facts); !left.IsZero() {
				if left.Before(w.Record.OpenedAt.Time) {
					continue
				}
				o.left = w.trueTime(left)
				o.cutOff = w.Fate == verdict.FateDied && !w.AgentAbsent && w.Record.LastSeenAt.Sub(left.Time) < watchSlack
			}
			outages = append(outages, o)
		}
	}
	return outages
}

// settle ends each outage at the fall in the history that reflects it, and lets no fall reflect more pods than it is deep.
func settle(outages []*outage, history []reclaim.BudgetSample) {
	type fall struct {
		at   time.Time
		pods int32
	}
	var falls []fall
	for i := 1; i < len(history); i++ {
		if pods := history[i-1].Healthy - history[i].Healthy; pods > 0 {
			falls = append(falls, fall{history[i].At.Time, pods})
		}
	}
	claim := func(from, to, otherwise time.Time) time.Time {
		i, _ := slices.BinarySearchFunc(falls, from, func(f fall, t time.Time) int { return f.at.Compare(t) })
		if i == len(falls) || falls[i].at.After(to) {
			return otherwise
		}
		at := falls[i].at
		if falls[i].pods--; falls[i].pods == 0 {
			falls = slices.Delete(falls, i, i+1)
		}
		return at
	}
	slices.SortStableFunc(outages, func(a, b *outage) int { return a.left.Compare(b.left) })
	for _, o := range outages {
		if !o.left.IsZero() {
			otherwise := o.left
			if o.cutOff {
				otherwise = o.left.Add(verdict.UnreachableDelay)
			}
			o.until = claim(o.left.Add(-watchSlack), o.left.Add(watchSlack), otherwise)
			// The history is right about a pod that the API gave up on first. Its fall
			// may be hidden by a replacement's rise, and a later one be another pod's.
			if !o.cutOff && !o.from.Before(o.left) {
				o.until = o.left
			}
		}
	}
	// What is left over in another node's history is the API noticing the pods that it had not given up on.
	for _, o := range outages {
		if o.left.IsZero() && !o.from.IsZero() {
			latest := o.from.Add(verdict.UnreachableDelay)
			o.until = claim(o.from, latest, latest)
		}
	}
}

// downAt is when the first of a pod's containers ended for good, or the node died under it.
func (j Judged) downAt(p verdict.Pod) reclaim.Time {
	var ends []reclaim.Time
	if j.Fate == verdict.FateDied && !j.AgentAbsent {
		ends = append(ends, j.Record.LastSeenAt)
	}
	// lastEnds holds the zero time for a container that runs again.
	lastEnds := map[string]reclaim.Time{}
	for _, run := range p.Containers {
		end := earliest(run.KilledAt, run.ExitedAt)
		if last, known := lastEnds[run.Name]; !known || end.IsZero() || !last.IsZero() && end.After(last.Time) {
			lastEnds[run.Name] = end
		}
	}
	for _, end := range lastEnds {
		if end.After(j.Record.OpenedAt.Time) {
			ends = append(ends, end)
		}
	}
	return earliest(ends...)
}

// leftAt is when the API stopped counting a pod as healthy.
func leftAt(p *reclaim.Pod) reclaim.Time {
	left := p.RemovedAt
	if !p.Ready {
		left = earliest(left, p.UnreadyAt)
	}
	if p.Deletion != nil {
		left = earliest(left, p.Deletion.SeenAt)
	}
	return left
}

// earliest ignores zero times.
func earliest(times ...reclaim.Time) (first reclaim.Time) {
	for _, t := range times {
		if !t.IsZero() && (first.IsZero() || t.Before(first.Time)) {
			first = t
		}
	}
	return first
}
