package verdict

import (
	"fmt"

	"github.com/lastcall-dev/lastcall/reclaim"
)

const (
	// defaultActionSeconds bounds the time from a signal to the exit for a runtime's default handler.
	defaultActionSeconds = 0.5
	// goAbortCode is the exit code of a Go program that does not handle SIGQUIT.
	goAbortCode = 2
)

// findFatalSignal returns the signal whose default action ended p, or nil if p chose its exit.
// Go's runtime and Node.js raise the signal again. A handler that cleans up may do so too, but not at once.
func (s scene) findFatalSignal(p *reclaim.Process) *reclaim.Delivery {
	if p.Exit == nil || p.Exit.Code == 0 {
		return nil
	}
	return firstDelivery(p, func(d reclaim.Delivery) bool {
		if !s.isStopRequest(d) || d.Dropped {
			return false
		}
		raised := firstDelivery(p, func(own reclaim.Delivery) bool { return own.Sender == reclaim.SenderSelf && own.Signal == d.Signal })
		if raised != nil {
			return secondsBetween(d.At.Time, raised.At.Time) < defaultActionSeconds
		}
		return p.Exit.Signal == d.Signal || isAbortOnSignal(p.Exit, d)
	})
}

// isAbortOnSignal recognizes a runtime that treats a signal other than SIGTERM as an error, and exits without raising it again.
func isAbortOnSignal(exit *reclaim.Exit, d reclaim.Delivery) bool {
	if d.Signal == reclaim.SIGTERM || exit.Signal != 0 || exit.Code >= 128 {
		return false
	}
	// Printing the stacks of many goroutines can take seconds.
	return (d.Signal == reclaim.SIGQUIT && exit.Code == goAbortCode) || secondsBetween(d.At.Time, exit.At.Time) < defaultActionSeconds
}

// findDiedOnSignal returns the process that matters most among those that died of a signal's default action.
func (s scene) findDiedOnSignal() (*reclaim.Process, role) {
	died := filterProcesses(s.tree.descendants, func(p *reclaim.Process) bool { return s.findFatalSignal(p) != nil })
	child, childRole := s.findLeastIdle(died, func(p *reclaim.Process) role {
		r := s.classifyWithHandler(p, false)
		// A script has the footprint of sleep, but starts commands. Without a State, the exit code shows that the parent existed to run p.
		isScript := r == roleIdle && len(s.tree.listDescendants(p)) > 0
		if (isScript || p.State == nil) && s.exit.Code != 0 && !s.hasOtherApplication(p) {
			return roleWorking
		}
		return r
	})
	// A parent that signalled a child has a handler, even if it then passes the child's status on.
	if childRole != roleWorking && s.findFatalSignal(s.tree.main) != nil && findProcess(s.tree.descendants, s.isSignalled) == nil {
		return s.tree.main, roleWorking
	}
	return child, childRole
}

func (s scene) describeDiedOnSignal(p *reclaim.Process) Finding {
	fatal := s.findFatalSignal(p)
	elapsed := secondsBetween(fatal.At.Time, p.Exit.At.Time)
	finding := Finding{
		Verdict: DiedOnSignal, LostSeconds: s.computeLostSeconds(p.Exit.At), Fix: s.buildHandlerFix(p),
		Why: fmt.Sprintf("%q has no handler of its own, so it died %s after %s with no clean-up (exit code %d).",
			p.Name, span(elapsed), fatal.Signal, p.Exit.Code),
	}
	// Any other error exit may also come from a handler of its own.
	finding.Inferred = isAbortOnSignal(p.Exit, *fatal) && (p.Exit.Code != goAbortCode || elapsed >= defaultActionSeconds)
	return finding
}
