package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lastcall-dev/lastcall/test/lab/internal/sandbox"
)

// NodeOptions configures a node. The zero value is an AWS spot instance with a name of the lab's choosing.
type NodeOptions struct {
	Name          string
	Cloud         Cloud
	ProviderID    string // replaces the one that Cloud would give
	Labels        map[string]string
	KubeletConfig string // YAML whose top-level fields replace the lab's
	NoMetadata    bool   // leaves the port of MetadataURL free for another mock
}

// Node is a machine of the cluster.
type Node struct {
	Name, IP, InstanceID string
	Dir                  string // holds its logs, its /var/lib as var-lib/, and its other files as disk/
	Metadata             *Metadata

	cluster *Cluster
	number  int
	network *sandbox.Network
	machine atomic.Pointer[sandbox.Machine] // the latest boot
	removed atomic.Bool

	images struct {
		sync.Mutex
		imported int // how many of the cluster's archives
	}
}

// AddNode boots a new node, and returns when it is Ready and its Services work.
func (c *Cluster) AddNode(ctx context.Context, options NodeOptions) (*Node, error) {
	n, err := c.reserveNode(options)
	if err != nil {
		return nil, err
	}
	if err := n.start(ctx, options); err != nil {
		return nil, errors.Join(fmt.Errorf("add node %s: %w", n.Name, err), n.Remove())
	}
	return n, nil
}

func (c *Cluster) reserveNode(options NodeOptions) (*Node, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	number := firstNodeHost + len(c.nodes)
	name := cmp.Or(options.Name, fmt.Sprintf("node%d", len(c.nodes)+1))
	profile, known := cloudProfiles[options.Cloud]
	switch {
	case !known:
		return nil, fmt.Errorf("the lab has no cloud %d: use one such as lab.AWS", options.Cloud)
	case number > lastNodeHost:
		return nil, fmt.Errorf("this cluster has used all its %d node addresses: start another", len(c.nodes))
	case len(content.IsDNS1123Label(name)) > 0:
		return nil, fmt.Errorf("%q cannot name a node: use at most 63 lower-case letters, digits and hyphens", name)
	case slices.ContainsFunc(c.nodes, func(n *Node) bool { return n.Name == name && !n.removed.Load() }):
		return nil, fmt.Errorf("the cluster already has a node %s: remove it or choose another name", name)
	}
	network, err := sandbox.NewNetwork()
	if err != nil {
		return nil, err
	}
	n := &Node{
		Name: name, IP: fmt.Sprintf("10.77.0.%d", number), InstanceID: profile.instanceID(number),
		Dir: c.path(fmt.Sprintf("nodes/%s.%d", name, number)), cluster: c, number: number, network: network,
	}
	n.Metadata = newMetadata(options.Cloud, n.InstanceID)
	c.nodes = append(c.nodes, n)
	return n, nil
}

func (n *Node) start(ctx context.Context, options NodeOptions) error {
	profile := cloudProfiles[options.Cloud]
	labels := map[string]string{
		corev1.LabelTopologyRegion:     profile.region,
		corev1.LabelTopologyZone:       profile.zone,
		corev1.LabelInstanceTypeStable: profile.instanceType,
	}
	maps.Copy(labels, options.Labels)
	options.Labels = labels
	options.ProviderID = cmp.Or(options.ProviderID, profile.providerPrefix+n.InstanceID)
	if err := errors.Join(n.connect(ctx), n.writeDisk(options)); err != nil {
		return err
	}
	if !options.NoMetadata {
		listener, err := n.network.Listen(metadataAddress)
		if err != nil {
			return err
		}
		n.Metadata.serve(listener)
	}
	return n.Boot(ctx)
}

// Command prepares a program that runs inside the node and dies with it. Its PATH has crictl, ctr,
// systemctl and amazon-ec2-metadata-mock, which must always be given "-n 127.0.0.1".
func (n *Node) Command(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := n.machine.Load().Command(ctx, name, args...)
	cmd.Env = []string{"PATH=" + n.searchPath(), "HOME=/root", "CONTAINERD_SUPPRESS_DEPRECATION_WARNINGS=1"}
	return cmd
}

func (n *Node) run(ctx context.Context, command ...string) error {
	_, err := output(n.Command(ctx, command[0], command[1:]...), n.Name+": "+strings.Join(command, " "))
	return err
}

func (n *Node) searchPath() string {
	return strings.Join(n.cluster.tools.Path, ":") + ":/usr/sbin:/usr/bin"
}

func (n *Node) path(name string) string { return filepath.Join(n.Dir, name) }

// Remove cuts the power, deletes the Node object, and frees the name and the container images.
// The logs stay in Dir.
func (n *Node) Remove() error {
	if n.removed.Swap(true) {
		return nil
	}
	if n.machine.Load() != nil {
		n.PowerOff()
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	err := n.cluster.Client.CoreV1().Nodes().Delete(ctx, n.Name, metav1.DeleteOptions{})
	if apierrors.IsNotFound(err) {
		err = nil
	}
	return errors.Join(err, n.Metadata.close(), os.RemoveAll(n.path("var-lib/containerd")))
}
