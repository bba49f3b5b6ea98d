package render

import (
	"fmt"
	"strings"

	"github.com/lastcall-dev/lastcall/internal/report"
	"github.com/lastcall-dev/lastcall/internal/verdict"
	"github.com/lastcall-dev/lastcall/reclaim"
)

const labelAudit = "Audit"

// podDetails is empty for a pod that stopped cleanly at the first request.
func podDetails(r *report.Report, pod verdict.Pod) []detail {
	var details []detail
	add := func(label, text string) {
		if text != "" {
			details = append(details, detail{Label: label, Text: text})
		}
	}
	if pod.Verdict != verdict.Graceful && pod.Verdict != verdict.Survived && pod.Verdict != verdict.NotRunning || pod.Inferred {
		why := explanation(pod.Finding)
		if len(pod.Containers) > 1 {
			why = "Container " + pod.Containers[0].Name + ": " + why
		}
		add("Why", why)
	}
	if pod.LostSeconds > 0 {
		add("Lost", fmt.Sprintf("%.0fs of its %ds grace period.", pod.LostSeconds, pod.GraceSeconds))
	}
	if pod.Verdict == verdict.SignalIgnored || pod.Verdict == verdict.WrapperExitedEarly || pod.Cause == verdict.Supervisor {
		if tree := processTree(pod.Containers[0].Facts); tree != nil {
			details = append(details, detail{Label: "Tree", Tree: tree})
		}
	}
	add("Budget", budgetStory(pod.Budget))
	add("Surge", surgeStory(pod.Surge))
	add("Race", raceStory(pod.Race))
	for _, note := range pod.Notes {
		add("Note", note)
	}
	for _, request := range r.Audit.About(pod.Namespace, pod.Name) {
		if !request.Cleanup() {
			add(labelAudit, requestStory(request))
		}
	}
	add("Fix", fixStory(pod.Fix))
	for _, c := range pod.Containers {
		if c.Verdict.Bad() && (c.Verdict != pod.Verdict || c.Cause != pod.Cause) {
			add("Also", fmt.Sprintf("Container %s, %s: %s", c.Name, verdictName(c.Verdict, c.Cause), explanation(c.Finding)))
			add("Fix", fixStory(c.Fix))
		}
	}
	return details
}

func explanation(f verdict.Finding) string {
	sentences := []string{f.Why}
	if f.Inferred {
		sentences = append(sentences, "This is inferred, not observed.")
	}
	for _, cause := range f.AlsoFits {
		sentences = append(sentences, fmt.Sprintf("%s fits too.", cause))
	}
	return strings.Join(sentences, " ")
}

func budgetStory(b verdict.BudgetAnswer) string {
	if b.Refusals == 0 {
		return ""
	}
	refused := strings.TrimSpace(strings.Join(b.Names, " and ") + " refused " + report.Count(b.Refusals, "time"))
	if b.State == verdict.BudgetAllowed {
		return fmt.Sprintf("%s, then allowed it after %s.", refused, seconds(b.WaitedSeconds))
	}
	return fmt.Sprintf("%s in %s.", refused, seconds(b.WaitedSeconds))
}

func surgeStory(s *reclaim.Surge) string {
	switch {
	case s == nil:
		return ""
	case s.ReleasedAt.IsZero():
		return "Not surged: " + strings.TrimSuffix(s.Obstacle, ".") + "."
	default:
		return "It was released from its ReplicaSet and kept serving, so that its replacement could start first."
	}
}

func raceStory(r *verdict.Race) string {
	switch {
	case r == nil:
		return ""
	case r.LeadSeconds == nil:
		return "The node's shutdown reached it, and no eviction did."
	case r.First == verdict.PathEviction:
		return fmt.Sprintf("The eviction reached it %s before the node's shutdown.", seconds(*r.LeadSeconds))
	default:
		return fmt.Sprintf("The node's shutdown reached it %s before the eviction.", seconds(*r.LeadSeconds))
	}
}

func fixStory(f *verdict.Fix) string {
	if f == nil {
		return ""
	}
	return fmt.Sprintf("%s, %s: %s -> %s", f.Object, f.Field, f.Value, f.Proposed)
}
