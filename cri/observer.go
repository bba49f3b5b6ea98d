// Package cri is a read-only view of a node's container runtime: each
// container's pod, PID, stop signal and exit.
//
// It asks and never subscribes: on containerd 1.7 subscribers take events from
// each other, and on 2.x a slow one stalls the node. The runtime's replies hold
// containers' environments, so only the fields that are needed are decoded.
package cri

import (
	"context"
	"strings"
	"sync/atomic"
	"time"

	"github.com/lastcall-dev/lastcall/internal/bell"
	"github.com/lastcall-dev/lastcall/reclaim"
)

const (
	// busyInterval is well inside the second or so for which the kubelet leaves an exited container.
	busyInterval = 200 * time.Millisecond
	// rest follows each look, so that a burst of refreshes costs few.
	rest = 50 * time.Millisecond
	// maxBackoff bounds the time from a runtime's return to the next look, when nothing asks for one.
	maxBackoff = 5 * time.Second
)

// Observer reports the containers of one node.
type Observer struct {
	hostRun, socket string
	refresh         bell.Bell
	busy            atomic.Bool
}

// NewObserver returns an Observer of the runtime at socket, a path as the caller sees it.
// If socket is empty, it is looked for under hostRun, where the node's /run is mounted.
func NewObserver(hostRun, socket string) *Observer {
	return &Observer{hostRun: hostRun, socket: strings.TrimPrefix(socket, "unix://"), refresh: bell.New()}
}

// Run observes until ctx ends. It calls emit when a container is first seen running, and when
// it is first seen to have exited; a container that is removed between two looks gets no exit.
// It calls health with the first result and at each change, with nil when all is well.
func (o *Observer) Run(ctx context.Context, emit func(reclaim.RuntimeContainer), health func(error)) {
	known := inventory{}
	var runtime *client
	defer func() { runtime.close() }()
	o.pace(ctx, health, func() (err error) {
		if runtime == nil {
			if runtime, err = connect(ctx, o.hostRun, o.socket); err != nil {
				return err
			}
			go runtime.onDisconnect(ctx, o.Refresh)
		}
		if err = known.update(ctx, runtime, emit); unreachable(err) {
			runtime.close()
			runtime = nil
		}
		return err
	})
}

// Refresh asks for a look now, and does not block.
func (o *Observer) Refresh() { o.refresh.Ring() }

// SetBusy turns polling on or off. It is for a reclaim, when exits must be read before the kubelet removes them.
func (o *Observer) SetBusy(busy bool) {
	if !o.busy.Swap(busy) && busy {
		o.Refresh()
	}
}

// pace decides when to look.
func (o *Observer) pace(ctx context.Context, health func(error), look func() error) {
	var reported string
	var refreshed bool
	backoff := busyInterval
	for first := true; ; first = false {
		err := look()
		if ctx.Err() != nil {
			return
		}
		var problem string
		if err != nil {
			problem = err.Error()
		} else {
			backoff = busyInterval
		}
		if first || problem != reported {
			reported = problem
			health(err)
		}

		var next <-chan time.Time
		switch {
		// The runtime learns of an exit a moment after the kernel, so a refresh gets a second look.
		case o.busy.Load() || refreshed:
			next = time.After(busyInterval)
		case err != nil:
			next = time.After(backoff)
			backoff = min(2*backoff, maxBackoff)
		}
		time.Sleep(rest)
		select {
		case <-ctx.Done():
			return
		case <-o.refresh:
			refreshed = true
		case <-next:
			refreshed = false
		}
	}
}
