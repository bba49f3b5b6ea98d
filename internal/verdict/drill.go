package verdict

// DrillMark begins a drill's Outcome.
const DrillMark = "Drill: "

// rehearsed gives the findings that only a drill has, in which the machine was in no danger.
func (s scene) rehearsed() (Finding, bool) {
	r := s.record
	if !r.Notice.IsDrill() {
		return Finding{}, false
	}
	deadline, running := r.Notice.Deadline.Time, s.exit == nil && s.kill == nil
	// An agent that was down at the deadline learns of later exits before it closes the record.
	outlasted := running && s.pod.RemovedAt.IsZero() || s.exit != nil && s.exit.At.After(deadline)
	switch {
	case outlasted && !r.LastSeenAt.Before(deadline) && !s.pod.Stays.BelongsToNode():
		finding := s.whyUnended()
		finding.Verdict = WouldHaveDied
		return finding, true
	case running && s.fate == FateDied && r.End == nil:
		return Finding{Verdict: Unknown, Why: "It was still running when the agent went silent, before the drill was over."}, true
	default:
		return Finding{}, false
	}
}
