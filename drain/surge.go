package drain

import (
	"context"
	"errors"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lastcall-dev/lastcall/internal/kube"
	"github.com/lastcall-dev/lastcall/reclaim"
)

type surgeAPI interface {
	ReplicaSet(ctx context.Context, namespace, name string) (*kube.ReplicaSet, error)
	Deployment(ctx context.Context, namespace, name string) (*kube.Deployment, error)
	Claim(ctx context.Context, namespace, name string) (*corev1.PersistentVolumeClaim, error)
	Services(ctx context.Context, namespace string, wanted func(*corev1.Service) bool) ([]*corev1.Service, error)
	NetworkPolicies(ctx context.Context, wanted func(*kube.NetworkPolicy) bool) ([]*kube.NetworkPolicy, error)
	Release(ctx context.Context, pod *corev1.Pod, deployment *kube.Deployment) error
}

// surger releases the pods of one drain. They are refused together, so they share its reads.
type surger struct {
	*Drain
	off       memo[string]
	policies  memo[[]*kube.NetworkPolicy]
	services  memo[[]*corev1.Service]
	workloads memo[Surroundings]
}

func (s *surger) release(ctx context.Context, pod Pod) reply {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	obstacle, err := s.try(ctx, pod.Pod)
	if errors.Is(ctx.Err(), context.Canceled) {
		return reply{answer: reclaim.AnswerFailed}
	}
	answer := reclaim.AnswerFailed
	switch {
	case err != nil:
		obstacle = clip(err.Error())
	case obstacle == "":
		return reply{answer: reclaim.AnswerAccepted}
	case obstacle != notReady:
		answer = reclaim.AnswerForbidden
	}
	s.Observer.Surged(string(pod.UID), reclaim.Surge{Obstacle: obstacle})
	return reply{answer: answer}
}

func (s *surger) try(ctx context.Context, pod *corev1.Pod) (obstacle string, err error) {
	if obstacle = ownObstacle(pod); obstacle != "" {
		return obstacle, nil
	}
	if obstacle, err = s.off.get("", forTheDrain, func() (string, error) { return s.SurgeOff(ctx) }); obstacle != "" || err != nil {
		return obstacle, err
	}
	around, err := s.workloads.get(pod.Namespace+"/"+kube.ReplicaSetOf(pod), briefly, func() (Surroundings, error) { return s.read(ctx, pod) })
	if err != nil {
		return "", fmt.Errorf("a read failed: %w", err)
	}
	if obstacle = SurgeObstacle(pod, around); obstacle != "" {
		return obstacle, nil
	}
	if err := s.API.Release(ctx, pod, around.Deployment); err != nil {
		return "", fmt.Errorf("its release was refused: %w", err)
	}
	return "", nil
}

// read gets what is the same for all pods of a ReplicaSet.
func (s *surger) read(ctx context.Context, pod *corev1.Pod) (Surroundings, error) {
	around := Surroundings{Budgets: s.Inventory.budgetsIn(pod.Namespace)}
	var reads sync.WaitGroup
	var errs [4]error
	reads.Go(func() { around.ReplicaSet, around.Deployment, errs[0] = s.readOwners(ctx, pod) })
	reads.Go(func() { around.Claims, errs[1] = s.readClaims(ctx, pod) })
	reads.Go(func() {
		around.Services, errs[2] = s.services.get(pod.Namespace, briefly, func() ([]*corev1.Service, error) {
			return s.API.Services(ctx, pod.Namespace, ServiceMentionsHash)
		})
	})
	reads.Go(func() {
		around.Policies, errs[3] = s.policies.get("", briefly, func() ([]*kube.NetworkPolicy, error) {
			return s.API.NetworkPolicies(ctx, PolicyMentionsHash)
		})
	})
	reads.Wait()
	return around, errors.Join(errs[:]...)
}

func (s *surger) readOwners(ctx context.Context, pod *corev1.Pod) (*kube.ReplicaSet, *kube.Deployment, error) {
	set, err := s.API.ReplicaSet(ctx, pod.Namespace, kube.ReplicaSetOf(pod))
	if err != nil {
		return nil, nil, err
	}
	owner := metav1.GetControllerOfNoCopy(set)
	if owner == nil || owner.Kind != "Deployment" || owner.APIVersion != "apps/v1" {
		return set, nil, nil
	}
	deployment, err := s.API.Deployment(ctx, pod.Namespace, owner.Name)
	switch {
	case err != nil || deployment.UID != owner.UID:
		return set, nil, err
	case deployment.Status.ObservedGeneration < deployment.Generation:
		// Its revision may be about to change.
		return set, nil, errors.New("its Deployment has a change that the controller has not seen yet")
	default:
		return set, deployment, nil
	}
}

func (s *surger) readClaims(ctx context.Context, pod *corev1.Pod) (claims []*corev1.PersistentVolumeClaim, err error) {
	for _, volume := range pod.Spec.Volumes {
		if volume.PersistentVolumeClaim != nil {
			claim, err := s.API.Claim(ctx, pod.Namespace, volume.PersistentVolumeClaim.ClaimName)
			if err != nil {
				return nil, err
			}
			claims = append(claims, claim)
		}
	}
	return claims, nil
}
