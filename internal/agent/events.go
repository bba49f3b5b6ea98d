package agent

import (
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/lastcall-dev/lastcall/internal/verdict"
	"github.com/lastcall-dev/lastcall/reclaim"
)

// event is about a pod, or about the Node if pod is nil. Each reason is announced once for an object.
type event struct {
	pod     *reclaim.Pod
	kind    string
	reason  string
	message string
}

// ofDrill gives the event a reason of its own, so that no alert on a real reclaim's fires.
func (e event) ofDrill() event {
	e.reason = "Drill" + strings.TrimPrefix(e.reason, "Reclaim")
	e.message = verdict.DrillMark + strings.TrimPrefix(e.message, verdict.DrillMark)
	return e
}

func noticeEvent(notice *reclaim.Notice) event {
	if notice.IsDrill() {
		return event{kind: corev1.EventTypeNormal, reason: "ReclaimNotice", message: fmt.Sprintf(
			"Acting as if this machine would be terminated in %d s. It is in no danger", notice.WindowSeconds)}
	}
	left := notice.Deadline.Sub(notice.SeenAt.Time).Round(time.Second)
	when := fmt.Sprintf("in %s", left)
	if left <= 0 {
		when = "now"
	}
	if notice.Kind == reclaim.KindRebalance {
		// A reason of its own leaves ReclaimNotice for the real notice that may follow.
		return event{kind: corev1.EventTypeNormal, reason: "Rebalancing", message: fmt.Sprintf(
			"Acting on %s's rebalance recommendation for up to %s, as --rebalance=drain asks", notice.Provider, left)}
	}
	message := fmt.Sprintf("%s will %s this machine%s %s, at %s", notice.Provider, notice.Action, notice.Why(), when, notice.Due().UTC().Format(time.RFC3339))
	if notice.Assumed != "" {
		message += ". That deadline assumes " + notice.Assumed
	}
	return event{kind: corev1.EventTypeWarning, reason: "ReclaimNotice", message: message}
}

func hintEvent(hint reclaim.Hint, cordons bool) event {
	message := fmt.Sprintf("%s %s", hint.Provider, hint)
	if cordons {
		message += ". The node is cordoned, as --rebalance=cordon asks"
	}
	return event{kind: corev1.EventTypeNormal, reason: "CloudHint", message: message}
}

func cordonEvent() event {
	return event{kind: corev1.EventTypeNormal, reason: "Cordoned", message: "Cordoned because the machine is being reclaimed"}
}

func shutdownEvent(judgement verdict.Judgement) event {
	running := 0
	for _, pod := range judgement.Pods {
		if !pod.BelongsToNode() && pod.Race != nil && pod.Race.First == verdict.PathNode {
			running++
		}
	}
	return event{kind: corev1.EventTypeWarning, reason: "NodeShutdown", message: fmt.Sprintf(
		"The OS began to shut down, and reached %d of the pods before any eviction", running)}
}

func outcomeEvent(reason string, judgement verdict.Judgement) event {
	kind := corev1.EventTypeNormal
	for _, pod := range judgement.Pods {
		if !pod.BelongsToNode() && (!pod.IsAllClear() || pod.Verdict == verdict.Running) {
			kind = corev1.EventTypeWarning
		}
	}
	return event{kind: kind, reason: reason, message: fmt.Sprintf("%s. See: kubectl lastcall report %s", judgement.Outcome, judgement.Node)}
}

func closedEvent(end *reclaim.End, notice *reclaim.Notice, judgement verdict.Judgement) event {
	closed := outcomeEvent("ReclaimClosed", judgement)
	ending := fmt.Sprintf("The node is back (%s). ", end.Reason)
	if end.Reason == reclaim.EndSuperseded {
		ending = "A real reclaim has taken over. "
	} else if end.Reason == reclaim.EndDeadlinePassed && notice != nil && mayComeLater(notice) {
		ending = "The deadline has passed. Any cordon stays for as long as the notice is served. "
	}
	closed.message = ending + strings.TrimPrefix(closed.message, verdict.DrillMark)
	return closed
}

func blockedEvent(pod verdict.Pod) event {
	return event{pod: pod.Facts, kind: corev1.EventTypeWarning, reason: "EvictionBlocked", message: pod.Why}
}

func outOfTimeEvent(pod verdict.Pod, left time.Duration) event {
	return event{pod: pod.Facts, kind: corev1.EventTypeWarning, reason: "OutOfTime", message: fmt.Sprintf(
		"Its grace period of %d s no longer fits in the %s that the node has left. %s", pod.GraceSeconds, max(0, left.Round(time.Second)), pod.Why)}
}

func endedBadlyEvent(pod verdict.Pod) event {
	message := pod.Why
	if pod.Cause != "" {
		message = fmt.Sprintf("%s: %s", pod.Cause, message)
	}
	return event{pod: pod.Facts, kind: corev1.EventTypeWarning, reason: string(pod.Verdict), message: message}
}
