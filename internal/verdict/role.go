package verdict

import (
	"slices"
	"time"

	"github.com/lastcall-dev/lastcall/reclaim"
)

// role says whether the forced end of a child process lost any work.
type role int

const (
	// roleIdle is a helper, such as sleep, a log tail or a probe.
	roleIdle role = iota
	// roleUncertain fits both a helper and a worker.
	roleUncertain
	roleWorking
)

// classify is for a process that died of SIGKILL or was still running.
func (s scene) classify(p *reclaim.Process) role {
	// The kernel reports no SIGKILL to a process that is already dying, so one that got both signals survived the first.
	return s.classifyWithHandler(p, p.HasHandler() || (s.isSignalled(p) && findKill(p) != nil))
}

// classifyWithHandler lets the caller discount a handler that only raises the signal again.
func (s scene) classifyWithHandler(p *reclaim.Process, handles bool) role {
	wasStopping := handles && s.isSignalled(p)
	if !s.tree.isDescendant(p) {
		// A probe may connect, but does not listen. A daemon in a shared PID namespace has no parent in the container.
		if wasStopping || (p.State != nil && p.State.Listening) {
			return roleUncertain
		}
		return roleIdle
	}
	if wasStopping {
		return roleWorking
	}
	isSole := !s.hasOtherApplication(p)
	switch {
	case p.State == nil && handles && isSole, hasSocket(p) && (handles || isSole):
		return roleWorking
	case p.State == nil && (handles || isSole):
		return roleUncertain
	case p.State == nil, isMinimal(p) && !handles:
		return roleIdle
	case isSole && !slices.ContainsFunc(s.tree.ancestors[p], hasApplicationMemory):
		return roleWorking
	case isSole || handles || isBusy(p) || p.State.Connected || (p.State.Listening && hasApplicationMemory(p)):
		return roleUncertain
	default:
		return roleIdle
	}
}

// hasOtherApplication reports whether a process other than p is an application that received a stop signal, so that p may be its helper.
func (s scene) hasOtherApplication(p *reclaim.Process) bool {
	isApplicationAncestor := func(ancestor *reclaim.Process) bool {
		received := s.findReceivedSignal(ancestor)
		if received == nil || ancestor.State != nil {
			return received != nil && hasSocket(ancestor)
		}
		// Without a State, only the time that it took to exit shows work of its own.
		return ancestor.Exit != nil && !wasKilled(ancestor) && secondsBetween(received.At.Time, ancestor.Exit.At.Time) >= defaultActionSeconds
	}
	return slices.ContainsFunc(s.tree.ancestors[p], isApplicationAncestor) ||
		slices.ContainsFunc(s.tree.descendants, func(other *reclaim.Process) bool {
			return other != p && !s.tree.isAncestor(other, p) && s.isStoppedApplication(other)
		})
}

// isStoppedApplication reports whether p is more than a shell, and exited by itself during the stop.
func (s scene) isStoppedApplication(p *reclaim.Process) bool {
	return p.Exit != nil && p.Exit.At.After(s.stopStart) && !wasKilled(p) && !isMinimal(p) &&
		(p.HasHandler() || s.isSignalled(p)) && s.findFatalSignal(p) == nil
}

// findReceivedSignal returns the first signal of the stop that another process sent to p and the kernel queued.
func (s scene) findReceivedSignal(p *reclaim.Process) *reclaim.Delivery {
	return firstDelivery(p, func(d reclaim.Delivery) bool { return s.isStopRequest(d) && !d.Dropped })
}

func (s scene) isStopRequest(d reclaim.Delivery) bool {
	return d.Signal != reclaim.SIGKILL && d.Sender != reclaim.SenderSelf && !d.At.Before(s.stopStart)
}

func (s scene) isSignalled(p *reclaim.Process) bool { return s.findReceivedSignal(p) != nil }

// isStartedDuringStop identifies the commands that a handler runs.
func (s scene) isStartedDuringStop(p *reclaim.Process) bool {
	if p.State == nil || len(p.Signals) == 0 || s.first == nil {
		// The tree in /proc was read before the stop signal.
		return p.Handling == ""
	}
	return p.Signals[0].At.Add(-time.Duration(p.State.AgeMillis) * time.Millisecond).After(s.first.At.Time)
}

// findLeastIdle returns the process with the highest role, and among those the application rather than its launcher.
func (s scene) findLeastIdle(processes []*reclaim.Process, classify func(*reclaim.Process) role) (found *reclaim.Process, highest role) {
	for _, p := range processes {
		switch r := classify(p); {
		case found == nil || r > highest:
			found, highest = p, r
		case r == highest && !hasSocket(found) && (hasSocket(p) || s.tree.isAncestor(found, p) && isMinimal(found)):
			found = p
		}
	}
	return found, highest
}

func filterProcesses(processes []*reclaim.Process, keep func(*reclaim.Process) bool) []*reclaim.Process {
	return slices.DeleteFunc(slices.Clone(processes), func(p *reclaim.Process) bool { return !keep(p) })
}
