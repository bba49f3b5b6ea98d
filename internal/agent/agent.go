package agent

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/lastcall-dev/lastcall/drain"
	"github.com/lastcall-dev/lastcall/imds"
	"github.com/lastcall-dev/lastcall/internal/bell"
	"github.com/lastcall-dev/lastcall/internal/journal"
	"github.com/lastcall-dev/lastcall/internal/kube"
	"github.com/lastcall-dev/lastcall/reclaim"
	"github.com/lastcall-dev/lastcall/shutdown"
	"github.com/lastcall-dev/lastcall/signals"
)

// tick is how often an open record is read for Events, and for whether it is time to close or exit.
const tick = 100 * time.Millisecond

// agent's fields are for the goroutine of run, apart from those that are safe for concurrent use themselves.
type agent struct {
	opts      options
	client    *kube.Client
	log       *slog.Logger
	health    *health
	spool     *journal.Spool
	journal   *journal.Journal
	observers *observers
	inventory *drain.Inventory
	drain     *drain.Drain
	logind    *shutdown.Monitor
	announcer *announcer
	state     nodeState
	// calls carries work from the watchers to the goroutine of run.
	calls chan func(context.Context)

	node            *corev1.Node
	machine         imds.Machine
	polling         bool
	podsSynced      bool
	reclaimState    reclaimState
	hints           hints
	expiryCondition expiryCondition
	// closedAt is when the latest record was closed.
	closedAt  time.Time
	cordoning task[bool]
	// draining is keyed by the deadline, or by none while it undoes surges.
	draining task[time.Time]
	marking  task[marking]
	// excluding ends when load balancers may be told to leave. It is keyed by the deadline.
	excluding task[time.Time]
	// proving is keyed by when it was last called for.
	proving task[time.Time]
	// findingHookFailures runs while a record is open. It is keyed by nothing.
	findingHookFailures task[struct{}]
	// endThrift gives a reclaim every core and the usual heap.
	endThrift func()
}

func newAgent(opts options, client *kube.Client, log *slog.Logger) *agent {
	changed := bell.New()
	a := &agent{
		opts: opts, client: client, log: log, health: newHealth(log, changed), spool: journal.NewSpool(spoolDir),
		logind: shutdown.NewMonitor(hostRun), announcer: newAnnouncer(client, log), calls: make(chan func(context.Context), 16),
	}
	a.hints.standing = map[reclaim.Source][]reclaim.Hint{}
	a.journal = journal.New(opts.mode, log, a.apiSink(), a.diskSink)
	a.state.changed, a.state.hearing = changed, hearing{targets: a.journal.Targets, readTree: signals.ReadTree}
	a.observers = newObservers(opts, a.journal, a.sourceHealth, changed)
	a.inventory = drain.NewInventory(client, a.inventoryHandler())
	a.drain = &drain.Drain{
		Inventory: a.inventory, API: client, Observer: witness{a.journal, a.observers},
		SurgeOff: a.whySurgeIsOff, LastResort: opts.lastResort,
	}
	return a
}

// run returns once told is closed and there is nothing left to witness.
func (a *agent) run(told <-chan struct{}) error {
	// Not derived from told: the kubelet signals the agent just before the kills that it exists to see.
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	if err := a.serve(ctx); err != nil {
		return fmt.Errorf("cannot listen on the host's port %d, so set another with --port: %w", a.opts.port, err)
	}
	a.endThrift = beThrifty()
	go a.journal.Run(ctx)
	go a.announcer.run(ctx)
	go a.checkAccess(ctx)
	go a.client.WatchNode(ctx, a.opts.node, a.nodeHandler())

	var leaving time.Time
	for {
		var ticks <-chan time.Time
		if a.reclaimState.open || !leaving.IsZero() {
			ticks = time.After(tick)
		}
		select {
		case call := <-a.calls:
			call(ctx)
		case <-ticks:
		case <-told:
			told, leaving = nil, time.Now()
			a.log.Info("told to stop")
			a.journal.AgentSignalled()
		}
		a.journal.Pulse()
		a.observers.losses.check()
		a.closeIfOver()
		a.weigh(ctx)
		a.reconcile(ctx)
		a.journal.Read(func(name string, record *reclaim.Record) { a.announcer.announce(name, record, false) })
		if !leaving.IsZero() && a.mayLeave(ctx, leaving) {
			a.leave(ctx)
			return nil
		}
	}
}

// do has the goroutine of run make a call.
func (a *agent) do(call func(context.Context)) { a.calls <- call }

// begin starts everything that needs to know the Node.
func (a *agent) begin(ctx context.Context) {
	a.recoverRecords(ctx)
	go a.inventory.Run(ctx, a.opts.node)
	go a.observers.run(ctx)
	go a.publish(ctx)
	go a.client.WatchDrill(ctx, a.opts.node, a.drillHandler())
	go a.logind.Run(ctx, func(event shutdown.Event) {
		a.do(func(ctx context.Context) { a.onShutdown(ctx, event) })
	}, func(err error) { a.sourceHealth(reclaim.SourceLogind, err) })
}

func (a *agent) startPolling(ctx context.Context) {
	machine, err := imds.Identify(a.node.Spec.ProviderID, a.opts.cloud)
	var poller *imds.Poller
	if err == nil {
		poller, err = imds.NewPoller(machine, a.opts.metadata)
	}
	if err != nil {
		a.onReading(ctx, imds.Reading{Err: err})
		return
	}
	a.polling, a.machine = true, machine
	a.log.Info("polling for a notice", slog.String("cloud", machine.Cloud), slog.String("mode", string(a.opts.mode)))
	go poller.Run(ctx, func(reading imds.Reading) {
		a.do(func(ctx context.Context) { a.onReading(ctx, reading) })
	})
}

// apiHealth makes the API a gap in the record while the pod watch or the record's writes fail.
func (a *agent) apiHealth(p part, err error, since reclaim.Time) {
	a.health.set(p, err)
	a.journal.SetHealthSince(reclaim.SourceAPI, cmp.Or(a.health.problem(partPodWatch), a.health.problem(part(reclaim.SourceAPI))), since)
}

// sourceHealth makes a failing source a gap in the record, and a line of /readyz.
func (a *agent) sourceHealth(source reclaim.Source, err error) {
	a.journal.SetHealth(source, err)
	a.health.set(part(source), err)
}
