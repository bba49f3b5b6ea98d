package agent

import (
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lastcall-dev/lastcall/api/v1alpha1"
	"github.com/lastcall-dev/lastcall/reclaim"
)

const returnAfter = time.Minute

func second(n int) time.Time { return time.Date(2026, 5, 1, 12, 0, n, 0, time.UTC) }

func noticeAt(seen, deadline int) *reclaim.Notice {
	due := reclaim.At(second(deadline))
	return &reclaim.Notice{Action: reclaim.ActionTerminate, SeenAt: reclaim.At(second(seen)), Deadline: due, StatedTime: due}
}

func TestHearingANoticeAgain(t *testing.T) {
	for name, c := range map[string]struct {
		withdrawn      bool
		again, settles int
	}{
		"the same":                   {false, 120, 120},
		"sliding later":              {false, 150, 120},
		"sooner by rounding":         {false, 119, 120},
		"clearly sooner":             {false, 60, 60},
		"the same, after a lapse":    {true, 120, 120},
		"a later one, after a lapse": {true, 150, 150},
	} {
		var got reclaimState
		if !got.hear(noticeAt(0, 120), second(0)) || got.clear {
			t.Fatalf("the first notice gave %+v", got)
		}
		if c.withdrawn {
			got.hear(nil, second(10))
		}
		changed := got.hear(noticeAt(30, c.again), second(30))
		if changed != (c.settles != 120) || !got.notice.Deadline.Equal(second(c.settles)) || !got.notice.SeenAt.Equal(second(0)) || !got.withdrawnAt.IsZero() {
			t.Errorf("%s: changed is %t, with %+v", name, changed, got.notice)
		}
	}
}

func TestWhenAThreatIsOver(t *testing.T) {
	hibernation, drill := noticeAt(0, 0), noticeAt(0, 120)
	hibernation.Action, drill.Drill = reclaim.ActionHibernate, "d"
	for name, c := range map[string]struct {
		reclaimState
		reason reclaim.EndReason
		at     int
	}{
		"outlived":                    {reclaimState{notice: noticeAt(0, 120)}, reclaim.EndDeadlinePassed, 180},
		"heard after its deadline":    {reclaimState{notice: noticeAt(200, 120)}, reclaim.EndDeadlinePassed, 260},
		"withdrawn":                   {reclaimState{notice: noticeAt(0, 120), withdrawnAt: second(10)}, reclaim.EndWithdrawn, 70},
		"withdrawn too late":          {reclaimState{notice: noticeAt(0, 120), withdrawnAt: second(130)}, reclaim.EndDeadlinePassed, 180},
		"resumed":                     {reclaimState{notice: hibernation, withdrawnAt: second(500)}, reclaim.EndResumed, 560},
		"shutdown cancelled":          {reclaimState{trigger: reclaim.TriggerShutdown, calmSince: second(5)}, reclaim.EndShutdownCancelled, 65},
		"registered again":            {reclaimState{trigger: reclaim.TriggerNodeDeleted, calmSince: second(5)}, reclaim.EndNodeRegistered, 65},
		"a drill":                     {reclaimState{notice: drill, drill: "d", drillsListed: true}, reclaim.EndDrillOver, 120},
		"a drill resumed with no API": {reclaimState{notice: drill, calmSince: second(110)}, reclaim.EndDrillOver, 120},
	} {
		c.open = true
		_, early := c.over(second(c.at-1), returnAfter)
		if reason, over := c.over(second(c.at), returnAfter); early || !over || reason != c.reason {
			t.Errorf("%s: over a second early is %t, and on time %t, as %s", name, early, over, reason)
		}
	}
	for _, lasting := range []reclaimState{{open: true, shuttingDown: true}, {open: true, nodeGone: true}, {}} {
		if _, over := lasting.over(second(9999), returnAfter); over {
			t.Errorf("%+v is over", lasting)
		}
	}
}

func TestAnOutlivedNoticeStartsNothing(t *testing.T) {
	got := reclaimState{open: true, notice: noticeAt(0, 120)}
	got.pass(reclaim.EndDeadlinePassed, second(180))
	if got.hear(noticeAt(200, 120), second(200)) || !got.safe() {
		t.Errorf("the spent notice gave %+v", got)
	}
	if !got.hear(noticeAt(300, 420), second(300)) || got.safe() {
		t.Errorf("a new notice gave %+v", got)
	}
}

func TestADrillStandsOnItsObjectAlone(t *testing.T) {
	got := reclaimState{open: true, drilled: true, notice: noticeAt(0, 120)}
	if got.notice.Drill = "d"; got.stands() {
		t.Error("a resumed drill evicts before its Drill is seen")
	}
	got.drill, got.drillsListed = "d", true
	if got.hear(nil, second(1)); !got.stands() || !got.withdrawnAt.IsZero() {
		t.Error("the cloud's silence withdrew a drill")
	}
	got.drill = "the next"
	if reason, over := got.over(second(2), returnAfter); !over || reason != reclaim.EndDrillCancelled || got.stands() {
		t.Errorf("a replaced Drill gave %s, %t", reason, over)
	}
}

func TestWhenANodeIsSafeToGiveBack(t *testing.T) {
	for name, c := range map[string]struct {
		reclaimState
		want bool
	}{
		"the cloud has no notice":              {reclaimState{isSpotPolled: true, clear: true}, true},
		"blind after a reclaim":                {reclaimState{isSpotPolled: true}, false},
		"blind after a drill":                  {reclaimState{isSpotPolled: true, drilled: true}, true},
		"after a drill, before the first poll": {reclaimState{drilled: true}, false},
		"shutting down":                        {reclaimState{isSpotPolled: true, clear: true, shuttingDown: true}, false},
	} {
		if c.safe() != c.want {
			t.Errorf("%s: safe is %t", name, !c.want)
		}
	}
}

func TestWhichDrillsStart(t *testing.T) {
	drill := &v1alpha1.Drill{
		UID: "d", CreationTimestamp: metav1.NewTime(second(0)),
		Spec: v1alpha1.DrillSpec{NodeUID: "n", WindowSeconds: 90},
	}
	idle := reclaimState{drillsListed: true}
	notice, err := idle.admit(drill, "n", second(2))
	if err != nil || notice.Drill != "d" || notice.Kills() || !notice.Deadline.Equal(second(92)) {
		t.Fatalf("got %+v, %v", notice, err)
	}
	refusal := func(_ *reclaim.Notice, err error) error { return err }
	for why, err := range map[string]error{
		"before this agent": refusal(new(reclaimState).admit(drill, "n", second(2))),
		"another Node":      refusal(idle.admit(drill, "m", second(2))),
		"31s old":           refusal(idle.admit(drill, "n", second(31))),
		"being reclaimed":   refusal((&reclaimState{drillsListed: true, open: true}).admit(drill, "n", second(2))),
	} {
		if err == nil || !strings.Contains(err.Error(), why) {
			t.Errorf("got %v, want %q", err, why)
		}
	}
}
