package agent

import (
	"context"
	"fmt"
	"time"

	"github.com/lastcall-dev/lastcall/drain"
	"github.com/lastcall-dev/lastcall/internal/journal"
	"github.com/lastcall-dev/lastcall/internal/kube"
	"github.com/lastcall-dev/lastcall/reclaim"
)

// cordonHeadStart keeps the first replacements from being scheduled back here.
// It is short, because a cordon that fails must not hold up the evictions.
const cordonHeadStart = 50 * time.Millisecond

// opened follows each call that may have opened a record.
func (a *agent) opened(ctx context.Context) {
	if a.reclaimState.open {
		return
	}
	a.reclaimState.open, a.reclaimState.drilled = true, a.reclaimState.drilling()
	a.endThrift()
	a.journal.Read(func(_ string, record *reclaim.Record) { a.reclaimState.trigger = record.Trigger })
	a.reconcile(ctx)
	a.recordHints()
	a.observers.setBusy(true)
	go a.readShutdownPolicy(ctx, false)
	a.findingHookFailures.ensure(ctx, struct{}{}, a.findHookFailures)
}

func (a *agent) closeIfOver() {
	if reason, over := a.reclaimState.over(time.Now(), a.opts.returnAfter); over {
		a.close(reason)
	}
}

func (a *agent) close(reason reclaim.EndReason) {
	if !a.reclaimState.open {
		return
	}
	a.journal.Close(reason, func(name string, record *reclaim.Record) { a.announcer.announce(name, record, true) })
	if a.reclaimState.pass(reason, time.Now()); reason == reclaim.EndDeadlinePassed && a.reclaimState.looms() && a.opts.mode != reclaim.ModeObserve {
		a.log.Info("the node stays cordoned for as long as the notice is served")
	}
	a.closedAt = time.Now()
	a.findingHookFailures.stop()
	a.observers.setBusy(false)
	a.endThrift = beThrifty()
	a.inventory.DropIdleWatches()
	a.state.changed.Ring()
}

// reconcile starts and stops the cordon, the marks and the drain to match the reclaim's state.
func (a *agent) reconcile(ctx context.Context) {
	if a.node == nil {
		return
	}
	t := &a.reclaimState
	noticed := t.notice != nil && a.opts.mode != reclaim.ModeObserve
	standing := noticed && t.stands()

	var cordoned <-chan struct{}
	cordon := kube.CordonOf(a.node)
	advised, kept := a.rebalanceCordon(cordon != nil)
	switch {
	case (standing || advised) && cordon == nil && !t.nodeGone:
		cordoned = a.setCordon(ctx, true)
	case !noticed && t.safe() && !t.looms() && !kept && cordon != nil && cordon.Own && !t.nodeGone:
		a.setCordon(ctx, false)
	default:
		a.cordoning.stop()
		a.sourceHealth(reclaim.SourceCordon, nil)
	}

	switch {
	case standing && !t.nodeGone:
		a.showNotice(ctx, *t.notice)
	case !noticed && t.safe() && !t.nodeGone:
		a.excluding.stop()
		a.setMarks(ctx, kube.Marks{})
	default:
		a.marking.stop()
	}

	switch {
	case standing && a.opts.mode == reclaim.ModeDrain && a.podsSynced:
		a.startDraining(ctx, *t.notice, cordoned)
	case !noticed && t.safe():
		a.draining.ensure(ctx, time.Time{}, func(ctx context.Context) { a.drain.Restore(ctx, a.logRestoring) })
	default:
		a.draining.stop()
	}
}

func (a *agent) startDraining(ctx context.Context, notice reclaim.Notice, cordoned <-chan struct{}) {
	a.draining.ensure(ctx, notice.Deadline.Time, func(ctx context.Context) {
		if cordoned != nil {
			select {
			case <-cordoned:
			case <-time.After(cordonHeadStart):
			}
		}
		a.drain.Run(ctx, notice)
	})
}

func (a *agent) setCordon(ctx context.Context, cordoned bool) <-chan struct{} {
	return a.cordoning.ensure(ctx, cordoned, func(ctx context.Context) {
		drain.Insist(ctx, func(ctx context.Context) error { return a.client.SetCordon(ctx, a.opts.node, cordoned) }, func(err error) {
			if err != nil {
				err = fmt.Errorf("cannot set the Node's spec.unschedulable to %t: %w", cordoned, err)
			}
			a.sourceHealth(reclaim.SourceCordon, err)
		})
	})
}

// witness passes a drain's facts to the journal, and has a pod's processes read beside its eviction.
type witness struct {
	*journal.Journal
	observers *observers
}

func (w witness) Evicting(podUID string) { w.observers.readTrees(podUID) }
