package check

import (
	"fmt"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/lastcall-dev/lastcall/internal/check/snapshot"
	"github.com/lastcall-dev/lastcall/internal/kube"
)

const podsPerNode = 30

// hardCase is a cluster of one namespace, in which every budget breaks.
type hardCase struct {
	name string
	// replicas is for each workload, of which a node holds run in a row. Zero is one workload for all.
	replicas, run, atOnce int
	slots                 string
	spread                bool
}

func (h hardCase) objects(nodes int) *snapshot.Objects {
	o := snapshot.NewObjects()
	for i := range nodes {
		node := &corev1.Node{Name: fmt.Sprint("node", i)}
		node.Labels = map[string]string{knownLabels[0].Key: "spot", corev1.LabelHostname: node.Name}
		node.Status.Allocatable = corev1.ResourceList{corev1.ResourcePods: resource.MustParse(h.slots)}
		node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
		o.AddNode(node)
	}
	replicas := h.replicas
	if replicas == 0 {
		replicas = nodes * podsPerNode
	}
	for first := 0; first < nodes*podsPerNode; first += replicas {
		name := fmt.Sprint("app", first)
		meta := metav1.ObjectMeta{Namespace: "all", Name: name, UID: types.UID(name)}
		selector := &metav1.LabelSelector{MatchLabels: map[string]string{"app": name}}
		owner := func(kind, name string) []metav1.OwnerReference {
			return []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: kind, Name: name, UID: types.UID(name), Controller: new(true)}}
		}
		o.AddDeployment(&appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{Replicas: new(int32(replicas)), Selector: selector}})
		o.AddReplicaSet(&appsv1.ReplicaSet{UID: meta.UID + "-h", OwnerReferences: owner("Deployment", name)})
		o.AddBudget(&policyv1.PodDisruptionBudget{ObjectMeta: meta, Spec: policyv1.PodDisruptionBudgetSpec{Selector: selector, MaxUnavailable: new(intstr.FromInt32(1))}})
		for i := first; i < first+replicas; i++ {
			pod := &corev1.Pod{Namespace: "all", Name: fmt.Sprint(name, "-", i), UID: types.UID(fmt.Sprint(i))}
			pod.Labels, pod.OwnerReferences = map[string]string{"app": name, kube.TemplateHashLabel: "h"}, owner("ReplicaSet", name+"-h")
			pod.Spec.NodeName, pod.Status.Conditions = fmt.Sprint("node", i/h.run%nodes), []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
			if h.spread {
				pod.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{
					{MaxSkew: 1, TopologyKey: corev1.LabelHostname, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: selector, NodeTaintsPolicy: new(corev1.NodeInclusionPolicyHonor)},
				}
			}
			o.AddPod(pod)
		}
	}
	return o
}

// BenchmarkAsk leaves out the API server, which test/crowd puts in.
func BenchmarkAsk(b *testing.B) {
	for _, h := range []hardCase{
		{name: "waves", replicas: 15, run: 5, slots: "110"},
		{name: "full", replicas: 15, run: 5, slots: "30"},
		{name: "three-at-once", replicas: 15, run: 3, atOnce: 3, slots: "110"},
		{name: "spread", replicas: 15, run: 5, slots: "110", spread: true},
		{name: "one-workload", run: 30, slots: "110"},
		{name: "one-workload-at-once", run: 30, atOnce: 3, slots: "110"},
		{name: "one-workload-spread", run: 30, slots: "110", spread: true},
	} {
		for _, nodes := range []int{250, 1000} {
			b.Run(fmt.Sprintf("%s/nodes=%d", h.name, nodes), func(b *testing.B) {
				for b.Loop() {
					a, err := Ask(h.objects(nodes).Link(), Question{AtOnce: h.atOnce})
					if err != nil || len(a.Workloads[0].Options) == 0 {
						b.Fatalf("no budget broke: %v", err)
					}
				}
			})
		}
	}
}
