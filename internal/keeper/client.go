package keeper

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/lastcall-dev/lastcall/api/v1alpha1"
	"github.com/lastcall-dev/lastcall/internal/kube"
	"github.com/lastcall-dev/lastcall/internal/report"
)

const requestTimeout = 10 * time.Second

// client is the real cluster.
type client struct {
	*serverClock
	*kube.Client
	typed kubernetes.Interface
	// index has no timeout, which would cut its watch.
	index metadata.ResourceInterface
}

func newClient(config *rest.Config) (*client, error) {
	c := &client{serverClock: newServerClock()}
	config = rest.CopyConfig(config)
	// The keeper sends one request at a time.
	config.QPS, config.UserAgent = -1, name
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return datedTransport{next, c.serverClock} })
	index, err := metadata.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	c.index, config.Timeout = index.Resource(v1alpha1.Reclaims), requestTimeout
	if c.Client, err = kube.New(config); err != nil {
		return nil, err
	}
	c.typed, err = kubernetes.NewForConfig(config)
	return c, err
}

func (c *client) clusterID(ctx context.Context) (string, error) {
	namespace, err := c.typed.CoreV1().Namespaces().Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{})
	if err != nil {
		return "", err
	}
	id, _, _ := strings.Cut(string(namespace.UID), "-")
	return id, nil
}

func (c *client) reclaim(ctx context.Context, name string) ([]byte, error) {
	result := c.typed.CoreV1().RESTClient().Get().AbsPath(v1alpha1.ReclaimsPath, name).SetHeader("Accept", runtime.ContentTypeJSON).Do(ctx)
	body, _ := result.Raw() // Error has the same error, with the server's words.
	return body, result.Error()
}

// writeStatus patches, so that it cannot conflict with the agent's writes.
func (c *client) writeStatus(ctx context.Context, name string, uid types.UID, status []byte) error {
	patch := fmt.Appendf(nil, `[{"op":"test","path":"/metadata/uid","value":%q},{"op":"add","path":"/status","value":%s}]`, uid, status)
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	_, err := c.index.Patch(ctx, name, types.JSONPatchType, patch, metav1.PatchOptions{}, "status")
	return err
}

func (c *client) remove(ctx context.Context, name string, uid types.UID) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return c.index.Delete(ctx, name, *metav1.NewPreconditionDeleteOptions(string(uid)))
}

func (c *client) node(ctx context.Context, name string) (*corev1.Node, error) {
	return c.typed.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
}

func (c *client) getNodeLease(ctx context.Context, name string) (*coordinationv1.Lease, error) {
	return c.typed.CoordinationV1().Leases(corev1.NamespaceNodeLease).Get(ctx, name, metav1.GetOptions{})
}

// replicas reads the scale subresource, which shows nothing of the workload's pod template.
func (c *client) replicas(ctx context.Context, w report.Workload) (wanted int32, pods []corev1.Pod, err error) {
	var scale autoscalingv1.Scale
	err = c.typed.AppsV1().RESTClient().Get().Namespace(w.Namespace).Resource(strings.ToLower(w.Kind) + "s").Name(w.Name).
		SubResource("scale").Do(ctx).Into(&scale)
	if err != nil {
		return 0, nil, err
	}
	list, err := c.typed.CoreV1().Pods(w.Namespace).List(ctx, metav1.ListOptions{LabelSelector: scale.Status.Selector, ResourceVersion: "0"})
	if err != nil {
		return 0, nil, err
	}
	return scale.Spec.Replicas, list.Items, nil
}
