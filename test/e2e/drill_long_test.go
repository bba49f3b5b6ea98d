//go:build lab && long

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lastcall-dev/lastcall/internal/verdict"
	"github.com/lastcall-dev/lastcall/reclaim"
	"github.com/lastcall-dev/lastcall/test/lab"
	"github.com/lastcall-dev/lastcall/test/stage"
)

func TestCtrlCEndsADrillThatCutNothing(t *testing.T) {
	s := newScene(t, "ctrlc")
	node := s.spot(lab.NodeOptions{}, withFlags("--last-resort"))
	// In a real reclaim of this window the first would be deleted at once, and the second given less time.
	s.held(node, 0, stage.WithOwner(stage.App{Name: "held", Grace: 300}))
	s.must(s.StatefulSet(t.Context(), stage.App{Name: "db", Grace: 600, Command: stopsIn(time.Hour)}))
	s.must(s.AwaitReady(t.Context(), 2))
	s.deploy(guarded{slowStarter("lone", 0), 1, stage.MinAvailable("1")})

	run := s.startDrill(node, 4*time.Minute)
	s.awaitReport(node, hasReleased("lone", 1))
	_, err := s.Kubectl(t.Context(), "", "lastcall", "drill", node.Name, "--yes")
	s.contains(fmt.Sprint(err), "has a drill already")
	s.must(run.cmd.Process.Signal(os.Interrupt))

	got := run.expectExit(130, reclaim.EndDrillCancelled)
	held, db := got.expect("held", verdict.Survived, ""), got.expect("db", verdict.Survived, "")
	if held.Budget.State != verdict.BudgetRefused || *db.GivenSeconds != 600 || s.cordoned(node) {
		t.Errorf("the held pod's budget is %+v, the StatefulSet's was given %d s, and cordoned is %t", held.Budget, *db.GivenSeconds, s.cordoned(node))
	}
	s.kubectl("delete", "-n", s.Name, "statefulset/"+s.Named("db"), "pod/"+s.Named("held"), "pod/"+db.Name, "--force")
	s.awaitTidy()
}

func TestADrillOutlivesThePluginAndTheAgent(t *testing.T) {
	s := newScene(t, "killed")
	node := s.spot(lab.NodeOptions{})
	s.held(node, 0, stage.WithOwner(stage.App{Name: "held", Grace: 5}))
	// A drill needs no cloud.
	node.Metadata.Fail(http.StatusInternalServerError)
	s.awaitReadyz(node, http.StatusServiceUnavailable, "metadata")

	run := s.startDrill(node, 30*time.Second)
	first := s.awaitReport(node, isRefused("held"))
	s.must(run.cmd.Process.Signal(syscall.SIGKILL))
	_ = run.cmd.Wait()
	s.killAgent(node)
	s.awaitCordon(node, false)
	got := s.expectEnd(node, reclaim.EndDrillOver)
	got.expect("held", verdict.WouldHaveDied, verdict.DisruptionBudget)
	late := got.End.At.Sub(first.Notice.Deadline.Time)
	if t.Logf("The drill ended %s after its deadline.", late); got.Reclaim != first.Reclaim || late < 0 || len(got.Gaps) == 0 {
		t.Errorf("%s became %s, with the gaps %+v", first.Reclaim, got.Reclaim, got.Gaps)
	}

	// The Drill is still there, and without its record nothing says that it ran.
	s.kubectl("delete", "reclaim", got.Reclaim)
	agent, err := s.Agent(t.Context(), node)
	s.must(err)
	s.kubectl("delete", "pod", "-n", agent.Namespace, agent.Name)
	s.awaitLog(node, "before this agent began to watch")
	s.expectReclaims(node, 0)
	s.startDrill(node, 3*time.Second).expectExit(2, reclaim.EndDrillOver)

	s.apply(fmt.Sprintf(`{"apiVersion":"lastcall.dev/v1alpha1","kind":"Drill","metadata":{"name":%q},"spec":{"nodeUID":"other","windowSeconds":60}}`, node.Name))
	s.awaitLog(node, "for another Node of this name")
	s.expectReclaims(node, 1)
}

func (s *scene) awaitLog(node *lab.Node, text string) {
	s.t.Helper()
	s.until(func() error {
		if !strings.Contains(agentLog(node), text) {
			return fmt.Errorf("the agent has not logged %q", text)
		}
		return nil
	})
}

func TestARealNoticeTakesOverFromADrill(t *testing.T) {
	s := newScene(t, "takeover")
	node := s.spot(lab.NodeOptions{})
	s.pods(node, 0, stage.WithOwner(stage.App{Name: "slow", Grace: 300, Command: stopsIn(time.Hour)}))
	s.held(node, 1, stage.WithOwner(stage.App{Name: "held", Grace: 5}))
	run := s.startDrill(node, 4*time.Minute)
	s.awaitReport(node, func(a account) bool { return isRefused("held")(a) && a.Cordon != nil })
	changes, err := s.Client.CoreV1().Nodes().Watch(t.Context(), metav1.ListOptions{FieldSelector: "metadata.name=" + node.Name})
	s.must(err)
	defer changes.Stop()

	noticed := time.Now()
	node.Metadata.Notice("terminate", 2*time.Minute)
	drill := run.expectExit(1, reclaim.EndSuperseded)
	s.contains(run.stderr.String(), "took over")
	got := s.awaitReport(node, func(a account) bool { return a.Trigger == reclaim.TriggerNotice && isRefused("held")(a) })
	t.Logf("The real record's first eviction came %s after the notice was served.", got.podsOf("held")[0].Attempts[0].At.Sub(noticed))
	if got.Reclaim == drill.Reclaim || got.Notice.IsDrill() || !got.Cordon.Own || got.podsOf("slow")[0].EvictedAt.IsZero() {
		t.Errorf("the real record is %+v", got.Report)
	}
	_, err = s.Kubectl(t.Context(), "", "lastcall", "drill", node.Name, "--yes")
	s.contains(fmt.Sprint(err), "really being reclaimed")

	// The drain goes on although the plugin has deleted the Drill.
	s.kubectl("delete", "pdb", "-n", s.Name, "held")
	s.awaitReport(node, hasEnded("held")).expect("held", verdict.Graceful, "")
	s.kubectl("label", "node", node.Name, "watch=over")
	for change := range changes.ResultChan() {
		object := change.Object.(*corev1.Node)
		if !object.Spec.Unschedulable {
			t.Fatal("the node was uncordoned on the way")
		}
		if object.Labels["watch"] == "over" {
			return
		}
	}
	t.Fatal("the watch ended early")
}
