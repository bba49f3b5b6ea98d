package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/lastcall-dev/lastcall/internal/listing"
	"github.com/lastcall-dev/lastcall/internal/report"
	"github.com/lastcall-dev/lastcall/internal/stuck"
)

var stateTones = map[stuck.State]tone{stuck.Stuck: bad, stuck.Unknown: warn, stuck.Leftover: warn, stuck.NotStuck: good}

// Stuck writes each chain as a tree, with what to do about it.
func (p Printer) Stuck(a *stuck.Answer) error {
	if p.Format == JSON {
		return writeJSON(p.Out, a)
	}
	sections := []section{{Table: p.findingTable(a.Findings)}, p.idleSection(a.Idle), {Heading: "What could not be seen", Lines: unseenLines(a.Unseen)}}
	pg := page{Sections: sections}
	if p.Format == HTML {
		pg.Title = "What is stuck"
	}
	return p.write(pg)
}

func (p Printer) aftermathSection(a *report.Aftermath) section {
	s := section{Heading: "What it left stuck"}
	switch {
	case a == nil:
	case a.Answer == nil:
		s.Lines = []line{{a.Unchecked, warn}}
	case len(a.Findings)+len(a.Unseen) == 0:
		s.Lines = []line{{"Nothing.", good}}
	default:
		s.Table, s.Lines = p.findingTable(a.Findings), unseenLines(a.Unseen)
	}
	return s
}

func (p Printer) ago(t time.Time) string {
	return duration.HumanDuration(max(0, p.Now.Sub(t))) + " ago"
}

func (p Printer) findingTable(findings []*stuck.Link) *table {
	if len(findings) == 0 {
		return nil
	}
	t := &table{Columns: []string{"Object", "State", "Deleted"}, Accent: 1}
	for _, alike := range foldLinks(findings) {
		top, deleted := alike[0], notKnown
		if !top.DeletedAt.IsZero() {
			deleted = p.ago(top.DeletedAt)
		}
		c := &chain{Printer: p, said: map[string]bool{}}
		c.draw(alike, "")
		t.Rows = append(t.Rows, row{Cells: []string{top.Object.String(), string(top.State), deleted}, Tone: stateTones[top.State], Details: c.details()})
	}
	return t
}

func (p Printer) idleSection(claims []stuck.IdleClaim) section {
	if len(claims) == 0 {
		return section{}
	}
	s := section{Heading: "Idle claims", Table: &table{Columns: []string{"Claim", "Size", "Class", "Last used", "Owner labels"}}}
	for _, c := range claims {
		used := "unknown"
		if !c.UnusedSince.IsZero() {
			used = p.ago(c.UnusedSince)
		}
		owners := strings.ReplaceAll(labels.Set(c.Labels).String(), ",", " ")
		s.Table.Rows = append(s.Table.Rows, row{Cells: []string{c.Object.Path(), c.Size, cmp.Or(c.Class, notKnown), used, cmp.Or(owners, notKnown)}})
	}
	if slices.ContainsFunc(claims, func(c stuck.IdleClaim) bool { return c.UnusedSince.IsZero() }) {
		s.Lines = append(s.Lines, line{"Where the age is unknown, the claim's Unused condition is missing or still False. No pod uses it now, but one may have a minute ago.", warn})
	}
	s.Lines = append(s.Lines, line{"The claims of a StatefulSet that is scaled to zero, or of a CronJob between runs, look idle too.", quiet})
	return s
}

// unseenLines gives the forbidden kinds one sentence for each place, as there may be dozens.
func unseenLines(all []*listing.Unseen) (lines []line) {
	forbidden := map[listing.Unseen][]string{}
	var sentences []string
	for _, u := range all {
		if u.Reason != listing.Forbidden {
			sentences = append(sentences, u.Error())
			continue
		}
		place := listing.Unseen{Verb: u.Verb, Namespace: u.Namespace, Reason: u.Reason}
		forbidden[place] = append(forbidden[place], u.Resource)
	}
	for place, resources := range forbidden {
		place.Resource = strings.Join(resources, ", ")
		sentences = append(sentences, place.Error())
	}
	for _, sentence := range slices.Sorted(slices.Values(sentences)) {
		lines = append(lines, line{fmt.Sprintf("Not checked: %s.", sentence), warn})
	}
	return lines
}
