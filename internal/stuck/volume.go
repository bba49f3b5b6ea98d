package stuck

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

const (
	dataOwner     = "whoever owns the data"
	dataDestroyed = " Its policy is Delete, so the data would be destroyed."
)

type volume struct {
	*object
	// disk names the storage as its provider does.
	disk, driver string
	claim        Ref
	claimUID     types.UID
	policy       corev1.PersistentVolumeReclaimPolicy
	status       corev1.PersistentVolumeStatus
	// shared is set if several nodes may attach it at once.
	shared bool
}

func newVolume(o *object, from *corev1.PersistentVolume) *volume {
	v := &volume{
		object: o, disk: diskOf(from), driver: from.Annotations["pv.kubernetes.io/provisioned-by"],
		policy: from.Spec.PersistentVolumeReclaimPolicy, status: from.Status,
		shared: slices.Contains(from.Spec.AccessModes, corev1.ReadWriteMany) || slices.Contains(from.Spec.AccessModes, corev1.ReadOnlyMany),
	}
	if csi := from.Spec.CSI; csi != nil {
		v.driver = csi.Driver
	}
	if ref := from.Spec.ClaimRef; ref != nil {
		v.claim, v.claimUID = Claims.Ref(ref.Namespace, ref.Name), ref.UID
	}
	return v
}

//nolint:staticcheck // Old volumes keep their deprecated kinds.
func diskOf(from *corev1.PersistentVolume) string {
	switch source := from.Spec.PersistentVolumeSource; {
	case source.CSI != nil:
		return fmt.Sprintf("disk %s (%s)", source.CSI.VolumeHandle, source.CSI.Driver)
	case source.AWSElasticBlockStore != nil:
		return "disk " + source.AWSElasticBlockStore.VolumeID
	case source.GCEPersistentDisk != nil:
		return "disk " + source.GCEPersistentDisk.PDName
	case source.AzureDisk != nil:
		return "disk " + source.AzureDisk.DataDiskURI
	case source.NFS != nil:
		return fmt.Sprintf("export %s:%s", source.NFS.Server, source.NFS.Path)
	case source.Local != nil:
		return "local path " + source.Local.Path
	case source.HostPath != nil:
		return "host path " + source.HostPath.Path
	default:
		return "the storage of volume " + from.Name
	}
}

func (v *volume) unclaimed() bool {
	return v.status.Phase == corev1.VolumeReleased || v.status.Phase == corev1.VolumeFailed
}

// deletesDisk reports whether the disk goes with the claim. A volume that is itself being deleted
// needs a finalizer for that, or it goes before its disk can.
func (v *volume) deletesDisk() bool {
	return v.policy == corev1.PersistentVolumeReclaimDelete && (!v.deleting() || v.hasFinalizer(provisionerFinalizer) || v.hasFinalizer(inTreeFinalizer))
}

func (t *tracer) retain(v *volume) string {
	return t.on("patch", v.Ref, "-p", `{"spec":{"persistentVolumeReclaimPolicy":"Retain"}}`)
}

func (t *tracer) boundHold(v *volume) Hold {
	h := Hold{
		Cause: VolumeBound, Why: "kubernetes.io/pv-protection stays while it is bound to a claim, whatever its reclaim policy.",
		IfForced: fmt.Sprintf("Stripping the volume's finalizers leaves its claim Lost, and leaks %s.", v.disk),
	}
	if c := t.claims[v.claim]; c != nil && c.uid == v.claimUID && v.status.Phase == corev1.VolumeBound {
		h.WaitsFor = t.chains([]*object{c.object}, func(*object) *Link { return t.boundLink(c, v) })
	}
	return t.orElse(h, v.object, v.status.Phase != corev1.VolumeBound || t.saw(Claims), "such claim")
}

// releasedHolds is for a volume that has lost its claim, and that nobody has deleted.
func (t *tracer) releasedHolds(v *volume) []Hold {
	switch {
	case v.deleting() || !v.unclaimed():
		return nil
	case v.policy != corev1.PersistentVolumeReclaimRetain:
		return []Hold{t.provisionerHold(v)}
	}
	return []Hold{{
		Cause: Retained, State: NotStuck, Who: dataOwner,
		Why: fmt.Sprintf("It is Released, and Retain keeps it with %s. No claim can bind it while it names the old one, %s.", v.disk, v.claim.Path()),
		Next: []Step{
			{"Free it for reuse. Any claim that fits may then bind it, and read the old data.", t.on("patch", v.Ref, "-p", `{"spec":{"claimRef":null}}`)},
			{"Delete it. The storage stays, and has to be removed at its provider.", t.on("delete", v.Ref)},
		},
	}}
}
