package kube

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/cache"

	"github.com/lastcall-dev/lastcall/api/v1alpha1"
)

// Handler hears of a watch's objects, one call at a time. It must not change them.
type Handler[T runtime.Object] struct {
	Changed func(T)
	// Removed gets the object's last known state.
	Removed func(T)
	// Synced is called once, when the objects that existed at the start have been passed to Changed.
	Synced func()
	// Health gets each error, and nil each time that the watch is established.
	Health func(error)
}

// WatchNode follows one Node until ctx ends.
func (c *Client) WatchNode(ctx context.Context, name string, handler Handler[*corev1.Node]) {
	c.follow(ctx, "/api/v1/nodes", "metadata.name="+name, &corev1.Node{}, handler, func(node *corev1.Node) {
		node.Status.Images = nil
	})
}

// WatchPods follows a node's pods until ctx ends.
func (c *Client) WatchPods(ctx context.Context, node string, handler Handler[*corev1.Pod]) {
	c.follow(ctx, "/api/v1/pods", "spec.nodeName="+node, &corev1.Pod{}, handler, slim)
}

// WatchBudgets follows a namespace's PodDisruptionBudgets until ctx ends.
func (c *Client) WatchBudgets(ctx context.Context, namespace string, handler Handler[*policyv1.PodDisruptionBudget]) {
	path := "/apis/policy/v1/namespaces/" + namespace + "/poddisruptionbudgets"
	c.follow(ctx, path, "", &policyv1.PodDisruptionBudget{}, handler, func(budget *policyv1.PodDisruptionBudget) {
		budget.ManagedFields, budget.Annotations = nil, nil
	})
}

// WatchDrill follows the Drill of one node until ctx ends.
func (c *Client) WatchDrill(ctx context.Context, node string, handler Handler[*v1alpha1.Drill]) {
	c.follow(ctx, v1alpha1.DrillsPath, "metadata.name="+node, &v1alpha1.Drill{}, handler, dropManagedFields)
}

// WatchAgentState follows the metadata of one node's AgentState until ctx ends.
func (c *Client) WatchAgentState(ctx context.Context, node string, handler Handler[*metav1.PartialObjectMetadata]) {
	c.follow(ctx, v1alpha1.AgentStatesPath, "metadata.name="+node, &metav1.PartialObjectMetadata{}, handler, dropManagedFields)
}

// WatchSurgeGrant follows the binding that deploy/policy.yaml ends with, until ctx ends.
func (c *Client) WatchSurgeGrant(ctx context.Context, handler Handler[*metav1.PartialObjectMetadata]) {
	c.follow(ctx, "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings", "metadata.name=lastcall-surge",
		&metav1.PartialObjectMetadata{}, handler, dropManagedFields)
}

func dropManagedFields[T object](item T) { item.SetManagedFields(nil) }

// slim drops what is large or secret and of no use here, before it is cached.
func slim(pod *corev1.Pod) {
	pod.ManagedFields = nil
	delete(pod.Annotations, corev1.LastAppliedConfigAnnotation)
	for _, containers := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i := range containers {
			c := &containers[i]
			c.Env, c.EnvFrom, c.Command, c.Args, c.VolumeMounts = nil, nil, nil, nil, nil
		}
	}
}

type object interface {
	runtime.Object
	metav1.Object
}

func (c *Client) follow[T object](ctx context.Context, path, selector string, example T, handler Handler[T], trim func(T)) {
	_, partial := object(example).(*metav1.PartialObjectMetadata)
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ObjectType:    example,
		ListerWatcher: c.listWatch(path, selector, partial, handler.Health),
		Transform: func(item any) (any, error) {
			if typed, ok := item.(T); ok {
				trim(typed)
			}
			return item, nil
		},
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc: func(item any) { handler.Changed(item.(T)) },
			UpdateFunc: func(before, after any) {
				// A new listing can show another object under the same name.
				if before.(T).GetUID() != after.(T).GetUID() {
					handler.Removed(before.(T))
				}
				handler.Changed(after.(T))
			},
			DeleteFunc: func(item any) {
				if missed, ok := item.(cache.DeletedFinalStateUnknown); ok {
					item = missed.Obj
				}
				handler.Removed(item.(T))
			},
		},
	})
	if handler.Synced != nil {
		go func() {
			select {
			case <-informer.HasSyncedChecker().Done():
				handler.Synced()
			case <-ctx.Done():
			}
		}()
	}
	informer.RunWithContext(ctx)
}
