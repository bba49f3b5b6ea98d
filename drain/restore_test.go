package drain

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/lastcall-dev/lastcall/internal/kube"
)

func (s *server) Offer(ctx context.Context, pod *corev1.Pod) error {
	return s.call(ctx, "offer "+pod.Name)
}

func TestAPodIsOfferedBackHoweverLongThatFailed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		errs := map[string]error{"offer a": errors.New("connection refused"), "evict a": budgetRefusal("")}
		d, s, arrive := newDrain(errs, podNamed("a", released))
		go d.Restore(t.Context(), func(*corev1.Pod, string, error) {})
		time.Sleep(adoptionWait + longestPause)
		s.expect(t, map[string]int{"offer a": 10, "evict a": 1})

		s.recover("offer a")
		time.Sleep(time.Minute)
		s.expect(t, map[string]int{"offer a": 1})

		// Its ReplicaSet gets the whole wait from here.
		arrive(podNamed("a", released, func(p *Pod) { p.Labels[kube.TemplateHashLabel] = "abc" }))
		time.Sleep(adoptionWait)
		s.expect(t, nil)
		time.Sleep(longestPause)
		s.expect(t, map[string]int{"evict a": 1})
	})
}
