package lab

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"uuid"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lastcall-dev/lastcall/test/lab/internal/sandbox"
)

// PowerOff cuts the power: the node falls silent and every process on it ends at once.
func (n *Node) PowerOff() {
	// The link goes first, or the kernel would politely close the node's connections.
	n.SetLink(false)
	n.machine.Load().Kill()
}

// Shutdown begins an orderly shutdown through logind, as the power button does. Off tells when it is over.
func (n *Node) Shutdown(ctx context.Context) error {
	off := n.Off()
	err := n.run(ctx, "busctl", "call", "org.freedesktop.login1", "/org/freedesktop/login1",
		"org.freedesktop.login1.Manager", "PowerOff", "b", "false")
	select {
	case <-off: // A quick shutdown takes the command with it.
		return nil
	default:
		return err
	}
}

// Off is closed when the init of the node's current boot has exited.
func (n *Node) Off() <-chan struct{} { return n.machine.Load().Off() }

// Boot starts a node that is off, with its disk as it was and its link up, and returns when it is Ready.
func (n *Node) Boot(ctx context.Context) error {
	if previous := n.machine.Load(); n.removed.Load() || previous != nil && !previous.IsOff() {
		return fmt.Errorf("node %s is running or removed: only a node that is off can boot", n.Name)
	}
	bootID := uuid.NewV4().String()
	if err := n.startRuntime(ctx, bootID); err != nil {
		return err
	}
	// The kubelet starts only now, so that no pod waits out a back-off for a missing image.
	if err := errors.Join(n.importImages(ctx), n.run(ctx, "systemctl", "start", "kubelet")); err != nil {
		return err
	}
	err := await(ctx, "node "+n.Name, n.path("kubelet.log"), func(ctx context.Context) error { return n.ready(ctx, bootID) })
	if err != nil {
		return err
	}
	return awaitKubeProxy(ctx, n.network, n.path("kube-proxy.log"))
}

func (n *Node) startRuntime(ctx context.Context, bootID string) error {
	// An import must not meet a machine whose runtime is not yet up.
	n.images.Lock()
	defer n.images.Unlock()
	c := n.cluster
	n.SetLink(true)
	binds := []sandbox.Bind{
		// containerd's overlays cannot lie on the root, which is an overlay itself.
		{Source: n.path("var-lib"), Target: "/var/lib"},
	}
	for _, folder := range c.tools.Folders {
		binds = append(binds, sandbox.Bind{Source: folder, Target: folder, ReadOnly: true})
	}
	machine, err := c.sandbox.Boot(n.network, sandbox.MachineSpec{
		Hostname: n.Name, BootID: bootID, Image: c.tools.NodeRoot, Dir: n.Dir,
		Binds: append(binds, sandbox.Bind{Source: c.Dir, Target: c.Dir}, sandbox.Bind{Source: c.path("notes"), Target: NotesDir}),
	})
	if err != nil {
		return err
	}
	n.machine.Store(machine)
	return await(ctx, "containerd on "+n.Name, n.path("containerd.log"), func(ctx context.Context) error {
		return n.run(ctx, "systemctl", "start", "containerd")
	})
}

func (n *Node) ready(ctx context.Context, bootID string) error {
	node, err := n.cluster.Client.CoreV1().Nodes().Get(ctx, n.Name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	isReady := func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	}
	if node.Status.NodeInfo.BootID != bootID || !slices.ContainsFunc(node.Status.Conditions, isReady) {
		return errors.New("it is not Ready")
	}
	for _, taint := range node.Spec.Taints {
		if taint.Key == corev1.TaintNodeNotReady || taint.Key == corev1.TaintNodeUnreachable {
			return fmt.Errorf("it is still tainted %s", taint.Key)
		}
	}
	return nil
}
