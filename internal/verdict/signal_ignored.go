package verdict

import (
	"fmt"
	"slices"

	"github.com/lastcall-dev/lastcall/reclaim"
)

// findUndeliveredSignal explains a kill at killedAt by a stop signal that the application never acted on.
func (s scene) findUndeliveredSignal(killedAt reclaim.Time) (Finding, bool) {
	if s.first == nil {
		return Finding{}, false
	}
	elapsed := secondsBetween(s.first.At.Time, killedAt.Time)
	running := filterProcesses(s.tree.descendants, func(p *reclaim.Process) bool { return p.Exit == nil || !p.Exit.At.Before(killedAt.Time) })
	finding, found := s.findDroppedSignal(running)
	if !found && elapsed >= floorSeconds-earlySlack && s.tracedUntil(killedAt.Time) {
		finding, found = s.findStalledSignal(running)
	}
	if found && finding.Verdict != Unknown {
		finding.Verdict, finding.LostSeconds = SignalIgnored, float64(s.pod.GraceSeconds)
		finding.Why += fmt.Sprintf(" SIGKILL came %s later.", span(elapsed))
	}
	return finding, found
}

// findDroppedSignal covers a signal that the kernel discarded, or that stayed queued.
func (s scene) findDroppedSignal(running []*reclaim.Process) (Finding, bool) {
	if s.first.Dropped && !slices.ContainsFunc(s.tree.descendants, s.isSignalledApplication) {
		return Finding{Why: s.whyDropped(), Fix: s.buildSignalFix()}, true
	}
	for _, p := range slices.Concat(running, []*reclaim.Process{s.tree.main}) {
		if p != s.tree.main && s.classify(p) != roleWorking {
			continue
		}
		if sent := firstDelivery(p, s.isStopRequest); sent != nil && !s.isSignalled(p) && p != s.tree.main {
			return Finding{Why: fmt.Sprintf("%q is set to ignore %s.", p.Name, sent.Signal), Fix: s.buildHandlerFix(p)}, true
		}
		// A second stop signal can stay queued while the handler of the first runs.
		if kill := findKill(p); kill != nil && kill.StopPending && len(p.Signals) == 2 {
			return Finding{
				Cause: NotHandled, Inferred: true, Fix: s.buildHandlerFix(p),
				Why: fmt.Sprintf("%s was still queued for %q, which had it blocked or was suspended.", s.stopSignal(), p.Name),
			}, true
		}
	}
	return Finding{}, false
}

func (s scene) isSignalledApplication(p *reclaim.Process) bool {
	return s.isSignalled(p) && !isMinimal(p)
}

// findStalledSignal follows the signal down the tree. It finds nothing if any of the last processes to get it was stopping.
func (s scene) findStalledSignal(running []*reclaim.Process) (finding Finding, found bool) {
	for _, recipient := range filterProcesses(slices.Concat([]*reclaim.Process{s.tree.main}, running), s.isSignalled) {
		below := filterProcesses(running, func(p *reclaim.Process) bool { return s.tree.isAncestor(recipient, p) })
		if slices.ContainsFunc(below, s.isSignalled) {
			continue
		}
		stalled, isStalled := s.judgeLastRecipient(recipient, below)
		if !isStalled {
			return Finding{}, false
		}
		finding, found = stalled, true
	}
	return finding, found
}

// judgeLastRecipient is for a process that got the signal and passed it to none of below, its running descendants.
func (s scene) judgeLastRecipient(recipient *reclaim.Process, below []*reclaim.Process) (Finding, bool) {
	commands := filterProcesses(below, s.isStartedDuringStop)
	earlier := filterProcesses(below, func(p *reclaim.Process) bool { return !slices.Contains(commands, p) })
	// A server may stop its workers through a pipe, and a handler may run a client that stops the application.
	if hasSocket(recipient) || slices.ContainsFunc(commands, func(p *reclaim.Process) bool { return !isMinimal(p) }) {
		return Finding{}, false
	}
	finding := Finding{Inferred: true}
	child, childRole := s.findLeastIdle(earlier, s.classify)
	if childRole == roleWorking {
		finding.Cause, finding.Fix = NotForwarded, s.buildForwardingFix(child)
		finding.Why = fmt.Sprintf("%s got %s and never passed it on to %q.", s.describeProcess(recipient), s.stopSignal(), child.Name)
		return finding, true
	}
	mayBeShell := isMinimal(recipient) || (recipient.State == nil && recipient == s.tree.main)
	if child == nil || len(commands) > 0 || !mayBeShell || slices.ContainsFunc(s.tree.descendants, s.isStoppedApplication) {
		return Finding{}, false
	}
	// Only the teardown shows whether the child was still running, and whether the handler had started a command.
	child = findProcess(earlier, wasKilled)
	if child == nil && s.kill != nil && !s.isTeardownObserved(s.kill.At) {
		return Finding{Verdict: Unknown, Why: fmt.Sprintf("It was killed, and nothing showed whether it had acted on %s.", s.stopSignal())}, true
	}
	if child == nil {
		return Finding{}, false
	}
	finding.Cause, finding.Fix = NotHandled, s.buildDeferredTrapFix(child)
	finding.Why = fmt.Sprintf("%s got %s, but signalled no process and started none. A shell runs a trap only after its foreground command, here %q, has ended.",
		s.describeProcess(recipient), s.stopSignal(), child.Name)
	if recipient.State == nil {
		finding.Why += " The record does not show whether it was a shell, or an application that was still stopping."
	}
	return finding, true
}

func (s scene) whyDropped() string {
	if s.container.Main.Handling == reclaim.HandlingIgnored {
		return fmt.Sprintf("%s is set to ignore %s.", s.mainName(), s.stopSignal())
	}
	why := fmt.Sprintf("%s has no handler for %s, so the kernel dropped it", s.mainName(), s.stopSignal())
	if application := s.findLaunchedApplication(); application != nil {
		return fmt.Sprintf("%s and %q never saw it.", why, application.Name)
	}
	return why + "."
}

func (s scene) describeProcess(p *reclaim.Process) string {
	if p == s.tree.main {
		return s.mainName()
	}
	return fmt.Sprintf("%q", p.Name)
}

func (s scene) mainName() string {
	role := "The main process"
	if s.container.Main.Init {
		role = "PID 1"
	}
	if s.container.Main.Name == "" {
		return role
	}
	return fmt.Sprintf("%s (%s)", role, s.container.Main.Name)
}
