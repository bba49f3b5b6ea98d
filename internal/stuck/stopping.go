package stuck

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/lastcall-dev/lastcall/internal/kube"
	"github.com/lastcall-dev/lastcall/internal/shell"
)

// stopping is how far a deleted pod has come, as its status tells.
type stopping struct {
	running []container
	// awaitingPostStart names a container that has a postStart hook and is still shown as being created.
	awaitingPostStart string
	// stoppedAt is when the last container ended, or the deletion if that was later.
	stoppedAt time.Time
}

type container struct {
	name    string
	sidecar bool
	preStop *corev1.LifecycleHandler
}

func newStopping(from *corev1.Pod, deleted time.Time) *stopping {
	s := &stopping{stoppedAt: deleted}
	states := map[string]corev1.ContainerState{}
	for _, status := range slices.Concat(from.Status.InitContainerStatuses, from.Status.ContainerStatuses) {
		states[status.Name] = status.State
	}
	for _, spec := range slices.Concat(from.Spec.Containers, from.Spec.InitContainers) {
		switch state := states[spec.Name]; {
		case state.Running != nil:
			c := container{name: spec.Name, sidecar: spec.RestartPolicy != nil && isInit(from, spec.Name)}
			if spec.Lifecycle != nil {
				c.preStop = spec.Lifecycle.PreStop
			}
			s.running = append(s.running, c)
		case isBeingCreated(state) && slices.Contains(kube.ListAwaitingPostStart(from), spec.Name):
			s.awaitingPostStart = spec.Name
		case state.Terminated != nil && state.Terminated.FinishedAt.After(s.stoppedAt):
			s.stoppedAt = state.Terminated.FinishedAt.Time
		}
	}
	return s
}

// isBeingCreated includes a restart, for which the status still shows the backoff before it.
func isBeingCreated(state corev1.ContainerState) bool {
	return state.Waiting != nil && slices.Contains([]string{"ContainerCreating", "PodInitializing", "CrashLoopBackOff"}, state.Waiting.Reason)
}

func isInit(from *corev1.Pod, name string) bool {
	return slices.ContainsFunc(from.Spec.InitContainers, func(c corev1.Container) bool { return c.Name == name })
}

// steps says where each container is. The API has no word of a hook's end, so only a sleep's is known.
func (s *stopping) steps(elapsed time.Duration) string {
	var steps []string
	for _, c := range s.running {
		step := "has had its stop signal"
		switch {
		case c.preStop != nil && c.preStop.Sleep == nil:
			step = "is in its preStop hook, or past it: the API does not tell"
		case c.preStop != nil && elapsed.Seconds() < float64(c.preStop.Sleep.Seconds):
			step = fmt.Sprintf("is in its preStop sleep of %ds", c.preStop.Sleep.Seconds)
		// The main containers come first in running.
		case c.sidecar && !s.running[0].sidecar:
			step = "is a sidecar, and waits for the others"
		}
		steps = append(steps, fmt.Sprintf("Container %s %s.", c.name, step))
	}
	return strings.Join(steps, " ")
}

// stoppingHold is for a pod whose kubelet is alive. n is nil if that could not be checked.
func (t *tracer) stoppingHold(p *pod, n *node) Hold {
	h := Hold{Who: "the administrator of node " + p.node, IfForced: t.forcedPod(p)}
	logs := Step{"On that node, read what the kubelet says of the pod.", "journalctl -u kubelet | grep " + shell.Quote(string(p.uid))}
	switch {
	case p.stopping.awaitingPostStart != "":
		h.Cause, h.State = PostStartPending, Waiting
		if t.now.After(p.due) {
			h.State = Stuck
		}
		h.Why = fmt.Sprintf("Container %s is not shown as started, and has a postStart hook. Until that hook returns, the container runs "+
			"and gets no stop signal, even after the grace period. A slow image pull looks the same.", p.stopping.awaitingPostStart)
		h.Next = []Step{{
			"On that node, stop the container, which ends its hook. Then make the hook return.",
			"crictl ps -q --label " + shell.Quote("io.kubernetes.pod.uid="+string(p.uid)) + " | xargs -r crictl stop --timeout " + fmt.Sprint(int(p.due.Sub(p.deleted).Seconds())),
		}, logs}
	case len(p.stopping.running) == 0:
		h.Cause, h.State = UnmountPending, t.overdue(p.stopping.stoppedAt)
		h.Why = "No container is running. The kubelet has yet to unmount its volumes, or to remove its network or its cgroup."
		h.IfForced += " The mounts stay on the node."
		h.Next = []Step{{
			"On that node, find any process that keeps one of its volumes busy, and end it. The kubelet then tries again.",
			"find /proc/[0-9]*/cwd /proc/[0-9]*/fd -lname " + shell.Quote("*/pods/"+string(p.uid)+"/*"),
		}, logs}
	case t.now.Before(p.due):
		h.Cause, h.State = WithinGrace, Waiting
		h.Why = fmt.Sprintf("It is within its grace period of %s. %s", seconds(p.due.Sub(p.deleted)), p.stopping.steps(t.now.Sub(p.deleted)))
	default:
		h.Cause, h.State, h.Next = KillPending, t.overdue(p.due), []Step{logs}
		h.Why = "Its grace period is over, and a container is still shown as running. " +
			"The kubelet may have restarted, the runtime may be down, or a process may be beyond SIGKILL."
	}
	h.Why += t.warning(p.object, "The kubelet")
	switch {
	case h.State == Waiting:
		h.Who, h.Next, h.IfForced = "nobody", t.await(p.object), ""
	case n == nil:
		h.State = Unknown
		h.Why += fmt.Sprintf(" Node %s could not be read, so its kubelet may be gone and this status old.", p.node)
		h.Next = slices.Insert(h.Next, 0, Step{"See whether the node is Ready.", t.on("get", Nodes.Ref("", p.node))})
	case n.ready.Status == corev1.ConditionFalse:
		h.Why += said("Its node is not Ready, and", n.ready.Message)
	}
	return h
}
