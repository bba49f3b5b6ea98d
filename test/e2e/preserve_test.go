//go:build lab

package e2e

import (
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lastcall-dev/lastcall/internal/verdict"
	"github.com/lastcall-dev/lastcall/reclaim"
	"github.com/lastcall-dev/lastcall/test/lab"
	"github.com/lastcall-dev/lastcall/test/stage"
)

func (s *scene) createJob(app stage.App, backoffLimit int32) {
	s.t.Helper()
	template := s.Template(app)
	template.Spec.RestartPolicy = corev1.RestartPolicyNever
	job := &batchv1.Job{Name: s.Named(app.Name), Spec: batchv1.JobSpec{Template: template, BackoffLimit: &backoffLimit}}
	_, err := s.Client.BatchV1().Jobs(s.Name).Create(s.t.Context(), job, metav1.CreateOptions{})
	s.must(err)
}

func TestADrillDestroysNothingThatWouldNotComeBack(t *testing.T) {
	s := newScene(t, "preserve")
	node := s.spot(lab.NodeOptions{})
	s.createJob(stage.App{Name: "once", Grace: 5}, 0)
	s.createJob(stage.App{Name: "retried", Grace: 5}, 3)
	s.pods(node, 2, stage.App{Name: "bare", Grace: 5}, stage.WithOwner(stage.App{Name: "cache", Grace: 5, Edit: func(pod *corev1.PodTemplateSpec) {
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: "scratch", EmptyDir: &corev1.EmptyDirVolumeSource{}})
	}}))

	run := s.startDrill(node, 12*time.Second)
	got := run.expectExit(2, reclaim.EndDrillOver)
	s.contains(run.stderr.String(), "erases these emptyDir volumes: preserve/preserve-cache: scratch", "preserve/preserve-bare: nothing would replace it")
	got.expect("cache", verdict.Graceful, "")
	got.expect("retried", verdict.Graceful, "")
	for app, cause := range map[string]verdict.Cause{"bare": verdict.NoOwner, "once": verdict.JobWouldFail} {
		pod := got.expect(app, verdict.WouldHaveDied, cause)
		s.contains(pod.Why, "A real reclaim would evict it")
		if phase := s.here("get", "pod", pod.Name, "-o", "jsonpath={.status.phase}"); phase != "Running" || !s.notes(pod.Name).Signalled.IsZero() {
			t.Errorf("%s is %s, and has the notes %+v", pod.Name, phase, s.notes(pod.Name))
		}
	}
	if conditions := s.here("get", "job", s.Named("once"), "-o", "jsonpath={.status.conditions}"); conditions != "" {
		t.Errorf("the Job has the conditions %s", conditions)
	}

	node.Metadata.Notice("terminate", 2*time.Minute)
	s.awaitReport(node, func(a account) bool { return a.Trigger == reclaim.TriggerNotice && hasEnded("bare")(a) }).expect("bare", verdict.Graceful, "")
}
