package stuck

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
)

type claim struct {
	*object
	volume, class, size string
	labels              map[string]string
	unused              *corev1.PersistentVolumeClaimCondition
}

func newClaim(o *object, from *corev1.PersistentVolumeClaim) *claim {
	c := &claim{object: o, volume: from.Spec.VolumeName, size: from.Spec.Resources.Requests.Storage().String(), labels: ownerLabels(from.Labels)}
	if size := from.Status.Capacity.Storage(); !size.IsZero() {
		c.size = size.String()
	}
	if class := from.Spec.StorageClassName; class != nil {
		c.class = *class
	}
	for _, condition := range from.Status.Conditions {
		if condition.Type == corev1.PersistentVolumeClaimUnused && condition.Status == corev1.ConditionTrue {
			c.unused = &condition
		}
	}
	return c
}

// holders are the pods that keep pvc-protection on a claim: finished ones too, but only scheduled ones.
func (t *tracer) holders(claim Ref) []*Link {
	var scheduled []*object
	for _, p := range t.users[claim] {
		if p.node != "" {
			scheduled = append(scheduled, p.object)
		}
	}
	return t.chains(scheduled, t.userLink)
}

func (t *tracer) inUseHold(c *claim) Hold {
	h := Hold{
		Cause: ClaimInUse, WaitsFor: t.holders(c.Ref), Why: "kubernetes.io/pvc-protection stays while a scheduled pod names it.",
		IfForced: fmt.Sprintf("Stripping pvc-protection releases %s while a pod may have it mounted.", t.diskOfClaim(c.Ref)),
	}
	// Freeing the claim completes its deletion, which may have been a mistake.
	switch v := t.volumes[c.volume]; {
	case v == nil && c.volume != "" && !t.saw(Volumes):
		h.Why += " If its volume's policy is Delete, the data goes with it."
	case v != nil && v.deletesDisk():
		h.Why += fmt.Sprintf(" Once the claim is gone, the policy Delete destroys %s.", v.disk)
		h.Who, h.Next = dataOwner, []Step{{"If the data is still needed, retain the volume before anything else.", t.retain(v)}}
		h.IfForced += dataDestroyed
	}
	return t.orElse(h, c.object, t.saw(Pods), "such pod")
}

// boundLink is a claim as what holds a volume.
func (t *tracer) boundLink(c *claim, v *volume) *Link {
	if c.deleting() {
		return t.trace(c.object)
	}
	fate := "The data stays on " + v.disk + ", which nothing in the cluster will name any more."
	if v.deletesDisk() {
		fate = "That destroys " + v.disk + "."
	}
	h := Hold{
		Cause: NotDeleted, State: Stuck, Why: "Nobody has deleted it, and the volume serves it until someone does.",
		Who: c.keeper(), WaitsFor: t.holders(c.Ref),
		Next: []Step{{"Only if its data is no longer needed, delete the claim. " + fate, t.on("delete", c.Ref, "--wait=false")}},
	}
	return newLink(c.object, h)
}

func (s *Snapshot) volumeOfClaim(ref Ref) *volume {
	if c := s.claims[ref]; c != nil {
		return s.volumes[c.volume]
	}
	return nil
}

// volumeOf is nil for what is neither a volume nor a bound claim.
func (s *Snapshot) volumeOf(o *object) *volume {
	if o.Is(Volumes) {
		return s.volumes[o.Name]
	}
	return s.volumeOfClaim(o.Ref)
}

func (s *Snapshot) diskOfClaim(ref Ref) string {
	if v := s.volumeOfClaim(ref); v != nil {
		return v.disk
	}
	return "the volume of claim " + ref.Path()
}
