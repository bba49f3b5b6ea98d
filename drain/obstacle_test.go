package drain

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/lastcall-dev/lastcall/internal/kube"
)

func onHash(hash string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{kube.TemplateHashLabel: hash}}
}

func surgeable() Surroundings {
	return Surroundings{
		ReplicaSet: &kube.ReplicaSet{
			OwnerReferences: podNamed("", ownedBy("Deployment")).OwnerReferences,
			Spec:            kube.ReplicaSetSpec{Selector: onHash("abc")},
		},
		Deployment: &kube.Deployment{UID: "Deployment", Spec: kube.DeploymentSpec{
			Replicas: new(int32(1)),
			Strategy: kube.DeploymentStrategy{RollingUpdate: &kube.RollingUpdateDeployment{MaxSurge: new(intstr.Parse("1%"))}},
		}},
	}
}

func TestSurgeObstacle(t *testing.T) {
	claim := func(mode corev1.PersistentVolumeAccessMode) func(*Pod, *Surroundings) {
		return func(_ *Pod, s *Surroundings) {
			s.Claims = []*corev1.PersistentVolumeClaim{{Spec: corev1.PersistentVolumeClaimSpec{AccessModes: []corev1.PersistentVolumeAccessMode{mode}}}}
		}
	}
	peer := func(namespace string, peer kube.NetworkPolicyPeer) func(*Pod, *Surroundings) {
		return func(_ *Pod, s *Surroundings) {
			policy := &kube.NetworkPolicy{Namespace: namespace}
			policy.Spec.Egress = []kube.NetworkPolicyEgressRule{{To: []kube.NetworkPolicyPeer{peer}}}
			if PolicyMentionsHash(policy) {
				s.Policies = append(s.Policies, policy)
			}
		}
	}
	// The Deployment has one replica, so a budget that expects more covers another workload.
	budget := func(app string, expected int32, rule policyv1.PodDisruptionBudgetSpec) func(*Pod, *Surroundings) {
		return func(_ *Pod, s *Surroundings) {
			b := budgetWith(expected, 0)
			b.Spec, b.Status.ExpectedPods = rule, expected
			b.Spec.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}}
			s.Budgets = append(s.Budgets, b)
		}
	}
	none := policyv1.PodDisruptionBudgetSpec{MaxUnavailable: new(intstr.Parse("0"))}
	all := policyv1.PodDisruptionBudgetSpec{MinAvailable: new(intstr.Parse("100%"))}
	three := policyv1.PodDisruptionBudgetSpec{MinAvailable: new(intstr.Parse("3"))}
	unhashed := &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
		{Key: kube.TemplateHashLabel, Operator: metav1.LabelSelectorOpDoesNotExist},
	}}
	for name, c := range map[string]struct {
		edit func(*Pod, *Surroundings)
		want string
	}{
		"1% rounds up":      {func(*Pod, *Surroundings) {}, ""},
		"not Ready":         {func(p *Pod, _ *Surroundings) { unready(p) }, "not Ready"},
		"a StatefulSet's":   {func(p *Pod, _ *Surroundings) { ownedBy("StatefulSet")(p) }, noDeployment},
		"a bare ReplicaSet": {func(_ *Pod, s *Surroundings) { s.Deployment = nil }, noDeployment},
		"being deleted":     {func(_ *Pod, s *Surroundings) { s.Deployment.DeletionTimestamp = &metav1.Time{} }, "being deleted"},
		"a shared volume":   {claim(corev1.ReadWriteMany), ""},
		"a pod's volume":    {claim(corev1.ReadWriteOncePod), "ReadWriteOncePod"},
		"an inline disk": {func(p *Pod, _ *Surroundings) {
			p.Spec.Volumes = []corev1.Volume{{Name: "data", FlexVolume: &corev1.FlexVolumeSource{}}}
		}, "volume data"},
		"a budget of its own":         {budget("api", 1, none), ""},
		"a shared maxUnavailable":     {budget("api", 3, none), "other workloads"},
		"a shared percentage":         {budget("api", 3, all), "other workloads"},
		"a shared number":             {budget("api", 3, three), ""},
		"others' shared budget":       {budget("db", 3, none), ""},
		"another pod's hash":          {peer("shop", kube.NetworkPolicyPeer{PodSelector: onHash("other")}), ""},
		"a policy that would begin":   {peer("shop", kube.NetworkPolicyPeer{PodSelector: unhashed}), "NetworkPolicy shop/"},
		"another namespace's own":     {peer("db", kube.NetworkPolicyPeer{PodSelector: onHash("abc")}), ""},
		"a peer in another namespace": {peer("db", kube.NetworkPolicyPeer{PodSelector: onHash("abc"), NamespaceSelector: &metav1.LabelSelector{}}), "NetworkPolicy db/"},
	} {
		pod, around := podNamed("a"), surgeable()
		c.edit(&pod, &around)
		if got := SurgeObstacle(pod.Pod, around); !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
