package drain

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lastcall-dev/lastcall/internal/kube"
	"github.com/lastcall-dev/lastcall/reclaim"
)

// requestTimeout outlasts the server's 15 s in a queue and 34 s of work. Giving up sooner wastes a busy server's work,
// and an eviction may then be charged to the budget and leave its pod, which loses that disruption for two minutes.
const requestTimeout = 50 * time.Second

// API is the part of the API server that a Drain uses. No call retries.
type API interface {
	// Evict and Delete name no grace period if graceSeconds is zero.
	Evict(ctx context.Context, pod *corev1.Pod, graceSeconds int64) error
	Delete(ctx context.Context, pod *corev1.Pod, graceSeconds int64) error
	surgeAPI
	stallAPI
	restoreAPI
}

// Observer is told what a drain does. Its methods are called concurrently.
type Observer interface {
	// Evicting is called beside each request, and must not block.
	Evicting(podUID string)
	Attempted(podUID string, attempt reclaim.Attempt)
	Stays(podUID string, why reclaim.Stay)
	// Preserved is called with no reason for a pod that is not preserved, and again if the reason changes.
	Preserved(podUID string, why reclaim.Stay)
	// Surged is told only of obstacles. A release shows in the inventory, even if its reply is lost.
	Surged(podUID string, surge reclaim.Surge)
	// Stalled gets no reason when no replacement under that budget is held up.
	Stalled(namespace, budget, reason string)
}

// Drain empties one node. Only one of Run and Restore may run at a time.
type Drain struct {
	Inventory *Inventory
	API       API
	Observer  Observer
	// SurgeOff gives the reason why no pod may be surged, or none. A drain asks once, unless that fails.
	SurgeOff func(context.Context) (string, error)
	// LastResort is for pods that do not choose for themselves.
	LastResort bool
}

type result struct {
	step  Step
	reply reply
}

// Run evicts the inventory's pods, and any that arrive, until ctx ends.
func (d *Drain) Run(ctx context.Context, notice reclaim.Notice) {
	planner, guard, surger := NewPlanner(notice, d.LastResort), newLoopGuard(d.Inventory.Pods()), &surger{Drain: d}
	go d.watchStalls(ctx, notice)
	if notice.PodsMaySurvive() {
		d.Inventory.rereadJobs(ctx)
	}
	reported := map[types.UID]reclaim.Stay{}
	results := make(chan result)
	timer := time.NewTimer(0)
	defer timer.Stop()
	for ctx.Err() == nil {
		pods := d.Inventory.Pods()
		for _, pod := range pods {
			if guard.cameBackTooOften(pod) {
				planner.progressOf(pod).abandoned = true
				d.Observer.Stays(string(pod.UID), reclaim.StayRescheduled)
			}
		}
		now := time.Now()
		steps, next := planner.Plan(pods, now)
		for _, pod := range pods {
			if last, isKnown := reported[pod.UID]; !isKnown || last != planner.preserved[pod.UID] {
				reported[pod.UID] = planner.preserved[pod.UID]
				d.Observer.Preserved(string(pod.UID), reported[pod.UID])
			}
		}
		for _, step := range steps {
			go func() {
				done := result{step: step}
				if step.Action == Release {
					done.reply = surger.release(ctx, step.Pod)
				} else {
					done.reply = d.remove(ctx, step, now)
				}
				select {
				case results <- done:
				case <-ctx.Done():
				}
			}()
		}
		if timer.Stop(); !next.IsZero() {
			timer.Reset(next.Sub(now))
		}
		select {
		case r := <-results:
			planner.Answered(r.step, r.reply.answer, r.reply.retryAfter, time.Now())
		case <-d.Inventory.changed:
		case <-timer.C:
		case <-ctx.Done():
		}
	}
}

// remove outlives ctx, since a request that is abandoned may still be carried out, and has to be recorded.
func (d *Drain) remove(ctx context.Context, step Step, now time.Time) reply {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTimeout)
	defer cancel()
	send := d.API.Evict
	if step.Action == Delete {
		send = d.API.Delete
	}
	d.Observer.Evicting(string(step.Pod.UID))
	r := readReply(send(ctx, step.Pod.Pod, step.GraceSeconds))
	attempt := reclaim.Attempt{
		At: reclaim.At(now), GraceSeconds: step.GraceSeconds, LastResort: step.Action == Delete,
		Answer: r.answer, Status: r.status, Message: r.message,
	}
	if budget := step.Pod.budget(); budget != nil {
		attempt.Budget = new(kube.CountsOf(budget))
	}
	d.Observer.Attempted(string(step.Pod.UID), attempt)
	return r
}
