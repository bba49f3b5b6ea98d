package journal

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/lastcall-dev/lastcall/internal/bell"
)

const (
	retryPause        = 500 * time.Millisecond
	longestRetryPause = 30 * time.Second
	// throttledPause leaves a busy server's room to the evictions.
	throttledPause = 1500 * time.Millisecond
	// storeTimeout outlasts the API server's queue and its own limit. A write that is abandoned sooner may be carried out, and the next then conflicts.
	storeTimeout = 50 * time.Second

	// After a write that took longer than promptWrite, a sink rests for restFactor times the excess.
	// A write costs the API server many evictions' worth of work, and every reclaimed node is sending them.
	promptWrite = time.Second
	restFactor  = 5
	longestRest = 15 * time.Second
)

// Snapshot is a record at one moment.
type Snapshot struct {
	Name   string
	JSON   []byte
	Closed bool
	// urgent ends a sink's rest, and yields asks for the longest.
	urgent, yields bool
}

// Sink stores snapshots, one call at a time. A failed call is repeated with the newest snapshot of that record.
type Sink func(context.Context, Snapshot) error

// mailbox keeps a slow sink from holding up the journal or another sink.
type mailbox struct {
	sink           Sink
	arrived, hurry bell.Bell
	yielding       atomic.Bool

	mu sync.Mutex
	// waiting has one snapshot of each record, the next to be sent first.
	waiting []*Snapshot
	// posted and stored count snapshots; progress is closed when stored grows.
	posted, stored uint64
	progress       chan struct{}
}

func newMailbox(sink Sink) *mailbox {
	return &mailbox{sink: sink, arrived: bell.New(), hurry: bell.New(), progress: make(chan struct{})}
}

// put returns the names of the records that it gave up for this one.
func (m *mailbox) put(snapshot Snapshot) (dropped []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	var others []string
	for _, other := range m.waiting {
		if other.Name != snapshot.Name {
			others = append(others, other.Name)
		}
	}
	dropped = surplus(others)
	m.waiting = slices.DeleteFunc(m.waiting, func(s *Snapshot) bool { return s.Name == snapshot.Name || slices.Contains(dropped, s.Name) })
	m.waiting = slices.Insert(m.waiting, 0, &snapshot)
	m.posted++
	m.arrived.Ring()
	if yielded := m.yielding.Swap(snapshot.yields); snapshot.urgent || (yielded && !snapshot.yields) {
		m.hurry.Ring()
	}
	return dropped
}

func (m *mailbox) run(ctx context.Context) {
	var arrivedAt time.Time
	var retry <-chan time.Time
	for {
		select {
		case <-m.arrived:
			arrivedAt = time.Now()
		case <-retry:
		case <-ctx.Done():
			return
		}
		began := time.Now()
		err := m.deliver(ctx)
		if retry = nil; err == nil {
			m.rest(ctx, time.Since(began))
			continue
		}
		// An open record keeps arriving, so only closed ones are tried less and less often.
		retry = time.After(min(time.Since(arrivedAt)/10, longestRetryPause))
		pause := retryPause
		if apierrors.IsTooManyRequests(err) {
			pause = throttledPause
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return
		}
	}
}

func (m *mailbox) rest(ctx context.Context, write time.Duration) {
	length := min(restFactor*(write-promptWrite), longestRest)
	if m.yielding.Load() {
		length = longestRest
	}
	select {
	case <-time.After(length):
	case <-m.hurry:
	case <-ctx.Done():
	}
}

// deliver stores everything that is waiting. It stops at a failure,
// so that the open record does not wait for each older one to time out.
func (m *mailbox) deliver(ctx context.Context) error {
	m.mu.Lock()
	batch, posted := slices.Clone(m.waiting), m.posted
	m.mu.Unlock()
	for _, snapshot := range batch {
		if err := m.store(ctx, snapshot); err != nil {
			return err
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	close(m.progress)
	m.stored, m.progress = posted, make(chan struct{})
	return nil
}

// store sends a closed record that fails to the back, in case it alone is refused.
func (m *mailbox) store(ctx context.Context, snapshot *Snapshot) error {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	err := m.sink(ctx, *snapshot)

	m.mu.Lock()
	defer m.mu.Unlock()
	switch i := slices.Index(m.waiting, snapshot); {
	case i < 0:
		// A newer one has taken its place.
	case err == nil:
		m.waiting = slices.Delete(m.waiting, i, i+1)
	case snapshot.Closed:
		m.waiting = append(slices.Delete(m.waiting, i, i+1), snapshot)
	}
	return err
}

// wait returns when everything posted so far is stored, or ctx has ended.
func (m *mailbox) wait(ctx context.Context) {
	m.hurry.Ring()
	m.mu.Lock()
	for wanted := m.posted; m.stored < wanted; m.mu.Lock() {
		progress := m.progress
		m.mu.Unlock()
		select {
		case <-progress:
		case <-ctx.Done():
			return
		}
	}
	m.mu.Unlock()
}
