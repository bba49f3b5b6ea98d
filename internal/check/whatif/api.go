package whatif

import (
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lastcall-dev/lastcall/drain"
	"github.com/lastcall-dev/lastcall/internal/check/snapshot"
	"github.com/lastcall-dev/lastcall/internal/kube"
	"github.com/lastcall-dev/lastcall/reclaim"
)

type budget struct {
	*snapshot.Budget
	healthy int
	// seen holds one object, which is replaced at each change, as the planner expects.
	seen []*policyv1.PodDisruptionBudget
}

func newBudget(source *snapshot.Budget) *budget {
	b := &budget{Budget: source}
	b.set(source.Healthy)
	return b
}

func (b *budget) set(healthy int) {
	b.healthy = healthy
	b.seen = []*policyv1.PodDisruptionBudget{{
		UID:    b.UID,
		Spec:   b.Spec,
		Status: policyv1.PodDisruptionBudgetStatus{CurrentHealthy: int32(healthy), DesiredHealthy: int32(b.Desired), DisruptionsAllowed: int32(b.Allowed(healthy))},
	}}
}

// Admits is the eviction API's answer while that many pods of the pod's budget are healthy.
func Admits(p *snapshot.Pod, healthy int) reclaim.Answer {
	switch {
	case len(p.Covers) == 0 || p.Status.Phase == corev1.PodPending:
		return reclaim.AnswerAccepted
	case len(p.Covers) > 1:
		return reclaim.AnswerSeveralBudgets
	}
	b := p.Covers[0]
	always := b.Spec.UnhealthyPodEvictionPolicy != nil && *b.Spec.UnhealthyPodEvictionPolicy == policyv1.AlwaysAllow
	if b.Allowed(healthy) > 0 || !p.Serving && (always || healthy >= b.Desired && b.Desired > 0) {
		return reclaim.AnswerAccepted
	}
	return reclaim.AnswerBudgetRefused
}

func (w *world) take(step drain.Step) reclaim.Answer {
	p := w.pods[step.Pod.UID]
	if step.Action == drain.Release {
		return w.release(p)
	}
	healthy := 0
	if len(p.Covers) > 0 {
		healthy = w.budgets[p.Covers[0]].healthy
	}
	if answer := Admits(p.Pod, healthy); step.Action == drain.Evict && answer != reclaim.AnswerAccepted {
		p.Refused = true
		return answer
	}
	grace := step.GraceSeconds
	if grace == 0 {
		grace = kube.GraceSeconds(p.seen.Pod)
	}
	var takes time.Duration
	if p.Status.Phase != corev1.PodPending {
		takes, p.Killed = StopTime(p.Pod, time.Duration(grace)*time.Second)
	}
	p.evicted, p.GoneAt, p.Bypassed = true, w.now+takes, step.Action == drain.Delete
	w.count(p, -1)
	w.at(p.GoneAt, func() { p.gone = true })
	if !p.replaced {
		w.replace(p)
	}
	return reclaim.AnswerAccepted
}

func (w *world) release(p *pod) reclaim.Answer {
	if p.Obstacle = drain.SurgeObstacle(p.seen.Pod, p.Around); p.Obstacle != "" || !p.node.Surge {
		return reclaim.AnswerForbidden
	}
	released := *p.seen.Pod
	released.Labels, released.Annotations = nil, maps.Clone(released.Annotations)
	metav1.SetMetaDataAnnotation(&released.ObjectMeta, kube.ReleasedAnnotation, p.Labels[kube.TemplateHashLabel])
	p.seen.Pod, p.Surged = &released, true
	w.replace(p)
	return reclaim.AnswerAccepted
}
