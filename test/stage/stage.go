// Package stage sets up nodes and workloads on the lab, for the tests, the demo and the benchmark.
package stage

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lastcall-dev/lastcall/internal/kube"
	"github.com/lastcall-dev/lastcall/test/lab"
)

// poolLabel keeps a stage's pods on its own nodes.
const poolLabel = "pool"

// Stage is a namespace with nodes of its own, so that many can share a cluster.
type Stage struct {
	*lab.Cluster
	Name string
}

// New makes the namespace. Its name also begins the name of each node and workload.
func New(ctx context.Context, cluster *lab.Cluster, name string) (*Stage, error) {
	s := &Stage{Cluster: cluster, Name: name}
	namespace := &corev1.Namespace{Name: name}
	if _, err := s.Client.CoreV1().Namespaces().Create(ctx, namespace, metav1.CreateOptions{}); err != nil {
		return nil, err
	}
	return s, Until(ctx, time.Minute, func() error {
		_, err := s.Client.CoreV1().ServiceAccounts(name).Get(ctx, "default", metav1.GetOptions{})
		return err
	})
}

// Node adds a node to the stage's pool.
func (s *Stage) Node(ctx context.Context, options lab.NodeOptions) (*lab.Node, error) {
	labels := map[string]string{poolLabel: s.Name}
	maps.Copy(labels, options.Labels)
	options.Name, options.Labels = s.Name+"-"+options.Name, labels
	return s.AddNode(ctx, options)
}

// Agent returns the agent's pod on a node.
func (s *Stage) Agent(ctx context.Context, node *lab.Node) (*corev1.Pod, error) {
	pods, err := s.Client.CoreV1().Pods("lastcall").List(ctx,
		metav1.ListOptions{FieldSelector: "spec.nodeName=" + node.Name, LabelSelector: "app.kubernetes.io/component=agent"})
	if err != nil {
		return nil, err
	}
	if len(pods.Items) != 1 {
		return nil, fmt.Errorf("%s has %d agents", node.Name, len(pods.Items))
	}
	return &pods.Items[0], nil
}

// AwaitAgent waits until a node's agent is Ready.
func (s *Stage) AwaitAgent(ctx context.Context, node *lab.Node) error {
	return Until(ctx, 2*time.Minute, func() error {
		pod, err := s.Agent(ctx, node)
		if err == nil && (!kube.Ready(pod) || pod.DeletionTimestamp != nil) {
			err = fmt.Errorf("the agent on %s is not Ready: %+v", node.Name, pod.Status.ContainerStatuses)
		}
		return err
	})
}

// Until calls check until it returns nil, and after limit returns its last error.
func Until(ctx context.Context, limit time.Duration, check func() error) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	for {
		err := check()
		if err == nil {
			return nil
		}
		select {
		case <-time.After(300 * time.Millisecond):
		case <-ctx.Done():
			return errors.Join(err, ctx.Err())
		}
	}
}
