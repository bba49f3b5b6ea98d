package verdict

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lastcall-dev/lastcall/reclaim"
)

func (p podScene) budgetAnswer() BudgetAnswer {
	answer := BudgetAnswer{Names: p.pod.Budgets, State: BudgetNeverConsulted}
	for _, attempt := range p.pod.Attempts {
		if p.isRefusal(attempt.Answer) {
			if answer.Refusals == 0 {
				answer.RefusedAt = attempt.At
			}
			answer.Refusals += 1 + attempt.Repeats
		}
	}
	deletion, deleted := p.deletionOf(p.pod)
	if answer.Refusals > 0 {
		until := p.record.LastSeenAt
		if deleted {
			until = deletion.at
		}
		answer.WaitedSeconds = secondsBetween(answer.RefusedAt.Time, until.Time)
	}
	switch own := ownEviction(p.pod); {
	case own != nil && own.LastResort:
		answer.State = BudgetBypassed
	case len(answer.Names) == 0 && answer.Refusals == 0:
		answer.State = BudgetNone
	case own != nil || disruptedBy(p.pod, reclaim.ByEvictionAPI):
		answer.State = BudgetAllowed
	case answer.Refusals > 0:
		answer.State = BudgetRefused
	case deleted && deletion.cause == OtherClient && p.unmarked(p.pod):
		answer.State = BudgetUnknown
	}
	return answer
}

// isRefusal counts "busy" only from a budget that cannot be computed, which may never say anything else.
func (p podScene) isRefusal(answer reclaim.Answer) bool {
	if answer == reclaim.AnswerBudgetBusy {
		budget := p.budget()
		return budget != nil && budget.Failure != ""
	}
	return answer.ByBudget()
}

// budget is nil if the record has no counts for any that selects the pod.
func (p podScene) budget() *reclaim.Budget {
	i := slices.IndexFunc(p.record.Budgets, func(b *reclaim.Budget) bool {
		return b.Namespace == p.pod.Namespace && slices.Contains(p.pod.Budgets, b.Name) && len(b.History) > 0
	})
	if i < 0 {
		return nil
	}
	return p.record.Budgets[i]
}

func (p podScene) blockedByBudget() Finding {
	finding := Finding{Cause: DisruptionBudget, Why: "Its budget refused every eviction."}
	budget := p.budget()
	if budget == nil {
		return finding
	}
	first, last := budget.History[0], budget.History[len(budget.History)-1]
	var shut string
	switch {
	case budget.Failure != "":
		shut = "the disruption controller cannot compute it: " + budget.Failure
	case last.Desired >= first.Expected && !p.released():
		shut = fmt.Sprintf("it needs %d healthy pods out of %d, so it can never open.", last.Desired, first.Expected)
	default:
		shut = fmt.Sprintf("it needs %d healthy pods and has %d, until a replacement is Ready.", last.Desired, last.Healthy)
	}
	finding.Why = fmt.Sprintf("The budget %s (%s) refused every eviction: %s", budget.Name, budget.Rule, shut)
	if budget.Stalled != "" {
		finding.Why += " A replacement could not start: " + budget.Stalled
	}
	finding.Fix = p.budgetFix(budget)
	return finding
}

func (p podScene) budgetFix(budget *reclaim.Budget) *Fix {
	field, value, _ := strings.Cut(budget.Rule, ": ")
	fix := &Fix{Object: fmt.Sprintf("PodDisruptionBudget %s/%s", budget.Namespace, budget.Name), Field: "spec." + field, Value: value}
	switch {
	case budget.Stalled != "":
		return &Fix{p.workload(), "room for a replacement", "none", "spare capacity or quota for it on another node"}
	case budget.Failure != "":
		fix.Proposed = "minAvailable as a whole number, which needs no controller with a scale"
	default:
		proposed := p.podsUnder(budget)
		if field == "minAvailable" {
			proposed = max(0, budget.History[0].Expected-proposed)
		}
		fix.Proposed = fmt.Sprintf("%d, or more replicas on other nodes", proposed)
	}
	return fix
}

func (p podScene) released() bool { return p.pod.Surge != nil && !p.pod.Surge.ReleasedAt.IsZero() }

func (p podScene) podsUnder(budget *reclaim.Budget) (count int32) {
	for _, pod := range p.record.Pods {
		if pod.Namespace == budget.Namespace && slices.Contains(pod.Budgets, budget.Name) {
			count++
		}
	}
	return count
}
