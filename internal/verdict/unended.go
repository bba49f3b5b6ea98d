package verdict

import (
	"fmt"

	"github.com/lastcall-dev/lastcall/reclaim"
)

// unended judges a container with no sign of an end.
func (s scene) unended() Finding {
	if s.fate == FateDied && !s.record.CollectedAt.IsZero() && s.collectorCuts() {
		if !s.forceCutsGrace() {
			return Finding{
				Verdict: Unknown, Cause: NodeDeleted,
				Why: "The Node was deleted, so the pod garbage collector force-deleted the pod, past any budget. " +
					"This kubelet still gives it its grace period. The agent was removed with it, and did not see the end.",
			}
		}
		return s.blame([]suspect{{cause: NodeDeleted, inferred: true}},
			fmt.Sprintf("The kubelet gives a force-deleted pod %d s. The agent was removed with it, and did not see the end.", floorSeconds))
	}
	if !s.pod.RemovedAt.IsZero() && !s.tracedUntil(s.record.LastSeenAt.Time) {
		return Finding{Verdict: Unknown, Why: "The pod left the API, and nothing showed how this container ended."}
	}
	if end := s.record.End; end != nil && end.Reason == reclaim.EndAbandoned {
		return Finding{Verdict: Unknown, Why: "It was still running when the agent lost this record. The node's next record has the rest."}
	}
	if s.isAgentAbsent {
		return Finding{Verdict: Unknown, Why: "It was still running at the agent's last write, and nothing shows what became of it afterwards."}
	}
	if s.fate == FateSurvived {
		return Finding{Verdict: Survived, Why: "It was still running when the reclaim ended."}
	}
	finding := s.whyUnended()
	if s.fate == FateInProgress {
		return Finding{Verdict: Running, Cause: finding.Cause, Why: finding.Why}
	}
	finding.Verdict = LostWithNode
	finding.LostSeconds = max(0, float64(s.pod.GraceSeconds)-s.stoppingFor())
	if doubt := s.doubtOfLoss(finding.Cause); doubt != "" {
		finding.Inferred, finding.Why = true, finding.Why+" "+doubt
	}
	return finding
}

// collectorCuts reports whether the pod garbage collector's deletion shortens the grace period.
func (s scene) collectorCuts() bool {
	return s.shortens(floorSeconds) && !s.isStatic() && (s.asked == nil || s.asked.cause == NodeDeleted)
}

// doubtOfLoss is for a node that may have lost its network before its power. One that returned has told the rest.
func (s scene) doubtOfLoss(cause Cause) string {
	r := s.record
	switch {
	case s.isDeathInferred:
		return fmt.Sprintf("The record ends %s before the deadline, and no Lease shows whether the node ended then or only its agent.",
			span(secondsBetween(r.LastSeenAt.Time, r.Notice.Deadline.Time)))
	case r.End != nil || (cause != StillStopping && cause != HostShutdown):
	case EndsBeforeDeadline(r):
		return fmt.Sprintf("The record ends %s before the deadline, so it may have ended unseen.",
			span(secondsBetween(r.LastSeenAt.Time, r.Notice.Deadline.Time)))
	case r.Notice == nil && cause == HostShutdown:
		return "A shutdown takes the network first, so it may have ended unseen."
	}
	return ""
}

// stoppingFor is how long it had been stopping at the last observation.
func (s scene) stoppingFor() float64 {
	switch {
	case s.stop != nil && (s.asked == nil || !s.mayWait()):
		return secondsBetween(s.stop.At.Time, s.record.LastSeenAt.Time)
	case s.asked != nil:
		return secondsBetween(s.asked.at.Time, s.record.LastSeenAt.Time)
	default:
		return 0
	}
}

// whyUnended says why the container had not ended.
func (s scene) whyUnended() Finding {
	stopping := s.asked != nil || (s.stop != nil && s.stop.Sender != reclaim.SenderContainer)
	switch {
	case s.leftToSystemd():
		return s.sweptBySystemd()
	case s.asked != nil && s.asked.cause == NodeDeleted,
		!stopping && len(s.pod.Attempts) == 0 && s.record.Trigger == reclaim.TriggerNodeDeleted && s.record.Notice == nil:
		return Finding{
			Cause: NodeDeleted, Fix: s.nodeDeletedFix(),
			Why: "The Node was deleted with the pod still on it, and no budget was asked.",
		}
	case stopping && s.stop == nil && s.findRunningPostStart() != "":
		return s.describeRunningPostStart(s.findRunningPostStart())
	case stopping:
		return s.stillStopping()
	case len(s.pod.Attempts) == 0:
		return s.notDrained()
	default:
		return s.refused()
	}
}

// leftToSystemd reports whether the shutdown had gone on past any time that the kubelet kept for the pod.
func (s scene) leftToSystemd() bool {
	r := s.record
	switch {
	case s.stop != nil && s.stop.Sender == reclaim.SenderInit:
		return true
	case r.ShutdownAt.IsZero():
		return false
	case r.Shutdown == nil || !r.Shutdown.KubeletLock:
		return true
	}
	group, known := r.Shutdown.GroupFor(s.pod.Priority)
	return known && secondsBetween(s.turns[group.Priority].Time, r.LastSeenAt.Time) > float64(group.Seconds)+followSlack
}

func (s scene) sweptBySystemd() Finding {
	why := "The OS shut down, and the kubelet had no shutdown budget in which to stop pods."
	fix := s.hostShutdownFix()
	switch policy := s.record.Shutdown; {
	case policy == nil:
		why = "The OS shut down while the pod was running."
	case policy.KubeletLock:
		why, fix = "The OS went on shutting down when the kubelet's shutdown budget ran out.", s.kubeletBudgetFix()
	case len(policy.Groups) > 0:
		why = "The OS shut down. Graceful node shutdown is configured, but the kubelet held no inhibitor lock, so it stopped no pod."
	}
	if s.stop != nil && s.stop.Sender == reclaim.SenderInit {
		why += fmt.Sprintf(" systemd sent %s, %s before the last observation.", s.stop.Signal, span(s.stoppingFor()))
	}
	return Finding{Cause: HostShutdown, Why: why, Fix: fix}
}

func (s scene) stillStopping() Finding {
	had := s.stoppingFor()
	finding := Finding{
		Cause: StillStopping, Fix: s.windowFix(int64(had)),
		Why: fmt.Sprintf("It had been stopping for %s of its %d s at the last observation.", span(had), s.pod.GraceSeconds),
	}
	if waited := s.budgetAnswer().WaitedSeconds; waited >= 1 {
		finding.Why += fmt.Sprintf(" Its budget had held it for %s.", span(waited))
	}
	if s.first != nil && s.first.Dropped {
		finding.Why, finding.Fix = finding.Why+" "+s.whyDropped(), s.buildSignalFix()
	}
	return finding
}
