package agent

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lastcall-dev/lastcall/api/v1alpha1"
	"github.com/lastcall-dev/lastcall/internal/bell"
)

// published is a running publisher of a state that has only a window.
type published struct {
	publisher
	window, stored, surveys, writes atomic.Int64
	refusing, unhealthy             atomic.Bool
}

func startPublisher(t *testing.T) *published {
	p := &published{}
	p.publisher = publisher{
		stirred: bell.New(),
		health:  func(err error) { p.unhealthy.Store(err != nil) },
		survey: func(context.Context) (*v1alpha1.AgentState, time.Time) {
			p.surveys.Add(1)
			return &v1alpha1.AgentState{State: v1alpha1.NodeState{WindowSeconds: p.window.Load()}}, time.Time{}
		},
		store: func(_ context.Context, state v1alpha1.AgentState) error {
			if p.writes.Add(1); p.refusing.Load() {
				return errors.New("refused")
			}
			p.stored.Store(state.State.WindowSeconds)
			return nil
		},
	}
	go p.run(t.Context())
	return p
}

func (p *published) change(times int, every time.Duration) {
	for range times {
		p.window.Add(1)
		p.stirred.Ring()
		time.Sleep(every)
	}
}

func TestABurstIsOneWriteAndAnIdleNodeNone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := startPublisher(t)
		p.change(100, time.Millisecond)
		time.Sleep(24 * time.Hour)
		p.stirred.Ring()
		time.Sleep(24 * time.Hour)
		if p.writes.Load() != 1 || p.surveys.Load() != 2 || p.stored.Load() != 100 {
			t.Errorf("%d surveys and %d writes stored %d", p.surveys.Load(), p.writes.Load(), p.stored.Load())
		}
	})
}

func TestAFlappingStateIsWrittenSeldom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := startPublisher(t)
		p.change(3600, time.Second)
		time.Sleep(time.Minute)
		if p.writes.Load() > 130 || p.stored.Load() != 3600 {
			t.Errorf("%d writes in an hour stored %d", p.writes.Load(), p.stored.Load())
		}
	})
}

func TestARefusedStateIsRetriedUntilItIsStored(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := startPublisher(t)
		p.refusing.Store(true)
		p.change(1, time.Hour)
		if p.writes.Load() > 20 || !p.unhealthy.Load() {
			t.Errorf("%d writes in an hour, and unhealthy is %t", p.writes.Load(), p.unhealthy.Load())
		}
		p.refusing.Store(false)
		time.Sleep(2 * longestRetry)
		if p.stored.Load() != 1 || p.unhealthy.Load() {
			t.Errorf("stored is %d, and unhealthy %t", p.stored.Load(), p.unhealthy.Load())
		}
	})
}

func TestADeletedStateIsWrittenAgainOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := startPublisher(t)
		p.change(1, time.Hour)
		p.stored.Store(0)
		p.rewrite()
		time.Sleep(debounce + time.Millisecond)
		back := p.stored.Load()
		p.stirred.Ring()
		if time.Sleep(time.Hour); back != 1 || p.writes.Load() != 2 {
			t.Errorf("%d writes stored %d", p.writes.Load(), back)
		}
	})
}
