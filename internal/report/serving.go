package report

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/lastcall-dev/lastcall/internal/verdict"
	"github.com/lastcall-dev/lastcall/reclaim"
)

// Serving is the low point of the pods under one PodDisruptionBudget.
type Serving struct {
	Namespace string `json:"namespace"`
	Budget    string `json:"budget"`
	Rule      string `json:"rule"`
	Failure   string `json:"failure,omitempty"`
	// Owners are the workloads whose pods on this node the budget selects.
	Owners []Workload `json:"owners"`
	// Low is nil if the budget was never computed.
	*Low
	// CombinedWith names the overlapping reclaims that hit the same budget.
	CombinedWith []string `json:"combinedWith,omitempty"`
}

// Low is the fewest replicas that were really serving.
type Low struct {
	Fewest int32        `json:"fewestServing"`
	At     reclaim.Time `json:"at"`
	// Expected and Desired are from before the reclaim, since terminating pods inflate them later.
	Expected int32 `json:"expected"`
	Desired  int32 `json:"desired"`
	// Unnoticed is how many pods were down at that moment while the API still counted them healthy.
	Unnoticed int32 `json:"unnoticed,omitempty"`
	// ScaledDownTo is set if the workload was scaled down meanwhile. A low point after that has the later Expected and Desired.
	ScaledDownTo *int32 `json:"scaledDownTo,omitempty"`
}

func (l Low) String() string {
	verb := "fell to"
	if l.Fewest >= l.Expected {
		verb = "stayed at"
	}
	return fmt.Sprintf("%s %d of %d, budget %d", verb, l.Fewest, l.Expected, l.Desired)
}

// Broken reports whether fewer replicas served than the budget asks for.
func (s Serving) Broken() bool { return s.Low != nil && s.Fewest < s.Desired }

type budgetName struct{ namespace, name string }

// cover is a budget with the record's pods that it selects.
type cover struct {
	budget *reclaim.Budget
	pods   []verdict.Pod
}

func coversOf(budgets []*reclaim.Budget, pods []verdict.Pod) map[budgetName]*cover {
	covers := map[budgetName]*cover{}
	for _, b := range budgets {
		covers[budgetName{b.Namespace, b.Name}] = &cover{budget: b}
	}
	for _, p := range pods {
		for _, name := range slices.Compact(slices.Sorted(slices.Values(p.Facts.Budgets))) {
			if c := covers[budgetName{p.Namespace, name}]; c != nil {
				c.pods = append(c.pods, p)
			}
		}
	}
	return covers
}

// witness is one reclaim's view of a budget.
type witness struct {
	*Judged
	*cover
}

// trueTime takes a node's clock error out, so that two nodes' records line up.
func (j Judged) trueTime(t reclaim.Time) time.Time { return t.Add(-j.Record.Notice.ClockAhead()) }

func (j Judged) overlaps(other Judged) bool {
	until := func(j Judged) time.Time {
		if j.Fate == verdict.FateDied {
			return j.trueTime(j.NodeLastAliveAt).Add(verdict.UnreachableDelay)
		}
		return j.trueTime(j.Record.LastSeenAt)
	}
	return !j.trueTime(j.Record.OpenedAt).After(until(other)) && !other.trueTime(other.Record.OpenedAt).After(until(j))
}

// lowPoints gives each budget's low point, furthest below its budget first.
func lowPoints(subject Judged, others []Judged, filter Filter) []Serving {
	others = slices.DeleteFunc(slices.Clone(others), func(o Judged) bool { return o.Name == subject.Name || !subject.overlaps(o) })
	var all []Serving
	for _, b := range subject.Record.Budgets {
		name := budgetName{b.Namespace, b.Name}
		own := witness{&subject, subject.covers[name]}
		if own.budget != b {
			continue // It is listed twice.
		}
		s := Serving{Namespace: b.Namespace, Budget: b.Name, Rule: b.Rule, Failure: b.Failure}
		for _, p := range filter.apply(own.pods) {
			if w := WorkloadOf(p); !slices.Contains(s.Owners, w) {
				s.Owners = append(s.Owners, w)
			}
		}
		if len(s.Owners) == 0 {
			continue
		}
		witnesses := []witness{own}
		for i := range others {
			if c := others[i].covers[name]; c != nil {
				witnesses, s.CombinedWith = append(witnesses, witness{&others[i], c}), append(s.CombinedWith, others[i].Name)
			}
		}
		if s.Low = lowest(witnesses); s.Low != nil {
			s.At = reclaim.At(s.At.Add(subject.Record.Notice.ClockAhead()))
		}
		all = append(all, s)
	}
	slices.SortStableFunc(all, func(a, b Serving) int { return cmp.Compare(a.margin(), b.margin()) })
	return all
}

func (s Serving) margin() int32 {
	if s.Low == nil {
		return 0
	}
	return s.Fewest - s.Desired
}
