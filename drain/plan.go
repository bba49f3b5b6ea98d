package drain

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/lastcall-dev/lastcall/internal/kube"
	"github.com/lastcall-dev/lastcall/reclaim"
)

// leastRetrying lets a notice that came late, or has no window, outlast a passing failure.
const leastRetrying = 10 * time.Second

// Action is what a Step does to its pod.
type Action int

const (
	// Evict asks the Eviction API.
	Evict Action = iota
	// Release surges a pod that its budget blocks, unless SurgeObstacle finds a reason not to.
	Release
	// Delete is the last resort, which bypasses the budget.
	Delete
)

// Step is a request to send now.
type Step struct {
	Pod    Pod
	Action Action
	// GraceSeconds is zero to leave the pod its own grace period.
	GraceSeconds int64
}

// Planner decides a drain's steps. It does no I/O and reads no clock, so a what-if can drive it too.
type Planner struct {
	notice     reclaim.Notice
	lastResort bool
	pods       map[types.UID]*progress
	budgets    map[types.UID]*budgetState
	// preserved is the result of FindPreserved in the latest Plan, and empty unless the pods may survive.
	preserved map[types.UID]reclaim.Stay
	// roundTrip is how long an eviction is expected to take.
	roundTrip time.Duration
}

// NewPlanner plans for one notice. lastResort is for pods that do not choose for themselves.
func NewPlanner(notice reclaim.Notice, lastResort bool) *Planner {
	return &Planner{notice: notice, lastResort: lastResort, pods: map[types.UID]*progress{}, budgets: map[types.UID]*budgetState{}}
}

// Plan returns the steps to take now, each of which must be Answered, and when to plan again
// if nothing changes; zero means never. A changed pod or budget must be a new object.
func (p *Planner) Plan(pods []Pod, now time.Time) (steps []Step, next time.Time) {
	r := round{Planner: p, now: now, turnEnds: map[types.UID]time.Time{}}
	if p.notice.PodsMaySurvive() {
		p.preserved = FindPreserved(pods)
	}
	for _, pod := range pods {
		r.survey(pod)
	}
	for _, pod := range pods {
		r.consider(pod)
	}
	return r.steps, r.next
}

// Answered takes a step's result. For a Release, AnswerForbidden stands for an obstacle that will not pass.
func (p *Planner) Answered(step Step, answer reclaim.Answer, retryAfter time.Duration, now time.Time) {
	progress := p.progressOf(step.Pod)
	progress.of(step.Action).answered(answer, retryAfter, now)
	if step.Action == Release && answer == reclaim.AnswerForbidden {
		progress.hasSurgeObstacle = true
	}
	if step.Action != Evict {
		return
	}
	took := now.Sub(progress.sentAt)
	if answer == reclaim.AnswerThrottled {
		// A full server refuses quickly.
		took = max(took, retryAfter)
	}
	// It falls slowly, or the few nodes whose last request was lucky would win every draw, all together.
	p.roundTrip = min(max(took, p.roundTrip*3/4), longestStride)
	if answer == reclaim.AnswerAccepted && step.Pod.budgetIsShut() {
		// The watch is behind, so the next pod need not wait for it.
		p.budgets[step.Pod.budget().UID].heardAt = time.Time{}
	}
}

func (p *Planner) progressOf(pod Pod) *progress {
	if p.pods[pod.UID] == nil {
		p.pods[pod.UID] = &progress{}
	}
	return p.pods[pod.UID]
}

// round is one call of Plan.
type round struct {
	*Planner
	now            time.Time
	ordinaryRemain bool
	turnEnds       map[types.UID]time.Time

	steps []Step
	next  time.Time
}

func (r *round) survey(pod Pod) {
	p := r.progressOf(pod)
	p.lapse.see(pod, r.now)
	p.hadSeveral = p.hadSeveral || len(pod.Budgets) > 1
	r.ordinaryRemain = r.ordinaryRemain || (pod.mustLeave() && !pod.nodeCritical() && !p.abandoned && r.preserved[pod.UID] == "")
	if p.eviction.inFlight && p.sentWith != nil {
		r.turnEnds[p.sentWith.UID] = later(r.turnEnds[p.sentWith.UID], p.sentAt.Add(pod.turn(r.notice)))
	}
	if budget := pod.budget(); budget != nil {
		if r.budgets[budget.UID] == nil {
			r.budgets[budget.UID] = &budgetState{}
		}
		r.budgets[budget.UID].see(budget, r.now)
	}
}

func (r *round) consider(pod Pod) {
	p := r.progressOf(pod)
	if !pod.awaitsEviction() || p.abandoned || p.leaving() || r.preserved[pod.UID] != "" {
		return
	}
	choices := kube.ChoicesOf(pod.Pod)
	expiry, expires := r.notice.Expiry()
	hasGivenUp := expires && p.eviction.answer != "" && r.now.After(later(expiry, r.notice.SeenAt.Add(leastRetrying)))
	if choices.Skip || hasGivenUp {
		return
	}
	if p.mayEvict(pod) && r.evictIfDue(pod, p, choices) {
		return
	}
	bypass := p.eviction.answer.ByBudget() && p.deletion.open() && r.allowsLastResort(choices)
	if bypass && r.take(pod, Delete, later(p.deletion.retryAt, pod.lastMoment(r.notice))) {
		return
	}
	if p.eviction.answer == reclaim.AnswerBudgetRefused && p.release.open() && !p.hasSurgeObstacle && pod.budgetIsShut() && !kube.Released(pod.Pod) {
		r.take(pod, Release, p.release.retryAt)
	}
}

func (r *round) evictIfDue(pod Pod, p *progress, choices kube.Choices) bool {
	due, budget, lifted := later(r.chosenMoment(pod, choices), p.lapse.settledAt(pod)), pod.budget(), p.mayPassNow(pod)
	if !lifted {
		due = later(due, p.eviction.retryAt)
	}
	probes := !lifted && p.eviction.answer == reclaim.AnswerBudgetRefused && pod.needsDisruption()
	if probes {
		due = later(due, r.budgets[budget.UID].heardAt.Add(pod.backstop(r.notice)))
	}
	spends := pod.needsDisruption() && !pod.budgetIsShut()
	if spends {
		due = later(due, r.turnEnds[budget.UID])
	}
	if spends && pod.contested(r.notice) {
		due = later(due, r.drawnMoment(pod))
	}
	if !r.take(pod, Evict, due) {
		return false
	}
	if probes {
		r.budgets[budget.UID].heardAt = r.now
	}
	if spends {
		r.turnEnds[budget.UID] = r.now.Add(pod.turn(r.notice))
	}
	p.sentAt, p.sentWith, p.sentReady, p.hadSeveral = r.now, budget, kube.Ready(pod.Pod), len(pod.Budgets) > 1
	return true
}

// chosenMoment is zero for a pod that has no reason to stay a while.
func (r *round) chosenMoment(pod Pod, choices kube.Choices) time.Time {
	budget, lastMoment := pod.budget(), pod.lastMoment(r.notice)
	switch {
	case choices.Late || (pod.nodeCritical() && r.ordinaryRemain):
		return lastMoment
	case choices.WarmUp > 0 && kube.Released(pod.Pod) && kube.Ready(pod.Pod) && budget != nil:
		// Replacements cannot be told apart, so the newest counts as this pod's.
		warm := r.budgets[budget.UID].roseAt.Add(choices.WarmUp)
		if pod.budgetIsShut() || warm.After(lastMoment) {
			return lastMoment
		}
		return warm
	default:
		return time.Time{}
	}
}

func (r *round) allowsLastResort(choices kube.Choices) bool {
	allowed := r.lastResort
	if choices.LastResort != nil {
		allowed = *choices.LastResort
	}
	return allowed && r.notice.Kills() && r.notice.IsDeadlineFirm()
}

// take adds the step if it is due, and otherwise asks to plan again by then.
func (r *round) take(pod Pod, action Action, due time.Time) bool {
	if due.After(r.now) {
		if r.next.IsZero() || due.Before(r.next) {
			r.next = due
		}
		return false
	}
	r.progressOf(pod).of(action).inFlight = true
	r.steps = append(r.steps, Step{Pod: pod, Action: action, GraceSeconds: pod.graceToAsk(r.notice, r.now)})
	return true
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
