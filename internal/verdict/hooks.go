package verdict

import (
	"fmt"
	"slices"

	"github.com/lastcall-dev/lastcall/reclaim"
)

// findHookSignal returns the signal with which a preStop hook stopped the application, before the runtime did.
func (s scene) findHookSignal() (earliest *reclaim.Delivery) {
	if !s.container.PreStop || s.asked == nil {
		return nil
	}
	isFromHook := func(d reclaim.Delivery) bool {
		beforeRuntime := s.stop == nil || d.At.Before(s.stop.At.Time)
		return d.Sender == reclaim.SenderContainer && !d.Dropped && d.Signal != reclaim.SIGKILL && d.Signal != reclaim.SIGHUP &&
			beforeRuntime && !d.At.Before(s.asked.earliest())
	}
	applications := filterProcesses(s.tree.descendants, func(p *reclaim.Process) bool { return !isMinimal(p) })
	for _, p := range append(applications, s.tree.main) {
		if d := firstDelivery(p, isFromHook); d != nil && (earliest == nil || d.At.Before(earliest.At.Time)) {
			earliest = d
		}
	}
	return earliest
}

// hasFailedPreStop discounts the failure that the kubelet reports for a hook which was still running when its container ended.
func (s scene) hasFailedPreStop() bool {
	if !s.container.PreStopFailed {
		return false
	}
	if s.stop == nil || s.stop.Sender != reclaim.SenderRuntime {
		return s.first == nil && (s.exit == nil || !s.kernelSawEnd())
	}
	return s.asked == nil || s.container.Sidecar || s.longestWait() < float64(s.asked.seconds)
}

// findRunningPostStart returns the name of a container of the pod whose postStart hook has not returned, or "".
func (p podScene) findRunningPostStart() string {
	for _, container := range p.pod.Containers {
		if container.Main.Exit == nil && slices.Contains(p.pod.AwaitingPostStart, container.Name) {
			return container.Name
		}
	}
	return ""
}

// describeRunningPostStart applies to every container of the pod, since the kubelet does one thing at a time for a pod.
func (s scene) describeRunningPostStart(containerName string) Finding {
	return Finding{
		Cause: PostStartHook,
		Why: fmt.Sprintf("The postStart hook of container %s has not returned. Until it does, the kubelet stops nothing in the pod, "+
			"so the container was still running and had got no signal %s after the deletion.", containerName, span(s.stoppingFor())),
		Fix: &Fix{s.workload(), fmt.Sprintf("%scontainers[%s].lifecycle.postStart", s.specPath(), containerName), "does not return", "a command that ends, or runs under `timeout`"},
	}
}
