package cli

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/lastcall-dev/lastcall/reclaim"
)

// lostAt is a node that dies with that many of the twelve replicas still Ready on it.
func lostAt(node string, opened time.Duration, pods int, dies float64, history ...float64) story {
	s := newStory(node, lastYear.Add(opened))
	s.budget(s.apiPods(pods), history...)
	s.LastSeenAt = s.at(dies)
	return s
}

func TestFewestServing(t *testing.T) {
	for name, c := range map[string]struct {
		stories func() []story
		want    string
	}{
		"all lost with the node": {func() []story { return []story{lostAt("a", 0, 4, 20, 0, 12)} }, "fell to 8 of 12, budget 10"},
		"evicted pods are not subtracted again": {func() []story {
			s := lostAt("a", 0, 4, 20, 0, 12, 0.055, 11, 0.07, 10)
			s.evict(s.Pods[0], 0.05)
			s.evict(s.Pods[1], 0.05)
			return []story{s}
		}, "fell to 8 of 12, budget 10"},
		"evicted just before the budget could tell": {func() []story {
			s := lostAt("a", 0, 1, 5, 0, 12)
			s.evict(s.Pods[0], 4.9)
			return []story{s}
		}, "fell to 11 of 12"},
		"a fall that a replacement's rise hid": {func() []story {
			s := lostAt("a", 0, 2, 60, 0, 12, 11.5, 11, 11.7, 12, 11.9, 11)
			s.stopCleanly(s.Pods[0], 10, 0.2)
			s.stopCleanly(s.Pods[1], 10.1, 0.2)
			return []story{s}
		}, "fell to 11 of 12"},
		"a pod that was never Ready": {func() []story {
			s := lostAt("a", 0, 2, 20, 0, 11)
			s.Pods[0].Ready = false
			return []story{s}
		}, "fell to 10 of 12"},
		"killed, and the budget learns of it first": {func() []story {
			s := lostAt("a", 0, 2, 60, 0, 12, 31, 10)
			for _, p := range s.Pods {
				s.signal(p, reclaim.SIGKILL, 30)
				p.Ready, p.UnreadyAt = false, s.at(31.2)
			}
			return []story{s}
		}, "fell to 10 of 12"},
		"a node that survived": {func() []story {
			s := lostAt("a", 0, 4, 200, 0, 12)
			s.End = &reclaim.End{At: s.at(200), Reason: reclaim.EndWithdrawn}
			return []story{s}
		}, "stayed at 12 of 12"},
		"two nodes lost before the API notices": {func() []story {
			return []story{lostAt("a", 0, 4, 20, 0, 12), lostAt("b", 10*time.Second, 3, 30, 0, 12)}
		}, "fell to 5 of 12, budget 10. The API still counted 12 as healthy. That includes b-20250304-030010"},
		"the second node saw the API notice the first": {func() []story {
			return []story{lostAt("a", 0, 4, 20, 0, 12), lostAt("b", 10*time.Second, 3, 60, 0, 12, 50, 8)}
		}, "fell to 5 of 12"},
		"replacements came between the two": {func() []story {
			return []story{lostAt("a", 0, 4, 20, 0, 12), lostAt("b", 10*time.Second, 3, 110, 0, 12, 50, 8, 90, 12)}
		}, "fell to 8 of 12"},
		"the second node's clock is wrong": {func() []story {
			b := lostAt("b", 10*time.Minute, 3, 30, 0, 12)
			b.Notice.ClockAheadSeconds = 590
			return []story{lostAt("a", 0, 4, 20, 0, 12), b}
		}, "fell to 5 of 12"},
		"a reclaim that does not overlap": {func() []story {
			return []story{lostAt("a", 0, 1, 20, 0, 12), lostAt("b", 10*time.Minute, 6, 30, 0, 12)}
		}, "fell to 11 of 12"},
		"a budget that was never computed": {func() []story { return []story{lostAt("a", 0, 1, 20)} }, "has no counts"},
	} {
		t.Run(name, func(t *testing.T) {
			contains(t, run(t, saved(t, c.stories()...), "report", "a", "-f", "-").ok(t), "Deployment shop/api "+c.want)
		})
	}
}

// With no replacements, every pod of a dead node is missing exactly once, however and whenever the API learnt of it.
func TestEveryPodIsSubtractedExactlyOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 100 {
		s := lostAt("a", 0, 4, 60, 0, 12)
		var falls []float64
		for _, p := range s.Pods {
			at, skew := 2+random.Float64()*58, random.Float64()-0.5
			switch random.IntN(4) {
			case 0:
				s.stopCleanly(p, at, random.Float64()*(60-at)/2)
				falls = append(falls, at+skew)
			case 1:
				s.signal(p, reclaim.SIGKILL, at-random.Float64()*2)
				p.Ready, p.UnreadyAt = false, s.at(at)
				falls = append(falls, at+skew)
			case 2:
				s.signal(p, reclaim.SIGKILL, at)
			}
		}
		slices.Sort(falls)
		for i, at := range falls {
			if b := s.Budgets[0]; at < 60 {
				b.History = append(b.History, reclaim.BudgetSample{At: s.at(at), Healthy: int32(11 - i), Desired: 10, Expected: 13})
			}
		}
		contains(t, reportOn(t, s), "fell to 8 of 12, budget 10")
	}
}
