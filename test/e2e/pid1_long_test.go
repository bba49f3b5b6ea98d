//go:build lab && long

package e2e

import (
	"testing"

	"github.com/lastcall-dev/lastcall/internal/verdict"
	"github.com/lastcall-dev/lastcall/test/lab"
)

func TestTheKernelOutranksExitCodesAndReasons(t *testing.T) {
	s := newScene(t, "leftover")
	// On cgroup v2 the whole container would otherwise die with its child.
	node := s.spot(lab.NodeOptions{KubeletConfig: "singleProcessOOMKill: true"})
	s.drainAndExpect(node,
		ending{Name: "once-hungry", Grace: 4, Edit: littleMemory, Command: shell("dd if=/dev/zero of=/dev/null bs=256M count=1; exec workload --stop=1h"),
			verdict: verdict.GraceExceeded},
		ending{Name: "own-code", Grace: 20, Command: shell(`workload --stop=1s & p=$!; trap 'kill $p; wait $p; exit 137' TERM; wait`),
			verdict: verdict.Graceful},
	)
	// Without the runtime's misleading word, the verdict would show nothing.
	s.until(func() error {
		_, err := s.Kubectl(t.Context(), "", "wait", s.reclaims(node)[0], "--timeout=1s",
			`--for=jsonpath={.record.pods[?(@.name=="`+s.Named("once-hungry")+`")].containers[0].reason}=OOMKilled`)
		return err
	})
	s.awaitReport(node, allEnded).expect("once-hungry", verdict.GraceExceeded, "")
}
