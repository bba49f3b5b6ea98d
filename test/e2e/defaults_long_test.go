//go:build lab && long

package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lastcall-dev/lastcall/internal/check"
	"github.com/lastcall-dev/lastcall/internal/kube"
	"github.com/lastcall-dev/lastcall/internal/verdict"
	"github.com/lastcall-dev/lastcall/test/lab"
	"github.com/lastcall-dev/lastcall/test/stage"
)

func TestTheLastResortLeavesHalfTheWindowToARollingDrain(t *testing.T) {
	s := newScene(t, "half")
	node := s.spot(lab.NodeOptions{}, withFlags("--last-resort"))
	broker := stage.App{Name: "broker", Grace: 120, Command: stage.Workload(2*time.Second, 2*time.Second)}
	_, err := s.Client.AppsV1().StatefulSets(s.Name).Create(t.Context(), &appsv1.StatefulSet{Name: s.Named("broker"), Spec: appsv1.StatefulSetSpec{
		Replicas: new(int32(3)), PodManagementPolicy: appsv1.ParallelPodManagement, Template: s.Template(broker),
		Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "broker"}},
	}}, metav1.CreateOptions{})
	s.must(err)
	s.pods(node, 3, stage.App{Name: "late", Grace: 120, Edit: annotated(kube.EvictAnnotation, "late")})
	s.held(node, 4, stage.App{Name: "held", Grace: 120})
	s.must(s.Budget(t.Context(), "broker", "broker", stage.MaxUnavailable("1")))
	s.awaitState(node, anyState)
	s.spare()

	predicted := s.forecast(node.Name).of("held")
	if predicted.Bypassed != 1 || !slices.ContainsFunc(predicted.Findings, func(f check.Finding) bool { return f.Name == check.LastResort }) {
		t.Errorf("check predicts %+v", predicted)
	}
	node.Metadata.Notice("terminate", 2*time.Minute)
	got := s.awaitReport(node, allEnded)
	got.expect("broker", verdict.Graceful, "")
	for _, pod := range got.podsOf("broker") {
		if pod.Budget.State != verdict.BudgetAllowed {
			t.Errorf("%s has the PDB state %s", pod.Name, pod.Budget.State)
		}
	}
	for _, app := range []string{"late", "held"} {
		if elapsed := s.notes(got.expect(app, verdict.Graceful, "").Name).Signalled.Sub(got.Notice.SeenAt.Time); elapsed < 58*time.Second {
			t.Errorf("%s was signalled %s into a window of 2m", app, elapsed)
		}
	}
	s.contains(got.Outcome, "5 of 5 pods stopped cleanly, 1 bypassed a PDB")
	s.contains(s.kubectl("lastcall", "report", node.Name, "--since=1h"), "1 bypassed a PDB", "PDBs bypassed by the last resort")
}

func TestAnAssumedDeadlineThatIsEarlyDoesNoHarm(t *testing.T) {
	s := newScene(t, "early")
	node := s.spot(lab.NodeOptions{Cloud: lab.GCP}, withFlags("--last-resort", "--return-after=1s"))
	s.must(s.StatefulSet(t.Context(), stage.App{Name: "db", Grace: 100, Command: stopsIn(40 * time.Second)}))
	s.must(s.AwaitReady(t.Context(), 1))
	s.deploy(guarded{slowStarter("lone", 45*time.Second), 1, stage.MinAvailable("1")})
	s.spare()

	// The VM has the notice of 120 s, and the agent the default of 0 s.
	node.Metadata.Notice("terminate", 0)
	got := s.awaitReport(node, func(a account) bool { return a.End != nil || allEnded(a) })
	db, lone := got.expect("db", verdict.Graceful, ""), got.expect("lone", verdict.Graceful, "")
	if *db.GivenSeconds != 100 || lone.Budget.State != verdict.BudgetAllowed || !lone.EvictedAt.After(got.Notice.Deadline.Time) || got.End != nil {
		t.Errorf("db was given %d s, lone has %+v and was evicted at %s, and the record's end is %+v", *db.GivenSeconds, lone.Budget, lone.EvictedAt, got.End)
	}
}

func TestAnAssumedDeadlineThatIsLateDoesNoHarm(t *testing.T) {
	for name, c := range map[string]struct {
		cloud    lab.Cloud
		announce func(*lab.Metadata)
		seconds  int64
	}{
		"scale-in":    {lab.AWS, func(m *lab.Metadata) { m.TargetState("Terminated") }, 900},
		"maintenance": {lab.GCP, func(m *lab.Metadata) { m.Maintenance("TERMINATE_ON_HOST_MAINTENANCE", 0) }, 300},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, "late-"+name)
			node := s.spot(lab.NodeOptions{Cloud: c.cloud})
			s.pods(node, 0, choosing("job", kube.EvictAnnotation, "late"))
			c.announce(node.Metadata)
			got := s.awaitReport(node, allEnded)
			if got.expect("job", verdict.Graceful, ""); got.Notice.WindowSeconds != c.seconds {
				t.Errorf("the assumed window is %d s, expected %d s", got.Notice.WindowSeconds, c.seconds)
			}
		})
	}
}

func TestAPodWithNoOwnerSurvivesARebootThatAzureStillLists(t *testing.T) {
	s := newScene(t, "azure-reboot")
	node := s.spot(lab.NodeOptions{Cloud: lab.Azure})
	s.pods(node, 0, stage.App{Name: "bare", Grace: 5}, stage.WithOwner(stage.App{Name: "owned", Grace: 5}))
	node.Metadata.Maintenance("Reboot", time.Minute)
	got := s.awaitReport(node, hasEnded("owned"))
	got.expect("owned", verdict.Graceful, "")
	got.expect("bare", verdict.Running, verdict.NoOwner)

	node.PowerOff()
	node.Metadata.Maintenance("Reboot", -time.Minute)
	s.must(node.Boot(t.Context()))
	s.awaitLog(node, "had already started")
	s.must(s.AwaitReady(t.Context(), 1))
	s.expectReclaims(node, 1)
}

func TestAnAzureFailureThatTheNodeRecoveredFromDrainsNothing(t *testing.T) {
	s := newScene(t, "azure-failure")
	node := s.spot(lab.NodeOptions{Cloud: lab.Azure})
	s.pods(node, 0, stage.WithOwner(stage.App{Name: "web", Grace: 5}))
	node.PowerOff()
	node.Metadata.Maintenance("Redeploy", -time.Minute)
	s.must(node.Boot(t.Context()))
	s.contains(s.awaitEvent(node.Name, "CloudHint"), `"Redeploy"`)
	s.expectUntouched(node, "web", false)
}

func (s *scene) setInstanceExpired(node *lab.Node, status corev1.ConditionStatus, since time.Time) {
	s.t.Helper()
	s.kubectl("patch", "node", node.Name, "--subresource=status", "-p", fmt.Sprintf(
		`{"status":{"conditions":[{"type":"InstanceExpired","status":%q,"lastTransitionTime":%q}]}}`, status, since.UTC().Format(time.RFC3339)))
}

const ackSpotLabel = "node.alibabacloud.com/spot-strategy"

func TestInstanceExpiredDrainsNoHealthyNode(t *testing.T) {
	s := newScene(t, "not-expired")
	node := s.spot(lab.NodeOptions{Cloud: lab.Alibaba})
	s.kubectl("label", "node", node.Name, ackSpotLabel+"=SpotAsPriceGo")
	s.pods(node, 0, stage.App{Name: "web", Grace: 20})
	// The metadata service says "no notice".
	s.setInstanceExpired(node, corev1.ConditionTrue, time.Now())
	s.expectUntouched(node, "web", false)
	s.setInstanceExpired(node, corev1.ConditionFalse, time.Now())

	s.kubectl("label", "node", node.Name, "--overwrite", ackSpotLabel+"=NoSpot")
	node.Metadata.Fail(http.StatusServiceUnavailable)
	s.awaitReadyz(node, http.StatusServiceUnavailable, "metadata:")
	s.setInstanceExpired(node, corev1.ConditionTrue, time.Now())
	time.Sleep(5 * time.Second)
	s.expectUntouched(node, "web", false)

	// This shows that the agent has the condition, and that only the label kept it from acting.
	s.kubectl("label", "node", node.Name, "--overwrite", ackSpotLabel+"=SpotAsPriceGo")
	s.awaitReport(node, allEnded).expect("web", verdict.Graceful, "")
}

func TestADeliberateScaleDownIsNotAFall(t *testing.T) {
	s := newScene(t, "scaled")
	node := s.spot(lab.NodeOptions{})
	s.deploy(guarded{slowStarter("min", 0), 3, stage.MinAvailable("2")}, guarded{slowStarter("max", 0), 3, stage.MaxUnavailable("1")})
	s.spare()
	node.Metadata.Notice("terminate", 2*time.Minute)
	s.awaitReport(node, allEnded)
	s.must(s.AwaitReady(t.Context(), 6))
	s.here("scale", "deployment", s.Named("min"), "--replicas=0")
	s.here("scale", "deployment", s.Named("max"), "--replicas=1")
	s.must(s.AwaitReady(t.Context(), 1))
	scaledAt := time.Now()
	for _, serving := range s.awaitReport(node, func(a account) bool { return a.LastSeenAt.Sub(scaledAt) > time.Second }).Workloads {
		if serving.Fewest < 2 || serving.ScaledDownTo == nil {
			t.Errorf("%s %s, and scaledDownTo is %v", serving.Budget, serving.Low, serving.ScaledDownTo)
		}
	}
	s.contains(s.kubectl("lastcall", "report", node.Name), "scaled down to 0", "scaled down to 1")
}

func TestTheKeeperCountsOnlyWhatItKnows(t *testing.T) {
	s := newKeeperScene(t, "unknown")
	r := s.startRobot()
	s.spare()
	s.awaitKeeper()
	s.kubectl("cordon", s.Named("spare"))
	node := s.spot(lab.NodeOptions{})
	s.must(s.Deployment(t.Context(), slowStarter("api", 0), 2, stage.Recreate))
	s.must(s.AwaitReady(t.Context(), 2))
	s.must(s.Budget(t.Context(), "api", "api", stage.MinAvailable("1")))
	deadline := node.Metadata.Notice("terminate", 30*time.Second)
	s.awaitReport(node, func(a account) bool {
		return isRefused("api")(a) && slices.ContainsFunc(a.Pods, func(p verdict.Pod) bool { return p.Verdict == verdict.Graceful })
	})
	s.on(node, "pkill -STOP -x agent")
	time.Sleep(time.Until(deadline.Add(12 * time.Second)))
	if outcomes := r.messages(outcomeWords); len(outcomes) > 0 {
		t.Fatalf("with the node alive, the keeper sent %q", outcomes)
	}
	node.PowerOff()
	s.contains(s.awaitMessage(r, outcomeWords), "1 of 2 pods stopped cleanly, 1 unknown", "but the node lived until", "1 pod: Unknown")

	// The Lease goes with the Node, and the keeper's note of it stays.
	s.awaitField(s.reclaims(node)[0], ".status.fate", "Died")
	s.kubectl("delete", "node", node.Name)
	if got := s.awaitReport(node, died); !got.NodeLastAliveAt.After(deadline) {
		t.Errorf("the node was last alive at %s, and the deadline was %s", got.NodeLastAliveAt, deadline)
	}
}
