//go:build lab

package e2e

import (
	"testing"
	"time"

	"github.com/lastcall-dev/lastcall/internal/kube"
	"github.com/lastcall-dev/lastcall/test/lab"
	"github.com/lastcall-dev/lastcall/test/stage"
)

// The quota keeps a replacement from being made, which would leave "api" with only a released pod.
func TestSurgeDoesNotOpenABudgetOfTwoWorkloads(t *testing.T) {
	s := newScene(t, "two-under-one")
	node := s.spot(lab.NodeOptions{})
	owned := slowStarter("owned", 0)
	owned.Edit = annotated(kube.SurgeAnnotation, "false")
	s.deploy(guarded{slowStarter("api", 0), 1, stage.MaxUnavailable("0")}, guarded{owned, 1, stage.MaxUnavailable("0")})
	s.kubectl("delete", "pdb", "-n", s.Name, "owned")
	s.kubectl("patch", "pdb", "-n", s.Name, "api", "--type=json", "-p",
		`[{"op":"replace","path":"/spec/selector","value":{"matchExpressions":[{"key":"app","operator":"Exists"}]}}]`)
	s.kubectl("wait", "pdb", "-n", s.Name, "api", "--for=jsonpath={.status.expectedPods}=2")
	s.kubectl("create", "quota", "-n", s.Name, "tight", "--hard=pods=2")
	s.kubectl("wait", "quota", "-n", s.Name, "tight", "--for=jsonpath={.status.used.pods}=2")

	node.Metadata.Notice("terminate", 2*time.Minute)
	s.awaitReport(node, func(a account) bool { return len(a.podsOf("api")) > 0 && a.podsOf("api")[0].Surge != nil })
	time.Sleep(3 * time.Second)
	got := s.awaitReport(node, func(account) bool { return true })
	if leaving := s.kubectl("get", "pods", "-n", s.Name, "-o", "jsonpath={..deletionTimestamp}"); leaving != "" || hasEnded("api")(got) || hasEnded("owned")(got) {
		t.Errorf("a pod left under maxUnavailable 0: %+v", got.Pods)
	}
	s.contains(got.podsOf("api")[0].Surge.Obstacle, "also covers other workloads")
}
