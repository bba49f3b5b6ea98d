package agent

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/lastcall-dev/lastcall/imds"
	"github.com/lastcall-dev/lastcall/reclaim"
)

func (a *agent) onReading(ctx context.Context, reading imds.Reading) {
	if reading.Source == spotSource {
		a.reclaimState.isSpotPolled = true
		a.sourceHealth(reclaim.SourceMetadata, reading.Err)
		if a.expiryCondition.observeSpotReading(reading, time.Now()); reading.Err != nil {
			a.wakeAfterMetadataOutage()
		}
	} else {
		a.health.set(part(reading.Source), reading.Err)
	}
	if reading.Err != nil {
		return
	}
	a.reclaimState.note(reading.Source, reading.Notice)
	// The notice goes first, since nothing may delay the drain.
	a.weigh(ctx)
	a.onHints(reading.Source, reading.Hints)
}

// weigh opens, revises or withdraws the reclaim to match what the sources say.
func (a *agent) weigh(ctx context.Context) {
	t := &a.reclaimState
	a.updateConditionSource()
	if chosen, _ := t.choose(t.notice); chosen != nil {
		a.endDrill()
	}
	previous, stood := t.notice, t.withdrawnAt.IsZero()
	changed := t.reconsider(time.Now())
	if stood && !t.withdrawnAt.IsZero() {
		a.log.Info("the notice is no longer served", slog.Duration("returnAfter", a.opts.returnAfter))
	}
	if !changed {
		return
	}
	a.journal.Notice(*t.notice)
	if previous != nil && previous.Kind != t.notice.Kind && previous.Kind != reclaim.KindRebalance {
		// A record has one notice. A recommendation is among its hints already.
		a.journal.Hint(reclaim.Hint{
			Provider: previous.Provider, SeenAt: previous.SeenAt, StatedTime: previous.StatedTime,
			What: fmt.Sprintf("an earlier notice to %s%s", previous.Action, previous.Why()),
		})
	}
	a.opened(ctx)
}
