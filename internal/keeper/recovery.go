package keeper

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/lastcall-dev/lastcall/api/v1alpha1"
	"github.com/lastcall-dev/lastcall/internal/report"
	"github.com/lastcall-dev/lastcall/internal/verdict"
	"github.com/lastcall-dev/lastcall/reclaim"
)

const (
	// recoveryPatience counts from the closing of the record.
	recoveryPatience = time.Hour
	// A check can be late at no cost, since the time of recovery is read from the pods.
	quickestRecheck = 3 * time.Second
)

// awaitedIn lists the built-in workloads that promise a number of Ready replicas.
func awaitedIn(judgement verdict.Judgement) (awaited []v1alpha1.Recovery) {
	for _, p := range judgement.Pods {
		w := v1alpha1.Recovery{Kind: p.Owner.Kind, Namespace: p.Namespace, Name: p.Owner.Name, State: v1alpha1.RecoveryWaiting}
		builtIn := p.Owner.CustomGroup == "" && slices.Contains([]string{"Deployment", "StatefulSet", "ReplicaSet"}, w.Kind)
		if builtIn && !slices.Contains(awaited, w) {
			awaited = append(awaited, w)
		}
	}
	return awaited
}

func (k *keeper) checkRecoveries(ctx context.Context) {
	type check struct {
		*file
		index int
	}
	var due []check
	now := k.api.now()
	for _, f := range k.files {
		for i, w := range f.status.Workloads {
			if w.State == v1alpha1.RecoveryWaiting && !now.Before(f.nextRecoveryCheck[i]) {
				due = append(due, check{f, i})
			}
		}
	}
	slices.SortStableFunc(due, func(a, b check) int { return a.nextRecoveryCheck[a.index].Compare(b.nextRecoveryCheck[b.index]) })
	chore(due, func(c check) {
		if c.nextRecoveryCheck == nil {
			c.nextRecoveryCheck = map[int]time.Time{}
		}
		waited := now.Sub(c.status.ClosedAt.Time)
		c.nextRecoveryCheck[c.index] = now.Add(max(quickestRecheck, waited/10))
		w := &c.status.Workloads[c.index]
		if k.checkRecovery(ctx, c.file, w); w.State == v1alpha1.RecoveryWaiting && waited > recoveryPatience {
			w.State = v1alpha1.RecoveryOverdue
		}
		k.publish(c.file)
	})
}

func (k *keeper) checkRecovery(ctx context.Context, f *file, w *v1alpha1.Recovery) {
	wanted, pods, err := k.api.replicas(ctx, report.Workload{Kind: w.Kind, Namespace: w.Namespace, Name: w.Name})
	if apierrors.IsNotFound(err) {
		w.State = v1alpha1.RecoveryDeleted
		return
	}
	if err != nil {
		k.complain(ctx, "cannot read a workload", f.name, err)
		return
	}
	var ready []time.Time
	for _, pod := range pods {
		if since, serving := readySince(&pod); serving && !k.doomed(pod.Spec.NodeName, since) {
			ready = append(ready, since)
		}
	}
	slices.SortFunc(ready, time.Time.Compare)
	opened := f.head.OpenedAt.Add(-f.head.Notice.ClockAhead())
	switch w.Wanted, w.Ready = wanted, int32(len(ready)); {
	case w.Ready < wanted:
	case wanted == 0:
		w.State = v1alpha1.RecoveryDeleted
	case !ready[wanted-1].After(opened):
		w.State = v1alpha1.RecoveryUnharmed
	default:
		w.State, w.RecoveredAt = v1alpha1.RecoveryDone, reclaim.At(ready[wanted-1])
		w.Seconds = int64(w.RecoveredAt.Sub(opened.Truncate(time.Second)) / time.Second)
	}
}

// doomed reports whether a pod is on a node that is dead or dying, where the API shows it as Ready for most of a minute more.
func (k *keeper) doomed(node string, readySince time.Time) bool {
	for _, f := range k.files {
		if f.head.Node.Name == node && f.status.Fate != string(verdict.FateSurvived) && !readySince.After(f.head.LastSeenAt.Time) {
			return true
		}
	}
	return false
}

func readySince(pod *corev1.Pod) (time.Time, bool) {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodReady {
			return condition.LastTransitionTime.Time, condition.Status == corev1.ConditionTrue && pod.DeletionTimestamp == nil
		}
	}
	return time.Time{}, false
}
