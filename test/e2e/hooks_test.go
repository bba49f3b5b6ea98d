//go:build lab

package e2e

import (
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/lastcall-dev/lastcall/internal/check"
	"github.com/lastcall-dev/lastcall/internal/verdict"
	"github.com/lastcall-dev/lastcall/test/lab"
	"github.com/lastcall-dev/lastcall/test/stage"
)

func withPreStop(command ...string) func(*corev1.PodTemplateSpec) {
	return func(pod *corev1.PodTemplateSpec) {
		pod.Spec.Containers[0].Lifecycle = &corev1.Lifecycle{PreStop: &corev1.LifecycleHandler{Exec: &corev1.ExecAction{Command: command}}}
	}
}

func TestTheGapRunsFromAHooksOwnSignal(t *testing.T) {
	s := newScene(t, "hook-signal")
	got := s.drainAndExpect(s.spot(lab.NodeOptions{}),
		ending{stage.App{Name: "main", Grace: 16, Command: stopsIn(time.Hour), Edit: withPreStop(shell("kill -TERM 1; sleep 100")...)}, verdict.GraceExceeded, ""},
		ending{stage.App{Name: "child", Grace: 16, Command: shell("workload --stop=1h; true"), Edit: withPreStop(shell("killall workload; sleep 100")...)},
			verdict.GraceExceeded, ""},
		ending{stage.App{Name: "in-time", Grace: 16, Command: shell("workload --stop=1s; true"), Edit: withPreStop(shell("killall workload; sleep 100")...)},
			verdict.Graceful, ""},
	)
	for _, pod := range got.Pods {
		if pod.LostSeconds > 0 || len(pod.Notes) > 1 {
			t.Errorf("%s lost %.1f s, and has the notes %q, expected only that it has no owner", pod.Name, pod.LostSeconds, pod.Notes)
		}
	}
}

func TestAFailedPreStopHookIsReported(t *testing.T) {
	s := newScene(t, "hook-fails")
	node := s.spot(lab.NodeOptions{})
	s.must(s.Deployment(t.Context(), stage.App{Name: "missing", Grace: 20, Edit: withPreStop("/bin/bash", "-c", "sleep 10")}, 1, rolling))
	s.must(s.Deployment(t.Context(), stage.App{Name: "works", Grace: 20, Edit: withPreStop("sleep", "2")}, 1, rolling))
	_, err := s.Service(t.Context(), "missing")
	s.must(err)
	s.must(s.AwaitReady(t.Context(), 2))

	s.startDrill(node, 20*time.Second).expectExit(0, "DrillOver")
	got := s.awaitReport(node, closed)
	if missing, works := got.expect("missing", verdict.Graceful, ""), got.expect("works", verdict.Graceful, ""); !missing.Containers[0].PreStopFailed || works.Containers[0].PreStopFailed {
		t.Errorf("preStopFailed is %t for the hook that failed, and %t for the other", missing.Containers[0].PreStopFailed, works.Containers[0].PreStopFailed)
	}
	s.contains(s.kubectl("lastcall", "report", node.Name), "The preStop hook of container main failed", "reported a failed preStop hook for 1 pod", "ran the preStop hook of 1 pod")

	s.must(s.AwaitReady(t.Context(), 2))
	workload := s.forecast().of("missing")
	if !slices.ContainsFunc(workload.Findings, func(f check.Finding) bool { return f.Name == check.StopsBeforeEndpoints }) || workload.Times.StopSeconds >= 10 {
		t.Errorf("check gives a stop of %.1f s and the findings %+v", workload.Times.StopSeconds, workload.Findings)
	}
}

func TestAPostStartHookThatNeverReturnsIsNamed(t *testing.T) {
	s := newScene(t, "poststart")
	node := s.spot(lab.NodeOptions{})
	s.must(s.Pod(t.Context(), node, stage.App{Name: "web", Grace: 2, Edit: func(pod *corev1.PodTemplateSpec) {
		pod.Spec.Containers[0].Lifecycle = &corev1.Lifecycle{PostStart: &corev1.LifecycleHandler{Exec: &corev1.ExecAction{Command: []string{"sleep", "100000"}}}}
	}}))
	s.until(func() error { _, err := s.Notes(s.Named("web"), stage.Main); return err })
	// A new agent must find a container that the API does not show.
	s.killAgent(node)
	s.awaitReadyz(node, 200)

	node.Metadata.Notice("terminate", 2*time.Minute)
	text := s.awaitStuck("pod/"+s.Named("web"), "Stuck", "postStart hook", "the container runs and gets no stop signal")
	pod := s.awaitReport(node, func(a account) bool { return !a.podsOf("web")[0].EvictedAt.IsZero() }).expect("web", verdict.Running, verdict.PostStartHook)
	s.contains(pod.Why, "postStart hook of container main", "got no signal")
	if signalled := s.notes(pod.Name).Signalled; !signalled.IsZero() {
		t.Fatalf("the workload was signalled at %s", signalled)
	}
	s.on(node, s.command(text, 0))
	s.until(func() error {
		if pods, err := s.Pods(t.Context(), node); err != nil || len(pods) > 0 {
			return fmt.Errorf("%d pods are left after the suggested command: %w", len(pods), err)
		}
		return nil
	})
}
