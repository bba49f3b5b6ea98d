package verdict

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lastcall-dev/lastcall/reclaim"
)

// childKill is a SIGKILL to a working child while the main process still ran.
type childKill struct {
	*reclaim.Delivery
	child *reclaim.Process
}

// findChildKill returns the earliest childKill from one of senders. Its Delivery is nil if there is none.
func (s scene) findChildKill(senders ...reclaim.Sender) (earliest childKill) {
	if s.exit == nil && s.kill == nil {
		return earliest
	}
	for _, child := range s.tree.descendants {
		kill := findKill(child)
		if kill == nil || !slices.Contains(senders, kill.Sender) || !s.isBeforeMainEnd(kill.At) ||
			(earliest.Delivery != nil && !kill.At.Before(earliest.At.Time)) {
			continue
		}
		statusPassedOn := s.kill == nil && s.exit.Code == killedExitCode && !isMinimal(child) && kill.Sender != reclaim.SenderContainer
		if statusPassedOn || (s.wasKilledDuringStop(child) && s.classify(child) == roleWorking) {
			earliest = childKill{kill, child}
		}
	}
	return earliest
}

func (s scene) isBeforeMainEnd(t reclaim.Time) bool {
	if s.kill != nil {
		return t.Before(s.kill.At.Time)
	}
	return t.Before(s.exit.At.Time)
}

// judgeSupervisorKill is for a working child that another process of its container killed.
func (s scene) judgeSupervisorKill() Finding {
	kill := s.supervisorKill
	// More time does not help an application that never got the signal.
	if finding, found := s.findUndeliveredSignal(kill.At); found {
		return finding
	}
	sender := cmp.Or(kill.SenderName, "A process of the container")
	why := fmt.Sprintf("%s sent SIGKILL to %q, and no stop signal was seen before it.", sender, kill.child.Name)
	allowed := 0.0
	if start := cmp.Or(s.findReceivedSignal(kill.child), s.first); start != nil {
		allowed = secondsBetween(start.At.Time, kill.At.Time)
		why = fmt.Sprintf("%s sent SIGKILL to %q %s after %s.", sender, kill.child.Name, span(allowed), start.Signal)
	}
	lost := s.computeLostSeconds(kill.At)
	if lost < 1 {
		return Finding{Verdict: GraceExceeded, Why: why + " That is the whole grace period, so its timeout must rise with that.", Fix: s.doubleGraceFix()}
	}
	return Finding{
		Verdict: GraceTruncated, Cause: Supervisor, LostSeconds: lost, Fix: s.buildSupervisorFix(kill, allowed),
		Why: fmt.Sprintf("%s Its own timeout replaced the pod's grace period of %d s.", why, s.pod.GraceSeconds),
	}
}
