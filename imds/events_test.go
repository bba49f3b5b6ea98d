package imds

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/lastcall-dev/lastcall/reclaim"
)

const (
	awsMaintenancePath = metaData + "events/maintenance/scheduled"
	awsTargetStatePath = metaData + "autoscaling/target-lifecycle-state"
	awsRebalancePath   = metaData + "events/recommendations/rebalance"
	awsRecommendation  = `{"noticeTime": "2020-10-27T08:22:00Z"}`
	week               = 7 * 24 * time.Hour
)

func awsEvent(code, state string, at time.Time) string {
	return fmt.Sprintf(`{"NotBefore":%q,"Code":%q,"EventId":"instance-event-0d59","State":%q}`, at.Format("2 Jan 2006 15:04:05 GMT"), code, state)
}

func describe(r Reading) string {
	text := fmt.Sprintf("%d hints", len(r.Hints))
	if n := r.Notice; n != nil {
		text += fmt.Sprintf(", %s/%s in %s", n.Kind, n.Action, n.Deadline.Sub(n.SeenAt.Time))
		if n.Assumed != "" {
			text += " assumed"
		}
	}
	return text
}

func TestWhatEachEventMeans(t *testing.T) {
	type row struct {
		cloud    string
		source   reclaim.Source
		path     string
		body     func() string
		settings Settings
		want     string
	}
	maintenance := func(code, state string, away time.Duration, want string) row {
		body := func() string { return "[" + awsEvent(code, state, in(away)) + "]" }
		return row{cloud: "aws", source: reclaim.SourceMaintenance, path: awsMaintenancePath, body: body, want: want}
	}
	fixed := func(cloud string, source reclaim.Source, path, body string, settings Settings, want string) row {
		return row{cloud, source, path, func() string { return body }, settings, want}
	}
	target := func(state, want string) row {
		return fixed("aws", reclaim.SourceAutoScaling, awsTargetStatePath, state, Settings{}, want)
	}
	rebalance := func(response Rebalance, want string) row {
		return fixed("aws", reclaim.SourceRebalance, awsRebalancePath, awsRecommendation, Settings{Rebalance: response}, want)
	}
	gcp := func(event, want string) row {
		return fixed("gcp", reclaim.SourceMaintenance, gcpMaintenancePath, event, Settings{}, want)
	}
	azure := func(kind string, away time.Duration, want string, machines ...string) row {
		body := func() string { return azureDocument(azureEvent(kind, in(away), machines...)) }
		return row{cloud: "azure", path: azureEventsPath, body: body, want: want}
	}
	for name, c := range map[string]row{
		"maintenance next week":    maintenance("system-reboot", "active", week, "1 hints"),
		"maintenance soon":         maintenance("instance-retirement", "active", 5*time.Minute, "1 hints, Maintenance/stop in 4m59s"),
		"maintenance under way":    maintenance("system-reboot", "active", -time.Minute, "1 hints, Maintenance/reboot in -1m0s"),
		"cancelled maintenance":    maintenance("system-reboot", "canceled", time.Minute, "0 hints"),
		"completed maintenance":    maintenance("system-reboot", "completed", -time.Minute, "0 hints"),
		"an unknown code":          maintenance("system-polish", "active", time.Minute, "1 hints"),
		"in service":               target("InService", "0 hints"),
		"standby":                  target("Standby", "1 hints"),
		"scale-in":                 target("Terminated", "0 hints, ScaleIn/terminate in 15m0s assumed"),
		"to a warm pool":           target("Warmed:Stopped", "0 hints, ScaleIn/stop in 15m0s assumed"),
		"rebalance":                rebalance("", "1 hints"),
		"rebalance, set to cordon": rebalance(RebalanceCordon, "1 hints"),
		"rebalance, set to drain":  rebalance(RebalanceDrain, "1 hints, Rebalance/rebalance in 10m0s assumed"),
		"a live migration":         gcp("MIGRATE_ON_HOST_MAINTENANCE", "1 hints"),
		"terminating maintenance":  gcp("TERMINATE_ON_HOST_MAINTENANCE", "0 hints, Maintenance/stop in 5m0s assumed"),
		"GCP's long notice":        fixed("gcp", "", gcpPreempted, "TRUE", Settings{GCPNotice: 2 * time.Minute}, "0 hints, /terminate in 2m30s assumed"),
		"a neighbour's eviction":   azure("Preempt", 30*time.Second, "0 hints", "set_10", "set_", "et_1", ""),
		"a shared eviction":        azure("Preempt", 20*time.Second, "0 hints, /terminate in 19s", "set_10", "SET_1"),
		"a freeze":                 azure("Freeze", time.Minute, "1 hints", "set_1"),
		"an unknown type":          azure("SpotRebalanceRecommendation", time.Minute, "1 hints", "set_1"),
		"a redeploy next week":     azure("Redeploy", week, "1 hints", "set_1"),
		"a reboot soon":            azure("Reboot", 5*time.Minute, "1 hints, Maintenance/reboot in 4m59s", "set_1"),
		"a scale set's delete":     azure("Terminate", 15*time.Minute, "0 hints, ScaleIn/terminate in 14m59s", "set_1"),
		"a hardware failure that the machine has recovered from": fixed("azure", "", azureEventsPath,
			azureDocument(azureEvent("Reboot", time.Time{}, "set_1")), Settings{}, "1 hints"),
		"an eviction behind a reboot": {cloud: "azure", path: azureEventsPath, want: "1 hints, /terminate in 29s", body: func() string {
			return azureDocument(azureEvent("Reboot", time.Time{}, "set_1"), azureEvent("Preempt", in(30*time.Second), "set_1"))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			serve(t, c.cloud, func(s *service) {
				s.set(c.path, c.body())
				s.start(c.settings)
				if got := describe(s.one(time.Minute, c.source)); got != c.want {
					s.t.Errorf("got %s; want %s", got, c.want)
				}
			})
		})
	}
}

func TestAnAzureRebootThatStartsAfterTheFirstReplyIsANotice(t *testing.T) {
	serve(t, "azure", func(s *service) {
		s.start(Settings{})
		if got := s.one(time.Minute, ""); got.Notice != nil {
			s.t.Errorf("no event gave %+v", got.Notice)
		}
		s.set(azureEventsPath, azureDocument(azureEvent("Reboot", time.Time{}, "set_1")))
		if got := describe(s.one(time.Minute, "")); got != "1 hints, Maintenance/reboot in 0s assumed" {
			s.t.Errorf("got %s", got)
		}
	})
}

func TestMaintenanceBecomesANoticeShortlyBeforeItStarts(t *testing.T) {
	serve(t, "aws", func(s *service) {
		s.set(awsMaintenancePath, "["+awsEvent("system-reboot", "active", in(12*time.Minute))+"]")
		s.start(Settings{Interval: time.Second})
		hinted := s.one(110*time.Second, reclaim.SourceMaintenance)
		due := s.one(40*time.Second, reclaim.SourceMaintenance)
		if hinted.Notice != nil || due.Notice == nil || due.Hints[0] != hinted.Hints[0] {
			s.t.Fatalf("got %+v and then %+v", hinted, due)
		}
		s.set(awsMaintenancePath, "["+awsEvent("system-reboot", "active", in(week))+"]")
		if moved := s.one(30*time.Second, reclaim.SourceMaintenance); moved.Notice != nil || moved.Hints[0] == hinted.Hints[0] {
			s.t.Errorf("put off by a week, it is %+v", moved)
		}
	})
}

func TestAnUnreadableEventHidesNoOtherAndCancelsNothing(t *testing.T) {
	for _, c := range []struct {
		cloud, path string
		source      reclaim.Source
		list        func(events ...string) string
		event       func(at time.Time) string
	}{
		{"azure", azureEventsPath, "", azureDocument, func(at time.Time) string { return azureEvent("Reboot", at, "set_1") }},
		{
			AWS, awsMaintenancePath, reclaim.SourceMaintenance, func(events ...string) string { return "[" + strings.Join(events, ",") + "]" },
			func(at time.Time) string { return awsEvent("system-reboot", "active", at) },
		},
	} {
		serve(t, c.cloud, func(s *service) {
			good := c.event(in(9 * time.Minute))
			s.start(Settings{Interval: time.Second})
			for _, bad := range []string{"{}", "null", strings.Replace(good, "GMT", "soon", 1), c.event(time.Unix(0, 0).UTC())} {
				s.set(c.path, c.list(bad, good))
				if got := s.after(31*time.Second, c.source); len(got) == 0 || got[len(got)-1].Notice == nil {
					s.t.Errorf("beside %s a good event gave %+v", bad, got)
				}
				s.set(c.path, c.list(bad))
				if got := s.after(31*time.Second, c.source); len(got) != 1 || got[0].Err == nil {
					s.t.Errorf("%s gave %+v", bad, got)
				}
			}
		})
	}
}

func TestAFreezeThatStartsIsTheSameHint(t *testing.T) {
	serve(t, "azure", func(s *service) {
		s.set(azureEventsPath, azureDocument(azureEvent("Freeze", in(time.Minute), "set_1")))
		s.start(Settings{})
		s.one(time.Minute, "")
		s.set(azureEventsPath, azureDocument(azureEvent("Freeze", time.Time{}, "set_1")))
		if got := s.after(time.Minute, ""); got != nil {
			s.t.Errorf("got %+v", got)
		}
	})
}

func TestAzureWithNoProviderIDAsksItsName(t *testing.T) {
	serve(t, "azure", func(s *service) {
		s.dialect.providerID, s.dialect.cloudFlag = "k3s://node1", "azure"
		s.set(azureEventsPath, azureDocument(azureEvent("Preempt", in(time.Minute), "set_2")))
		s.start(Settings{})
		neighbours := s.one(time.Second, "")
		s.announce()
		if own := s.one(time.Second, ""); neighbours.Notice != nil || own.Notice == nil {
			s.t.Errorf("got %+v and then %+v", neighbours, own)
		}
	})
}

func TestAzuresFirstCallMayTakeTwoMinutes(t *testing.T) {
	serve(t, "azure", func(s *service) {
		s.announce()
		s.with(func() { s.delays[azureEventsPath] = 2 * time.Minute })
		s.start(Settings{})
		if got := s.after(2*time.Minute+time.Millisecond, ""); len(got) < 2 || got[0].Err == nil || got[1].Notice == nil {
			s.t.Errorf("got %+v; want \"cannot tell\" and then the first call's notice", got)
		}
	})
}

func TestOtherItemsAreRareAndNeverInTheWay(t *testing.T) {
	serve(t, "aws", func(s *service) {
		count := func() map[string]int {
			counts := map[string]int{}
			s.with(func() {
				for _, r := range s.requests {
					counts[r.path]++
				}
				s.requests = nil
			})
			return counts
		}
		s.start(Settings{})
		s.after(time.Minute-time.Millisecond, "")
		if got := count(); got[s.dialect.spot] != 240 || got[awsTargetStatePath] != 6 || got[awsMaintenancePath] != 2 || got[awsRebalancePath] != 2 {
			s.t.Errorf("a minute's requests: %v", got)
		}

		s.with(func() { s.statuses[s.dialect.spot] = 429 })
		s.after(time.Minute, "")
		if got := count(); len(got) != 1 {
			s.t.Errorf("while throttled: %v", got)
		}

		s.with(func() { s.statuses[s.dialect.spot], s.delays[awsTargetStatePath] = 0, time.Hour })
		if got := s.after(13*time.Second, reclaim.SourceAutoScaling); len(got) != 1 || got[0].Err == nil {
			s.t.Errorf("an item that hangs gave %+v", got)
		}
		s.announce()
		if s.one(250*time.Millisecond, "").Notice == nil {
			s.t.Error("it held up the spot notice")
		}
	})
}

func TestInstanceExpired(t *testing.T) {
	now := time.Date(2027, 1, 2, 3, 0, 0, 0, time.UTC)
	for since, want := range map[time.Time]string{
		now.Add(-time.Minute): "0 hints, InstanceExpired/terminate in 4m0s assumed",
		now.Add(time.Hour):    "0 hints, InstanceExpired/terminate in 5m0s assumed",
		{}:                    "0 hints, InstanceExpired/terminate in 5m0s assumed",
		now.Add(-time.Hour):   "0 hints",
	} {
		if got := describe(Reading{Notice: InstanceExpired(since, now)}); got != want {
			t.Errorf("since %s: got %s; want %s", since, got, want)
		}
	}
}
