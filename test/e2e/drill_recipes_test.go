//go:build lab && long

package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/lastcall-dev/lastcall/internal/verdict"
	"github.com/lastcall-dev/lastcall/reclaim"
	"github.com/lastcall-dev/lastcall/test/lab"
	"github.com/lastcall-dev/lastcall/test/stage"
)

// recipe returns the command that the manual gives under a heading.
func (s *scene) recipe(heading string) string {
	s.t.Helper()
	manual, err := os.ReadFile("../../docs/drill.md")
	s.must(err)
	_, section, found := strings.Cut(string(manual), "### "+heading+"\n")
	_, script, _ := strings.Cut(section, "```sh\n")
	if script, _, _ = strings.Cut(script, "```"); !found || script == "" {
		s.t.Fatalf("the manual has no recipe under %q", heading)
	}
	return script
}

// inMidDrill has a slow pod that its budget holds on a node that is being drilled.
func inMidDrill(t *testing.T, name string, options lab.NodeOptions) (*scene, *lab.Node, *drillRun) {
	s := newScene(t, name)
	node := s.spot(options)
	s.held(node, 0, stage.WithOwner(stage.App{Name: "api", Grace: 30, Command: stopsIn(20 * time.Second)}))
	run := s.startDrill(node, 4*time.Minute)
	s.awaitReport(node, isRefused("api"))
	return s, node, run
}

func TestTheDrillRecipeForAShutdown(t *testing.T) {
	s, node, run := inMidDrill(t, "recipe-shutdown", lab.NodeOptions{KubeletConfig: "shutdownGracePeriod: 21s\nshutdownGracePeriodCriticalPods: 15s"})
	s.on(node, s.recipe("A shutdown"))
	run.expectExit(1, reclaim.EndSuperseded)
	s.awaitOff(node)
	pod := s.awaitReport(node, died).expect("api", verdict.GraceTruncated, verdict.KubeletShutdown)
	if pod.Race == nil || pod.Race.First != verdict.PathNode || !s.cordoned(node) {
		t.Errorf("the race is %+v, and cordoned is %t", pod.Race, s.cordoned(node))
	}
}

func TestTheDrillRecipeForCrictl(t *testing.T) {
	s, node, run := inMidDrill(t, "recipe-crictl", lab.NodeOptions{})
	s.on(node, "CONTAINER="+stage.Main+"\n"+s.recipe("`crictl stop`"))
	s.awaitReport(node, hasEnded("api"))
	s.must(run.cmd.Process.Signal(os.Interrupt))
	if pod := run.expectExit(130, reclaim.EndDrillCancelled).podsOf("api")[0]; pod.Verdict != verdict.GraceTruncated || pod.Cause != verdict.NodeProcess {
		t.Errorf("the pod is %+v", pod.Finding)
	}
}

func TestTheDrillRecipeForADeletedNode(t *testing.T) {
	s, node, run := inMidDrill(t, "recipe-delete", lab.NodeOptions{})
	if out, err := s.Command(t.Context(), "sh", "-ec", "NODE="+node.Name+"\n"+s.recipe("Deleting the Node")).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	run.expectExit(1, reclaim.EndSuperseded)
	s.until(func() error { return signalled(s.notes(s.Named("api"))) })
	if pod := s.awaitReport(node, died).podsOf("api")[0]; !pod.Verdict.Bad() || pod.Cause != verdict.NodeDeleted {
		t.Errorf("the pod is %+v", pod.Finding)
	}
}

func TestADrillAsksFirstAndHasAPermissionOfItsOwn(t *testing.T) {
	s := newScene(t, "asks")
	node := s.spot(lab.NodeOptions{})
	s.pods(node, 0, stage.WithOwner(stage.App{Name: "web", Grace: 5}))
	s.awaitState(node, anyState)
	// script gives the plugin a terminal.
	answer := func(text, flags string) (string, error) {
		cmd := s.Command(t.Context(), "script", "-qec", "kubectl lastcall drill "+node.Name+" "+flags, os.DevNull)
		cmd.Stdin = strings.NewReader(text + "\n")
		out, err := cmd.CombinedOutput()
		t.Logf("%s", out)
		return string(out), err
	}
	out, err := answer("", "")
	s.contains(fmt.Sprint(out, err), "1 of 1 workload would survive", "for 2m0s", "Go ahead?", "no drill was started", "exit status 1")

	s.kubectl("create", "clusterrolebinding", "asks-view", "--clusterrole=view", "--user=asks")
	_, err = s.Kubectl(t.Context(), "", "lastcall", "drill", node.Name, "--yes", "--as=asks")
	s.contains(fmt.Sprint(err), "you may not", "lastcall-drill")
	s.expectReclaims(node, 0)

	s.kubectl("create", "clusterrolebinding", "asks-drill", "--clusterrole=lastcall-drill", "--user=asks")
	out, err = answer("y", "--window=5s --as=asks")
	s.must(err)
	s.contains(out, "Drill: 1 of 1 pod stopped cleanly", "back in service")
}
