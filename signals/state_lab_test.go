//go:build lab && linux

package signals

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/lastcall-dev/lastcall/reclaim"
)

func findSignalEvent(t *testing.T, events []reclaim.ProcessEvent, name string, signal reclaim.Signal) reclaim.ProcessEvent {
	t.Helper()
	i := slices.IndexFunc(events, func(e reclaim.ProcessEvent) bool {
		return e.Name == name && e.Signal != nil && e.Signal.Signal == signal
	})
	if i < 0 {
		t.Fatalf("no %s to %s among %+v", signal, name, events)
	}
	return events[i]
}

func TestASignalCarriesTheStateOfItsTarget(t *testing.T) {
	tr := newTrace(t, long)
	c := tr.watch("a", start(t, ownNamespace, "sleep 99 & listener; true"), 0)
	c.settle("sh sleep listener")
	c.signal("runc", syscall.SIGKILL)
	c.wait()

	events := tr.drain()
	sleep, listener := findSignalEvent(t, events, "sleep", reclaim.SIGKILL), findSignalEvent(t, events, "listener", reclaim.SIGKILL)
	if state := sleep.State; sleep.Handling != reclaim.HandlingDefault || !state.Descendant || state.Listening || state.DataKiB == 0 || state.DataKiB > 1<<10 {
		t.Errorf("sleep has %s and %+v", sleep.Handling, state)
	}
	if state := listener.State; listener.Handling != reclaim.HandlingCaught || !state.Listening || state.Connected || state.DataKiB < 2<<10 || state.AgeMillis < state.CPUMillis {
		t.Errorf("the listener has %s and %+v", listener.Handling, state)
	}
}

// isSuspended reports whether every thread of the process has stopped.
func isSuspended(pid int) bool {
	paths, _ := filepath.Glob(procPath(pid, "task/*/status")) // The pattern is valid.
	return !slices.ContainsFunc(paths, func(path string) bool {
		text, err := os.ReadFile(path)
		return err != nil || !strings.Contains(string(text), "State:\tT")
	})
}

func TestAKillShowsAStopSignalThatIsStillQueued(t *testing.T) {
	tr := newTrace(t, long)
	c := tr.watch("a", start(t, ownNamespace, "exec graceful"), 0)
	c.signal("runc", syscall.SIGSTOP)
	waitUntil(t, "a suspended process", func() bool { return isSuspended(c.pid) })
	c.signal("runc", syscall.SIGTERM)
	c.signal("runc", syscall.SIGKILL)
	c.wait()
	if kill := findSignalEvent(t, tr.drain(), "graceful", reclaim.SIGKILL); !kill.Signal.StopPending {
		t.Errorf("got %+v", kill.Signal)
	}
}

func TestASignalToAChildIsReportedOnlyOnceAHookIsExpected(t *testing.T) {
	tr := newTrace(t, long)
	const round = "sleep 99 & echo; read line; kill $!; wait; "
	c := tr.watch("a", start(t, ownNamespace, round+round+"echo; read line"), 0)
	c.settle("sh sleep")
	c.proceed()
	c.line()
	tr.expect()

	check(t, tr.ExpectHook("a"))
	c.settle("sh sleep")
	c.proceed()
	c.line()
	tr.expect("a sleep got SIGTERM from Container", "a sleep died of SIGTERM, 143")
}
