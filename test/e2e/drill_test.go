//go:build lab

package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/lastcall-dev/lastcall/internal/report"
	"github.com/lastcall-dev/lastcall/internal/verdict"
	"github.com/lastcall-dev/lastcall/reclaim"
	"github.com/lastcall-dev/lastcall/test/lab"
	"github.com/lastcall-dev/lastcall/test/stage"
)

// drillRun is the plugin's drill command, under way.
type drillRun struct {
	s              *scene
	cmd            *exec.Cmd
	stdout, stderr bytes.Buffer
}

func (s *scene) startDrill(node *lab.Node, window time.Duration) *drillRun {
	s.t.Helper()
	run := &drillRun{s: s, cmd: s.Command(s.t.Context(), "kubectl", "lastcall", "drill", node.Name, "--yes", "-o", "json", "--window="+window.String())}
	run.cmd.Stdout, run.cmd.Stderr = &run.stdout, &run.stderr
	s.must(run.cmd.Start())
	return run
}

// expectExit waits for the command, and returns the report that it printed.
func (r *drillRun) expectExit(code int, end reclaim.EndReason) account {
	r.s.t.Helper()
	err := r.cmd.Wait()
	r.s.t.Logf("The drill said:\n%s", &r.stderr)
	got := account{s: r.s}
	r.s.must(json.Unmarshal(r.stdout.Bytes(), &got.Report))
	if r.cmd.ProcessState.ExitCode() != code || got.End == nil || got.End.Reason != end {
		r.s.t.Fatalf("the drill gave %v and ended with %+v, want exit code %d and %s", err, got.End, code, end)
	}
	return got
}

func TestADrillEvictsRealPodsAndGivesTheNodeBack(t *testing.T) {
	s := newScene(t, "drill")
	node := s.spot(lab.NodeOptions{})
	s.pods(node, 0,
		stage.WithOwner(stage.App{Name: "quick", Grace: 30}),
		stage.WithOwner(stage.App{Name: "slow", Grace: 300, Command: stopsIn(time.Hour)}),
		stage.WithOwner(stage.App{Name: "held", Grace: 30}))
	s.must(s.Budget(t.Context(), "held", "held", stage.MinAvailable("1")))
	if agent := s.awaitState(node, anyState); agent.State.Cloud != "aws" || agent.State.WindowSeconds != 120 {
		t.Errorf("the agent's state is %+v", agent.State)
	}
	_, err := s.Kubectl(t.Context(), "y\n", "lastcall", "drill", node.Name)
	s.contains(fmt.Sprint(err), "no terminal", "--yes")

	got := s.startDrill(node, 12*time.Second).expectExit(2, reclaim.EndDrillOver)
	got.expect("quick", verdict.Graceful, "")
	got.expect("slow", verdict.WouldHaveDied, verdict.StillStopping)
	got.expect("held", verdict.WouldHaveDied, verdict.DisruptionBudget)
	if notes := s.notes(s.Named("held")); s.cordoned(node) || !notes.Signalled.IsZero() {
		t.Errorf("the node is cordoned: %t, and the held pod's notes are %+v", s.cordoned(node), notes)
	}
	if left := s.kubectl("get", "drills", "--field-selector=metadata.name="+node.Name, "-o", "name"); left != "" {
		t.Errorf("%s was left behind", left)
	}

	const outcome = "Drill: 1 of 3 pods stopped cleanly, 2 would have died"
	s.contains(s.awaitEvent(node.Name, "DrillClosed"), "2 would have died")
	s.contains(s.awaitEvent(s.Named("held"), "DrillWouldHaveDied"), "Drill: DisruptionBudget")
	s.contains(s.kubectl("get", "reclaim", got.Reclaim), node.Name+" Drill ", "DrillOver")
	s.contains(s.kubectl("lastcall", "report", "-n", s.Name), outcome)
	s.contains(s.kubectl("lastcall", "report", node.Name), outcome)
	if log := agentLog(node); !strings.Contains(log, `"trigger":"Drill"`) || strings.Contains(log, "LostWithNode") {
		t.Errorf("the agent's log does not tell of a drill:\n%s", log)
	}
	var sum report.Summary
	s.must(json.Unmarshal([]byte(s.kubectl("lastcall", "report", node.Name, "--since=1h", "-o", "json")), &sum))
	if sum.Reclaims != 0 || sum.Pods != 0 {
		t.Errorf("the totals count the drill: %+v", sum)
	}
}
