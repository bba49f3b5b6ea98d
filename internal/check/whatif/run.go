package whatif

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/lastcall-dev/lastcall/drain"
	"github.com/lastcall-dev/lastcall/internal/check/snapshot"
	"github.com/lastcall-dev/lastcall/internal/kube"
	"github.com/lastcall-dev/lastcall/internal/verdict"
	"github.com/lastcall-dev/lastcall/reclaim"
)

type world struct {
	Scenario
	Result
	clock
	pods    map[types.UID]*pod
	budgets map[*snapshot.Budget]*budget
	serving map[*snapshot.Workload]int
	// busyUntil is when an ordered StatefulSet may start its next pod.
	busyUntil map[*snapshot.Workload]time.Duration
}

type node struct {
	ReclaimedNode
	planner *drain.Planner
	pods    []*pod
	// wakeAt is the planner's latest wish to be asked again.
	wakeAt time.Time
}

type pod struct {
	*snapshot.Pod
	Fate
	// seen is the pod as the agent would see it now.
	seen                    drain.Pod
	node                    *node
	evicted, replaced, gone bool
}

// Run plays the scenario to its last deadline.
func Run(s Scenario) *Result {
	w := &world{
		Scenario: s, pods: map[types.UID]*pod{}, budgets: map[*snapshot.Budget]*budget{},
		serving: map[*snapshot.Workload]int{}, busyUntil: map[*snapshot.Workload]time.Duration{},
		Fates: map[*snapshot.Pod]*Fate{}, Serving: map[*snapshot.Workload]int{}, Healthy: map[*snapshot.Budget]int{},
	}
	var nodes []*node
	var end time.Duration
	for _, reclaimed := range s.Nodes {
		nodes, end = append(nodes, w.add(reclaimed)), max(end, reclaimed.Window)
	}
	for more := true; more; more = w.advance(end) {
		for busy := true; busy; {
			busy = false
			for _, n := range nodes {
				busy = w.plan(n) || busy
			}
		}
	}
	return &w.Result
}

func (w *world) add(reclaimed ReclaimedNode) *node {
	notice := reclaim.Notice{Action: reclaim.ActionTerminate, SeenAt: reclaim.At(epoch), Deadline: reclaim.At(epoch.Add(reclaimed.Window))}
	if reclaimed.WindowAssumed {
		notice.Assumed = "the default window"
	}
	n := &node{ReclaimedNode: reclaimed, planner: drain.NewPlanner(notice, reclaimed.LastResort)}
	for _, source := range reclaimed.Pods {
		p := &pod{Pod: source, seen: source.Pod, node: n}
		n.pods, w.pods[p.UID], w.Fates[source] = append(n.pods, p), p, &p.Fate
		w.serving[p.Workload], w.Serving[p.Workload] = p.Workload.Serving, p.Workload.Serving
		for _, b := range p.Covers {
			if w.budgets[b] == nil {
				w.budgets[b], w.Healthy[b] = newBudget(b), b.Healthy
			}
		}
	}
	w.at(reclaimed.Window, func() { w.powerOff(n) })
	return n
}

// plan asks the planner once and carries out its steps. It reports whether there were any.
func (w *world) plan(n *node) bool {
	if w.now >= n.Window || !slices.ContainsFunc(n.pods, func(p *pod) bool { return !p.evicted }) {
		return false
	}
	present := make([]drain.Pod, 0, len(n.pods))
	for _, p := range n.pods {
		if !p.gone {
			if len(p.Covers) == 1 {
				p.seen.Budgets = w.budgets[p.Covers[0]].seen
			}
			present = append(present, p.seen)
		}
	}
	now := epoch.Add(w.now)
	steps, next := n.planner.Plan(present, now)
	for _, step := range steps {
		// A refusal is retried on a timer only in case a change was missed. None is missed here,
		// so the answer is dated at the deadline, which spares most of the work.
		n.planner.Answered(step, w.take(step), 0, epoch.Add(n.Window))
	}
	if !next.IsZero() && !next.Equal(n.wakeAt) {
		n.wakeAt = next
		w.at(next.Sub(epoch), func() {})
	}
	return len(steps) > 0
}

func (w *world) powerOff(n *node) {
	for _, p := range n.pods {
		switch {
		case p.gone || (p.evicted && p.GoneAt <= w.now):
		case p.evicted:
			p.Lost = verdict.StillStopping
		default:
			if p.Lost = verdict.DisruptionBudget; !p.Refused || kube.ChoicesOf(p.seen.Pod).Skip {
				p.Lost = verdict.NotDrained
			}
			w.count(p, -1)
		}
	}
}

// count adds a pod or its replacement to those that serve, or takes it away.
func (w *world) count(p *pod, change int) {
	if !p.Serving {
		return
	}
	w.serving[p.Workload] += change
	w.Serving[p.Workload] = min(w.Serving[p.Workload], w.serving[p.Workload])
	for _, b := range p.Covers {
		w.budgets[b].set(w.budgets[b].healthy + change)
		w.Healthy[b] = min(w.Healthy[b], w.budgets[b].healthy)
	}
}
