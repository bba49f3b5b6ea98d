package agent

import (
	"context"
	"time"
)

// task runs at most one goroutine, which is replaced when its key changes.
type task[K comparable] struct {
	key    K
	cancel context.CancelFunc
	done   chan struct{}
}

// ensure starts work unless it was started with that key, and returns a channel that is closed when it ends.
func (t *task[K]) ensure(ctx context.Context, key K, work func(context.Context)) <-chan struct{} {
	if t.cancel != nil && t.key == key {
		return t.done
	}
	t.stop()
	previous, done := t.done, make(chan struct{})
	ctx, t.cancel = context.WithCancel(ctx)
	t.key, t.done = key, done
	go func() {
		defer close(done)
		if previous != nil {
			<-previous
		}
		work(ctx)
	}()
	return done
}

func (t *task[K]) stop() {
	if t.cancel != nil {
		t.cancel()
		t.cancel = nil
	}
}

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
