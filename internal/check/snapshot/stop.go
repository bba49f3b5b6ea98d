package snapshot

import (
	"time"

	"github.com/lastcall-dev/lastcall/internal/report"
	"github.com/lastcall-dev/lastcall/internal/verdict"
)

// Stop is how a workload's slowest pod stopped, in the latest reclaim or drill that shows one.
type Stop struct {
	Reclaim string
	// Takes runs from the order to stop until the last container's end, and AfterSignal leaves out any preStop hook.
	Takes, AfterSignal time.Duration
	// Killed is the verdict if its grace period ran out, so that it needs more than Takes.
	Killed verdict.Verdict
	// FailedHook names a container whose preStop hook failed, in a pod of Revision. Takes leaves that hook out.
	FailedHook, Revision string
}

// AddReclaim must be given the newest first.
func (o *Objects) AddReclaim(name string, judged verdict.Judgement) {
	for _, pod := range judged.Pods {
		stop, ok := stopOf(pod)
		workload := report.WorkloadOf(pod)
		if known := o.stops[workload]; ok && (known == nil || (known.Reclaim == name && stop.Takes > known.Takes)) {
			stop.Reclaim, o.stops[workload] = name, &stop
		}
	}
}

// stopOf finds nothing in a pod that was cut short or lost, since nobody saw how long it needs.
func stopOf(pod verdict.Pod) (stop Stop, ok bool) {
	for _, c := range pod.Containers {
		switch c.Verdict {
		case verdict.Exited, verdict.NotRunning, verdict.OOMKilled:
			continue
		case verdict.Graceful, verdict.DiedOnSignal, verdict.WrapperExitedEarly:
		case verdict.GraceExceeded, verdict.PreStopOverran, verdict.SignalIgnored:
			stop.Killed = c.Verdict
		case verdict.WouldHaveDied:
			// A drill lets it finish, or reach the end of its grace period.
			if !c.KilledAt.IsZero() {
				stop.Killed = verdict.GraceExceeded
			}
		default:
			return Stop{}, false
		}
		asked, signalled := c.AskedAt, c.SignalledAt
		if c.PreStopFailed {
			stop.FailedHook, stop.Revision = c.Name, pod.Facts.Revision
		}
		if asked.IsZero() || (c.PreStopFailed && !signalled.IsZero()) {
			asked = signalled
		}
		if signalled.IsZero() {
			signalled = asked
		}
		if asked.IsZero() || c.ExitedAt.IsZero() {
			return Stop{}, false
		}
		stop.Takes = max(stop.Takes, c.ExitedAt.Sub(asked.Time))
		stop.AfterSignal = max(stop.AfterSignal, c.ExitedAt.Sub(signalled.Time))
		ok = true
	}
	return stop, ok
}
