package verdict

import (
	"fmt"
	"slices"

	"github.com/lastcall-dev/lastcall/reclaim"
)

// suspect is a cause that fits a truncation.
type suspect struct {
	cause Cause
	// seconds is the grace period that it gave.
	seconds  int64
	inferred bool
}

// given allows for the floor of the timers that the kubelet runs.
func (s suspect) given() int64 {
	if s.cause == NodeProcess || s.cause == HostShutdown {
		return s.seconds
	}
	return max(floorSeconds, s.seconds)
}

// truncated names who killed a container early. The kernel shows the runtime
// as the sender for every client of it, so the length of the timer decides.
func (s scene) truncated() Finding {
	ran := s.ran()
	suspects := s.killerOnNode(ran)
	if suspects == nil && s.stop != nil {
		suspects = s.suspects(s.fits, ran)
	}
	if len(suspects) == 0 {
		suspects = s.byElimination(ran)
	}
	measured := "SIGKILL came with no stop signal before it."
	if s.stop != nil {
		measured = fmt.Sprintf("SIGKILL came %s.", s.describeKillTime())
	}
	return s.blame(suspects, measured)
}

// killerOnNode is for a SIGKILL that did not go through the runtime.
func (s scene) killerOnNode(ran int64) []suspect {
	switch {
	case s.kill != nil && s.kill.Sender == reclaim.SenderInit:
		return []suspect{{cause: HostShutdown, seconds: ran, inferred: s.record.ShutdownAt.IsZero()}}
	case s.kill != nil && s.kill.Sender == reclaim.SenderNode:
		return []suspect{{cause: NodeProcess, seconds: ran}}
	default:
		return nil
	}
}

// suspects lists the kubelet's timers that fit, likeliest first.
func (s scene) suspects(fits func(grace int64) bool, ran int64) []suspect {
	var suspects []suspect
	for _, r := range s.requests {
		first := s.asked != nil && r.cause == s.asked.cause
		switch {
		case first && !r.known:
			suspects = append(suspects, suspect{cause: r.cause, seconds: ran, inferred: true})
		case s.asked != nil && s.shortens(r.seconds) && fits(r.seconds) && (first || r.at.Sub(s.asked.at.Time) < r.early):
			suspects = append(suspects, suspect{cause: r.cause, seconds: r.seconds})
			if s.mayBeOwn(r) {
				suspects = append(suspects, suspect{cause: NoticeWindow, seconds: r.seconds})
			}
		case s.seenLate(r) && s.shortens(r.seconds) && fits(r.seconds):
			suspects = append(suspects, suspect{r.cause, r.seconds, true}, suspect{NodeProcess, r.seconds, true})
		}
	}
	// A second request that arrives before the kubelet has acted on the first replaces it.
	if d := s.pod.Deletion; len(suspects) == 0 && d != nil && d.LaterGraceSeconds > 0 && fits(d.LaterGraceSeconds) {
		suspects = append(suspects, suspect{cause: OtherClient, seconds: d.LaterGraceSeconds, inferred: true})
	}
	if s.pod.StatusReason == underPressure {
		suspects = append(suspects, suspect{cause: NodePressure, seconds: ran})
	}
	if i := slices.IndexFunc(s.container.ProbeGraceSeconds, fits); i >= 0 && len(suspects) == 0 && s.asked == nil {
		seconds := s.container.ProbeGraceSeconds[i]
		suspects = append(suspects, suspect{Probe, seconds, true}, suspect{NodeProcess, seconds, true})
	}
	return suspects
}

// seenLate reports whether a slow watch may have shown the deletion after the stop signal that it caused.
func (s scene) seenLate(r request) bool {
	return s.asked == nil && r.cause == OtherClient && r.seconds > 0 && s.kill != nil && r.at.Before(s.kill.At.Time)
}

// byElimination is for a kill through the runtime that no known timer explains.
func (s scene) byElimination(ran int64) []suspect {
	var causes []Cause
	inShutdown := !s.record.ShutdownAt.IsZero() && s.record.ShutdownAt.Before(s.beganToEnd())
	switch {
	case inShutdown && s.asked != nil && s.asked.cause == KubeletShutdown:
		causes = []Cause{KubeletShutdown, NodeProcess}
	case inShutdown:
		causes = []Cause{HostShutdown, NodeProcess}
	case s.asked != nil && s.asked.cause == NodeDeleted:
		causes = []Cause{NodeDeleted}
	case s.asked == nil && s.blindTo(reclaim.SourceAPI):
		causes = []Cause{NodeProcess, OtherClient}
	case s.asked == nil && s.blindTo(reclaim.SourceLogind):
		causes = []Cause{NodeProcess, KubeletShutdown}
	case s.asked == nil && !s.statusCaughtUp():
		causes = []Cause{NodeProcess, NodePressure}
	default:
		causes = []Cause{NodeProcess}
	}
	if causes[0] == NodeProcess && s.asked == nil && s.stop != nil && s.container.PreStop {
		// A failed probe runs the hook too, and nothing shows when that began.
		causes = append(causes, Probe)
	}
	suspects := make([]suspect, len(causes))
	for i, cause := range causes {
		suspects[i] = suspect{cause: cause, seconds: ran, inferred: true}
	}
	return suspects
}

// statusCaughtUp reports whether the kubelet has had time to admit to a
// pressure eviction, which it does only once the containers have stopped.
func (s scene) statusCaughtUp() bool {
	return s.exit != nil && secondsBetween(s.exit.At.Time, s.record.LastSeenAt.Time) > reactionSlack
}

func (s scene) blame(suspects []suspect, measured string) Finding {
	first := suspects[0]
	finding := Finding{
		Verdict: GraceTruncated, Cause: first.cause, Inferred: first.inferred || len(suspects) > 1,
		LostSeconds: float64(max(0, s.pod.GraceSeconds-first.given())),
	}
	for _, other := range suspects[1:] {
		finding.AlsoFits = append(finding.AlsoFits, other.cause)
	}
	var who string
	who, finding.Fix = s.accuse(first)
	finding.Why = measured + " " + who
	return finding
}

func (s scene) accuse(guilty suspect) (string, *Fix) {
	grace, given := s.pod.GraceSeconds, guilty.seconds
	switch guilty.cause {
	case NoticeWindow:
		return fmt.Sprintf("lastcall asked for %d s instead of %d s, so that the pod's name and volumes were free before the power went.",
			given, grace), s.windowFix(given)
	case OtherClient:
		return fmt.Sprintf("Another client %s it with a grace period of %d s instead of %d s.", s.removalVerb(), given, grace),
			&Fix{"the client that removed the pod", "gracePeriodSeconds", fmt.Sprint(given), "unset, which keeps the pod's own"}
	case NodeDeleted:
		return "The Node was deleted while the machine ran, so the pod garbage collector force-deleted the pod, past any budget.", s.nodeDeletedFix()
	case KubeletShutdown:
		return fmt.Sprintf("The OS was shutting down, and the kubelet's shutdown budget of %d s replaced the pod's %d s.", given, grace),
			s.kubeletBudgetFix()
	case HostShutdown:
		return "The OS was shutting down, and systemd does not know a pod's grace period.", s.hostShutdownFix()
	case NodePressure:
		return "The kubelet evicted it for node pressure or a storage limit, which ignores budgets and caps the grace period.",
			&Fix{s.kubeletObject(), "evictionMaxPodGracePeriod (with evictionSoft)", fmt.Sprint(given), fmt.Sprint(grace)}
	case Probe:
		return fmt.Sprintf("Nothing had asked for the pod to stop, and its liveness or startup probe sets a grace period of %d s.", given),
			s.containerFix("livenessProbe.terminationGracePeriodSeconds", fmt.Sprint(given), fmt.Sprint(grace))
	default:
		if s.kill != nil && s.kill.Sender == reclaim.SenderNode {
			return fmt.Sprintf("It was sent by %q, a process on the node.", s.kill.SenderName),
				&Fix{s.kill.SenderName + " on the node", "its wait before SIGKILL", fmt.Sprintf("%ds", given), fmt.Sprintf("%ds", grace)}
		}
		return "No request to the kubelet explains that timer, so something on the node told the runtime to stop it, as crictl stop does.",
			&Fix{"the script or agent that stops containers on the node", "its timeout", fmt.Sprintf("%ds", given), fmt.Sprintf("%ds", grace)}
	}
}

func (s scene) removalVerb() string {
	if disruptedBy(s.pod, reclaim.ByEvictionAPI) && ownEviction(s.pod) == nil {
		return "evicted"
	}
	return "deleted"
}
