package agent

import (
	"context"
	"errors"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/lastcall-dev/lastcall/internal/kube"
	"github.com/lastcall-dev/lastcall/reclaim"
	"github.com/lastcall-dev/lastcall/shutdown"
)

const (
	// busTimeout and sendTimeout bound what the agent's lock can take from a shutdown in which no one stops the pods.
	busTimeout  = 300 * time.Millisecond
	sendTimeout = time.Second
	// lastWordsTimeout bounds the wait for the record and Events to leave before the agent exits.
	lastWordsTimeout = 2 * time.Second
	// restoreTimeout is how long an agent that got SIGTERM stays after its record has closed, to uncordon the node and undo surges.
	restoreTimeout = 3 * time.Second
	// maxLingerWithoutDrain bounds the stay after SIGTERM of an agent that cannot drain: in a shutdown, or with its rights revoked.
	maxLingerWithoutDrain = 30 * time.Second
	// sweepDelay lets the kernel's events of a last sweep by systemd arrive, since it signals the agent too.
	sweepDelay = 100 * time.Millisecond
	// collectedDelay is under the 1 s that the kubelet allows a force-deleted pod's hook.
	collectedDelay = 900 * time.Millisecond
)

func (a *agent) onShutdown(ctx context.Context, event shutdown.Event) {
	if a.reclaimState.shuttingDown = event.Active; !event.Active {
		a.log.Info("the shutdown was cancelled")
		return
	}
	a.endDrill()
	a.journal.Shutdown(event.At)
	a.opened(ctx)
	kubeletSaysSo := kube.ShuttingDown(a.node)
	go func() {
		// Only this read is hurried. The one that opened began outlasts a slow logind.
		hurried, cancel := context.WithTimeout(ctx, busTimeout)
		defer cancel()
		// While the kubelet stops pods the agent's lock costs them nothing, and keeps the network up for the last facts.
		if kubeletLock := a.readShutdownPolicy(hurried, kubeletSaysSo); !kubeletLock {
			a.flush(ctx, sendTimeout)
			a.logind.Release()
		}
	}()
}

// readShutdownPolicy records the policy and reports whether the kubelet holds its lock.
func (a *agent) readShutdownPolicy(ctx context.Context, kubeletSaysSo bool) bool {
	policy, err := a.logind.Policy(ctx)
	policy.KubeletLock = policy.KubeletLock || kubeletSaysSo
	if err == nil || kubeletSaysSo {
		a.journal.SetShutdownPolicy(policy)
	}
	return policy.KubeletLock
}

// lingerIfCollected is the agent's preStop hook. A deleted Node's pods are all
// force-deleted together, and each gets 2 s after its hook: this puts the agent's kill last.
func (a *agent) lingerIfCollected() {
	if a.health.failing(partNode) {
		time.Sleep(collectedDelay)
	}
}

// mayLeave is asked from the agent's own SIGTERM on. It stays until an open reclaim is over,
// or in a shutdown while ordinary pods are running, so a rollout outside a reclaim is quick.
func (a *agent) mayLeave(ctx context.Context, signalledAt time.Time) bool {
	if time.Since(signalledAt) < sweepDelay {
		return false
	}
	if swept := a.observers.lastSweep(); !a.reclaimState.shuttingDown && signalledAt.Sub(swept).Abs() < time.Second {
		// A forced power-off skips logind.
		a.onShutdown(ctx, shutdown.Event{At: reclaim.At(swept), Active: true})
	}
	isNodeEnding := a.reclaimState.shuttingDown || a.reclaimState.nodeGone
	switch {
	case (isNodeEnding || a.hasLostAccess()) && time.Since(signalledAt) > maxLingerWithoutDrain:
		return true
	case !isNodeEnding:
		return !a.reclaimState.open && time.Since(a.closedAt) > restoreTimeout
	}
	hasRunningPods := false
	a.journal.Read(func(_ string, record *reclaim.Record) {
		hasRunningPods = slices.ContainsFunc(record.Pods, func(pod *reclaim.Pod) bool {
			return pod.Priority < reclaim.CriticalPriority && !settled(pod, record.LastSeenAt, tick)
		})
	})
	return !hasRunningPods
}

// hasLostAccess is true during an uninstall.
func (a *agent) hasLostAccess() bool {
	err := a.health.problem(part(reclaim.SourceAPI))
	return apierrors.IsUnauthorized(err) || apierrors.IsForbidden(err) || errors.Is(err, kube.ErrNoCRD)
}

func (a *agent) leave(ctx context.Context) {
	a.draining.stop()
	a.journal.Read(func(name string, record *reclaim.Record) { a.announcer.announce(name, record, true) })
	a.flush(ctx, lastWordsTimeout)
}

func (a *agent) flush(ctx context.Context, limit time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	a.journal.Flush(ctx)
	a.announcer.flush(ctx)
}

// settled reports whether a pod ended long enough ago for the facts that trail an exit to have arrived.
func settled(pod *reclaim.Pod, now reclaim.Time, wait time.Duration) bool {
	return pod.Ended() && !slices.ContainsFunc(pod.Containers, func(c *reclaim.Container) bool {
		return c.Main.Exit != nil && now.Sub(c.Main.Exit.At.Time) < wait
	})
}
