// Package drain evicts a node's pods against a deadline. It
// bypasses a PodDisruptionBudget only where the last resort is turned on.
package drain

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lastcall-dev/lastcall/internal/bell"
	"github.com/lastcall-dev/lastcall/internal/kube"
)

// Source is the part of the API server that an Inventory reads.
type Source interface {
	WatchPods(ctx context.Context, node string, handler kube.Handler[*corev1.Pod])
	WatchBudgets(ctx context.Context, namespace string, handler kube.Handler[*policyv1.PodDisruptionBudget])
	GetJob(ctx context.Context, namespace, name string) (*kube.Job, error)
}

// Pod is one of the node's pods, with what a drain needs to know about it.
type Pod struct {
	*corev1.Pod
	// Budgets are those that select it, by name.
	Budgets []*policyv1.PodDisruptionBudget
	// Job is nil if the pod has none, or that has not been read.
	Job *kube.Job
	// rivalAt is when its budget last let a pod of another node go.
	rivalAt time.Time
}

// Inventory keeps a node's pods and their budgets in watches, so that a notice
// needs no listing. Budgets are watched only in the namespaces of those pods.
type Inventory struct {
	source  Source
	changed bell.Bell

	mu         sync.Mutex
	pods       map[types.UID]Pod
	namespaces map[string]*namespace
	handler    InventoryHandler
}

// InventoryHandler hears of each change, one call at a time.
type InventoryHandler struct {
	// Changed is called when a pod or one of its budgets changes.
	Changed func(Pod)
	Removed func(Pod)
	// BudgetChanged is called for every budget that is watched, whichever pods it selects.
	BudgetChanged func(*policyv1.PodDisruptionBudget)
	Synced        func()
	Health        func(error)
}

// NewInventory returns an empty Inventory, which Run fills.
func NewInventory(source Source, handler InventoryHandler) *Inventory {
	return &Inventory{
		source: source, handler: handler, changed: bell.New(),
		pods: map[types.UID]Pod{}, namespaces: map[string]*namespace{},
	}
}

// Run follows the node's pods until ctx ends.
func (v *Inventory) Run(ctx context.Context, node string) {
	v.source.WatchPods(ctx, node, kube.Handler[*corev1.Pod]{
		Changed: func(pod *corev1.Pod) { v.setPod(ctx, pod) },
		Removed: v.removePod,
		Synced:  v.handler.Synced,
		Health:  v.handler.Health,
	})
}

// Pods returns the pods that are on the node now, by namespace and name.
func (v *Inventory) Pods() []Pod { return v.where(func(Pod) bool { return true }) }

// AwaitingRestore returns the pods that Restore has yet to give back.
func (v *Inventory) AwaitingRestore() []Pod {
	return v.where(func(pod Pod) bool { return kube.AwaitsRestoring(pod.Pod) })
}

func (v *Inventory) where(wanted func(Pod) bool) (pods []Pod) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, pod := range v.pods {
		if wanted(pod) {
			pods = append(pods, pod)
		}
	}
	slices.SortFunc(pods, func(a, b Pod) int {
		return cmp.Or(strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Name, b.Name))
	})
	return pods
}

func (v *Inventory) setPod(ctx context.Context, object *corev1.Pod) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.namespaces[object.Namespace] == nil {
		v.watchNamespace(ctx, object.Namespace)
	}
	pod, known := v.pods[object.UID]
	pod.Pod = object
	if !known {
		v.startJobRead(ctx, pod)
	}
	v.store(v.withBudgets(pod))
}

func (v *Inventory) store(pod Pod) {
	v.pods[pod.UID] = pod
	v.changed.Ring()
	v.handler.Changed(pod)
}

func (v *Inventory) removePod(object *corev1.Pod) {
	v.mu.Lock()
	defer v.mu.Unlock()
	pod := v.pods[object.UID]
	pod.Pod = object
	delete(v.pods, object.UID)
	v.changed.Ring()
	v.handler.Removed(pod)
}

// rereadJobs discards each pod's Job until it has been read again, since its failure count may have risen.
func (v *Inventory) rereadJobs(ctx context.Context) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for uid, pod := range v.pods {
		pod.Job = nil
		v.pods[uid] = pod
		v.startJobRead(context.WithoutCancel(ctx), pod)
	}
}

// startJobRead leaves Job nil if it cannot be read within a minute. The pod then keeps its grace period, and is preserved where it may survive.
func (v *Inventory) startJobRead(ctx context.Context, pod Pod) {
	reference := pod.GetJobReference()
	if reference == nil || kube.Finished(pod.Pod) {
		return
	}
	go func() {
		ctx, cancel := context.WithTimeout(ctx, time.Minute)
		defer cancel()
		job, err := v.source.GetJob(ctx, pod.Namespace, reference.Name)
		v.mu.Lock()
		defer v.mu.Unlock()
		if current, isPresent := v.pods[pod.UID]; isPresent && err == nil {
			current.Job = job
			v.pods[pod.UID] = current
			v.changed.Ring()
		}
	}()
}
