//go:build lab

package e2e

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/lastcall-dev/lastcall/internal/verdict"
	"github.com/lastcall-dev/lastcall/test/lab"
	"github.com/lastcall-dev/lastcall/test/stage"
)

const shutdownBudget = "shutdownGracePeriod: 14s\nshutdownGracePeriodCriticalPods: 8s"

func TestAProbeCutsTheGracePeriod(t *testing.T) {
	s := newScene(t, "probe")
	node := s.spot(lab.NodeOptions{}, withFlags("--mode=cordon"))
	s.pods(node, 0, stage.App{Name: "web", Grace: 60, Command: stopsIn(time.Hour), Edit: func(pod *corev1.PodTemplateSpec) {
		pod.Spec.Containers[0].LivenessProbe = &corev1.Probe{
			Exec:          &corev1.ExecAction{Command: shell("! test -e /sick")},
			PeriodSeconds: 1, TimeoutSeconds: 30, FailureThreshold: 1, TerminationGracePeriodSeconds: new(int64(4)),
		}
	}})
	s.notice(node)
	s.kubectl("exec", "-n", s.Name, s.Named("web"), "--", "touch", "/sick")
	// The kubelet uses a probe's grace period only for a container that it will restart, so a second run follows.
	pod := s.awaitReport(node, func(a account) bool { return !a.Pods[0].Containers[0].ExitedAt.IsZero() }).
		expect("web", verdict.GraceTruncated, verdict.Probe)
	if !pod.Inferred || !slices.Contains(pod.AlsoFits, verdict.NodeProcess) {
		t.Errorf("the facts fit two causes, and the report says %+v", pod.Finding)
	}
}

func TestNodePressureCutsTheGracePeriod(t *testing.T) {
	s := newScene(t, "pressure")
	node := s.spot(lab.NodeOptions{}, withFlags("--mode=cordon"))
	s.pods(node, 0, stage.App{Name: "web", Grace: 60, Command: stopsIn(time.Hour), Edit: func(pod *corev1.PodTemplateSpec) {
		// Otherwise the restarted kubelet would refuse to admit the pod, and never come to evict it.
		pod.Spec.Tolerations = []corev1.Toleration{{Key: corev1.TaintNodeMemoryPressure, Operator: corev1.TolerationOpExists}}
	}})
	s.notice(node)
	// A kubelet refuses to start with a hard threshold above its capacity, but takes any soft one.
	s.on(node, `cat >>/etc/kubernetes/kubelet.yaml <<-END
		evictionSoft: {memory.available: 1Pi}
		evictionSoftGracePeriod: {memory.available: 1ms}
		evictionMaxPodGracePeriod: 4
		END
		systemctl restart kubelet`)
	got := s.awaitReport(node, func(a account) bool { return a.Pods[0].Cause == verdict.NodePressure })
	if pod := got.expect("web", verdict.GraceTruncated, verdict.NodePressure); pod.Inferred || pod.LostSeconds > 56 {
		t.Errorf("the kubelet admitted to an eviction with 4 s, and the report says %+v", pod.Finding)
	}
}

func TestEvictionRacesTheKubeletsShutdown(t *testing.T) {
	s := newScene(t, "race")
	node := s.spot(lab.NodeOptions{KubeletConfig: shutdownBudget})
	s.pods(node, 0, stage.App{Name: "evicted", Grace: 60, Command: stopsIn(5 * time.Second)}, stage.App{Name: "held", Grace: 60, Command: stopsIn(time.Hour)})
	s.must(s.Budget(t.Context(), "held", "held", stage.MinAvailable("1")))
	s.notice(node)
	s.until(func() error { return signalled(s.notes(s.Named("evicted"))) })
	s.must(node.Shutdown(t.Context()))
	s.awaitOff(node)

	got := s.awaitReport(node, died)
	if race := got.expect("evicted", verdict.Graceful, "").Race; race == nil || race.First != verdict.PathEviction || *race.LeadSeconds <= 0 {
		t.Errorf("the evicted pod's race is %+v", race)
	}
	if held := got.expect("held", verdict.GraceTruncated, verdict.KubeletShutdown); held.Race.First != verdict.PathNode || held.Budget.Refusals == 0 {
		t.Errorf("the held pod's race is %+v, and its budget %+v", held.Race, held.Budget)
	}
	s.expectReclaims(node, 1)
}

// CRI-O's scopes are stopped by systemd early in a shutdown; this gives a containerd scope the same dependencies.
func TestSystemdKillsAContainer(t *testing.T) {
	s := newScene(t, "scope")
	node := s.spot(lab.NodeOptions{})
	s.pods(node, 0, stage.App{Name: "web", Grace: 60, Command: stopsIn(time.Hour)})
	s.on(node, `unit=/run/systemd/system/cri-containerd-$(crictl ps -q --name '^main$').scope.d; mkdir -p $unit
		printf '[Unit]\nConflicts=shutdown.target\nBefore=shutdown.target\n[Scope]\nTimeoutStopSec=4\n' >$unit/stop.conf; systemctl daemon-reload`)
	s.must(node.Shutdown(t.Context()))
	s.awaitOff(node)
	s.awaitReport(node, died).expect("web", verdict.GraceTruncated, verdict.HostShutdown)
}
