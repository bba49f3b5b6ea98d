//go:build lab && long

// Package soak holds the agent and the keeper to flat memory, goroutines and descriptors.
package soak

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lastcall-dev/lastcall/test/lab"
	"github.com/lastcall-dev/lastcall/test/stage"
)

var length = flag.Duration("soak", 30*time.Minute, "how long the soak lasts")

const (
	patience       = 3 * time.Minute
	podsEachRound  = 6
	outage         = 4 * time.Second
	exitPodsFailed = 2
)

var outages = []int{http.StatusUnauthorized, http.StatusTooManyRequests, http.StatusServiceUnavailable}

type soak struct {
	*stage.Stage
	t    *testing.T
	spot *lab.Node
}

func TestSoak(t *testing.T) {
	s := start(t)
	var agent, keeper []usage
	for began := time.Now(); time.Since(began) < *length; {
		round := len(agent)
		s.startPods(round)
		s.failPolls(outages[round%len(outages)])
		s.drill()
		agent, keeper = append(agent, s.usageOf("agent", 9745)), append(keeper, s.usageOf("keeper", 9746))
		t.Logf("round %d: agent %v, keeper %v", round, agent[round], keeper[round])
	}
	expectFlat(t, "agent", agent)
	expectFlat(t, "keeper", keeper)
	if records := strings.Fields(s.kubectl("get", "reclaims", "-o", "name")); len(records) != len(agent) {
		t.Errorf("%d drills left %d records", len(agent), len(records))
	}
}

func start(t *testing.T) *soak {
	cluster, err := lab.Start(t.Context(), lab.Options{Progress: os.Stderr})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cluster.Close() })
	s := &soak{t: t}
	s.Stage, err = stage.New(t.Context(), cluster, "soak")
	s.must(errors.Join(err, cluster.InstallAll(t.Context())))
	s.kubectl("apply", "-f", "../../deploy/policy.yaml")

	// The keeper settles on the only node there is, which no drill touches.
	_, err = s.AddNode(t.Context(), lab.NodeOptions{Name: "steady"})
	s.must(err)
	s.kubectl("-n", "lastcall", "rollout", "status", "deployment/lastcall-keeper", "--timeout="+patience.String())
	s.spot, err = s.Node(t.Context(), lab.NodeOptions{Name: "spot"})
	s.must(errors.Join(err, s.AwaitAgent(t.Context(), s.spot)))

	// Each drill surges this pod, finds no room for its replacement, and takes the surge back.
	s.must(s.Deployment(t.Context(), stage.App{Name: "held", Grace: 5}, 1, appsv1.DeploymentStrategy{}))
	s.must(s.Budget(t.Context(), "held", "held", stage.MinAvailable("1")))
	return s
}

// startPods gives the drill pods of new names. Half of them ignore the signal and are killed.
func (s *soak) startPods(round int) {
	for i := range podsEachRound {
		app := stage.App{Name: fmt.Sprintf("round%d-%d", round, i), Grace: 2}
		if i%2 == 0 {
			app.Command = []string{"sh", "-c", "workload & wait"}
		}
		s.must(s.Pod(s.t.Context(), s.spot, stage.WithOwner(app)))
	}
	s.must(s.AwaitReady(s.t.Context(), podsEachRound+1))

	// These two end outside a reclaim.
	for i := range 2 {
		name := s.Named(fmt.Sprintf("round%d-%d", round, i))
		s.must(s.Client.CoreV1().Pods(s.Name).Delete(s.t.Context(), name, metav1.DeleteOptions{}))
	}
}

func (s *soak) failPolls(status int) {
	s.spot.Metadata.Fail(status)
	time.Sleep(outage)
	s.spot.Metadata.Fail(0)
	s.awaitMetric(`lastcall_agent_ready`, 1)
}

func (s *soak) drill() {
	ctx, cancel := context.WithTimeout(s.t.Context(), patience)
	defer cancel()
	out, err := s.Command(ctx, "kubectl", "lastcall", "drill", s.spot.Name, "--yes", "--window=8s").CombinedOutput()
	if exit, failed := errors.AsType[*exec.ExitError](err); !failed || exit.ExitCode() != exitPodsFailed {
		s.t.Fatalf("the drill gave %v, want exit code %d:\n%s", err, exitPodsFailed, out)
	}
	s.must(s.AwaitReady(s.t.Context(), 1))
	s.awaitMetric(`lastcall_agent_reclaim_open`, 0)
}

func (s *soak) kubectl(args ...string) string {
	s.t.Helper()
	out, err := s.Kubectl(s.t.Context(), "", args...)
	s.must(err)
	return out
}

func (s *soak) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}
