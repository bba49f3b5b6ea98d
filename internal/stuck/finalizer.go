package stuck

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	claimProtection      = "kubernetes.io/pvc-protection"
	volumeProtection     = "kubernetes.io/pv-protection"
	attacherPrefix       = "external-attacher/"
	provisionerFinalizer = "external-provisioner.volume.kubernetes.io/finalizer"
	inTreeFinalizer      = "kubernetes.io/pv-controller"
	definitionCleanup    = "customresourcecleanup.apiextensions.k8s.io"

	controllerManager = "kube-controller-manager"
)

// wellKnown has who removes a finalizer, and what its work prevents.
var wellKnown = map[string]struct{ owner, harm string }{
	metav1.FinalizerOrphanDependents:                          {"the garbage collector in " + controllerManager, "has its dependents deleted, where they were meant to stay"},
	"batch.kubernetes.io/job-tracking":                        {"the Job controller in " + controllerManager, "keeps the pod out of its Job's count, so its work may run again"},
	"service.kubernetes.io/load-balancer-cleanup":             {"the cloud controller manager", "leaks the cloud's load balancer and its address"},
	"snapshot.storage.kubernetes.io/pvc-as-source-protection": {"the snapshot controller", "spoils the snapshot that is being taken"},
	"karpenter.sh/termination":                                {"Karpenter", "may leave the instance running, and billed"},
}

func (t *tracer) finalizerHolds(o *object) (holds []Hold) {
	for i, f := range o.finalizers {
		var v *volume
		if o.Is(Volumes) {
			v = t.volumes[o.Name]
		}
		attacher := strings.HasPrefix(f.name, attacherPrefix)
		switch {
		case f.name == metav1.FinalizerDeleteDependents:
			holds = append(holds, t.foregroundHold(o))
		case f.name == definitionCleanup:
			holds = append(holds, t.instancesHold(o))
		case f.name == claimProtection && o.Is(Claims):
			holds = append(holds, t.inUseHold(t.claims[o.Ref]))
		case attacher && o.Is(Attachments):
			holds = append(holds, t.detachHold(t.attachments[o.Name]))
		case v != nil && f.name == volumeProtection:
			holds = append(holds, t.boundHold(v))
		case v != nil && attacher:
			holds = append(holds, t.attachedHold(v, f.name))
		case v != nil && (f.name == provisionerFinalizer || f.name == inTreeFinalizer):
			// Its turn comes only when the claim is gone.
			if v.status.Phase != corev1.VolumeBound || !o.hasFinalizer(volumeProtection) {
				holds = append(holds, t.provisionerHold(v))
			}
		default:
			holds = append(holds, t.foreignHold(o, f, t.on("patch", o.Ref, without("metadata", i, f.name)...)))
		}
	}
	return holds
}

// foreignHold is for a finalizer whose work cannot be followed. strip is the command that removes it.
func (t *tracer) foreignHold(o *object, f finalizer, strip string) Hold {
	known := wellKnown[f.name]
	domain, _, _ := strings.Cut(f.name, "/")
	h := Hold{
		Cause: Finalizer, State: t.overdue(o.due), Why: fmt.Sprintf("The finalizer %s is still on it.", f.name),
		Who:      "whoever runs " + cmp.Or(known.owner, "the controller of "+domain),
		Next:     []Step{{"See that the controller runs, and read its log and the object's Events.", t.on("describe", o.Ref)}},
		IfForced: fmt.Sprintf("Stripping %s %s.", f.name, cmp.Or(known.harm, "skips its controller's cleanup, and leaks what that made outside the cluster")),
	}
	if known.owner == "" && f.manager != "" {
		h.Why += fmt.Sprintf(" A client named %s put it there.", f.manager)
	}
	if v := t.volumeOf(o); v != nil {
		h.IfForced += " The data is on " + v.disk + "."
		if o.Is(Claims) && v.deletesDisk() {
			h.IfForced += dataDestroyed
		}
	}
	if p := t.pods[o.Ref]; p != nil && p.awaitsKubelet() {
		// Controllers commonly wait for the containers to stop.
		return Hold{Cause: Finalizer, State: Waiting, Why: h.Why, IfForced: h.IfForced}
	}
	h.IfForced += " --force does not skip a finalizer."
	h.LastResort = &Step{"Only if that controller is gone for good, do its cleanup by hand and remove " + f.name + ".", strip}
	return h
}

// orElse completes a hold that was found to wait for nothing. seen is whether that can be trusted.
func (t *tracer) orElse(h Hold, o *object, seen bool, awaited string) Hold {
	switch {
	case len(h.WaitsFor) > 0:
	case !seen:
		h.State, h.Who = Unknown, "someone who may read more of the cluster"
		h.Why += " No " + awaited + " was seen, but not everything could be read."
		h.Next = []Step{{"Ask again with those rights.", t.on("lastcall stuck", o.Ref)}}
	default:
		h.State, h.Who = t.overdue(o.due), "whoever runs "+controllerManager
		if h.Cause == VolumeAttached {
			h.Who = "whoever runs the attacher of " + cmp.Or(t.volumes[o.Name].driver, "this volume")
		}
		h.Why += " There is no " + awaited + " now, so its controller has only to notice."
		h.Next = []Step{{"Wait for it to go. If it stays, see that the controller runs.", t.await(o)[0].Command}}
	}
	return h
}

func (t *tracer) foregroundHold(o *object) Hold {
	blocking := slices.DeleteFunc(slices.Clone(t.dependents[o.uid]), func(dependent *object) bool {
		return !slices.ContainsFunc(dependent.owners, func(r metav1.OwnerReference) bool {
			return r.UID == o.uid && r.BlockOwnerDeletion != nil && *r.BlockOwnerDeletion
		})
	})
	return t.orElse(Hold{
		Cause: Dependents, WaitsFor: t.chains(blocking, t.doomedLink), Why: "Foreground deletion waits for each dependent that has blockOwnerDeletion.",
		IfForced: "Stripping foregroundDeletion removes only the owner. Its dependents stay as stuck as they are.",
	}, o, t.sawAll(), "such dependent")
}

// instancesHold is for a CustomResourceDefinition, whose name is that of its resource.
func (t *tracer) instancesHold(o *object) Hold {
	instances := t.where(func(other *object) bool { return other.Resource == o.Name })
	return t.orElse(Hold{
		Cause: Dependents, WaitsFor: t.chains(instances, t.doomedLink), Why: "It stays until every object of its kind is gone.",
		IfForced: "Stripping its finalizer leaves those objects in etcd, and they return if the kind is defined again.",
	}, o, t.sawAll(), "such object")
}

func (s *Snapshot) sawAll() bool { return s.AllKinds && len(s.Unseen) == 0 }

// doomedLink is an object that should have been deleted along with another.
func (t *tracer) doomedLink(o *object) *Link {
	if o.deleting() {
		return t.trace(o)
	}
	return newLink(o, Hold{
		Cause: NotDeleted, State: Unknown, Who: o.keeper(), Why: "Its deletion has not begun. It may be next, or a webhook may refuse it.",
		Next: []Step{{"See whether the API server would accept its deletion.", t.on("delete", o.Ref, "--dry-run=server")}},
	})
}

func (t *tracer) cycle(o *object) Hold {
	return Hold{
		Cause: Cycle, State: Stuck, Who: o.keeper(), Why: "The chain comes back to it, so it waits for itself.",
		Next: []Step{{"Delete it without waiting for its dependents.", t.on("delete", o.Ref, "--cascade=background", "--wait=false")}},
	}
}
