package check

import (
	"slices"
	"strings"
	"time"

	"github.com/lastcall-dev/lastcall/internal/check/room"
	"github.com/lastcall-dev/lastcall/internal/check/snapshot"
	"github.com/lastcall-dev/lastcall/internal/check/whatif"
	"github.com/lastcall-dev/lastcall/internal/verdict"
)

// trial is one workload's part in one simulated reclaim.
type trial struct {
	sites              []*site
	pods               []*snapshot.Pod
	now, with, without Prediction
	// placed and unplaced count its replacements, and lack is why the latter found no node.
	placed, unplaced int
	lack             room.Lack
}

// reclaimOf is some nodes that go together, and the workloads to ask about.
type reclaimOf struct {
	sites    []*site
	subjects []*subject
	// counts and reports say whether it gives the node's row, the workloads' trials, or both.
	counts, reports bool
}

// simulate runs each node alone. Of all the sets of several nodes, it runs each workload's fullest.
func (c *checker) simulate(subjects []*subject) {
	var all []*reclaimOf
	known := map[string]*reclaimOf{}
	add := func(key string, s *subject, shares []share, counts, reports bool) {
		r := &reclaimOf{counts: counts, reports: reports}
		for _, share := range shares {
			key, r.sites = key+" "+share.node.Name, append(r.sites, share.site)
		}
		if known[key] == nil {
			known[key], all = r, append(all, r)
		}
		known[key].subjects = append(known[key].subjects, s)
	}
	for _, s := range subjects {
		for i := range s.shares {
			add("alone", s, s.shares[i:i+1], true, c.AtOnce == 1)
		}
		if c.AtOnce > 1 {
			fullest := slices.Clone(s.shares[:min(c.AtOnce, len(s.shares))])
			slices.SortFunc(fullest, func(a, b share) int { return strings.Compare(a.node.Name, b.node.Name) })
			add("together", s, fullest, false, true)
		}
	}
	for _, r := range all {
		c.try(r)
	}
}

func (c *checker) try(r *reclaimOf) {
	atOnce := c.AtOnce
	if r.counts {
		atOnce = 1
	}
	now := whatif.Run(c.scenario(r.sites, atOnce))
	// Surge acts only on a pod that a budget has refused.
	refused := false
	pods := map[*snapshot.Workload][]*snapshot.Pod{}
	for _, at := range r.sites {
		for _, pod := range at.Pods {
			pods[pod.Workload], refused = append(pods[pod.Workload], pod), refused || now.Fates[pod].Refused
		}
	}
	withSurge := func(on bool) *whatif.Result {
		if !refused || !r.reports || !slices.ContainsFunc(r.sites, func(at *site) bool { return at.Surge != on }) {
			return now
		}
		scenario := c.scenario(r.sites, atOnce)
		for i := range scenario.Nodes {
			scenario.Nodes[i].Surge = on
		}
		return whatif.Run(scenario)
	}
	with, without := withSurge(true), withSurge(false)
	for _, s := range r.subjects {
		own := pods[s.Workload]
		t := trial{sites: r.sites, pods: own, now: predict(now, own), with: predict(with, own), without: predict(without, own)}
		for _, pod := range own {
			if fate := now.Fates[pod]; fate.Placed {
				t.placed++
			} else if fate.Lack != room.LackNone {
				t.unplaced, t.lack = t.unplaced+1, fate.Lack
			}
		}
		if r.counts {
			r.sites[0].row.Pods, r.sites[0].row.Out = r.sites[0].row.Pods+t.now.Pods, r.sites[0].row.Out+t.now.Out
		}
		if r.reports {
			s.trials = append(s.trials, t)
		}
	}
}

// scenario makes up for too few sites with the spot nodes that have the most room, which take no replacement then.
func (c *checker) scenario(sites []*site, atOnce int) whatif.Scenario {
	s := whatif.Scenario{NewNode: c.NewNode, Place: func(*snapshot.Pod, bool) (room.Lack, bool) { return room.LackNone, false }}
	cordoned := map[*snapshot.Node]bool{}
	for _, at := range sites {
		s.Nodes, cordoned[at.node] = append(s.Nodes, at.ReclaimedNode), true
	}
	for rest := c.room.EmptiestFirst; len(rest) > 0 && len(cordoned) < atOnce; rest = rest[1:] {
		if c.sites[rest[0]] != nil {
			cordoned[rest[0]] = true
		}
	}
	if !c.roomUnseen() {
		s.Place = c.room.Without(cordoned).Place
	}
	return s
}

// predict sums up the fates of one workload's pods.
func predict(r *whatif.Result, pods []*snapshot.Pod) Prediction {
	w := pods[0].Workload
	p := Prediction{Pods: len(pods), Fewest: r.Serving[w], Replicas: len(w.Pods)}
	for _, pod := range pods {
		fate := r.Fates[pod]
		if fate.Bypassed {
			p.Bypassed++
		}
		if fate.Surged {
			p.Surged++
		} else if fate.Obstacle != "" {
			p.Obstacle = fate.Obstacle
		}
		for _, b := range pod.Covers {
			if p.Budget == "" || (r.Broke(b) && !p.Broken) {
				p.Budget, p.Desired, p.Fewest, p.Replicas, p.Broken = b.Name, b.Desired, r.Healthy[b], max(b.Expected, b.Healthy), r.Broke(b)
			}
		}
		if fate.Lost != "" {
			if p.Lost == nil {
				p.Lost = map[verdict.Cause]int{}
			}
			p.Lost[fate.Lost]++
			continue
		}
		p.Out, p.LastOutSeconds = p.Out+1, max(p.LastOutSeconds, fate.GoneAt.Round(time.Millisecond).Seconds())
		if fate.Killed {
			p.Killed++
		}
	}
	return p
}
