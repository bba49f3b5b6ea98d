package journal

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/lastcall-dev/lastcall/internal/verdict"
	"github.com/lastcall-dev/lastcall/reclaim"
)

// held counts everything that the journal keeps.
func held(j *Journal) int {
	count := len(j.pods) + len(j.containers) + len(j.record.Gaps)
	for _, pod := range j.record.Pods {
		count += 1 + len(pod.Containers) + len(pod.Attempts) + len(pod.Budgets)
	}
	for _, container := range j.containers {
		count += len(container.Children) + len(container.Main.Signals)
	}
	for _, budget := range j.record.Budgets {
		count += 1 + len(budget.History)
	}
	return count
}

func TestMemoryStaysFlatUnderChurn(t *testing.T) {
	exited := func(j *Journal, id, pod string) {
		j.SetContainer(reclaim.RuntimeContainer{ID: id, PodUID: pod, Exit: &reclaim.Exit{At: reclaim.Now(), Source: reclaim.SourceRuntime}})
	}
	churn := func(j *Journal, i int) {
		rolled, job, run, static := fmt.Sprint("rolled", i), fmt.Sprint("job", i), fmt.Sprint("run", i), fmt.Sprint("static", i)
		start(j, rolled, budget(rolled, 12))
		j.SetPod(deleting(rolled, 30), []reclaim.Budget{budget(rolled, 11)}, false)
		signal(j, rolled, reclaim.SIGTERM)
		j.RemovePod(rolled)
		exited(j, rolled, rolled)

		start(j, job)
		exit(j, job)
		j.SetPod(podState(job), nil, true)
		j.SetPod(podState(job), nil, true)

		j.SetContainer(reclaim.RuntimeContainer{ID: run, PodUID: "steady", Name: "crashing", PID: 7})
		signal(j, run, reclaim.SIGTERM)
		exited(j, run, "steady")
		j.SetContainer(reclaim.RuntimeContainer{ID: static, PodUID: "unknown", Name: "main", PID: 8})
		exited(j, static, "unknown")

		signal(j, "steady", reclaim.SIGTERM)
		j.SetProcess(reclaim.ProcessEvent{ContainerID: "steady", PID: 1000 + i, Signal: &reclaim.Delivery{At: reclaim.Now(), Signal: reclaim.SIGTERM}})
		j.SetBudget(budget("steady", int32(i)))
		j.SetHealth(reclaim.SourceMetadata, errors.New("503"))
		j.SetHealth(reclaim.SourceMetadata, nil)
		time.Sleep(time.Minute)
	}
	for name, prepare := range map[string]func(*Journal){
		"schedulable":     func(*Journal) {},
		"cordoned":        func(j *Journal) { j.SetCordon(&reclaim.Cordon{At: reclaim.Now()}) },
		"after a reclaim": func(j *Journal) { notice(j); j.Close(reclaim.EndWithdrawn, func(string, *reclaim.Record) {}) },
	} {
		synctest.Test(t, func(t *testing.T) {
			j := newJournal()
			start(j, "steady", budget("steady", 12))
			prepare(j)
			var early int
			for i := range 1000 {
				if churn(j, i); i == 100 {
					early = held(j)
				}
			}
			if held(j) > early {
				t.Errorf("%s: %d things held after 100 rounds, and %d after 1000", name, early, held(j))
			}
		})
	}
}

func verdicts(record reclaim.Record) map[string]verdict.Verdict {
	found := map[string]verdict.Verdict{}
	for _, pod := range verdict.Judge(&record, verdict.FateInProgress).Pods {
		found[pod.Name] = pod.Verdict
	}
	return found
}

func TestARecordOpensWithWhatLedToIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		j := newJournal()
		drain := func(uid string) {
			start(j, uid)
			j.SetPod(deleting(uid, 30), nil, false)
			signal(j, uid, reclaim.SIGTERM)
			time.Sleep(time.Second)
			exit(j, uid)
			j.RemovePod(uid)
		}
		drain("before the cordon")
		j.SetCordon(&reclaim.Cordon{At: reclaim.Now(), By: "kubectl"})
		drain("long ago")
		time.Sleep(lookBack)
		drain("drained")
		start(j, "crashed")
		exit(j, "crashed")
		start(j, "running")
		start(j, "swept")
		time.Sleep(time.Second)

		// The agent learns of a forced power-off only after systemd's sweep.
		signal(j, "swept", reclaim.SIGTERM)
		time.Sleep(time.Millisecond)
		exit(j, "swept")
		j.SetPod(podState("running"), nil, false)
		time.Sleep(100 * time.Millisecond)
		j.Shutdown(reclaim.Now())

		want := map[string]verdict.Verdict{"drained": verdict.Graceful, "crashed": verdict.NotRunning, "running": verdict.Running, "swept": verdict.Graceful}
		if diff := cmp.Diff(want, verdicts(read(t, j))); diff != "" {
			t.Error(diff)
		}
	})
}

func TestARestartedAgentContinuesTheRecord(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		first, spool := newJournal(), NewSpool(t.TempDir())
		for _, uid := range []string{"stopping", "vanished", "deleted unseen"} {
			start(first, uid)
		}
		notice(first)
		first.SetHealth(reclaim.SourceMetadata, errors.New("503"))
		first.SetPod(deleting("stopping", 30), nil, false)
		signal(first, "stopping", reclaim.SIGTERM)
		time.Sleep(time.Second)
		api := &server{}
		first.sinks = []*mailbox{newMailbox(spool.Store)}
		first.postAndPace()
		if err := first.sinks[0].deliver(t.Context()); err != nil {
			t.Fatal(err)
		}

		time.Sleep(5 * time.Second)
		unseen := deleting("deleted unseen", 30)
		time.Sleep(5 * time.Second)
		second := running(t, api.store)
		records, err := spool.Load()
		if err != nil || len(records) != 1 {
			t.Fatalf("the spool has %d records: %v", len(records), err)
		}
		second.Resume(first.name, records[first.name])
		second.SetPod(deleting("stopping", 30), nil, false)
		second.SetPod(unseen, nil, false)
		second.RemoveResumedPods(map[string]bool{"stopping": true, "deleted unseen": true})
		time.Sleep(19 * time.Second)
		signal(second, "stopping", reclaim.SIGKILL)
		second.Flush(t.Context())

		got := api.latest(t)
		after := func(d time.Duration) reclaim.Time { return reclaim.At(got.OpenedAt.Add(d)) }
		if diff := cmp.Diff([]reclaim.Gap{
			{Source: reclaim.SourceMetadata, From: got.OpenedAt, Until: after(time.Second), Reason: "503"},
			{Source: reclaim.SourceAgent, From: after(time.Second), Until: after(11 * time.Second), Reason: "the agent was restarted"},
		}, got.Gaps) + cmp.Diff(map[string]verdict.Verdict{
			"stopping": verdict.GraceExceeded, "vanished": verdict.Unknown, "deleted unseen": verdict.Running,
		}, verdicts(got)) + cmp.Diff(&reclaim.Deletion{SeenAt: after(6 * time.Second), GraceSeconds: 30, Backdated: true}, got.Pods[2].Deletion); diff != "" {
			t.Error(diff)
		}
		if slices.ContainsFunc(api.writes(), func(s Snapshot) bool { return s.Name != first.name }) {
			t.Error("the second agent wrote another record")
		}
	})
}
