package snapshot

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lastcall-dev/lastcall/api/v1alpha1"
	"github.com/lastcall-dev/lastcall/drain"
	"github.com/lastcall-dev/lastcall/internal/kube"
	"github.com/lastcall-dev/lastcall/internal/report"
)

// Objects collects what Link joins. Different kinds may be added concurrently.
type Objects struct {
	Sight
	nodes        []*Node
	pods         []*Pod
	budgets      []*Budget
	services     []*corev1.Service
	policies     []*kube.NetworkPolicy
	states       []*v1alpha1.AgentState
	replicaSets  map[types.UID]*kube.ReplicaSet
	deployments  map[types.UID]*kube.Deployment
	statefulSets map[types.UID]*appsv1.StatefulSet
	jobs         map[types.UID]*kube.Job
	claims       map[types.NamespacedName]*corev1.PersistentVolumeClaim
	stops        map[report.Workload]*Stop
	// These hold the first container of each template.
	deploymentMains, statefulMains map[types.UID]string
}

// NewObjects returns an empty collection.
func NewObjects() *Objects {
	return &Objects{
		replicaSets: map[types.UID]*kube.ReplicaSet{}, deployments: map[types.UID]*kube.Deployment{},
		statefulSets: map[types.UID]*appsv1.StatefulSet{}, jobs: map[types.UID]*kube.Job{},
		claims: map[types.NamespacedName]*corev1.PersistentVolumeClaim{}, stops: map[report.Workload]*Stop{},
		deploymentMains: map[types.UID]string{}, statefulMains: map[types.UID]string{},
	}
}

func (o *Objects) AddNode(node *corev1.Node) {
	slim := &corev1.Node{ObjectMeta: slimMeta(&node.ObjectMeta), Spec: node.Spec}
	slim.Labels, slim.Status.NodeInfo = node.Labels, node.Status.NodeInfo
	ready := slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
	o.nodes = append(o.nodes, &Node{Node: slim, Ready: ready, Free: amountsOf(node.Status.Allocatable)})
}

func (o *Objects) AddPod(pod *corev1.Pod) {
	if !kube.Finished(pod) {
		o.pods = append(o.pods, slimPod(pod))
	}
}

func (o *Objects) AddBudget(budget *policyv1.PodDisruptionBudget) {
	slim := &policyv1.PodDisruptionBudget{ObjectMeta: slimMeta(&budget.ObjectMeta), Spec: budget.Spec, Status: budget.Status}
	o.budgets = append(o.budgets, &Budget{PodDisruptionBudget: slim})
}

func (o *Objects) AddService(service *corev1.Service) {
	if len(service.Spec.Selector) > 0 {
		spec := corev1.ServiceSpec{Selector: service.Spec.Selector}
		o.services = append(o.services, &corev1.Service{ObjectMeta: slimMeta(&service.ObjectMeta), Spec: spec})
	}
}

func (o *Objects) AddPolicy(policy *kube.NetworkPolicy) {
	if drain.PolicyMentionsHash(policy) {
		o.policies = append(o.policies, policy)
	}
}

func (o *Objects) AddAgentState(state *v1alpha1.AgentState) {
	o.states = append(o.states, &v1alpha1.AgentState{ObjectMeta: slimMeta(&state.ObjectMeta), State: state.State})
}

// AddReplicaSet leaves out those that are kept only for a rollback, which are most of them.
func (o *Objects) AddReplicaSet(set *appsv1.ReplicaSet) {
	if set.Status.Replicas > 0 || replicasOf(set.Spec.Replicas) > 0 {
		spec := kube.ReplicaSetSpec{Replicas: set.Spec.Replicas, Selector: set.Spec.Selector}
		o.replicaSets[set.UID] = &kube.ReplicaSet{ObjectMeta: slimMeta(&set.ObjectMeta), Spec: spec}
	}
}

func (o *Objects) AddDeployment(d *appsv1.Deployment) {
	spec := kube.DeploymentSpec{Replicas: d.Spec.Replicas, Selector: d.Spec.Selector, Paused: d.Spec.Paused}
	if rolling := d.Spec.Strategy.RollingUpdate; rolling != nil {
		spec.Strategy.RollingUpdate = &kube.RollingUpdateDeployment{MaxSurge: rolling.MaxSurge}
	}
	o.deployments[d.UID] = &kube.Deployment{ObjectMeta: slimMeta(&d.ObjectMeta), Spec: spec}
	o.deploymentMains[d.UID] = firstContainer(&d.Spec.Template.Spec)
}

func (o *Objects) AddStatefulSet(set *appsv1.StatefulSet) {
	spec := appsv1.StatefulSetSpec{Replicas: set.Spec.Replicas, Selector: set.Spec.Selector, PodManagementPolicy: set.Spec.PodManagementPolicy}
	o.statefulSets[set.UID] = &appsv1.StatefulSet{ObjectMeta: slimMeta(&set.ObjectMeta), Spec: spec}
	o.statefulMains[set.UID] = firstContainer(&set.Spec.Template.Spec)
}

// AddJob keeps only whether the Job's replacements wait.
func (o *Objects) AddJob(job *batchv1.Job) {
	slim := &kube.Job{}
	if policy := job.Spec.PodReplacementPolicy; policy != nil {
		slim.Spec.PodReplacementPolicy = string(*policy)
	}
	if job.Spec.PodFailurePolicy != nil {
		slim.Spec.PodFailurePolicy = &kube.PodFailurePolicy{}
	}
	o.jobs[job.UID] = slim
}

func (o *Objects) AddClaim(claim *corev1.PersistentVolumeClaim) {
	o.claims[types.NamespacedName{Namespace: claim.Namespace, Name: claim.Name}] = &corev1.PersistentVolumeClaim{
		Name: claim.Name, Spec: corev1.PersistentVolumeClaimSpec{AccessModes: claim.Spec.AccessModes},
	}
}

func replicasOf(replicas *int32) int {
	if replicas == nil {
		return 1
	}
	return int(*replicas)
}
