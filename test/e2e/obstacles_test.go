//go:build lab

package e2e

import (
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"

	"github.com/lastcall-dev/lastcall/internal/verdict"
	"github.com/lastcall-dev/lastcall/reclaim"
	"github.com/lastcall-dev/lastcall/test/lab"
	"github.com/lastcall-dev/lastcall/test/stage"
)

func TestOnePodsTroubleHoldsUpNoOther(t *testing.T) {
	s := newScene(t, "webhook")
	node := s.spot(lab.NodeOptions{})
	s.pods(node, 0, stage.App{Name: "a-hangs", Grace: 30}, stage.App{Name: "deferred", Grace: 30},
		stage.App{Name: "denied", Grace: 30}, stage.App{Name: "plain", Grace: 30})
	var relent atomic.Bool
	s.webhook(func(r *http.Request, pod string) int32 {
		switch {
		case relent.Load():
		case pod == s.Named("denied"):
			return http.StatusForbidden
		case pod == s.Named("deferred"):
			return http.StatusTooManyRequests
		case pod == s.Named("a-hangs"):
			<-r.Context().Done()
		}
		return 0
	})

	node.Metadata.Notice("terminate", 2*time.Minute)
	got := s.awaitReport(node, func(a account) bool { return hasEnded("plain")(a) && len(a.podsOf("a-hangs")[0].Attempts) > 0 })
	got.expect("plain", verdict.Graceful, "")
	got.expect("denied", verdict.Running, verdict.EvictionFailed)
	relent.Store(true)
	got = s.awaitReport(node, allEnded)

	for app, first := range map[string]reclaim.Answer{"a-hangs": reclaim.AnswerFailed, "deferred": reclaim.AnswerDeferred, "denied": reclaim.AnswerForbidden} {
		if pod := got.expect(app, verdict.Graceful, ""); pod.Attempts[0].Answer != first || pod.Budget.State != verdict.BudgetNone {
			t.Errorf("%s has the attempts %+v and the budget %+v", app, pod.Attempts, pod.Budget)
		}
	}
}

// retryAfterSeconds goes with a webhook's 503.
const retryAfterSeconds = 10

// webhook answers the scene's evictions with the status that answer returns; zero allows one.
func (s *scene) webhook(answer func(r *http.Request, pod string) int32) {
	s.t.Helper()
	var asked atomic.Bool
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if json.NewDecoder(r.Body).Decode(&review) != nil {
			return
		}
		asked.Store(true)
		code := answer(r, review.Request.Name)
		review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: code == 0, Result: &metav1.Status{Code: code, Message: "not yet"}}
		if code == http.StatusServiceUnavailable {
			review.Response.Result.Details = &metav1.StatusDetails{RetryAfterSeconds: retryAfterSeconds}
		}
		_ = json.NewEncoder(w).Encode(review)
	}))
	certificate, key, err := cert.GenerateSelfSignedCertKey(lab.ControlPlaneIP, nil, nil)
	s.must(err)
	pair, err := tls.X509KeyPair(certificate, key)
	s.must(err)
	s.must(server.Listener.Close())
	server.Listener, err = s.Listen(lab.ControlPlaneIP + ":0")
	s.must(err)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{pair}}
	server.StartTLS()
	s.t.Cleanup(server.Close)
	s.apply(fmt.Sprintf(webhook, s.Name, server.URL, base64.StdEncoding.EncodeToString(certificate)))
	s.until(func() error {
		_ = s.Client.PolicyV1().Evictions(s.Name).Evict(s.t.Context(), &policyv1.Eviction{Namespace: s.Name, Name: "nobody"})
		if !asked.Load() {
			return errors.New("the webhook is not in force")
		}
		return nil
	})
}

const webhook = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: %[1]s}
webhooks:
  - name: evictions.lab.test
    admissionReviewVersions: [v1]
    sideEffects: None
    timeoutSeconds: 4
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}
    rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods/eviction]}]
    clientConfig: {url: %[2]q, caBundle: %[3]s}
`

func TestLateAndStubbornPods(t *testing.T) {
	s := newScene(t, "stubborn")
	node := s.spot(lab.NodeOptions{})
	s.must(s.Deployment(t.Context(), stage.App{Name: "sticky", Grace: 30, Edit: func(pod *corev1.PodTemplateSpec) {
		pod.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	}}, 1, stage.Recreate))
	s.pods(node, 1,
		stage.App{Name: "user", Grace: 30, Command: stopsIn(3 * time.Second)},
		stage.App{Name: "mount", Grace: 10, Edit: func(pod *corev1.PodTemplateSpec) { pod.Spec.PriorityClassName = "system-node-critical" }},
	)
	s.kubectl("cordon", node.Name)

	node.Metadata.Notice("terminate", 2*time.Minute)
	s.awaitEvent(node.Name, "ReclaimNotice")
	s.must(s.Pod(t.Context(), node, stage.App{Name: "late", Grace: 5}))
	got := s.awaitReport(node, func(a account) bool { return hasEnded("mount")(a) && len(a.podsOf("sticky")) >= 3 })

	if late := got.podsOf("late"); len(late) != 1 || len(late[0].Attempts) == 0 {
		t.Errorf("a pod that arrived after the notice was not evicted: %+v", late)
	}
	got.expect("mount", verdict.Graceful, "")
	if mount, user := s.notes(s.Named("mount")), s.notes(s.Named("user")); user.Finished.IsZero() || mount.Signalled.Before(user.Finished) {
		t.Errorf("the node-critical pod was signalled at %v, and the pod that it serves finished at %v", mount.Signalled, user.Finished)
	}
	sticky := got.podsOf("sticky")
	if len(sticky) != 3 || !slices.ContainsFunc(sticky, func(pod verdict.Pod) bool { return pod.Stays == reclaim.StayRescheduled }) {
		t.Errorf("want two evictions of a workload that comes back, and a third pod left alone: %+v", sticky)
	}
	if got.Cordon == nil || got.Cordon.Own || !strings.HasPrefix(got.Cordon.By, "kubectl") {
		t.Errorf("kubectl's cordon is recorded as %+v", got.Cordon)
	}
}

// job starts a Job that replaces a pod only once it has failed.
func (s *scene) job(app stage.App) {
	s.t.Helper()
	template := s.Template(app)
	template.Spec.RestartPolicy = corev1.RestartPolicyNever
	_, err := s.Client.BatchV1().Jobs(s.Name).Create(s.t.Context(), &batchv1.Job{
		Name: s.Named(app.Name),
		Spec: batchv1.JobSpec{Template: template, PodReplacementPolicy: new(batchv1.Failed)},
	}, metav1.CreateOptions{})
	s.must(err)
}
