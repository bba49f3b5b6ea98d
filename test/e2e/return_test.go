//go:build lab

package e2e

import (
	"encoding/json"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lastcall-dev/lastcall/api/v1alpha1"
	"github.com/lastcall-dev/lastcall/internal/verdict"
	"github.com/lastcall-dev/lastcall/reclaim"
	"github.com/lastcall-dev/lastcall/test/lab"
	"github.com/lastcall-dev/lastcall/test/stage"
)

func (s *scene) expectEnd(node *lab.Node, want reclaim.EndReason) account {
	s.t.Helper()
	return s.awaitReport(node, func(a account) bool { return a.End != nil && a.End.Reason == want })
}

func TestANodeThatLivesIsGivenBack(t *testing.T) {
	s := newScene(t, "lives")
	node := s.spot(lab.NodeOptions{}, withFlags("--return-after=3s"))
	s.pods(node, 0, stage.App{Name: "held", Grace: 30})
	s.must(s.Budget(t.Context(), "held", "held", stage.MinAvailable("1")))

	node.Metadata.Notice("terminate", 2*time.Minute)
	s.awaitReport(node, isRefused("held"))
	node.Metadata.Withdraw()
	s.expectEnd(node, reclaim.EndWithdrawn).expect("held", verdict.Survived, "")
	s.awaitCordon(node, false)
	s.contains(s.awaitEvent(node.Name, "ReclaimClosed"), "NoticeWithdrawn")

	node.Metadata.Notice("hibernate", 0)
	s.awaitCordon(node, true)
	node.Metadata.Withdraw()
	s.expectEnd(node, reclaim.EndResumed)
	s.awaitCordon(node, false)

	// The cloud goes on serving a notice whose time has passed, and someone else has cordoned the node.
	s.kubectl("cordon", node.Name)
	node.Metadata.Notice("terminate", 2*time.Second)
	s.expectEnd(node, reclaim.EndDeadlinePassed)
	s.killAgent(node)
	s.awaitReadyz(node, 200)
	if !s.cordoned(node) {
		t.Error("the agent undid a cordon that was not its own")
	}
	s.expectReclaims(node, 3)
}

func TestAnOlderOpenRecordOfThisBootIsNotTakenForADeath(t *testing.T) {
	s := newScene(t, "twice")
	node := s.spot(lab.NodeOptions{})
	s.pods(node, 0, stage.App{Name: "slow", Grace: 300, Command: stopsIn(time.Hour)})
	s.notice(node)
	first := s.awaitReport(node, func(a account) bool { return !a.Pods[0].Containers[0].SignalledAt.IsZero() })

	var older v1alpha1.Reclaim
	s.must(json.Unmarshal([]byte(s.kubectl("get", "reclaim", first.Reclaim, "-o", "json")), &older))
	older.Record.OpenedAt = reclaim.At(older.Record.OpenedAt.Add(-5 * time.Second))
	older.ObjectMeta = metav1.ObjectMeta{Name: v1alpha1.ReclaimName(node.Name, older.Record.OpenedAt.Time), Labels: older.Labels}
	manifest, err := json.Marshal(older)
	s.must(err)
	s.apply(string(manifest))
	s.killAgent(node)

	s.awaitField("reclaim/"+older.Name, ".record.end.reason", string(reclaim.EndAbandoned))
	s.contains(s.kubectl("lastcall", "report", older.Name), "Unknown", "The node's next record has the rest.")
	if got := s.awaitReport(node, func(a account) bool { return len(a.Gaps) > 0 }); got.Reclaim != first.Reclaim || got.End != nil {
		t.Errorf("the node's latest record is %s, with the end %+v", got.Reclaim, got.End)
	}
}
