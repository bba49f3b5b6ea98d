package cli

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lastcall-dev/lastcall/api/v1alpha1"
	"github.com/lastcall-dev/lastcall/internal/check"
	"github.com/lastcall-dev/lastcall/internal/kube"
	"github.com/lastcall-dev/lastcall/reclaim"
)

type change = func(*estate)

func both(changes ...change) change {
	return func(e *estate) {
		for _, c := range changes {
			c(e)
		}
	}
}

func unchanged(*estate) {}

func graceOf(seconds int64) change {
	return func(e *estate) { e.spec().TerminationGracePeriodSeconds = &seconds }
}

func placedAs(counts ...int) change { return func(e *estate) { e.placed = counts } }

func needing(healthy string) change { return func(e *estate) { e.needs(healthy) } }

func expecting(pods int32) change {
	return func(e *estate) { e.budgets[0].Status.ExpectedPods = pods }
}

func stopping(seconds float64) change { return func(e *estate) { e.stoppedIn(seconds) } }

func unbudgeted(e *estate) { e.budgets = nil }

func unmeasured(e *estate) { e.past = nil }

func agents(edit func(*v1alpha1.NodeState)) change { return func(e *estate) { e.eachAgent(edit) } }

var surging = agents(func(s *v1alpha1.NodeState) { s.Surge = true })

func hooked(command ...string) change {
	return func(e *estate) {
		e.spec().Containers[0].Lifecycle = &corev1.Lifecycle{PreStop: &corev1.LifecycleHandler{Exec: &corev1.ExecAction{Command: command}}}
	}
}

func annotatedWith(key, value string) change {
	return func(e *estate) { e.deployment.Spec.Template.Annotations = map[string]string{key: value} }
}

// leaving fills the nodes but for that much CPU on node8.
func leaving(cpu string) change {
	return func(e *estate) {
		for _, node := range e.nodes {
			node.Status.Allocatable[corev1.ResourceCPU] = resource.MustParse("1")
		}
		e.nodes[7].Status.Allocatable[corev1.ResourceCPU] = resource.MustParse(cpu)
	}
}

func tainted(e *estate) {
	for _, node := range e.nodes {
		node.Spec.Taints = []corev1.Taint{{Key: "team", Effect: corev1.TaintEffectNoSchedule}}
	}
}

func onSpotOnly(e *estate) { e.spec().NodeSelector = map[string]string{spotStrategy: "SpotAsPriceGo"} }

func apart(e *estate) {
	e.spec().Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{
		{TopologyKey: corev1.LabelHostname, LabelSelector: e.deployment.Spec.Selector},
	}}}
}

func spreadWith(policy corev1.NodeInclusionPolicy) change {
	return func(e *estate) {
		e.spec().TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
			MaxSkew: 1, TopologyKey: corev1.LabelHostname, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: e.deployment.Spec.Selector, NodeTaintsPolicy: &policy,
		}}
	}
}

func secondBudget(app string) change {
	return func(e *estate) {
		second := e.budgets[0].DeepCopy()
		second.Name, second.UID, second.Spec.Selector.MatchLabels["app"] = "second", "second", app
		e.budgets = append(e.budgets, second)
	}
}

func deafPod(uid string) change {
	return agents(func(s *v1alpha1.NodeState) {
		s.Deaf = []v1alpha1.DeafContainer{{PodUID: uid, Container: "main", StopSignal: reclaim.SIGTERM, Why: "sh has no handler.", Fix: v1alpha1.Fix{Object: "the image", Field: "CMD", Value: "sh", Proposed: "exec"}}}
	})
}

func findingIn(a check.Answer, name check.Name) *check.Finding {
	for _, w := range a.Workloads {
		a.Findings = append(a.Findings, w.Findings...)
	}
	if i := slices.IndexFunc(a.Findings, func(f check.Finding) bool { return f.Name == name }); i >= 0 {
		return &a.Findings[i]
	}
	return nil
}

// expectFinding returns the finding that the first change to a sound estate brings about, and the second does not.
func expectFinding(t *testing.T, name check.Name, firing, harmless change) *check.Finding {
	t.Helper()
	fires, quiet := soundEstate(), soundEstate()
	firing(fires)
	harmless(quiet)
	if f := findingIn(quiet.answer(t), name); f != nil {
		t.Errorf("it fired on the quiet case: %s", f.Why)
	}
	f := findingIn(fires.answer(t), name)
	if f == nil || f.Fix == "" {
		t.Fatalf("want a finding with a fix, got %+v", f)
	}
	expectCheckText(t, fires.check(t, "--all").out, f.Why, f.Fix)
	return f
}

func TestCheckFindingsFireAndStayQuiet(t *testing.T) {
	killedLastTime := func(e *estate) {
		s := newStory("node0", lastYear)
		s.stayDeaf(s.pod("shop", "api", 90))
		e.past = []story{s}
	}
	failedSync := func(e *estate) {
		e.budgets[0].Status.Conditions = []metav1.Condition{{Type: policyv1.DisruptionAllowedCondition, Reason: policyv1.SyncFailedReason, Message: "no scale"}}
	}
	tolerant := func(e *estate) {
		e.spec().Tolerations = []corev1.Toleration{{Key: "team", Operator: corev1.TolerationOpExists}}
	}
	ownerless := func(e *estate) { e.editPods = func(pods []*corev1.Pod) { pods[0].OwnerReferences = nil } }
	lockless := agents(func(s *v1alpha1.NodeState) { s.Shutdown.KubeletLock = false })
	onePerNode := placedAs(1, 1, 1, 1, 1, 1)
	// Each quiet case is the nearest to the one that fires.
	for _, c := range []struct {
		name         check.Name
		says         string
		fires, quiet change
	}{
		{check.GraceOverWindow, "301 s is longer than the window of 300 s", graceOf(301), graceOf(300)},
		{check.GraceOverShutdown, "cuts its 91 s of grace to 90 s", graceOf(91), graceOf(90)},
		{check.StopOverGrace, "needed 40 s", graceOf(30), graceOf(45)},
		{check.StopOverGrace, "SignalIgnored", killedLastTime, both(killedLastTime, graceOf(120))},
		{check.PreStopEatsGrace, "takes 60 s", hooked("sh", "-c", "sleep 1m"), hooked("/bin/sleep", "45")},
		{check.PreStopEatsGrace, "takes 89 s", both(unmeasured, hooked("sleep", "89")), both(unmeasured, hooked("nosleep", "89"))},
		{check.StopsBeforeEndpoints, "stops in 1", stopping(0.05), both(stopping(0.05), hooked("sleep", "5"))},
		{check.StopsBeforeEndpoints, "If it stops at once", unmeasured, both(unmeasured, func(e *estate) { e.services = nil })},
		{check.DeafPID1, "sh has no handler", deafPod("api-7d9f8b6c5d-x0003"), deafPod("a pod that has gone")},
		{check.BudgetNeverOpens, "even with all 12 healthy", needing("12"), needing("11")},
		{check.BudgetNeverOpens, "minAvailable: 92%", needing("92%"), needing("91%")},
		{check.BudgetNeverOpens, "api, second all select it", secondBudget("api"), secondBudget("web")},
		{check.BudgetNeverOpens, "no scale", failedSync, unchanged},
		{check.Crowded, "node2 holds 3 replicas", placedAs(1, 3, 2, 2, 2, 2), placedAs(1, 2, 2, 2, 2, 2, 1)},
		{check.Crowded, "holds all 2", both(unbudgeted, placedAs(2)), both(unbudgeted, placedAs(2, 1))},
		{check.LoneReplica, "down for the 60 s", both(unbudgeted, placedAs(1)), both(needing("1"), placedAs(1))},
		{check.LoneReplica, "nothing replaces it", ownerless, unchanged},
		{check.NoRoom, "1 replacement would stay Pending: no node that is left has its requests", leaving("3"), leaving("4")},
		{check.NoRoom, "selectors and tolerations", tainted, both(tainted, tolerant)},
		{check.NoRoom, "anti-affinity", both(onePerNode, unbudgeted, apart, onSpotOnly), both(onePerNode, unbudgeted, apart)},
		{check.NoRoom, "topology spread", both(onSpotOnly, spreadWith("Ignore")), both(onSpotOnly, spreadWith("Honor"))},
		{check.RunsTwice, "2 extra pods", both(surging, needing("12")), both(surging, needing("12"), annotatedWith(kube.SurgeAnnotation, "false"))},
		{check.RunsTwice, "2 extra pods", both(surging, needing("100%"), expecting(12)), both(surging, needing("100%"), expecting(13))},
		{check.BadAnnotation, "not never or late", annotatedWith(kube.EvictAnnotation, "soon"), annotatedWith(kube.EvictAnnotation, "late")},
		{check.ShutdownNotWorking, "no lock", lockless, both(lockless, agents(func(s *v1alpha1.NodeState) { s.Shutdown.Groups = nil }))},
		{check.ShutdownNotWorking, "waits only 30 s", agents(func(s *v1alpha1.NodeState) { s.Shutdown.MaxDelaySeconds = 30 }), unchanged},
		{check.NoAgent, "No agent runs", func(e *estate) { e.agents = e.agents[1:] }, func(e *estate) { e.agents = e.agents[:6] }},
		{check.NoAgent, "observe mode", agents(func(s *v1alpha1.NodeState) { s.Mode = reclaim.ModeObserve }), unchanged},
		{
			check.NoAgent, "metadata: 403", agents(func(s *v1alpha1.NodeState) { s.Problems.Metadata = "403" }),
			agents(func(s *v1alpha1.NodeState) { s.Problems.Tracing = "no BTF" }),
		},
	} {
		t.Run(string(c.name), func(t *testing.T) {
			contains(t, expectFinding(t, c.name, c.fires, c.quiet).Why, c.says)
		})
	}
}
