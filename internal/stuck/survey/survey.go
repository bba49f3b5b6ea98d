package survey

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lastcall-dev/lastcall/internal/listing"
	"github.com/lastcall-dev/lastcall/internal/stuck"
)

// chained are the kinds whose chains, as a rule, lead only to each other.
var chained = []stuck.Kind{stuck.Pods, stuck.Nodes, stuck.Claims, stuck.Volumes, stuck.Attachments, stuck.ReplicaSets}

// Read takes a snapshot that can answer q.
func Read(ctx context.Context, client *listing.Client, kinds *Kinds, q stuck.Question) (*stuck.Snapshot, error) {
	r := newReader(client)
	namespace, err := r.reach(ctx, q)
	if err != nil {
		return nil, err
	}
	named := q.Object != stuck.Ref{}
	reads := []read{
		r.list(in(namespace, stuck.Pods), r.AddPod),
		r.list(in("", stuck.Nodes), r.AddNode),
		r.list(in(namespace, stuck.Claims), r.AddClaim),
		r.list(in("", stuck.Volumes), r.AddVolume),
		r.list(in("", stuck.Attachments), r.AddAttachment),
		r.metadata(namespace, stuck.ReplicaSets),
	}
	if !slices.ContainsFunc(chained, q.Object.Is) {
		reads = append(reads, r.otherKinds(namespace, kinds)...)
	}
	if err := r.run(ctx, reads...); err != nil {
		return nil, err
	}
	if named && !r.Has(q.Object) && !q.Object.Is(stuck.Nodes) {
		return nil, r.missing(q.Object)
	}
	if !named && namespace != "" && !r.Has(stuck.Namespaces.Ref("", namespace)) && r.unseen(stuck.Namespaces.Ref("", namespace)) == nil {
		return nil, fmt.Errorf("there is no namespace %q: it is gone, or else check -n", namespace)
	}
	// The Leases are read last, so that a slow listing does not make them look overdue.
	if err := r.run(ctx, r.followUps(namespace, kinds)...); err != nil {
		return nil, err
	}
	return r.Snapshot, r.run(ctx, r.list(listing.NodeLeases, r.AddNodeLease))
}

// reach is the namespace that the answer lies in, or "" for all.
func (r *reader) reach(ctx context.Context, q stuck.Question) (namespace string, err error) {
	volume := q.Object.Name
	switch {
	case q.Object == stuck.Ref{}:
		return q.Namespace, nil
	case q.Object.Is(stuck.Namespaces):
		return q.Object.Name, nil
	case q.Object.Is(stuck.Attachments):
		volume = ""
		err = r.run(ctx, r.get(in("", stuck.Attachments), q.Object.Name, func(a *storagev1.VolumeAttachment) { volume = volumeOf(a) }))
	case !q.Object.Is(stuck.Volumes):
		return q.Object.Namespace, nil
	}
	if err != nil || volume == "" {
		return "", err
	}
	err = r.run(ctx, r.get(in("", stuck.Volumes), volume, func(v *corev1.PersistentVolume) {
		if v.Spec.ClaimRef != nil {
			namespace = v.Spec.ClaimRef.Namespace
		}
	}))
	// Whatever could not be read here is asked for again.
	r.Unseen = nil
	return namespace, err
}

func volumeOf(a *storagev1.VolumeAttachment) string {
	if name := a.Spec.Source.PersistentVolumeName; name != nil {
		return *name
	}
	return ""
}

// otherKinds reads only metadata, which has the finalizers and the owners.
func (r *reader) otherKinds(namespace string, kinds *Kinds) []read {
	r.AllKinds, r.Unseen = true, append(r.Unseen, kinds.failed...)
	reads := []read{r.list(in("", stuck.Namespaces), r.AddNamespace)}
	if namespace != "" {
		reads[0] = r.get(in("", stuck.Namespaces), namespace, r.AddNamespace)
	}
	for _, k := range kinds.served {
		// Events are many, and hold nothing up.
		skipped := slices.Contains(chained, k.Kind) || k.Kind == stuck.Namespaces || k.Name == "Event" && k.rank() < 2
		if !skipped && (k.namespaced || namespace == "") {
			reads = append(reads, r.metadata(namespace, k.Kind))
		}
	}
	return reads
}

func (r *reader) followUps(namespace string, kinds *Kinds) []read {
	needs := r.Needs()
	reads := r.reclaimsOf(needs.ReclaimsOf)
	if needs.PodEvents {
		reads = append(reads, r.warnings(namespace, "FailedKillPod"))
	}
	if needs.VolumeEvents {
		reads = append(reads, r.warnings(metav1.NamespaceDefault, "VolumeFailedDelete"))
	}
	if needs.APIServices {
		reads = append(reads, r.list(in("", stuck.APIServices), r.AddAPIService))
	}
	if needs.AllKinds && !r.AllKinds {
		reads = append(reads, r.otherKinds(namespace, kinds)...)
	}
	return reads
}

func (r *reader) unseen(ref stuck.Ref) *listing.Unseen {
	if i := slices.IndexFunc(r.Unseen, func(u *listing.Unseen) bool { return u.Resource == ref.Resource }); i >= 0 {
		return r.Unseen[i]
	}
	return nil
}

func (r *reader) missing(ref stuck.Ref) error {
	if unseen := r.unseen(ref); unseen != nil {
		return fmt.Errorf("cannot see %s, as %w", ref, unseen)
	}
	return fmt.Errorf("there is no %s: it is gone, or else check the name and -n", ref)
}
