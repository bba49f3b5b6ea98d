package render

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/lastcall-dev/lastcall/internal/report"
	"github.com/lastcall-dev/lastcall/internal/verdict"
)

const mostSummed = 20

func (p Printer) listingPage(l report.Listing) page {
	if len(l.Reclaims) == 0 {
		return page{}
	}
	t := &table{Columns: []string{"Reclaim", "Opened", "Outcome"}, Accent: 2}
	for _, r := range l.Reclaims {
		listed := row{Cells: []string{r.Reclaim, p.date(r.OpenedAt), r.Outcome}}
		if r.Fate == verdict.FateInProgress {
			listed.Cells[2], listed.Tone = "In progress: "+r.Outcome, warn
		}
		if len(r.Verdicts) > 0 {
			listed.Details = []detail{{Label: "Pods", Text: tallies(r.Verdicts)}}
		}
		for _, w := range r.Workloads {
			listed.Details = append(listed.Details, detail{Label: "Budget", Text: servingLine(w).Text})
		}
		t.Rows = append(t.Rows, listed)
	}
	return page{Sections: []section{{Table: t}}}
}

func (p Printer) summaryPage(s report.Summary) page {
	pg := page{Title: fmt.Sprintf("%s since %s: %d of %s ended badly",
		report.Count(s.Reclaims, "reclaim"), p.date(s.Since), s.EndedBadly, report.Count(s.Pods, "pod"))}
	if s.Unknown > 0 {
		pg.Title += fmt.Sprintf(", %d unknown", s.Unknown)
	}
	if s.Bypassed > 0 {
		pg.Title += fmt.Sprintf(", %d bypassed a PDB", s.Bypassed)
	}
	add := func(heading string, rows []row, columns ...string) {
		if len(rows) == 0 {
			return
		}
		top := section{Heading: heading, Table: &table{Columns: columns, Rows: rows[:min(len(rows), mostSummed)]}}
		if more := len(rows) - mostSummed; more > 0 {
			top.Lines = []line{{fmt.Sprintf("-o json has %d more.", more), quiet}}
		}
		pg.Sections = append(pg.Sections, top)
	}
	var lost, bypassed, causes, stops []row
	for _, w := range s.Workloads {
		if w.Bypassed > 0 {
			bypassed = append(bypassed, row{Cells: []string{w.String(), fmt.Sprintf("%d of %d", w.Bypassed, w.Pods)}})
		}
		if w.EndedBadly > 0 {
			lost = append(lost, row{Cells: []string{w.String(), fmt.Sprintf("%.0fs", w.LostSeconds), fmt.Sprintf("%d of %d", w.EndedBadly, w.Pods), strconv.Itoa(w.Reclaims)}})
		}
	}
	for _, t := range s.Causes {
		causes = append(causes, row{Cells: []string{verdictName(t.Verdict, t.Cause), strconv.Itoa(t.Pods)}})
	}
	measured := slices.DeleteFunc(slices.Clone(s.Workloads), func(w *report.WorkloadSum) bool { return w.Stops == nil })
	used := func(w *report.WorkloadSum) float64 { return w.Stops.LongestSeconds / float64(max(1, w.GraceSeconds)) }
	slices.SortStableFunc(measured, func(a, b *report.WorkloadSum) int { return cmp.Compare(used(b), used(a)) })
	for _, w := range measured {
		stops = append(stops, row{Cells: []string{
			w.String(), strconv.Itoa(w.Stops.Count), seconds(w.Stops.MedianSeconds), seconds(w.Stops.LongestSeconds),
			wholeSeconds(w.GraceSeconds), fmt.Sprintf("%.0f%%", 100*used(w)),
		}})
	}
	add("Workloads by grace lost", lost, "Workload", "Grace lost", "Ended badly", "Reclaims")
	add("PDBs bypassed by the last resort", bypassed, "Workload", "Pods")
	add("Commonest causes", causes, "Cause", "Pods")
	add("Clean stops against the configured grace", stops, "Workload", "Stops", "Median", "Longest", "Grace", "Used")
	return pg
}
