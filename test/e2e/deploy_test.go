//go:build lab

package e2e

import (
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"

	"github.com/lastcall-dev/lastcall/test/lab"
)

const (
	deployRegistry = lab.ControlPlaneIP + ":5000"
	deployUser     = "sre"
	deployPassword = "correct-horse"
)

// TestDeploy follows one user's attempts in order, since each starts from what the last one left.
func TestDeploy(t *testing.T) {
	t.Parallel()
	d := deploySetUp(t)
	spot, other := d.addNode("spot"), d.addNode("on-demand")
	// The keeper would prefer that node, and pull the image there. Agents tolerate every taint.
	d.kubectl("taint", "node", other.Name, "no-keeper:NoSchedule")

	d.fails("give off, confined or unconfined", "SURGE=yes")
	d.login("wrong")
	d.fails("docker login "+deployRegistry, "NODE_SELECTOR=pool=spot")
	d.login(deployPassword)

	d.succeeds("PULL_SECRET=from-login", "NODE_SELECTOR=pool=spot,kubernetes.io/os=linux", "SURGE=off")
	d.expectSurge(surgeState{Setting: "off"})
	if nodes := d.agents("{.items[*].spec.nodeName}"); nodes != spot.Name {
		t.Errorf("agents run on %q, want only %s", nodes, spot.Name)
	}
	if !d.pulled(spot) || d.pulled(other) {
		t.Errorf("pulled with the password: %s %t, %s %t; want only the first", spot.Name, d.pulled(spot), other.Name, d.pulled(other))
	}

	keeper := d.kubectl("get", "deployment/lastcall-keeper", "--namespace=lastcall",
		"--output=jsonpath={.status.readyReplicas} {.spec.template.spec.imagePullSecrets[*].name} {.spec.template.spec.containers[0].image}")
	if want := "1 from-login " + d.agents("{.items[*].spec.containers[0].image}"); keeper != want {
		t.Errorf("the keeper's ready replicas, pull secret and image are %q, want %q", keeper, want)
	}

	firstBuild := d.agents("{.items[*].status.containerStatuses[0].image}")
	d.kubectl("create", "secret", "docker-registry", "existing", "--docker-server="+deployRegistry,
		"--docker-username="+deployUser, "--docker-password="+deployPassword)
	d.env = append(d.env, "GOFLAGS="+os.Getenv("GOFLAGS")+" -gcflags=-N") // changes the binary, as an edit would
	output := d.succeeds("PULL_SECRET=default/existing", "NODE_SELECTOR=pool=spot,kubernetes.io/os=linux")
	canConfine := d.cluster.AtLeast(1, 30)
	d.expectSurge(surgeState{Granted: canConfine, Confined: canConfine})
	if strings.Contains(output, "Surge is off") == canConfine {
		t.Errorf("the server can confine surge: %t, and make deploy says the opposite", canConfine)
	}
	if build := d.agents("{.items[*].status.containerStatuses[0].image}"); build == firstBuild {
		t.Errorf("after a new build under the same tag, the agent still runs %s", build)
	}

	d.fails(`no node matches "`, "PULL_SECRET=existing", "NODE_SELECTOR=pool=typo", "SURGE=unconfined")
	d.expectSurge(surgeState{Setting: "unconfined", Granted: true, Confined: canConfine})
	d.fails("no basic auth credentials", "NODE_SELECTOR=pool=on-demand", "TIMEOUT=30s")
	if d.pulled(other) {
		t.Errorf("%s pulled without a secret", other.Name)
	}
}

type deployRig struct {
	t            *testing.T
	cluster      *lab.Cluster
	dockerConfig string
	env          []string
	pullers      sync.Map // the IPs that fetched a blob with the password
}

func deploySetUp(t *testing.T) *deployRig {
	d := &deployRig{t: t, dockerConfig: t.TempDir()}
	d.env = []string{"DOCKER_CONFIG=" + d.dockerConfig}
	var err error
	d.cluster, err = lab.Start(t.Context(), lab.Options{Progress: os.Stderr})
	d.check(err)
	t.Cleanup(func() { d.check(d.cluster.Close()) })

	listener, err := d.cluster.Listen(deployRegistry)
	d.check(err)
	images := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: d.askPassword(images)}}
	server.Start()
	t.Cleanup(server.Close)
	return d
}

func (d *deployRig) askPassword(images http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != deployUser || password != deployPassword {
			w.Header().Set("WWW-Authenticate", `Basic realm="lab"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		if ip, _, err := net.SplitHostPort(r.RemoteAddr); err == nil && r.Method == http.MethodGet && strings.Contains(r.URL.Path, "/blobs/") {
			d.pullers.Store(ip, true)
		}
		images.ServeHTTP(w, r)
	}
}

func (d *deployRig) pulled(node *lab.Node) bool {
	_, found := d.pullers.Load(node.IP)
	return found
}

// addNode adds a node that trusts the registry over plain HTTP, and has no credentials of its own.
func (d *deployRig) addNode(pool string) *lab.Node {
	node, err := d.cluster.AddNode(d.t.Context(), lab.NodeOptions{Name: pool, Labels: map[string]string{"pool": pool}})
	d.check(err)
	write := node.Command(d.t.Context(), "install", "-D", "/dev/fd/0", "/etc/containerd/certs.d/"+deployRegistry+"/hosts.toml")
	write.Stdin = strings.NewReader(fmt.Sprintf("server = %q\n", "http://"+deployRegistry))
	d.check(write.Run())
	return node
}

func (d *deployRig) login(password string) {
	config := fmt.Sprintf(`{"auths": {%q: {"username": %q, "password": %q}}}`, deployRegistry, deployUser, password)
	d.check(os.WriteFile(filepath.Join(d.dockerConfig, "config.json"), []byte(config), 0o600))
}

func (d *deployRig) make(settings ...string) (string, error) {
	cmd := d.cluster.Command(d.t.Context(), "make", append([]string{
		"--directory=../..", "deploy", "IMAGE=" + deployRegistry + "/team/lastcall:v1",
		"ARCH=" + runtime.GOARCH, "AGENT_ENV=LASTCALL_METADATA_URL=" + lab.MetadataURL,
	}, settings...)...)
	// Under `make test`, the outer make's flags would reach this one.
	cmd.Env = append(append(cmd.Env, "MAKEFLAGS="), d.env...)
	output, err := cmd.CombinedOutput()
	d.t.Logf("make deploy %s\n%s", strings.Join(settings, " "), output)
	return string(output), err
}

func (d *deployRig) succeeds(settings ...string) string {
	d.t.Helper()
	output, err := d.make(settings...)
	d.check(err)
	if ready := d.agents("{.items[*].status.containerStatuses[0].ready}"); ready != "true" {
		d.t.Fatalf("make deploy returned while its agents' readiness was %q", ready)
	}
	return output
}

func (d *deployRig) fails(reason string, settings ...string) {
	d.t.Helper()
	if output, err := d.make(settings...); err == nil || !strings.Contains(output, reason) {
		d.t.Fatalf("make deploy ended with %v, want a failure that says %q", err, reason)
	}
}

// surgeState is the agent's setting, whether it may patch pods, and whether a policy is bound.
type surgeState struct {
	Setting           string
	Granted, Confined bool
}

func (d *deployRig) expectSurge(want surgeState) {
	d.t.Helper()
	// Both commands fail where the answer is no.
	mayPatch, _ := d.cluster.Kubectl(d.t.Context(), "", "auth", "can-i", "patch", "pods", "--as=system:serviceaccount:lastcall:lastcall-agent")
	bindings, _ := d.cluster.Kubectl(d.t.Context(), "", "get", "validatingadmissionpolicybindings", "--output=name")
	got := surgeState{
		Setting: d.kubectl("get", "daemonset/lastcall-agent", "--namespace=lastcall",
			`--output=jsonpath={.spec.template.spec.containers[0].env[?(@.name=="LASTCALL_SURGE")].value}`),
		Granted: mayPatch == "yes\n", Confined: strings.Contains(bindings, "lastcall"),
	}
	if got != want {
		d.t.Errorf("surge is %+v, want %+v", got, want)
	}
}

func (d *deployRig) agents(jsonPath string) string {
	return d.kubectl("get", "pods", "--namespace=lastcall", "--selector=app.kubernetes.io/component=agent", "--output=jsonpath="+jsonPath)
}

func (d *deployRig) kubectl(args ...string) string {
	output, err := d.cluster.Kubectl(d.t.Context(), "", args...)
	d.check(err)
	return output
}

func (d *deployRig) check(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}
