package agent

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"github.com/lastcall-dev/lastcall/cri"
	"github.com/lastcall-dev/lastcall/internal/bell"
	"github.com/lastcall-dev/lastcall/internal/journal"
	"github.com/lastcall-dev/lastcall/reclaim"
	"github.com/lastcall-dev/lastcall/signals"
)

// everyPod asks readTrees for all of the node's pods.
const everyPod = ""

// observers feeds the journal from the runtime, the kernel and /proc. None of them is needed for a drain.
type observers struct {
	journal *journal.Journal
	runtime *cri.Observer
	health  func(reclaim.Source, error)
	// changed is rung for each container that starts or ends.
	changed bell.Bell
	// treeRequests carries pod UIDs. When it is full the cached trees serve.
	treeRequests chan string
	losses       losses
	tracer       atomic.Pointer[signals.Tracer]
	sweptAt      atomic.Pointer[time.Time]
}

func newObservers(opts options, j *journal.Journal, health func(reclaim.Source, error), changed bell.Bell) *observers {
	o := &observers{
		journal: j, runtime: cri.NewObserver(hostRun, opts.criSocket), health: health, changed: changed,
		treeRequests: make(chan string, 512),
	}
	o.losses = losses{count: o.lost, missed: j.Missed, checkedAt: reclaim.Now()}
	return o
}

func (o *observers) run(ctx context.Context) {
	tracer, err := signals.Attach()
	o.health(reclaim.SourceKernel, err)
	if err == nil {
		o.tracer.Store(tracer)
		go o.trace(ctx, tracer)
	}
	go o.serveTreeRequests(ctx)
	o.runtime.Run(ctx, func(container reclaim.RuntimeContainer) { o.onContainer(tracer, container) },
		func(err error) { o.health(reclaim.SourceRuntime, err) })
}

func (o *observers) trace(ctx context.Context, tracer *signals.Tracer) {
	err := tracer.Run(ctx, func(event reclaim.ProcessEvent) {
		o.losses.check()
		o.journal.SetProcess(event)
		if signal := event.Signal; signal != nil && signal.Sender == reclaim.SenderInit {
			o.sweptAt.Store(&signal.At.Time)
		}
		if event.Main && event.Exit != nil {
			o.runtime.Refresh()
		}
	})
	if err = errors.Join(err, tracer.Close()); err != nil {
		o.health(reclaim.SourceKernel, fmt.Errorf("tracing has stopped: %w", err))
	}
}

// onContainer gets a nil tracer where BPF is not to be had.
func (o *observers) onContainer(tracer *signals.Tracer, container reclaim.RuntimeContainer) {
	o.journal.SetContainer(container)
	o.changed.Ring()
	if container.Exit != nil && tracer != nil {
		tracer.Forget(container.ID)
	}
	if container.Exit != nil || container.PID == 0 || container.Sandboxed {
		return
	}
	if tracer != nil {
		switch err := tracer.Watch(container.ID, container.PID, container.StopSignal); {
		case err == nil:
			o.journal.Traced(container.ID)
			// A record may be open already, as after a restart.
			o.expectHooks(o.journal.Targets(container.PodUID))
		case !errors.Is(err, os.ErrProcessDone):
			o.health(reclaim.SourceKernel, fmt.Errorf("cannot trace container %s: %w", container.ID, err))
		}
	}
	o.readTree(journal.Target{ID: container.ID, PID: container.PID, StopSignal: container.StopSignal})
}

func (o *observers) serveTreeRequests(ctx context.Context) {
	for {
		select {
		case uid := <-o.treeRequests:
			targets := o.journal.Targets(uid)
			o.expectHooks(targets)
			for _, target := range targets {
				o.readTree(target)
			}
		case <-ctx.Done():
			return
		}
	}
}

// expectHooks has the kernel report the signals that the targets' preStop hooks send.
func (o *observers) expectHooks(targets []journal.Target) {
	tracer := o.tracer.Load()
	for _, target := range targets {
		if tracer == nil || !target.ExpectsPreStop {
			continue
		}
		if err := tracer.ExpectHook(target.ID); err != nil {
			o.health(reclaim.SourceKernel, err)
		}
	}
}

// readTree leaves the last tree in place if the process is gone.
func (o *observers) readTree(target journal.Target) {
	if tree, err := signals.ReadTree(target.PID, target.StopSignal); err == nil {
		o.journal.SetTree(target.ID, tree)
	}
}

func (o *observers) readTrees(podUID string) {
	select {
	case o.treeRequests <- podUID:
	default:
	}
}

func (o *observers) podChanged(uid string) {
	o.runtime.Refresh()
	o.readTrees(uid)
}

func (o *observers) setBusy(busy bool) {
	o.runtime.SetBusy(busy)
	if busy {
		o.readTrees(everyPod)
	}
}

// lost counts the events that the kernel could not pass on.
func (o *observers) lost() uint64 {
	if tracer := o.tracer.Load(); tracer != nil {
		return tracer.Lost()
	}
	return 0
}

// lastSweep is when the node's PID 1 last signalled a container.
func (o *observers) lastSweep() time.Time {
	if at := o.sweptAt.Load(); at != nil {
		return *at
	}
	return time.Time{}
}
