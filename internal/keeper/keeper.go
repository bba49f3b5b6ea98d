package keeper

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lastcall-dev/lastcall/internal/bell"
	"github.com/lastcall-dev/lastcall/internal/notify"
	"github.com/lastcall-dev/lastcall/internal/report"
)

const (
	tick = time.Second
	// choreTime bounds each kind of work that can wait, so that news does not.
	choreTime = 500 * time.Millisecond
	// complaintPause keeps a lasting failure from filling the log.
	complaintPause = 30 * time.Second
)

// cluster is what the keeper needs of the API server.
type cluster interface {
	now() time.Time
	reclaim(ctx context.Context, name string) ([]byte, error)
	writeStatus(ctx context.Context, name string, uid types.UID, status []byte) error
	remove(ctx context.Context, name string, uid types.UID) error
	node(ctx context.Context, name string) (*corev1.Node, error)
	getNodeLease(ctx context.Context, name string) (*coordinationv1.Lease, error)
	replicas(ctx context.Context, w report.Workload) (wanted int32, pods []corev1.Pod, err error)
	CreateEvent(ctx context.Context, event *corev1.Event) error
}

type keeper struct {
	opts     options
	api      cluster
	outboxes []*notify.Outbox
	log      *slog.Logger
	shelf    *shelf
	pruned   atomic.Int64

	// The rest is run's alone.
	files      map[string]*file
	nextPrune  time.Time
	complained map[string]time.Time
}

func newKeeper(opts options, api cluster, outboxes []*notify.Outbox, log *slog.Logger) *keeper {
	return &keeper{
		opts: opts, api: api, outboxes: outboxes, log: log,
		shelf: &shelf{entries: map[string]*entry{}}, files: map[string]*file{}, complained: map[string]time.Time{},
	}
}

// run returns when ctx has ended and all that was sent is noted.
func (k *keeper) run(ctx context.Context) {
	var senders sync.WaitGroup
	accepted := bell.New()
	for _, outbox := range k.outboxes {
		senders.Go(func() { outbox.Run(ctx, accepted.Ring) })
	}
	for ticks := time.Tick(tick); ctx.Err() == nil; {
		select {
		case <-ticks:
			k.round(ctx)
		case <-accepted:
		case <-ctx.Done():
		}
		k.noteDeliveries()
		k.saveAll(ctx, false)
	}
	senders.Wait()
	k.noteDeliveries()
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTimeout)
	defer cancel()
	k.saveAll(last, true)
}

func (k *keeper) round(ctx context.Context) {
	for _, f := range k.files {
		k.follow(ctx, f)
	}
	unread := k.shelf.oldestFirst(func(e *entry) bool { return e.unread() && k.files[e.name] == nil })
	slices.Reverse(unread)
	chore(unread, func(e entry) { k.read(ctx, e.name, e.uid, nil) })
	for _, f := range k.files {
		k.offerNews(f)
	}
	k.checkRecoveries(ctx)
	for _, f := range k.files {
		k.announce(ctx, f)
		k.settle(f)
	}
	if len(unread) == 0 {
		k.prune(ctx)
	}
}

// chore does items in order for choreTime, and reports whether it reached the end.
func chore[T any](items []T, do func(T)) bool {
	began := time.Now()
	for _, item := range items {
		if time.Since(began) > choreTime {
			return false
		}
		do(item)
	}
	return true
}

// complain is for a failure of something that will be tried again.
func (k *keeper) complain(ctx context.Context, what, reclaim string, err error) {
	if ctx.Err() == nil && time.Since(k.complained[what]) > complaintPause {
		k.complained[what] = time.Now()
		k.log.Warn(what, slog.String("reclaim", reclaim), slog.String("error", err.Error()))
	}
}
