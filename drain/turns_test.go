package drain

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lastcall-dev/lastcall/internal/kube"
	"github.com/lastcall-dev/lastcall/reclaim"
)

// moments returns, in order, how long after a budget of 600 pods reopens each of that many nodes would ask.
func moments(nodes, opening int, roundTrip time.Duration, edits ...edit) (waits []time.Duration) {
	opened := at(10 + float64(opening)/10)
	for node := range nodes {
		planner, pod := NewPlanner(noticeOf(120), false), podNamed(fmt.Sprint(node), append(edits, released, under(budgetWith(600, 0)))...)
		steps, _ := planner.Plan([]Pod{pod}, epoch)
		planner.Answered(steps[0], reclaim.AnswerBudgetRefused, 0, epoch.Add(roundTrip))
		under(budgetWith(601, 1))(&pod)
		_, next := planner.Plan([]Pod{pod}, opened)
		waits = append(waits, later(next, opened).Sub(opened))
	}
	slices.Sort(waits)
	return waits
}

func TestAReopenedBudgetDrawsFewRequestsHoweverManyWait(t *testing.T) {
	const openings = 40
	for _, nodes := range []int{2, 20, 200} {
		for _, roundTrip := range []time.Duration{10 * time.Millisecond, 500 * time.Millisecond} {
			asked := 0
			for opening := range openings {
				waits := moments(nodes, opening, roundTrip, contested)
				// The others see the budget shut a round trip after the first has asked.
				inTheDark, _ := slices.BinarySearch(waits, waits[0]+roundTrip)
				asked += inTheDark
				if longest := waits[nodes-1]; longest > 7*max(crowdedStride, 2*roundTrip) {
					t.Errorf("a pod would wait %v with a round trip of %v", longest, roundTrip)
				}
			}
			if asked > 5*openings/2 {
				t.Errorf("%d nodes with a round trip of %v sent %d requests for %d disruptions", nodes, roundTrip, asked, openings)
			}
		}
	}
}

func TestACrowdAsksLittleThoughTheOpeningSlowsTheServer(t *testing.T) {
	const openings, quiet, busy = 40, 10 * time.Millisecond, 200 * time.Millisecond
	asked := 0
	for opening := range openings {
		waits := moments(600, opening, quiet, contested)
		inTheDark, _ := slices.BinarySearch(waits, waits[0]+busy)
		asked += inTheDark
	}
	if asked > 5*openings {
		t.Errorf("%d requests were sent for %d disruptions", asked, openings)
	}
}

func TestOneQuickAnswerOfABusyServerDoesNotHurryTheDraw(t *testing.T) {
	wait := func(first reclaim.Answer, retryAfter, took time.Duration) time.Duration {
		planner, pod := NewPlanner(noticeOf(120), false), podNamed("a", released, contested, under(budgetWith(600, 0)))
		steps, _ := planner.Plan([]Pod{pod}, epoch)
		planner.Answered(steps[0], first, retryAfter, epoch.Add(took))
		steps, _ = planner.Plan([]Pod{pod}, at(60))
		planner.Answered(steps[0], reclaim.AnswerBudgetRefused, 0, at(60))
		under(budgetWith(601, 1))(&pod)
		_, next := planner.Plan([]Pod{pod}, at(61))
		return next.Sub(at(61))
	}
	quick := wait(reclaim.AnswerBudgetRefused, 0, 0)
	slow, throttled := wait(reclaim.AnswerBudgetRefused, 0, time.Second), wait(reclaim.AnswerThrottled, time.Second, 0)
	if slow < 5*quick || throttled != slow {
		t.Errorf("the waits were %v on a quick server, %v on a slow one and %v on a full one", quick, slow, throttled)
	}
}

func TestANodeWithNoRivalNeverWaitsForADraw(t *testing.T) {
	if waits := moments(50, 0, time.Second); slices.Max(waits) != 0 {
		t.Errorf("the waits were %v", waits)
	}
}

func TestOnePodAsksASilentBudgetForAll(t *testing.T) {
	shut := under(budgetWith(2, 0))
	a, b, c := podNamed("a", released, shut), podNamed("b", released, shut), podNamed("c", released, shut)
	s := newScript(t, noticeOf(120), false)
	s.expect(0, "evict a, evict b, evict c", a, b, c).answer(0, reclaim.AnswerBudgetRefused)
	s.expect(5, "evict a, next 10", a, b, c).answer(5, reclaim.AnswerBudgetRefused)
	s.expect(10, "evict a, next 15", a, b, c).answer(10, reclaim.AnswerAccepted)
	s.expect(10, "evict b, next 15", a, b, c)
}

func TestNodesDoNotAskASilentBudgetTogether(t *testing.T) {
	inSecond := map[time.Duration]int{}
	for node := range 200 {
		planner, pods := NewPlanner(noticeOf(120), false), []Pod{podNamed(fmt.Sprint(node), released, contested, under(budgetWith(600, 0)))}
		steps, _ := planner.Plan(pods, epoch)
		planner.Answered(steps[0], reclaim.AnswerBudgetRefused, 0, epoch)
		_, next := planner.Plan(pods, epoch)
		wait := next.Sub(epoch).Truncate(time.Second)
		if inSecond[wait]++; wait < contestedBackstop || wait > 2*contestedBackstop || inSecond[wait] > 20 {
			t.Fatalf("%d nodes ask again after %v", inSecond[wait], wait)
		}
	}
}

func TestAPodThatCostsNoDisruptionTakesNoTurn(t *testing.T) {
	pending := func(p *Pod) { p.Status.Phase = corev1.PodPending }
	met, always := budgetWith(3, 1), budgetWith(3, 1)
	met.Status.DesiredHealthy, always.Spec.UnhealthyPodEvictionPolicy = 2, new(policyv1.AlwaysAllow)
	for _, free := range [][]edit{{pending, under(budgetWith(3, 1))}, {unready, under(met)}, {unready, under(always)}} {
		newScript(t, noticeOf(120), false).expect(0, "evict a, evict b", podNamed("a", free...), podNamed("b", free...))
	}
}

func TestAPodThatIsNotReadyAsksAgainOnlyWhenItCanPass(t *testing.T) {
	with := func(healthy int32) Pod {
		budget := budgetWith(healthy, 0)
		budget.Status.DesiredHealthy = 3
		return podNamed("a", unready, released, under(budget))
	}
	s := newScript(t, noticeOf(120), false)
	s.expect(0, "evict a", with(1)).answer(0, reclaim.AnswerBudgetRefused)
	s.expect(1, "next 6", with(2))
	s.expect(2, "evict a", with(3))
}

func TestContestedBudgetsTakeTurnsToBeLookedInto(t *testing.T) {
	held := func(name string, edits ...edit) Pod {
		budget := budgetWith(1, 0)
		budget.UID = types.UID(name)
		return podNamed(name, append(edits, under(budget))...)
	}
	looks, a, b, own := newLookout(noticeOf(120)), held("a", contested), held("b", contested), held("own")
	for pass, want := range [][]string{{"own"}, {"a", "own"}, {"b", "own"}, {"own"}, {"a", "own"}} {
		var got []string
		for _, pod := range looks.due([]Pod{held("moving", contested), a, b, own, own}, at(float64(15*pass))) {
			got = append(got, pod.Name)
		}
		if !slices.Equal(got, want) {
			t.Errorf("pass %d looked at %v, want %v", pass, got, want)
		}
	}
}

// budgetFeed hands out the handler of the one namespace that is watched.
type budgetFeed struct {
	Source
	handler chan kube.Handler[*policyv1.PodDisruptionBudget]
}

func (f budgetFeed) WatchBudgets(_ context.Context, _ string, handler kube.Handler[*policyv1.PodDisruptionBudget]) {
	f.handler <- handler
}

func TestOnlyAnotherNodesEvictionMakesABudgetContested(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		feed := budgetFeed{handler: make(chan kube.Handler[*policyv1.PodDisruptionBudget])}
		inventory := NewInventory(feed, InventoryHandler{Changed: func(Pod) {}, Removed: func(Pod) {}, BudgetChanged: func(*policyv1.PodDisruptionBudget) {}})
		inventory.setPod(t.Context(), podNamed("a").Pod)
		inventory.setPod(t.Context(), podNamed("b").Pod)
		handler, notice := <-feed.handler, noticeOf(300)
		expect := func(disrupted string, want bool) {
			t.Helper()
			budget := budgetWith(2, 0)
			budget.Status.DisruptedPods = map[string]metav1.Time{disrupted: {}}
			handler.Changed(budget)
			if got := inventory.Pods()[0].contested(notice); got != want {
				t.Errorf("with %s disrupted, contested is %t", disrupted, got)
			}
		}
		expect("b", false)
		inventory.removePod(podNamed("b").Pod)
		expect("b", false)
		expect("elsewhere", true)
		time.Sleep(rivalry)
		expect("a", true)
		notice.SeenAt = reclaim.Now()
		expect("a", false)
	})
}
