package agent

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/lastcall-dev/lastcall/api/v1alpha1"
	"github.com/lastcall-dev/lastcall/internal/kube"
	"github.com/lastcall-dev/lastcall/reclaim"
)

func (a *agent) drillHandler() kube.Handler[*v1alpha1.Drill] {
	return kube.Handler[*v1alpha1.Drill]{
		Changed: func(drill *v1alpha1.Drill) { a.do(func(ctx context.Context) { a.onDrill(ctx, drill) }) },
		Removed: func(*v1alpha1.Drill) { a.do(func(context.Context) { a.reclaimState.drill = "" }) },
		Synced:  func() { a.do(func(context.Context) { a.reclaimState.drillsListed = true }) },
		Health: func(err error) {
			if err != nil {
				err = fmt.Errorf("cannot watch for a Drill, so none will start; apply deploy/daemonset.yaml again if this lasts: %w", err)
			}
			a.health.set(partDrillWatch, err)
		},
	}
}

// onDrill gives each Drill one chance to start, when it is first seen.
func (a *agent) onDrill(ctx context.Context, drill *v1alpha1.Drill) {
	t, uid := &a.reclaimState, string(drill.UID)
	if drill.DeletionTimestamp != nil {
		t.drill = ""
		return
	}
	known := t.drill == uid || (t.drilling() && t.notice.Drill == uid)
	if t.drill = uid; known {
		return
	}
	// It may have taken the place of one that is still running.
	a.closeIfOver()
	notice, err := t.admit(drill, a.node.UID, time.Now())
	if err != nil {
		a.log.Info("a Drill is not started", slog.String("drill", uid), slog.String("why", err.Error()))
		return
	}
	t.notice = notice
	a.journal.Notice(*notice)
	a.opened(ctx)
}

// admit turns a Drill into a notice, or says why it may not start.
func (t *reclaimState) admit(drill *v1alpha1.Drill, node types.UID, now time.Time) (*reclaim.Notice, error) {
	switch age := now.Sub(drill.CreationTimestamp.Time); {
	case !t.drillsListed:
		// An earlier agent may have run it, and its record may be gone.
		return nil, errors.New("it was there before this agent began to watch")
	case drill.Spec.NodeUID != node:
		return nil, errors.New("it is for another Node of this name")
	case age.Abs() > v1alpha1.DrillShelfLife:
		return nil, fmt.Errorf("it is %s old by this node's clock", age.Round(time.Second))
	case t.open:
		return nil, errors.New("the node is being reclaimed")
	}
	deadline := reclaim.At(now.Add(time.Duration(drill.Spec.WindowSeconds) * time.Second))
	return &reclaim.Notice{
		Provider: reclaim.DrillProvider, Action: reclaim.ActionTerminate, Drill: string(drill.UID),
		SeenAt: reclaim.At(now), Deadline: deadline, StatedTime: deadline, WindowSeconds: drill.Spec.WindowSeconds,
	}, nil
}

// endDrill makes way for a real record, which must be opened before the next reconcile, so that the cordon stays.
func (a *agent) endDrill() {
	// One whose time ran out while no agent ran was not cut short.
	if a.reclaimState.drilling() {
		a.closeIfOver()
	}
	if a.reclaimState.drilling() {
		a.close(reclaim.EndSuperseded)
	}
}
