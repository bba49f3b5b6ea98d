package render

import (
	"fmt"
	"strings"

	"github.com/lastcall-dev/lastcall/internal/report"
	"github.com/lastcall-dev/lastcall/internal/verdict"
	"github.com/lastcall-dev/lastcall/reclaim"
)

const notKnown = "-"

func seconds(s float64) string {
	if s > 0 && s < 0.095 {
		return fmt.Sprintf("%.0fms", s*1000)
	}
	return fmt.Sprintf("%.1fs", s)
}

func wholeSeconds(s int64) string { return fmt.Sprintf("%ds", s) }

func offset(t, origin reclaim.Time) string {
	return fmt.Sprintf("%+.1fs", t.Sub(origin.Time).Seconds())
}

func (p Printer) clock(t reclaim.Time) string { return t.In(p.Now.Location()).Format("15:04:05") }

func (p Printer) date(t reclaim.Time) string {
	return t.In(p.Now.Location()).Format("2006-01-02 15:04:05 MST")
}

func verdictName(v verdict.Verdict, cause verdict.Cause) string {
	if cause == "" {
		return string(v)
	}
	return string(v) + "/" + string(cause)
}

func toneOf(v verdict.Verdict) tone {
	switch {
	case v.Bad():
		return bad
	case v == verdict.Graceful:
		return good
	case v == verdict.Unknown || v == verdict.Running:
		return warn
	default:
		return plain
	}
}

func tallies(all []report.Tally) string {
	var parts []string
	for _, t := range all {
		parts = append(parts, fmt.Sprintf("%d %s", t.Pods, verdictName(t.Verdict, t.Cause)))
	}
	return strings.Join(parts, ", ")
}

func some(names []string) string {
	const mostNamed = 3
	if more := len(names) - mostNamed; more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:mostNamed], ", "), more)
	}
	return strings.Join(names, ", ")
}

func servingLine(s report.Serving) line {
	var owners []string
	for _, w := range s.Owners {
		owners = append(owners, w.String())
	}
	subject := some(owners)
	if s.Low == nil {
		return line{strings.TrimSpace(fmt.Sprintf("%s has no counts, as its budget %s was never computed. %s", subject, s.Budget, s.Failure)), warn}
	}
	l := line{Text: fmt.Sprintf("%s %s.", subject, s.Low)}
	if s.Broken() {
		l.Tone = bad
	}
	if s.Unnoticed > 0 {
		l.Text += fmt.Sprintf(" The API still counted %d as healthy.", s.Fewest+s.Unnoticed)
	}
	if s.ScaledDownTo != nil {
		l.Text += fmt.Sprintf(" It was scaled down to %d meanwhile.", *s.ScaledDownTo)
	}
	if len(s.CombinedWith) > 0 {
		l.Text += " That includes " + strings.Join(s.CombinedWith, ", ") + "."
	}
	return l
}
