package cli

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/lastcall-dev/lastcall/internal/check"
)

func statefulSetOf(apiVersion string) change {
	return func(e *estate) {
		e.editPods = func(pods []*corev1.Pod) {
			for _, pod := range pods {
				pod.OwnerReferences = controlledBy("StatefulSet", "api")
				pod.OwnerReferences[0].APIVersion = apiVersion
			}
		}
	}
}

// optionOf is an option that must be offered, and its caveat and commands as one text.
func optionOf(t *testing.T, way check.Way, changes ...change) (check.Option, string) {
	t.Helper()
	options := estateWith(changes...).answer(t, "--window=50s").Workloads[0].Options
	i := slices.IndexFunc(options, func(o check.Option) bool { return o.Way == way })
	if i < 0 {
		t.Fatalf("there is no option %s: %+v", way, options)
	}
	return options[i], options[i].Caveat + " " + strings.Join(options[i].Commands, " ")
}

func TestCheckKeepsAMajorityWhenItAddsMembers(t *testing.T) {
	stateful, trio := statefulSetOf("apps/v1"), both(placedAs(2, 1), needing("2"))
	_, advice := optionOf(t, check.Spare, trio, stateful)
	contains(t, advice, `"minAvailable":3`, "--replicas=5", "majority")

	for _, voteless := range []change{trio, both(placedAs(3, 1), needing("2"), stateful)} {
		_, advice = optionOf(t, check.Spare, voteless)
		contains(t, advice, "kubectl scale")
		lacks(t, advice, "pdb/api", "majority")
	}

	twoNodes := func(e *estate) { e.nodes, e.agents = e.nodes[:2], e.agents[:2] }
	if spare, advice := optionOf(t, check.Spare, trio, stateful, twoNodes); spare.Holds || len(spare.Commands) > 0 {
		t.Errorf("one of two nodes always holds half: %s", advice)
	}
}

func TestCheckSaysThatADeploymentIsPaused(t *testing.T) {
	const resume = "kubectl rollout resume"
	paused := func(e *estate) { e.deployment.Spec.Paused = true }
	contains(t, adviceOf(t, check.GraceOverWindow, graceOf(301), paused), resume)
	lacks(t, adviceOf(t, check.GraceOverWindow, graceOf(301)), resume)
	for _, way := range []check.Way{check.Move, check.Spread, check.Pin, check.Spare} {
		o, advice := optionOf(t, way, referenceShape, paused)
		if lacks(t, advice, "rollout status"); strings.Contains(advice, resume) == (way == check.Spare) || o.Recommended != (way == check.Move) {
			t.Errorf("got %+v", o)
		}
	}
}

func TestCheckTellsACustomStatefulSetFromTheBuiltInOne(t *testing.T) {
	ask := func(apiVersion string) string {
		return estateWith(referenceShape, statefulSetOf(apiVersion)).check(t, "--window=60s", "--all").out
	}
	contains(t, ask("apps/v1"), "patch statefulset/api", "scale statefulset/api")
	out := ask("apps.kruise.io/v1beta1")
	contains(t, out, "scale statefulset.apps.kruise.io/api", "Pin all to on-demand, moving 12 (recommended)")
	lacks(t, out, "statefulset/api", "patch statefulset")
}

func TestCheckKeepsPodsOffEveryKindOfSpotNode(t *testing.T) {
	const spot, preemptible, karpenter = "cloud.google.com/gke-spot", "cloud.google.com/gke-preemptible", "karpenter.sh/capacity-type"
	mixed := func(e *estate) {
		for i, node := range e.nodes {
			delete(node.Labels, spotStrategy)
			node.Labels[[]string{spot, preemptible}[i/6]] = "true"
		}
		e.nodes[5].Labels[karpenter] = "spot"
	}
	for _, way := range []check.Way{check.Move, check.Pin} {
		_, advice := optionOf(t, way, referenceShape, mixed)
		for _, key := range []string{spot, preemptible, karpenter} {
			contains(t, advice, `{"key":"`+key+`","operator":"NotIn"`)
		}
		contains(t, advice, "room for 0 of them")
		lacks(t, advice, "azure")
	}
}
