// Package whatif runs the drain's own planner in simulated time, against a model of the
// eviction API, the disruption controller and the workloads' controllers.
package whatif

import (
	"time"

	"github.com/lastcall-dev/lastcall/internal/check/room"
	"github.com/lastcall-dev/lastcall/internal/check/snapshot"
	"github.com/lastcall-dev/lastcall/internal/verdict"
)

// ReclaimedNode is a node that gets its notice at time zero.
type ReclaimedNode struct {
	Pods              []*snapshot.Pod
	Window            time.Duration
	Surge, LastResort bool
	// WindowAssumed is set if the agent would only assume Window, and so cut no grace period and bypass no PDB.
	WindowAssumed bool
}

// Scenario is one reclaim of one or more nodes.
type Scenario struct {
	Nodes []ReclaimedNode
	// Place is as in room.Placer. A released pod whose replacement finds no node is asked about again if it is evicted.
	Place func(pod *snapshot.Pod, evicted bool) (lack room.Lack, waits bool)
	// NewNode is how long a replacement with no room waits for a node. Zero means for ever.
	NewNode time.Duration
}

// Result is what became of a Scenario.
type Result struct {
	Fates map[*snapshot.Pod]*Fate
	// Serving and Healthy hold the lowest counts, the loss of the nodes included.
	Serving map[*snapshot.Workload]int
	Healthy map[*snapshot.Budget]int
}

// Fate is what becomes of one pod. Times count from the notice.
type Fate struct {
	// Lost is why the pod is still there at the deadline, and empty if it is not.
	Lost verdict.Cause
	// GoneAt is set for a pod that is asked to leave, even if that is too late.
	GoneAt time.Duration
	// Killed means that its grace period ends before it is done.
	Killed bool
	// Refused means that a budget held it back at some time.
	Refused bool
	Surged  bool
	// Bypassed means that the last resort deleted it.
	Bypassed bool
	Obstacle string
	// Placed means that its replacement finds a node. Lack says why not.
	Placed bool
	Lack   room.Lack
}

// Broke reports whether the reclaim takes the budget below what it asks for.
func (r *Result) Broke(b *snapshot.Budget) bool { return r.Healthy[b] < min(b.Desired, b.Healthy) }

// StopTime is how long a pod stays once it is given grace, and whether it is then killed.
// One that has never been seen to stop is taken to use it all.
func StopTime(pod *snapshot.Pod, grace time.Duration) (takes time.Duration, killed bool) {
	stop := pod.Workload.Stop
	var hook time.Duration
	if pod.Hook != nil {
		hook = pod.Hook.Sleep
	}
	switch {
	case len(pod.Deaf) > 0:
		return grace, true
	case stop == nil:
		return grace, hook > 0 && hook >= grace
	}
	// The hook may have been added since.
	needs := max(stop.Takes, hook+stop.AfterSignal)
	if stop.Killed != "" {
		return grace, grace <= needs+time.Second
	}
	return min(needs, grace), needs > grace
}
