package imds

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lastcall-dev/lastcall/reclaim"
)

const (
	lockAction   = "DescribeInstances"
	eventsAction = "DescribeInstanceHistoryEvents"
	keysPath     = metaData + rolesPath + "worker"
)

// ecsService is Alibaba's metadata service with a RAM role, and a stand-in for the program that calls the API.
type ecsService struct {
	*service
	replies map[string]ECSReply
	calls   map[string][]time.Time
}

func serveECS(t *testing.T, test func(s *ecsService)) {
	t.Helper()
	serve(t, Alibaba, func(metadata *service) {
		s := &ecsService{metadata, map[string]ECSReply{}, map[string][]time.Time{}}
		s.set(metaData+"region-id", "cn-hangzhou")
		s.set(metaData+rolesPath, "worker")
		s.set(keysPath, fmt.Sprintf(`{"AccessKeyId":"id","AccessKeySecret":"hush","SecurityToken":"hush","Expiration":%q}`, in(3*time.Hour).Format(time.RFC3339)))
		s.answer(lockAction, instanceWith("SpotAsPriceGo", "financial"))
		s.answer(eventsAction, `{"InstanceSystemEventSet":{}}`)
		s.ecs = func(_ context.Context, call ECSCall) (r ECSReply, _ error) {
			if call.Host != "ecs-vpc.cn-hangzhou.aliyuncs.com" || call.Keys.AccessKeyID != "id" || !time.Now().Before(call.Keys.Expiration) {
				t.Errorf("got the call %+v", call)
			}
			s.with(func() { r, s.calls[call.Action] = s.replies[call.Action], append(s.calls[call.Action], time.Now()) })
			return r, nil
		}
		test(s)
	})
}

// watch polls slowly, so that hours pass quickly.
func (s *ecsService) watch(url string) {
	s.start(Settings{ECSProgram: "stand-in", ECSURL: url, Interval: 5 * time.Second})
	s.after(time.Minute, "")
}

func (s *ecsService) reply(action string, r ECSReply) { s.with(func() { s.replies[action] = r }) }

func (s *ecsService) answer(action, body string) {
	s.reply(action, ECSReply{Status: http.StatusOK, Body: []byte(body)})
}

func (s *ecsService) fail(status int) {
	s.with(func() { s.statuses[s.dialect.spot], s.statuses[metaData+rolesPath] = status, status })
}

func (s *ecsService) callsIn(wait time.Duration) (calls map[string][]time.Time) {
	s.with(func() { clear(s.calls) })
	time.Sleep(wait)
	s.with(func() { calls, s.calls = s.calls, map[string][]time.Time{} })
	return calls
}

func instanceWith(strategy, lock string) string {
	return fmt.Sprintf(`{"Instances":{"Instance":[{"InstanceId":"i-1","SpotStrategy":%q,"OperationLocks":{"LockReason":[{"LockReason":%q}]}}]}}`, strategy, lock)
}

func systemEvent(instance, name, state string, left time.Duration) string {
	return fmt.Sprintf(`{"InstanceSystemEventSet":{"InstanceSystemEventType":[{"InstanceId":%q,"EventType":{"Name":%q},"EventCycleStatus":{"Name":%q},"NotBefore":%q}]}}`,
		instance, name, state, time.Now().Add(left).Format(time.RFC3339))
}

func TestTheLockIsANoticeUntilTheAPITakesItBack(t *testing.T) {
	serveECS(t, func(s *ecsService) {
		s.watch("")
		s.fail(http.StatusServiceUnavailable)
		if got := s.after(20*time.Minute, reclaim.SourceECS); len(got) > 0 {
			t.Fatalf("another kind of lock gave %+v", got)
		}
		s.answer(lockAction, instanceWith("SpotAsPriceGo", "recycling"))
		end := time.Now().Add(alibabaWindow)
		notice := s.one(2*time.Minute, reclaim.SourceECS).Notice
		if early := end.Sub(notice.Deadline.Time); early < 0 || early > 45*time.Second || !strings.HasPrefix(notice.Assumed, "300s from the last reply") {
			t.Errorf("%+v is %s early", notice, early)
		}
		s.fail(0)
		if got := s.after(time.Minute, reclaim.SourceECS); len(got) > 0 {
			t.Errorf("the metadata service's return gave %+v", got)
		}
		s.answer(lockAction, instanceWith("SpotAsPriceGo", ""))
		if got := s.one(time.Minute, reclaim.SourceECS); got.Notice != nil || len(s.callsIn(time.Hour)[lockAction]) > 0 {
			t.Errorf("a lifted lock gave %+v, or is still asked for", got)
		}
	})
}

func TestA404ForTheRoleWithdrawsNothing(t *testing.T) {
	for name, blind := range map[string]bool{"the service fails": true, "the role is taken away": false} {
		serveECS(t, func(s *ecsService) {
			s.answer(lockAction, instanceWith("SpotAsPriceGo", "Recycling"))
			s.answer(eventsAction, systemEvent("i-1", "SystemMaintenance.Reboot", "Scheduled", 5*time.Minute))
			s.watch("")
			s.fail(http.StatusServiceUnavailable)
			s.one(time.Minute, reclaim.SourceECS)
			if s.set(metaData+rolesPath, ""); blind {
				s.with(func() { s.outage = answering(http.StatusNotFound, "") })
			}
			s.fail(0)
			time.Sleep(10 * time.Minute)
			calls := s.callsIn(10 * time.Minute)
			s.with(func() {
				withdrawn := slices.ContainsFunc(s.readings, func(r Reading) bool { return r.Source != "" && r.Err == nil && r.Notice == nil })
				if withdrawn || (len(calls[lockAction]) > 0) != blind {
					t.Errorf("%s: got %+v after %d calls", name, s.readings, len(calls[lockAction]))
				}
			})
		})
	}
}

func TestASystemEventFallsDueByTheAPIsClock(t *testing.T) {
	serveECS(t, func(s *ecsService) {
		const behind = 14 * time.Minute
		body, answer := systemEvent("i-1", "SystemMaintenance.Reboot", "Scheduled", behind+12*time.Minute), s.ecs
		s.answer(eventsAction, body)
		s.ecs = func(ctx context.Context, call ECSCall) (ECSReply, error) {
			r, err := answer(ctx, call)
			r.Date = time.Now().Add(behind).UTC().Format(http.TimeFormat)
			return r, err
		}
		if s.watch(""); s.one(91*time.Second, reclaim.SourceMaintenance).Notice == nil {
			t.Error("it gave no notice")
		}
	})
}

func TestALockWithNoRecentReplyCountsFromFirstSight(t *testing.T) {
	now := time.Now()
	if got := lockNotice(time.Time{}, now); got.Deadline.Sub(got.SeenAt.Time) != alibabaWindow || !strings.Contains(got.Assumed, "first seen") {
		t.Errorf("got %+v", got)
	}
}

func TestCallsAreRareAndUneven(t *testing.T) {
	throttled, forbidden := ECSReply{Status: 400, Code: "Throttling"}, ECSReply{Status: 403, Code: "Forbidden.RAM"}
	both := func(r ECSReply) func(*ecsService) {
		return func(s *ecsService) { s.reply(lockAction, r); s.reply(eventsAction, r) }
	}
	for name, c := range map[string]struct {
		stage        func(*ecsService)
		url          string
		readable     bool
		events, lock time.Duration // the mean wait, or 0 for no calls
	}{
		"readable":   {readable: true, events: eventsWait},
		"unreadable": {events: eventsWait, lock: lockWait},
		"throttled":  {stage: both(throttled), events: 4 * eventsWait, lock: 4 * lockWait},
		"on demand":  {stage: func(s *ecsService) { s.answer(lockAction, instanceWith("NoSpot", "")) }, events: eventsWait},
		"not listed": {stage: func(s *ecsService) { s.answer(lockAction, `{"Instances":{"Instance":[]}}`) }, events: eventsWait, lock: 4 * lockWait},
		"refused":    {stage: both(forbidden)},
		"off":        {url: ecsOff},
		"no role":    {stage: func(s *ecsService) { s.set(metaData+rolesPath, "") }},
		"odd region": {stage: func(s *ecsService) { s.set(metaData+"region-id", "example.com/") }},
	} {
		t.Run(name, func(t *testing.T) {
			serveECS(t, func(s *ecsService) {
				if c.stage != nil {
					c.stage(s)
				}
				if s.watch(c.url); !c.readable {
					s.fail(http.StatusServiceUnavailable)
				}
				time.Sleep(31 * time.Minute)
				calls := s.callsIn(2 * time.Hour)
				for action, mean := range map[string]time.Duration{eventsAction: c.events, lockAction: c.lock} {
					var waits []time.Duration
					for i := 1; i < len(calls[action]); i++ {
						waits = append(waits, calls[action][i].Sub(calls[action][i-1]))
					}
					outside := func(wait time.Duration) bool { return wait < mean/2 || wait > mean*3/2 }
					if (mean == 0) != (len(calls[action]) == 0) || slices.ContainsFunc(waits, outside) || (len(waits) > 1 && slices.Min(waits) == slices.Max(waits)) {
						t.Errorf("%d calls of %s came %v apart; want about %s", len(calls[action]), action, waits, mean)
					}
				}
			})
		})
	}
}

func TestWhatCannotBeReadIsNoNoticeAndQuotesNoKey(t *testing.T) {
	for want, stage := range map[string]func(*ecsService){
		"does not list i-1":    func(s *ecsService) { s.answer(lockAction, `{"Instances":{"Instance":[]},"x":"hush"}`) },
		"may not call ecs:":    func(s *ecsService) { s.reply(lockAction, ECSReply{Status: 403, Code: "Forbidden.RAM"}) },
		"has no current keys":  func(s *ecsService) { s.set(keysPath, `{"AccessKeySecret":"hush"`) },
		"set the node's clock": func(s *ecsService) { s.reply(lockAction, ECSReply{Status: 400, Code: "InvalidTimeStamp.Expired"}) },
		"by the node's clock": func(s *ecsService) {
			s.set(keysPath, `{"AccessKeyId":"id","AccessKeySecret":"hush","SecurityToken":"hush","Expiration":"1999-01-01T00:00:00Z"}`)
		},
		"is not a name":        func(s *ecsService) { s.set(metaData+rolesPath, `{"AccessKeySecret":"hush"}`) },
		"not a list of system": func(s *ecsService) { s.answer(eventsAction, `"hush"`) },
	} {
		serveECS(t, func(s *ecsService) {
			stage(s)
			s.start(Settings{ECSProgram: "stand-in"})
			time.Sleep(time.Minute)
			s.fail(http.StatusServiceUnavailable)
			time.Sleep(time.Minute)
			s.with(func() {
				said := fmt.Sprint(s.readings)
				if !strings.Contains(said, want) || strings.Contains(said, "hush") || slices.ContainsFunc(s.readings, func(r Reading) bool { return r.Notice != nil }) {
					t.Errorf("got %s; want %q", said, want)
				}
			})
		})
	}
}

func TestASystemEventIsAHintUntilItIsNear(t *testing.T) {
	serveECS(t, func(s *ecsService) {
		s.watch("")
		s.answer(eventsAction, systemEvent("i-1", "SystemMaintenance.Reboot", "Scheduled", time.Hour))
		if got := s.one(49*time.Minute, reclaim.SourceMaintenance); got.Notice != nil || len(got.Hints) != 1 {
			t.Errorf("got %+v", got)
		}
		if got := s.one(91*time.Second, reclaim.SourceMaintenance); got.Notice == nil || got.Notice.Action != reclaim.ActionReboot {
			t.Errorf("got %+v", got)
		}
		s.answer(eventsAction, systemEvent("i-1", "SystemMaintenance.Reboot", "Canceled", time.Minute))
		if got := s.one(90*time.Second, reclaim.SourceMaintenance); got.Notice != nil {
			t.Errorf("got %+v", got)
		}
	})
}

func TestOnlySomeSystemEventsDrain(t *testing.T) {
	for event, want := range map[string]reclaim.Action{
		"i-1 SystemMaintenance.Redeploy Executing":                  reclaim.ActionRedeploy,
		"i-1 SystemMaintenance.RebootAndIsolateErrorDisk Scheduled": reclaim.ActionReboot,
		"i-1 SystemFailure.Delete Scheduled":                        reclaim.ActionTerminate,
		"i-1 SystemFailure.Reboot Executing":                        "",
		"i-1 SystemMaintenance.Redeploy Inquiring":                  "",
		"i-1 SystemMaintenance.Stop Avoided":                        "",
		"i-1 AccountUnbalanced.Stop Scheduled":                      "",
		"i-2 SystemMaintenance.Stop Scheduled":                      "",
	} {
		f := strings.Fields(event)
		announced, err := parseECSEvents([]byte(systemEvent(f[0], f[1], f[2], time.Minute)), "i-1")
		var got reclaim.Action
		for _, a := range announced {
			got = a.action
		}
		if err != nil || got != want {
			t.Errorf("%s gave %q, %v; want %q", event, got, err, want)
		}
	}
}
