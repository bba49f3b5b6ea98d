package notify

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/lastcall-dev/lastcall/internal/bell"
)

// longestPause is how soon a service that is back hears again, unless it asked for longer.
const longestPause = time.Minute

// Outbox holds one service's waiting messages. It stores nothing: its user sets them again after a restart.
type Outbox struct {
	service
	secret fs.FS
	client *http.Client
	now    func() time.Time
	log    *slog.Logger
	wake   bell.Bell

	mu        sync.Mutex
	waiting   map[string][]Message // by reclaim
	delivered []Message
	refused   map[string]int // by ID, for messages that may themselves be the trouble
	stats     Stats
}

// Stats counts a service's messages and failed posts.
type Stats struct{ Waiting, Sent, Failures int }

// Outboxes returns one for each service. secret holds a file for each key of the Secret, and now dates signatures.
func Outboxes(secret fs.FS, transport http.RoundTripper, now func() time.Time, log *slog.Logger) []*Outbox {
	// A redirect would turn the post into a GET whose 200 passes for delivery.
	client := &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	var boxes []*Outbox
	for _, s := range services {
		boxes = append(boxes, &Outbox{
			service: s, secret: secret, client: client, now: now, log: log.With(slog.String("service", s.name)),
			wake: bell.New(), waiting: map[string][]Message{}, refused: map[string]int{},
		})
	}
	return boxes
}

// UnknownKeys lists the Secret's keys that no service reads, which are likely misspelt.
func UnknownKeys(secret fs.FS) []string {
	keys, _ := fs.Glob(secret, "*") // Only a bad pattern fails.
	return slices.DeleteFunc(keys, func(key string) bool {
		return strings.HasPrefix(key, "..") || slices.ContainsFunc(services, func(s service) bool {
			return key == s.name+"-url" || (s.signed && key == s.name+"-secret")
		})
	})
}

// Service is the service's name, such as "dingtalk".
func (o *Outbox) Service() string { return o.name }

// Configured reports whether the Secret has an address for the service.
func (o *Outbox) Configured() bool { return setting(o.secret, o.name+"-url") != "" }

// Set replaces a reclaim's waiting messages. It leaves out any that Delivered has yet to return.
func (o *Outbox) Set(reclaim string, messages []Message) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if messages = without(messages, o.delivered); len(messages) == 0 {
		delete(o.waiting, reclaim)
		return
	}
	o.waiting[reclaim] = messages
	o.wake.Ring()
}

// Delivered returns the messages that the service has accepted since the last call.
func (o *Outbox) Delivered() []Message {
	o.mu.Lock()
	defer o.mu.Unlock()
	delivered := o.delivered
	o.delivered = nil
	return delivered
}

// Stats may be called at any time.
func (o *Outbox) Stats() Stats {
	o.mu.Lock()
	defer o.mu.Unlock()
	stats := o.stats
	for _, messages := range o.waiting {
		stats.Waiting += len(messages)
	}
	return stats
}

// Run posts until ctx ends, and calls accepted after each success. A post under way is finished first, so that its fate is known.
func (o *Outbox) Run(ctx context.Context, accepted func()) {
	for pause := o.pause; ctx.Err() == nil; {
		batch := o.next()
		if len(batch) == 0 {
			select {
			case <-o.wake:
			case <-ctx.Done():
			}
			continue
		}
		err := o.post(context.WithoutCancel(ctx), batch)
		o.note(batch, err)
		if err == nil {
			pause = o.pause
			accepted()
		} else {
			pause = min(2*pause, longestPause)
			if r, is := errors.AsType[*refusalError](err); is {
				pause = max(pause, r.retryAfter)
			}
			o.log.Warn("cannot notify", slog.String("error", err.Error()), slog.String("retryIn", pause.String()))
		}
		o.rest(ctx, pause, ofContent(err))
	}
}

// rest waits out a pause. One that is owed to a message, not to the service, ends as soon as the rate limit allows if there is other news.
func (o *Outbox) rest(ctx context.Context, pause time.Duration, owedToMessage bool) {
	over := time.After(pause)
	select {
	case <-time.After(o.pause):
	case <-ctx.Done():
	}
	for !owedToMessage || !o.hasUnrefused() {
		select {
		case <-o.wake:
		case <-over:
			return
		case <-ctx.Done():
			return
		}
	}
}
