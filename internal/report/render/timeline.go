package render

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/lastcall-dev/lastcall/internal/report"
	"github.com/lastcall-dev/lastcall/internal/verdict"
	"github.com/lastcall-dev/lastcall/reclaim"
)

// timeline has a lane for each container. Positions are percentages of the axis.
type timeline struct {
	Ticks, Marks []shape
	Lanes        []lane

	from   time.Time
	length time.Duration
}

type lane struct {
	Pod, Container, Verdict, Why string
	Tone                         tone
	Bars                         []shape
	End                          *shape
}

type shape struct {
	Class, Title string
	Left, Width  float64
}

func newTimeline(r *report.Report) *timeline {
	t := &timeline{}
	t.from, t.length = axis(r)
	step := tickStep(t.length)
	for at := r.OpenedAt.Add(-r.OpenedAt.Sub(t.from).Truncate(step)); at.Sub(t.from) <= t.length; at = at.Add(step) {
		t.Ticks = append(t.Ticks, shape{Title: fmt.Sprintf("%.0fs", at.Sub(r.OpenedAt.Time).Seconds()), Left: t.place(at)})
	}
	mark := func(class, name string, at reclaim.Time) {
		if !at.IsZero() && at.Sub(t.from) <= t.length {
			t.Marks = append(t.Marks, shape{Class: class, Title: name + " " + offset(at, r.OpenedAt), Left: t.place(at.Time)})
		}
	}
	if r.Notice != nil {
		mark("deadline", "deadline", r.Notice.Deadline)
	}
	if r.Shutdown != nil {
		mark("event", "shutdown", r.Shutdown.At)
	}
	mark("event", "Node deleted", r.NodeDeletedAt)
	if r.Fate != verdict.FateSurvived {
		mark("event", "last word", r.LastSeenAt)
	}
	for _, p := range r.Pods {
		for _, c := range p.Containers {
			t.Lanes = append(t.Lanes, t.lane(r, p, c))
		}
	}
	if len(t.Lanes) == 0 {
		return nil
	}
	return t
}

// axis covers what happened, and lost grace as far as that leaves the rest readable.
func axis(r *report.Report) (from time.Time, length time.Duration) {
	happened := []time.Time{r.OpenedAt.Time, r.OpenedAt.Add(10 * time.Second)}
	if r.Notice != nil && r.Notice.Deadline.After(r.OpenedAt.Time) {
		happened = append(happened, r.Notice.Deadline.Time)
	}
	if r.Fate != verdict.FateSurvived {
		happened = append(happened, r.LastSeenAt.Time)
	}
	var owed time.Time
	for _, p := range r.Pods {
		for _, c := range p.Containers {
			for _, at := range []reclaim.Time{c.SignalledAt, c.KilledAt, c.ExitedAt} {
				if at.After(r.OpenedAt.Add(-time.Minute)) {
					happened = append(happened, at.Time)
				}
			}
			if _, until := lostGrace(r, c); c.LostSeconds > 0 && until.After(owed) && !report.Background(p) {
				owed = until
			}
		}
	}
	from = slices.MinFunc(happened, time.Time.Compare)
	length = min(slices.MaxFunc(happened, time.Time.Compare).Sub(from), 24*time.Hour)
	length = max(length, min(owed.Sub(from), 3*length))
	return from, length + length/50
}

func tickStep(length time.Duration) time.Duration {
	for _, seconds := range []time.Duration{2, 5, 10, 15, 30, 60, 120, 300, 600} {
		if step := seconds * time.Second; length <= 10*step {
			return step
		}
	}
	return (length / 8).Truncate(time.Minute)
}

func (t *timeline) place(at time.Time) float64 {
	return math.Round(min(1, max(0, float64(at.Sub(t.from))/float64(t.length)))*1e4) / 100
}

func endOf(r *report.Report, c verdict.Container) reclaim.Time {
	return cmp.Or(c.KilledAt, c.ExitedAt, r.LastSeenAt)
}

// lostGrace is after the end, unless it was spent before: on a hook, or with the application deaf to the signal.
func lostGrace(r *report.Report, c verdict.Container) (from, until time.Time) {
	from = endOf(r, c).Time
	if c.Verdict == verdict.SignalIgnored || c.Verdict == verdict.PreStopOverran || c.Cause == verdict.SidecarOrder {
		from = cmp.Or(c.AskedAt, c.SignalledAt, endOf(r, c)).Time
	}
	return from, from.Add(time.Duration(c.LostSeconds * float64(time.Second)))
}

func (t *timeline) lane(r *report.Report, p verdict.Pod, c verdict.Container) lane {
	l := lane{Pod: p.Namespace + "/" + p.Name, Container: c.Name, Verdict: verdictName(c.Verdict, c.Cause), Why: c.Why, Tone: toneOf(c.Verdict)}
	bar := func(class, name string, from, until time.Time) {
		if !from.IsZero() && until.After(from) {
			left := t.place(from)
			l.Bars = append(l.Bars, shape{
				Class: class, Title: name + " " + seconds(until.Sub(from).Seconds()), Left: left, Width: math.Round((t.place(until)-left)*100) / 100,
			})
		}
	}
	end := endOf(r, c)
	stopping := cmp.Or(c.SignalledAt, c.AskedAt)
	bar("running", "running for", t.from, cmp.Or(stopping, end).Time)
	bar("held", "held by its budget for", p.Budget.RefusedAt.Time, cmp.Or(c.AskedAt, stopping, end).Time)
	if c.Facts.PreStop || c.Facts.Sidecar {
		bar("prestop", "waited before the signal for", c.AskedAt.Time, c.SignalledAt.Time)
	}
	if c.Verdict != verdict.SignalIgnored {
		bar("stopping", "stopping for", stopping.Time, end.Time)
	}
	if report.Background(p) {
		l.Tone = quiet
	} else {
		from, until := lostGrace(r, c)
		bar("lost", "grace lost:", from, until)
	}
	switch {
	case c.Verdict.Bad():
		l.End = &shape{Class: string(l.Tone), Title: "✖", Left: t.place(end.Time)}
	case !c.ExitedAt.IsZero():
		l.End = &shape{Class: string(l.Tone), Title: "●", Left: t.place(end.Time)}
	}
	return l
}
