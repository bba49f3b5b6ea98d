package shutdown

import (
	"context"
	"errors"
	"time"

	"github.com/godbus/dbus/v5"

	"github.com/lastcall-dev/lastcall/reclaim"
)

// listener is what one Run remembers from one connection to the next.
type listener struct {
	monitor *Monitor
	emit    func(Event)
	health  func(error)

	active bool
	// retry fires when a lock that logind failed to make should be asked for again.
	retry <-chan time.Time
	// problem is the last that was reported: nil before the first report, and empty for none.
	problem *string
}

// listen follows logind on one connection, until that fails.
func (l *listener) listen(ctx context.Context) error {
	bus, err := connect(ctx, l.monitor.socket)
	if err != nil {
		return err
	}
	defer bus.close()
	signals, err := bus.subscribe(ctx)
	if err != nil {
		return err
	}
	// Anyone on the bus can address a signal to this connection, so only logind's own count.
	owner, err := l.catchUp(ctx, bus)
	for err == nil {
		select {
		case <-l.retry:
			owner, err = l.catchUp(ctx, bus)
		case signal, open := <-signals:
			var active bool
			switch {
			case !open:
				return errNoBus(l.monitor.socket)
			case signal.Name == nameOwnerChanged && signal.Sender == busName:
				owner, err = l.catchUp(ctx, bus)
			case signal.Name == prepareForShutdown && signal.Sender == owner && dbus.Store(signal.Body, &active) == nil:
				err = l.follow(ctx, bus, active)
			}
		}
	}
	return err
}

// catchUp reads the state of a logind that is new to this connection, and returns its name on the bus.
func (l *listener) catchUp(ctx context.Context, bus *bus) (owner string, err error) {
	var active bool
	if owner, err = bus.logindOwner(ctx); err == nil {
		active, err = bus.property[bool](ctx, "PreparingForShutdown")
	}
	if errors.Is(err, errNoLogind) {
		l.fail(err) // The bus will tell when it starts.
		return "", nil
	} else if err != nil {
		return "", err
	}
	return owner, l.follow(ctx, bus, active)
}

// follow passes on a change, and takes the lock whenever no shutdown is under way.
func (l *listener) follow(ctx context.Context, bus *bus, active bool) error {
	if active != l.active {
		l.active = active
		l.emit(Event{At: reclaim.Now(), Active: active})
		// After emit, so that a Release for the shutdown that has just ended does not cost the next one its lock.
		if !active {
			l.monitor.setReleased(false)
		}
	}
	l.retry = nil
	if !active {
		switch lock, err := bus.inhibit(ctx); {
		case err == nil:
			l.monitor.hold(lock)
		case errors.Is(err, errLockFailed): // As when /run is full.
			l.retry = time.After(l.monitor.lockRetry)
			fallthrough
		case errors.Is(err, errLockDenied), errors.Is(err, errNoLogind):
			l.fail(err) // A shutdown can still be heard of.
			return nil
		case !errors.Is(err, errUnderWay):
			return err
		}
	}
	l.report(nil)
	return nil
}

// fail lets go of a lock that could only hold up a shutdown that nobody would hear of.
func (l *listener) fail(err error) {
	if !l.active {
		l.monitor.hold(nil)
	}
	l.report(err)
}

func (l *listener) report(err error) {
	var problem string
	if err != nil {
		problem = err.Error()
	}
	if l.problem == nil || *l.problem != problem {
		l.problem = &problem
		l.health(err)
	}
}

func (l *listener) healthy() bool { return l.problem != nil && *l.problem == "" }
