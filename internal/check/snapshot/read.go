package snapshot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lastcall-dev/lastcall/api/v1alpha1"
	"github.com/lastcall-dev/lastcall/internal/listing"
	"github.com/lastcall-dev/lastcall/internal/report"
	"github.com/lastcall-dev/lastcall/internal/report/source"
)

const (
	// A record is up to 1 MiB, so only the latest are read, a few at a time.
	mostReclaims = 50
	reclaimBatch = 10
)

// Read lists the whole cluster. A kind that may not be listed everywhere is listed in namespace.
// Only pods are indispensable.
func Read(ctx context.Context, client *listing.Client, namespace string) (*Cluster, error) {
	o := NewObjects()
	group, ctx := errgroup.WithContext(ctx)
	r := &reader{client: client, group: group, namespace: namespace}
	core, apps := corev1.SchemeGroupVersion, appsv1.SchemeGroupVersion
	pods := r.list(ctx, core.WithResource("pods"), namespaced, o.AddPod)
	nodes := r.list(ctx, core.WithResource("nodes"), clusterWide, o.AddNode)
	budgets := r.list(ctx, policyv1.SchemeGroupVersion.WithResource("poddisruptionbudgets"), namespaced, o.AddBudget)
	r.list(ctx, v1alpha1.AgentStates, clusterWide, o.AddAgentState)
	r.list(ctx, core.WithResource("services"), namespaced, o.AddService)
	r.list(ctx, core.WithResource("persistentvolumeclaims"), namespaced, o.AddClaim)
	sets := r.list(ctx, apps.WithResource("replicasets"), namespaced, o.AddReplicaSet)
	deployments := r.list(ctx, apps.WithResource("deployments"), namespaced, o.AddDeployment)
	r.list(ctx, apps.WithResource("statefulsets"), namespaced, o.AddStatefulSet)
	r.list(ctx, batchv1.SchemeGroupVersion.WithResource("jobs"), namespaced, o.AddJob)
	r.list(ctx, networkingv1.SchemeGroupVersion.WithResource("networkpolicies"), namespaced, o.AddPolicy)
	if err := o.readHistory(ctx, source.Cluster{Client: client}); err != nil {
		o.NoHistory = err.Error()
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if pods.extent == nowhere {
		return nil, fmt.Errorf("%w, and nothing can be predicted without them", pods.unseen)
	}
	o.NodesUnseen, o.PodsPartial = nodes.extent == nowhere, pods.extent != everywhere
	o.BudgetsUnseen, o.BudgetsPartial = budgets.extent == nowhere, budgets.extent == oneNamespace
	o.OwnersUnseen = min(sets.extent, deployments.extent) < pods.extent
	o.Unseen = slices.SortedFunc(slices.Values(r.unseen), func(a, b *listing.Unseen) int { return cmp.Compare(a.Resource, b.Resource) })
	return o.Link(), nil
}

type reader struct {
	client    *listing.Client
	group     *errgroup.Group
	namespace string

	mu     sync.Mutex
	unseen []*listing.Unseen
}

type scope bool

const (
	namespaced  scope = true
	clusterWide scope = false
)

type extent int

const (
	nowhere extent = iota
	oneNamespace
	everywhere
)

// listed is valid once the group has ended.
type listed struct {
	extent extent
	unseen *listing.Unseen
}

func (r *reader) list[T any](ctx context.Context, resource schema.GroupVersionResource, s scope, add func(*T)) *listed {
	result := &listed{extent: everywhere}
	r.group.Go(func() error {
		err := r.client.Each(ctx, listing.Query{Resource: resource}, add)
		unseen, only := errors.AsType[*listing.Unseen](err)
		if !only {
			return err
		}
		result.extent, result.unseen = nowhere, unseen
		if s == namespaced && unseen.Reason == listing.Forbidden {
			err := r.client.Each(ctx, listing.Query{Resource: resource, Namespace: r.namespace}, add)
			if result.unseen, only = errors.AsType[*listing.Unseen](err); err == nil {
				result.extent = oneNamespace
			} else if !only {
				return err
			}
		}
		// A kind that the cluster does not have hides nothing.
		if unseen.Reason != listing.NotServed {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.unseen = append(r.unseen, unseen)
		}
		return nil
	})
	return result
}

func (o *Objects) readHistory(ctx context.Context, past source.Source) error {
	index, err := past.Index(ctx)
	if err != nil {
		return err
	}
	for batch := range slices.Chunk(index[:min(len(index), mostReclaims)], reclaimBatch) {
		cases, err := past.Load(ctx, batch)
		if err != nil {
			return err
		}
		for _, judged := range report.Judge(cases) {
			o.AddReclaim(judged.Name, judged.Judgement)
		}
	}
	return nil
}
