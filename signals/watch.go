package signals

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"

	"github.com/lastcall-dev/lastcall/reclaim"
)

// Watch starts to report on a container, whose ID is as reclaim.ShortID gives it and whose main
// process has that PID in the caller's PID namespace. A zero stop means SIGTERM. Watching a
// container again changes nothing. If the process has exited, the error matches os.ErrProcessDone.
func (t *Tracer) Watch(containerID string, pid int, stop reclaim.Signal) error {
	entry := probesContainer{StopSignal: uint64(cmp.Or(stop, reclaim.SIGTERM))}
	if copy(entry.Id[:], containerID) < len(containerID) {
		return fmt.Errorf("container ID %q is too long: pass its short form", containerID)
	}
	main, err := identify(pid)
	if err != nil {
		return err
	}

	t.mu.Lock()
	defer t.mu.Unlock()
	if known, ok := t.watched[containerID]; ok {
		if known != main {
			return fmt.Errorf("process %d is not the one that container %s began with: %w", pid, containerID, os.ErrProcessDone)
		}
		return nil
	}
	if t.untilSweep--; t.untilSweep < 0 {
		t.untilSweep = t.sweep()
	}
	t.stopSignals |= maskOf(stop)
	if err := errors.Join(t.objects.StopSignals.Set(t.stopSignals), t.markStarts(main)); err != nil {
		return fmt.Errorf("watch container %s: %w", containerID, err)
	}
	if err := t.objects.Containers.Update(main, entry, ebpf.UpdateNoExist); errors.Is(err, unix.E2BIG) {
		return fmt.Errorf("cannot watch more than %d containers", t.objects.Containers.MaxEntries())
	} else if err != nil {
		return fmt.Errorf("watch container %s: %w", containerID, err)
	}
	t.watched[containerID] = main
	// An exit just before the entry was made would never be reported.
	if _, err := identify(pid); err != nil {
		t.forget(containerID)
		return err
	}
	return nil
}

// ExpectHook is for a watched container whose preStop hook may be about to run. For the next ten minutes, SIGINT and SIGQUIT
// to its main process are reported too, and a signal to a descendant of that process starts the reports on the others.
func (t *Tracer) ExpectHook(containerID string) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	main, ok := t.watched[containerID]
	if !ok {
		return nil
	}
	until := uint64(time.Since(t.clock.zero) + t.hookPeriod)
	if err := errors.Join(t.objects.Hooks.Put(main, until), t.objects.AnyHookUntil.Set(until)); err != nil {
		return fmt.Errorf("trace the preStop hook of container %s: %w", containerID, err)
	}
	return nil
}

// sweep lets go of the containers whose exit neither the kernel nor the caller reported, which would
// otherwise fill the maps. It counts the living, so that as many new ones can share the next one's cost.
func (t *Tracer) sweep() (living int) {
	for containerID, main := range t.watched {
		if now, err := identify(int(main.Pid)); errors.Is(err, os.ErrProcessDone) || err == nil && now != main {
			t.forgetSoon(containerID)
		} else {
			living++
		}
	}
	return living
}

func (t *Tracer) forgetSoon(containerID string) {
	time.AfterFunc(t.linger, func() { t.Forget(containerID) })
}

// markStarts renews the probes' watched_starts. A mark that is left over only costs them time.
func (t *Tracer) markStarts(newcomer probesProcess) error {
	size := t.objects.WatchedStarts.Size()
	marks := make([]byte, size)
	marks[newcomer.StartTicks%size] = 1
	for _, process := range t.watched {
		marks[process.StartTicks%size] = 1
	}
	return t.objects.WatchedStarts.Set(marks)
}

// Forget ends the watch on a container. Events that the kernel has already queued still arrive.
// Processes die for a moment after the main one, so wait for the runtime to report the exit.
// Since the runtime may never do so, Run forgets a container by itself 30 s after its exit.
func (t *Tracer) Forget(containerID string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.forget(containerID)
}

// forget drops errors: the maps can only fail once they are closed, and so gone.
func (t *Tracer) forget(containerID string) {
	main, ok := t.watched[containerID]
	if !ok {
		return
	}
	delete(t.watched, containerID)
	_ = t.objects.Containers.Delete(main)
	_ = t.objects.Hooks.Delete(main)

	// The kernel adds to this map by itself, perhaps at this instant, so every
	// entry is checked, and one that slips through goes at the next call.
	alive := make(map[probesProcess]bool, len(t.watched))
	for _, process := range t.watched {
		alive[process] = true
	}
	var cursor ebpf.MapBatchCursor
	var cgroups [128]uint64
	var mains [128]probesProcess
	for more := true; more; {
		count, err := t.objects.Cgroups.BatchLookup(&cursor, cgroups[:], mains[:], nil)
		more = err == nil
		for i := range count {
			if !alive[mains[i]] {
				_ = t.objects.Cgroups.Delete(cgroups[i])
			}
		}
	}
}
