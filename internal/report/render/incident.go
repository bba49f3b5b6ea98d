package render

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lastcall-dev/lastcall/internal/report"
	"github.com/lastcall-dev/lastcall/internal/verdict"
	"github.com/lastcall-dev/lastcall/reclaim"
)

// lateNotice is more of the window than polling and rounding can lose.
const lateNotice = 5 * time.Second

// mostLanesFirst is the tallest timeline that leaves the verdicts under it in sight.
const mostLanesFirst = 25

func (p Printer) reportPage(r *report.Report) page {
	sections := []section{servingSection(r), podSection(r), p.chainSection(r), p.recoverySection(r), p.auditSection(r), p.limitsSection(r), p.aftermathSection(r.Stuck)}
	if p.Format == HTML {
		drawn, place := newTimeline(r), 1
		if drawn != nil && len(drawn.Lanes) > mostLanesFirst {
			place = 3
		}
		sections = slices.Insert(sections, place, section{Heading: "Timeline", Timeline: drawn})
	}
	return page{Title: r.Outcome, Tone: outcomeTone(r), Lead: p.lead(r), Sections: sections}
}

func outcomeTone(r *report.Report) tone {
	switch {
	case r.PodsLeftOut > 0:
		return plain
	case slices.ContainsFunc(r.Pods, func(p verdict.Pod) bool {
		return (p.Verdict.Bad() || p.Budget.State == verdict.BudgetBypassed) && !p.BelongsToNode()
	}):
		return bad
	case slices.ContainsFunc(r.Pods, func(p verdict.Pod) bool { return p.Verdict != verdict.Graceful && !p.BelongsToNode() }):
		return plain
	default:
		return good
	}
}

func (p Printer) lead(r *report.Report) []line {
	m := r.Machine
	identity := slices.DeleteFunc([]string{m.Name, m.Instance, m.InstanceType, m.Zone, p.date(r.OpenedAt)}, func(s string) bool { return s == "" })
	lines := []line{{Text: strings.Join(identity, ", ")}, {Text: triggerSentence(r) + " " + p.Status(r)}}
	// An assumed deadline cannot show that the notice was late.
	if n := r.Notice; n != nil && n.Assumed == "" {
		window, left := time.Duration(n.WindowSeconds)*time.Second, n.Deadline.Sub(n.SeenAt.Time)
		if left < 0 {
			lines = append(lines, line{fmt.Sprintf("The notice came %.0fs late: its time had passed %.0fs before.", (window - left).Seconds(), -left.Seconds()), warn})
		} else if window-left > lateNotice {
			lines = append(lines, line{fmt.Sprintf("The notice came %.0fs late: it left %.0fs of the usual %ds.", (window - left).Seconds(), left.Seconds(), n.WindowSeconds), warn})
		}
	}
	if r.Snapshot {
		advice := "save it again"
		if slices.ContainsFunc(r.Pods, func(p verdict.Pod) bool { return p.Verdict == verdict.LostWithNode && !p.BelongsToNode() }) {
			advice = "the pods shown as lost may have stopped since, so " + advice
		}
		lines = append(lines, line{fmt.Sprintf("The file ends at %s. If it was saved during the reclaim, %s.", p.clock(r.LastSeenAt), advice), warn})
	} else if r.Fate == verdict.FateInProgress && !r.AgentAbsent && r.Overdue(p.Now) {
		lines = append(lines, line{fmt.Sprintf("The agent has written nothing for %.0fs, so the node may be down already.", r.Silence(p.Now).Seconds()), warn})
	}
	return lines
}

func triggerSentence(r *report.Report) string {
	var sentence string
	switch {
	case r.Notice.IsDrill():
		sentence = fmt.Sprintf("A drill of %ds, with no notice from the cloud.", r.Notice.WindowSeconds)
	case r.Notice != nil:
		sentence = fmt.Sprintf("Notice from %s to %s.", r.Notice.Provider, r.Notice.Action)
	case r.Trigger == reclaim.TriggerNodeDeleted:
		sentence = "The Node was deleted with no notice."
	default:
		sentence = "The node shut down with no notice."
	}
	if r.Mode != reclaim.ModeDrain && r.Mode != "" {
		sentence += fmt.Sprintf(" lastcall was in %s mode.", r.Mode)
	}
	return sentence
}

// Status is a sentence on where a reclaim stands, with the countdown while there is one.
func (p Printer) Status(r *report.Report) string {
	left, counting := r.TimeLeft(p.Now)
	switch {
	case r.AgentAbsent:
		return p.describeAgentAbsence(r)
	case r.Fate == verdict.FateDied:
		return fmt.Sprintf("The node was last heard from at %s.", p.formatTimeInReclaim(r, r.NodeLastAliveAt))
	case r.End != nil && r.End.Reason == reclaim.EndSuperseded:
		return "A real reclaim took over."
	case r.End != nil && r.End.Reason == reclaim.EndAbandoned:
		return "The node's next record has the rest."
	case r.Fate == verdict.FateSurvived:
		return "The node survived."
	case !counting:
		return "In progress."
	case left >= 0:
		return fmt.Sprintf("In progress: %s left.", left.Truncate(time.Second))
	default:
		return fmt.Sprintf("In progress: the deadline passed %s ago.", -left.Truncate(time.Second))
	}
}

func (p Printer) formatTimeInReclaim(r *report.Report, t reclaim.Time) string {
	return fmt.Sprintf("%s, %.0fs in", p.clock(t), t.Sub(r.OpenedAt.Time).Seconds())
}

func (p Printer) describeAgentAbsence(r *report.Report) string {
	recordEnd := fmt.Sprintf("The agent's record ends at %s", p.formatTimeInReclaim(r, r.LastSeenAt))
	switch {
	case r.Fate == verdict.FateSurvived:
		return recordEnd + ", but the node survived."
	case r.Fate == verdict.FateInProgress:
		return recordEnd + ", but the node is still alive. Check its agent."
	case r.NodeLastAliveAt.After(r.LastSeenAt.Time):
		return fmt.Sprintf("%s, but the node lived until %s.", recordEnd, p.formatTimeInReclaim(r, r.NodeLastAliveAt))
	default:
		return recordEnd + ", before the deadline. The node may have outlived the agent."
	}
}

func servingSection(r *report.Report) section {
	const mostUnbroken = 3
	var s section
	for i, w := range r.Workloads {
		rest := r.Workloads[i:]
		if i >= mostUnbroken && len(rest) > 1 && !slices.ContainsFunc(rest, func(w report.Serving) bool { return w.Low == nil || w.Broken() }) {
			s.Lines = append(s.Lines, line{fmt.Sprintf("%d more stayed within their budgets.", len(rest)), quiet})
			break
		}
		s.Lines = append(s.Lines, servingLine(w))
	}
	if r.AgentAbsent && len(s.Lines) > 0 {
		s.Lines = append(s.Lines, line{"These counts end with the record.", warn})
	}
	return s
}

func (p Printer) chainSection(r *report.Report) section {
	if len(r.Chain) == 0 {
		return section{}
	}
	t := &table{Columns: []string{"Time", "After", "Step", "Who decided, and what"}, Accent: 2}
	for _, s := range r.Chain {
		what := s.By + ": " + s.What
		if !s.LastAt.IsZero() && s.LastAt.Sub(s.At.Time) >= time.Second {
			what += ", the last at " + offset(s.LastAt, r.OpenedAt)
		}
		step := row{Cells: []string{p.clock(s.At), offset(s.At, r.OpenedAt), string(s.Kind), what}}
		if s.Kind == report.StepKill {
			step.Tone = bad
		}
		t.Rows = append(t.Rows, step)
	}
	return section{Heading: "What happened", Table: t}
}

var gapWords = map[reclaim.Source]string{
	reclaim.SourceKernel:   "No signal times from the kernel",
	reclaim.SourceRuntime:  "Nothing from the container runtime",
	reclaim.SourceAPI:      "Nothing from the API server",
	reclaim.SourceLogind:   "No word of a shutdown from logind",
	reclaim.SourceMetadata: "Nothing from the metadata service",
	reclaim.SourceAgent:    "No agent was running",
	reclaim.SourceEvents:   "No Events from the kubelet",
	reclaim.SourceCordon:   "The Node could not be cordoned",
}

func (p Printer) limitsSection(r *report.Report) section {
	s := section{Heading: "What the record lacks"}
	for _, gap := range r.Gaps {
		what, known := gapWords[gap.Source]
		if !known {
			what = "Nothing from " + string(gap.Source)
		}
		when := "from " + p.clock(gap.From) + " on"
		if !gap.Until.IsZero() {
			when = "from " + p.clock(gap.From) + " to " + p.clock(gap.Until)
		} else if !gap.From.After(r.OpenedAt.Time) {
			when = "throughout"
		}
		s.Lines = append(s.Lines, line{Text: fmt.Sprintf("%s %s: %s", what, when, gap.Reason)})
	}
	if len(r.Dropped) > 0 {
		s.Lines = append(s.Lines, line{Text: "Left out to fit the size limit: " + strings.Join(r.Dropped, "; ") + "."})
	}
	if r.Notice.ClockAhead().Abs() > lateNotice {
		s.Lines = append(s.Lines, line{Text: fmt.Sprintf("Times of day are by the node's clock, which was %+ds from the cloud's.", r.Notice.ClockAheadSeconds)})
	}
	return s
}
