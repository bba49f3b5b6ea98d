// Package listing reads every object of a kind from a cluster of any size. It holds two pages
// at a time, and the caller keeps what it needs of each object.
package listing

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"path"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
)

const pageSize = "500"

// Client lists from one API server. It may be used concurrently.
type Client struct {
	// Config is for the requests that a Client does not make.
	Config *rest.Config

	rest     *rest.RESTClient
	progress *Progress
}

// New sends no request. progress may be nil.
func New(config *rest.Config, progress *Progress) (*Client, error) {
	config = rest.CopyConfig(config)
	config.QPS = -1
	config.NegotiatedSerializer = scheme.Codecs.WithoutConversion()
	// Listing a deprecated kind is no reason to warn someone who never named it.
	config.WarningHandlerWithContext = rest.NoWarnings{}
	if config.UserAgent == "" {
		config.UserAgent = rest.DefaultKubernetesUserAgent()
	}
	client, err := rest.UnversionedRESTClientFor(config)
	if err != nil {
		return nil, err
	}
	return &Client{Config: config, rest: client, progress: progress}, nil
}

// Query chooses objects. With only Resource set, it chooses all of them.
type Query struct {
	Resource  schema.GroupVersionResource
	Namespace string
	// Labels and Fields are selectors.
	Labels, Fields string
}

// NodeLeases selects the Leases that kubelets renew, which have their Nodes' names.
var NodeLeases = Query{Resource: schema.GroupVersionResource{Group: "coordination.k8s.io", Version: "v1", Resource: "leases"}, Namespace: "kube-node-lease"}

// Each calls visit with every object in turn, from one goroutine. visit may keep the object.
// T is the kind's Go type, or metav1.PartialObjectMetadata for the metadata of any kind.
//
// The error is an *Unseen if only this kind cannot be read, perhaps after some visits. Any other
// error is a sentence about the whole cluster that says what to do.
func (c *Client) Each[T any](ctx context.Context, q Query, visit func(*T)) error {
	pages := make(chan page[T])
	group, ctx := errgroup.WithContext(ctx)
	// The server prepares a page while the one before it is decoded.
	group.Go(func() error {
		defer close(pages)
		for next := ""; ; {
			p, err := c.fetchPage[T](ctx, q, next)
			if err != nil {
				return err
			}
			select {
			case pages <- p:
			case <-ctx.Done():
				return ctx.Err()
			}
			if next = p.next; next == "" {
				return nil
			}
		}
	})
	group.Go(func() error {
		for p := range pages {
			if err := p.each(visit); err != nil {
				return err
			}
			c.progress.add(q.Resource.Resource, p.len())
		}
		return nil
	})
	return c.explain(q, "list", group.Wait())
}

// Get reads one object, and returns nil if there is none of that name. Its errors are those of Each.
func (c *Client) Get[T any](ctx context.Context, q Query, name string) (*T, error) {
	body, err := read(ctx, c.request(q).Name(name).SetHeader("Accept", runtime.ContentTypeJSON))
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	object := new(T)
	if err == nil {
		err = json.Unmarshal(body, object)
	}
	if err != nil {
		return nil, c.explain(q, "get", err)
	}
	return object, nil
}

func (c *Client) fetchPage[T any](ctx context.Context, q Query, next string) (page[T], error) {
	request := c.request(q).SetHeader("Accept", accept[T]()).Param("limit", pageSize)
	for name, value := range map[string]string{"continue": next, "labelSelector": q.Labels, "fieldSelector": q.Fields} {
		if value != "" {
			request.Param(name, value)
		}
	}
	body, err := read(ctx, request)
	if failed, ok := errors.AsType[*apierrors.StatusError](err); ok && failed.ErrStatus.Code == http.StatusGone {
		// The snapshot was compacted. The server offers the rest from a newer one.
		if newer := failed.ErrStatus.Continue; newer != "" && newer != next {
			return c.fetchPage[T](ctx, q, newer)
		}
	}
	if err != nil {
		return page[T]{}, err
	}
	return parsePage[T](body)
}

func (c *Client) request(q Query) *rest.Request {
	root := path.Join("/apis", q.Resource.Group)
	if q.Resource.Group == "" {
		root = "/api"
	}
	return c.rest.Get().AbsPath(root, q.Resource.Version).NamespaceIfScoped(q.Namespace, q.Namespace != "").Resource(q.Resource.Resource)
}

func read(ctx context.Context, request *rest.Request) ([]byte, error) {
	result := request.Do(ctx)
	// Only Error decodes the server's Status.
	if err := result.Error(); err != nil {
		return nil, err
	}
	return result.Raw()
}
