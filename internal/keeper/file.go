package keeper

import (
	"bytes"
	"context"
	"encoding/json"
	"log/slog"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/lastcall-dev/lastcall/api/v1alpha1"
	"github.com/lastcall-dev/lastcall/internal/notify"
	"github.com/lastcall-dev/lastcall/internal/report/source"
	"github.com/lastcall-dev/lastcall/internal/verdict"
	"github.com/lastcall-dev/lastcall/reclaim"
)

// horizon is the age at which a reclaim is history: nobody is told of it any more.
const horizon = 24 * time.Hour

// file is a reclaim on which the keeper still has work.
type file struct {
	name       string
	uid        types.UID
	created    time.Time
	generation int64
	// head is the record without its pods and budgets. It counts as drained, so it is allowed the longest silence.
	head    reclaim.Record
	outcome verdict.NodeOutcome
	// changedAt is when this keeper saw the record change, on its own clock.
	changedAt time.Time
	news      []notify.Message
	tally     tally

	status  v1alpha1.ReclaimStatus
	stored  []byte
	savedAt time.Time

	nextRecoveryCheck map[int]time.Time // by index in status.Workloads
}

func (f *file) closed() bool { return f.status.Fate != "" }

// history asks two clocks, so that a node's wrong one silences nothing.
func (f *file) history(now time.Time) bool {
	return now.Sub(f.head.LastSeenAt.Time) > horizon && now.Sub(f.created) > horizon
}

// follow brings a file up to date with its record, or with its record's silence.
func (k *keeper) follow(ctx context.Context, f *file) {
	changed := false
	switch exists := k.shelf.edit(f.name, f.uid, func(e *entry) { changed = e.unread() }); {
	case !exists:
		k.drop(f.name)
	case changed:
		k.read(ctx, f.name, f.uid, nil)
	default:
		if found := k.findFateOfSilentNode(ctx, f); found != nil {
			k.read(ctx, f.name, f.uid, found)
		}
	}
}

// read judges a record as it is now. found, unless nil, is about the form that was read last.
func (k *keeper) read(ctx context.Context, name string, uid types.UID, found *nodeFinding) {
	body, err := k.api.reclaim(ctx, name)
	if err != nil {
		k.complain(ctx, "cannot read a record", name, err)
		return
	}
	var object v1alpha1.Reclaim
	if err = json.Unmarshal(body, &object); err == nil {
		err = source.Admit(&object)
	}
	k.shelf.edit(name, uid, func(e *entry) {
		if e.read, e.bytes = object.Generation, int64(len(body)); err != nil {
			e.read, e.tally = e.generation, nil
		}
	})
	if err != nil {
		k.log.Warn("a record is damaged, so it will only be pruned", slog.String("reclaim", name), slog.String("error", err.Error()))
	}
	if err != nil || object.UID != uid {
		k.drop(name)
		return
	}

	f := k.files[name]
	if f == nil {
		f = &file{name: name, uid: uid, created: object.CreationTimestamp.Time, status: object.Status}
		f.stored, _ = json.Marshal(f.status) // It was decoded just now.
		k.files[name] = f
	}
	if f.generation != object.Generation {
		f.generation, f.changedAt, found = object.Generation, time.Now(), nil
	}
	f.head = object.Record
	f.head.Pods, f.head.Budgets, f.head.Gaps = nil, nil, nil
	finding := f.getFate(found, k.api.now())
	f.status.LeaseRenewedAt, f.outcome = finding.evidence.LeaseRenewedAt, verdict.BuildNodeOutcome(&object.Record, finding.fate, finding.evidence)
	judgement := verdict.JudgeWithOutcome(&object.Record, f.outcome)
	k.conclude(f, judgement)
	f.news, f.tally = newsOf(k.opts.cluster, f, judgement, k.api.now()), tallyOf(&f.head, judgement)
	k.publish(f)
}

func (k *keeper) drop(name string) {
	delete(k.files, name)
	for _, outbox := range k.outboxes {
		outbox.Set(name, nil)
	}
}

// saveAll writes each status that has changed, and lets go of the files that are settled.
func (k *keeper) saveAll(ctx context.Context, last bool) {
	for _, f := range k.files {
		status, err := json.Marshal(f.status)
		if err == nil && !bytes.Equal(status, f.stored) {
			// Each write makes the agent's next one conflict, and it tries only twice before it records a gap.
			if !last && !f.closed() && time.Since(f.savedAt) < tick {
				continue
			}
			f.savedAt = time.Now()
			err = k.api.writeStatus(ctx, f.name, f.uid, status)
		}
		if err != nil {
			k.complain(ctx, "cannot write a status, so a restart would repeat its messages", f.name, err)
		} else if f.stored = status; f.status.Settled {
			k.drop(f.name)
		}
	}
}
