package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/lastcall-dev/lastcall/internal/report"
	"github.com/lastcall-dev/lastcall/internal/report/render"
	"github.com/lastcall-dev/lastcall/internal/report/source"
	"github.com/lastcall-dev/lastcall/internal/verdict"
)

const (
	// refresh is as often as an agent writes its record.
	refresh = time.Second
	// reindex is how often a watch looks for other reclaims once it has one to follow.
	reindex = 10 * time.Second
	// readTimeout keeps the countdown going past a request that hangs.
	readTimeout = 10 * time.Second
	// remind is how often the countdown is repeated where the screen cannot be redrawn.
	remind = 10 * time.Second
)

// follow shows a reclaim until it or ctx ends, and then prints its report once.
func (c *reportCommand) follow(ctx context.Context, from source.Source) error {
	w := &watcher{reportCommand: c, from: from}
	if err := w.read(ctx); err != nil {
		return err
	}
	ticker := time.NewTicker(refresh)
	defer ticker.Stop()
	var trouble error
	for ctx.Err() == nil && (w.latest == nil || mayGoOn(w.latest)) {
		if err := w.show(trouble); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
		case <-ticker.C:
			attempt, cancel := context.WithTimeout(ctx, readTimeout)
			trouble = w.read(attempt)
			cancel()
		}
	}
	if w.latest == nil {
		return nil
	}
	if w.drawn {
		if _, err := io.WriteString(c.streams.Out, cursorHome+eraseBelow); err != nil {
			return err
		}
	}
	return c.conclude(ctx, from, w.latest)
}

// mayGoOn also waits for the end of a drill whose Node has just gone, since its agent is about to close it.
func mayGoOn(r *report.Report) bool {
	return r.Fate == verdict.FateInProgress || r.Notice.IsDrill() && r.End == nil && !r.Overdue(time.Now())
}

type watcher struct {
	*reportCommand
	from source.Source

	index     source.Index
	indexedAt time.Time
	subject   source.Entry
	latest    *report.Report
	// over is the newest reclaim when a watch with no name began, if that one had already ended.
	over string

	drawn  bool
	said   string
	saidAt time.Time
}

func (w *watcher) read(ctx context.Context) error {
	first := w.indexedAt.IsZero()
	if w.latest == nil || time.Since(w.indexedAt) >= reindex {
		index, err := w.from.Index(ctx)
		if err != nil {
			return err
		}
		w.index, w.indexedAt = index, time.Now()
	}
	if w.latest == nil {
		candidates := w.index
		if w.name != "" {
			candidates = candidates.Named(w.name)
		}
		if len(candidates) == 0 && w.name != "" && first {
			if err := w.from.NotFound(ctx, w.name); !errors.Is(err, source.ErrNoReclaimYet) {
				return err
			}
		}
		if len(candidates) == 0 || candidates[0].Name == w.over {
			return nil
		}
		w.subject = candidates[0]
	}
	r, err := w.build(ctx, w.from, w.subject, w.index)
	switch {
	case err != nil:
		return err
	case first && w.name == "" && r.Fate != verdict.FateInProgress:
		w.over = r.Reclaim
	default:
		w.latest = r
	}
	return nil
}

const (
	cursorHome = "\x1b[H"
	eraseRight = "\x1b[K"
	eraseBelow = "\x1b[J"
)

func (w *watcher) show(trouble error) error {
	news, countdown := "Waiting for a reclaim.", ""
	if w.latest != nil {
		news, countdown = w.latest.Node+": "+w.latest.Outcome+".", " "+w.printer(nil).Status(w.latest)
	}
	if trouble != nil {
		news = "Still trying: " + trouble.Error() + "."
	}
	if out, ok := w.streams.Out.(*os.File); ok && w.format == render.Text && w.latest != nil {
		if width, height, err := term.GetSize(int(out.Fd())); err == nil && width > 0 {
			return w.redraw(width, height, trouble)
		}
	}
	if news != w.said || countdown != "" && time.Since(w.saidAt) >= remind {
		status(w.streams.ErrOut, "%s%s", news, countdown)
		w.said, w.saidAt = news, time.Now()
	}
	return nil
}

// redraw shows as much of the report as fits, since what scrolls off could not be redrawn.
func (w *watcher) redraw(width, height int, trouble error) error {
	var content strings.Builder
	if trouble != nil {
		status(&content, "Still trying: %s.", trouble)
	}
	if err := w.printer(&content).Report(w.latest); err != nil {
		return err
	}
	frame := cursorHome
	if !w.drawn {
		// Scroll what was on the screen away instead of erasing it.
		frame, w.drawn = strings.Repeat("\n", height)+cursorHome, true
	}
	for line := range strings.Lines(content.String()) {
		if height -= 1 + max(0, len(line)-2)/width; height < 1 {
			break
		}
		frame += strings.TrimSuffix(line, "\n") + eraseRight + "\n"
	}
	_, err := io.WriteString(w.streams.Out, frame+eraseBelow)
	return err
}
