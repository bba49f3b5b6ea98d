package agent

import (
	"context"

	policyv1 "k8s.io/api/policy/v1"

	"github.com/lastcall-dev/lastcall/drain"
	"github.com/lastcall-dev/lastcall/internal/kube"
	"github.com/lastcall-dev/lastcall/reclaim"
)

func (a *agent) inventoryHandler() drain.InventoryHandler {
	return drain.InventoryHandler{
		Changed: a.notePod,
		Removed: func(pod drain.Pod) {
			a.notePod(pod)
			a.journal.RemovePod(string(pod.UID))
			select {
			case a.calls <- a.dropIdleWatches:
			default:
			}
		},
		BudgetChanged: func(budget *policyv1.PodDisruptionBudget) { a.journal.SetBudget(kube.BudgetFacts(budget)) },
		Synced:        func() { a.do(a.onPodsSynced) },
		Health:        func(err error) { a.apiHealth(partPodWatch, err, reclaim.Now()) },
	}
}

func (a *agent) notePod(pod drain.Pod) {
	facts := kube.PodFacts(pod.Pod)
	if facts.Disruption != nil && facts.Disruption.Reason == reclaim.ByPodGC {
		a.journal.Collected()
	}
	if isAgent(pod) {
		return
	}
	budgets := make([]reclaim.Budget, len(pod.Budgets))
	for i, budget := range pod.Budgets {
		budgets[i] = kube.BudgetFacts(budget)
	}
	if a.journal.SetPod(facts, budgets, kube.Finished(pod.Pod)) {
		a.observers.podChanged(facts.UID)
	}
	a.state.changed.Ring()
	// The watch also shows a release whose reply was lost.
	if kube.Released(pod.Pod) {
		a.journal.Surged(facts.UID, reclaim.Surge{ReleasedAt: reclaim.Now()})
	}
}

func isAgent(pod drain.Pod) bool {
	return kube.StayOf(pod.Pod) == reclaim.StayDaemonSet && pod.Labels["app.kubernetes.io/name"] == "lastcall"
}

func (a *agent) onPodsSynced(ctx context.Context) {
	a.podsSynced = true
	a.followSurge(ctx)
	a.health.set(partPods, nil)
	present := map[string]bool{}
	for _, pod := range a.inventory.Pods() {
		present[string(pod.UID)] = true
	}
	a.journal.RemoveResumedPods(present)
}

func (a *agent) dropIdleWatches(context.Context) {
	if !a.reclaimState.open {
		a.inventory.DropIdleWatches()
	}
}
