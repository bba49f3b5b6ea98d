// Package signals reports what the kernel saw of a container's end: who sent
// which signal to whom, whether it was dropped, and who exited. It also reads
// from /proc how a container's processes are set up to meet a signal.
package signals

//go:generate go tool -modfile=../tools/go.mod bpf2go -target bpfel -type event -type origin -type handling probes bpf/probes.c -- -Wall -Werror -mcpu=v2

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/cilium/ebpf/link"
	"github.com/cilium/ebpf/ringbuf"
	"golang.org/x/sys/unix"
)

// periods are how long the kernel keeps a container's state.
type periods struct {
	// stopping runs from the last signal to the main process, and outlasts any cloud's notice.
	stopping time.Duration
	quota    time.Duration
	// linger runs from the main process's exit, while the rest of the container dies.
	linger time.Duration
}

// Attach loads the probes, which report nothing until Watch is called. Every
// error is a *NotSupportedError. The caller closes the Tracer.
func Attach() (*Tracer, error) {
	return attach(periods{stopping: 10 * time.Minute, quota: 10 * time.Second, linger: 30 * time.Second})
}

func attach(p periods) (*Tracer, error) {
	memlock := raiseMemlock()
	t := &Tracer{clock: newKernelClock(), linger: p.linger, hookPeriod: p.stopping, watched: map[string]probesProcess{}}
	if err := t.load(p); err != nil {
		return nil, explain(errors.Join(err, t.Close()), inspectHost(memlock))
	}
	return t, nil
}

func (t *Tracer) load(p periods) error {
	var namespace unix.Stat_t
	if err := unix.Stat("/proc/self/ns/pid", &namespace); err != nil {
		return &os.PathError{Op: "stat", Path: "/proc/self/ns/pid", Err: err}
	}
	spec, err := loadProbes()
	if err != nil {
		return err
	}
	var variables probesVariableSpecs
	if err := spec.Assign(&variables); err != nil {
		return err
	}
	if err := errors.Join(
		variables.NodeNamespace.Set(uint32(namespace.Ino)),
		variables.StoppingNs.Set(uint64(p.stopping)),
		variables.QuotaNs.Set(uint64(p.quota)),
	); err != nil {
		return err
	}
	if err := spec.LoadAndAssign(&t.objects, nil); err != nil {
		return err
	}
	t.closers = append(t.closers, &t.objects)
	if t.ring, err = ringbuf.NewReader(t.objects.Events); err != nil {
		return err
	}
	t.closers = append(t.closers, t.ring)
	onSignal, err := link.AttachRawTracepoint(link.RawTracepointOptions{Name: "signal_generate", Program: t.objects.OnSignal})
	if err != nil {
		return fmt.Errorf("attach to signal_generate: %w", err)
	}
	t.closers = append(t.closers, onSignal)
	onExit, err := link.AttachTracing(link.TracingOptions{Program: t.objects.OnExit})
	if err != nil {
		return fmt.Errorf("attach to sched_process_exit: %w", err)
	}
	t.closers = append(t.closers, onExit)
	return nil
}

// raiseMemlock lifts RLIMIT_MEMLOCK as far as this process may, and returns the limit in force.
// Before Linux 5.11, all the BPF memory of a user, in whatever process, counts against it.
func raiseMemlock() uint64 {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_MEMLOCK, &limit) != nil {
		return 0
	}
	for _, bytes := range []uint64{unix.RLIM_INFINITY, limit.Max} {
		if unix.Setrlimit(unix.RLIMIT_MEMLOCK, &unix.Rlimit{Cur: bytes, Max: bytes}) == nil {
			return bytes
		}
	}
	return limit.Cur
}
