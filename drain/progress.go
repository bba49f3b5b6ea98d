package drain

import (
	"time"

	policyv1 "k8s.io/api/policy/v1"

	"github.com/lastcall-dev/lastcall/internal/kube"
	"github.com/lastcall-dev/lastcall/reclaim"
)

const (
	// firstPause doubles after each passing failure, up to longestPause.
	firstPause   = 250 * time.Millisecond
	longestPause = 2 * time.Second
)

// tries is how far one action on one pod has come.
type tries struct {
	inFlight bool
	answer   reclaim.Answer
	retryAt  time.Time
	// failures counts the answers in a row that called for a pause.
	failures int
}

func (t *tries) answered(answer reclaim.Answer, retryAfter time.Duration, now time.Time) {
	t.inFlight, t.answer = false, answer
	pause := min(longestPause, firstPause<<min(t.failures, 8))
	t.failures++
	switch answer {
	case reclaim.AnswerBudgetRefused:
		pause, t.failures = backstop, 0
	case reclaim.AnswerBudgetBusy:
		// Its Retry-After of 10 s is a constant, not a measure of load.
	default:
		pause = max(pause, retryAfter)
	}
	t.retryAt = now.Add(pause)
}

func (t *tries) open() bool { return !t.inFlight && !t.answer.Final() }

// progress is how far one pod has come.
type progress struct {
	eviction, release, deletion tries
	// sentWith and sentReady are the pod's budget and readiness at sentAt, when its last eviction was sent.
	sentAt    time.Time
	sentWith  *policyv1.PodDisruptionBudget
	sentReady bool
	lapse     lapse
	// hadSeveral is set if the pod has been seen under several budgets since then.
	hadSeveral bool
	// hasSurgeObstacle is set once a release has met an obstacle that will not pass.
	hasSurgeObstacle bool
	// abandoned is set for a pod that is not to be evicted.
	abandoned bool
}

func (p *progress) of(action Action) *tries {
	switch action {
	case Release:
		return &p.release
	case Delete:
		return &p.deletion
	default:
		return &p.eviction
	}
}

// leaving reports whether a request to remove the pod is under way or has succeeded.
func (p *progress) leaving() bool {
	return p.eviction.inFlight || p.deletion.inFlight ||
		p.deletion.answer == reclaim.AnswerAccepted || p.deletion.answer == reclaim.AnswerGone
}

// mayEvict lets a pod with several budgets go after all once it has one or none.
func (p *progress) mayEvict(pod Pod) bool {
	if p.eviction.answer == reclaim.AnswerSeveralBudgets {
		return (p.hadSeveral && len(pod.Budgets) <= 1) || (p.sentWith == nil && pod.budget() != nil)
	}
	return !p.eviction.answer.Final()
}

// mayPassNow reports whether the budget, or the pod, has changed in a way that could lift a budget's refusal.
func (p *progress) mayPassNow(pod Pod) bool {
	refused := p.eviction.answer == reclaim.AnswerBudgetRefused || p.eviction.answer == reclaim.AnswerBudgetBusy
	changed := pod.budget() != p.sentWith || kube.Ready(pod.Pod) != p.sentReady
	return refused && changed && (!pod.needsDisruption() || !pod.budgetIsShut())
}
