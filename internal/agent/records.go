package agent

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/lastcall-dev/lastcall/internal/journal"
	"github.com/lastcall-dev/lastcall/internal/kube"
	"github.com/lastcall-dev/lastcall/reclaim"
)

const (
	// recoveryTimeout bounds each of the two reads that come before a notice can be acted on.
	recoveryTimeout = 2 * time.Second
	// maintenanceLasts keeps an old record from silencing an event that comes with no time.
	maintenanceLasts = 3 * time.Hour
)

func (a *agent) apiSink() journal.Sink {
	writer := a.client.ReclaimWriter(a.opts.node)
	return func(ctx context.Context, snapshot journal.Snapshot) error {
		began := reclaim.Now()
		err := writer.Store(ctx, snapshot.Name, snapshot.JSON)
		if err != nil && !errors.Is(err, kube.ErrNoCRD) {
			err = fmt.Errorf("cannot store the record: %w", err)
		}
		a.apiHealth(part(reclaim.SourceAPI), err, began)
		if err == nil && snapshot.Closed {
			// A disk that hangs must not hold up the next record.
			go func() { a.health.set(partDisk, a.spool.Remove(snapshot.Name)) }()
		}
		return err
	}
}

// diskSink asks for no retry: the next snapshot is one, and a full disk must not hold up a flush.
func (a *agent) diskSink(ctx context.Context, snapshot journal.Snapshot) error {
	a.health.set(partDisk, a.spool.Store(ctx, snapshot))
	return nil
}

// recoverRecords takes up what earlier agents left: it continues this boot's
// latest open record, and closes the other open ones.
func (a *agent) recoverRecords(ctx context.Context) {
	records, unsent := a.earlierRecords(ctx)
	newestFirst := slices.SortedFunc(maps.Keys(records), func(x, y string) int {
		return records[y].OpenedAt.Compare(records[x].OpenedAt.Time)
	})
	a.reclaimState.drilled = len(newestFirst) > 0 && records[newestFirst[0]].Notice.IsDrill()
	for _, name := range newestFirst {
		record := records[name]
		thisBoot := record.Node.BootID == a.node.Status.NodeInfo.BootID
		switch {
		case record.End == nil && thisBoot && !a.reclaimState.open:
			a.journal.Resume(name, record)
			a.reclaimState.notice, a.reclaimState.calmSince = record.Notice, time.Now()
			a.opened(ctx)
		case record.End == nil && thisBoot:
			record.End = &reclaim.End{At: record.LastSeenAt, Reason: reclaim.EndAbandoned}
			a.log.Info("closing a record that a later one has replaced", slog.String("reclaim", name))
			a.journal.Deliver(name, record)
		case record.End == nil:
			record.End = &reclaim.End{At: reclaim.Now(), Reason: reclaim.EndRebooted}
			a.log.Info("closing the record of an earlier boot", slog.String("reclaim", name))
			a.announcer.announce(name, &record, true)
			a.journal.Deliver(name, record)
		case unsent[name]:
			a.journal.Deliver(name, record)
		}
		if outlived(record, thisBoot) && a.reclaimState.spent[record.Notice.Source] == nil {
			a.reclaimState.spend(record.Notice, time.Now())
		}
	}
}

// outlived also covers maintenance that has rebooted the machine, which the cloud may list for a while yet.
func outlived(record reclaim.Record, thisBoot bool) bool {
	n := record.Notice
	switch {
	case n == nil || record.End == nil:
		return false
	case thisBoot:
		return record.End.Reason == reclaim.EndDeadlinePassed
	default:
		return n.Kind == reclaim.KindMaintenance && !n.StatedTime.IsZero() && record.End.At.After(n.Deadline.Time) && time.Since(n.Deadline.Time) < maintenanceLasts
	}
}

// earlierRecords takes the later of each record's two copies, the disk's and the API server's.
func (a *agent) earlierRecords(ctx context.Context) (records map[string]reclaim.Record, onDisk map[string]bool) {
	records, err := loadInTime(a.spool.Load)
	a.health.set(partDisk, err)
	onDisk = map[string]bool{}
	for name := range records {
		onDisk[name] = true
	}
	ctx, cancel := context.WithTimeout(ctx, recoveryTimeout)
	defer cancel()
	stored, err := a.client.ReclaimsOf(ctx, a.opts.node)
	if err != nil {
		a.log.Warn("cannot list this node's earlier reclaims", slog.String("error", err.Error()))
	}
	for _, object := range stored {
		if local, found := records[object.Name]; !found || object.Record.End != nil || object.Record.LastSeenAt.After(local.LastSeenAt.Time) {
			records[object.Name] = object.Record
		}
	}
	return records, onDisk
}

// loadInTime leaves a read that hangs behind, since none can be cancelled.
func loadInTime(load func() (map[string]reclaim.Record, error)) (map[string]reclaim.Record, error) {
	var records map[string]reclaim.Record
	loaded := make(chan error, 1)
	go func() {
		var err error
		records, err = load()
		loaded <- err
	}()
	select {
	case err := <-loaded:
		return records, err
	case <-time.After(recoveryTimeout):
		return map[string]reclaim.Record{}, fmt.Errorf("%s was not read within %s", spoolDir, recoveryTimeout)
	}
}
