package stuck

import (
	"cmp"
	"fmt"

	corev1 "k8s.io/api/core/v1"
)

func (t *tracer) provisionerHold(v *volume) Hold {
	who := "whoever runs the provisioner of " + cmp.Or(v.driver, "this volume")
	mend := Step{"See that the provisioner runs, and mend what it reports. It tries again by itself.", t.on("describe", v.Ref)}
	if v.policy == corev1.PersistentVolumeReclaimRetain {
		return Hold{
			Cause: Finalizer, State: t.overdue(v.deleted), Who: who, Next: []Step{mend},
			Why: fmt.Sprintf("Retain keeps %s, so the provisioner has only to remove its finalizer.", v.disk),
		}
	}
	complaint := cmp.Or(t.warning(v.object, "The driver"), said("Its status", v.status.Message))
	h := Hold{
		Cause: DiskNotDeleted, Why: fmt.Sprintf("The provisioner has yet to delete %s.", v.disk) + complaint,
		IfForced: fmt.Sprintf("Stripping the provisioner's finalizer leaks %s: it stays, and is billed, with nothing in the cluster to name it.", v.disk),
	}
	// A provisioner does not delete a disk that is attached.
	if h.WaitsFor = t.attachmentChains(t.attachedAs[v.Name]); len(h.WaitsFor) > 0 {
		return h
	}
	since := v.deleted
	if changed := v.status.LastPhaseTransitionTime; changed != nil && changed.After(since) {
		since = changed.Time
	}
	switch {
	case complaint != "":
		h.State = Stuck
	case since.IsZero():
		h.State = Unknown
		h.Why += " The cluster does not record since when, so it may be about to."
	default:
		h.State = t.overdue(since)
	}
	h.Who, h.Next = who, []Step{mend, {"Keep the disk, and remove it at its provider later.", t.retain(v)}}
	return h
}
