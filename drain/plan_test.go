package drain

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/lastcall-dev/lastcall/internal/kube"
	"github.com/lastcall-dev/lastcall/reclaim"
)

var verbs = map[Action]string{Evict: "evict", Release: "release", Delete: "delete"}

// script drives a Planner by hand.
type script struct {
	*Planner
	t     *testing.T
	steps []Step
}

func newScript(t *testing.T, notice reclaim.Notice, lastResort bool) *script {
	return &script{Planner: NewPlanner(notice, lastResort), t: t}
}

// expect takes the steps, and when to plan again, as in "evict a, release b, next 5".
func (s *script) expect(second float64, want string, pods ...Pod) *script {
	s.t.Helper()
	var next time.Time
	s.steps, next = s.Plan(pods, at(second))
	var got []string
	for _, step := range s.steps {
		got = append(got, verbs[step.Action]+" "+step.Pod.Name)
	}
	if !next.IsZero() {
		got = append(got, fmt.Sprint("next ", next.Sub(epoch).Seconds()))
	}
	if text := strings.Join(got, ", "); text != want {
		s.t.Fatalf("at %v s: got %q, want %q", second, text, want)
	}
	return s
}

func (s *script) answer(second float64, answer reclaim.Answer) {
	for _, step := range s.steps {
		s.Answered(step, answer, 0, at(second))
	}
}

func TestPodsLeaveAtOnceUnlessTheyStayOrWait(t *testing.T) {
	s := newScript(t, noticeOf(120), false)
	mount := podNamed("mount", critical, grace(10))
	s.expect(0, "evict a, evict b, next 85", podNamed("a"), podNamed("b"), podNamed("logs", ownedBy("DaemonSet")), mount,
		podNamed("skip", annotation(kube.EvictAnnotation, " Never ")), podNamed("late", annotation(kube.EvictAnnotation, "late")))
	s.expect(85, "evict late, next 105", podNamed("late", annotation(kube.EvictAnnotation, "late")), mount)
	s.expect(90, "evict mount", mount)
}

func TestOnlyWhatABudgetBlocksIsReleased(t *testing.T) {
	s := newScript(t, noticeOf(120), false)
	open, shut := under(budgetWith(3, 1)), under(budgetWith(2, 0))
	s.expect(0, "evict a, next 0.1", podNamed("a", open), podNamed("b", open), podNamed("c", open)).answer(0, reclaim.AnswerAccepted)
	s.expect(0, "evict b, evict c", podNamed("b", shut), podNamed("c", shut)).answer(0, reclaim.AnswerBudgetRefused)
	s.expect(0, "release b, release c, next 5", podNamed("b", shut), podNamed("c", shut)).answer(0, reclaim.AnswerAccepted)
	s.expect(1, "next 5", podNamed("b", shut, released), podNamed("c", shut, released))
	reopened := under(budgetWith(3, 1))
	s.expect(2, "evict b, next 2.1", podNamed("b", reopened, released), podNamed("c", reopened, released))
}

func TestASlowReleaseHoldsUpNoEviction(t *testing.T) {
	s := newScript(t, noticeOf(120), false)
	blocked := podNamed("a", under(budgetWith(1, 0)))
	s.expect(0, "evict a", blocked).answer(0, reclaim.AnswerBudgetRefused)
	s.expect(0, "release a, next 5", blocked)
	s.expect(1, "evict a", podNamed("a", under(budgetWith(2, 1))))
}

func TestAWarmUpEndsAtTheLastMoment(t *testing.T) {
	for warmUp, second := range map[string]float64{"20s": 30, "1h": 85} {
		s := newScript(t, noticeOf(120), false)
		warm := annotation(kube.WarmUpAnnotation, warmUp)
		s.expect(0, "next 85", podNamed("a", warm, released, under(budgetWith(1, 0))))
		reopened := podNamed("a", warm, released, under(budgetWith(2, 1)))
		s.expect(10, fmt.Sprint("next ", second), reopened)
		s.expect(second, "evict a", reopened)
	}
}

func TestTheLastResort(t *testing.T) {
	hibernation, drill, assumed, maintenance := noticeOf(2), noticeOf(2), noticeOf(2), noticeOf(2)
	hibernation.Action, drill.Drill, assumed.Assumed, maintenance.Kind = reclaim.ActionHibernate, "rehearsal", "a guess", reclaim.KindMaintenance
	for name, c := range map[string]struct {
		notice  reclaim.Notice
		install bool
		choice  string
		answer  reclaim.Answer
		want    string
	}{
		"off by default":                 {noticeOf(2), false, "", reclaim.AnswerBudgetRefused, "next 5"},
		"on for the install":             {noticeOf(2), true, "", reclaim.AnswerBudgetRefused, "delete a, next 5"},
		"on for the pod":                 {noticeOf(2), false, "True", reclaim.AnswerSeveralBudgets, "delete a"},
		"off for the pod":                {noticeOf(2), true, "false", reclaim.AnswerBudgetRefused, "next 5"},
		"not on a typo":                  {noticeOf(2), true, "flase", reclaim.AnswerBudgetRefused, "next 5"},
		"not past a webhook":             {noticeOf(2), true, "", reclaim.AnswerForbidden, "evict a"},
		"not before its time":            {noticeOf(120), true, "", reclaim.AnswerSeveralBudgets, "next 85"},
		"not in the window's first half": {noticeOf(30), true, "", reclaim.AnswerSeveralBudgets, "next 15"},
		"not in a hibernation":           {hibernation, true, "true", reclaim.AnswerBudgetRefused, "next 5"},
		"not in a drill":                 {drill, true, "true", reclaim.AnswerBudgetRefused, "next 5"},
		"not on an assumed deadline":     {assumed, true, "true", reclaim.AnswerBudgetRefused, "next 5"},
		"not on maintenance":             {maintenance, true, "true", reclaim.AnswerBudgetRefused, "next 5"},
	} {
		t.Run(name, func(t *testing.T) {
			pod := podNamed("a", released, ownedBy("Deployment"), under(budgetWith(1, 0)))
			if c.choice != "" {
				pod.Annotations[kube.LastResortAnnotation] = c.choice
			}
			s := newScript(t, c.notice, c.install)
			s.expect(0, "evict a", pod).answer(0, c.answer)
			s.expect(1, c.want, pod)
		})
	}
}

func TestRetries(t *testing.T) {
	s, pod := newScript(t, noticeOf(20), false), podNamed("a")
	for _, second := range []float64{0, 0.25, 0.75, 1.75, 3.75} {
		s.expect(second, "evict a", pod).answer(second, reclaim.AnswerFailed)
	}
	s.expect(4, "next 5.75", pod)
	s.expect(6, "evict a", pod).Answered(s.steps[0], reclaim.AnswerThrottled, 7*time.Second, at(6))
	s.expect(6, "next 13", pod)
	s.expect(21, "", pod)
	s.expect(21, "evict arrival", podNamed("arrival")).answer(21, reclaim.AnswerNamespaceTerminating)
	s.expect(22, "", podNamed("arrival"))
}

func TestAPodWithSeveralBudgetsLeavesOnceItHasOneOrNone(t *testing.T) {
	one, several := under(budgetWith(3, 1)), under(budgetWith(3, 1), budgetWith(3, 1))
	// The watch may have shown only some of them when the eviction was sent.
	for _, known := range []edit{several, one, under()} {
		for _, left := range []edit{one, under()} {
			s := newScript(t, noticeOf(120), false)
			s.expect(0, "evict a", podNamed("a", known)).answer(0, reclaim.AnswerSeveralBudgets)
			s.expect(1, "", podNamed("a", several))
			s.expect(2, "evict a", podNamed("a", left)).answer(2, reclaim.AnswerSeveralBudgets)
			s.expect(3, "", podNamed("a", left))
		}
	}
}

func TestGraceToAsk(t *testing.T) {
	stateful := ownedBy("StatefulSet")
	for _, c := range []struct {
		pod  Pod
		left float64
		want int64
	}{
		{podNamed("nothing waits", grace(300)), 120, 0},
		{podNamed("it fits", stateful, grace(120)), 120, 0},
		{podNamed("it does not fit", stateful, grace(300)), 120, 115},
		{podNamed("never below 10 s", stateful, grace(300)), -3, 10},
		{podNamed("never above its own", stateful, grace(8)), 3, 0},
	} {
		if got := c.pod.graceToAsk(noticeOf(c.left), epoch); got != c.want {
			t.Errorf("%s: got %d, want %d", c.pod.Name, got, c.want)
		}
	}
}
