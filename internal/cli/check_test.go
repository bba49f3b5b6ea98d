package cli

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/lastcall-dev/lastcall/api/v1alpha1"
	"github.com/lastcall-dev/lastcall/internal/check"
	"github.com/lastcall-dev/lastcall/internal/kube"
)

// referenceShape has six of twelve replicas on one node, and a kubelet that gives 30 s.
var referenceShape = both(placedAs(6, 2, 1, 1, 1, 1), agents(func(s *v1alpha1.NodeState) { s.Shutdown.Groups[0].Seconds = 30 }))

func estateWith(changes ...change) *estate {
	e := soundEstate()
	both(changes...)(e)
	return e
}

func expectCheckText(t *testing.T, text string, phrases ...string) {
	t.Helper()
	contains(t, text, phrases...)
	lacks(t, text, "\x1b")
	for line := range strings.Lines(text) {
		if len(line) > 101 {
			t.Errorf("a line is over 100 columns: %s", line)
		}
	}
}

func TestCheckOfTheReferenceIncident(t *testing.T) {
	got := estateWith(referenceShape).check(t, "--window", "120s", "--on-demand-price", "cpu=0.03,memory=0.005", "--spot-price", "cpu=0.01,memory=0.001")
	t.Log("\n" + got.out)
	expectCheckText(t, got.out, "1 of 1 workload would not survive", "node1 4 of 6 alibaba 120s ok ok ok off 30s",
		"Deployment shop/api Fails 4 of 6 100s 8 of 12, budget 10", "6 of 6 get out by 100 s, and 10 keep serving",
		"Move 2 to on-demand (recommended) yes 4 8 GiB +81.76", "Spread evenly over nodes yes 0 0 GiB +0.00",
		"Pin all to on-demand, moving 12 yes 24 48 GiB +490.56", "Add 2 spare replicas yes 4 8 GiB +35.04", "--replicas=10")
	if got.code != 2 || got.errOut != "" {
		t.Errorf("exit code %d, and on stderr %q", got.code, got.errOut)
	}
}

func TestCheckPredictions(t *testing.T) {
	unready := func(e *estate) { e.editPods = func(pods []*corev1.Pod) { pods[0].Status.Conditions = nil } }
	stateful := func(e *estate) {
		e.editPods = func(pods []*corev1.Pod) {
			for _, pod := range pods {
				pod.OwnerReferences = controlledBy("StatefulSet", "api")
			}
		}
	}
	lastResort := agents(func(s *v1alpha1.NodeState) { s.LastResort = true })
	crowd, onePerNode := placedAs(6, 2, 1, 1, 1, 1), placedAs(1, 1, 1, 1, 1, 1, 1, 1)
	onePerZone := both(placedAs(1, 1, 1, 1), apart, func(e *estate) {
		for i, node := range e.nodes {
			node.Labels[corev1.LabelTopologyZone] = fmt.Sprint(i % 4)
		}
		e.spec().Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution[0].TopologyKey = corev1.LabelTopologyZone
	})
	lone := both(placedAs(1), needing("1"), surging, onSpotOnly)
	for name, c := range map[string]struct {
		change change
		args   string
		// want is the pods that get out, the last one's time, and the fewest serving.
		want string
	}{
		"within the budget":                       {unchanged, "", "2 of 2 by 40, 10"},
		"three waves":                             {crowd, "", "6 of 6 by 161, 10"},
		"the last wave is still stopping":         {crowd, "--window=150s", "4 of 6 by 100, 10"},
		"the last wave never leaves":              {crowd, "--window=120s", "4 of 6 by 100, 8"},
		"surge makes it two waves":                {both(crowd, surging), "--window=120s", "6 of 6 by 100, 10"},
		"an unknown stop takes all grace":         {unmeasured, "", "2 of 2 by 90, 10"},
		"a new hook adds to a known stop":         {hooked("sleep", "10"), "", "2 of 2 by 50, 10"},
		"a deaf pod takes all grace":              {deafPod("api-7d9f8b6c5d-x0000"), "", "2 of 2 by 90, 10"},
		"a shut budget":                           {needing("100%"), "", "0 of 2 by 0, 10"},
		"a shut budget with surge":                {both(needing("100%"), surging), "", "2 of 2 by 100, 12"},
		"a warm-up":                               {both(needing("100%"), surging, annotatedWith(kube.WarmUpAnnotation, "20s")), "", "2 of 2 by 120, 12"},
		"the last resort":                         {both(needing("100%"), lastResort), "", "2 of 2 by 245, 10"},
		"two budgets":                             {both(secondBudget("api"), surging), "", "0 of 2 by 0, 10"},
		"no room":                                 {both(crowd, leaving("1")), "", "2 of 6 by 40, 6"},
		"an autoscaler makes room":                {both(crowd, leaving("1")), "--new-node=30s", "6 of 6 by 221, 10"},
		"a pod that is not Ready goes free":       {both(unready, needing("11")), "node1", "1 of 2 by 40, 10"},
		"a late pod":                              {annotatedWith(kube.EvictAnnotation, "late"), "", "2 of 2 by 245, 10"},
		"a pod that stays":                        {annotatedWith(kube.EvictAnnotation, "never"), "", "0 of 2 by 0, 10"},
		"a StatefulSet waits for its name":        {both(crowd, stateful), "", "4 of 6 by 241, 8"},
		"a zone is free once its pod has stopped": {both(onePerZone, needing("3")), "--at-once=2", "2 of 2 by 142, 3"},
		"a released pod keeps its zone":           {both(onePerZone, needing("4"), surging), "", "0 of 1 by 0, 3"},
		"a released pod keeps a spread even":      {both(onePerNode, spreadWith(corev1.NodeInclusionPolicyIgnore), needing("8"), surging), "", "1 of 1 by 100, 8"},
		"one spot node is left":                   {lone, "--at-once=5", "1 of 1 by 100, 1"},
		"no spot node is left":                    {lone, "--at-once=6", "0 of 1 by 0, 0"},
		"two nodes share a budget":                {unchanged, "--at-once=2", "4 of 4 by 100, 10"},
		"more nodes than there are":               {unchanged, "--at-once=50", "10 of 12 by 281, 8"},
	} {
		w := estateWith(c.change).answer(t, strings.Fields(c.args)...).Workloads[0]
		if got := fmt.Sprintf("%d of %d by %.0f, %d", w.Out, w.Pods, math.Round(w.LastOutSeconds), w.Fewest); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

// The fewest is checked by trying every way to take that many, and one fewer, off the spot nodes.
func TestCheckRecommendsTheFewestMoves(t *testing.T) {
	for _, c := range []struct {
		placed []int
		atOnce string
	}{{[]int{6, 5, 1}, "1"}, {[]int{5, 2, 2}, "2"}, {[]int{3, 3, 1}, "3"}} {
		ask := func(placed []int, moved int) check.Workload {
			e := estateWith(placedAs(placed[0], placed[1], placed[2], 0, 0, 0, moved), func(e *estate) { e.start = 70 * time.Second })
			e.needs(fmt.Sprint(c.placed[0] + c.placed[1] + c.placed[2] - 2))
			return e.answer(t, "--window=120s", "--at-once", c.atOnce).Workloads[0]
		}
		holdsAfter := func(moves int) bool {
			for a := range min(moves, c.placed[0]) + 1 {
				for b := range min(moves-a, c.placed[1]) + 1 {
					if rest := moves - a - b; rest <= c.placed[2] && !ask([]int{c.placed[0] - a, c.placed[1] - b, c.placed[2] - rest}, moves).Broken {
						return true
					}
				}
			}
			return false
		}
		if move := ask(c.placed, 0).Options[0]; move.Way != check.Move || !holdsAfter(move.Replicas) || holdsAfter(move.Replicas-1) {
			t.Errorf("%v, %s at once: %s of %d is not the fewest that holds", c.placed, c.atOnce, move.Way, move.Replicas)
		}
	}
}

func TestCheckPinsWhatCannotBeSplit(t *testing.T) {
	options := estateWith(placedAs(1), needing("1"), onSpotOnly).answer(t).Workloads[0].Options
	if pin := options[0]; pin.Way != check.Pin || !pin.Recommended || pin.Replicas != 1 || pin.Monthly != nil || options[1].Holds {
		t.Errorf("want a lone replica pinned, with no price, since spreading cannot help: %+v", options)
	}
	full := estateWith(referenceShape, leaving("3")).answer(t).Workloads[0].Options[0]
	if contains(t, full.Caveat, "room for 1 of them"); full.Replicas != 3 {
		t.Errorf("with room for one replacement a node may keep 3 of its 6: %+v", full)
	}
}

func TestCheckExitCodes(t *testing.T) {
	forbidding := func(kinds ...string) change { return func(e *estate) { e.forbidden = kinds } }
	uninstalled := func(e *estate) { e.agents, e.past = nil, nil }
	unlabelled := func(e *estate) {
		for _, node := range e.nodes {
			delete(node.Labels, spotStrategy)
		}
	}
	for _, c := range []struct {
		change     change
		args, says string
		code       int
	}{
		{unchanged, "--fail-on=warning", "1 of 1 workload would survive", 0},
		{referenceShape, "", "Warning", 0},
		{referenceShape, "--fail-on=warning", "Warning", 2},
		{needing("12"), "", "Fails", 2},
		{needing("12"), "--fail-on=never", "Fails", 0},
		{needing("12"), "node/node7", "No workload would be hit by a reclaim of node7", 0},
		{uninstalled, "", "No agent would drain 6 nodes. With one, 1 of 1 workload would survive", 2},
		{unlabelled, "", "No node is labelled as spot", 0},
		{both(unlabelled, referenceShape), "--window=120s --spot kubernetes.io/hostname=node1", `"operator":"NotIn"`, 2},
		{forbidding("poddisruptionbudgets"), "", "you may not list poddisruptionbudgets.policy", 3},
		{forbidding("*/poddisruptionbudgets"), "", "you may not list poddisruptionbudgets.policy", 3},
		{forbidding("*/poddisruptionbudgets"), "-n shop", "budget 10", 0},
		{forbidding("*/pods"), "", "Only the pods of one namespace", 3},
		{both(surging, needing("12"), forbidding("deployments")), "", "no pod is taken to be surged", 2},
		{forbidding("reclaims"), "", "No stop time is known, as you are not allowed to read reclaims", 0},
		{both(needing("12"), forbidding("nodes", "agentstates", "*/pods", "*/poddisruptionbudgets")), "-n shop", "taken to find room", 2},
	} {
		got := estateWith(c.change).check(t, strings.Fields(c.args)...)
		if expectCheckText(t, got.out, c.says); got.code != c.code {
			t.Errorf("%q, %q: exit code %d, want %d: %s", c.args, c.says, got.code, c.code, got.errOut)
		}
	}
	estateWith(forbidding("pods")).check(t).fails(t, "you may not list pods in namespace default", "-n")
}

func TestCheckRefusesBadInput(t *testing.T) {
	const spot = " --spot-price cpu=1,memory=1"
	for args, want := range map[string]string{
		"a b": "takes one node", "typo": `no node "typo"`, "node/": "name is empty", "--window 0": "not a notice period", "--window 120": `a duration like "30s"`,
		"--at-once 0": "1 or more", "node1 --at-once 2": "leave out", "--new-node -1s": "not a delay", "-o yaml": "not a format",
		"--fail-on often": "not a level", "--spot pool": "not a label", "--spot pool=typo": "no node has the label", "--workload typo": "no running workload",
		"-n typo": "no workload runs in", spot: "give both", "--on-demand-price cpu=1" + spot: "not a price", "--on-demand-price cpu=NaN,memory=1" + spot: "not a price",
	} {
		soundEstate().check(t, strings.Fields(args)...).fails(t, want)
	}
}
