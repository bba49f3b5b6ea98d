package check

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/intstr"
)

// mostGrowth ends the search for a set that keeps its majority, since over few nodes none does.
const mostGrowth = 3

// minority is how many of its members a set that votes can lose.
func minority(members int) int { return (members - 1) / 2 }

// mayVote reports whether it is a StatefulSet whose budget keeps a majority today.
func (s *subject) mayVote() bool {
	return s.Kind == "StatefulSet" && s.budget().Slack() <= minority(s.replicas())
}

// neededWith is what the budget must ask for once that many replicas are added.
func (s *subject) neededWith(added int) int {
	b := s.budget()
	if !s.mayVote() {
		return b.Desired
	}
	return max(b.Desired, max(b.Expected, s.replicas())+added-minority(s.replicas()+added))
}

// fewestSpares counts on the scheduler to put the new replicas on the emptiest nodes.
func (s *subject) fewestSpares(r relief, hosts int) (added int, found bool) {
	for added = r.worst - r.bearable; !s.mayVote() || added <= mostGrowth*s.replicas(); added++ {
		raised := s.neededWith(added) - s.budget().Desired
		if max(r.worst, s.evenly(s.replicas()+added, hosts)) <= r.bearable+added-raised {
			return added, true
		}
	}
	return r.worst - r.bearable, false
}

func (s *subject) spareOption(r relief) Option {
	o, hosts, b := Option{Way: Spare, Replicas: r.worst - r.bearable}, s.hosts(), s.budget()
	// All the pods of a Deployment mount the same claim.
	if s.runsAlone() || s.Kind == "Deployment" && s.sample.ExclusiveClaim {
		o.Caveat = "It cannot run further copies on other nodes."
		return o
	}
	if !r.holds || hosts <= s.AtOnce {
		o.Caveat = "They would be lost with the rest."
		return o
	}
	if o.Replicas, o.Holds = s.fewestSpares(r, hosts); !o.Holds {
		o.Caveat = "Its replicas may vote, and over today's nodes a reclaim would still cost a larger set its majority."
		return o
	}
	if slices.ContainsFunc(s.trials, func(t trial) bool { return t.unplaced > 0 }) {
		o.Caveat = "There is no room for them today: add nodes first."
	}
	needed := s.neededWith(o.Replicas)
	if needed > b.Desired {
		o.Caveat = strings.TrimSpace(fmt.Sprintf("%s Its replicas may vote, so the budget rises to %d to keep a majority.", o.Caveat, needed))
	}
	if !s.replicated() {
		return o
	}
	// Any other rule would ask for more as the workload grows.
	if rule := b.Spec.MinAvailable; rule == nil || rule.Type != intstr.Int || needed > b.Desired {
		o.Commands = []string{s.setRule(b, budgetPatch{MinAvailable: &needed})}
	}
	o.Commands = append(o.Commands, s.scale(s.Name, s.replicas()+o.Replicas))
	return o
}
