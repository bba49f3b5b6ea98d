// Package check predicts how each workload would fare in a reclaim, and says what to change.
// It does no I/O: the same snapshot gives the same answer.
package check

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/lastcall-dev/lastcall/internal/check/room"
	"github.com/lastcall-dev/lastcall/internal/check/snapshot"
	"github.com/lastcall-dev/lastcall/internal/report"
	"github.com/lastcall-dev/lastcall/internal/shell"
)

// Question is a what-if. No field must be set.
type Question struct {
	// Node is empty for every spot node.
	Node string
	// Window is zero for each cloud's own.
	Window time.Duration
	// AtOnce is how many nodes go together.
	AtOnce int
	// NewNode is how long an autoscaler takes to add a node, and zero if there is none.
	NewNode time.Duration
	// Spot is nil for the labels that the clouds and Karpenter set.
	Spot   *SpotLabel
	Filter report.Filter
	Prices *Prices
	shell.Target
}

type checker struct {
	Question
	cluster   *snapshot.Cluster
	room      *room.Map
	sites     map[*snapshot.Node]*site
	workloads map[report.Workload]*snapshot.Workload
	assumed   []string
	// labelsInUse are the spot labels that mark some node.
	labelsInUse []SpotLabel
}

// Ask answers the question. An error means that it names something that the cluster does not have.
func Ask(cluster *snapshot.Cluster, q Question) (*Answer, error) {
	q.AtOnce = max(1, q.AtOnce)
	c := &checker{
		Question: q, cluster: cluster, room: room.New(cluster.Nodes),
		sites: map[*snapshot.Node]*site{}, workloads: map[report.Workload]*snapshot.Workload{},
	}
	c.labelsInUse = slices.DeleteFunc(slices.Clone(c.spotLabels()), func(l SpotLabel) bool { return !slices.ContainsFunc(cluster.Nodes, l.marks) })
	nodes, err := c.chooseNodes()
	if err != nil {
		return nil, err
	}
	for _, node := range nodes {
		c.sites[node] = c.siteOf(node)
	}
	subjects, err := c.chooseSubjects()
	if err != nil {
		return nil, err
	}
	c.simulate(subjects)

	a := &Answer{AtOnce: q.AtOnce, Unseen: cluster.Unseen, Workloads: []Workload{}, Budgets: budgetsOf(subjects)}
	a.Nodes, a.Findings = c.describeNodes(nodes)
	for _, s := range subjects {
		a.Workloads = append(a.Workloads, s.describe())
	}
	slices.SortStableFunc(a.Workloads, func(x, y Workload) int {
		return cmp.Or(Compare(x.Severity, y.Severity), comparePredictions(x.Prediction, y.Prediction))
	})
	if a.Worst = worstOf(Fine, a.Findings); len(a.Workloads) > 0 {
		a.Worst = worstOf(a.Workloads[0].Severity, a.Findings)
	}
	c.assumeUnseen(a)
	a.Outcome, a.Assumed = c.outcome(a), c.assumed
	return a, nil
}

func (c *checker) assume(sentence string) {
	if !slices.Contains(c.assumed, sentence) {
		c.assumed = append(c.assumed, sentence)
	}
}

func (c *checker) assumeUnseen(a *Answer) {
	a.Incomplete = c.budgetsUnseen() || (c.cluster.PodsPartial && c.Filter.Namespace == "")
	if c.cluster.PodsPartial {
		c.assume("Only the pods of one namespace were checked: that of -n, or of your context.")
	}
	if c.cluster.OwnersUnseen {
		c.assume("Deployments or ReplicaSets cannot be read, so no pod is taken to be surged.")
	}
	if c.roomUnseen() {
		c.assume("Not all nodes and pods can be read, so every replacement is taken to find room.")
	}
	// Where no agent has ever run, the lack of Reclaims goes without saying.
	if c.cluster.NoHistory != "" && len(a.Workloads) > 0 && (c.cluster.PodsPartial || slices.ContainsFunc(c.cluster.Nodes, hasAgent)) {
		c.assume("No stop time is known, as " + c.cluster.NoHistory + ".")
	}
}

// budgetsUnseen reports whether a workload in question may have a budget that is not known.
func (c *checker) budgetsUnseen() bool {
	return c.cluster.BudgetsUnseen || c.cluster.BudgetsPartial && !c.cluster.PodsPartial && c.Filter.Namespace == ""
}

func (c *checker) roomUnseen() bool { return c.cluster.NodesUnseen || c.cluster.PodsPartial }

func hasAgent(node *snapshot.Node) bool { return node.AgentPod != nil }

func (c *checker) outcome(a *Answer) string {
	event := "a reclaim of any one spot node"
	switch {
	case len(c.sites) == 0:
		return "There is no spot node"
	case c.Node != "":
		event = "a reclaim of " + c.Node
	case c.AtOnce > 1:
		event = fmt.Sprintf("a reclaim of %d spot nodes at once", c.AtOnce)
	}
	failing, unguarded := 0, 0
	for _, w := range a.Workloads {
		if w.Severity == Error {
			failing++
		}
	}
	for _, f := range a.Findings {
		if f.Name == NoAgent {
			unguarded += len(f.Nodes)
		}
	}
	all := report.Count(len(a.Workloads), "workload")
	sentence := fmt.Sprintf("%d of %s would survive %s", len(a.Workloads), all, event)
	switch {
	case len(a.Workloads) == 0:
		sentence = "No workload would be hit by " + event
	case failing > 0:
		sentence = fmt.Sprintf("%d of %s would not survive %s", failing, all, event)
	}
	if unguarded > 0 {
		return fmt.Sprintf("No agent would drain %s. With one, %s", report.Count(unguarded, "node"), lowerFirst(sentence))
	}
	return sentence
}

func budgetsOf(subjects []*subject) (budgets []Budget) {
	seen := map[*snapshot.Budget]bool{}
	for _, s := range subjects {
		for _, b := range s.sample.Covers {
			if !seen[b] {
				seen[b], budgets = true, append(budgets, Budget{b.Namespace, b.Name, b.Rule(), b.Healthy, b.Desired, b.Expected, b.Allowed(b.Healthy)})
			}
		}
	}
	return budgets
}
