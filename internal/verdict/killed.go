package verdict

import (
	"fmt"
	"slices"

	"github.com/lastcall-dev/lastcall/reclaim"
)

// killed judges a container whose SIGKILL the kernel saw.
func (s scene) killed() Finding {
	switch {
	case s.kill.Sender == reclaim.SenderOOM:
		return s.oomKilled("The kernel's out-of-memory killer sent SIGKILL.")
	case s.kill.Sender == reclaim.SenderContainer || s.kill.Sender == reclaim.SenderSelf:
		return Finding{Verdict: Exited, Why: "It was killed from inside its own container."}
	case s.container.StopSignal == reclaim.SIGKILL && s.kill.Sender == reclaim.SenderRuntime:
		return Finding{
			Verdict: DiedOnSignal, Why: "Its stop signal is SIGKILL, which no program can handle.",
			LostSeconds: float64(s.pod.GraceSeconds), Fix: s.imageFix("STOPSIGNAL", "SIGKILL", "SIGTERM"),
		}
	}
	if finding, found := s.findUndeliveredSignal(s.kill.At); found {
		return finding
	}
	if s.stop == nil || !s.lasted(s.pod.GraceSeconds) || s.ranShorterTimer() {
		return s.truncated()
	}
	return s.graceRanOut()
}

// ranShorterTimer catches a cut that is smaller than the doubt about a preStop hook's length.
func (s scene) ranShorterTimer() bool {
	return s.mayWait() && s.asked != nil && s.shortens(s.asked.seconds) && s.fits(s.asked.seconds)
}

// graceRanOut judges a container that was killed when its whole grace period had passed.
func (s scene) graceRanOut() Finding {
	grace, waited := s.pod.GraceSeconds, s.waited()
	if grace > floorSeconds && s.gap() >= float64(grace)-earlySlack {
		// The wait cost it nothing: before Kubernetes 1.28 the timer starts afresh after a preStop hook.
		waited = 0
	}
	if s.first != s.stop {
		waited = secondsBetween(s.asked.at.Time, s.first.At.Time)
	}
	gap := secondsBetween(s.first.At.Time, s.kill.At.Time)
	late := waited >= max(1, float64(grace)/2)
	if late && s.container.Sidecar && s.signalledRightAfterOthers() {
		return Finding{
			Verdict: GraceExceeded, Cause: SidecarOrder, LostSeconds: min(waited, float64(grace)),
			Why: fmt.Sprintf("A sidecar is signalled after the other containers have ended. Its turn came %s into the %d s, "+
				"which left it %s.", span(waited), grace, span(gap)),
			Fix: s.longerGraceFix(wholeSeconds(waited) + grace),
		}
	}
	if late && s.container.PreStop {
		return Finding{
			Verdict: PreStopOverran, LostSeconds: min(waited, float64(grace)),
			Why: fmt.Sprintf("Its preStop hook took %s of the %d s, which left the application %s from %s to SIGKILL.",
				span(waited), grace, span(gap), s.first.Signal),
			Fix: s.longerGraceFix(wholeSeconds(waited) + grace),
		}
	}
	why := fmt.Sprintf("It got %s, and was still running when SIGKILL came %s later.", s.first.Signal, span(gap))
	if s.first != s.stop {
		why += " Its preStop hook sent that signal."
	} else if s.first.Signal != reclaim.SIGTERM {
		why += " If the program stops only on SIGTERM, more time will not help: change the image's STOPSIGNAL."
	}
	if waited >= 1 {
		why += fmt.Sprintf(" The first %s of its %d s had passed before the signal.", span(waited), grace)
	}
	return Finding{Verdict: GraceExceeded, Why: why, Fix: s.doubleGraceFix()}
}

// signalledRightAfterOthers tells a sidecar's wait for its turn from a wait for its own hook.
func (s scene) signalledRightAfterOthers() bool {
	if !s.container.PreStop {
		return true
	}
	return slices.ContainsFunc(s.pod.Containers, func(other *reclaim.Container) bool {
		exit := other.Main.Exit
		ahead := !other.Sidecar || (exit != nil && exit.At.Before(s.stop.At.Time))
		return ahead && (exit == nil || secondsBetween(exit.At.Time, s.stop.At.Time) < followSlack)
	})
}

func (s scene) oomKilled(why string) Finding {
	return Finding{Verdict: OOMKilled, Why: why, Fix: s.containerFix("resources.limits.memory", "too low", "more than it needs to stop")}
}
