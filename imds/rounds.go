package imds

import (
	"cmp"
	"context"
	"time"
)

// rounds reads the items beside the spot item, one at a time on a connection of their own.
// It has no timer. A round follows a good spot poll, so it falls between two, costs no
// wake-up, and adds no load to a service that is failing or throttling.
type rounds struct {
	items    []item
	dueAt    []time.Time
	due      chan []item
	readings chan Reading
}

func newRounds(items []item) *rounds {
	return &rounds{items: items, dueAt: make([]time.Time, len(items)), due: make(chan []item, 1), readings: make(chan Reading)}
}

// offer starts a round of the items that are due, unless one is already waiting. It is for one goroutine.
func (r *rounds) offer(now time.Time) {
	if len(r.due) > 0 {
		return
	}
	var due []item
	for i, it := range r.items {
		if !now.Before(r.dueAt[i]) {
			due, r.dueAt[i] = append(due, it), now.Add(it.every)
		}
	}
	if len(due) > 0 {
		r.due <- due
	}
}

func (r *rounds) run(ctx context.Context, s *session) {
	defer s.close()
	for {
		select {
		case due := <-r.due:
			for _, it := range due {
				r.read(ctx, s, it)
			}
		case <-ctx.Done():
			return
		}
	}
}

func (r *rounds) read(ctx context.Context, s *session, it item) {
	pollCtx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	announced, answer, err := s.fetch(pollCtx, it)
	reading := readingOf(s.cloud.name, it.source, announced, answer)
	reading.Err = cmp.Or(err, reading.Err)
	select {
	case r.readings <- reading:
	case <-ctx.Done():
	}
}
