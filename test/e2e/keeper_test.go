//go:build lab && long

package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lastcall-dev/lastcall/api/v1alpha1"
	"github.com/lastcall-dev/lastcall/internal/kube"
	"github.com/lastcall-dev/lastcall/reclaim"
	"github.com/lastcall-dev/lastcall/test/lab"
	"github.com/lastcall-dev/lastcall/test/stage"
)

const (
	noticeWords    = "terminate at"
	outOfTimeWords = "Still not evicted"
	outcomeWords   = "stopped cleanly"
)

// newKeeperScene has a cluster of its own, since a keeper sees every Reclaim and may run on any node.
func newKeeperScene(t *testing.T, name string) *scene {
	t.Helper()
	return newSceneWith(t, name, (*lab.Cluster).InstallAll)
}

// awaitKeeper returns the Ready keeper that holds the Lease.
func (s *scene) awaitKeeper() (pod *corev1.Pod) {
	s.t.Helper()
	s.until(func() error {
		lease, err := s.Client.CoordinationV1().Leases("lastcall").Get(s.t.Context(), "lastcall-keeper", metav1.GetOptions{})
		if err != nil {
			return err
		}
		pod, err = s.Client.CoreV1().Pods("lastcall").Get(s.t.Context(), *lease.Spec.HolderIdentity, metav1.GetOptions{})
		if err == nil && (!kube.Ready(pod) || pod.DeletionTimestamp != nil) {
			err = fmt.Errorf("%s is not Ready", pod.Name)
		}
		return err
	})
	return pod
}

// holdLoneReplica starts one on the only node, under a budget that never lets it go.
func (s *scene) holdLoneReplica() {
	s.t.Helper()
	s.must(s.Deployment(s.t.Context(), deafWithSecret("api", 60), 1, stage.Recreate))
	s.must(s.AwaitReady(s.t.Context(), 1))
	s.must(s.Budget(s.t.Context(), "api", "api", stage.MinAvailable("1")))
}

// cutPowerInMidDrain returns the deadline, once the outcome has reached the robot and the alert fires.
func (s *scene) cutPowerInMidDrain(r *robot, node *lab.Node, lost int) time.Time {
	s.t.Helper()
	deadline := node.Metadata.Notice("terminate", 25*time.Second)
	s.awaitMessage(r, noticeWords)
	s.awaitMessage(r, outOfTimeWords)
	time.Sleep(time.Until(deadline))
	node.PowerOff()
	outcome := s.awaitMessage(r, outcomeWords)
	s.t.Logf("the outcome came %.0f s after the power cut", time.Since(deadline).Seconds())
	s.contains(outcome, "Deployment "+s.Name+"/"+s.Named("api"), "blocked by budget api",
		fmt.Sprintf("%d lost with the node", lost), "kubectl lastcall report "+node.Name+"-")
	s.awaitSeries(`ALERTS{alertname="LastcallPodsLost", alertstate="firing", cause="DisruptionBudget"}`)
	s.t.Logf("the alert fired %.0f s after the power cut", time.Since(deadline).Seconds())
	s.contains(s.awaitEvent(node.Name, "NodeDied"), "lost with the node")
	s.contains(s.kubectl("get", "reclaims", "-o", "wide"), "Died", "lost with the node")
	return deadline
}

// expectNoRepeat lets a new keeper read everything, and then counts the messages.
func (s *scene) expectNoRepeat(r *robot) {
	s.t.Helper()
	old := s.awaitKeeper()
	log := s.kubectl("-n", "lastcall", "logs", old.Name)
	if strings.Contains(log, robotToken) || strings.Contains(log, robotAddress) || strings.Contains(log, "WARN") {
		s.t.Errorf("the keeper's log has a secret or a warning:\n%s", log)
	}
	s.expectNoSecret(log, "msg")
	s.expectNoSecret(strings.Join(r.messages(""), "\n"), s.Named("api"))
	s.expectNoSecret(s.kubectl("get", "reclaims,events", "-A", "-o", "yaml"), "NodeDied")
	metrics, err := s.httpGet(old.Status.PodIP + ":9746/metrics")
	s.must(err)
	s.expectNoSecret(string(metrics), "lastcall_pods{")
	s.kubectl("-n", "lastcall", "delete", "pod", old.Name)
	s.awaitSeries(fmt.Sprintf(`lastcall_pods{verdict="LostWithNode", instance="%s:9746"}`, s.awaitKeeper().Status.PodIP))
	time.Sleep(5 * time.Second)
	s.t.Logf("the robot heard:\n%s", strings.Join(r.messages(""), "\n\n"))
	if all, outcomes, late := len(r.messages("lastcall:")), len(r.messages(outcomeWords)), len(r.messages(outOfTimeWords)); all != 3 || outcomes != 1 || late != 1 {
		s.t.Errorf("%d messages, with %d outcomes and %d out of time; want one on each topic", all, outcomes, late)
	}
}

func TestKeeperTellsOfAPowerCut(t *testing.T) {
	s := newKeeperScene(t, "cut")
	r := s.startRobot()
	s.startPrometheus()
	node := s.spot(lab.NodeOptions{Cloud: lab.Alibaba})
	s.kubectl("label", "node", node.Name, "node.alibabacloud.com/spot-strategy=SpotAsPriceGo")
	s.holdLoneReplica()
	// Its owner is no built-in kind, and must not be among the recoveries.
	s.pods(node, 1, stage.App{Name: "quick", Grace: 30, Edit: func(pod *corev1.PodTemplateSpec) {
		pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps.kruise.io/v1beta1", Kind: "StatefulSet", Name: "db", UID: "db", Controller: new(true)}}
	}})
	steady := s.spare()
	s.kubectl("-n", "lastcall", "set", "env", "deployment/lastcall-keeper", "LASTCALL_CLUSTER=prod")
	s.kubectl("-n", "lastcall", "rollout", "status", "deployment/lastcall-keeper", "--timeout=2m")
	if on := s.awaitKeeper().Spec.NodeName; on != steady.Name {
		t.Fatalf("the keeper chose %s", on)
	}
	// The earlier keeper would otherwise be among the node's pods.
	s.until(func() error {
		if left := s.kubectl("-n", "lastcall", "get", "pods", "-o", "name", "--field-selector=spec.nodeName="+node.Name); strings.Contains(left, "keeper") {
			return fmt.Errorf("%s still has %s", node.Name, left)
		}
		return nil
	})
	deadline := s.cutPowerInMidDrain(r, node, 1)
	s.contains(s.awaitMessage(r, outcomeWords), "cluster prod")

	// As the garbage collector would, once a cloud has deleted the Node.
	s.kubectl("-n", s.Name, "delete", "pods", "--selector=app=api", "--force")
	got := s.awaitReport(node, func(a account) bool { return len(a.Recoveries) == 1 && a.Recoveries[0].State == v1alpha1.RecoveryDone })
	if !got.Recoveries[0].RecoveredAt.After(deadline) {
		t.Errorf("it recovered before the power cut: %+v", got.Recoveries[0])
	}
	for _, gap := range got.Gaps {
		if gap.Source == reclaim.SourceAPI {
			t.Errorf("the keeper's writes cost the agent a gap: %+v", gap)
		}
	}
	text := s.kubectl("lastcall", "report", node.Name)
	t.Log(text)
	s.contains(text, "had 1 of 1 Ready again")

	// The agent closes the record from its disk, which must cost none of the keeper's notes.
	node.Metadata.Withdraw()
	s.must(node.Boot(t.Context()))
	if back := s.expectEnd(node, reclaim.EndRebooted); len(back.Recoveries) != 1 {
		t.Errorf("after the node's return, the recoveries are %+v", back.Recoveries)
	}
	s.expectNoRepeat(r)
	s.expectDashboard()
}

func TestKeeperDiesWithItsNode(t *testing.T) {
	s := newKeeperScene(t, "both")
	r := s.startRobot()
	s.startPrometheus()
	// It would otherwise be drained off the node in time.
	s.kubectl("-n", "lastcall", "patch", "deployment/lastcall-keeper", "-p", `{"spec":{"template":{"metadata":{"annotations":{"lastcall.dev/evict":"never"}}}}}`)
	node := s.spot(lab.NodeOptions{})
	s.holdLoneReplica()
	s.kubectl("-n", "lastcall", "rollout", "status", "deployment/lastcall-keeper", "--timeout=2m")
	s.spare()
	if on := s.awaitKeeper().Spec.NodeName; on != node.Name {
		t.Fatalf("the keeper is on %s", on)
	}
	s.cutPowerInMidDrain(r, node, 2)
	s.expectNoRepeat(r)
}

func TestKeeperIsDrainedOffItsNode(t *testing.T) {
	s := newKeeperScene(t, "moved")
	r := s.startRobot()
	s.startPrometheus()
	node := s.spot(lab.NodeOptions{})
	s.holdLoneReplica()
	s.awaitKeeper()
	s.spare()
	s.cutPowerInMidDrain(r, node, 1)
	s.contains(s.awaitMessage(r, outcomeWords), "1 of 2 pods stopped cleanly")
	s.expectNoRepeat(r)
}
