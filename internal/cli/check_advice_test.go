package cli

import (
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/lastcall-dev/lastcall/internal/check"
	"github.com/lastcall-dev/lastcall/internal/kube"
)

func recreating(e *estate) {
	e.deployment.Spec.Strategy = appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType}
}

// withUnreadClaim mounts a claim whose access mode cannot be seen.
func withUnreadClaim(e *estate) {
	e.spec().Volumes, e.forbidden = mountingClaim("data"), []string{"persistentvolumeclaims"}
}

// adviceOf is the fix and the commands of a finding that must fire.
func adviceOf(t *testing.T, name check.Name, changes ...change) string {
	t.Helper()
	f := findingIn(estateWith(changes...).answer(t), name)
	if f == nil {
		t.Fatalf("there is no finding %s", name)
	}
	return f.Fix + " " + strings.Join(f.Commands, " ")
}

func TestCheckNeverDoublesWhatMustRunAlone(t *testing.T) {
	for _, budget := range []change{unbudgeted, needing("1")} {
		contains(t, estateWith(placedAs(1), budget).check(t, "--all").out, "If it can run twice", "--replicas=2")
		for _, alone := range []change{withUnreadClaim, recreating, annotatedWith(kube.SurgeAnnotation, "false")} {
			lacks(t, estateWith(placedAs(1), budget, alone).check(t, "--all").out, "kubectl scale", "create pdb")
		}
	}
}

func TestCheckAddsNoPodsToOneDisk(t *testing.T) {
	out := estateWith(referenceShape, withUnreadClaim).check(t, "--window=120s", "--all").out
	contains(t, out, "Pin all to on-demand, moving 12 (recommended)")
	lacks(t, out, "api-on-demand", "kubectl scale")
}

func TestCheckWarnsThatAPatchStopsEveryPodUnderRecreate(t *testing.T) {
	const warning = "stops all its pods at once"
	contains(t, adviceOf(t, check.GraceOverWindow, graceOf(301), recreating), warning)
	lacks(t, adviceOf(t, check.GraceOverWindow, graceOf(301)), warning)
	lacks(t, adviceOf(t, check.BudgetNeverOpens, needing("12"), recreating), warning)
	options := estateWith(referenceShape, recreating).answer(t, "--window=120s").Workloads[0].Options
	if len(options) != 4 {
		t.Fatalf("want four options: %+v", options)
	}
	for _, o := range options {
		if strings.Contains(o.Caveat, warning) != (o.Way == check.Pin || o.Way == check.Spread) {
			t.Errorf("%s has the caveat %q", o.Way, o.Caveat)
		}
	}
}

func TestCheckProposesOnlyAGraceThatFitsTheHookAndTheWindow(t *testing.T) {
	cut := adviceOf(t, check.GraceOverWindow, unmeasured, graceOf(400), hooked("sleep", "350"))
	raised := adviceOf(t, check.PreStopEatsGrace, hooked("sleep", "280"))
	for _, advice := range []string{cut, raised} {
		contains(t, advice, "Shorten the")
		lacks(t, advice, "kubectl")
	}
	contains(t, adviceOf(t, check.GraceOverWindow, unmeasured, graceOf(400), hooked("sleep", "200")), `"terminationGracePeriodSeconds":290`)
	contains(t, adviceOf(t, check.PreStopEatsGrace, hooked("sleep", "250")), `"terminationGracePeriodSeconds":300`)
}

// The API refuses a patch that names a container which the template lacks, since that has no image.
func TestCheckHooksNoInjectedContainer(t *testing.T) {
	meshed := func(e *estate) {
		e.editPods = func(pods []*corev1.Pod) {
			for _, pod := range pods {
				pod.Spec.Containers = slices.Insert(pod.Spec.Containers, 0, corev1.Container{Name: "proxy"})
			}
		}
	}
	contains(t, adviceOf(t, check.StopsBeforeEndpoints, unmeasured, meshed), `"containers":[{"name":"main"`)
}
