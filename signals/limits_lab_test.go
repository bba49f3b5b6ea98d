//go:build lab && linux

package signals

import (
	"errors"
	"os"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"
)

func TestContainerThatLivesOnRecovers(t *testing.T) {
	const period = 100 * time.Millisecond
	tr := newTrace(t, periods{stopping: period, quota: period})
	c := tr.watch("a", start(t, ownNamespace, "echo; read line; (:); echo; read line"), 0)
	for range 100 {
		check(t, syscall.Kill(c.pid, syscall.SIGTERM))
	}
	tr.drain()
	time.Sleep(2 * period)
	c.proceed()
	c.line()
	c.signal("runc", syscall.SIGTERM)
	tr.expect("a sh* dropped SIGTERM from Runtime")
}

func TestReusedPIDIsAnotherProcess(t *testing.T) {
	tr := newTrace(t, long)
	first := tr.watch("a", start(t, nodeNamespace, "echo; read line"), 0)
	check(t, tr.Watch("a", first.pid, 0))
	first.proceed()
	first.wait()
	tr.expect("a sh* exited 0")
	if err := tr.Watch("b", first.pid, 0); !errors.Is(err, os.ErrProcessDone) {
		t.Errorf("watching a process that is gone: %v", err)
	}

	time.Sleep(20 * time.Millisecond) // Start times count in hundredths of a second.
	var second *container
	waitUntil(t, "the PID to come round", func() bool {
		// This setting belongs to the test's own PID namespace.
		check(t, os.WriteFile("/proc/sys/kernel/ns_last_pid", []byte(strconv.Itoa(first.pid-1)), 0))
		second = start(t, nodeNamespace, "echo; read line")
		return second.pid == first.pid
	})
	if err := tr.Watch("a", second.pid, 0); !errors.Is(err, os.ErrProcessDone) {
		t.Errorf("watching the namesake: %v", err)
	}
	second.signal("runc", syscall.SIGKILL)
	second.wait()
	tr.expect()
}

func TestForgetEmptiesTheMaps(t *testing.T) {
	tr := newTrace(t, long)
	const count = 150
	for i := range count {
		c := tr.watch(strconv.Itoa(i), start(t, ownNamespace, "echo; read line"), 0)
		check(t, syscall.Kill(c.pid, syscall.SIGTERM))
	}
	for i := range count + 1 {
		if containers, cgroups := size(t, tr.objects.Containers), size(t, tr.objects.Cgroups); containers != count-i || cgroups != count-i {
			t.Fatalf("%d containers and %d cgroups, want %d of each", containers, cgroups, count-i)
		}
		tr.Forget(strconv.Itoa(i))
	}
}

func TestExitedContainerIsForgottenUnasked(t *testing.T) {
	tr := newTrace(t, periods{stopping: time.Hour, quota: time.Hour, linger: time.Millisecond})
	c := tr.watch("a", start(t, ownNamespace, "echo; read line"), 0)
	c.signal("runc", syscall.SIGKILL)
	c.wait()
	tr.expect("a sh* got SIGKILL from Runtime", "a sh* died of SIGKILL, 137")
	waitUntil(t, "the maps to empty", func() bool { return size(t, tr.objects.Containers)+size(t, tr.objects.Cgroups) == 0 })
}

func TestContainerWhoseExitWentUnheardIsForgotten(t *testing.T) {
	tr := newTrace(t, periods{stopping: time.Hour, quota: time.Hour, linger: time.Millisecond})
	tr.watch("stays", start(t, ownNamespace, "echo; read line"), 0)
	for i := range 20 {
		c := tr.watch(strconv.Itoa(i), start(t, ownNamespace, "echo; read line"), 0)
		check(t, syscall.Kill(c.pid, syscall.SIGKILL))
		c.wait()
	}
	waitUntil(t, "the maps to shrink", func() bool { return max(size(t, tr.objects.Containers), size(t, tr.objects.Cgroups)) <= 3 })
	tr.mu.Lock()
	defer tr.mu.Unlock()
	if _, ok := tr.watched["stays"]; !ok {
		t.Error("the living container was forgotten")
	}
}

func size(t *testing.T, m *ebpf.Map) (count int) {
	var key, value []byte
	entries := m.Iterate()
	for entries.Next(&key, &value) {
		count++
	}
	check(t, entries.Err())
	return count
}

// BenchmarkProbes reports the kernel's own count of the time in each probe, for
// the dearest kind of event that is not reported: one elsewhere while a container stops.
func BenchmarkProbes(b *testing.B) {
	stats, err := ebpf.EnableStats(unix.BPF_STATS_RUN_TIME)
	check(b, err)
	defer func() { check(b, stats.Close()) }()
	tr := newTrace(b, long)
	tr.watch("a", start(b, ownNamespace, "echo; read line"), 0).signal("runc", syscall.SIGTERM)
	busy := start(b, ownNamespace, "while echo; read line; do kill 1; (:); done")
	for b.Loop() {
		busy.proceed()
		busy.line()
	}
	for unit, program := range map[string]*ebpf.Program{"ns/signal": tr.objects.OnSignal, "ns/exit": tr.objects.OnExit} {
		counts, err := program.Stats()
		check(b, err)
		b.ReportMetric(float64(counts.Runtime)/float64(counts.RunCount), unit)
	}
}
