package agent

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/lastcall-dev/lastcall/internal/kube"
	"github.com/lastcall-dev/lastcall/reclaim"
	"github.com/lastcall-dev/lastcall/shutdown"
)

func (a *agent) nodeHandler() kube.Handler[*corev1.Node] {
	return kube.Handler[*corev1.Node]{
		Changed: func(node *corev1.Node) { a.do(func(ctx context.Context) { a.onNode(ctx, node) }) },
		Removed: func(*corev1.Node) { a.do(a.onNodeDeleted) },
		Synced: func() {
			a.do(func(context.Context) {
				if a.node == nil {
					a.health.set(partNode, fmt.Errorf("there is no Node %q: set --node to this Node's name", a.opts.node))
				}
			})
		},
		Health: func(err error) { a.health.set(partNodeWatch, err) },
	}
}

func (a *agent) onNode(ctx context.Context, node *corev1.Node) {
	before := a.node
	a.node, a.reclaimState.nodeGone = node, false
	a.health.set(partNode, nil)
	if !a.polling {
		a.startPolling(ctx)
	}
	if before != nil && before.Status.NodeInfo.BootID != node.Status.NodeInfo.BootID {
		// The kubelet had not yet reported the new boot when a record was resumed.
		a.close(reclaim.EndRebooted)
	}
	facts := kube.NodeFacts(node)
	facts.Instance = a.machine.Instance
	a.journal.SetNode(facts)
	a.state.setNode(node.UID, a.machine)
	if before == nil {
		a.begin(ctx)
	}
	a.expiryCondition.observeNode(node, time.Now())

	cordon := kube.CordonOf(node)
	if cordon != nil && (before != nil || cordon.At.IsZero()) {
		cordon.At = reclaim.Now()
	}
	a.journal.SetCordon(cordon)

	// Without the bus, the kubelet's own word is the only sign of a shutdown.
	if before != nil && kube.ShuttingDown(before) != kube.ShuttingDown(node) && a.health.failing(part(reclaim.SourceLogind)) {
		a.onShutdown(ctx, shutdown.Event{At: reclaim.Now(), Active: kube.ShuttingDown(node)})
	}
}

func (a *agent) onNodeDeleted(ctx context.Context) {
	a.reclaimState.nodeGone = true
	a.health.set(partNode, errors.New("the Node was deleted"))
	a.endDrill()
	a.journal.NodeDeleted()
	a.opened(ctx)
}
