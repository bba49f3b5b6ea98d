package verdict

import (
	"fmt"

	"github.com/lastcall-dev/lastcall/reclaim"
)

// ShutdownFix is the change under which an OS shutdown would give the pod its grace period.
func ShutdownFix(node string, policy *reclaim.ShutdownPolicy, pod reclaim.Pod) *Fix {
	record := &reclaim.Record{Node: reclaim.Node{Name: node}, Shutdown: policy}
	return podScene{record: record, pod: &pod}.hostShutdownFix()
}

// WouldBeDeaf judges a running container by its process tree alone, before any signal is sent.
// It finds only a main process that is sure to lose the signal: what a handler does cannot be foreseen.
func WouldBeDeaf(pod *reclaim.Pod, container *reclaim.Container) (Finding, bool) {
	s := scene{pod: pod, container: container, tree: buildProcessTree(container)}
	if s.stopSignal() == reclaim.SIGKILL || !dropsSignal(&container.Main) {
		return Finding{}, false
	}
	why := fmt.Sprintf("%s has no handler for %s, so the kernel would drop it.", s.mainName(), s.stopSignal())
	if container.Main.Handling == reclaim.HandlingIgnored {
		why = s.whyDropped()
	}
	return Finding{Verdict: SignalIgnored, Why: why, LostSeconds: float64(pod.GraceSeconds), Fix: s.buildSignalFix()}, true
}
