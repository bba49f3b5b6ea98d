//go:build lab

package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lastcall-dev/lastcall/test/lab"
	"github.com/lastcall-dev/lastcall/test/stage"
)

// patience bounds each wait. It is no target: a busy machine may need much of it.
const patience = 2 * time.Minute

// scene is a stage whose failures end the test.
type scene struct {
	*stage.Stage
	t *testing.T
}

// newScene makes the test parallel, and gives it a stage on the shared cluster.
func newScene(t *testing.T, name string) *scene {
	t.Helper()
	t.Parallel()
	return sharedScene(t, name)
}

func sharedScene(t *testing.T, name string) *scene {
	t.Helper()
	cluster, err := sharedCluster()
	if err != nil {
		t.Fatal(err)
	}
	return sceneOn(t, cluster, name)
}

// newSceneAlone is newScene on a cluster of the test's own.
func newSceneAlone(t *testing.T, name string) *scene {
	t.Helper()
	return newSceneWith(t, name, (*lab.Cluster).InstallAgent)
}

func newSceneWith(t *testing.T, name string, install func(*lab.Cluster, context.Context) error) *scene {
	t.Helper()
	t.Parallel()
	cluster, err := lab.Start(t.Context(), lab.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cluster.Close() })
	s := sceneOn(t, cluster, name)
	s.must(install(cluster, t.Context()))
	return s
}

func sceneOn(t *testing.T, cluster *lab.Cluster, name string) *scene {
	t.Helper()
	staged, err := stage.New(t.Context(), cluster, name)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = cluster.Client.CoreV1().Namespaces().Delete(context.Background(), name, metav1.DeleteOptions{})
	})
	return &scene{Stage: staged, t: t}
}

func (s *scene) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *scene) until(check func() error) {
	s.t.Helper()
	s.must(stage.Until(s.t.Context(), patience, check))
}

func (s *scene) kubectl(args ...string) string {
	s.t.Helper()
	out, err := s.Kubectl(s.t.Context(), "", args...)
	s.must(err)
	return out
}

func (s *scene) apply(manifest string) {
	s.t.Helper()
	// An old kubectl takes a stream that begins with a brace for JSON.
	_, err := s.Kubectl(s.t.Context(), "---\n"+manifest, "apply", "-n", s.Name, "-f", "-")
	s.must(err)
}

func (s *scene) on(node *lab.Node, script string) string {
	s.t.Helper()
	out, err := node.Command(s.t.Context(), "sh", "-ec", script).CombinedOutput()
	if err != nil {
		s.t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

// spare adds a node with no agent.
func (s *scene) spare() *lab.Node {
	s.t.Helper()
	return s.addNode(lab.NodeOptions{Name: "spare"})
}

// spot adds a node with the shipped agent, changed by edits, and waits until that is Ready.
func (s *scene) spot(options lab.NodeOptions, edits ...func(*corev1.PodSpec)) *lab.Node {
	s.t.Helper()
	node := s.unreadySpot(options, edits...)
	s.must(s.AwaitAgent(s.t.Context(), node))
	return node
}

func (s *scene) unreadySpot(options lab.NodeOptions, edits ...func(*corev1.PodSpec)) *lab.Node {
	s.t.Helper()
	if options.Name == "" {
		options.Name = "spot"
	}
	options.Labels = map[string]string{agentLabel: shippedAgent}
	if len(edits) > 0 {
		options.Labels[agentLabel] = s.Named(options.Name)
		s.installVariant(s.Named(options.Name), edits)
	}
	return s.addNode(options)
}

func (s *scene) addNode(options lab.NodeOptions) *lab.Node {
	s.t.Helper()
	node, err := s.Node(s.t.Context(), options)
	s.must(err)
	s.t.Cleanup(func() {
		if s.t.Failed() && options.Labels[agentLabel] != "" {
			report, _ := s.Kubectl(context.Background(), "", "lastcall", "report", node.Name)
			s.t.Logf("%s\nThe agent's log:\n%s", report, agentLog(node))
		}
		if err := node.Remove(); err != nil {
			s.t.Error(err)
		}
	})
	return node
}

func (s *scene) installVariant(name string, edits []func(*corev1.PodSpec)) {
	s.t.Helper()
	sets := s.Client.AppsV1().DaemonSets("lastcall")
	shipped, err := sets.Get(s.t.Context(), "lastcall-agent", metav1.GetOptions{})
	s.must(err)
	spec := shipped.Spec
	spec.Selector.MatchLabels[agentLabel], spec.Template.Labels[agentLabel] = name, name
	spec.Template.Spec.NodeSelector = map[string]string{agentLabel: name}
	for _, edit := range edits {
		edit(&spec.Template.Spec)
	}
	_, err = sets.Create(s.t.Context(), &appsv1.DaemonSet{Name: name, Spec: spec}, metav1.CreateOptions{})
	s.must(err)
}

func withFlags(flags ...string) func(*corev1.PodSpec) {
	return func(spec *corev1.PodSpec) { spec.Containers[0].Args = flags }
}

func withoutCapabilities(names ...corev1.Capability) func(*corev1.PodSpec) {
	return func(spec *corev1.PodSpec) {
		capabilities := spec.Containers[0].SecurityContext.Capabilities
		capabilities.Add = slices.DeleteFunc(capabilities.Add, func(c corev1.Capability) bool { return slices.Contains(names, c) })
	}
}

// withoutSockets hides the runtime and the system bus.
func withoutSockets(spec *corev1.PodSpec) {
	spec.Volumes[0].VolumeSource = corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}
}

// agentLog reads the node's disk, which works after a power cut too.
func agentLog(node *lab.Node) string {
	files, _ := filepath.Glob(filepath.Join(node.Dir, "disk/var/log/pods/lastcall_*/agent/*.log"))
	var log strings.Builder
	for _, file := range files {
		content, _ := os.ReadFile(file)
		for line := range strings.Lines(string(content)) {
			_, entry, _ := strings.Cut(line, " F ")
			log.WriteString(entry)
		}
	}
	return log.String()
}

// pods starts ownerless pods on a node, and waits until they, and that many others, are Ready.
func (s *scene) pods(node *lab.Node, others int, apps ...stage.App) {
	s.t.Helper()
	for _, app := range apps {
		s.must(s.Pod(s.t.Context(), node, app))
	}
	s.must(s.AwaitReady(s.t.Context(), len(apps)+others))
}

func (s *scene) notes(pod string) lab.Notes {
	s.t.Helper()
	notes, err := s.Notes(pod, stage.Main)
	s.must(err)
	return notes
}

func (s *scene) awaitCordon(node *lab.Node, want bool) {
	s.t.Helper()
	s.until(func() error {
		if got := s.cordoned(node); got != want {
			return fmt.Errorf("%s has unschedulable: %t", node.Name, got)
		}
		return nil
	})
}

func (s *scene) cordoned(node *lab.Node) bool {
	s.t.Helper()
	object, err := s.Client.CoreV1().Nodes().Get(s.t.Context(), node.Name, metav1.GetOptions{})
	s.must(err)
	return object.Spec.Unschedulable
}

// awaitEvent returns the message of lastcall's Event about a node or a pod.
func (s *scene) awaitEvent(object, reason string) (message string) {
	s.t.Helper()
	s.until(func() error {
		events, err := s.Client.CoreV1().Events("").List(s.t.Context(),
			metav1.ListOptions{FieldSelector: "source=lastcall,involvedObject.name=" + object + ",reason=" + reason})
		if err != nil {
			return err
		}
		if len(events.Items) == 0 {
			return fmt.Errorf("%s has no Event %s", object, reason)
		}
		message = events.Items[0].Message
		return nil
	})
	return message
}

func (s *scene) contains(text string, wanted ...string) {
	s.t.Helper()
	// The text report wraps its lines.
	flat := strings.Join(strings.Fields(text), " ")
	for _, want := range wanted {
		if !strings.Contains(flat, want) {
			s.t.Errorf("%q is missing from:\n%s", want, text)
		}
	}
}

func shell(script string) []string { return []string{"sh", "-c", script} }

func stopsIn(stop time.Duration) []string { return stage.Workload(0, stop) }
