package agent

import (
	"io"
	"log/slog"
	"sync"
	"time"

	"github.com/lastcall-dev/lastcall/internal/bell"
)

// maxQueuedLog holds all that the drain of a full node logs.
const maxQueuedLog = 2 << 20

// logQueue is a writer that never waits. The agent's output is a pipe that fills while the runtime
// is down or its disk hangs, and facts are logged under locks that the drain needs.
type logQueue struct {
	out             io.Writer
	queued          bell.Bell
	closing, closed chan struct{}

	mu      sync.Mutex
	lines   []byte
	dropped int
}

func newLogQueue(out io.Writer) *logQueue {
	q := &logQueue{out: out, queued: bell.New(), closing: make(chan struct{}), closed: make(chan struct{})}
	go q.run()
	return q
}

// Write takes one whole line. Once one has been dropped all are, so that the log has one hole.
func (q *logQueue) Write(line []byte) (int, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.dropped > 0 || len(q.lines)+len(line) > maxQueuedLog {
		q.dropped++
	} else {
		q.lines = append(q.lines, line...)
	}
	q.queued.Ring()
	return len(line), nil
}

// close waits for the lines so far to be out, but not for long.
func (q *logQueue) close() {
	close(q.closing)
	select {
	case <-q.closed:
	case <-time.After(time.Second):
	}
}

func (q *logQueue) run() {
	defer close(q.closed)
	for last := false; !last; q.empty() {
		select {
		case <-q.queued:
		case <-q.closing:
			last = true
		}
	}
}

func (q *logQueue) empty() {
	q.mu.Lock()
	lines, dropped := q.lines, q.dropped
	q.lines, q.dropped = nil, 0
	q.mu.Unlock()
	// There is nowhere to report a log that fails.
	_, _ = q.out.Write(lines)
	if dropped > 0 {
		slog.New(slog.NewJSONHandler(q.out, nil)).Warn("the log was not being read, so lines were dropped", slog.Int("lines", dropped))
	}
}
