//go:build lab

package lab_test

import (
	"context"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/lastcall-dev/lastcall/test/lab"
)

func TestCluster(t *testing.T) {
	t.Parallel()
	cluster := start(t)
	for name, test := range map[string]func(*testing.T, *lab.Cluster){
		"no route leads out":             testNoRouteOut,
		"a Service reaches another node": testService,
		"a node shuts down and returns":  testPowerCycle,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, cluster)
		})
	}
}

func testNoRouteOut(t *testing.T, cluster *lab.Cluster) {
	node := addNode(t, cluster, lab.NodeOptions{})
	for place, command := range map[string]commandFunc{"the control plane": cluster.Command, "the node": node.Command} {
		routes := run(t, command, "ip", "-4", "route", "show", "table", "all") + run(t, command, "ip", "-6", "route", "show", "default")
		if !strings.Contains(routes, "10.77.0.0/24") {
			t.Errorf("%s lacks the lab's own route:\n%s", place, routes)
		}
		for route := range strings.Lines(routes) {
			destination := strings.TrimPrefix(strings.TrimPrefix(route, "local "), "broadcast ")
			inside := func(prefix string) bool { return strings.HasPrefix(destination, prefix) }
			if !slices.ContainsFunc([]string{"10.77.", "10.78.", "10.96.", "127."}, inside) {
				t.Errorf("%s has the route %s", place, route)
			}
		}
	}
}

func testService(t *testing.T, cluster *lab.Cluster) {
	here, there := addNode(t, cluster, lab.NodeOptions{}), addNode(t, cluster, lab.NodeOptions{Cloud: lab.Alibaba})
	runPod(t, cluster, here, "client", time.Minute, lab.WorkloadContainer("main", "tini", "--", "workload"))
	runPod(t, cluster, there, "server", time.Minute, lab.WorkloadContainer("main", "dumb-init", "workload", "--stop=300ms"))
	ip, err := cluster.Kubectl(t.Context(), "", "expose", "pod/server", "--port=8080", "--output=jsonpath={.spec.clusterIP}")
	check(t, err)
	url := "http://" + ip + ":8080"

	client := http.Client{Transport: &http.Transport{DialContext: cluster.DialContext}, Timeout: time.Second}
	eventually(t, "the Service answers the test", func(context.Context) bool {
		response, err := client.Get(url)
		if err != nil {
			return false
		}
		body, err := io.ReadAll(response.Body)
		return response.Body.Close() == nil && err == nil && string(body) == "server"
	})
	eventually(t, "the Service answers a pod", func(ctx context.Context) bool {
		body, err := cluster.Kubectl(ctx, "", "exec", "client", "--", "timeout", "2", "wget", "-qO-", url)
		return err == nil && body == "server"
	})

	_, err = cluster.Kubectl(t.Context(), "", "delete", "pod/server")
	check(t, err)
	notes, err := cluster.Notes("server", "main")
	check(t, err)
	if len(notes.Signals) != 1 || notes.Signals[0].Name != "SIGTERM" || !notes.Finished.After(notes.Signalled) {
		t.Errorf("a deleted pod noted %+v, want one SIGTERM and then its finish", notes)
	}
}

func testPowerCycle(t *testing.T, cluster *lab.Cluster) {
	// The kubelet's timer also runs while it waits to signal a pod, so the pod's own grace period makes the cut.
	node := addNode(t, cluster, lab.NodeOptions{KubeletConfig: "shutdownGracePeriod: 1m"})
	slow := lab.WorkloadContainer("main", "workload", "--signal=QUIT", "--stop=1h")
	slow.Image = lab.WorkloadQuitImage
	runPod(t, cluster, node, "slow", 5*time.Second, slow)
	run(t, node.Command, "sh", "-c", "echo kept >/var/lib/proof")
	if locks := run(t, node.Command, "systemd-inhibit", "--list"); !strings.Contains(locks, "kubelet") {
		t.Errorf("the kubelet holds no lock in logind:\n%s", locks)
	}

	check(t, node.Shutdown(t.Context()))
	<-node.Off()
	notes, err := cluster.Notes("slow", "main")
	check(t, err)
	if notes.Signalled.IsZero() || !notes.LastAlive.After(notes.Signalled) || !notes.Finished.IsZero() {
		t.Errorf("a pod cut short by a shutdown noted %+v, want a signal, life after it, and no finish", notes)
	}

	check(t, node.Boot(t.Context()))
	run(t, node.Command, "sh", "-c", freezeAProcess)
	node.PowerOff()
	if err := node.Command(t.Context(), "true").Run(); err == nil {
		t.Error("a command ran on a node that is off")
	}
	check(t, node.Boot(t.Context()))
	if proof := run(t, node.Command, "cat", "/var/lib/proof"); proof != "kept\n" {
		t.Errorf("after two boots /var/lib/proof holds %q", proof)
	}
}

func runPod(t *testing.T, cluster *lab.Cluster, node *lab.Node, name string, grace time.Duration, container corev1.Container) {
	t.Helper()
	_, err := cluster.Client.CoreV1().Pods(metav1.NamespaceDefault).Create(t.Context(), &corev1.Pod{
		Name: name, Labels: map[string]string{"app": name},
		Spec: corev1.PodSpec{
			NodeSelector: map[string]string{corev1.LabelHostname: node.Name},
			Containers:   []corev1.Container{container},
			Volumes:      []corev1.Volume{lab.NotesVolume()},

			TerminationGracePeriodSeconds: new(int64(grace.Seconds())),
		},
	}, metav1.CreateOptions{})
	check(t, err)
	_, err = cluster.Kubectl(t.Context(), "", "wait", "pod/"+name, "--for=condition=Ready", "--timeout=3m")
	check(t, err)
}

func eventually(t *testing.T, what string, holds func(context.Context) bool) {
	t.Helper()
	err := wait.PollUntilContextTimeout(t.Context(), 250*time.Millisecond, 3*time.Minute, true,
		func(ctx context.Context) (bool, error) { return holds(ctx), nil })
	if err != nil {
		t.Fatalf("wait until %s: %v", what, err)
	}
}
