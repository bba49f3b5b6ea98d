package cli

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lastcall-dev/lastcall/api/v1alpha1"
	"github.com/lastcall-dev/lastcall/internal/report"
	"github.com/lastcall-dev/lastcall/internal/verdict"
)

// apiServer serves Reclaims two to a page, and one Node.
type apiServer struct {
	stories                   []story
	node                      *corev1.Node
	reclaimStatus, nodeStatus int
}

func (a apiServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	encoder := json.NewEncoder(w)
	// A failed write shows as a failed command.
	switch name, isNode := strings.CutPrefix(r.URL.Path, "/api/v1/nodes/"); {
	case isNode && a.nodeStatus != 0:
		w.WriteHeader(a.nodeStatus)
	case isNode && a.node != nil && a.node.Name == name:
		_ = encoder.Encode(a.node)
	case !isNode && a.reclaimStatus != 0:
		w.WriteHeader(a.reclaimStatus)
	case r.URL.Path == v1alpha1.ReclaimsPath && r.URL.Query().Has("limit"):
		from, _ := strconv.Atoi(r.URL.Query().Get("continue"))
		var page metav1.PartialObjectMetadataList
		for _, s := range a.stories[from:min(from+2, len(a.stories))] {
			page.Items = append(page.Items, metav1.PartialObjectMetadata{ObjectMeta: s.object().ObjectMeta})
		}
		if from+2 < len(a.stories) {
			page.Continue = strconv.Itoa(from + 2)
		}
		_ = encoder.Encode(page)
	default:
		for _, s := range a.stories {
			if object := s.object(); r.URL.Path == v1alpha1.ReclaimsPath+"/"+object.Name {
				_ = encoder.Encode(object)
				return
			}
		}
		w.WriteHeader(http.StatusNotFound)
	}
}

func (a apiServer) report(t *testing.T, args ...string) result {
	t.Helper()
	server := httptest.NewServer(a)
	defer server.Close()
	return run(t, "", append([]string{"report", "--server", server.URL}, args...)...)
}

func readyNode(name string) *corev1.Node {
	node := &corev1.Node{Name: name, UID: "uid-node1"}
	node.Status.NodeInfo.BootID = "boot-1"
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	return node
}

func TestChoosingFromACluster(t *testing.T) {
	var a apiServer
	long := strings.Repeat("n", 70)
	for i := range 25 {
		a.stories = append(a.stories, mixed([]string{"node1", long}[i%2], lastYear.Add(time.Duration(i)*time.Hour)))
	}
	for name, want := range map[string]string{
		"node1": "node1-20250305-030000", "node1-20250304-050000": "node1-20250304-050000",
		"reclaim.lastcall.dev/node1-20250304-050000": "node1-20250304-050000", long: a.stories[23].object().Name,
	} {
		if got := decode[report.Report](t, a.report(t, name, "-o", "json").ok(t)).Reclaim; got != want {
			t.Errorf("%s gives %s; want %s", name, got, want)
		}
	}
	listed := a.report(t)
	contains(t, listed.ok(t), "OUTCOME node1-20250305-030000 2025-03-05 11:00:00 CST 2 of 5 pods")
	contains(t, listed.errOut, "latest 20 of 25")
	contains(t, a.report(t, "--since", "9999d").ok(t), "25 reclaims since")
	contains(t, a.report(t, "--since", "9999d", "node1").ok(t), "13 reclaims since")
}

func TestOverlappingReclaimsAreFetched(t *testing.T) {
	a := apiServer{stories: []story{lostAt("a", 0, 4, 20, 0, 12), lostAt("b", 10*time.Second, 3, 30, 0, 12)}}
	contains(t, a.report(t, "b").ok(t), "fell to 5 of 12, budget 10")
}

func TestTheNodeDecidesTheFateOfAnOpenRecord(t *testing.T) {
	s := newStory("node1", time.Now().Add(-time.Minute))
	s.LastSeenAt, s.Notice.Deadline = s.at(10), s.at(3600)
	for name, c := range map[string]struct {
		change func(*apiServer)
		want   verdict.Fate
	}{
		"Ready":           {func(*apiServer) {}, verdict.FateInProgress},
		"may not be read": {func(a *apiServer) { a.nodeStatus = http.StatusForbidden }, verdict.FateInProgress},
		"gone":            {func(a *apiServer) { a.node = nil }, verdict.FateDied},
		"NotReady":        {func(a *apiServer) { a.node.Status.Conditions[0].Status = corev1.ConditionUnknown }, verdict.FateDied},
		"replaced":        {func(a *apiServer) { a.node.UID = "other" }, verdict.FateDied},
		"rebooted":        {func(a *apiServer) { a.node.Status.NodeInfo.BootID = "boot-2" }, verdict.FateDied},
	} {
		a := apiServer{stories: []story{s}, node: readyNode("node1")}
		c.change(&a)
		if got := decode[report.Report](t, a.report(t, "node1", "-o", "json").ok(t)).Fate; got != c.want {
			t.Errorf("%s: %s; want %s", name, got, c.want)
		}
	}
}

func TestClusterTrouble(t *testing.T) {
	apiServer{reclaimStatus: http.StatusNotFound}.report(t, "node1").fails(t, "no reclaims.lastcall.dev CRD", "kubectl apply")
	apiServer{reclaimStatus: http.StatusForbidden}.report(t).fails(t, "get and list on reclaims.lastcall.dev")
	apiServer{reclaimStatus: http.StatusUnauthorized}.report(t).fails(t, "log in again")
	apiServer{reclaimStatus: http.StatusOK}.report(t).fails(t, "cannot be read")
	apiServer{node: readyNode("node1")}.report(t, "node1").fails(t, "node node1 has no reclaim", "kubectl lastcall report")
	apiServer{}.report(t, "typo").fails(t, `no reclaim has the name "typo"`)
	apiServer{}.report(t, "typo", "--watch").fails(t, `no reclaim has the name "typo"`)

	closed := httptest.NewServer(apiServer{})
	closed.Close()
	run(t, "", "report", "--server", closed.URL).fails(t, fmt.Sprint("cannot reach the cluster at ", closed.URL))

	if empty := (apiServer{}).report(t); empty.code != 0 || empty.out != "" || !strings.Contains(empty.errOut, "No reclaim") {
		t.Errorf("an empty cluster gives %+v", empty)
	}
}
