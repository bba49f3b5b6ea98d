package source

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lastcall-dev/lastcall/api/v1alpha1"
	"github.com/lastcall-dev/lastcall/internal/listing"
	"github.com/lastcall-dev/lastcall/internal/report"
	"github.com/lastcall-dev/lastcall/internal/verdict"
	"github.com/lastcall-dev/lastcall/reclaim"
)

const parallelReads = 8

var reclaims = listing.Query{Resource: v1alpha1.Reclaims}

// Cluster reads Reclaims from an API server, and Nodes and their Leases if it may.
type Cluster struct{ Client *listing.Client }

// Index implements Source. It lists only metadata, since a record is up to 1 MiB.
func (c Cluster) Index(ctx context.Context) (index Index, err error) {
	err = c.Client.Each(ctx, reclaims, func(item *metav1.PartialObjectMetadata) {
		// An object is created late if its record waited on the node's disk, or was restored from a backup.
		opened, err := v1alpha1.OpenedAt(item.Name)
		if err != nil {
			opened = item.CreationTimestamp.Time
		}
		index = append(index, Entry{Name: item.Name, Node: item.Labels[v1alpha1.NodeLabel], Opened: opened})
	})
	if err != nil {
		return nil, explain(err)
	}
	return index.sorted(), nil
}

// Load implements Source.
func (c Cluster) Load(ctx context.Context, entries Index) ([]report.Case, error) {
	cases := make([]report.Case, len(entries))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelReads)
	for i, e := range entries {
		group.Go(func() error {
			// A slow reply must not count as the agent's silence.
			asked := time.Now()
			object, err := c.Client.Get[v1alpha1.Reclaim](ctx, reclaims, e.Name)
			if object == nil {
				return explain(err)
			}
			if err := Admit(object); err != nil {
				return fmt.Errorf("%w: remove it with `kubectl delete reclaim %s`", err, e.Name)
			}
			cases[i] = buildCase(object, c.readNodeEvidence(ctx, &object.Record), asked)
			return nil
		})
	}
	err := group.Wait()
	return slices.DeleteFunc(cases, func(c report.Case) bool { return c.Record == nil }), err
}

// NotFound implements Source.
func (c Cluster) NotFound(ctx context.Context, name string) error {
	const hint = "run `kubectl lastcall report` to list the reclaims that there are"
	if node, _ := c.node(ctx, name); node != nil {
		return fmt.Errorf("node %s %w: %s", name, ErrNoReclaimYet, hint)
	}
	return fmt.Errorf("no reclaim has the name %q or belongs to a node of that name: %s", name, hint)
}

func (c Cluster) readNodeEvidence(ctx context.Context, r *reclaim.Record) verdict.NodeEvidence {
	if r.End != nil {
		return verdict.NodeEvidence{}
	}
	node, err := c.node(ctx, r.Node.Name)
	switch {
	case err != nil:
		return verdict.NodeEvidence{}
	case node == nil:
		return BuildNodeEvidence(r, nil, nil)
	}
	// Without the Lease, the outcome says what is unconfirmed.
	lease, _ := c.Client.Get[coordinationv1.Lease](ctx, listing.NodeLeases, r.Node.Name)
	return BuildNodeEvidence(r, node, lease)
}

func (c Cluster) node(ctx context.Context, name string) (*corev1.Node, error) {
	return c.Client.Get[corev1.Node](ctx, listing.Query{Resource: corev1.SchemeGroupVersion.WithResource("nodes")}, name)
}

// explain adds what to do about a failed read of Reclaims.
func explain(err error) error {
	switch unseen, only := errors.AsType[*listing.Unseen](err); {
	case !only:
		return err
	case unseen.Reason == listing.NotServed:
		return fmt.Errorf("%w CRD: install lastcall with `kubectl apply -f deploy/daemonset.yaml`, or pick another cluster with --context", err)
	case unseen.Reason == listing.Forbidden:
		return fmt.Errorf("you are not allowed to read reclaims: ask for a ClusterRole with get and list on %s", unseen.Resource)
	default:
		return fmt.Errorf("the reclaims cannot be read (%s): try again, and check that this plugin is as new as the agent", unseen.Message)
	}
}
