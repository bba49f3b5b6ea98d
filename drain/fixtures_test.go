package drain

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lastcall-dev/lastcall/internal/kube"
	"github.com/lastcall-dev/lastcall/reclaim"
)

// epoch is where a synctest bubble's clock starts.
var epoch = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

func at(seconds float64) time.Time { return epoch.Add(time.Duration(seconds * float64(time.Second))) }

func noticeOf(seconds float64) reclaim.Notice {
	return reclaim.Notice{Action: reclaim.ActionTerminate, SeenAt: reclaim.At(epoch), Deadline: reclaim.At(at(seconds))}
}

type edit func(*Pod)

// podNamed is a Ready pod of the Deployment api, with a grace period of 30 s.
func podNamed(name string, edits ...edit) Pod {
	pod := Pod{Pod: &corev1.Pod{
		Namespace: "shop", Name: name, UID: types.UID(name), Annotations: map[string]string{},
		Labels: map[string]string{"app": "api", kube.TemplateHashLabel: "abc"},
		Status: corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{
			{Type: corev1.PodReady, Status: corev1.ConditionTrue}, {Type: corev1.PodScheduled, Status: corev1.ConditionTrue},
		}},
	}}
	ownedBy("ReplicaSet")(&pod)
	for _, edit := range edits {
		edit(&pod)
	}
	return pod
}

func ownedBy(kind string) edit {
	return func(p *Pod) {
		p.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: kind, Name: "api-abc", UID: types.UID(kind), Controller: new(true)}}
	}
}

func grace(seconds int64) edit {
	return func(p *Pod) { p.Spec.TerminationGracePeriodSeconds = &seconds }
}

func annotation(key, value string) edit { return func(p *Pod) { p.Annotations[key] = value } }

func under(budgets ...*policyv1.PodDisruptionBudget) edit {
	return func(p *Pod) { p.Budgets = budgets }
}

func critical(p *Pod) { p.Spec.Priority = new(int32(nodeCriticalPriority)) }

func contested(p *Pod) { p.rivalAt = epoch }

func unready(p *Pod) { p.Status.Conditions[0].Status = corev1.ConditionFalse }

func released(p *Pod) {
	p.Annotations[kube.ReleasedAnnotation], p.OwnerReferences = "abc", nil
	delete(p.Labels, kube.TemplateHashLabel)
}

func budgetWith(healthy, allowed int32) *policyv1.PodDisruptionBudget {
	return &policyv1.PodDisruptionBudget{
		Namespace: "shop", Name: "api", UID: "budget",
		Spec:   policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "api"}}},
		Status: policyv1.PodDisruptionBudgetStatus{CurrentHealthy: healthy, DisruptionsAllowed: allowed},
	}
}
