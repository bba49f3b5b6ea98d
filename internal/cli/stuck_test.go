package cli

import (
	"encoding/json"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lastcall-dev/lastcall/reclaim"
)

// roleServer has the ClusterRoles of those names, each deleted and held by a finalizer, and nothing else.
func roleServer(t *testing.T, names ...string) string {
	t.Helper()
	const group = "rbac.authorization.k8s.io"
	version := metav1.GroupVersionForDiscovery{GroupVersion: group + "/v1", Version: "v1"}
	var roles metav1.PartialObjectMetadataList
	for _, name := range names {
		meta := metav1.ObjectMeta{Name: name, DeletionTimestamp: &metav1.Time{Time: lastYear}, Finalizers: []string{"example.com/hold"}}
		roles.Items = append(roles.Items, metav1.PartialObjectMetadata{ObjectMeta: meta})
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		// A failed write shows as a failed command.
		switch encoder := json.NewEncoder(w); r.URL.Path {
		case "/apis":
			_ = encoder.Encode(metav1.APIGroupList{Groups: []metav1.APIGroup{{Name: group, Versions: []metav1.GroupVersionForDiscovery{version}, PreferredVersion: version}}})
		case "/apis/" + version.GroupVersion:
			_ = encoder.Encode(metav1.APIResourceList{GroupVersion: version.GroupVersion, APIResources: []metav1.APIResource{
				{Name: "clusterroles", Kind: "ClusterRole", Verbs: []string{"list", "delete"}},
			}})
		case "/apis/" + version.GroupVersion + "/clusterroles":
			_ = encoder.Encode(roles)
		default:
			w.WriteHeader(http.StatusNotFound)
		}
	}))
	t.Cleanup(server.Close)
	return "--server=" + server.URL
}

func TestStuckRefusesBadInput(t *testing.T) {
	server := roleServer(t)
	for args, want := range map[string]string{
		"api-0": "give KIND/NAME", "pod/": "give KIND/NAME", "pod/shop/api": "with -n", "pod/a -A": "leave out one",
		"--idle soon": `--idle "soon" is not a period`, "-o yaml": "not a format", "gadget/a": `no kind "gadget"`,
		"clusterrole typo": "there is no ClusterRole typo", "-n typo": `no namespace "typo"`,
	} {
		run(t, "", append([]string{"stuck", server}, strings.Fields(args)...)...).fails(t, want)
	}
	closed := httptest.NewServer(http.NotFoundHandler())
	closed.Close()
	run(t, "", "stuck", "--server", closed.URL).fails(t, closed.URL, "check the context")
}

func TestNothingStuckIsASentence(t *testing.T) {
	server := roleServer(t)
	if got := run(t, "", "stuck", "-A", server); got != (result{errOut: "Nothing is stuck.\n"}) {
		t.Errorf("%+v", got)
	}
	contains(t, run(t, "", "stuck", "-A", "-o", "json", server).ok(t), `"findings": []`)
}

func TestStuckFoldsWhatIsAlike(t *testing.T) {
	out := run(t, "", "stuck", "-A", roleServer(t, strings.Fields("a b c d e f g h")...)).ok(t)
	contains(t, out, "ClusterRole a Stuck", "Likewise b, c, d, e, f, and 2 more")
	if strings.Count(out, "kubectl patch") != 1 || strings.Index(out, "kubectl patch") < strings.Index(out, "Forcing") {
		t.Errorf("want one patch, after its warning:\n%s", out)
	}
}

func TestAnyNameStaysOneWordOfAWrappedCommand(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", " ", "'", `"`, "$(echo x)", "`", `\`, ";", "*", "-", "},", "é", "\x1b[2J", "\n"}
	commands := regexp.MustCompile(`(?m)^  Run {5}(.*(?:\n {10}.*)*)`)
	for range 20 {
		var name strings.Builder
		for range 1 + random.IntN(4) {
			name.WriteString(pieces[random.IntN(len(pieces))])
		}
		server := roleServer(t, name.String())
		out := run(t, "", "stuck", "-A", server).ok(t)
		for line := range strings.SplitSeq(out, "\n") {
			if strings.ContainsFunc(line, unicode.IsControl) || utf8.RuneCountInString(line) > 100 && !strings.Contains(line, "$'") {
				t.Errorf("%q is not fit for a terminal", line)
			}
		}
		patch := commands.FindAllStringSubmatch(out, -1)[1][1]
		printed, err := exec.Command("bash", "-c", `kubectl() { printf '%s\0' "$@"; }; `+patch).Output()
		args := strings.Split(string(printed), "\x00")
		want := []string{"patch", "clusterroles.rbac.authorization.k8s.io/" + name.String(), "--type=json", "-p"}
		if err != nil || len(args) != 7 || !slices.Equal(args[:4], want) || !json.Valid([]byte(args[4])) || args[5] != server {
			t.Errorf("%s\ngives %q, %v", patch, args, err)
		}
	}
}

func TestTroubleWithWhatIsStuckNeverFailsAReport(t *testing.T) {
	a := apiServer{stories: []story{mixed("node1", lastYear)}}
	for want, pods := range map[string]http.HandlerFunc{
		"Nothing.":                      func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("{}")) },
		"Not checked: you may not list": func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) },
		"Not checked, as the cluster took over 1.5s. Run: kubectl lastcall stuck node/node1": func(_ http.ResponseWriter, r *http.Request) {
			select {
			case <-r.Context().Done():
			case <-time.After(time.Minute):
			}
		},
	} {
		mux := http.NewServeMux()
		mux.Handle("/", a)
		mux.Handle("/api/v1/pods", pods)
		server := httptest.NewServer(mux)
		contains(t, run(t, "", "report", "node1", "--server", server.URL).ok(t), "2 of 5 pods", "What it left stuck "+want)
		server.Close()
	}
	lacks(t, reportOn(t, a.stories[0]), "left stuck")
}

func TestADrillIsNotBlamedForALaterDeletion(t *testing.T) {
	s := drilled(lastYear, 119, reclaim.EndDrillOver)
	for deleted, want := range map[float64]string{100: "Pod shop/held", 130: "What it left stuck Nothing."} {
		pod := corev1.Pod{Spec: corev1.PodSpec{NodeName: "node2"},
			Namespace: "shop", Name: "held", Finalizers: []string{"example.com/hold"}, DeletionTimestamp: &metav1.Time{Time: s.at(deleted).Time}}
		mux := http.NewServeMux()
		mux.Handle("/", apiServer{stories: []story{s}, node: readyNode("node2")})
		mux.HandleFunc("/api/v1/pods", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(listOf([]*corev1.Pod{&pod})("")) })
		server := httptest.NewServer(mux)
		contains(t, run(t, "", "report", "node2", "--server", server.URL).ok(t), want)
		server.Close()
	}
}
