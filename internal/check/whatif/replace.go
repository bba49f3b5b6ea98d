package whatif

import (
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/lastcall-dev/lastcall/internal/check/room"
)

const (
	// reaction is what a start time leaves out: creating and scheduling the pod, and telling its budget.
	reaction = 300 * time.Millisecond
	// cleanUp runs from a pod's last exit until its name and volumes are free.
	cleanUp = time.Second
)

// replace starts the replacement of a pod that was just evicted or released.
// That of a pod that is not Ready is taken to fare no better.
func (w *world) replace(p *pod) {
	if p.Workload.Kind == "Pod" {
		return
	}
	lack, waits := w.Place(p.Pod, p.evicted)
	begins := w.now
	if p.evicted && (waits || p.holdsUpReplacement()) {
		begins = p.GoneAt + cleanUp
	}
	if p.Lack = lack; lack != room.LackNone {
		if w.NewNode == 0 {
			return
		}
		begins += w.NewNode
	}
	p.replaced, p.Placed = true, lack == room.LackNone
	if set := p.Workload.StatefulSet; set != nil && set.Spec.PodManagementPolicy != appsv1.ParallelPodManagement {
		begins = max(begins, w.busyUntil[p.Workload])
	}
	ready := begins + reaction + p.Workload.Start.Takes
	w.busyUntil[p.Workload] = ready
	w.at(ready, func() { w.count(p, +1) })
}

func (p *pod) holdsUpReplacement() bool {
	return p.Job.WaitsForFailure() || p.Workload.Kind == "StatefulSet" || p.ExclusiveClaim
}
