// Package journal is the only writer of a Record. It follows the node all the
// time, so that a record opens with what came just before, and while one is
// open it logs each fact and sends the record off the node.
package journal

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/lastcall-dev/lastcall/api/v1alpha1"
	"github.com/lastcall-dev/lastcall/internal/bell"
	"github.com/lastcall-dev/lastcall/reclaim"
)

// Journal is safe for concurrent use. No method waits for I/O but Flush, provided that the log does not.
type Journal struct {
	log   *slog.Logger
	sinks []*mailbox
	dirty bell.Bell
	// sending keeps snapshots in order. It is taken before mu.
	sending sync.Mutex

	mu     sync.Mutex
	record reclaim.Record
	// name is empty while no record is open.
	name string
	// closedNames are the latest records', which the next must not overwrite.
	closedNames []string
	// node is the machine as it is now, which an open record's may no longer be.
	node reclaim.Node
	// anchor ties the record's times to one reading of the wall clock.
	anchor time.Time
	// pulse is zero until the open record has had one.
	pulse      reclaim.Time
	pods       map[string]*reclaim.Pod
	containers map[string]*reclaim.Container
	// unadopted holds, by container ID, the runtime's view of running containers whose pod the API has not shown yet.
	unadopted map[string]reclaim.RuntimeContainer
	// resumed are the pods that an earlier agent knew, until the API has confirmed them.
	resumed []*reclaim.Pod
}

// New returns a journal with no record open. Run sends its records to the sinks.
func New(mode reclaim.Mode, log *slog.Logger, sinks ...Sink) *Journal {
	j := &Journal{
		log: log, dirty: bell.New(), record: reclaim.Record{Mode: mode},
		pods: map[string]*reclaim.Pod{}, containers: map[string]*reclaim.Container{}, unadopted: map[string]reclaim.RuntimeContainer{},
	}
	for _, sink := range sinks {
		j.sinks = append(j.sinks, newMailbox(sink))
	}
	return j
}

// IsOpen reports whether a record is open.
func (j *Journal) IsOpen() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.name != ""
}

// Read calls read with the open record and its name, and reports whether one
// is open. The record must not be changed or kept.
func (j *Journal) Read(read func(name string, record *reclaim.Record)) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.name == "" {
		return false
	}
	j.settle()
	read(j.name, &j.record)
	return true
}

func (j *Journal) open(trigger reclaim.Trigger, at reclaim.Time) {
	if j.name != "" {
		return
	}
	j.anchor = at.Time
	j.forgetThePast(j.anchor)
	nameFor := v1alpha1.ReclaimName
	if trigger == reclaim.TriggerDrill {
		nameFor = v1alpha1.DrillReclaimName
	}
	for second := j.anchor; j.name == "" || slices.Contains(j.closedNames, j.name); second = second.Add(time.Second) {
		j.name = nameFor(j.record.Node.Name, second)
	}
	j.record.Trigger, j.record.OpenedAt = trigger, at
	j.fact("record opened", slog.String("trigger", string(trigger)), slog.Int("pods", len(j.record.Pods)))
}

// Close ends the open record, if there is one, shows it to read as Read would,
// and goes back to following the node.
func (j *Journal) Close(reason reclaim.EndReason, read func(name string, record *reclaim.Record)) {
	j.sending.Lock()
	defer j.sending.Unlock()
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.name == "" {
		return
	}
	// Not on the anchored clock, which stands still in a hibernation.
	j.record.End = &reclaim.End{At: reclaim.At(time.Now().Round(0)), Reason: reason}
	j.fact("record closed", slog.String("reason", string(reason)))
	j.settle()
	j.send(snapshotOf(j.name, &j.record))
	read(j.name, &j.record)
	j.carryOver(reason)
}

// carryOver keeps what is still true of the node once its record has closed.
func (j *Journal) carryOver(reason reclaim.EndReason) {
	closed := j.record
	j.closedNames = append(j.closedNames[max(0, len(j.closedNames)-maxUnsent):], j.name)
	j.name, j.pulse = "", reclaim.Time{}
	j.record = reclaim.Record{
		Node: j.node, Mode: closed.Mode, Shutdown: closed.Shutdown, Pods: closed.Pods, Budgets: closed.Budgets,
		Gaps: slices.DeleteFunc(closed.Gaps, func(gap reclaim.Gap) bool { return !gap.Until.IsZero() }),
	}
	for _, pod := range j.record.Pods {
		accepted, surge := pod.Accepted(), pod.Surge
		pod.Attempts, pod.Surge = nil, nil
		// The next record would put what a drill left under way down to another client.
		if closed.Notice.IsDrill() && accepted != nil {
			pod.Attempts = []reclaim.Attempt{*accepted}
		}
		if reason == reclaim.EndSuperseded && surge != nil && !surge.ReleasedAt.IsZero() {
			pod.Surge = surge
		}
		if pod.Stays.IsSetByDrain() {
			pod.Stays = ""
		}
	}
	for _, budget := range j.record.Budgets {
		budget.Stalled = ""
	}
	j.forgetThePast(time.Now())
	if closed.Cordon != nil && closed.Cordon.UndoneAt.IsZero() {
		j.record.Cordon = closed.Cordon
		j.record.Cordon.At = reclaim.Now()
	}
}

// fact logs a change to the open record and has it sent.
func (j *Journal) fact(message string, attributes ...slog.Attr) {
	j.logFact(message, attributes...)
	j.touch()
}

func (j *Journal) logFact(message string, attributes ...slog.Attr) {
	if j.name != "" {
		j.log.LogAttrs(context.Background(), slog.LevelInfo, message, append(attributes, slog.String("reclaim", j.name))...)
	}
}

func (j *Journal) touch() {
	if j.name == "" {
		return
	}
	j.dirty.Ring()
}
