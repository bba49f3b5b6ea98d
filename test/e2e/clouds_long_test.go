//go:build lab && long

package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/lastcall-dev/lastcall/internal/verdict"
	"github.com/lastcall-dev/lastcall/reclaim"
	"github.com/lastcall-dev/lastcall/test/lab"
	"github.com/lastcall-dev/lastcall/test/stage"
)

func TestOnEveryCloudANoticeEndsInAReport(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		cloud  lab.Cloud
		window time.Duration
	}{
		"aws": {lab.AWS, 2 * time.Minute}, "alibaba": {lab.Alibaba, 5 * time.Minute}, "gcp": {lab.GCP, 30 * time.Second},
		"azure": {lab.Azure, 25 * time.Second}, "tencent": {lab.Tencent, 90 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, "on-"+name)
			node := s.spot(lab.NodeOptions{Cloud: c.cloud})
			s.pods(node, 0, stage.App{Name: "web", Grace: 20, Command: stopsIn(time.Second)})
			node.Metadata.Skew(-time.Hour)
			issued, deadline := time.Now(), node.Metadata.Notice("terminate", c.window)
			s.awaitReport(node, allEnded)
			node.PowerOff()

			got := s.awaitReport(node, allEnded)
			got.expect("web", verdict.Graceful, "")
			t.Logf("seen after %s, with a deadline %s early", got.Notice.SeenAt.Sub(issued), deadline.Sub(got.Notice.Deadline.Time))
			if got.Notice.Provider != name || got.Machine.Instance == "" || deadline.Sub(got.Notice.Deadline.Time).Abs() > 5*time.Second {
				t.Errorf("%+v got %+v; want it due at %s", got.Machine, got.Notice, deadline)
			}
			s.contains(s.kubectl("lastcall", "report", node.Name), "Notice from "+name+" to terminate")
		})
	}
}

func TestAWSHintsEvictNothingUntilMaintenanceIsNear(t *testing.T) {
	s := newScene(t, "hints")
	node := s.spot(lab.NodeOptions{}, withFlags("--return-after=3s"))
	s.pods(node, 0, stage.WithOwner(stage.App{Name: "web", Grace: 20}))
	node.Metadata.TargetState("InService")
	node.Metadata.Rebalance(true)
	node.Metadata.Maintenance("system-reboot", 7*24*time.Hour)
	s.awaitLog(node, "rebalance recommendation")
	s.awaitLog(node, "system-reboot")
	s.killAgent(node)
	s.awaitReadyz(node, http.StatusOK)
	s.expectUntouched(node, "web", false)
	if events := strings.Fields(s.kubectl("get", "events", "-o", "name", "--field-selector=reason=CloudHint,involvedObject.name="+node.Name)); len(events) != 2 {
		t.Errorf("two hints and a restart gave the Events %q", events)
	}

	// It is brought forward, and then does not start on time.
	node.Metadata.Maintenance("system-reboot", 40*time.Second)
	got := s.awaitReport(node, func(a account) bool { return a.End != nil || a.LastSeenAt.Sub(a.Notice.Deadline.Time) > 6*time.Second })
	if got.expect("web", verdict.Graceful, ""); got.End != nil || !s.cordoned(node) {
		t.Errorf("with its reboot still to come, the record's end is %+v, and cordoned is %t", got.End, s.cordoned(node))
	}
	s.contains(s.kubectl("lastcall", "report", node.Name), "reboot (Maintenance)", "rebalance recommendation")
	node.Metadata.Maintenance("", 0)
	s.expectEnd(node, reclaim.EndDeadlinePassed)
	s.awaitCordon(node, false)
	s.expectReclaims(node, 1)
}

func TestARebalanceRecommendationCanCordon(t *testing.T) {
	s := newScene(t, "advice")
	node := s.spot(lab.NodeOptions{}, withFlags("--rebalance=cordon"))
	s.pods(node, 0, stage.WithOwner(stage.App{Name: "web", Grace: 20}))
	node.Metadata.Rebalance(true)
	s.awaitCordon(node, true)
	s.killAgent(node)
	s.awaitReadyz(node, http.StatusOK)
	s.expectUntouched(node, "web", true)
	node.Metadata.Rebalance(false)
	s.awaitCordon(node, false)

	node.Metadata.Rebalance(true)
	s.awaitCordon(node, true)
	s.kubectl("uncordon", node.Name)
	s.expectUntouched(node, "web", false)
}

func TestARebalanceDrainGivesWayToTheNotice(t *testing.T) {
	s := newScene(t, "rebalance")
	node := s.spot(lab.NodeOptions{}, withFlags("--rebalance=drain", "--last-resort"))
	s.pods(node, 0, stage.WithOwner(stage.App{Name: "web", Grace: 20}), stage.WithOwner(stage.App{Name: "held", Grace: 900}))
	s.must(s.Budget(t.Context(), "held", "held", stage.MinAvailable("1")))
	node.Metadata.Rebalance(true)
	s.awaitReport(node, isRefused("held"))
	s.awaitReport(node, hasEnded("web")).expect("held", verdict.Running, verdict.DisruptionBudget)
	s.awaitEvent(node.Name, "Rebalancing")

	node.Metadata.Notice("terminate", 2*time.Minute)
	if got := s.awaitReport(node, allEnded); got.Notice.Kind != reclaim.KindSpot {
		t.Errorf("the notice is %+v", got.Notice)
	}
	s.contains(s.awaitEvent(node.Name, "ReclaimNotice"), "aws will terminate")
	s.expectReclaims(node, 1)
}

func TestAScaleInOutlastsARestart(t *testing.T) {
	s := newScene(t, "scalein")
	node := s.spot(lab.NodeOptions{})
	s.pods(node, 0, stage.App{Name: "web", Grace: 20})
	node.Metadata.TargetState("Terminated")
	first := s.awaitReport(node, allEnded)
	first.expect("web", verdict.Graceful, "")
	s.contains(s.awaitEvent(node.Name, "ReclaimNotice"), "ScaleIn", "assumes 900s")

	s.killAgent(node)
	s.awaitReadyz(node, http.StatusOK)
	got := s.awaitReport(node, func(a account) bool { return len(a.Gaps) > 0 })
	if !got.Notice.Deadline.Equal(first.Notice.Deadline.Time) || strings.Contains(agentLog(node), "no longer served") {
		t.Errorf("the notice went from %+v to %+v, or was taken for withdrawn", first.Notice, got.Notice)
	}
}

func TestGCPMigratesQuietlyAndCountsItsShutdown(t *testing.T) {
	s := newScene(t, "gcp")
	node := s.spot(lab.NodeOptions{Cloud: lab.GCP}, withFlags("--gcp-notice=120s"))
	s.pods(node, 0, stage.App{Name: "job", Grace: 600, Command: stopsIn(time.Hour), Edit: claiming(s.boundVolume(retainedHostPath))})
	node.Metadata.Maintenance("MIGRATE_ON_HOST_MAINTENANCE", 0)
	s.contains(s.awaitEvent(node.Name, "CloudHint"), "live migration")
	s.expectUntouched(node, "job", false)

	node.Metadata.Notice("terminate", 0)
	s.contains(s.awaitEvent(node.Name, "ReclaimNotice"), "120s of notice", "30s of shutdown")
	s.until(func() error {
		grace := s.kubectl("get", "pod", "-n", s.Name, s.Named("job"), "-o", "jsonpath={.metadata.deletionGracePeriodSeconds}")
		if len(grace) != 3 || grace < "135" || grace > "145" {
			return fmt.Errorf("the pod was given %q s; want the notice and the shutdown, less 5 s", grace)
		}
		return nil
	})
	s.contains(s.kubectl("lastcall", "report", node.Name), "live migration", "terminate in 150s, assuming")
}

func TestGCPsDefaultNoticeComesWithTheShutdown(t *testing.T) {
	s := newScene(t, "softoff")
	node := s.spot(lab.NodeOptions{Cloud: lab.GCP, KubeletConfig: "shutdownGracePeriod: 30s\nshutdownGracePeriodCriticalPods: 15s"})
	s.pods(node, 0, stage.App{Name: "web", Grace: 20, Command: stopsIn(3 * time.Second)})
	node.Metadata.Notice("terminate", 0)
	s.must(node.Shutdown(t.Context()))
	s.awaitOff(node)
	s.awaitReport(node, died).expect("web", verdict.Graceful, "")
	s.contains(s.kubectl("lastcall", "report", node.Name), "terminate in 30s, assuming 0s of notice", "began to shut down")
	s.expectReclaims(node, 1)
}

func TestGCPsTerminatingMaintenanceDrains(t *testing.T) {
	s := newScene(t, "gpu")
	node := s.spot(lab.NodeOptions{Cloud: lab.GCP}, withFlags("--return-after=3s"))
	s.pods(node, 0, stage.App{Name: "web", Grace: 20})
	node.Metadata.Maintenance("TERMINATE_ON_HOST_MAINTENANCE", 0)
	s.awaitReport(node, allEnded).expect("web", verdict.Graceful, "")
	s.contains(s.kubectl("lastcall", "report", node.Name), "stop (Maintenance) in 300s, assuming")
	node.Metadata.Maintenance("", 0)
	s.expectEnd(node, reclaim.EndWithdrawn)
	s.awaitCordon(node, false)
}

func TestInstanceExpiredStartsOneReclaim(t *testing.T) {
	s := newScene(t, "expired")
	node := s.spot(lab.NodeOptions{Cloud: lab.Alibaba})
	s.pods(node, 0, stage.App{Name: "web", Grace: 20})
	node.Metadata.Fail(http.StatusServiceUnavailable)
	s.awaitReadyz(node, http.StatusServiceUnavailable, "metadata:")
	s.kubectl("label", "node", node.Name, ackSpotLabel+"=SpotWithPriceLimit")
	s.setInstanceExpired(node, "True", time.Now().Add(-time.Hour))
	s.setInstanceExpired(node, "Unknown", time.Now())
	time.Sleep(5 * time.Second)
	s.setInstanceExpired(node, "False", time.Now())
	s.expectUntouched(node, "web", false)

	since := time.Now().Truncate(time.Second)
	s.setInstanceExpired(node, "True", since)
	got := s.awaitReport(node, allEnded)
	got.expect("web", verdict.Graceful, "")
	if off := got.Notice.Deadline.Sub(since.Add(5 * time.Minute)); off.Abs() > time.Second {
		t.Errorf("the deadline is %s off", off)
	}
	s.contains(s.kubectl("lastcall", "report", node.Name), "assuming 300s from when the Node's InstanceExpired condition")
	s.contains(s.awaitEvent(node.Name, "ReclaimNotice"), "That deadline assumes 300s")

	// The stated time replaces the guess.
	node.Metadata.Notice("terminate", 4*time.Minute)
	node.Metadata.Fail(0)
	s.awaitReport(node, func(a account) bool { return a.Notice.Assumed == "" })
	s.contains(s.kubectl("lastcall", "report", node.Name), "an earlier notice to terminate (InstanceExpired)")
	s.expectReclaims(node, 1)
}
