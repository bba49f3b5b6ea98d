package drain

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lastcall-dev/lastcall/internal/kube"
	"github.com/lastcall-dev/lastcall/reclaim"
)

const (
	// margin covers the kubelet's rounding, its 2 s floor, and unmounting.
	margin = 5 * time.Second
	// leastGraceSeconds is the shortest that a grace period is ever cut to.
	leastGraceSeconds = 10
	// nodeCriticalPriority is the value of the class system-node-critical.
	nodeCriticalPriority = 2_000_001_000
)

// graceToAsk is zero, which leaves the pod its own grace period, unless a
// replacement waits for the pod and that period is sure to outlast the power.
func (p Pod) graceToAsk(notice reclaim.Notice, now time.Time) int64 {
	own, left := kube.GraceSeconds(p.Pod), notice.Deadline.Sub(now)
	if !p.replacementWaits() || !notice.Kills() || !notice.IsDeadlineFirm() || float64(own) <= left.Seconds() {
		return 0
	}
	if cut := max(leastGraceSeconds, int64((left - margin).Seconds())); cut < own {
		return cut
	}
	return 0
}

func (p Pod) replacementWaits() bool {
	owner := metav1.GetControllerOfNoCopy(p)
	return p.Job.WaitsForFailure() || (owner != nil && owner.Kind == "StatefulSet") ||
		slices.ContainsFunc(p.Spec.Volumes, func(v corev1.Volume) bool { return v.PersistentVolumeClaim != nil })
}

// lastMoment is the latest eviction that still gives the pod its grace period, before any shutdown can cut it short.
// A grace period is only an upper bound on the time to stop, so it is never in the first half of the window.
// It is the notice itself if the machine may end before the deadline.
func (p Pod) lastMoment(notice reclaim.Notice) time.Time {
	if notice.MayEndBeforeDeadline() {
		return notice.SeenAt.Time
	}
	end := notice.Deadline.Add(-time.Duration(notice.ShutdownSeconds) * time.Second)
	midpoint := notice.SeenAt.Add(end.Sub(notice.SeenAt.Time) / 2)
	return later(midpoint, end.Add(-margin-time.Duration(kube.GraceSeconds(p.Pod))*time.Second))
}

// mustLeave reports whether the pod is running or about to, and is not the node's own.
func (p Pod) mustLeave() bool { return kube.StayOf(p.Pod) == "" && !kube.Finished(p.Pod) }

// awaitsEviction reports whether the pod must leave, and nobody has deleted it yet.
func (p Pod) awaitsEviction() bool { return p.mustLeave() && p.DeletionTimestamp == nil }

func (p Pod) nodeCritical() bool {
	return p.Spec.Priority != nil && *p.Spec.Priority >= nodeCriticalPriority
}

// ignoresCordon covers a pod that names its node, and so never meets the scheduler.
func (p Pod) ignoresCordon() bool {
	scheduled := slices.ContainsFunc(p.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodScheduled })
	return !scheduled || slices.ContainsFunc(p.Spec.Tolerations, func(t corev1.Toleration) bool {
		return (t.Key == "" || t.Key == corev1.TaintNodeUnschedulable) && (t.Effect == "" || t.Effect == corev1.TaintEffectNoSchedule)
	})
}

// needsDisruption reports whether the Eviction API would charge the pod to its budget.
func (p Pod) needsDisruption() bool {
	budget := p.budget()
	if budget == nil || p.Status.Phase == corev1.PodPending {
		return false
	}
	policy, status := budget.Spec.UnhealthyPodEvictionPolicy, budget.Status
	sparesUnready := (policy != nil && *policy == policyv1.AlwaysAllow) || (status.CurrentHealthy >= status.DesiredHealthy && status.DesiredHealthy > 0)
	return kube.Ready(p.Pod) || !sparesUnready
}

func (p Pod) budgetIsShut() bool {
	budget := p.budget()
	return budget != nil && budget.Status.DisruptionsAllowed <= 0
}

// budget is the pod's one budget, or nil if it has none or several.
func (p Pod) budget() *policyv1.PodDisruptionBudget {
	if len(p.Budgets) != 1 {
		return nil
	}
	return p.Budgets[0]
}
