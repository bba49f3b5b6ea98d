package agent

import (
	"context"
	"fmt"
	"reflect"
	"sync/atomic"
	"time"

	"github.com/lastcall-dev/lastcall/api/v1alpha1"
	"github.com/lastcall-dev/lastcall/internal/bell"
)

const (
	// debounce gathers a burst of changes into one write.
	debounce = 2 * time.Second
	// The wait doubles while writes keep coming, or keep failing, up to these.
	longestDebounce = 30 * time.Second
	longestRetry    = 5 * time.Minute
	publishTimeout  = 10 * time.Second
)

// publisher writes the node's AgentState when it differs from the last one written.
// It sleeps until it is stirred, or until a time that survey has asked for.
type publisher struct {
	// survey gives nil if there is nothing to say yet, and a zero time unless it wants another look.
	survey  func(context.Context) (state *v1alpha1.AgentState, again time.Time)
	store   func(context.Context, v1alpha1.AgentState) error
	health  func(error)
	stirred bell.Bell
	// deleted is set if the stored state has gone since the last look.
	deleted atomic.Bool
}

// rewrite has the state written again, changed or not.
func (p *publisher) rewrite() {
	p.deleted.Store(true)
	p.stirred.Ring()
}

func (p *publisher) run(ctx context.Context) {
	var (
		written   *v1alpha1.AgentState
		writtenAt time.Time
		again     <-chan time.Time
	)
	for wait := debounce; ; {
		select {
		case <-p.stirred:
		case <-again:
		case <-ctx.Done():
			return
		}
		if time.Since(writtenAt) > longestDebounce && written != nil {
			wait = debounce
		}
		if !sleep(ctx, wait) {
			return
		}
		select {
		case <-p.stirred:
		default:
		}
		if p.deleted.Swap(false) {
			written = nil
		}
		state, next := p.survey(ctx)
		if again = nil; !next.IsZero() {
			again = time.After(time.Until(next))
		}
		if state == nil || reflect.DeepEqual(state, written) {
			continue
		}
		if err := p.write(ctx, *state); err != nil {
			// The server may have stored it all the same.
			written, wait = nil, min(2*wait, longestRetry)
			p.stirred.Ring()
		} else {
			written, writtenAt, wait = state, time.Now(), min(2*wait, longestDebounce)
		}
	}
}

func (p *publisher) write(ctx context.Context, state v1alpha1.AgentState) error {
	ctx, cancel := context.WithTimeout(ctx, publishTimeout)
	defer cancel()
	err := p.store(ctx, state)
	if err != nil {
		err = fmt.Errorf("cannot write the AgentState, so `kubectl lastcall check` lacks this node's facts: %w", err)
	}
	p.health(err)
	return err
}
