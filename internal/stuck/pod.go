package stuck

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/lastcall-dev/lastcall/internal/kube"
)

type pod struct {
	*object
	node   string
	phase  corev1.PodPhase
	claims []Ref
	// ofNode marks a DaemonSet's or a mirror pod, which nothing would replace elsewhere.
	ofNode       bool
	releasedHash string
	// stopping is set only while the kubelet has its part to do.
	stopping *stopping
}

func newPod(o *object, from *corev1.Pod) *pod {
	p := &pod{object: o, node: from.Spec.NodeName, phase: from.Status.Phase, ofNode: kube.StayOf(from).BelongsToNode()}
	if kube.Released(from) {
		p.releasedHash = from.Annotations[kube.ReleasedAnnotation]
	}
	for _, v := range from.Spec.Volumes {
		switch {
		case v.PersistentVolumeClaim != nil:
			p.claims = append(p.claims, Claims.Ref(o.Namespace, v.PersistentVolumeClaim.ClaimName))
		// A pod that is as good as gone no longer protects its ephemeral claims.
		case v.Ephemeral != nil && (!o.deleting() || p.awaitsKubelet()):
			p.claims = append(p.claims, Claims.Ref(o.Namespace, o.Name+"-"+v.Name))
		}
	}
	slices.SortFunc(p.claims, Ref.compare)
	p.claims = slices.Compact(p.claims)
	if p.awaitsKubelet() {
		p.stopping = newStopping(from, o.deleted)
	}
	return p
}

// awaitsKubelet holds until the kubelet, or someone who forces it, sets the grace period to 0.
func (p *pod) awaitsKubelet() bool { return p.due.After(p.deleted) }

func (p *pod) finished() bool { return p.phase == corev1.PodSucceeded || p.phase == corev1.PodFailed }

func (t *tracer) podHolds(p *pod) []Hold {
	n, state := t.nodeNamed(p.node)
	abandoned := !p.deleting() && !p.finished() && !p.ofNode
	switch {
	case state == nodeDown && p.awaitsKubelet():
		why := "No kubelet is there to confirm that its containers have stopped."
		if owner := p.controller(); owner != nil && owner.Kind == "StatefulSet" {
			why += " Its StatefulSet makes no replacement until it is gone."
		}
		return []Hold{{Cause: KubeletGone, Why: why, WaitsFor: []*Link{t.trace(n.object)}, IfForced: t.forcedPod(p)}}
	case state == nodeDown && abandoned:
		return []Hold{{
			Cause: KubeletGone, WaitsFor: []*Link{t.trace(n.object)}, IfForced: t.forcedPod(p),
			Why: "Its node is down. Nothing deletes or replaces it until its toleration for that ends, by default after 5 minutes.",
		}}
	case state == nodeDeleted && (p.awaitsKubelet() || abandoned):
		return []Hold{{
			Cause: NodeDeleted, State: Waiting, Who: "nobody, if kube-controller-manager is running", Next: t.await(p.object),
			Why:      fmt.Sprintf("Its Node %s was deleted. The pod garbage collector removes such pods within about 80s.", p.node),
			IfForced: t.forcedPod(p),
		}}
	case p.awaitsKubelet():
		return []Hold{t.stoppingHold(p, n)}
	case p.deleting():
		return nil
	}
	if inTheWay := t.inTheWayOf(p); len(inTheWay) > 0 {
		return []Hold{{
			Cause: VolumeAttached, Why: "It cannot start, as a volume of its own is still attached to another node.",
			WaitsFor: t.attachmentChains(inTheWay),
		}}
	}
	if p.releasedHash != "" {
		return []Hold{t.surgeHold(p)}
	}
	return t.orphanHolds(p.object)
}

func (t *tracer) forcedPod(p *pod) string {
	harm := "A forced delete removes only the object. If the machine is alive, the containers may run on beside their replacements"
	var disks []string
	for _, used := range p.claims {
		disks = append(disks, t.diskOfClaim(used))
	}
	if len(disks) > 0 {
		harm += ", and write to " + strings.Join(disks, " and ") + ". It detaches nothing"
	}
	return harm + "."
}

// userLink is a pod as what holds a claim.
func (t *tracer) userLink(o *object) *Link {
	p := t.pods[o.Ref]
	if _, state := t.nodeNamed(p.node); p.deleting() || state == nodeDown && !p.finished() && !p.ofNode {
		return t.trace(o)
	}
	if l := t.userLinks[o]; l != nil {
		return l
	}
	h := Hold{Cause: UsesClaim, State: Stuck, Who: p.keeper(), Why: "It uses the claim, and nobody has deleted it."}
	advice := "If it may stop, delete it."
	switch owner := p.controller(); {
	case p.finished():
		h.Why = fmt.Sprintf("It has finished (%s), but a finished pod holds its claims for as long as it exists.", p.phase)
		advice = "Delete the finished pod. Its logs go with it."
	case owner != nil && owner.Kind == "StatefulSet":
		advice += " Its StatefulSet will make another. If a claim from its template is gone by then, that pod gets a new, empty one."
	case owner != nil:
		advice += fmt.Sprintf(" Its %s will make another, which cannot start without a claim of that name.", owner.Kind)
	}
	h.Next = []Step{{advice, t.on("delete", p.Ref)}}
	t.userLinks[o] = newLink(o, h)
	return t.userLinks[o]
}

func seconds(d time.Duration) string { return fmt.Sprintf("%.0fs", d.Seconds()) }
