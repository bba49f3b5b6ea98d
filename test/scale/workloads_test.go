//go:build lab && long

package scale_test

import (
	"fmt"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

const (
	namespace       = metav1.NamespaceDefault
	podsPerNode     = 30
	replicasPerNode = 3
	// spareNode gets no notice, and every replacement.
	spareNode = "spare"
	// loose is the app of the pods that have neither an owner nor a budget.
	loose = "loose"
	// narrow is the app whose replacements start only when the test says so.
	narrow = "narrow"
)

// workload is a Deployment with a budget, and with the same number of pods on every node.
type workload struct {
	name           string
	strategy       appsv1.DeploymentStrategyType
	maxUnavailable intstr.IntOrString
}

var workloads = []workload{
	{"surged", appsv1.RollingUpdateDeploymentStrategyType, intstr.FromString("10%")},
	{"shut", appsv1.RollingUpdateDeploymentStrategyType, intstr.FromInt32(0)},
	{"waves", appsv1.RecreateDeploymentStrategyType, intstr.FromString("25%")},
	{narrow, appsv1.RecreateDeploymentStrategyType, intstr.FromInt32(1)},
}

func replicas() int { return replicasPerNode * *nodes }

// floor is the fewest Ready pods that the budget allows.
func (w workload) floor() int {
	unavailable, _ := intstr.GetScaledValueFromIntOrPercent(&w.maxUnavailable, replicas(), true)
	return replicas() - unavailable
}

func loosePods() int { return podsPerNode**nodes - len(workloads)*replicas() }

func nodeName(i int) string { return fmt.Sprintf("node-%03d", i%*nodes) }

func template(app string) corev1.PodTemplateSpec {
	return corev1.PodTemplateSpec{
		Labels: map[string]string{"app": app},
		Spec: corev1.PodSpec{
			SchedulerName: "simulated", AutomountServiceAccountToken: new(false),
			Containers: []corev1.Container{{Name: "main", Image: "lab.test/never-pulled:1"}},
		},
	}
}

func (w *world) populate() {
	var group errgroup.Group
	group.SetLimit(workers)
	for i := range *nodes {
		group.Go(func() error { return w.addNode(nodeName(i)) })
	}
	group.Go(func() error { return w.addNode(spareNode) })
	w.must(group.Wait())
	for _, load := range workloads {
		group.Go(func() error { return w.addWorkload(load) })
	}
	for i := range loosePods() {
		group.Go(func() error {
			from := template(loose)
			from.Name, from.Spec.NodeName = fmt.Sprint(loose, "-", i), nodeName(i)
			_, err := w.admin.CoreV1().Pods(namespace).Create(w.t.Context(), &corev1.Pod{ObjectMeta: from.ObjectMeta, Spec: from.Spec}, metav1.CreateOptions{})
			return err
		})
	}
	w.must(group.Wait())
}

func (w *world) addNode(name string) error {
	room := corev1.ResourceList{"cpu": resource.MustParse("8"), "memory": resource.MustParse("32Gi"), "pods": resource.MustParse("10k")}
	_, err := w.admin.CoreV1().Nodes().Create(w.t.Context(), &corev1.Node{
		Name: name, Labels: map[string]string{corev1.LabelOSStable: "linux"},
		Status: corev1.NodeStatus{Capacity: room, Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
	}, metav1.CreateOptions{})
	return err
}

func (w *world) addWorkload(load workload) error {
	meta, pods := metav1.ObjectMeta{Name: load.name}, template(load.name)
	selector := &metav1.LabelSelector{MatchLabels: pods.Labels}
	_, err := w.admin.AppsV1().Deployments(namespace).Create(w.t.Context(), &appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{
		Replicas: new(int32(replicas())), Selector: selector, Template: pods, Strategy: appsv1.DeploymentStrategy{Type: load.strategy},
	}}, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	_, err = w.admin.PolicyV1().PodDisruptionBudgets(namespace).Create(w.t.Context(), &policyv1.PodDisruptionBudget{
		ObjectMeta: meta, Spec: policyv1.PodDisruptionBudgetSpec{Selector: selector, MaxUnavailable: &load.maxUnavailable},
	}, metav1.CreateOptions{})
	return err
}
