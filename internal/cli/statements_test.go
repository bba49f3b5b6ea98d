package cli

import (
	"testing"

	"github.com/lastcall-dev/lastcall/reclaim"
)

// The first release wrote this record on the lab. Its agent was replaced at +32 s, and its node lived to +100 s.
func TestAStoredRecordWhoseAgentWasReplacedBlamesNothing(t *testing.T) {
	out := run(t, "", "report", "-f", "testdata/agent-rollout.json").ok(t)
	contains(t, out, "0 of 3 pods stopped cleanly, 3 unknown", "The node may have outlived the agent")
	lacks(t, out, "went silent", "LostWithNode", "spec.minAvailable")
}

func TestAScaleDownIsNotAFall(t *testing.T) {
	type sample struct {
		at                         float64
		healthy, desired, expected int32
	}
	for name, c := range map[string]struct {
		rule     string
		history  []sample
		expected string
	}{
		"to zero under minAvailable": {
			"minAvailable: 2", []sample{{0, 3, 2, 3}, {1, 2, 2, 4}, {9, 3, 2, 3}, {40, 0, 2, 3}, {45, 0, 2, 0}},
			"fell to 2 of 3, budget 2. It was scaled down to 0 meanwhile.",
		},
		"to zero after a replacement that the PDB counted together with the eviction": {
			"minAvailable: 2", []sample{{0, 3, 2, 3}, {1, 3, 2, 4}, {9, 3, 2, 3}, {40, 0, 2, 3}, {45, 0, 2, 0}},
			"3 of 3, budget 2. It was scaled down to 0 meanwhile.",
		},
		"to one under maxUnavailable": {
			"maxUnavailable: 1", []sample{{0, 3, 2, 3}, {1, 2, 2, 3}, {9, 3, 2, 3}, {40, 1, 0, 1}},
			"fell to 2 of 3, budget 2. It was scaled down to 1 meanwhile.",
		},
		"a real fall after a scale-down": {
			"maxUnavailable: 1", []sample{{0, 6, 5, 6}, {1, 5, 5, 6}, {9, 6, 5, 6}, {40, 4, 3, 4}, {50, 1, 3, 4}},
			"fell to 1 of 4, budget 3. It was scaled down to 4 meanwhile.",
		},
		"a replacement that a quota refuses": {
			"minAvailable: 2", []sample{{0, 3, 2, 3}, {1, 2, 2, 3}, {5, 2, 2, 2}}, "fell to 2 of 3, budget 2. POD",
		},
		"pods that fail on another node": {
			"minAvailable: 2", []sample{{0, 3, 2, 3}, {1, 2, 2, 4}, {9, 3, 2, 3}, {40, 0, 2, 3}}, "fell to 0 of 3, budget 2. POD",
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStory("a", lastYear)
			s.budget(s.apiPods(1))
			s.stopCleanly(s.Pods[0], 0.9, 1)
			s.Budgets[0].Rule = c.rule
			for _, h := range c.history {
				s.Budgets[0].History = append(s.Budgets[0].History, reclaim.BudgetSample{At: s.at(h.at), Healthy: h.healthy, Desired: h.desired, Expected: h.expected})
			}
			contains(t, reportOn(t, s), c.expected)
		})
	}
}
