package drain

import (
	"context"
	"errors"
	"maps"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lastcall-dev/lastcall/internal/kube"
	"github.com/lastcall-dev/lastcall/reclaim"
)

// server counts each call as "verb name", and fails those in errs. It is the drain's Observer too.
type server struct {
	API
	mu    sync.Mutex
	calls map[string]int
	errs  map[string]error
}

var errHangs = errors.New("no reply")

func (s *server) call(ctx context.Context, what string) error {
	s.mu.Lock()
	s.calls[what]++
	err := s.errs[what]
	s.mu.Unlock()
	if errors.Is(err, errHangs) {
		<-ctx.Done()
	}
	return err
}

func (s *server) Evict(ctx context.Context, pod *corev1.Pod, _ int64) error {
	return s.call(ctx, "evict "+pod.Name)
}

func (s *server) Release(ctx context.Context, pod *corev1.Pod, _ *kube.Deployment) error {
	return s.call(ctx, "release "+pod.Name)
}

func (s *server) ReplicaSet(context.Context, string, string) (*kube.ReplicaSet, error) {
	return surgeable().ReplicaSet, nil
}

func (s *server) Deployment(ctx context.Context, _, _ string) (*kube.Deployment, error) {
	return surgeable().Deployment, s.call(ctx, "get deployment")
}

func (s *server) Services(ctx context.Context, _ string, _ func(*corev1.Service) bool) ([]*corev1.Service, error) {
	return nil, s.call(ctx, "list services")
}

func (s *server) NetworkPolicies(context.Context, func(*kube.NetworkPolicy) bool) ([]*kube.NetworkPolicy, error) {
	return nil, nil
}

func (s *server) PendingPods(context.Context, string, *metav1.LabelSelector) ([]corev1.Pod, error) {
	return nil, nil
}

func (*server) Evicting(string)                   {}
func (*server) Attempted(string, reclaim.Attempt) {}
func (*server) Preserved(string, reclaim.Stay)    {}
func (*server) Stalled(string, string, string)    {}

func (s *server) Stays(uid string, _ reclaim.Stay) { _ = s.call(context.Background(), "stays "+uid) }

func (s *server) Surged(uid string, surge reclaim.Surge) {
	_ = s.call(context.Background(), uid+": "+surge.Obstacle)
}

// expect checks the calls since the last check, once the drain is at rest.
func (s *server) expect(t *testing.T, want map[string]int) {
	t.Helper()
	synctest.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	if !maps.Equal(s.calls, want) {
		t.Errorf("got the calls %v, want %v", s.calls, want)
	}
	clear(s.calls)
}

func (s *server) recover(what string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.errs, what)
}

func newDrain(errs map[string]error, pods ...Pod) (*Drain, *server, func(Pod)) {
	s := &server{calls: map[string]int{}, errs: errs}
	inventory := NewInventory(nil, InventoryHandler{Changed: func(Pod) {}})
	arrive := func(pod Pod) {
		inventory.mu.Lock()
		defer inventory.mu.Unlock()
		inventory.store(pod)
	}
	for _, pod := range pods {
		arrive(pod)
	}
	d := &Drain{Inventory: inventory, API: s, Observer: s, SurgeOff: func(ctx context.Context) (string, error) { return "", s.call(ctx, "prove") }}
	return d, s, arrive
}

func startDrain(t *testing.T, errs map[string]error, pods ...Pod) (*server, func(Pod)) {
	d, s, arrive := newDrain(errs, pods...)
	go d.Run(t.Context(), noticeOf(120))
	return s, arrive
}

func TestOnePodsTroubleHoldsUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, arrive := startDrain(t, map[string]error{"evict a": errHangs}, podNamed("a"), podNamed("b"))
		s.expect(t, map[string]int{"evict a": 1, "evict b": 1})
		arrive(podNamed("c"))
		s.expect(t, map[string]int{"evict c": 1})
		s.recover("evict a")
		time.Sleep(requestTimeout + firstPause)
		s.expect(t, map[string]int{"evict a": 1})
	})
}

func TestAForbiddenEvictionIsRetriedWithBackoff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		refusal := func(why string) error { return apierrors.NewForbidden(corev1.Resource("pods"), "", errors.New(why)) }
		s, _ := startDrain(t, map[string]error{
			"evict a": refusal(`User "agent" cannot create resource "pods/eviction" in API group ""`), "evict b": refusal("a policy says no"),
		}, podNamed("a"), podNamed("b"))
		time.Sleep(firstPause)
		s.expect(t, map[string]int{"evict a": 2, "evict b": 2})
		time.Sleep(2 * firstPause)
		s.expect(t, map[string]int{"evict a": 1, "evict b": 1})
	})
}

func TestAWorkloadThatComesStraightBackIsEvictedTwiceAtMost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tolerant := func(p *Pod) { p.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}} }
		s, arrive := startDrain(t, nil, podNamed("a", tolerant))
		s.expect(t, map[string]int{"evict a": 1})
		arrive(podNamed("b", tolerant))
		s.expect(t, map[string]int{"evict b": 1})
		arrive(podNamed("c", tolerant))
		s.expect(t, map[string]int{"stays c": 1})
	})
}

func TestBlockedPodsShareTheirReadsAndNoneIsReleasedIfOneFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shut := []*policyv1.PodDisruptionBudget{budgetWith(2, 0)}
		errs := map[string]error{"evict a": budgetRefusal(""), "evict b": budgetRefusal(""), "list services": errors.New("forbidden")}
		s, _ := startDrain(t, errs, podNamed("a", under(shut...)), podNamed("b", under(shut...)))
		s.expect(t, map[string]int{
			"evict a": 1, "evict b": 1, "prove": 1, "get deployment": 1, "list services": 1,
			"a: a read failed: forbidden": 1, "b: a read failed: forbidden": 1,
		})
		s.recover("list services")
		time.Sleep(firstPause)
		s.expect(t, map[string]int{"get deployment": 1, "list services": 1, "release a": 1, "release b": 1})
	})
}
