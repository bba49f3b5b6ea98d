package drain

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lastcall-dev/lastcall/internal/kube"
)

// adoptionWait is how long a ReplicaSet gets to take a pod back. One that a rollout has removed never does.
const adoptionWait = 15 * time.Second

type restoreAPI interface {
	Offer(ctx context.Context, pod *corev1.Pod) error
	Unmark(ctx context.Context, pod *corev1.Pod) error
}

// restoring is one stage of a pod's way back, so that the wait for its adoption begins when it has its hash.
type restoring struct {
	uid      types.UID
	released bool
}

// Restore gives each released pod back to its ReplicaSet, which then removes the surplus, and evicts one
// that nothing adopts. It is for a node that is out of danger, tells report of each request, and runs until ctx ends.
func (d *Drain) Restore(ctx context.Context, report func(pod *corev1.Pod, what string, err error)) {
	var since map[restoring]time.Time
	for {
		waiting, pause := map[restoring]time.Time{}, longestPause
		for _, pod := range d.Inventory.AwaitingRestore() {
			stage := restoring{pod.UID, kube.Released(pod.Pod)}
			if waiting[stage] = since[stage]; since[stage].IsZero() {
				waiting[stage] = time.Now()
			}
			overdue := time.Since(waiting[stage]) > adoptionWait
			if overdue {
				pause = time.Minute
			}
			if what, err := d.restore(ctx, pod.Pod, overdue); what != "" && ctx.Err() == nil {
				report(pod.Pod, what, err)
			}
		}
		var again <-chan time.Time
		if since = waiting; len(waiting) > 0 {
			again = time.After(pause)
		}
		select {
		case <-again:
		case <-d.Inventory.changed:
		case <-ctx.Done():
			return
		}
	}
}

func (d *Drain) restore(ctx context.Context, pod *corev1.Pod, overdue bool) (what string, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	switch adopted := metav1.GetControllerOfNoCopy(pod) != nil && !kube.Released(pod); {
	case adopted:
		return "unmark", d.API.Unmark(ctx, pod)
	case kube.Released(pod):
		// The offer may fail for good, as when the grant is gone. So may the eviction, so both are kept up.
		if err := d.API.Offer(ctx, pod); err == nil || !overdue {
			return "offer", err
		}
		fallthrough
	case overdue:
		return "evict", d.API.Evict(ctx, pod, 0)
	default:
		return "", nil
	}
}
