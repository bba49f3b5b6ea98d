package verdict

import (
	"slices"
	"time"

	"github.com/lastcall-dev/lastcall/reclaim"
)

// eventLag is how long a busy agent may take to read what the kernel has reported.
const eventLag = time.Second

func inferred(finding Finding) Finding {
	finding.Inferred = finding.Verdict != Unknown
	return finding
}

// doubted marks a finding about an end that the kernel saw, if an event that is missing could overturn it.
func (s scene) doubted(finding Finding) Finding {
	if finding.Verdict == Unknown || finding.Verdict == OOMKilled || !s.restsOnSilence() {
		return finding
	}
	finding.Why += " Some of the kernel's events may be missing."
	return inferred(finding)
}

func (s scene) restsOnSilence() bool {
	// An end with no stop signal counts as seen only if there was no gap.
	if s.stop == nil {
		return false
	}
	// A lost event could be a signal to a child, a hook's signal, or an exit that tells a sidecar's turn from its own hook.
	var end reclaim.Time
	dependsOnOtherEvents := len(s.tree.descendants) > 0
	if s.kill != nil {
		end, dependsOnOtherEvents = s.kill.At, dependsOnOtherEvents || s.container.PreStop
	} else {
		end, dependsOnOtherEvents = s.exit.At, dependsOnOtherEvents || s.exit.Code != 0
	}
	mayYetBeKilled := slices.ContainsFunc(s.tree.descendants, isWithoutEnd) && s.record.LastSeenAt.Sub(end.Time) < eventLag
	return mayYetBeKilled || (dependsOnOtherEvents && !s.tracedUntil(end.Add(teardownTime)))
}

// tracedUntil reports whether the kernel was heard from the moment that the container could have been signalled.
func (s scene) tracedUntil(until time.Time) bool {
	var from time.Time
	if s.asked != nil {
		from = s.asked.at.Time
	}
	since := s.container.TracedSince
	return !since.IsZero() && (s.asked == nil || !since.After(from)) && !s.missed(reclaim.SourceKernel, from, until)
}

// blindTo reports whether a source was away when the container began to end.
func (s scene) blindTo(source reclaim.Source) bool {
	at := s.beganToEnd()
	return s.missed(source, at, at)
}

// missed reports whether a source, or the agent itself, was away at any time between two others.
func (n nodeScene) missed(source reclaim.Source, from, until time.Time) bool {
	return slices.ContainsFunc(n.record.Gaps, func(gap reclaim.Gap) bool {
		return (gap.Source == source || gap.Source == reclaim.SourceAgent) &&
			gap.From.Before(until) && (gap.Until.IsZero() || gap.Until.After(from))
	})
}

// mayBeOwn reports whether another client's eviction may be one that the agent sent and did not live to record.
func (p podScene) mayBeOwn(r request) bool {
	draining := p.record.Mode == reclaim.ModeDrain && p.record.Notice != nil
	return draining && r.cause == OtherClient && disruptedBy(p.pod, reclaim.ByEvictionAPI) &&
		p.missed(reclaim.SourceAgent, r.earliest(), r.at.Add(r.early))
}
