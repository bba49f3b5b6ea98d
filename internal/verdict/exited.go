package verdict

import (
	"fmt"
	"slices"
	"time"

	"github.com/lastcall-dev/lastcall/reclaim"
)

const (
	oomReason = "OOMKilled"
	// atOnce is too soon after a signal for much clean-up to have happened.
	atOnce = 0.1
	// teardownTime is how soon after a main process's exit the rest of its container is killed.
	teardownTime = 250 * time.Millisecond
)

// exited judges a container whose main process the kernel saw exit with no SIGKILL.
func (s scene) exited() Finding {
	if finding, found := s.findChildOutOfMemory(); found {
		return finding
	}
	if s.first == nil && (s.asked == nil || !s.container.PreStop) {
		return Finding{Verdict: Exited, Why: fmt.Sprintf("It exited with code %d before any stop signal.", s.exit.Code)}
	}
	killed, killedRole := s.findLeastIdle(filterProcesses(s.container.Children, s.wasKilledDuringStop), s.classify)
	if killedRole == roleWorking {
		return s.describeKilledChild(killed)
	}
	if child := s.findUnobservedChild(); child != nil {
		return Finding{Verdict: Unknown, Why: fmt.Sprintf("%s exited %s, and nothing showed how %q ended.", s.mainName(), s.describeExitTime(), child.Name)}
	}
	died, diedRole := s.findDiedOnSignal()
	if diedRole == roleWorking {
		return s.describeDiedOnSignal(died)
	}
	if finding, found := s.findUnrequestedExit(); found {
		return finding
	}
	switch {
	case killedRole == roleUncertain:
		return s.describeUncertainChild(killed, "was killed")
	case diedRole == roleUncertain:
		return s.describeUncertainChild(died, "died of "+s.findFatalSignal(died).Signal.String())
	default:
		return s.describeCleanExit()
	}
}

func (s scene) findChildOutOfMemory() (Finding, bool) {
	passedOn := s.exit.Code == killedExitCode
	switch child := findProcess(s.container.Children, func(p *reclaim.Process) bool {
		return ranOutOfMemory(p) && (passedOn || (s.wasKilledDuringStop(p) && s.classify(p) != roleIdle))
	}); {
	case child != nil && passedOn:
		return s.oomKilled("The out-of-memory killer killed a child, and the main process passed its status on."), true
	case child != nil:
		return s.oomKilled(fmt.Sprintf("The out-of-memory killer killed %q while the container was stopping.", child.Name)), true
	// The kernel reports on children from the stop signal on. After it, the runtime's reason is left over from long before.
	case passedOn && s.stop == nil && s.container.Reason == oomReason:
		return inferred(s.oomKilled("The runtime says that a child ran out of memory, and the main process passed its status on.")), true
	default:
		return Finding{}, false
	}
}

func (s scene) wasKilledDuringStop(p *reclaim.Process) bool {
	if kill := findKill(p); kill != nil {
		return !s.stopStart.IsZero() && !kill.At.Before(s.stopStart)
	}
	return wasKilled(p) && !p.Exit.At.Before(s.stopStart)
}

// describeKilledChild is for a working child that died of SIGKILL, from a sender that findChildKill does not cover.
func (s scene) describeKilledChild(child *reclaim.Process) Finding {
	kill := findKill(child)
	if (kill == nil && child.Exit.At.Before(s.exit.At.Time)) || (kill != nil && kill.Sender == reclaim.SenderSelf) {
		return Finding{Verdict: Unknown, Why: fmt.Sprintf("%q died of SIGKILL while the container was stopping, and nothing shows who asked for that.", child.Name)}
	}
	state := "running"
	if s.isSignalled(child) {
		state = "stopping"
	}
	return Finding{
		Verdict: WrapperExitedEarly, LostSeconds: s.computeLostSeconds(s.exit.At), Fix: s.buildForwardingFix(child),
		Why: fmt.Sprintf("%s exited %s, and %q was killed with the container while still %s.", s.mainName(), s.describeExitTime(), child.Name, state),
	}
}

// findUnobservedChild returns a descendant whose kill may be missing, since that comes after the main process's exit.
func (s scene) findUnobservedChild() *reclaim.Process {
	if s.isTeardownObserved(s.exit.At) {
		return nil
	}
	return findProcess(s.tree.descendants, isWithoutEnd)
}

func (s scene) isTeardownObserved(mainEnd reclaim.Time) bool {
	teardownEnd := mainEnd.Add(teardownTime)
	return s.record.LastSeenAt.After(teardownEnd) && s.tracedUntil(teardownEnd)
}

func isWithoutEnd(p *reclaim.Process) bool { return p.Exit == nil && !wasKilled(p) }

// findUnrequestedExit covers a crash, and an exit that the dropped stop signal cannot have caused.
func (s scene) findUnrequestedExit() (Finding, bool) {
	if s.first != nil && s.first.Dropped && !slices.ContainsFunc(s.container.Children, s.isSignalled) {
		return Finding{Verdict: Exited, Why: fmt.Sprintf("%s It exited by itself %s later, with code %d.", s.whyDropped(), span(s.gap()), s.exit.Code)}, true
	}
	if s.first != nil && s.exit.Signal != 0 && s.exit.Signal != s.first.Signal {
		return Finding{Verdict: Exited, Why: fmt.Sprintf("It crashed with %s %s.", s.exit.Signal, s.describeExitTime())}, true
	}
	if child := findProcess(s.tree.descendants, func(p *reclaim.Process) bool {
		return p.Exit != nil && isCrash(p.Exit.Signal) && s.isSignalled(p) && s.findFatalSignal(p) == nil
	}); child != nil {
		return Finding{Verdict: Exited, Why: fmt.Sprintf("%q crashed with %s while it was stopping.", child.Name, child.Exit.Signal)}, true
	}
	return Finding{}, false
}

func (s scene) describeUncertainChild(child *reclaim.Process, end string) Finding {
	evidence := "The record does not show whether it held a socket."
	switch {
	case hasSocket(child):
		evidence = "It held a socket."
	case child.HasHandler():
		evidence = fmt.Sprintf("It had a handler for %s.", s.stopSignal())
	case child.State != nil:
		evidence = "It had the memory or CPU time of an application."
	}
	return Finding{Verdict: Unknown, Why: fmt.Sprintf("%s exited with code %d %s, and %q %s. %s That fits both an idle helper and lost work.",
		s.mainName(), s.exit.Code, s.describeExitTime(), child.Name, end, evidence)}
}

func (s scene) describeCleanExit() Finding {
	why := fmt.Sprintf("It exited with code %d %s.", s.exit.Code, s.describeExitTime())
	if s.first == nil {
		return Finding{Verdict: Graceful, Why: why}
	}
	mayBeDefaultHandler := func(p *reclaim.Process) bool {
		received := s.findReceivedSignal(p)
		return received != nil && p.Exit != nil && !isMinimal(p) && p.HasHandler() && p.Exit.Code == 128+int32(received.Signal) &&
			secondsBetween(received.At.Time, p.Exit.At.Time) < atOnce && !slices.ContainsFunc(s.tree.listDescendants(p), s.isSignalled)
	}
	if mayBeDefaultHandler(s.tree.main) || slices.ContainsFunc(s.tree.descendants, mayBeDefaultHandler) {
		return Finding{Verdict: Unknown, Why: why + " That is too soon to tell a quick clean-up from a runtime's default handler, such as a JVM's."}
	}
	if s.first.Sender == reclaim.SenderInit {
		why += " The signal came from systemd, not from the kubelet."
	}
	return Finding{Verdict: Graceful, Why: why}
}

func (s scene) describeExitTime() string {
	if s.first == nil {
		return "during its preStop hook"
	}
	return fmt.Sprintf("%s after %s", span(secondsBetween(s.first.At.Time, s.exit.At.Time)), s.first.Signal)
}

// computeLostSeconds is the part of the grace period that was left when the application was ended at end.
func (s scene) computeLostSeconds(end reclaim.Time) float64 {
	start := end
	switch {
	case s.asked != nil && s.mayWait():
		start = s.asked.at
	case s.first != nil:
		start = s.first.At
	}
	return max(0, float64(s.pod.GraceSeconds)-secondsBetween(start.Time, end.Time))
}
