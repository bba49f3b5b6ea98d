package render

import (
	"fmt"
	"strings"

	"github.com/lastcall-dev/lastcall/internal/check"
	"github.com/lastcall-dev/lastcall/internal/report"
	"github.com/lastcall-dev/lastcall/internal/verdict"
)

func (c *checkPage) workloadDetails(w check.Workload) (details []detail) {
	add := func(label, text string) {
		if text != "" {
			details = append(details, detail{Label: label, Text: text})
		}
	}
	if w.Severity == check.Error || c.all {
		add("Why", lossStory(w))
		add("Times", timesStory(w.Times))
		add("Surge", surgeOutlook(w))
	}
	for _, f := range w.Findings {
		if f.Severity == check.Note && !c.all {
			c.notes++
			continue
		}
		details = append(details, findingDetails(f)...)
	}
	return details
}

func findingDetails(f check.Finding) []detail {
	return append([]detail{{Label: string(f.Severity), Text: f.Why}, {Label: "Fix", Text: f.Fix}}, commandDetails(f.Commands)...)
}

func lossStory(w check.Workload) string {
	var parts []string
	for _, loss := range []struct {
		count int
		what  string
	}{
		{w.Lost[verdict.DisruptionBudget], "still held by the budget at the deadline"}, {w.Lost[verdict.StillStopping], "still stopping at the deadline"},
		{w.Bypassed, "deleted past the PDB by the last resort"},
		{w.Lost[verdict.NotDrained], "never evicted"}, {w.Killed, "killed at the end of the grace period"},
	} {
		if loss.count > 0 {
			parts = append(parts, report.Count(loss.count, "pod")+" "+loss.what)
		}
	}
	if len(parts) == 0 && w.Broken {
		parts = []string{"the budget " + w.Budget + " is broken"}
	}
	if len(parts) == 0 {
		return ""
	}
	return fmt.Sprintf("Reclaiming %s: %s.", some(w.Nodes), strings.Join(parts, ", "))
}

func timesStory(t check.Times) string {
	start, stop := "assumed", "assumed: all its grace"
	if t.StartSeenOn > 0 {
		start = "seen on " + report.Count(t.StartSeenOn, "pod")
	}
	if t.StopSeenIn != "" {
		stop = "seen in " + t.StopSeenIn
	}
	return fmt.Sprintf("Starts in %.0f s (%s), stops in %.0f s (%s).", t.StartSeconds, start, t.StopSeconds, stop)
}

// surgeOutlook tells what the other setting would change.
func surgeOutlook(w check.Workload) string {
	other, lead := w.WithSurge, "With it (deploy/policy.yaml)"
	switch {
	case w.Surged > 0:
		other, lead = w.WithoutSurge, "Without it"
	case other.Surged == 0 && other.Obstacle != "":
		return "It cannot help: " + other.Obstacle + "."
	case other.Surged == 0:
		return ""
	}
	by := ""
	if other.Out > 0 {
		by = fmt.Sprintf(" by %.0f s", other.LastOutSeconds)
	}
	return fmt.Sprintf("%s, %s get out%s, and %d keep serving.", lead, outOf(other.Out, other.Pods), by, other.Fewest)
}

func (c *checkPage) optionSections() (sections []section) {
	for _, w := range c.Workloads[:c.shown(len(c.Workloads), mostExplained)] {
		if len(w.Options) == 0 {
			continue
		}
		s := section{Heading: fmt.Sprintf("Options for %s to keep %d serving", w.Workload, w.Desired), Table: c.optionTable(w.Options)}
		switch first := w.Options[0]; {
		case first.CPU == 0 && first.MemoryGiB == 0:
			s.Lines = []line{{"Its pods request no CPU or memory, so their cost is not known.", warn}}
		case first.Monthly == nil && len(sections) == 0:
			s.Lines = []line{{"For the cost a month, give --on-demand-price and --spot-price.", quiet}}
		}
		sections = append(sections, s)
	}
	return sections
}

func (c *checkPage) optionTable(options []check.Option) *table {
	t := &table{Columns: []string{"Option", "Holds", "CPU", "Memory", "A month"}, Accent: 1}
	if options[0].Monthly == nil {
		t.Columns = t.Columns[:4]
	}
	for _, o := range options {
		r := row{Cells: []string{optionName(o), "no", fmt.Sprintf("%.4g", o.CPU), fmt.Sprintf("%.4g GiB", o.MemoryGiB)}, Tone: bad}
		if o.Holds {
			r.Cells[1], r.Tone = "yes", good
		}
		if o.Monthly != nil {
			r.Cells = append(r.Cells, fmt.Sprintf("%+.2f", *o.Monthly))
		}
		whole := c.all || o.Recommended
		if o.Caveat != "" && (whole || o.Way == check.Move && o.Caveat != options[0].Caveat) {
			r.Details = []detail{{Label: "Note", Text: o.Caveat}}
		}
		if whole {
			r.Details = append(r.Details, commandDetails(o.Commands)...)
		} else if len(o.Commands) > 0 {
			c.others++
		}
		t.Rows = append(t.Rows, r)
	}
	return t
}

func optionName(o check.Option) string {
	name := map[check.Way]string{
		check.Move: fmt.Sprintf("Move %d to on-demand", o.Replicas), check.Pin: fmt.Sprintf("Pin all to on-demand, moving %d", o.Replicas),
		check.Spread: "Spread evenly over nodes", check.Spare: "Add " + report.Count(o.Replicas, "spare replica"),
	}[o.Way]
	if o.Recommended {
		name += " (recommended)"
	}
	return name
}
