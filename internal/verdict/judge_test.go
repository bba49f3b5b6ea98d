package verdict_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/lastcall-dev/lastcall/internal/verdict"
	"github.com/lastcall-dev/lastcall/reclaim"
)

// row is a story and what must be said of its pod once the node has died.
type row struct {
	name  string
	story *story
	// want is as summary writes it.
	want string
	// says are parts of the evidence, the notes or the fix, separated by "|".
	says string
}

func allRows() []row {
	return slices.Concat(exitRows(), killRows(), treeRows(), cutRows(), lostRows(), gapRows())
}

func name(f verdict.Finding) string {
	return strings.TrimSuffix(fmt.Sprintf("%s/%s", f.Verdict, f.Cause), "/")
}

func summary(f verdict.Finding) string {
	text := name(f)
	if f.Inferred {
		text += " inferred"
	}
	if len(f.AlsoFits) > 0 {
		text += " or " + strings.Trim(fmt.Sprint(f.AlsoFits), "[]")
	}
	if f.LostSeconds > 0 {
		text += fmt.Sprintf(", lost %.0f", f.LostSeconds)
	}
	return text
}

func words(pod verdict.Pod) string {
	text := pod.Why + " " + strings.Join(pod.Notes, " ")
	if fix := pod.Fix; fix != nil {
		text += fmt.Sprintf(" %s, %s: %s -> %s", fix.Object, fix.Field, fix.Value, fix.Proposed)
	}
	return text
}

func TestVerdicts(t *testing.T) {
	for _, row := range allRows() {
		t.Run(row.name, func(t *testing.T) {
			got := row.story.judge(t, telling{}, verdict.FateDied)
			if summary(got.Finding) != row.want {
				t.Errorf("got %s, want %s: %s", summary(got.Finding), row.want, words(got))
			}
			for part := range strings.SplitSeq(row.says, "|") {
				if !strings.Contains(words(got), part) {
					t.Errorf("%q is missing from: %s", part, words(got))
				}
			}
			if got.Verdict.Bad() && got.Fix == nil && !got.BelongsToNode() {
				t.Error("there is no fix")
			}
		})
	}
}

func TestAContainerThatHasNotEndedFollowsTheNodesFate(t *testing.T) {
	for fate, want := range map[verdict.Fate]string{
		verdict.FateInProgress: "Running/StillStopping", verdict.FateSurvived: "Survived", verdict.FateDied: "LostWithNode/StillStopping, lost 80",
	} {
		if got := summary(pod(90).evicted(110, 0).signalled(110.1).until(120).judge(t, telling{}, fate).Finding); got != want {
			t.Errorf("%s: got %s, want %s", fate, got, want)
		}
	}
}

func TestAScriptThatFinishesByItselfLeavesNoDoubt(t *testing.T) {
	record := pod(30, catches("sh"), catches("java")).exits(5, 0).record(t, telling{})
	record.LastSeenAt = at(5.5)
	if got := verdict.Judge(record, verdict.FateInProgress).Pods[0]; summary(got.Finding) != "Exited" {
		t.Errorf("got %s: %s", summary(got.Finding), got.Why)
	}
}

func TestTheStopSignalIsTheOneThatIsMeasured(t *testing.T) {
	got := pod(30).stopsOn(sigquit).evicted(0, 0).signalled(0.25).killed(30.26).judge(t, telling{}, verdict.FateDied).Containers[0]
	if got.StopSignal != sigquit || *got.Gap != (verdict.Bounds{Min: 30.01, Max: 30.01}) || got.Evidence != reclaim.SourceKernel ||
		!got.AskedAt.Equal(at(0).Time) || !got.SignalledAt.Equal(at(0.25).Time) || !got.KilledAt.Equal(at(30.26).Time) || *got.ExitCode != 137 {
		t.Errorf("got %+v with the gap %+v", got, got.Gap)
	}
}

func TestBudgetTimerAndRace(t *testing.T) {
	budgeted := func() *story { return pod(90).under("api", "minAvailable: 10", shut) }
	for want, s := range map[string]*story{
		"None 0 0s, given 90": pod(90).evicted(0, 0).until(1),
		"Allowed 2 60s, given 90": budgeted().answered(0, reclaim.AnswerBudgetRefused).answered(5, reclaim.AnswerBudgetRefused).
			evicted(60, 0).until(61),
		"Bypassed 1 25s, given 90":                     budgeted().answered(0, reclaim.AnswerBudgetRefused).lastResort(25).until(26),
		"Refused 1 20s":                                budgeted().answered(0, reclaim.AnswerBudgetRefused).until(20),
		"Allowed 0 0s, given 30":                       budgeted().deleted(1, 30, reclaim.ByEvictionAPI).until(2),
		"NeverConsulted 0 0s, given 30":                budgeted().deleted(1, 30, "").until(2),
		"Unknown 0 0s, given 30":                       budgeted().kubelet("v1.25.3").deleted(1, 30, "").until(2),
		"NeverConsulted 0 0s, given 30, Node first":    budgeted().shutdown(5, kubeletAllows(30)).until(6),
		"Allowed 0 0s, given 90, Eviction first by 5s": budgeted().evicted(0, 0).shutdown(5, kubeletAllows(30)).until(6),
		"Allowed 0 0s, given 30, Node first by 3s":     budgeted().shutdown(5, kubeletAllows(30)).evicted(8, 0).until(9),
		// It was over before the shutdown began.
		"None 0 0s": pod(90).exits(1, 0).shutdown(5, kubeletAllows(30)).until(6),
	} {
		p := s.judge(t, telling{}, verdict.FateDied)
		got := fmt.Sprintf("%s %d %.0fs", p.Budget.State, p.Budget.Refusals, p.Budget.WaitedSeconds)
		if p.GivenSeconds != nil {
			got += fmt.Sprint(", given ", *p.GivenSeconds)
		}
		if p.Race != nil {
			got += fmt.Sprintf(", %s first", p.Race.First)
		}
		if p.Race != nil && p.Race.LeadSeconds != nil {
			got += fmt.Sprintf(" by %.0fs", *p.Race.LeadSeconds)
		}
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestACriticalPodsTurnComesWhenTheOthersHaveEnded(t *testing.T) {
	for turn, ordinary := range map[float64]*story{
		10: pod(90).signalled(0.1).exits(10, 0),
		30: pod(90).signalled(0.1).killed(30.1),
	} {
		critical := pod(90).with(func(s *story) { s.pod.Priority = reclaim.CriticalPriority }).hook().signalled(turn + 5.1).killed(turn + 15.1)
		record := critical.shutdown(0, kubeletAllows(30)).record(t, telling{})
		record.Pods = append(record.Pods, ordinary.shutdown(0, kubeletAllows(30)).record(t, telling{}).Pods[0])
		pods := verdict.Judge(record, verdict.FateDied).Pods
		got := pods[slices.IndexFunc(pods, func(p verdict.Pod) bool { return p.Facts.Priority > 0 })]
		if asked := got.Containers[0].AskedAt; summary(got.Finding) != "GraceTruncated/KubeletShutdown, lost 75" || !asked.Equal(at(turn).Time) {
			t.Errorf("a turn at %v s: got %s, asked at %s", turn, summary(got.Finding), asked)
		}
	}
}

func TestPodsComeWorstFirstAndTheOutcomeLeavesOutTheNodesOwn(t *testing.T) {
	record := &reclaim.Record{LastSeenAt: at(120), Pods: []*reclaim.Pod{{Name: "pending"}}}
	for name, s := range map[string]*story{
		"clean": pod(90).evicted(0, 0).signalled(0.1).exits(40, 0),
		"slow":  pod(30).evicted(0, 0).signalled(0.1).killed(30.1),
		"held":  pod(90).until(120),
		"agent": pod(90).with(func(s *story) { s.pod.Stays = reclaim.StayDaemonSet }).until(120),
	} {
		facts := s.record(t, telling{}).Pods[0]
		facts.Name, record.Pods = name, append(record.Pods, facts)
	}
	judgement := verdict.Judge(record, verdict.FateDied)
	var order []string
	for _, p := range judgement.Pods {
		order = append(order, p.Name)
	}
	got := strings.Join(order, " ") + ": " + judgement.Outcome
	if want := "held slow clean pending agent: 1 of 4 pods stopped cleanly, 1 lost with the node, 1 killed, 1 not running"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
