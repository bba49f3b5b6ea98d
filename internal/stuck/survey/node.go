package survey

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/lastcall-dev/lastcall/internal/listing"
	"github.com/lastcall-dev/lastcall/internal/stuck"
)

// ReadNode takes a snapshot of what is on the node that q names, which need not exist any more. Where nothing
// is left on it, that takes three requests side by side, and one for its Lease.
func ReadNode(ctx context.Context, client *listing.Client, q stuck.Question) (*stuck.Snapshot, error) {
	r, name := newReader(client), q.Object.Name
	r.OnlyNode = name
	var followUps []read
	claims := map[stuck.Ref]bool{}
	addVolume := func(v *corev1.PersistentVolume) {
		if r.AddVolume(v); v.Spec.ClaimRef != nil {
			claims[stuck.Claims.Ref(v.Spec.ClaimRef.Namespace, v.Spec.ClaimRef.Name)] = true
		}
	}
	err := r.run(ctx,
		r.get(in("", stuck.Nodes), name, r.AddNode),
		r.list(listing.Query{Resource: stuck.Pods.Resource, Fields: "spec.nodeName=" + name}, r.AddPod),
		r.list(in("", stuck.Attachments), func(a *storagev1.VolumeAttachment) {
			if a.Spec.NodeName == name && volumeOf(a) != "" {
				r.AddAttachment(a)
				followUps = append(followUps, r.get(in("", stuck.Volumes), volumeOf(a), addVolume))
			}
		}))
	if q.DeadNode == nil {
		followUps = append(followUps, r.get(listing.NodeLeases, name, r.AddNodeLease))
	}
	if err == nil {
		err = r.run(ctx, followUps...)
	}
	if err != nil {
		return nil, err
	}
	return r.Snapshot, r.run(ctx, append(r.replacements(claims), r.surgeReads()...)...)
}

// replacements reads the claims, and the pods elsewhere that may be waiting for them.
func (r *reader) replacements(claims map[stuck.Ref]bool) (reads []read) {
	asked := map[string]bool{}
	for claim := range claims {
		reads = append(reads, r.get(in(claim.Namespace, stuck.Claims), claim.Name, r.AddClaim))
		if !asked[claim.Namespace] {
			asked[claim.Namespace] = true
			pending := in(claim.Namespace, stuck.Pods)
			pending.Fields = "status.phase=Pending,spec.nodeName!=" + r.OnlyNode
			reads = append(reads, r.list(pending, r.AddPod))
		}
	}
	return reads
}

func (r *reader) surgeReads() []read {
	needs := r.Needs()
	reads := r.reclaimsOf(needs.ReclaimsOf)
	for _, namespace := range needs.ReplicaSetsIn {
		reads = append(reads, r.metadata(namespace, stuck.ReplicaSets))
	}
	return reads
}
