package cli

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/lastcall-dev/lastcall/api/v1alpha1"
	"github.com/lastcall-dev/lastcall/internal/check"
	"github.com/lastcall-dev/lastcall/internal/kube"
	"github.com/lastcall-dev/lastcall/reclaim"
)

const spotStrategy = "node.alibabacloud.com/spot-strategy"

// estate is a cluster with one workload, shop/api, which a test changes before it asks.
type estate struct {
	nodes      []*corev1.Node
	agents     []*v1alpha1.AgentState
	deployment *appsv1.Deployment
	// placed is the number of replicas on each node.
	placed   []int
	start    time.Duration
	editPods func([]*corev1.Pod)
	budgets  []*policyv1.PodDisruptionBudget
	services []*corev1.Service
	past     []story
	// forbidden holds resources, and with "*/" before it one that may still be listed in a namespace.
	forbidden []string
}

func resources(cpu, memory string) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu), corev1.ResourceMemory: resource.MustParse(memory)}
}

// soundEstate has nothing to find: two replicas on each of six spot nodes, beside two on-demand ones.
func soundEstate() *estate {
	e := &estate{placed: []int{2, 2, 2, 2, 2, 2}, start: time.Minute, editPods: func([]*corev1.Pod) {}}
	for i := range 8 {
		node := readyNode(fmt.Sprintf("node%d", i+1))
		node.Labels = map[string]string{corev1.LabelHostname: node.Name, spotStrategy: "SpotAsPriceGo"}
		node.Spec.ProviderID, node.Status.Allocatable = "cn-hangzhou.i-bp1f3k", resources("16", "64Gi")
		node.Status.Allocatable[corev1.ResourcePods] = resource.MustParse("110")
		if i >= 6 {
			node.Labels[spotStrategy] = "NoSpot"
		}
		e.nodes = append(e.nodes, node)
		e.agents = append(e.agents, &v1alpha1.AgentState{Name: node.Name, State: v1alpha1.NodeState{
			PodUID: "agent-" + node.Name, Mode: reclaim.ModeDrain,
			Shutdown: &reclaim.ShutdownPolicy{KubeletLock: true, ConfigRead: true, MaxDelaySeconds: 105, Groups: []reclaim.ShutdownGroup{{Seconds: 90}}},
		}})
	}
	app := map[string]string{"app": "api"}
	e.deployment = &appsv1.Deployment{Namespace: "shop", Name: "api", UID: "api", Spec: appsv1.DeploymentSpec{
		Selector: &metav1.LabelSelector{MatchLabels: app},
		Strategy: appsv1.DeploymentStrategy{RollingUpdate: &appsv1.RollingUpdateDeployment{MaxSurge: new(intstr.FromString("25%"))}},
		Template: corev1.PodTemplateSpec{Spec: corev1.PodSpec{
			TerminationGracePeriodSeconds: new(int64(90)),
			Containers:                    []corev1.Container{{Name: "main", Resources: corev1.ResourceRequirements{Requests: resources("2", "4Gi")}}},
		}},
	}}
	e.services = []*corev1.Service{{ObjectMeta: e.deployment.ObjectMeta, Spec: corev1.ServiceSpec{Selector: app}}}
	e.budgets = []*policyv1.PodDisruptionBudget{{ObjectMeta: e.deployment.ObjectMeta, Spec: policyv1.PodDisruptionBudgetSpec{Selector: e.deployment.Spec.Selector}}}
	e.needs("10")
	e.stoppedIn(40)
	return e
}

func (e *estate) spec() *corev1.PodSpec { return &e.deployment.Spec.Template.Spec }

func (e *estate) needs(healthy string) { e.budgets[0].Spec.MinAvailable = new(intstr.Parse(healthy)) }

func (e *estate) stoppedIn(seconds float64) {
	s := newStory("node0", lastYear)
	s.stopCleanly(s.pod("shop", "api", 90), 0, seconds)
	e.past = []story{s}
}

func (e *estate) eachAgent(edit func(*v1alpha1.NodeState)) {
	for _, agent := range e.agents {
		edit(&agent.State)
	}
}

func controlledBy(kind, name string) []metav1.OwnerReference {
	return []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: kind, Name: name, UID: types.UID(name), Controller: new(true)}}
}

func (e *estate) pod(name, node string) *corev1.Pod {
	pod := &corev1.Pod{Namespace: "shop", Name: name, UID: types.UID(name), Spec: *e.spec().DeepCopy()}
	pod.Spec.NodeName, pod.Status.Phase = node, corev1.PodRunning
	pod.Status.Conditions = []corev1.PodCondition{
		{Type: corev1.PodScheduled, Status: corev1.ConditionTrue, LastTransitionTime: metav1.NewTime(lastYear)},
		{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.NewTime(lastYear.Add(e.start))},
	}
	return pod
}

func (e *estate) pods() (pods []*corev1.Pod) {
	for i, count := range e.placed {
		for range count {
			pod := e.pod(fmt.Sprintf("api-7d9f8b6c5d-x%04d", len(pods)), e.nodes[i].Name)
			pod.Labels, pod.OwnerReferences = map[string]string{"app": "api", kube.TemplateHashLabel: "7d9f8b6c5d"}, controlledBy("ReplicaSet", "api-7d9f8b6c5d")
			pod.Annotations, pods = e.deployment.Spec.Template.Annotations, append(pods, pod)
		}
	}
	e.deployment.Spec.Replicas = new(int32(len(pods)))
	e.editPods(pods)
	for _, agent := range e.agents {
		pod := e.pod("agent-"+agent.Name, agent.Name)
		pod.Namespace, pod.Labels, pod.OwnerReferences = "lastcall", map[string]string{"app.kubernetes.io/name": "lastcall"}, controlledBy("DaemonSet", "agent")
		pod.Spec.Containers = nil
		pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "agent", State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}}}
		pods = append(pods, pod)
	}
	return pods
}

func listOf[T metav1.Object](items []T) func(namespace string) []byte {
	return func(namespace string) []byte {
		kept := slices.DeleteFunc(slices.Clone(items), func(item T) bool { return namespace != "" && item.GetNamespace() != namespace })
		encoded, _ := json.Marshal(map[string][]T{"items": kept}) // A failure shows as a failed command.
		return encoded
	}
}

func (e *estate) check(t *testing.T, args ...string) result {
	t.Helper()
	set := &appsv1.ReplicaSet{UID: "api-7d9f8b6c5d", OwnerReferences: controlledBy("Deployment", "api")}
	set.Spec.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{kube.TemplateHashLabel: "7d9f8b6c5d"}}
	lists := map[string]func(string) []byte{
		"nodes": listOf(e.nodes), "agentstates": listOf(e.agents), "pods": listOf(e.pods()), "poddisruptionbudgets": listOf(e.budgets),
		"services": listOf(e.services), "deployments": listOf([]*appsv1.Deployment{e.deployment}), "replicasets": listOf([]*appsv1.ReplicaSet{set}),
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		kind, namespace := path.Base(r.URL.Path), ""
		if strings.Contains(r.URL.Path, "/namespaces/") {
			namespace = path.Base(path.Dir(r.URL.Path))
		}
		switch {
		case slices.Contains(e.forbidden, kind) || (namespace == "" && slices.Contains(e.forbidden, "*/"+kind)):
			w.WriteHeader(http.StatusForbidden)
		case lists[kind] != nil:
			w.Header().Set("Content-Type", "application/json")
			_, _ = w.Write(lists[kind](namespace))
		default:
			apiServer{stories: e.past}.ServeHTTP(w, r)
		}
	}))
	defer server.Close()
	// A server named by a flag would be repeated in every command.
	kubeconfig := writeFile(t, "kubeconfig", fmt.Sprintf(
		"{current-context: c, contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: %q}}]}", server.URL))
	t.Setenv("KUBECONFIG", kubeconfig)
	var out, errOut strings.Builder
	code := Run(t.Context(), append([]string{"check"}, args...), genericiooptions.IOStreams{Out: &out, ErrOut: &errOut})
	return result{out.String(), errOut.String(), code}
}

func (e *estate) answer(t *testing.T, args ...string) (a check.Answer) {
	t.Helper()
	if err := json.Unmarshal([]byte(e.check(t, append(args, "-o", "json", "--fail-on", "never")...).ok(t)), &a); err != nil {
		t.Fatal(err)
	}
	return a
}
