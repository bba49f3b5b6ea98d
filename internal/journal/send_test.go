package journal

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/lastcall-dev/lastcall/internal/verdict"
	"github.com/lastcall-dev/lastcall/reclaim"
)

// smallAndLarge runs a test on either side of the sizes at which writes slow down.
func smallAndLarge(t *testing.T, test func(t *testing.T, j *Journal, api *server, large bool)) {
	for _, pods := range []int{1, 450} {
		t.Run(fmt.Sprint(pods, " pods"), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				api := &server{}
				j := running(t, api.store)
				for i := range pods {
					start(j, fmt.Sprint("pod", i))
				}
				notice(j)
				test(t, j, api, pods > 1)
			})
		})
	}
}

func TestAChangeIsSentWithinASecondAndABurstIsJoined(t *testing.T) {
	smallAndLarge(t, func(t *testing.T, j *Journal, api *server, large bool) {
		const changes, apart = 200, 10 * time.Millisecond
		for i := range changes {
			j.Attempted("pod0", reclaim.Attempt{At: reclaim.Now(), Answer: reclaim.AnswerBudgetRefused})
			time.Sleep(apart)
			if due := i - int(time.Second/apart); due > 0 && i%10 == 0 {
				if sent := api.latest(t).Pods[0].Attempts; len(sent) == 0 || sent[0].Repeats < due {
					t.Fatalf("change %d is a second old, and the server has %+v", due, sent)
				}
			}
		}
		if writes := len(api.writes()); writes > 21 || (large && writes > 3) {
			t.Errorf("%d changes in 2 s took %d writes", changes, writes)
		}
	})
}

func TestTheHeartbeatDatesAPowerCut(t *testing.T) {
	smallAndLarge(t, func(t *testing.T, _ *Journal, api *server, large bool) {
		limit := time.Second
		if large {
			limit = reclaim.Heartbeat
		}
		for range 20 {
			time.Sleep(333 * time.Millisecond)
			if age := time.Since(api.latest(t).LastSeenAt.Time); age > limit {
				t.Fatalf("the last write is %s old", age)
			}
		}
	})
}

func TestADrainedNodeWritesLittleAndIsNeverTakenForDead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api := &server{}
		j := running(t, func(ctx context.Context, snapshot Snapshot) error {
			select {
			case <-time.After(500 * time.Millisecond):
			case <-ctx.Done():
			}
			return api.store(ctx, snapshot)
		})
		notice(j)
		time.Sleep(time.Second)
		for range 600 {
			time.Sleep(250 * time.Millisecond)
			if record := api.latest(t); verdict.DecideFate(&record, verdict.NodeEvidence{State: verdict.NodeReady}, time.Now()) != verdict.FateInProgress {
				t.Fatalf("taken for dead %s after the deadline", time.Since(record.Notice.Deadline.Time))
			}
		}
		if writes := len(api.writes()); writes > 25 {
			t.Errorf("%d writes in 150 s", writes)
		}
	})
}

func TestTheCleanupOfAStoppedPodWaitsForTheHeartbeat(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api := &server{}
		j := running(t, api.store)
		start(j, "pod0")
		notice(j)
		pod := deleting("pod0", 30)
		j.SetPod(pod, nil, false)
		exit(j, "pod0")
		time.Sleep(time.Second)
		writes := len(api.writes())

		j.SetContainer(reclaim.RuntimeContainer{
			ID: "pod0", PodUID: "pod0", Name: "main", PID: 100, StopSignal: reclaim.SIGTERM,
			Exit: &reclaim.Exit{At: reclaim.Now(), Source: reclaim.SourceRuntime},
		})
		pod.Ready = false
		j.SetPod(pod, nil, true)
		j.RemovePod("pod0")
		time.Sleep(reclaim.IdleHeartbeat / 2)
		if more := len(api.writes()) - writes; more != 0 {
			t.Errorf("the cleanup took %d writes", more)
		}
		time.Sleep(reclaim.IdleHeartbeat / 2)
		if stored := api.latest(t).Pods[0]; stored.UnreadyAt.IsZero() || stored.RemovedAt.IsZero() {
			t.Errorf("after a heartbeat the server has %+v", stored)
		}
	})
}

func TestTheRemovalOfARunningPodIsSentWithinASecond(t *testing.T) {
	smallAndLarge(t, func(t *testing.T, j *Journal, api *server, _ bool) {
		j.SetPod(deleting("pod0", 30), nil, false)
		time.Sleep(time.Second)
		j.RemovePod("pod0")
		time.Sleep(time.Second)
		if api.latest(t).Pods[0].RemovedAt.IsZero() {
			t.Error("the removal has not left the node")
		}
	})
}

func TestAShutdownIsSentAtOnceWhateverTheSize(t *testing.T) {
	smallAndLarge(t, func(t *testing.T, j *Journal, api *server, _ bool) {
		j.Shutdown(reclaim.Now())
		time.Sleep(time.Second)
		signal(j, "pod0", reclaim.SIGTERM)
		time.Sleep(shortestPause + time.Millisecond)
		if len(api.latest(t).Pods[0].Containers[0].Main.Signals) != 1 {
			t.Error("the signal has not left the node")
		}
	})
}

func TestNothingIsSentWithoutAnOpenRecord(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api := &server{}
		j := running(t, api.store)
		start(j, "pod0")
		j.Flush(t.Context())
		if writes := len(api.writes()); writes != 0 {
			t.Errorf("%d writes before the notice", writes)
		}
		notice(j)
		j.Close(reclaim.EndWithdrawn, func(string, *reclaim.Record) {})
		j.Flush(t.Context())
		closed := api.writes()
		exit(j, "pod0")
		time.Sleep(time.Minute)
		if !closed[len(closed)-1].Closed || api.latest(t).End.Reason != reclaim.EndWithdrawn || len(api.writes()) != len(closed) {
			t.Errorf("%d writes after the close, and the end is %+v", len(api.writes())-len(closed), api.latest(t).End)
		}
	})
}

func TestAThrottledWriteIsRetriedLater(t *testing.T) {
	for refusal, want := range map[error]int32{errors.New("away"): 12, apierrors.NewTooManyRequests("busy", 1): 4} {
		synctest.Test(t, func(t *testing.T) {
			var tries atomic.Int32
			j := running(t, func(context.Context, Snapshot) error {
				tries.Add(1)
				return fmt.Errorf("cannot store: %w", refusal)
			})
			start(j, "pod0")
			notice(j)
			time.Sleep(5900 * time.Millisecond)
			if got := tries.Load(); got != want {
				t.Errorf("%v: %d tries in 6 s, want %d", refusal, got, want)
			}
		})
	}
}

func TestAFailingSinkIsRetriedAndHoldsUpNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api, disk := &server{err: errors.New("away")}, &server{}
		hanging := func(ctx context.Context, _ Snapshot) error { <-ctx.Done(); return ctx.Err() }
		j := running(t, hanging, api.store, disk.store)
		start(j, "pod0")
		notice(j)
		time.Sleep(20 * time.Second)
		j.Close(reclaim.EndWithdrawn, func(string, *reclaim.Record) {})
		notice(j)
		signal(j, "pod0", reclaim.SIGTERM)
		time.Sleep(time.Second)
		if len(disk.latest(t).Pods[0].Containers[0].Main.Signals) != 1 {
			t.Error("the working sink is behind")
		}

		j.Close(reclaim.EndDeadlinePassed, func(string, *reclaim.Record) {})
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
		defer cancel()
		if j.Flush(ctx); ctx.Err() == nil {
			t.Error("Flush returned with nothing stored")
		}
		api.fail(nil)
		time.Sleep(time.Second)
		if got := api.writes(); len(got) != 2 || got[0].Name == got[1].Name || !got[0].Closed || !got[1].Closed {
			t.Errorf("want the last form of both records and no more, got %d writes", len(got))
		}
	})
}

func TestACallThatHangsIsGivenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api, calls := &server{}, 0
		j := running(t, func(ctx context.Context, snapshot Snapshot) error {
			if calls++; calls == 1 {
				<-ctx.Done()
				return ctx.Err()
			}
			return api.store(ctx, snapshot)
		})
		notice(j)
		j.Flush(t.Context())
		if age := time.Since(api.latest(t).OpenedAt.Time); age != storeTimeout+retryPause {
			t.Errorf("stored after %s", age)
		}
	})
}

func TestASlowServerIsRestedUntilTheEndIsNear(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const slow = 4 * time.Second
		api := &server{}
		j := running(t, func(ctx context.Context, snapshot Snapshot) error {
			select {
			case <-time.After(slow):
			case <-ctx.Done():
			}
			return api.store(ctx, snapshot)
		})
		start(j, "pod0")
		notice(j)
		time.Sleep(100 * time.Second)
		if writes := len(api.writes()); writes != 6 {
			t.Errorf("%d writes in 100 s, want one every 19 s", writes)
		}
		time.Sleep(12 * time.Second)
		for range 8 {
			time.Sleep(time.Second)
			if age := time.Since(api.latest(t).LastSeenAt.Time); age > 2*slow+time.Second {
				t.Fatalf("near the deadline the record is %s old", age)
			}
		}
	})
}

func TestTheRecordYieldsWhileAnEvictionIsThrottled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api := &server{}
		j := running(t, api.store)
		start(j, "pod0")
		notice(j)
		j.Attempted("pod0", reclaim.Attempt{At: reclaim.Now(), Answer: reclaim.AnswerThrottled})
		time.Sleep(20 * time.Second)
		if writes := len(api.writes()); writes > 3 {
			t.Errorf("%d writes in 20 s", writes)
		}
		j.Attempted("pod0", reclaim.Attempt{At: reclaim.Now(), Answer: reclaim.AnswerAccepted})
		time.Sleep(time.Second)
		if attempts := api.latest(t).Pods[0].Attempts; len(attempts) != 2 {
			t.Errorf("a second later the server has %+v", attempts)
		}
	})
}
