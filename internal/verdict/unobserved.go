package verdict

import (
	"fmt"
	"slices"
	"time"

	"github.com/lastcall-dev/lastcall/reclaim"
)

func isCrash(signal reclaim.Signal) bool {
	return slices.Contains([]string{"SIGILL", "SIGABRT", "SIGBUS", "SIGFPE", "SIGSEGV"}, signal.String())
}

// unobserved judges an end that the kernel did not show whole. The signal came
// between the request and the exit, so the gap is known only within bounds.
func (s scene) unobserved() (Finding, *Bounds) {
	if s.kill == nil && s.exitIsMadeUp() {
		return Finding{Verdict: Unknown, Why: "The runtime lost its exit status, and the kernel did not show its end."}, nil
	}
	finding, bounds := s.fromExit()
	switch {
	case s.container.Sandboxed:
		finding.Why += " lastcall cannot see inside a sandboxed runtime."
	case s.stop != nil || s.kill != nil:
		finding.Why += " Some of the kernel's events are missing."
	default:
		finding.Why += " The kernel's events are missing, so this rests on the exit alone."
	}
	return finding, bounds
}

// exitIsMadeUp knows what CRI-O and containerd give for a container whose status they have lost. The kubelet copies it.
func (s scene) exitIsMadeUp() bool {
	return s.exit.Code == -1 || (s.exit.Code == 255 && s.container.Reason == "Unknown")
}

func (s scene) fromExit() (Finding, *Bounds) {
	code, end := killedExitCode, s.beganToEnd()
	if s.exit != nil {
		code, end = s.exit.Code, s.latestExit()
	}
	var earliest time.Time
	switch shutdown := s.record.ShutdownAt; {
	case s.stop != nil:
		earliest = s.stop.At.Time
	case s.asked != nil:
		earliest = s.asked.earliest()
	case !shutdown.IsZero() && shutdown.Before(end):
		earliest = shutdown.Time
	case code != killedExitCode:
		return inferred(Finding{Verdict: Exited, Why: fmt.Sprintf("It exited with code %d, with no request to stop it.", code)}), nil
	case s.runtimeBlamesMemory():
		return inferred(s.oomKilled("The runtime says that it ran out of memory.")), nil
	default:
		return Finding{Verdict: Unknown, Why: "It was killed, with no request to stop it."}, nil
	}

	bounds := &Bounds{Max: secondsBetween(earliest, end)}
	if code == killedExitCode {
		return inferred(s.killedWithin(bounds)), bounds
	}
	within := fmt.Sprintf("It exited with code %d within %s of being told to stop.", code, span(bounds.Max))
	if signal := reclaim.Signal(code - 128); isCrash(signal) && signal != s.stopSignal() {
		return inferred(Finding{Verdict: Exited, Why: fmt.Sprintf("%s That is a crash with %s.", within, signal)}), bounds
	}
	if s.mayHaveDiedOfSignal(code, bounds) {
		return Finding{Verdict: Unknown, Why: within + " It, or a wrapper around it, may have died of the signal."}, bounds
	}
	if child := findProcess(s.tree.descendants, func(p *reclaim.Process) bool { return p.Exit == nil || wasKilled(p) }); child != nil {
		return Finding{Verdict: Unknown, Why: fmt.Sprintf("%s Its child %q may have been killed.", within, child.Name)}, bounds
	}
	return inferred(Finding{Verdict: Graceful, Why: within}), bounds
}

// mayHaveDiedOfSignal needs an exit right after the signal, which a hook or a sidecar's turn can put at any time.
func (s scene) mayHaveDiedOfSignal(code int32, bounds *Bounds) bool {
	if code != 128+int32(s.stopSignal()) && code != goAbortCode {
		return false
	}
	main := &s.container.Main
	handled := code != goAbortCode && main.Handling == reclaim.HandlingCaught && len(s.tree.descendants) == 0
	return bounds.Max < reactionSlack+followSlack || (s.stop == nil && s.mayWait() && !handled)
}

// runtimeBlamesMemory gives way to the kernel, since the reason may be left over from a child.
func (s scene) runtimeBlamesMemory() bool { return s.kill == nil && s.container.Reason == oomReason }

// killedWithin raises the lower bound if a timer of the kubelet's explains the kill.
func (s scene) killedWithin(bounds *Bounds) Finding {
	grace := s.pod.GraceSeconds
	within := fmt.Sprintf("It was killed within %s of being told to stop.", span(bounds.Max))
	took := bounds.Max + s.longestWait()
	fits := func(seconds int64) bool {
		timer := float64(max(floorSeconds, seconds))
		return took >= timer && took <= timer+reactionSlack+lateSlack
	}
	ran := min(grace, int64(took))
	if killer := s.killerOnNode(ran); killer != nil && ran < grace {
		return s.blame(killer, within)
	}
	suspects := slices.DeleteFunc(s.suspects(fits, ran), func(timer suspect) bool { return !s.shortens(timer.seconds) })
	ranOut := len(suspects) == 0 && s.asked != nil && took >= float64(max(floorSeconds, grace))
	if s.asked != nil && s.asked.known && fits(s.asked.seconds) {
		bounds.Min = floorSeconds
		if !s.mayWait() {
			bounds.Min = float64(max(floorSeconds, s.asked.seconds))
		}
	}

	deaf := dropsSignal(&s.container.Main) && !s.container.Sandboxed && !slices.ContainsFunc(s.tree.descendants, s.isSignalledApplication)
	switch {
	case len(suspects) == 0 && !ranOut && s.runtimeBlamesMemory():
		return s.oomKilled(within + " The runtime says that it ran out of memory.")
	case deaf && (ranOut || len(suspects) > 0):
		return Finding{Verdict: SignalIgnored, Why: s.whyDropped() + " " + within, LostSeconds: float64(grace), Fix: s.buildSignalFix()}
	case len(suspects) > 0:
		return s.blame(suspects, within)
	case ranOut:
		why := within + fmt.Sprintf(" That is its whole grace period of %d s.", grace)
		if s.mayWait() {
			why += " How much of it passed before the signal is not known."
		}
		return Finding{Verdict: GraceExceeded, Why: why, Fix: s.doubleGraceFix()}
	case ran < grace:
		return s.blame(s.byElimination(ran), within)
	default:
		return Finding{Verdict: Unknown, Why: within}
	}
}
