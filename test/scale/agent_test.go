//go:build lab && long

package scale_test

import (
	"context"
	"errors"
	"log/slog"
	"sync"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"github.com/lastcall-dev/lastcall/drain"
	"github.com/lastcall-dev/lastcall/internal/journal"
	"github.com/lastcall-dev/lastcall/internal/kube"
	"github.com/lastcall-dev/lastcall/reclaim"
)

// agent is the drain and the journal of one node, without what reads the machine. It is its drain's Observer.
type agent struct {
	*journal.Journal
	node      reclaim.Node
	own       *corev1.Pod
	client    *kube.Client
	inventory *drain.Inventory
	events    chan *corev1.Event

	mu      sync.Mutex
	answers map[reclaim.Answer]int
	blocked map[string]bool
}

// startAgent connects with the token of the DaemonSet's pod, which names its node.
func (w *world) startAgent(ctx context.Context, own *corev1.Pod) *agent {
	a := &agent{
		node: reclaim.Node{Name: own.Spec.NodeName}, own: own, client: w.clientOf(own, w.agentMeter),
		events: make(chan *corev1.Event, 2*podsPerNode), answers: map[reclaim.Answer]int{}, blocked: map[string]bool{},
	}
	writer := a.client.ReclaimWriter(a.node.Name)
	a.Journal = journal.New(reclaim.ModeDrain, slog.New(slog.DiscardHandler), func(ctx context.Context, snapshot journal.Snapshot) error {
		return writer.Store(ctx, snapshot.Name, snapshot.JSON)
	})
	a.SetNode(a.node)
	a.inventory = drain.NewInventory(a.client, drain.InventoryHandler{
		Changed:       a.notePod,
		Removed:       func(pod drain.Pod) { a.RemovePod(string(pod.UID)) },
		BudgetChanged: func(budget *policyv1.PodDisruptionBudget) { a.SetBudget(kube.BudgetFacts(budget)) },
	})
	go a.Run(ctx)
	go a.inventory.Run(ctx, a.node.Name)
	go a.postEvents(ctx)
	return a
}

func (a *agent) notePod(pod drain.Pod) {
	var budgets []reclaim.Budget
	for _, budget := range pod.Budgets {
		budgets = append(budgets, kube.BudgetFacts(budget))
	}
	a.SetPod(kube.PodFacts(pod.Pod), budgets, false)
}

func (a *agent) reclaim(ctx context.Context, notice reclaim.Notice) {
	a.Notice(notice)
	a.announce(nil, "ReclaimNotice")
	go drain.Insist(ctx, func(ctx context.Context) error { return a.client.SetCordon(ctx, a.node.Name, true) }, func(err error) {
		if err == nil {
			a.announce(nil, "Cordoned")
		}
	})
	(&drain.Drain{Inventory: a.inventory, API: a.client, Observer: a, SurgeOff: a.proveSurge}).Run(ctx, notice)
}

func (a *agent) proveSurge(ctx context.Context) (string, error) {
	confined, err := a.client.Confined(ctx, a.own)
	if err == nil && !confined {
		err = errors.New("the policy is not in force")
	}
	return "", err
}

func (*agent) Evicting(string) {}

func (a *agent) Attempted(uid string, attempt reclaim.Attempt) {
	a.Journal.Attempted(uid, attempt)
	a.mu.Lock()
	defer a.mu.Unlock()
	a.answers[attempt.Answer]++
	if attempt.Answer == reclaim.AnswerBudgetRefused && !a.blocked[uid] {
		a.blocked[uid] = true
		a.announce(&reclaim.Pod{Namespace: namespace, Name: uid, UID: uid}, "EvictionBlocked")
	}
}

func (a *agent) announce(pod *reclaim.Pod, reason string) {
	a.events <- kube.NewEvent(a.node.Name, a.node, pod, corev1.EventTypeWarning, reason, "Stands in for the agent's own words")
}

func (a *agent) postEvents(ctx context.Context) {
	for {
		select {
		case event := <-a.events:
			drain.Insist(ctx, func(ctx context.Context) error { return a.client.CreateEvent(ctx, event) }, func(error) {})
		case <-ctx.Done():
			return
		}
	}
}
