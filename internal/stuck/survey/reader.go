// Package survey reads from a cluster what package stuck needs to answer a question.
package survey

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lastcall-dev/lastcall/api/v1alpha1"
	"github.com/lastcall-dev/lastcall/internal/listing"
	"github.com/lastcall-dev/lastcall/internal/stuck"
)

const (
	parallelReads = 8
	// nodesPerQuery keeps a selector well within the length of a URL.
	nodesPerQuery = 50
)

// reader fills one snapshot from many requests.
type reader struct {
	client *listing.Client
	// mu guards the snapshot while reads run.
	mu sync.Mutex
	*stuck.Snapshot
}

type read func(context.Context) error

func newReader(client *listing.Client) *reader {
	return &reader{client: client, Snapshot: stuck.NewSnapshot()}
}

// run does the reads side by side. A kind that cannot be read is noted, and stops nothing.
func (r *reader) run(ctx context.Context, reads ...read) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelReads)
	for _, do := range reads {
		group.Go(func() error {
			err := do(ctx)
			unseen, ok := errors.AsType[*listing.Unseen](err)
			if !ok {
				return err
			}
			// A kind that does not exist has no objects.
			if unseen.Reason != listing.NotServed {
				r.mu.Lock()
				defer r.mu.Unlock()
				r.Unseen = append(r.Unseen, unseen)
			}
			return nil
		})
	}
	return group.Wait()
}

func (r *reader) locked[T any](add func(*T)) func(*T) {
	return func(object *T) {
		r.mu.Lock()
		defer r.mu.Unlock()
		add(object)
	}
}

func (r *reader) list[T any](q listing.Query, add func(*T)) read {
	return func(ctx context.Context) error { return r.client.Each(ctx, q, r.locked(add)) }
}

func (r *reader) get[T any](q listing.Query, name string, add func(*T)) read {
	return func(ctx context.Context) error {
		object, err := r.client.Get[T](ctx, q, name)
		if object != nil {
			r.locked(add)(object)
		}
		return err
	}
}

func in(namespace string, k stuck.Kind) listing.Query {
	return listing.Query{Resource: k.Resource, Namespace: namespace}
}

func (r *reader) metadata(namespace string, k stuck.Kind) read {
	return r.list(in(namespace, k), func(object *metav1.PartialObjectMetadata) { r.Add(k, &object.ObjectMeta) })
}

func (r *reader) warnings(namespace, reason string) read {
	events := corev1.SchemeGroupVersion.WithResource("events")
	return r.list(listing.Query{Resource: events, Namespace: namespace, Fields: "reason=" + reason}, r.AddWarning)
}

func (r *reader) reclaimsOf(nodes []string) (reads []read) {
	for some := range slices.Chunk(nodes, nodesPerQuery) {
		var values []string
		for _, node := range some {
			values = append(values, v1alpha1.NodeLabelValue(node))
		}
		selector := fmt.Sprintf("%s in (%s)", v1alpha1.NodeLabel, strings.Join(values, ","))
		reads = append(reads, r.list(listing.Query{Resource: v1alpha1.Reclaims, Labels: selector}, r.AddReclaim))
	}
	return reads
}
