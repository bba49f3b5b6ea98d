package stuck

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

type node struct {
	*object
	providerID   string
	ready        corev1.NodeCondition
	outOfService bool
	bootID       string
}

func newNode(o *object, from *corev1.Node) *node {
	n := &node{object: o, providerID: from.Spec.ProviderID, bootID: from.Status.NodeInfo.BootID}
	n.outOfService = slices.ContainsFunc(from.Spec.Taints, func(t corev1.Taint) bool {
		return t.Key == corev1.TaintNodeOutOfService && t.Effect == corev1.TaintEffectNoExecute
	})
	for _, c := range from.Status.Conditions {
		if c.Type == corev1.NodeReady {
			n.ready = c
		}
	}
	return n
}

type nodeState int

// A node that says it is not Ready is alive: only silence makes it nodeDown.
const (
	nodeUnseen nodeState = iota
	nodeAlive
	nodeDown
	nodeDeleted
)

// nodeLease is the kubelet's last renewal of its Lease, on the node's clock.
type nodeLease struct {
	renewedAt time.Time
	interval  time.Duration
}

// findSilence returns when the node was last alive, and whether it has fallen silent since.
// The node controller takes about 50 s to mark it unreachable, and its pods look Ready until then.
func (t *tracer) findSilence(n *node) (lastAliveAt time.Time, isSilent bool) {
	if t.isReportedDead(n) {
		return t.DeadNode.LastAliveAt, true
	}
	lease, hasLease := t.leases[n.Name]
	// Two intervals allow for a difference between the node's clock and this one.
	return lease.renewedAt, n.isUnreachable() || (hasLease && t.now.Sub(lease.renewedAt) > 2*lease.interval)
}

func (t *tracer) isReportedDead(n *node) bool {
	dead := t.DeadNode
	return dead != nil && dead.UID == string(n.uid) && (dead.BootID == "" || dead.BootID == n.bootID)
}

func (n *node) isUnreachable() bool { return n.ready.Status == corev1.ConditionUnknown }

func (t *tracer) nodeNamed(name string) (*node, nodeState) {
	switch n := t.nodes[name]; {
	case n != nil:
		if _, isSilent := t.findSilence(n); isSilent {
			return n, nodeDown
		}
		return n, nodeAlive
	case name == "" || !t.saw(Nodes) || t.OnlyNode != "" && t.OnlyNode != name:
		return nil, nodeUnseen
	default:
		return nil, nodeDeleted
	}
}

func (t *tracer) nodeHolds(n *node) []Hold {
	if _, state := t.nodeNamed(n.Name); state != nodeDown {
		return nil
	}
	h := Hold{Cause: NodeDown, State: Stuck, Who: "the administrator of node " + n.Name}
	format := func(at time.Time) string { return at.In(t.now.Location()).Format(time.DateTime + " MST") }
	if lastAliveAt, _ := t.findSilence(n); lastAliveAt.IsZero() {
		h.Why = "Its kubelet has been silent since before " + format(n.ready.LastTransitionTime.Time) + "."
	} else {
		h.Why = "Its kubelet has been silent since " + format(lastAliveAt) + "."
	}
	if !n.isUnreachable() {
		h.Why += " The node controller has not marked it unreachable yet, so its pods still look Ready and stay in their Services."
		if !t.isReportedDead(n) {
			h.State = Unknown
		}
	}
	if n.outOfService {
		h.State, h.Who = Waiting, "nobody, if kube-controller-manager is running"
		h.Why += " It is marked out of service, so its pods are being removed and its volumes detached."
		h.Next = []Step{{"Watch its pods go. One that tolerates the taint has to be deleted.", t.Kubectl("get", "pods", "-A", "-w", "--field-selector=spec.nodeName="+n.Name)}}
		return []Hold{h}
	}
	machine := "the machine"
	if n.providerID != "" {
		machine += " " + n.providerID
	}
	h.Next = []Step{{
		"Make sure that " + machine + " is off or gone, and not just cut off. Only then mark it out of service, " +
			"which removes its pods and detaches its volumes. Take the taint off if it returns.",
		t.Kubectl("taint", "node", n.Name, corev1.TaintNodeOutOfService+"=nodeshutdown:NoExecute"),
	}}
	return []Hold{h}
}
