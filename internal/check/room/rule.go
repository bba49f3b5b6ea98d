package room

import (
	"math"

	"github.com/lastcall-dev/lastcall/internal/check/snapshot"
)

// closed is added to the count of a domain that no longer takes part, so that it is never the emptiest.
const closed = math.MaxInt32 / 2

// rule is a limit in the course of one reclaim.
type rule struct {
	*limit
	changes  map[string]int
	closures int
	emptiest int
	left     map[*snapshot.Pod]bool
	// lingering has the domains that are free only once an evicted pod has stopped.
	lingering map[string]bool
}

func (p *Placer) rulesOf(pod *snapshot.Pod, c *class) []*rule {
	rules, known := p.rules[pod.Workload]
	if known {
		return rules
	}
	for _, l := range p.limitsOf(pod, c) {
		r := &rule{limit: l, changes: map[string]int{}, left: map[*snapshot.Pod]bool{}, lingering: map[string]bool{}}
		if l.honorTaints {
			r.overlook(p.cordoned, pod.Workload)
		}
		rules = append(rules, r)
	}
	p.rules[pod.Workload] = rules
	return rules
}

// overlook takes cordoned nodes out of a spread, and the workload's pods on them.
func (r *rule) overlook(cordoned map[*snapshot.Node]bool, workload *snapshot.Workload) {
	lost := map[string]int{}
	for node := range cordoned {
		if !r.members[node] {
			continue
		}
		domain := r.domainOf(node)
		if lost[domain]++; lost[domain] == r.domains[domain] {
			r.changes[domain], r.closures = r.changes[domain]+closed, r.closures+1
		}
		for _, pod := range node.Pods {
			if pod.Workload == workload {
				r.leave(pod, true)
			}
		}
	}
}

// leave follows the scheduler: a spread overlooks a pod that is stopping, and anti-affinity does not.
// A released pod has lost only its template's hash.
func (r *rule) leave(pod *snapshot.Pod, evicted bool) {
	if domain := r.domainOf(pod.Node); r.sees(pod) && !r.left[pod] && (evicted || r.byHash) {
		r.left[pod], r.lingering[domain] = true, evicted && r.lack == LackApart && domain != ""
		r.changes[domain]--
	}
	r.emptiest = r.findEmptiest()
}

// findEmptiest looks only at the domains that have changed, and at the emptiest of the rest.
func (r *rule) findEmptiest() int {
	if len(r.domains)-r.closures < max(1, r.minDomains) {
		return 0
	}
	emptiest, unused := closed, len(r.domains)-len(r.used)
	for domain, change := range r.changes {
		if r.domains[domain] == 0 {
			continue
		}
		if emptiest = min(emptiest, r.counts[domain]+change); r.counts[domain] == 0 {
			unused--
		}
	}
	if unused > 0 {
		return 0
	}
	for _, domain := range r.used {
		if _, changed := r.changes[domain]; !changed {
			return min(emptiest, r.counts[domain])
		}
	}
	return emptiest
}

func (r *rule) admits(node *snapshot.Node) bool {
	domain := r.domainOf(node)
	if domain == "" {
		return r.lack == LackApart
	}
	return r.counts[domain]+r.changes[domain]+1-r.emptiest <= r.most
}
