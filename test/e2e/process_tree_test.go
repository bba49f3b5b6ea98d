//go:build lab

package e2e

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/lastcall-dev/lastcall/internal/verdict"
	"github.com/lastcall-dev/lastcall/test/lab"
	"github.com/lastcall-dev/lastcall/test/stage"
)

// defineNote gives a script the function note, which writes to the workload's notes.
const defineNote = `note() { echo "$(date +%s)000000000 $1" >>"$NOTES_FILE"; }; `

// buildScriptApp is for a script that does not run the workload. It is Ready once it has called `note started`.
func buildScriptApp(name string, graceSeconds int64, script string) stage.App {
	return stage.App{Name: name, Grace: graceSeconds, Command: shell(defineNote + script), Edit: func(pod *corev1.PodTemplateSpec) {
		pod.Spec.Containers[0].ReadinessProbe.ProbeHandler = corev1.ProbeHandler{Exec: &corev1.ExecAction{Command: shell(`test -s "$NOTES_FILE"`)}}
	}}
}

func withImage(image string) func(*corev1.PodTemplateSpec) {
	return func(pod *corev1.PodTemplateSpec) { pod.Spec.Containers[0].Image = image }
}

func describeFix(pod verdict.Pod) string {
	if pod.Fix == nil {
		return ""
	}
	return pod.Fix.Field + ": " + pod.Fix.Value + " -> " + pod.Fix.Proposed
}

func TestAKilledChildIsNeverGraceful(t *testing.T) {
	s := newScene(t, "tree")
	buildApp := func(name string, graceSeconds int64, script string) stage.App {
		return stage.App{Name: name, Grace: graceSeconds, Command: shell(script)}
	}
	// A second server keeps notes of its own, so that the pod's are those of the application.
	const helper = `NOTES_FILE=/notes/tree-helpers workload --port=8081 & h=$!; `
	const entrypoint = `printf '#!/bin/sh\nhttpd -f -p 8080 &\ntrap "exit 0" TERM\nwait\n' >/docker-entrypoint.sh; chmod +x /docker-entrypoint.sh; `
	got := s.drainAndExpect(s.spot(lab.NodeOptions{}),
		ending{buildApp("kills", 30, `workload --stop=1m & c=$!; trap 'kill $c; sleep 2; kill -KILL $c; wait $c; exit 0' TERM; wait`),
			verdict.GraceTruncated, verdict.Supervisor},
		ending{buildScriptApp("entrypoint", 20, entrypoint+`note started; exec /docker-entrypoint.sh`), verdict.WrapperExitedEarly, ""},
		ending{buildApp("sibling", 20, helper+`workload --stop=1m & c=$!; trap 'kill $c $h; wait $h; exit 0' TERM; wait`), verdict.WrapperExitedEarly, ""},
		ending{buildApp("wrong-child", 4, helper+`workload & trap 'kill $h; wait' TERM; wait`), verdict.SignalIgnored, verdict.NotForwarded},
		ending{buildScriptApp("foreground", 4, `trap 'note finished; exit 0' TERM; note started; sleep 100000; true`), verdict.SignalIgnored, verdict.NotHandled},
		ending{stage.App{Name: "quit", Grace: 20, Command: []string{"workload", "--stop=2s"}, Edit: withImage(lab.WorkloadQuitImage)}, verdict.DiedOnSignal, ""},
	)
	kills := got.podsOf("kills")[0]
	s.contains(kills.Why, `sh sent SIGKILL to "workload"`)
	if kills.LostSeconds < 20 || kills.LostSeconds > 28 {
		t.Errorf("lostSeconds is %.1f, expected 28 less any scheduling delay", kills.LostSeconds)
	}
	s.contains(describeFix(got.podsOf("entrypoint")[0]), "exec httpd")
	s.contains(describeFix(got.podsOf("foreground")[0]), "sleep & wait")
	s.contains(describeFix(got.podsOf("quit")[0]), "STOPSIGNAL: SIGQUIT -> SIGTERM")
}

func TestAHealthyProcessTreeIsGraceful(t *testing.T) {
	s := newScene(t, "idle")
	probed := stage.App{Name: "probed", Grace: 20, Command: []string{"workload", "--stop=1s"}, Edit: func(pod *corev1.PodTemplateSpec) {
		// Each run of this probe holds a connection for longer than the test lasts.
		probe := shell(`sleep 1000 | nc 127.0.0.1 8080`)
		pod.Spec.Containers[0].LivenessProbe = &corev1.Probe{Exec: &corev1.ExecAction{Command: probe}, PeriodSeconds: 1, TimeoutSeconds: 1000, FailureThreshold: 1000}
	}}
	s.drainAndExpect(s.spot(lab.NodeOptions{}),
		ending{buildScriptApp("sleeps", 20, `trap 'note finished; exit 0' TERM; note started; sleep 100000 & wait`), verdict.Graceful, ""},
		ending{buildScriptApp("stops-sleep", 20, `sleep 100000 & trap 'kill $!; wait $!; note finished; exit 0' TERM; note started; wait`), verdict.Graceful, ""},
		ending{stage.App{Name: "tail", Grace: 20, Command: shell(`tail -F /missing & exec workload --stop=1s`)}, verdict.Graceful, ""},
		ending{stage.App{Name: "workers", Grace: 20, Command: shell(
			`NOTES_FILE=/notes/idle-helpers workload --port=8081 --stop=2s & a=$!; workload --stop=1s & b=$!; trap 'kill $a $b; wait; exit 0' TERM; wait`)}, verdict.Graceful, ""},
		ending{probed, verdict.Graceful, ""},
	)
}
