package verdict

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/lastcall-dev/lastcall/reclaim"
)

// underPressure is the status reason of a pod that the kubelet evicted.
const underPressure = "Evicted"

// request is an order to stop a pod, as the kubelet got it.
type request struct {
	// cause is whom to blame if seconds is less than the pod's grace period.
	cause Cause
	at    reclaim.Time
	// early is how long before at the kubelet may have heard of it.
	early   time.Duration
	seconds int64
	// known is false for a kubelet whose shutdown budget could not be read.
	known bool
}

func (r request) earliest() time.Time { return r.at.Add(-r.early) }

func (n nodeScene) requestsFor(pod *reclaim.Pod) []request {
	var requests []request
	// A static pod runs on when its mirror is deleted.
	if deletion, ok := n.deletionOf(pod); ok && pod.Stays != reclaim.StayMirror {
		requests = append(requests, deletion)
	}
	if r := n.record; !r.ShutdownAt.IsZero() && r.Shutdown != nil && r.Shutdown.KubeletLock && !n.endedBeforeShutdown(pod) {
		shutdown := request{cause: KubeletShutdown, at: r.ShutdownAt, early: time.Second, seconds: pod.GraceSeconds}
		if group, ok := r.Shutdown.GroupFor(pod.Priority); ok {
			shutdown.at, shutdown.seconds, shutdown.known = n.turns[group.Priority], min(group.Seconds, pod.GraceSeconds), true
		}
		if !shutdown.at.After(r.LastSeenAt.Time) {
			requests = append(requests, shutdown)
		}
	}
	slices.SortStableFunc(requests, func(a, b request) int { return a.at.Compare(b.at.Time) })
	return requests
}

func (n nodeScene) deletionOf(pod *reclaim.Pod) (request, bool) {
	if own := ownEviction(pod); own != nil {
		ours := request{cause: NoticeWindow, at: own.At, seconds: cmp.Or(own.GraceSeconds, pod.GraceSeconds), known: true}
		if own.Repeats > 0 {
			// Only the watch tells which of them it was.
			ours.early = time.Second
		}
		return ours, true
	}
	d := pod.Deletion
	if d == nil {
		return request{}, false
	}
	other := request{cause: OtherClient, at: d.SeenAt, early: time.Second, seconds: d.GraceSeconds, known: true}
	if d.GraceSeconds == 0 && !n.forceCutsGrace() {
		other.seconds = pod.GraceSeconds
	}
	if d.Backdated {
		other.early = 2 * time.Second
	}
	gone := n.record.NodeDeletedAt
	forcedAfterwards := n.unmarked(pod) && d.GraceSeconds == 0 && d.SeenAt.After(gone.Time)
	if !gone.IsZero() && (disruptedBy(pod, reclaim.ByPodGC) || forcedAfterwards) {
		other.cause = NodeDeleted
	}
	return other, true
}

// forceCutsGrace is false before Kubernetes 1.31, whose kubelet takes a grace period of 0 to mean the pod's own.
func (n nodeScene) forceCutsGrace() bool { return !n.kubeletBefore(31) }

// unmarked is true before Kubernetes 1.26, which does not write on a pod who disrupted it.
func (n nodeScene) unmarked(pod *reclaim.Pod) bool {
	return pod.Disruption == nil && n.kubeletBefore(26)
}

func (n nodeScene) kubeletBefore(release int) bool {
	var minor int
	_, err := fmt.Sscanf(n.record.Node.Kubelet, "v1.%d", &minor)
	return err == nil && minor < release
}

// ownEviction is this agent's request, if it was the one that started the
// deletion. The API also accepts a request for a pod that is already being
// deleted, and may have carried out one whose reply was lost.
func ownEviction(pod *reclaim.Pod) *reclaim.Attempt {
	d := pod.Deletion
	if d == nil {
		return pod.Accepted()
	}
	for _, attempt := range slices.Backward(pod.Attempts) {
		replyLost := attempt.Answer == reclaim.AnswerFailed && attempt.Status == 0 && (attempt.LastResort || disruptedBy(pod, reclaim.ByEvictionAPI))
		switch {
		case attempt.Answer == reclaim.AnswerAccepted || replyLost:
		case attempt.Answer == reclaim.AnswerThrottled || attempt.Answer == reclaim.AnswerFailed || attempt.Answer == reclaim.AnswerGone:
			// These do not show that an earlier request had no effect.
			continue
		default:
			return nil
		}
		asked := cmp.Or(attempt.GraceSeconds, pod.GraceSeconds)
		// A folded run keeps its last and shortest period. A pod that never started is deleted with none.
		sameGrace := d.GraceSeconds == asked || len(pod.Containers) == 0 ||
			(attempt.Repeats > 0 && attempt.GraceSeconds > 0 && d.GraceSeconds > asked)
		if sameGrace && (d.Backdated || !d.SeenAt.Before(attempt.At.Time)) {
			if attempt.Repeats > 0 {
				attempt.At, attempt.GraceSeconds = d.SeenAt, d.GraceSeconds
			}
			return &attempt
		}
	}
	return nil
}

func disruptedBy(pod *reclaim.Pod, reason string) bool {
	return pod.Disruption != nil && pod.Disruption.Reason == reason
}

// shutdownTurns gives the time at which the kubelet came to each priority
// group: when the group before it had ended, or run out of time.
func shutdownTurns(r *reclaim.Record) map[int32]reclaim.Time {
	if r.ShutdownAt.IsZero() || r.Shutdown == nil {
		return nil
	}
	turns := map[int32]reclaim.Time{}
	start := r.ShutdownAt.Time
	for _, group := range r.Shutdown.Groups {
		turns[group.Priority] = reclaim.At(start)
		limit := start.Add(time.Duration(group.Seconds) * time.Second)
		for _, pod := range r.Pods {
			if own, _ := r.Shutdown.GroupFor(pod.Priority); own != group {
				continue
			}
			for _, container := range pod.Containers {
				if exit := container.Main.Exit; exit == nil || exit.At.After(limit) {
					start = limit
				} else if exit.At.After(start) {
					start = exit.At.Time
				}
			}
		}
	}
	return turns
}
