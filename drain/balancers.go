package drain

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/lastcall-dev/lastcall/reclaim"
)

// deregistration is how long before the deadline load balancers are told to leave at the latest.
const deregistration = 15 * time.Second

// AwaitExclusion returns when the node may be taken out of load balancers, or ctx has ended. That is at once, unless
// it would cut off a pod that a budget holds: under externalTrafficPolicy Local, only its own node leads to it.
func (d *Drain) AwaitExclusion(ctx context.Context, notice reclaim.Notice) {
	// A pod that outlasts a drill, or a deadline that is not firm, goes on serving.
	if !notice.IsDrill() && notice.IsDeadlineFirm() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, notice.Deadline.Add(-deregistration))
		defer cancel()
	}
	var local memo[[]*corev1.Service]
	cutOff := func(pod Pod) bool {
		if !pod.awaitsEviction() || len(pod.Budgets) == 0 {
			return false
		}
		services, err := local.get(pod.Namespace, forTheDrain, func() ([]*corev1.Service, error) {
			return d.API.Services(ctx, pod.Namespace, func(s *corev1.Service) bool {
				return s.Spec.ExternalTrafficPolicy == corev1.ServiceExternalTrafficPolicyLocal && len(s.Spec.Selector) > 0
			})
		})
		return err != nil || slices.ContainsFunc(services, func(s *corev1.Service) bool {
			return labels.SelectorFromValidatedSet(s.Spec.Selector).Matches(labels.Set(pod.Labels))
		})
	}
	for slices.ContainsFunc(d.Inventory.Pods(), cutOff) {
		select {
		case <-time.After(firstPause):
		case <-ctx.Done():
			return
		}
	}
}
