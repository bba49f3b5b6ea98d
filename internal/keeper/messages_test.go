package keeper

import (
	"strings"
	"testing"
	"time"

	"github.com/lastcall-dev/lastcall/internal/notify"
	"github.com/lastcall-dev/lastcall/internal/verdict"
	"github.com/lastcall-dev/lastcall/reclaim"
)

func TestANoticeThatFollowsARecommendationIsToldToo(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.restart()
		record := blocked(w.now())
		recommended, assumed := *record.Notice, *record.Notice
		recommended.Kind, recommended.Action = reclaim.KindRebalance, reclaim.ActionRebalance
		record.Notice = &recommended
		w.live(&record, 40*time.Second)
		w.expectTopics(notice)

		assumed.StatedTime, assumed.Assumed = reclaim.Time{}, "the usual window"
		record.Notice = &assumed
		w.live(&record, 3*time.Second)
		w.expectTopics(notice, outOfTime, notice)
		if got := w.messages[2].Summary; !strings.Contains(got, "at 00:01:00 UTC") || !strings.Contains(got, "assumes the usual window.") {
			t.Errorf("got %q", got)
		}
	})
}

func TestAnOutcomeIsInfoOnlyIfEveryPodIsKnownToBeFine(t *testing.T) {
	buildPod := func(v verdict.Verdict, state verdict.BudgetState) verdict.Pod {
		return verdict.Pod{Namespace: "shop", Owner: reclaim.Owner{Kind: "Deployment", Name: "api"}, Verdict: v, Budget: verdict.BudgetAnswer{State: state}}
	}
	clean := buildPod(verdict.Graceful, verdict.BudgetAllowed)
	for expectedLine, c := range map[string]struct {
		worst    verdict.Pod
		severity notify.Severity
	}{
		"shop/api, 4 pods: Graceful\n":                   {clean, notify.Info},
		"shop/api, 1 pod: Unknown\n":                     {buildPod(verdict.Unknown, verdict.BudgetAllowed), notify.Warning},
		"shop/api, 4 pods: Graceful, 1 bypassed a PDB\n": {buildPod(verdict.Graceful, verdict.BudgetBypassed), notify.Warning},
	} {
		message := outcomeNews(new(blocked(time.Now())), verdict.Judgement{}, []verdict.Pod{c.worst, clean, clean, clean})
		if message.Severity != c.severity || !strings.Contains(message.Text(), expectedLine) {
			t.Errorf("got the severity %s, expected %s and %q in:\n%s", message.Severity, c.severity, expectedLine, message.Text())
		}
	}
}
