//go:build lab

package e2e

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/lastcall-dev/lastcall/internal/verdict"
	"github.com/lastcall-dev/lastcall/reclaim"
	"github.com/lastcall-dev/lastcall/test/lab"
	"github.com/lastcall-dev/lastcall/test/stage"
)

var threeEndings = []ending{
	{Name: "clean", Grace: 30, Command: stopsIn(time.Second), verdict: verdict.Graceful},
	{Name: "slow", Grace: 5, Command: stopsIn(time.Hour), verdict: verdict.GraceExceeded},
	{Name: "deaf", Grace: 5, Command: shell("workload; true"), verdict: verdict.SignalIgnored},
}

func TestObserveBesideKubectlDrain(t *testing.T) {
	s := newScene(t, "observe")
	node := s.spot(lab.NodeOptions{}, withFlags("--mode=observe"))
	s.pods(node, 0, threeEndings[0].App, threeEndings[1].App, threeEndings[2].App)
	s.must(s.Budget(t.Context(), "clean", "clean", stage.MinAvailable("0")))
	s.notice(node)
	s.kubectl("drain", node.Name, "--ignore-daemonsets", "--force")

	got := s.awaitReport(node, allEnded)
	for _, e := range threeEndings {
		if pod := got.expect(e.Name, e.verdict, ""); pod.Containers[0].Evidence != reclaim.SourceKernel || len(pod.Attempts) > 0 {
			t.Errorf("%s is %+v", e.Name, pod)
		}
	}
	if state := got.podsOf("clean")[0].Budget.State; state != s.ifMarked(verdict.BudgetAllowed) || !strings.HasPrefix(got.Cordon.By, "kubectl") {
		t.Errorf("the budget is %s, and the cordon is by %q", state, got.Cordon.By)
	}
	audited := s.kubectl("lastcall", "report", node.Name, "--audit", s.AuditLog())
	s.contains(audited, lab.AdminUser)
	if strings.Contains(audited, "lastcall-agent") {
		t.Errorf("the agent changed a Node or a pod:\n%s", audited)
	}
}

func TestCordonModeEvictsNothing(t *testing.T) {
	s := newScene(t, "cordon")
	node := s.spot(lab.NodeOptions{}, withFlags("--mode=cordon"))
	s.pods(node, 0, stage.App{Name: "web", Grace: 30})
	node.Metadata.Notice("terminate", 3*time.Second)
	s.awaitCordon(node, true)
	s.awaitEvent(node.Name, "DeadlineReached")
	node.PowerOff()
	// The Node is still Ready, so only the record's silence after its deadline tells.
	s.contains(s.awaitReport(node, died).expect("web", verdict.LostWithNode, verdict.NotDrained).Why, "cordon mode")
	s.contains(s.kubectl("lastcall", "report", node.Name), "The notice came 1", "s late: it")
}

func TestWithoutBPFTheReportGivesBounds(t *testing.T) {
	s := newScene(t, "nobpf")
	node := s.spot(lab.NodeOptions{}, withoutCapabilities("BPF", "PERFMON"))
	s.awaitReadyz(node, http.StatusOK, "kernel:")
	s.expectBounds(node, s.drainAndExpect(node, threeEndings...), reclaim.SourceRuntime)
}

func (s *scene) expectBounds(node *lab.Node, got account, source reclaim.Source) {
	s.t.Helper()
	slow := got.podsOf("slow")[0].Containers[0]
	if slow.Evidence != source || !slow.Inferred || !slow.SignalledAt.IsZero() || slow.Gap.Min != 5 || slow.Gap.Max <= slow.Gap.Min {
		s.t.Errorf("want bounds from %s and no signal time: %+v, gap %+v", source, slow, slow.Gap)
	}
	s.contains(s.kubectl("lastcall", "report", node.Name), "bounds")
}
