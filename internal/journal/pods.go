package journal

import (
	"log/slog"
	"slices"
	"time"

	"github.com/lastcall-dev/lastcall/reclaim"
)

// SetPod merges a pod's present state, and its budgets', into what is known of
// it. A pod that finishes outside a record is of no interest. It reports
// whether the pod's processes may have changed, or are about to be signalled.
func (j *Journal) SetPod(now reclaim.Pod, budgets []reclaim.Budget, finished bool) (stirred bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	pod, known := j.pods[now.UID]
	if !known && finished {
		return false
	}
	if !known {
		pod = &reclaim.Pod{
			Namespace: now.Namespace, Name: now.Name, UID: now.UID, Owner: now.Owner,
			Revision: now.Revision, GraceSeconds: now.GraceSeconds, Priority: now.Priority,
		}
		j.pods[pod.UID] = pod
		j.record.Pods = append(j.record.Pods, pod)
		j.podFact(pod, "pod arrived")
		j.adoptEarlyContainers(pod)
	}
	j.setChoices(pod, now)
	if !slices.Equal(pod.AwaitingPostStart, now.AwaitingPostStart) {
		pod.AwaitingPostStart = now.AwaitingPostStart
		j.touch()
	}
	stirred = pod.Deletion == nil && (pod.Ready != now.Ready || now.Deletion != nil)
	runs, running := len(pod.Containers), countRunning(pod)
	for _, container := range now.Containers {
		j.setFromStatus(pod, container)
	}
	stirred = stirred || runs != len(pod.Containers) || running != countRunning(pod)
	j.setDeletion(pod, now.Deletion, known)
	if pod.Ready != now.Ready {
		pod.Ready, pod.UnreadyAt = now.Ready, reclaim.Time{}
		if !now.Ready {
			pod.UnreadyAt = reclaim.Now()
		}
		j.cleanupFact(pod, "pod readiness", slog.Bool("ready", now.Ready))
	}
	// A later writer replaces the reason, so the first is kept. One that is lifted led to nothing.
	if now.Disruption == nil && pod.Deletion == nil {
		pod.Disruption = nil
	} else if now.Disruption != nil && pod.Disruption == nil {
		pod.Disruption = &reclaim.Disruption{SeenAt: reclaim.Now(), Reason: now.Disruption.Reason}
		j.podFact(pod, "pod disrupted", slog.String("reason", now.Disruption.Reason))
	}
	if pod.StatusReason == "" && now.StatusReason != "" {
		pod.StatusReason = now.StatusReason
		j.podFact(pod, "pod status", slog.String("reason", now.StatusReason))
	}
	j.setBudgetsOf(pod, budgets)
	if j.name == "" {
		if finished && pod.Deletion == nil {
			pod.RemovedAt = reclaim.Now()
		}
		j.forgetThePast(time.Now())
	}
	return stirred
}

// setChoices follows the pod's annotations, which can change while it runs.
func (j *Journal) setChoices(pod *reclaim.Pod, now reclaim.Pod) {
	if pod.Stays.IsSetByDrain() {
		now.Stays = pod.Stays
	}
	if pod.Stays != now.Stays || pod.Late != now.Late {
		j.touch()
	}
	if !slices.Equal(pod.BadChoices, now.BadChoices) {
		j.touch()
		for _, problem := range now.BadChoices {
			j.log.Warn(problem, podAttribute(pod))
		}
	}
	pod.Stays, pod.Late, pod.BadChoices = now.Stays, now.Late, now.BadChoices
}

func countRunning(pod *reclaim.Pod) (count int) {
	for _, container := range pod.Containers {
		if container.Main.Exit == nil {
			count++
		}
	}
	return count
}

func (j *Journal) setDeletion(pod *reclaim.Pod, now *reclaim.Deletion, watched bool) {
	switch known := pod.Deletion; {
	case now == nil:
	case known == nil && now.GraceSeconds == 0 && pod.Accepted() != nil && len(pod.Containers) > 0:
		// The watch missed the eviction; this is the kubelet's last delete.
	case known == nil:
		pod.Deletion = now
		if watched && !j.wasBlindAt(now.SeenAt) {
			now.SeenAt, now.Backdated = reclaim.Now(), false
		}
		j.podFact(pod, "pod deletion", slog.Int64("graceSeconds", now.GraceSeconds))
	case now.GraceSeconds > 0 && now.GraceSeconds < known.GraceSeconds && now.GraceSeconds != known.LaterGraceSeconds:
		known.LaterGraceSeconds = now.GraceSeconds
		j.podFact(pod, "pod deletion shortened", slog.Int64("graceSeconds", now.GraceSeconds))
	}
}

// RemovePod notes that a pod has left the API.
func (j *Journal) RemovePod(uid string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.remove(j.pods[uid])
	if j.name == "" {
		j.forgetThePast(time.Now())
	}
}

// RemoveResumedPods notes which pods of a resumed record left the API while no agent ran.
func (j *Journal) RemoveResumedPods(present map[string]bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, pod := range j.resumed {
		if !present[pod.UID] {
			j.remove(pod)
		}
	}
	j.resumed = nil
}

func (j *Journal) remove(pod *reclaim.Pod) {
	if pod != nil && pod.RemovedAt.IsZero() {
		pod.RemovedAt = reclaim.Now()
		j.cleanupFact(pod, "pod removed")
	}
}

func (j *Journal) podFact(pod *reclaim.Pod, message string, attributes ...slog.Attr) {
	j.fact(message, append(attributes, podAttribute(pod))...)
}

// cleanupFact waits for the next write if the pod was deleted and has stopped, since no verdict then rests on it.
func (j *Journal) cleanupFact(pod *reclaim.Pod, message string, attributes ...slog.Attr) {
	j.logFact(message, append(attributes, podAttribute(pod))...)
	if pod.Deletion == nil || countRunning(pod) > 0 || j.record.IsWriteUrgent() {
		j.touch()
	}
}

func podAttribute(pod *reclaim.Pod) slog.Attr { return slog.String("pod", pod.Namespace+"/"+pod.Name) }
