package signals

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/cilium/ebpf/ringbuf"

	"github.com/lastcall-dev/lastcall/reclaim"
)

// Tracer reports the signals and exits of the containers that it watches. It is safe for concurrent use.
//
// Of a main process it reports the stop signal, SIGTERM, SIGKILL and the exit.
// For ten minutes after one of those signals it also reports the exits of the
// other processes in the container's cgroup, and those signals, SIGHUP, SIGINT
// and SIGQUIT to them. ExpectHook widens that. A container gets at most 160 events in ten seconds,
// besides its main process's SIGKILL and exit and what follows from them.
type Tracer struct {
	objects probesObjects
	ring    *ringbuf.Reader
	clock   kernelClock
	linger  time.Duration
	// hookPeriod is how long ExpectHook lasts.
	hookPeriod time.Duration

	mu          sync.Mutex
	closers     []io.Closer
	watched     map[string]probesProcess
	stopSignals uint64
	// untilSweep counts down the calls of Watch before the next sweep.
	untilSweep int
	skipped    uint64
}

// Run calls emit for each event, in order, until ctx ends or the Tracer is closed, and then returns nil.
// When ctx ends, the events already queued are emitted first.
func (t *Tracer) Run(ctx context.Context, emit func(reclaim.ProcessEvent)) error {
	// Flush fails only on a closed ring, which ends the loop too.
	defer context.AfterFunc(ctx, func() { _ = t.ring.Flush() })()
	decoder := decoder{clock: t.clock}
	var record ringbuf.Record
	for {
		if err := t.ring.ReadInto(&record); errors.Is(err, ringbuf.ErrFlushed) || errors.Is(err, ringbuf.ErrClosed) {
			return nil
		} else if err != nil {
			return fmt.Errorf("read the kernel's events: %w", err)
		}
		event, fresh, err := decoder.decode(record.RawSample)
		if err != nil {
			return err
		}
		if !fresh {
			continue
		}
		if event.Main && event.Exit != nil {
			t.forgetSoon(event.ContainerID)
		}
		emit(event)
	}
}

// Lost counts the events that may have mattered and were not reported. It never falls.
// What a container's own storm costs it, and the repeats of an outsider's signal, are not counted.
func (t *Tracer) Lost() uint64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	// The newest kernels can preempt this probe, and skip it for other exits on that CPU meanwhile.
	if stats, err := t.objects.OnExit.Stats(); err == nil {
		t.skipped = stats.RecursionMisses
	}
	return t.overflowed() + t.skipped
}

func (t *Tracer) overflowed() (count uint64) {
	_ = t.objects.Lost.Get(&count) // Fails only if the sizes differ.
	return count
}

// Close detaches the probes and ends Run.
func (t *Tracer) Close() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	var err error
	for _, closer := range slices.Backward(t.closers) {
		err = errors.Join(err, closer.Close())
	}
	t.closers = nil
	return err
}
