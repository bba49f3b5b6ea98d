// Package drill is the plugin's side of a drill: it creates and deletes the
// Drill, and finds the record that the node's agent opens for it.
package drill

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/lastcall-dev/lastcall/api/v1alpha1"
	"github.com/lastcall-dev/lastcall/internal/kube"
	"github.com/lastcall-dev/lastcall/internal/listing"
	"github.com/lastcall-dev/lastcall/internal/report/source"
)

// Client works on one cluster. Its errors are sentences that say what to do.
type Client struct {
	rest    *rest.RESTClient
	reader  *listing.Client
	Records source.Cluster
}

// New sends no request.
func New(reader *listing.Client) (*Client, error) {
	client, err := rest.UnversionedRESTClientFor(dynamic.ConfigFor(reader.Config))
	return &Client{rest: client, reader: reader, Records: source.Cluster{Client: reader}}, err
}

// Start creates the Drill, in place of one that is over. From then on the agent needs nothing more of the caller.
func (c *Client) Start(ctx context.Context, node *corev1.Node, window time.Duration) (*v1alpha1.Drill, error) {
	leftover, err := c.Vacant(ctx, node.Name)
	if err == nil && leftover != nil {
		err = c.Stop(ctx, leftover)
	}
	if err != nil {
		return nil, err
	}
	drill := &v1alpha1.Drill{
		APIVersion: v1alpha1.Drills.GroupVersion().String(), Kind: v1alpha1.DrillKind,
		ObjectMeta: kube.OwnedByNode(node.Name, node.UID),
		Spec:       v1alpha1.DrillSpec{NodeUID: node.UID, WindowSeconds: int64(window.Seconds())},
	}
	body, err := json.Marshal(drill)
	if err != nil {
		return nil, err
	}
	result := c.rest.Post().AbsPath(v1alpha1.DrillsPath).Body(body).Do(ctx)
	if err := result.Error(); err != nil {
		return nil, explain("create", node.Name, err)
	}
	if body, err = result.Raw(); err == nil {
		err = json.Unmarshal(body, drill)
	}
	return drill, err
}

// Stop deletes that Drill, if it is still there, and no later one. The agent ends it if it is running.
func (c *Client) Stop(ctx context.Context, drill *v1alpha1.Drill) error {
	options := fmt.Appendf(nil, `{"apiVersion":"v1","kind":"DeleteOptions","preconditions":{"uid":%q}}`, drill.UID)
	err := c.rest.Delete().AbsPath(v1alpha1.DrillsPath, drill.Name).Body(options).Do(ctx).Error()
	if err == nil || apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
		return nil
	}
	return explain("delete", drill.Name, err)
}

const askForRole = "ask to be bound to the ClusterRole lastcall-drill"

func explain(verb, node string, err error) error {
	resource := v1alpha1.Drills.GroupResource()
	switch {
	case apierrors.IsNotFound(err):
		return fmt.Errorf("this cluster has no %s CRD: install lastcall with `kubectl apply -f deploy/daemonset.yaml`", resource)
	case apierrors.IsForbidden(err):
		return fmt.Errorf("you may not %s %s (%w): %s", verb, resource, err, askForRole)
	case apierrors.IsAlreadyExists(err):
		return errTaken(node)
	default:
		return fmt.Errorf("cannot %s the Drill of %s: %w", verb, node, err)
	}
}

func errTaken(node string) error {
	return fmt.Errorf("%s has a drill already: follow it with `kubectl lastcall report %[1]s --watch`, or end it with `kubectl delete drill %[1]s`", node)
}

func (c *Client) get[T any](ctx context.Context, query listing.Query, name string) (*T, error) {
	object, err := c.reader.Get[T](ctx, query, name)
	if unseen, ok := errors.AsType[*listing.Unseen](err); ok && unseen.Reason == listing.Forbidden {
		err = fmt.Errorf("%w: %s", err, askForRole)
	}
	return object, err
}
