//go:build lab && linux

package signals

import (
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/lastcall-dev/lastcall/reclaim"
)

func TestGracefulExitOfManyThreadsIsReportedOnce(t *testing.T) {
	tr := newTrace(t, long)
	for range 10 {
		c := tr.watch("a", start(t, ownNamespace, "exec graceful"), 0)
		c.signal("runc", syscall.SIGTERM)
		c.wait()
		tr.Forget("a")
		tr.expect("a graceful* got SIGTERM from Runtime", "a graceful* exited 7")
	}
}

func TestEventSaysWhoAndWhen(t *testing.T) {
	tr := newTrace(t, long)
	c := tr.watch("a", start(t, ownNamespace, "exec graceful"), 0)
	before := time.Now()
	c.signal("admin", syscall.SIGTERM)
	c.wait()
	after := time.Now()

	events := tr.drain()
	if len(events) != 2 {
		t.Fatalf("got %+v", events)
	}
	signal, exit := events[0].Signal, events[1].Exit
	if events[0].PID != c.pid || events[0].Parent != 1 || signal.Sender != reclaim.SenderNode || signal.SenderName != "admin" {
		t.Errorf("got %+v, %+v; want PID %d, a child of 1, signalled by admin", events[0], signal, c.pid)
	}
	if times := []time.Time{before, signal.At.Time, exit.At.Time, after}; !slices.IsSortedFunc(times, time.Time.Compare) {
		t.Errorf("out of order: %v", times)
	}
	if !strings.Contains(signal.At.String(), "m=") || exit.Source != reclaim.SourceKernel {
		t.Errorf("got %v and %+v; want a monotonic reading and the kernel as source", signal.At, exit)
	}
}

func TestDeafInitIsKilledWithItsChild(t *testing.T) {
	tr := newTrace(t, long)
	c := tr.watch("a", start(t, ownNamespace, "unaware; true"), 0)
	c.settle("sh unaware")
	c.signal("runc", syscall.SIGTERM)
	c.signal("runc", syscall.SIGKILL)
	c.wait()
	tr.expect("a sh* dropped SIGTERM from Runtime", "a sh* got SIGKILL from Runtime", "a sh* died of SIGKILL, 137",
		"a unaware got SIGKILL from Teardown", "a unaware died of SIGKILL, 137")
}

func TestForwardingToAWrapperThatExitsEarly(t *testing.T) {
	tr := newTrace(t, long)
	c := tr.watch("a", start(t, ownNamespace, "exec tini -- sh -c 'graceful; true'"), 0)
	c.signal("runc", syscall.SIGTERM)
	c.wait()
	tr.expect("a tini* got SIGTERM from Runtime", "a sh got SIGTERM from Container", "a sh died of SIGTERM, 143",
		"a tini* exited 143", "a graceful got SIGKILL from Teardown", "a graceful died of SIGKILL, 137")
}

func TestGoRaisesTheSignalAgain(t *testing.T) {
	for namespace, end := range map[uintptr]string{ownNamespace: "exited 143", nodeNamespace: "died of SIGTERM, 143"} {
		tr := newTrace(t, long)
		c := tr.watch("a", start(t, namespace, "exec unaware"), 0)
		c.signal("runc", syscall.SIGTERM)
		c.wait()
		tr.expectAmong(tr.lines(), "a unaware* got SIGTERM from Runtime", "a unaware* got SIGTERM from Self", "a unaware* "+end)
	}
}

func TestOnlyTheStopSignalTermAndKillCountForMain(t *testing.T) {
	tr := newTrace(t, long)
	const stop = 37
	c := tr.watch("a", start(t, ownNamespace, "echo; read line"), stop)
	other := tr.watch("b", start(t, ownNamespace, "echo; read line"), 0)
	c.signal("runc", syscall.SIGHUP)
	other.signal("runc", stop)
	c.signal("runc", stop)
	check(t, syscall.Kill(c.pid, syscall.SIGTERM))
	tr.expect("a sh* dropped SIGRTMIN+3 from Runtime", "a sh* dropped SIGTERM from Init")
}

func TestNothingIsReportedBeforeTheStopOrAfterTheExit(t *testing.T) {
	tr := newTrace(t, long)
	c := tr.watch("a", start(t, ownNamespace, "echo; read line; sleep 99 & kill -9 $!; wait; sleep 99 & exit 3"), 0)
	c.proceed()
	waitUntil(t, "a zombie", func() bool {
		text, err := readProc(c.pid, "status")
		return err == nil && parseStatus(text).zombie
	})
	c.signal("runc", syscall.SIGKILL)
	tr.expect("a sh* exited 3")
}

func TestContainersInOneNamespaceAreKeptApart(t *testing.T) {
	tr := newTrace(t, long)
	// The child is born after Watch, orphaned, and in a cgroup further down.
	const script = `trap '' TERM; echo; read line; mkdir $PIDS/sub
		(sh -c 'echo 0 >$PIDS/sub/cgroup.procs; echo $$; exec graceful' &); read line`
	a, b := tr.watch("a", start(t, nodeNamespace, script), 0), tr.watch("b", start(t, nodeNamespace, script), 0)
	var orphans []string
	for _, c := range []*container{a, b} {
		c.proceed()
		orphans = append(orphans, c.line())
		c.line()
	}
	a.signal("runc", syscall.SIGTERM)
	for _, orphan := range orphans {
		start(t, nodeNamespace, "kill "+orphan+"; echo")
		waitUntil(t, "the orphan's exit", func() bool {
			text, err := os.ReadFile("/proc/" + orphan + "/status")
			return err == nil && parseStatus(text).zombie && parseStatus(text).threads == 1
		})
	}
	tr.expect("a sh* dropped SIGTERM from Runtime", "a graceful got SIGTERM from Node", "a graceful exited 7")
}

func TestMainProcessInInitScopeStillOwnsItsSiblings(t *testing.T) {
	tr := newTrace(t, long)
	c := tr.watch("a", start(t, ownNamespace, `mkdir $PIDS/init.scope $PIDS/app; echo 0 >$PIDS/app/cgroup.procs; sleep 99 &
		echo 0 >$PIDS/init.scope/cgroup.procs; echo +pids >$PIDS/cgroup.subtree_control; echo; read line`), 0)
	c.settle("sh sleep")
	c.signal("runc", syscall.SIGKILL)
	c.wait()
	tr.expectAmong(tr.lines(), "a sleep got SIGKILL from Teardown")
}

func TestOutOfMemory(t *testing.T) {
	tr := newTrace(t, long)
	c := tr.watch("a", start(t, ownNamespace, `echo 64M >$MEMORY/memory.limit_in_bytes; echo 64M >$MEMORY/memory.memsw.limit_in_bytes
		echo 64M >$MEMORY/memory.max; echo 0 >$MEMORY/memory.swap.max; echo; read line; exec glutton`), 0)
	c.proceed()
	c.wait()
	tr.expect("a glutton* got SIGKILL from OOM", "a glutton* died of SIGKILL, 137")
}

func TestCPULimitIsNotOutOfMemory(t *testing.T) {
	tr := newTrace(t, long)
	c := tr.watch("a", start(t, nodeNamespace, "ulimit -t 1; echo; read line; while :; do :; done"), 0)
	c.proceed()
	c.wait()
	tr.expect("a sh* got SIGKILL from Node", "a sh* died of SIGKILL, 137")
}

func TestTeardownOfABusyProcessIsNotOutOfMemory(t *testing.T) {
	tr := newTrace(t, long)
	for range 30 {
		c := tr.watch("a", start(t, ownNamespace, "restless; true"), 0)
		c.signal("runc", syscall.SIGKILL)
		c.wait()
		tr.Forget("a")
		tr.expectAmong(tr.lines(), "a restless got SIGKILL from Teardown")
	}
}

// Now and then a signal that is sent from an interrupt does not reach the probe, so several timers fire.
func TestTimerIsNotBlamedOnTheTaskThatItInterrupts(t *testing.T) {
	tr := newTrace(t, long)
	for _, id := range []string{"a", "b", "c", "d", "e"} {
		c := tr.watch(id, start(t, ownNamespace, "exec timer"), 0)
		c.proceed()
		c.wait()
	}
	var senders []string
	for _, event := range tr.drain() {
		if event.Signal != nil {
			senders = append(senders, event.Signal.SenderName)
		}
	}
	if !slices.Equal(slices.Compact(slices.Clone(senders)), []string{"kernel"}) {
		t.Errorf("the signals came from %q, want the kernel", senders)
	}
}
