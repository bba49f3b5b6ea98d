//go:build lab && long

package e2e

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/lastcall-dev/lastcall/internal/verdict"
	"github.com/lastcall-dev/lastcall/test/lab"
	"github.com/lastcall-dev/lastcall/test/stage"
)

// By default client-go sends 5 requests a second after the first 10, and its recorder drops Events after the first 25.
func TestABurstOfEvictionsAndEvents(t *testing.T) {
	const running, waiting = 10, 70
	s := newScene(t, "burst")
	node := s.spot(lab.NodeOptions{})
	s.must(s.Deployment(t.Context(), stage.App{Name: "api", Grace: 300, Command: stopsIn(time.Hour)}, running, stage.Recreate))
	s.must(s.AwaitReady(t.Context(), running))
	s.must(s.Budget(t.Context(), "api", "api", stage.MaxUnavailable("0")))
	for i := range waiting {
		// A pod that waits for a volume costs the machine no process.
		s.must(s.Pod(t.Context(), node, stage.App{Name: fmt.Sprint("waits-", i), Grace: 10, Edit: func(pod *corev1.PodTemplateSpec) {
			pod.Spec.Volumes = append(pod.Spec.Volumes,
				corev1.Volume{Name: "absent", Secret: &corev1.SecretVolumeSource{SecretName: "absent"}})
			mounts := &pod.Spec.Containers[0].VolumeMounts
			*mounts = append(*mounts, corev1.VolumeMount{Name: "absent", MountPath: "/absent"})
		}}))
	}
	var mu sync.Mutex
	var arrivals []time.Time
	s.webhook(func(_ *http.Request, pod string) int32 {
		mu.Lock()
		defer mu.Unlock()
		if strings.HasPrefix(pod, s.Named("waits")) {
			arrivals = append(arrivals, time.Now())
		}
		return 0
	})

	node.Metadata.Notice("terminate", 2*time.Minute)
	s.awaitEventCount("EvictionBlocked", running)
	s.awaitEventCount("OutOfTime", running)
	s.here("delete", "pods", "-l", "app=api", "--grace-period=2", "--wait=false")
	s.contains(s.awaitEvent(node.Name, "ReclaimOutcome"), fmt.Sprintf("0 of %d pods stopped cleanly, %d killed", running+waiting, running))
	s.awaitEventCount("GraceTruncated", running)
	got := s.awaitReport(node, allEnded)
	if len(got.podsOf("api")) != running || len(got.Dropped) > 0 {
		t.Errorf("the record has %d pods of api, and dropped %q", len(got.podsOf("api")), got.Dropped)
	}

	mu.Lock()
	defer mu.Unlock()
	if len(arrivals) < waiting {
		t.Fatalf("%d of %d evictions arrived", len(arrivals), waiting)
	}
	took := arrivals[waiting-1].Sub(arrivals[0])
	if t.Logf("%d evictions arrived within %v", waiting, took); took > 9*time.Second {
		t.Error("that is near the 12 s that the default limit would take")
	}
}

func (s *scene) awaitEventCount(reason string, want int) {
	s.t.Helper()
	s.until(func() error {
		pods := s.here("get", "events", "--field-selector=source=lastcall,reason="+reason, "-o", "jsonpath={..involvedObject.name}")
		if got := strings.Count(pods, s.Named("api")); got != want {
			return fmt.Errorf("%d pods have the Event %s, want %d", got, reason, want)
		}
		return nil
	})
}

// containerd 1.7 hands each event to one subscriber only, so an agent that subscribed would take some from the kubelet.
func TestAnotherSubscriberKeepsTheRuntimesEvents(t *testing.T) {
	s := newScene(t, "subscriber")
	node := s.spot(lab.NodeOptions{})
	heard, err := os.Create(filepath.Join(t.TempDir(), "events"))
	s.must(err)
	defer heard.Close()
	subscriber := node.Command(t.Context(), "crictl", "events", "-o", "go-template", "--template", "{{.containerId}} {{.containerEventType}}")
	subscriber.Stdout, subscriber.Stderr = heard, heard
	s.must(subscriber.Start())
	go func() { _ = subscriber.Wait() }()
	s.must(s.Deployment(t.Context(), stage.App{Name: "api", Grace: 10}, 5, stage.Recreate))
	s.must(s.AwaitReady(t.Context(), 5))
	ids := strings.Fields(s.on(node, `crictl ps -q --name '^main$'`))

	node.Metadata.Notice("terminate", 2*time.Minute)
	s.awaitReport(node, allEnded).expect("api", verdict.Graceful, "")
	s.until(func() error {
		events, err := os.ReadFile(heard.Name())
		for _, id := range ids {
			if !bytes.Contains(events, []byte(id+" CONTAINER_STOPPED_EVENT")) {
				return fmt.Errorf("the subscriber has not heard that %s stopped:\n%s", id, events)
			}
		}
		return err
	})
}
