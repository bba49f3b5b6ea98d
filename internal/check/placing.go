package check

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lastcall-dev/lastcall/drain"
	"github.com/lastcall-dev/lastcall/internal/check/room"
	"github.com/lastcall-dev/lastcall/internal/kube"
	"github.com/lastcall-dev/lastcall/internal/report"
)

func (s *subject) budgetNeverOpens() *Finding {
	f := &Finding{Name: BudgetNeverOpens, Severity: Warning}
	switch b := s.budget(); {
	case len(s.sample.Covers) > 1:
		var names []string
		for _, b := range s.sample.Covers {
			names = append(names, b.Name)
		}
		f.Why = fmt.Sprintf("The budgets %s all select it, and the API evicts no pod that has more than one.", strings.Join(names, ", "))
		f.Fix = "Delete all but one, or narrow their selectors."
	case b == nil || b.Slack() > 0:
		return nil
	case b.Failure != "" || b.Expected == 0:
		f.Why = strings.TrimSpace(fmt.Sprintf("Its budget %s cannot be counted, so it allows nothing. %s", b.Name, b.Failure))
		f.Fix = "Give it a whole number as minAvailable, the only rule that needs no controller with a scale."
	default:
		f.Why = fmt.Sprintf("Its budget %s (%s) allows no eviction even with all %d healthy.", b.Name, b.Rule(), max(b.Healthy, b.Expected))
		f.Fix, f.Commands = "Let one pod go at a time.", []string{s.setRule(b, budgetPatch{MaxUnavailable: new(1)})}
		if b.Expected == 1 && s.replicated() && s.replicas() == 1 && !s.runsAlone() {
			f.Fix = "If it can run twice, add a second replica, and ask for one."
			f.Commands = []string{s.scale(s.Name, 2), s.setRule(b, budgetPatch{MinAvailable: new(1)})}
		}
		if now := s.worst.now; now.Surged > 0 && !now.fails() {
			f.Severity, f.Why = Note, f.Why+" Only surge gets it out."
		}
	}
	return f
}

func (s *subject) findLastResort() *Finding {
	now := s.worst.now
	if now.Bypassed == 0 {
		return nil
	}
	return &Finding{
		Name: LastResort, Severity: Warning,
		Why: fmt.Sprintf("The last resort would delete %s past the PDB %s, which leaves %d serving.", report.Count(now.Bypassed, "pod"), now.Budget, now.Fewest),
		Fix: "Make room in the PDB. With the annotation " + kube.LastResortAnnotation + `: "false" the pods serve until the deadline, and then die unsignalled.`,
	}
}

func (s *subject) crowded() *Finding {
	fullest := s.shares[0]
	count := len(fullest.pods)
	f := &Finding{Name: Crowded, Severity: Warning, Fix: "Spread them over more nodes.", Commands: s.spread()}
	switch b := s.budget(); {
	case count < 2:
		return nil
	case b != nil && b.Slack() > 0 && count > b.Slack():
		f.Why = fmt.Sprintf("%s holds %d replicas, and the budget %s lets only %d go at a time.", fullest.node.Name, count, b.Name, b.Slack())
	case s.replicated() && count == len(s.Pods) && (b == nil || b.Healthy <= s.Serving):
		f.Why = fmt.Sprintf("%s holds all %d replicas.", fullest.node.Name, count)
	default:
		return nil
	}
	if s.worst.now.Broken && s.advisable() {
		f.Fix, f.Commands = "See the options below.", nil
	}
	return f
}

func (s *subject) loneReplica() *Finding {
	if s.Kind == "Pod" {
		return &Finding{Name: LoneReplica, Severity: Warning, Why: "It has no controller, so nothing replaces it.", Fix: "Run it from a Deployment or a Job."}
	}
	if !s.replicated() || s.replicas() != 1 || len(s.sample.Covers) > 0 || s.budgetsUnseen() {
		return nil
	}
	f := &Finding{
		Name: LoneReplica, Severity: Warning, Fix: "Add a budget, so that surge starts the replacement first.",
		Why: fmt.Sprintf("It has one replica and no budget, so it is down for the %s that a replacement takes.", span(s.Start.Takes)),
	}
	if s.runsAlone() {
		f.Fix = "Run it on on-demand nodes. It is set up to run alone, so a budget would only hold it until the power goes."
		return f
	}
	if !s.shares[0].Surge || drain.SurgeObstacle(s.sample.Pod.Pod, s.sample.Around) != "" {
		f.Fix, f.Commands = "If it can run twice, add a second replica and a budget.", []string{s.scale(s.Name, 2)}
	}
	if selector := s.selector(); selector != nil {
		create := s.Kubectl("create", "pdb", s.Name, "-n", s.Namespace, "--min-available=1", "--selector="+metav1.FormatLabelSelector(selector))
		f.Commands = append(f.Commands, create)
	}
	return f
}

var lacks = map[room.Lack]struct{ why, fix string }{
	room.LackNodes:    {"no node that is left meets its selectors and tolerations", "Add such a node, or widen its nodeSelector, affinity or tolerations."},
	room.LackCapacity: {"no node that is left has its requests free", "Keep that much free on other nodes."},
	room.LackApart:    {"its anti-affinity or host port rules out each node with room", "Add a node, or make the anti-affinity preferred."},
	room.LackSkew: {
		"its topology spread rules out each node with room",
		"Set nodeTaintsPolicy and nodeAffinityPolicy to Honor, so that only nodes that can take the pod count, or whenUnsatisfiable: ScheduleAnyway.",
	},
}

func (s *subject) noRoom() *Finding {
	t := slices.MaxFunc(s.trials, func(a, b trial) int { return a.unplaced - b.unplaced })
	if t.unplaced == 0 {
		return nil
	}
	f := &Finding{
		Name: NoRoom, Severity: Warning, Fix: lacks[t.lack].fix,
		Why: fmt.Sprintf("%s would stay Pending: %s.", report.Count(t.unplaced, "replacement"), lacks[t.lack].why),
	}
	if s.NewNode > 0 {
		f.Severity, f.Why = Note, fmt.Sprintf("%s would wait %s for a new node: %s.", report.Count(t.unplaced, "replacement"), span(s.NewNode), lacks[t.lack].why)
	} else {
		f.Fix += " If an autoscaler adds nodes, give its delay with --new-node."
	}
	return f
}

func (s *subject) runsTwice() *Finding {
	t := slices.MaxFunc(s.trials, func(a, b trial) int { return a.with.Surged - b.with.Surged })
	if t.with.Surged == 0 {
		return nil
	}
	f := &Finding{
		Name: RunsTwice, Severity: Note, Fix: "If an extra copy is not safe, opt out.",
		Why:      fmt.Sprintf("Surge would run %s beside its %s.", report.Count(t.with.Surged, "extra pod"), report.Count(s.replicas(), "replica")),
		Commands: s.annotate(kube.SurgeAnnotation, "false"),
	}
	// A lone replica is the likeliest to count on being alone.
	if t.now.Surged > 0 && s.replicas() == 1 {
		f.Severity = Warning
	}
	return f
}
