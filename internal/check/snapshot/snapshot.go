// Package snapshot reads what a what-if needs from a cluster, keeps slim copies, and links them.
package snapshot

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"github.com/lastcall-dev/lastcall/api/v1alpha1"
	"github.com/lastcall-dev/lastcall/drain"
	"github.com/lastcall-dev/lastcall/internal/kube"
	"github.com/lastcall-dev/lastcall/internal/listing"
	"github.com/lastcall-dev/lastcall/internal/report"
)

// Cluster is one moment of a cluster. Its lists are sorted by name.
type Cluster struct {
	Nodes     []*Node
	Workloads []*Workload
	Sight
}

// Sight is what could not be read.
type Sight struct {
	Unseen []*listing.Unseen
	// NoHistory says why past reclaims could not be read.
	NoHistory string
	// NodesUnseen means that only the nodes' names are known, from their pods.
	NodesUnseen bool
	// PodsPartial means that the pods are those of one namespace.
	PodsPartial bool
	// BudgetsUnseen means that no budget is known, and BudgetsPartial only those of one namespace.
	BudgetsUnseen, BudgetsPartial bool
	// OwnersUnseen means that it cannot be told which pods could be surged.
	OwnersUnseen bool
}

// Node is a machine with its pods.
type Node struct {
	*corev1.Node
	Ready bool
	// Pods are those that a drain would have to move.
	Pods []*Pod
	// Free is what the requests of all its pods leave.
	Free Amounts
	// AgentPod is nil if the node has none, and Agent if that pod has published nothing.
	AgentPod *corev1.Pod
	Agent    *v1alpha1.NodeState
}

// Pod is a pod that has not finished.
type Pod struct {
	drain.Pod
	Workload *Workload
	// Node is nil until the pod is scheduled.
	Node *Node
	// Covers are the linked forms of Pod.Budgets.
	Covers []*Budget
	// Service names one that sends it traffic.
	Service  string
	Requests Amounts
	// Serving means Ready, and not being deleted.
	Serving bool
	// HostPorts keeps a second copy off its node.
	HostPorts bool
	// Hook is the longest preStop hook, or nil if no container has one.
	Hook *Hook
	// ExclusiveClaim means that it mounts a claim that only one node may, or one that could not be read.
	ExclusiveClaim bool
	Deaf           []v1alpha1.DeafContainer
	// Around is for drain.SurgeObstacle.
	Around drain.Surroundings

	started        startFacts
	firstContainer string
}

// Workload is the pods of one owner, or a pod that has none.
type Workload struct {
	report.Workload
	// Pods leaves out those that are being deleted, and is never empty.
	Pods    []*Pod
	Serving int
	// Deployment and StatefulSet are nil for other kinds, and if they could not be read.
	Deployment  *kube.Deployment
	StatefulSet *appsv1.StatefulSet
	// CustomGroup is that of its pods' reclaim.Owner.
	CustomGroup string
	// Main names the template's first container. A webhook may have put another before it in the pods.
	Main  string
	Start Start
	// Stop is nil if no past reclaim shows one of its pods stopping.
	Stop *Stop
}

// Budget is a PodDisruptionBudget, with counts worked out from the pods.
type Budget struct {
	*policyv1.PodDisruptionBudget
	Healthy, Desired, Expected int
	// Failure says why the disruption controller cannot count it.
	Failure string
}
