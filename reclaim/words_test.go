package reclaim_test

import (
	"strings"
	"testing"

	"github.com/lastcall-dev/lastcall/reclaim"
)

// A stored record that holds a respelt word would still open, and be judged wrongly.
func TestStoredWordsKeepTheirSpelling(t *testing.T) {
	spelt(t, "Caught Awaited Ignored Default Unknown",
		reclaim.HandlingCaught, reclaim.HandlingAwaited, reclaim.HandlingIgnored, reclaim.HandlingDefault, reclaim.HandlingUnknown)
	spelt(t, "Runtime Init Node OOM Teardown Container Self", reclaim.SenderRuntime, reclaim.SenderInit, reclaim.SenderNode,
		reclaim.SenderOOM, reclaim.SenderTeardown, reclaim.SenderContainer, reclaim.SenderSelf)
	spelt(t, "Accepted Gone BudgetRefused BudgetBusy SeveralBudgets Throttled Deferred NamespaceTerminating Forbidden Failed",
		reclaim.AnswerAccepted, reclaim.AnswerGone, reclaim.AnswerBudgetRefused, reclaim.AnswerBudgetBusy, reclaim.AnswerSeveralBudgets,
		reclaim.AnswerThrottled, reclaim.AnswerDeferred, reclaim.AnswerNamespaceTerminating, reclaim.AnswerForbidden, reclaim.AnswerFailed)
	spelt(t, " Maintenance ScaleIn InstanceExpired Rebalance Recycling",
		reclaim.KindSpot, reclaim.KindMaintenance, reclaim.KindScaleIn, reclaim.KindInstanceExpired, reclaim.KindRebalance, reclaim.KindRecycling)
	spelt(t, "terminate stop hibernate reboot redeploy rebalance",
		reclaim.ActionTerminate, reclaim.ActionStop, reclaim.ActionHibernate, reclaim.ActionReboot, reclaim.ActionRedeploy, reclaim.ActionRebalance)
	spelt(t, "kernel cri api logind metadata agent cordon maintenance autoscaling rebalance condition ecs",
		reclaim.SourceKernel, reclaim.SourceRuntime, reclaim.SourceAPI, reclaim.SourceLogind, reclaim.SourceMetadata, reclaim.SourceAgent,
		reclaim.SourceCordon, reclaim.SourceMaintenance, reclaim.SourceAutoScaling, reclaim.SourceRebalance, reclaim.SourceCondition, reclaim.SourceECS)
	spelt(t, "DaemonSet Mirror Rescheduled Skipped", reclaim.StayDaemonSet, reclaim.StayMirror, reclaim.StayRescheduled, reclaim.StaySkipped)
	spelt(t, "drain cordon observe", reclaim.ModeDrain, reclaim.ModeCordon, reclaim.ModeObserve)
	spelt(t, "Notice Drill Shutdown NodeDeleted", reclaim.TriggerNotice, reclaim.TriggerDrill, reclaim.TriggerShutdown, reclaim.TriggerNodeDeleted)
	spelt(t, "Rebooted Resumed NoticeWithdrawn DeadlinePassed ShutdownCancelled NodeRegistered DrillOver DrillCancelled Superseded Abandoned",
		reclaim.EndRebooted, reclaim.EndResumed, reclaim.EndWithdrawn, reclaim.EndDeadlinePassed, reclaim.EndShutdownCancelled,
		reclaim.EndNodeRegistered, reclaim.EndDrillOver, reclaim.EndDrillCancelled, reclaim.EndSuperseded, reclaim.EndAbandoned)
}

func spelt[Word ~string](t *testing.T, want string, words ...Word) {
	t.Helper()
	for i, stored := range strings.Split(want, " ") {
		if string(words[i]) != stored {
			t.Errorf("stored records say %q, and the constant is now %q", stored, words[i])
		}
	}
}
