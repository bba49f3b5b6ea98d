package drain

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lastcall-dev/lastcall/internal/kube"
	"github.com/lastcall-dev/lastcall/reclaim"
)

const (
	// firstLook gives the scheduler time to fail.
	firstLook     = 2 * time.Second
	nextLook      = 5 * time.Second
	contestedLook = 45 * time.Second
)

type stallAPI interface {
	PendingPods(ctx context.Context, namespace string, selector *metav1.LabelSelector) ([]corev1.Pod, error)
	ReplicaSet(ctx context.Context, namespace, name string) (*kube.ReplicaSet, error)
}

// watchStalls finds out why each budget that holds a pod stays shut. Replacements are
// on other nodes or none, so the inventory's watch does not show them.
func (d *Drain) watchStalls(ctx context.Context, notice reclaim.Notice) {
	looks := newLookout(notice)
	for wait := firstLook; ; wait = nextLook {
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return
		}
		for _, pod := range looks.due(d.Inventory.Pods(), time.Now()) {
			if reason, err := d.stallOf(ctx, pod); reason != "" || err == nil {
				d.Observer.Stalled(pod.Namespace, pod.budget().Name, clip(reason))
			}
		}
	}
}

// lookout chooses the budgets to look into. Every node that shares one sends the same
// costly listing, so contested budgets take turns, seldom, and only while they stand still.
type lookout struct {
	notice   reclaim.Notice
	lookedAt map[types.UID]time.Time
	// shut holds the versions that were shut at the last pass.
	shut map[*policyv1.PodDisruptionBudget]bool
}

func newLookout(notice reclaim.Notice) *lookout {
	return &lookout{notice: notice, lookedAt: map[types.UID]time.Time{}}
}

// due returns one held pod for each of those budgets.
func (l *lookout) due(pods []Pod, now time.Time) (due []Pod) {
	pods = slices.DeleteFunc(pods, func(pod Pod) bool { return !pod.awaitsEviction() || !pod.budgetIsShut() })
	slices.SortStableFunc(pods, func(a, b Pod) int { return l.lookedAt[a.budget().UID].Compare(l.lookedAt[b.budget().UID]) })
	shut, turnTaken := map[*policyv1.PodDisruptionBudget]bool{}, false
	for _, pod := range pods {
		budget, contested := pod.budget(), pod.contested(l.notice)
		rested := now.Sub(l.lookedAt[budget.UID]) >= contestedLook
		if !shut[budget] && (!contested || (l.shut[budget] && rested && !turnTaken)) {
			due, l.lookedAt[budget.UID], turnTaken = append(due, pod), now, turnTaken || contested
		}
		shut[budget] = true
	}
	l.shut = shut
	return due
}

func (d *Drain) stallOf(ctx context.Context, pod Pod) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, nextLook)
	defer cancel()
	pending, listErr := d.API.PendingPods(ctx, pod.Namespace, pod.budget().Spec.Selector)
	for i := range pending {
		if reason := whyPending(&pending[i]); reason != "" && pending[i].DeletionTimestamp == nil {
			return reason, nil
		}
	}
	name := kube.ReplicaSetOf(pod.Pod)
	if name == "" {
		return "", listErr
	}
	set, err := d.API.ReplicaSet(ctx, pod.Namespace, name)
	if err != nil {
		return "", errors.Join(listErr, err)
	}
	for _, condition := range set.Status.Conditions {
		if condition.Type == "ReplicaFailure" && condition.Status == corev1.ConditionTrue {
			return "its ReplicaSet says: " + condition.Message, nil
		}
	}
	return "", listErr
}

func whyPending(pod *corev1.Pod) string {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse {
			return "the scheduler says: " + condition.Message
		}
	}
	for _, statuses := range [][]corev1.ContainerStatus{pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses} {
		for _, status := range statuses {
			// The message is left out, since a runtime's can quote the command line.
			if waiting := status.State.Waiting; waiting != nil && waiting.Reason != "ContainerCreating" && waiting.Reason != "PodInitializing" {
				return fmt.Sprintf("the kubelet of %s says: %s.", pod.Spec.NodeName, waiting.Reason)
			}
		}
	}
	return ""
}
