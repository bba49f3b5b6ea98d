//go:build lab

package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/lastcall-dev/lastcall/internal/stuck"
	"github.com/lastcall-dev/lastcall/internal/verdict"
	"github.com/lastcall-dev/lastcall/test/lab"
	"github.com/lastcall-dev/lastcall/test/stage"
)

// unscheduleAgent makes the DaemonSet controller delete the node's agent, and start no other.
func (s *scene) unscheduleAgent(node *lab.Node) {
	s.t.Helper()
	s.kubectl("label", "node", node.Name, agentLabel+"-")
}

func TestAnAgentThatGetsSIGTERMDrainsUntilTheReclaimIsOver(t *testing.T) {
	s := newScene(t, "sigterm")
	node := s.spot(lab.NodeOptions{}, withFlags("--return-after=1s"))
	s.held(node, 0, stage.App{Name: "held", Grace: 30})
	node.Metadata.Notice("terminate", 2*time.Minute)
	s.awaitReport(node, isRefused("held"))
	s.unscheduleAgent(node)
	// 35 s is past the default grace period, after which the kubelet would kill the agent.
	signalledAt := time.Now()
	s.awaitReport(node, func(a account) bool { return a.LastSeenAt.Sub(signalledAt) > 35*time.Second })

	s.kubectl("delete", "pdb", "-n", s.Name, "held")
	s.awaitReport(node, hasEnded("held")).expect("held", verdict.Graceful, "")
	s.contains(s.kubectl("lastcall", "report", node.Name), "sent SIGTERM to the agent")
	node.Metadata.Withdraw()
	s.awaitCordon(node, false)
	s.kubectl("wait", "-n", "lastcall", "pods", "--for=delete", "--field-selector=spec.nodeName="+node.Name, "--timeout=1m")
}

func TestAnAbsentAgentIsNotADeadNode(t *testing.T) {
	s := newScene(t, "absent")
	node := s.spot(lab.NodeOptions{})
	s.held(node, 0, stage.App{Name: "held", Grace: 30})
	deadline := node.Metadata.Notice("terminate", 20*time.Second)
	s.awaitReport(node, isRefused("held"))
	s.on(node, "pkill -STOP -x agent")

	time.Sleep(time.Until(deadline))
	alive := s.awaitReport(node, func(a account) bool { return a.Fate != verdict.FateInProgress || a.NodeLastAliveAt.After(deadline) })
	if alive.expect("held", verdict.Unknown, ""); alive.Fate != verdict.FateInProgress || !alive.AgentAbsent {
		t.Fatalf("with its kubelet running, the node has %+v", alive.NodeOutcome)
	}
	node.PowerOff()
	dead := s.awaitReport(node, died)
	dead.expect("held", verdict.Unknown, "")
	text := s.kubectl("lastcall", "report", node.Name)
	s.contains(text, "but the node lived until "+dead.NodeLastAliveAt.Local().Format(time.TimeOnly))
	if !dead.NodeLastAliveAt.After(deadline) || strings.Contains(text, "lost with the node") {
		t.Errorf("the deadline was %s:\n%s", deadline, text)
	}
}

func TestAReportJustAfterAPowerCutNamesThePodsThatStillLookReady(t *testing.T) {
	s := newScene(t, "just-cut")
	node := s.spot(lab.NodeOptions{})
	s.held(node, 0, stage.App{Name: "held", Grace: 30})
	s.until(func() error {
		_, err := s.Kubectl(t.Context(), "", "get", "-n", "kube-node-lease", "lease/"+node.Name)
		return err
	})
	got := s.reclaimIn(node, 5*time.Second)
	got.expect("held", verdict.LostWithNode, verdict.DisruptionBudget)

	diedAt := got.NodeLastAliveAt.Local().Format(time.TimeOnly)
	got = s.awaitReport(node, func(a account) bool { return a.Stuck != nil && a.Stuck.Answer != nil })
	if findings := got.Stuck.Findings; len(findings) == 0 || findings[0].State != stuck.Stuck || findings[0].Object.Name != s.Named("held") {
		t.Fatalf("the report's stuck objects are %+v", findings)
	}
	// The report gives one time for the node's death.
	s.contains(got.Stuck.Findings[0].Holds[0].WaitsFor[0].Holds[0].Why, diedAt, "still look Ready")
	s.awaitStuck("", "Pod just-cut/just-cut-held Unknown", "has not marked it unreachable yet")
}
