//go:build lab

package e2e

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/lastcall-dev/lastcall/internal/verdict"
	"github.com/lastcall-dev/lastcall/test/lab"
	"github.com/lastcall-dev/lastcall/test/stage"
)

// ending is an app, and the verdict that a drain must give it.
type ending struct {
	stage.App
	verdict verdict.Verdict
	cause   verdict.Cause
}

func (s *scene) drainAndExpect(node *lab.Node, endings ...ending) account {
	s.t.Helper()
	apps := make([]stage.App, len(endings))
	for i, e := range endings {
		apps[i] = e.App
	}
	s.pods(node, 0, apps...)
	node.Metadata.Notice("terminate", 2*time.Minute)
	s.awaitEvent(node.Name, "ReclaimOutcome")
	got := s.awaitReport(node, allEnded)
	for _, e := range endings {
		got.expect(e.Name, e.verdict, e.cause)
	}
	return got
}

func sharingPIDs(pod *corev1.PodTemplateSpec) { pod.Spec.ShareProcessNamespace = new(true) }

func littleMemory(pod *corev1.PodTemplateSpec) {
	pod.Spec.Containers[0].Resources.Limits = corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("48Mi")}
}

func TestHealthyWaysToStartAProgram(t *testing.T) {
	s := newScene(t, "healthy")
	healthy := func(name string, edit func(*corev1.PodTemplateSpec), command ...string) ending {
		return ending{Name: name, Grace: 20, Command: command, Edit: edit, verdict: verdict.Graceful}
	}
	got := s.drainAndExpect(s.spot(lab.NodeOptions{}),
		healthy("tini", nil, "tini", "--", "workload", "--stop=1s"),
		healthy("dumb-init", nil, "dumb-init", "workload", "--stop=1s"),
		healthy("exec", nil, shell("true; exec workload --stop=1s")...),
		healthy("trap", nil, shell(`workload --stop=1s & p=$!; trap 'kill $p; wait $p; exit' TERM; wait`)...),
		healthy("helper", nil, shell(`httpd -f -p 81 & workload --stop=1s & p=$!; trap 'kill $p; wait $p; exit' TERM; wait`)...),
		healthy("shared", sharingPIDs, "workload", "--stop=1s"),
		healthy("quit", func(pod *corev1.PodTemplateSpec) { pod.Spec.Containers[0].Image = lab.WorkloadQuitImage },
			"workload", "--signal=QUIT", "--stop=1s"),
		healthy("int", func(pod *corev1.PodTemplateSpec) { pod.Spec.Containers[0].Image = lab.WorkloadIntImage },
			"workload", "--signal=INT", "--stop=1s"),
	)
	for app, signal := range map[string]string{"quit": "SIGQUIT", "int": "SIGINT"} {
		if c := got.podsOf(app)[0].Containers[0]; c.StopSignal.String() != signal || c.SignalledAt.IsZero() {
			t.Errorf("the image's %s was not measured: %+v", signal, c)
		}
	}
}

func TestFaultyWaysToStartAProgram(t *testing.T) {
	s := newScene(t, "faulty")
	app := func(name string, command ...string) stage.App {
		return stage.App{Name: name, Grace: 4, Command: command}
	}
	shared := app("shared-sh", shell("workload --stop=1s; true")...)
	shared.Edit = sharingPIDs
	hungry := app("hungry", "workload", "--stop=1m", "--allocate-on-stop=256")
	hungry.Grace, hungry.Edit = 30, littleMemory
	node := s.spot(lab.NodeOptions{})
	s.drainAndExpect(node,
		ending{app("ignores", shell("trap '' TERM; workload; true")...), verdict.SignalIgnored, ""},
		ending{app("late-trap", shell("trap 'echo bye' TERM; workload; true")...), verdict.SignalIgnored, verdict.NotForwarded},
		ending{app("tini-sh", "tini", "--", "sh", "-c", "workload --stop=1s; true"), verdict.WrapperExitedEarly, ""},
		ending{app("trap-exit", shell("workload --stop=1m & trap 'kill $!; exit' TERM; wait")...), verdict.WrapperExitedEarly, ""},
		ending{shared, verdict.WrapperExitedEarly, ""},
		ending{app("go", "workload", "--no-handler"), verdict.DiedOnSignal, ""},
		ending{app("tini-go", "tini", "--", "workload", "--no-handler"), verdict.DiedOnSignal, ""},
		ending{hungry, verdict.OOMKilled, ""},
	)
	s.contains(s.kubectl("lastcall", "report", node.Name), "tini (PID 1)", "└─ workload", "exec workload")
}

func TestHooksAndSidecarsSpendTheSameGrace(t *testing.T) {
	s := newScene(t, "hooks")
	preStop := func(seconds string) func(*corev1.PodTemplateSpec) {
		return func(pod *corev1.PodTemplateSpec) {
			hook := &corev1.LifecycleHandler{Exec: &corev1.ExecAction{Command: []string{"sleep", seconds}}}
			pod.Spec.Containers[0].Lifecycle = &corev1.Lifecycle{PreStop: hook}
		}
	}
	sidecar := func(pod *corev1.PodTemplateSpec) {
		proxy := lab.WorkloadContainer("proxy", "workload", "--port=8081", "--stop=1m")
		proxy.ReadinessProbe, proxy.RestartPolicy = nil, new(corev1.ContainerRestartPolicyAlways)
		pod.Spec.InitContainers = []corev1.Container{proxy}
	}
	hung, why, secondsLeft := verdict.PreStopOverran, "of the 6 s, which left the application", 2.0
	if !s.AtLeast(1, 28) {
		// This kubelet gives the whole grace period again after the hook.
		hung, why, secondsLeft = verdict.GraceExceeded, "was still running when SIGKILL came", 6
	}
	// On a busy machine a short hook can take over 10 s, which must stay under half of its grace period.
	endings := []ending{
		{stage.App{Name: "hung", Grace: 6, Command: stopsIn(time.Minute), Edit: preStop("60")}, hung, ""},
		{stage.App{Name: "brief", Grace: 44, Command: stopsIn(time.Hour), Edit: preStop("3")}, verdict.GraceExceeded, ""},
		{stage.App{Name: "fine", Grace: 44, Command: stopsIn(time.Second), Edit: preStop("3")}, verdict.Graceful, ""},
	}
	hasSidecars := s.AtLeast(1, 29)
	if hasSidecars {
		endings = append(endings,
			ending{stage.App{Name: "sidecar", Grace: 12, Command: stopsIn(10 * time.Second), Edit: sidecar}, verdict.GraceExceeded, verdict.SidecarOrder})
	}
	got := s.drainAndExpect(s.spot(lab.NodeOptions{}), endings...)
	pod := got.podsOf("hung")[0]
	s.contains(pod.Why, why)
	// A busy runtime kills late, so the margin is as wide as still tells 2 s from 6 s.
	if gap := pod.Containers[0].Gap; gap == nil || gap.Min < secondsLeft-gapTolerance.Seconds() || gap.Max >= secondsLeft+3.9 {
		t.Errorf("the hung hook left the application %+v, want %v s", gap, secondsLeft)
	}
	if hasSidecars && !slices.ContainsFunc(got.podsOf("sidecar")[0].Containers, func(c verdict.Container) bool { return c.Name == stage.Main && c.Verdict == verdict.Graceful }) {
		t.Error("the container that the sidecar waited for is not Graceful")
	}
}
