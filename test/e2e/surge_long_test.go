//go:build lab && long

package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/lastcall-dev/lastcall/internal/kube"
	"github.com/lastcall-dev/lastcall/internal/verdict"
	"github.com/lastcall-dev/lastcall/test/lab"
	"github.com/lastcall-dev/lastcall/test/stage"
)

func isStalled(app, reason string) func(account) bool {
	return func(a account) bool { return len(a.podsOf(app)) > 0 && strings.Contains(a.podsOf(app)[0].Why, reason) }
}

// The cluster is full until the spare node comes, and the workloads change while they wait for it.
func TestSurgeWhileAnAutoscalerAndARolloutAct(t *testing.T) {
	s := newScene(t, "meanwhile")
	node := s.spot(lab.NodeOptions{})
	s.deploy(guarded{slowStarter("scaled", time.Second), 2, stage.MaxUnavailable("0")}, guarded{slowStarter("rolled", time.Second), 2, stage.MinAvailable("2")})
	s.kubectl("autoscale", "deployment", "-n", s.Name, s.Named("scaled"), "--min=2", "--max=4")

	node.Metadata.Notice("terminate", 4*time.Minute)
	s.awaitReport(node, func(a account) bool {
		return a.released("scaled") == 2 && a.released("rolled") == 2 && isStalled("rolled", "the scheduler says")(a)
	})
	s.kubectl("patch", "hpa", "-n", s.Name, s.Named("scaled"), "-p", `{"spec":{"minReplicas":3}}`)
	s.kubectl("rollout", "restart", "deployment", "-n", s.Name, s.Named("rolled"))
	s.kubectl("wait", "deployment", "-n", s.Name, s.Named("scaled"), "--for=jsonpath={.spec.replicas}=3", "--timeout=2m")
	s.spare()

	got := s.awaitReport(node, allEnded)
	got.expect("scaled", verdict.Graceful, "")
	got.expect("rolled", verdict.Graceful, "")
	got.expectBudgetsHeld()
	s.awaitTidy()
}

func TestSurgeFromTwoNodesAtOnce(t *testing.T) {
	s := newScene(t, "pair")
	first, second, spare := s.spot(lab.NodeOptions{Name: "a"}), s.spot(lab.NodeOptions{Name: "b"}), s.spare()
	s.must(s.Spread(t.Context(), slowStarter("api", 5*time.Second), rolling,
		stage.Share{Node: first, Replicas: 3}, stage.Share{Node: second, Replicas: 3}, stage.Share{Node: spare}))
	s.must(s.AwaitReady(t.Context(), 6))
	s.must(s.Budget(t.Context(), "api", "api", stage.MaxUnavailable("1")))

	pods, err := s.Pods(t.Context(), nil)
	s.must(err)
	before := map[string]bool{}
	for _, pod := range pods {
		before[pod.Name] = true
	}

	first.Metadata.Notice("terminate", 2*time.Minute)
	second.Metadata.Notice("terminate", 2*time.Minute)
	released := 0
	for _, node := range []*lab.Node{first, second} {
		got := s.awaitReport(node, allEnded)
		for _, pod := range got.podsOf("api") {
			// A replacement can land on the node whose notice is read last, and is evicted before it starts.
			if !before[pod.Name] {
				continue
			}
			if s.checkAgainstNotes(pod); pod.Verdict != verdict.Graceful {
				t.Errorf("%s is %s: %s", pod.Name, pod.Verdict, pod.Why)
			}
		}
		got.expectBudgetsHeld()
		released += got.released("api")
	}
	if released != 5 {
		t.Errorf("%d pods were released, and the budget blocks 5", released)
	}
	s.awaitTidy()
}

func TestSurgeWithNoRoomUntilTheNodeDies(t *testing.T) {
	s := newScene(t, "full")
	node := s.spot(lab.NodeOptions{})
	owned := slowStarter("owned", 0)
	owned.Edit = annotated(kube.SurgeAnnotation, "false")
	s.deploy(guarded{slowStarter("api", 0), 1, stage.MinAvailable("1")}, guarded{owned, 1, stage.MinAvailable("1")})
	for _, app := range []string{"api", "owned"} {
		_, err := s.Service(t.Context(), app)
		s.must(err)
	}
	// With every node down, the node controller marks no pod.
	s.addNode(lab.NodeOptions{Name: "other", Labels: map[string]string{"pool": "none"}})

	node.Metadata.Notice("terminate", 2*time.Minute)
	s.awaitReport(node, isStalled("api", "the scheduler says"))
	node.PowerOff()
	serving := func(app string) string {
		return s.kubectl("get", "endpointslices", "-n", s.Name, "-l", "kubernetes.io/service-name="+app, "-o", "jsonpath={..conditions.ready}") +
			s.kubectl("get", "pdb", "-n", s.Name, app, "-o", "jsonpath= healthy={.status.currentHealthy}")
	}
	s.contains(serving("api"), "true healthy=1")
	s.until(func() error {
		time.Sleep(2 * time.Second)
		if state := serving("owned"); state != "false healthy=0" {
			return fmt.Errorf("the owned pod is %s", state)
		}
		return nil
	})
	time.Sleep(2 * time.Second)
	s.contains(serving("api"), "false healthy=0")

	pod := s.awaitReport(node, died).expect("api", verdict.LostWithNode, verdict.DisruptionBudget)
	s.contains(pod.Why, "A replacement could not start", "unschedulable")
	s.must(node.Remove())
	s.spare()
	s.awaitTidy()
}

func TestSurgeAgainstAQuota(t *testing.T) {
	s := newScene(t, "quota")
	node := s.spot(lab.NodeOptions{})
	s.deploy(guarded{slowStarter("api", 0), 1, stage.MinAvailable("1")})
	s.kubectl("create", "quota", "-n", s.Name, "tight", "--hard=pods=1")
	s.kubectl("wait", "quota", "-n", s.Name, "tight", "--for=jsonpath={.status.used.pods}=1")
	node.Metadata.Notice("terminate", 2*time.Minute)
	s.awaitReport(node, isStalled("api", "exceeded quota: tight"))
}

func TestASurgeIsUndone(t *testing.T) {
	setUp := func(t *testing.T, name string) (*scene, *lab.Node) {
		s := newScene(t, name)
		node := s.spot(lab.NodeOptions{}, withFlags("--return-after=5s"))
		s.deploy(guarded{slowStarter("api", 0), 2, stage.MaxUnavailable("0")})
		node.Metadata.Notice("stop", 2*time.Minute)
		s.awaitReport(node, hasReleased("api", 2))
		return s, node
	}
	t.Parallel()
	t.Run("when the notice is withdrawn after a restart of the agent", func(t *testing.T) {
		s, node := setUp(t, "undo-withdrawn")
		s.killAgent(node)
		node.Metadata.Withdraw()
		s.awaitReport(node, closed).expect("api", verdict.Survived, "")
		s.awaitTidy()
		s.contains(agentLog(node), `"step":"offer"`, `"step":"unmark"`)
	})
	t.Run("when the node comes back", func(t *testing.T) {
		s, node := setUp(t, "undo-boot")
		node.PowerOff()
		node.Metadata.Withdraw()
		s.must(node.Boot(t.Context()))
		s.awaitCordon(node, false)
		s.awaitTidy()
	})
	t.Run("when a rollout has removed the ReplicaSet", func(t *testing.T) {
		s, node := setUp(t, "undo-rollout")
		s.kubectl("patch", "deployment", "-n", s.Name, s.Named("api"), "-p",
			`{"spec":{"revisionHistoryLimit":0,"strategy":{"rollingUpdate":{"maxUnavailable":2}},"template":{"metadata":{"labels":{"v":"2"}}}}}`)
		s.kubectl("delete", "replicasets", "-n", s.Name, "-l", "!v")
		node.Metadata.Withdraw()
		s.awaitTidy()
		s.contains(agentLog(node), `"step":"evict"`)
	})
	t.Run("when the Deployment is deleted", func(t *testing.T) {
		s, _ := setUp(t, "undo-delete")
		s.kubectl("delete", "deployment", "-n", s.Name, s.Named("api"))
		s.must(s.AwaitReady(t.Context(), 0))
	})
}

const exclusiveVolume = `
apiVersion: v1
kind: PersistentVolume
metadata: {name: %[1]s}
spec: {capacity: {storage: 1Mi}, accessModes: [ReadWriteOnce], hostPath: {path: /tmp}, claimRef: {namespace: %[1]s, name: data}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data}
spec: {accessModes: [ReadWriteOnce], volumeName: %[1]s, resources: {requests: {storage: 1Mi}}}
`

const selectingOnHashes = `
apiVersion: v1
kind: Service
metadata: {name: canary}
spec: {selector: {pod-template-hash: %q}, ports: [{port: 80}]}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: only-this-version}
spec: {podSelector: {matchLabels: {app: db}}, ingress: [{from: [{podSelector: {matchLabels: {pod-template-hash: %q}}}]}]}
`

func TestWhatIsNotSurged(t *testing.T) {
	s := newScene(t, "unsurged")
	node := s.spot(lab.NodeOptions{})
	reasons := map[string]string{
		"recreate": "strategy is Recreate", "paused": "is paused", "flat": "maxSurge comes to 0", "old": "current revision",
		"disk": "claim data is ReadWriteOnce", "service": "Service unsurged/canary", "policy": "NetworkPolicy unsurged/only-this-version",
		"budget": "PodDisruptionBudget unsurged/budget", "opt-out": "opts out",
	}
	s.apply(fmt.Sprintf(exclusiveVolume, s.Name))
	edits := map[string]func(*corev1.PodTemplateSpec){
		"opt-out": annotated(kube.SurgeAnnotation, "False"),
		"disk": func(pod *corev1.PodTemplateSpec) {
			pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{
				Name: "data", PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"},
			})
		},
	}
	workloads := []guarded{{slowStarter("plain", 0), 1, stage.MinAvailable("1")}}
	for name := range reasons {
		workloads = append(workloads, guarded{stage.App{Name: name, Grace: 10, Edit: edits[name]}, 1, stage.MinAvailable("1")})
	}
	s.deploy(workloads...)
	s.pods(node, len(workloads), stage.App{Name: "bare", Grace: 10})
	s.must(s.Budget(t.Context(), "bare", "bare", stage.MinAvailable("1")))
	reasons["bare"] = "does not belong to a Deployment"

	hash := func(app string) string {
		return s.kubectl("get", "pods", "-n", s.Name, "-l", "app="+app, "-o", "jsonpath={..labels.pod-template-hash}")
	}
	s.apply(fmt.Sprintf(selectingOnHashes, hash("service"), hash("policy")))
	s.kubectl("patch", "pdb", "-n", s.Name, "budget", "-p", fmt.Sprintf(`{"spec":{"selector":{"matchLabels":{"pod-template-hash":%q}}}}`, hash("budget")))
	for app, spec := range map[string]string{
		"recreate": `{"strategy":{"type":"Recreate","rollingUpdate":null}}`, "paused": `{"paused":true}`,
		"flat": `{"strategy":{"rollingUpdate":{"maxSurge":"0%","maxUnavailable":1}}}`, "old": `{"template":{"spec":{"nodeSelector":{"pool":"unsurged-nowhere"}}}}`,
	} {
		s.kubectl("patch", "deployment", "-n", s.Name, s.Named(app), "-p", `{"spec":`+spec+`}`)
	}
	time.Sleep(3 * time.Second)

	node.Metadata.Notice("terminate", 2*time.Minute)
	got := s.awaitReport(node, func(a account) bool {
		for app := range reasons {
			if a.podsOf(app)[0].Surge == nil {
				return false
			}
		}
		return a.released("plain") == 1
	})
	for app, reason := range reasons {
		s.contains(got.podsOf(app)[0].Surge.Obstacle, reason)
	}
	s.contains(s.kubectl("lastcall", "report", node.Name), "Not surged: its Deployment is paused.")
	s.contains(s.kubectl("get", "pods", "-n", s.Name, "-l", "!pod-template-hash", "-o", "jsonpath={..labels.app}"), "bare plain")
}
