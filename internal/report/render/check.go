package render

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/lastcall-dev/lastcall/internal/check"
	"github.com/lastcall-dev/lastcall/internal/report"
)

// What a check shows unless it is asked for everything.
const (
	mostNodes     = 12
	mostWorkloads = 25
	mostExplained = 5
)

var severityTones = map[check.Severity]tone{check.Error: bad, check.Warning: warn, check.Note: good, check.Fine: good}

// checkPage counts what it leaves out.
type checkPage struct {
	*check.Answer
	all                                                  bool
	nodes, faults, workloads, unexplained, notes, others int
	assumedTimes                                         bool
}

// Check writes a prediction. Without all it leaves out notes, the rest of long tables, and most commands.
func (p Printer) Check(a *check.Answer, all bool) error {
	if p.Format == JSON {
		return writeJSON(p.Out, a)
	}
	c := &checkPage{Answer: a, all: all}
	sections := append([]section{{Table: c.nodeTable()}, {Table: c.nodeFindings()}, {Table: c.workloadTable()}}, c.optionSections()...)
	sections = append(sections, section{Lines: c.footnotes()})
	return p.write(page{Title: a.Outcome, Tone: severityTones[a.Worst], Sections: sections})
}

func (c *checkPage) shown(count, most int) int {
	if c.all {
		return count
	}
	return min(count, most)
}

func (c *checkPage) nodeTable() *table {
	if len(c.Nodes) == 0 {
		return nil
	}
	t := &table{Columns: []string{"Node", "Get out", "Cloud", "Window", "Metadata", "Tracing", "Runtime", "Surge", "Shutdown"}, Accent: 1}
	for _, n := range c.Nodes[:c.shown(len(c.Nodes), mostNodes)] {
		shutdown := stateWord(n.Shutdown, wholeSeconds(n.ShutdownSeconds))
		t.Rows = append(t.Rows, row{Tone: severityTones[n.Severity], Cells: []string{
			n.Name, outOf(n.Out, n.Pods), cmp.Or(n.Cloud, notKnown), c.about(n.WindowSeconds, n.WindowAssumed),
			stateWord(n.Metadata, "ok"), stateWord(n.Tracing, "ok"), stateWord(n.Runtime, "ok"), stateWord(n.Surge, "on"), shutdown,
		}})
	}
	c.nodes = len(c.Nodes) - len(t.Rows)
	return t
}

func stateWord(s check.State, on string) string {
	switch s {
	case check.On:
		return on
	case check.Unknown:
		return notKnown
	default:
		return string(s)
	}
}

func outOf(part, whole int) string { return fmt.Sprintf("%d of %d", part, whole) }

func (c *checkPage) about(seconds float64, assumed bool) string {
	if c.assumedTimes = c.assumedTimes || assumed; assumed {
		return fmt.Sprintf("~%.0fs", seconds)
	}
	return fmt.Sprintf("%.0fs", seconds)
}

func (c *checkPage) nodeFindings() *table {
	t := &table{Columns: []string{"Finding", "Nodes"}}
	for _, f := range c.Findings[:c.shown(len(c.Findings), mostNodes)] {
		details := findingDetails(f)
		details[0].Label = "Why"
		t.Rows = append(t.Rows, row{Cells: []string{string(f.Name), some(f.Nodes)}, Tone: severityTones[f.Severity], Details: details})
	}
	if c.faults = len(c.Findings) - len(t.Rows); len(t.Rows) == 0 {
		return nil
	}
	return t
}

func (c *checkPage) workloadTable() *table {
	if len(c.Workloads) == 0 {
		return nil
	}
	t := &table{Columns: []string{"Workload", "Result", "Get out", "Last out", "Fewest serving"}, Accent: 1}
	for _, w := range c.Workloads[:c.shown(len(c.Workloads), mostWorkloads)] {
		last := notKnown
		if w.Out > 0 {
			last = c.about(w.LastOutSeconds, w.Times.StopSeenIn == "" || w.Times.StartSeenOn == 0)
		}
		r := row{Cells: []string{w.String(), resultWords[w.Severity], outOf(w.Out, w.Pods), last, fewest(w.Prediction)}, Tone: severityTones[w.Severity]}
		if c.all || len(t.Rows) < mostExplained {
			r.Details = c.workloadDetails(w)
		} else if len(w.Findings) > 0 || w.Severity == check.Error {
			if c.unexplained++; w.Severity == check.Error {
				r.Details = []detail{{Label: "Why", Text: lossStory(w)}}
			}
		}
		t.Rows = append(t.Rows, r)
	}
	c.workloads = len(c.Workloads) - len(t.Rows)
	return t
}

var resultWords = map[check.Severity]string{check.Error: "Fails", check.Warning: "Warning", check.Note: "OK", check.Fine: "OK"}

func fewest(p check.Prediction) string {
	if p.Budget == "" {
		return outOf(p.Fewest, p.Replicas)
	}
	return fmt.Sprintf("%s, budget %d", outOf(p.Fewest, p.Replicas), p.Desired)
}

func (c *checkPage) footnotes() (lines []line) {
	for _, sentence := range c.Assumed {
		lines = append(lines, line{sentence, warn})
	}
	lines = append(lines, unseenLines(c.Unseen)...)
	if c.assumedTimes {
		lines = append(lines, line{"~ rests on an assumed time. A drill measures how long pods take to stop.", quiet})
	}
	var hidden []string
	for _, part := range []struct {
		count        int
		before, noun string
	}{
		{c.nodes, "", "more node"}, {c.faults, "", "more node finding"}, {c.workloads, "", "more workload"},
		{c.unexplained, "the details of ", "workload"}, {c.notes, "", "note"}, {c.others, "the commands of ", "other option"},
	} {
		if part.count > 0 {
			hidden = append(hidden, part.before+report.Count(part.count, part.noun))
		}
	}
	if len(hidden) > 0 {
		lines = append(lines, line{"`check --all` adds " + strings.Join(hidden, ", ") + ".", quiet})
	}
	return lines
}
