//go:build lab && long

package scale_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"github.com/lastcall-dev/lastcall/internal/kube"
)

const (
	workers = 16
	// lag is how long a pod takes to start, and to stop.
	lag = time.Second
)

// kubelets binds, starts and stops pods. Its one watch is in the server's order, and so is also the ground truth.
type kubelets struct {
	client kubernetes.Interface
	fail   func(error)
	busy   *semaphore.Weighted
	// room lets one replacement of the narrow app be bound.
	room chan struct{}

	mu   sync.Mutex
	apps map[string]*census
}

// census is what the watch has shown of one app.
type census struct {
	created, ready, evicted int
	// fewest is the lowest number of Ready pods that a pod has left behind.
	fewest       int
	lastEviction time.Time
}

func (k *kubelets) run(ctx context.Context) {
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ObjectType:    &corev1.Pod{},
		ListerWatcher: cache.NewFilteredListWatchFromClient(k.client.CoreV1().RESTClient(), "pods", namespace, func(*metav1.ListOptions) {}),
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc:    func(pod any) { k.see(ctx, &corev1.Pod{}, pod.(*corev1.Pod)) },
			UpdateFunc: func(before, after any) { k.see(ctx, before.(*corev1.Pod), after.(*corev1.Pod)) },
		},
	})
	informer.RunWithContext(ctx)
}

func (k *kubelets) census(app string) census {
	k.mu.Lock()
	defer k.mu.Unlock()
	return *k.apps[app]
}

func (k *kubelets) String() (progress string) {
	for _, app := range slices.Sorted(maps.Keys(k.apps)) {
		c := k.census(app)
		progress += fmt.Sprintf("%s has %d Ready and %d evicted. ", app, c.ready, c.evicted)
	}
	return progress
}

func serves(pod *corev1.Pod) bool { return kube.Ready(pod) && pod.DeletionTimestamp == nil }

func (k *kubelets) see(ctx context.Context, before, pod *corev1.Pod) {
	k.mu.Lock()
	defer k.mu.Unlock()
	app := k.apps[pod.Labels["app"]]
	switch {
	case serves(pod) && !serves(before):
		app.ready++
	case serves(before) && !serves(pod):
		app.ready--
		app.fewest = min(app.fewest, app.ready)
	}
	switch {
	case pod.DeletionTimestamp != nil && before.DeletionTimestamp == nil:
		app.evicted, app.lastEviction = app.evicted+1, time.Now()
		go k.act(ctx, lag, func() error {
			return k.client.CoreV1().Pods(namespace).Delete(ctx, pod.Name, *metav1.NewDeleteOptions(0))
		})
	case pod.Spec.NodeName != before.Spec.NodeName:
		go k.act(ctx, lag, func() error { return k.start(ctx, pod) })
	case before.UID == "":
		go k.bind(ctx, pod, app.created)
		app.created++
	}
}

// bind spreads a workload's first pods evenly, and sends the rest to the spare node.
func (k *kubelets) bind(ctx context.Context, pod *corev1.Pod, ordinal int) {
	node, app := nodeName(ordinal), pod.Labels["app"]
	if ordinal >= replicas() {
		node = spareNode
	}
	if node == spareNode && app == narrow {
		select {
		case <-k.room:
		case <-ctx.Done():
		}
	}
	k.act(ctx, 0, func() error {
		return k.client.CoreV1().Pods(namespace).Bind(ctx, &corev1.Binding{
			Name: pod.Name, Target: corev1.ObjectReference{Kind: "Node", Name: node},
		}, metav1.CreateOptions{})
	})
}

func (k *kubelets) start(ctx context.Context, pod *corev1.Pod) error {
	status := fmt.Appendf(nil, `{"status":{"phase":"Running","conditions":[{"type":"Ready","status":"True"}],`+
		`"containerStatuses":[{"name":"main","ready":true,"containerID":"containerd://%x","state":{"running":{}}}]}}`, sha256.Sum256([]byte(pod.UID)))
	_, err := k.client.CoreV1().Pods(namespace).Patch(ctx, pod.Name, types.StrategicMergePatchType, status, metav1.PatchOptions{}, "status")
	return err
}

func (k *kubelets) act(ctx context.Context, after time.Duration, request func() error) {
	time.Sleep(after)
	if k.busy.Acquire(ctx, 1) != nil {
		return
	}
	defer k.busy.Release(1)
	if err := request(); err != nil && !apierrors.IsNotFound(err) && ctx.Err() == nil {
		k.fail(err)
	}
}
