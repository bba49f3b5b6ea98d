package journal

import (
	"log/slog"

	"github.com/lastcall-dev/lastcall/reclaim"
)

// Stays notes that the drain leaves a pod where it is.
func (j *Journal) Stays(uid string, why reclaim.Stay) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if pod := j.pods[uid]; pod != nil {
		pod.Stays = why
		j.podFact(pod, "pod stays", slog.String("why", string(why)))
	}
}

// Preserved notes that the drain leaves a pod running so that it survives, or with no reason that it no longer does.
func (j *Journal) Preserved(uid string, why reclaim.Stay) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if pod := j.pods[uid]; pod != nil && j.name != "" && pod.Stays != why && (pod.Stays == "" || pod.Stays.IsPreserved()) {
		pod.Stays = why
		j.podFact(pod, "pod stays", slog.String("why", string(why)))
	}
}

// Attempted notes an eviction request, folded into the one before if it fared the same.
func (j *Journal) Attempted(uid string, attempt reclaim.Attempt) {
	j.mu.Lock()
	defer j.mu.Unlock()
	pod := j.pods[uid]
	if pod == nil || j.name == "" {
		return
	}
	if n := len(pod.Attempts); n > 0 && faredTheSame(pod.Attempts[n-1], attempt) {
		pod.Attempts[n-1] = fold(pod.Attempts[n-1], attempt)
		j.touch()
		return
	}
	pod.Attempts = append(pod.Attempts, attempt)
	j.podFact(pod, "eviction", slog.String("answer", string(attempt.Answer)), slog.Int("status", int(attempt.Status)),
		slog.Int64("graceSeconds", attempt.GraceSeconds), slog.Bool("lastResort", attempt.LastResort), slog.String("detail", attempt.Message))
}

// faredTheSame does not hold it against a first attempt that the budget's numbers had not arrived.
func faredTheSame(a, b reclaim.Attempt) bool {
	sameCounts := a.Budget == nil || (b.Budget != nil && *a.Budget == *b.Budget)
	return a.Answer == b.Answer && a.Status == b.Status && a.LastResort == b.LastResort && sameCounts
}

func fold(first, next reclaim.Attempt) reclaim.Attempt {
	if next.Repeats == 0 {
		next.LastAt = next.At
	}
	next.At, next.Repeats = first.At, first.Repeats+1+next.Repeats
	return next
}

// Surged notes that a pod was released from its ReplicaSet, or why it was not.
func (j *Journal) Surged(uid string, surge reclaim.Surge) {
	j.mu.Lock()
	defer j.mu.Unlock()
	pod := j.pods[uid]
	if pod == nil || j.name == "" || (pod.Surge != nil && (*pod.Surge == surge || !pod.Surge.ReleasedAt.IsZero())) {
		return
	}
	pod.Surge = &surge
	j.podFact(pod, "surge", slog.Bool("released", surge.Obstacle == ""), slog.String("obstacle", surge.Obstacle))
}

// Stalled notes why a replacement under a budget cannot start, or with no reason that none is held up.
func (j *Journal) Stalled(namespace, name, reason string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	budget := j.findBudget(reclaim.Budget{Namespace: namespace, Name: name})
	if budget != nil && j.name != "" && budget.Stalled != reason {
		budget.Stalled = reason
		j.fact("replacement stalled", slog.String("budget", namespace+"/"+name), slog.String("reason", reason))
	}
}
