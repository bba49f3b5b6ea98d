package report

import (
	"cmp"
	"slices"
	"time"

	"github.com/lastcall-dev/lastcall/internal/verdict"
	"github.com/lastcall-dev/lastcall/reclaim"
)

// Summary sums up many reclaims. Its JSON form is public.
type Summary struct {
	Since      reclaim.Time `json:"since"`
	Reclaims   int          `json:"reclaims"`
	Pods       int          `json:"pods"`
	EndedBadly int          `json:"endedBadly"`
	// Unknown counts the pods whose end is not known, and Bypassed those that the last resort deleted past their PDB.
	Unknown  int `json:"unknown,omitempty"`
	Bypassed int `json:"bypassed,omitempty"`
	// Workloads are ordered by grace lost.
	Workloads []*WorkloadSum `json:"workloads"`
	// Causes covers the pods that ended badly, commonest first.
	Causes []Tally `json:"causes"`
}

// WorkloadSum is what reclaims did to one workload.
type WorkloadSum struct {
	Workload
	Reclaims    int     `json:"reclaims"`
	Pods        int     `json:"pods"`
	EndedBadly  int     `json:"endedBadly"`
	Bypassed    int     `json:"bypassed,omitempty"`
	LostSeconds float64 `json:"lostSeconds"`
	// GraceSeconds is from its latest reclaim.
	GraceSeconds int64 `json:"graceSeconds"`
	// Stops is nil if no clean stop was measured.
	Stops *StopTimes `json:"stops,omitempty"`

	lastReclaim string
	stops       []float64
}

// StopTimes describes how long pods took from the stop signal to a clean exit.
type StopTimes struct {
	Count          int     `json:"count"`
	MedianSeconds  float64 `json:"medianSeconds"`
	LongestSeconds float64 `json:"longestSeconds"`
}

// Summarize sums up all but the drills. They must be newest first, and since is the start of the period.
func Summarize(all []Judged, since time.Time, filter Filter) Summary {
	s := Summary{Since: reclaim.At(since), Workloads: []*WorkloadSum{}}
	sums := map[Workload]*WorkloadSum{}
	var bad []verdict.Pod
	for _, j := range all {
		if j.Record.Notice.IsDrill() {
			continue
		}
		pods := filter.apply(j.Judgement.Pods)
		if filter.hit(pods) {
			s.Reclaims++
		}
		for _, p := range pods {
			if Background(p) && filter.Workload == "" {
				continue
			}
			w := WorkloadOf(p)
			if sums[w] == nil {
				sums[w] = &WorkloadSum{Workload: w, GraceSeconds: p.GraceSeconds}
				s.Workloads = append(s.Workloads, sums[w])
			}
			sums[w].add(j.Name, p)
			s.Pods++
			if p.Verdict.Bad() {
				bad = append(bad, p)
			} else if p.Verdict == verdict.Unknown {
				s.Unknown++
			}
		}
	}
	s.EndedBadly, s.Causes = len(bad), Tallies(bad)
	for _, sum := range s.Workloads {
		s.Bypassed += sum.Bypassed
		if n := len(sum.stops); n > 0 {
			slices.Sort(sum.stops)
			sum.Stops = &StopTimes{Count: n, MedianSeconds: (sum.stops[(n-1)/2] + sum.stops[n/2]) / 2, LongestSeconds: sum.stops[n-1]}
		}
	}
	slices.SortFunc(s.Workloads, func(a, b *WorkloadSum) int {
		return cmp.Or(cmp.Compare(b.LostSeconds, a.LostSeconds), cmp.Compare(b.EndedBadly, a.EndedBadly), cmp.Compare(a.String(), b.String()))
	})
	return s
}

func (s *WorkloadSum) add(reclaimName string, p verdict.Pod) {
	if s.lastReclaim != reclaimName {
		s.lastReclaim = reclaimName
		s.Reclaims++
	}
	s.Pods++
	s.LostSeconds += p.LostSeconds
	if p.Verdict.Bad() {
		s.EndedBadly++
	}
	if p.Budget.State == verdict.BudgetBypassed {
		s.Bypassed++
	}
	if gap := GapOf(p); p.Verdict == verdict.Graceful && gap != nil && gap.Min == gap.Max {
		s.stops = append(s.stops, gap.Max)
	}
}

// GapOf is the longest gap among the containers that share the pod's verdict, or nil.
func GapOf(p verdict.Pod) (gap *verdict.Bounds) {
	for _, c := range p.Containers {
		if c.Verdict == p.Verdict && c.Cause == p.Cause && c.Gap != nil && (gap == nil || c.Gap.Max > gap.Max) {
			gap = c.Gap
		}
	}
	return gap
}
