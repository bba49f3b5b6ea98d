package snapshot

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lastcall-dev/lastcall/drain"
	"github.com/lastcall-dev/lastcall/internal/kube"
	"github.com/lastcall-dev/lastcall/internal/report"
	"github.com/lastcall-dev/lastcall/internal/verdict"
)

// Link joins the objects. It may be called once.
func (o *Objects) Link() *Cluster {
	slices.SortFunc(o.pods, byName)
	slices.SortFunc(o.budgets, byName)
	c := &Cluster{Sight: o.Sight, Workloads: o.linkWorkloads()}
	o.linkNodes()
	o.linkSelectors()
	slices.SortFunc(o.nodes, byName)
	c.Nodes = o.nodes
	return c
}

func byName[T metav1.Object](a, b T) int {
	return cmp.Or(strings.Compare(a.GetNamespace(), b.GetNamespace()), strings.Compare(a.GetName(), b.GetName()))
}

func (o *Objects) linkWorkloads() (all []*Workload) {
	workloads := map[report.Workload]*Workload{}
	for _, pod := range o.pods {
		o.linkOwners(pod)
		if pod.DeletionTimestamp != nil || kube.StayOf(pod.Pod.Pod) != "" {
			continue
		}
		workload := kube.OwnerOf(pod.Pod.Pod)
		name := report.WorkloadOf(verdict.Pod{Namespace: pod.Namespace, Name: pod.Name, Owner: workload})
		w := workloads[name]
		if w == nil {
			w = &Workload{Workload: name, Stop: o.stops[name], CustomGroup: workload.CustomGroup}
			workloads[name], all = w, append(all, w)
		}
		pod.Workload, w.Pods, w.Deployment = w, append(w.Pods, pod), cmp.Or(w.Deployment, pod.Around.Deployment)
		if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
			w.StatefulSet = o.statefulSets[owner.UID]
		}
		if stop := w.Stop; stop != nil && pod.Hook != nil && pod.Hook.Container == stop.FailedHook && kube.GetRevision(pod.Pod.Pod) == stop.Revision {
			pod.Hook = &Hook{Container: stop.FailedHook, Failed: true}
		}
		if pod.Serving {
			w.Serving++
		}
	}
	for _, w := range all {
		w.Start, w.Main = startOf(w.Pods), o.mainOf(w)
	}
	return all
}

func (o *Objects) mainOf(w *Workload) string {
	switch {
	case w.Deployment != nil:
		return o.deploymentMains[w.Deployment.UID]
	case w.StatefulSet != nil:
		return o.statefulMains[w.StatefulSet.UID]
	default:
		return w.Pods[0].firstContainer
	}
}

func (o *Objects) linkOwners(pod *Pod) {
	pod.Around.Policies = o.policies
	for _, volume := range pod.Spec.Volumes {
		if source := volume.PersistentVolumeClaim; source != nil {
			claim := o.claims[types.NamespacedName{Namespace: pod.Namespace, Name: source.ClaimName}]
			if claim != nil {
				pod.Around.Claims = append(pod.Around.Claims, claim)
			}
			pod.ExclusiveClaim = pod.ExclusiveClaim || claim == nil || drain.ExclusiveMode(claim.Spec) != ""
		}
	}
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil {
		return
	}
	pod.Job = o.jobs[owner.UID]
	if set := o.replicaSets[owner.UID]; set != nil {
		if pod.Around.ReplicaSet = set; ownedByDeployment(set) {
			pod.Around.Deployment = o.deployments[metav1.GetControllerOfNoCopy(set).UID]
		}
	}
}

func (o *Objects) linkNodes() {
	nodes := map[string]*Node{}
	for _, node := range o.nodes {
		nodes[node.Name] = node
	}
	byUID := map[string]*Pod{}
	for _, pod := range o.pods {
		name := pod.Spec.NodeName
		if o.NodesUnseen && name != "" && nodes[name] == nil {
			nodes[name] = &Node{Node: &corev1.Node{Name: name}, Ready: true, Free: Amounts{}}
			o.nodes = append(o.nodes, nodes[name])
		}
		node := nodes[name]
		if node == nil {
			continue
		}
		pod.Node, byUID[string(pod.UID)] = node, pod
		node.Free.Add(pod.Requests, -1)
		switch {
		case pod.Workload != nil:
			node.Pods = append(node.Pods, pod)
		case isAgent(pod.Pod.Pod) && (node.AgentPod == nil || pod.Serving):
			node.AgentPod = pod.Pod.Pod
		}
	}
	for _, state := range o.states {
		node := nodes[state.Name]
		// Without sight of the agent's pod, its word is the best there is.
		if node == nil || !o.PodsPartial && (node.AgentPod == nil || !state.WrittenBy(node.AgentPod)) {
			continue
		}
		node.Agent = &state.State
		for _, deaf := range state.State.Deaf {
			if pod := byUID[deaf.PodUID]; pod != nil {
				pod.Deaf = append(pod.Deaf, deaf)
			}
		}
	}
}

func (o *Objects) linkSelectors() {
	index := indexOf(o.pods)
	hashServices, hashBudgets := map[string][]*corev1.Service{}, map[string][]*policyv1.PodDisruptionBudget{}
	for _, service := range o.services {
		for _, pod := range index.selected(service.Namespace, &metav1.LabelSelector{MatchLabels: service.Spec.Selector}) {
			pod.Service = cmp.Or(pod.Service, service.Name)
		}
		if drain.ServiceMentionsHash(service) {
			hashServices[service.Namespace] = append(hashServices[service.Namespace], service)
		}
	}
	for _, budget := range o.budgets {
		pods := index.selected(budget.Namespace, budget.Spec.Selector)
		o.count(budget, pods)
		for _, pod := range pods {
			pod.Covers, pod.Budgets = append(pod.Covers, budget), append(pod.Budgets, budget.PodDisruptionBudget)
		}
		if strings.Contains(metav1.FormatLabelSelector(budget.Spec.Selector), kube.TemplateHashLabel) {
			hashBudgets[budget.Namespace] = append(hashBudgets[budget.Namespace], budget.PodDisruptionBudget)
		}
	}
	for _, pod := range o.pods {
		pod.Around.Services, pod.Around.Budgets = hashServices[pod.Namespace], hashBudgets[pod.Namespace]
		if slices.ContainsFunc(pod.Budgets, pod.Around.CouldOpen) {
			pod.Around.Budgets = slices.Concat(pod.Around.Budgets, pod.Budgets)
		}
	}
}
