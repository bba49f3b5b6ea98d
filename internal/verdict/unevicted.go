package verdict

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lastcall-dev/lastcall/reclaim"
)

// refusalLasts is how long a budget's refusal stands while later requests fail to reach the budget.
const refusalLasts = 20 * time.Second

func (s scene) notDrained() Finding {
	finding := Finding{Cause: NotDrained, Why: "No eviction had been sent."}
	switch {
	case s.pod.Stays.BelongsToNode():
		finding.Why = fmt.Sprintf("A %s pod stays with its node.", s.pod.Stays)
	case s.pod.Stays == reclaim.StayRescheduled:
		finding.Why = "Its workload tolerates the cordon and kept being scheduled back here, so lastcall stopped evicting it."
		finding.Fix = &Fix{s.workload(), s.specPath() + "tolerations", "tolerates node.kubernetes.io/unschedulable", "does not tolerate it"}
	case s.pod.Stays.IsPreserved():
		return s.describePreserved()
	case s.pod.Stays == reclaim.StaySkipped:
		finding.Why = "It asks not to be evicted."
		finding.Fix = &Fix{s.workload(), "annotation lastcall.dev/evict", "never", "late, or unset"}
	case s.record.Notice != nil && s.record.Mode != reclaim.ModeDrain:
		finding.Why = fmt.Sprintf("lastcall is in %s mode, and nothing else evicted the pod.", s.record.Mode)
		finding.Fix = &Fix{"DaemonSet lastcall/lastcall-agent", "LASTCALL_MODE", string(s.record.Mode), string(reclaim.ModeDrain)}
	case s.pod.Late && s.record.Notice != nil:
		finding.Why = "It asks to be evicted as late as its grace period allows, and that moment had not come."
		finding.Fix = &Fix{s.workload(), "annotation lastcall.dev/evict", "late", "unset"}
	}
	return finding
}

// describePreserved is for a pod that was left running because an eviction would have destroyed it.
func (s scene) describePreserved() Finding {
	finding := Finding{Cause: NoOwner, Fix: &Fix{s.workload(), "metadata.ownerReferences", "none", "a Deployment, StatefulSet or Job"}}
	harm := "nothing would replace it, as it has no owner"
	if s.pod.Stays == reclaim.StayJobWouldFail {
		finding.Cause, harm = JobWouldFail, "its Job could fail for good, by its backoffLimit or podFailurePolicy"
		finding.Fix = &Fix{s.workload(), "spec.podFailurePolicy", "counts a disruption as a failure", "a first rule with the action Ignore on the condition DisruptionTarget"}
	}
	finding.Why = fmt.Sprintf("lastcall left it running, since the node was expected to return. After an eviction, %s.", harm)
	if s.record.Notice.IsDrill() {
		finding.Why = fmt.Sprintf("The drill left it running. A real reclaim would evict it, and %s.", harm)
	}
	return finding
}

func (s scene) refused() Finding {
	// A last resort that failed says nothing of why the evictions did.
	var last reclaim.Attempt
	for _, last = range slices.Backward(s.pod.Attempts) {
		if !last.LastResort {
			break
		}
	}
	switch {
	case last.Answer == reclaim.AnswerSeveralBudgets:
		names := strings.Join(s.pod.Budgets, " and ")
		return Finding{
			Cause: EvictionFailed, Why: fmt.Sprintf("The budgets %s select it, and the API evicts no pod that has more than one.", names),
			Fix: &Fix{"PodDisruptionBudgets " + names, "spec.selector", "overlapping", "one budget for each pod"},
		}
	case s.budgetAnswer().State == BudgetRefused && !last.Answer.Final() && last.Answer != reclaim.AnswerForbidden && s.budgetSpokeLast(last):
		return s.blockedByBudget()
	default:
		return Finding{Cause: EvictionFailed, Why: fmt.Sprintf("The eviction was not accepted (%s): %s", last.Answer, last.Message), Fix: evictionFix(last)}
	}
}

func (s scene) budgetSpokeLast(last reclaim.Attempt) bool {
	end := func(a reclaim.Attempt) time.Time { return cmp.Or(a.LastAt, a.At).Time }
	return slices.ContainsFunc(s.pod.Attempts, func(a reclaim.Attempt) bool {
		return a.Answer.ByBudget() && end(last).Sub(end(a)) < refusalLasts
	})
}

// evictionFix is nil where no setting is to blame, as when no reply came.
func evictionFix(last reclaim.Attempt) *Fix {
	switch {
	case last.Answer == reclaim.AnswerThrottled:
		return &Fix{"the FlowSchema that matches lastcall-agent", "spec.priorityLevelConfiguration", "a level that was full", "one with room"}
	case last.Answer == reclaim.AnswerForbidden, last.Answer == reclaim.AnswerDeferred, last.Answer == reclaim.AnswerFailed && last.Status != 0:
		return &Fix{"the webhook, policy or role that answered", "its answer to pods/eviction", string(last.Answer), "allow lastcall-agent"}
	default:
		return nil
	}
}
