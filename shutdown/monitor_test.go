package shutdown

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/godbus/dbus/v5"
)

// running is a Monitor and what it has said.
type running struct {
	*Monitor
	t      *testing.T
	events chan bool
	health chan error
	stop   func()
}

func startMonitor(t *testing.T, run string) running { return startRetrying(t, run, time.Hour) }

func startRetrying(t *testing.T, run string, lockRetry time.Duration) running {
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan struct{})
	r := running{NewMonitor(run), t, make(chan bool, 16), make(chan error, 16), func() { cancel(); <-done }}
	r.lockRetry = lockRetry
	go func() {
		defer close(done)
		r.Run(ctx, func(event Event) { r.events <- event.Active }, func(err error) { r.health <- err })
	}()
	t.Cleanup(r.stop)
	return r
}

func (r running) expectEvent(active bool) {
	r.t.Helper()
	if got := <-r.events; got != active {
		r.t.Fatalf("got an event with Active %t", got)
	}
}

func (r running) expectHealth(want string) {
	r.t.Helper()
	if got := fmt.Sprint(<-r.health); !strings.Contains(got, want) {
		r.t.Fatalf("got health %q, want %q", got, want)
	}
}

// awaitLock waits until the Monitor has its nth lock from this logind, and returns a check of whether it still holds it.
func (r running) awaitLock(logind *fakeLogind, n int) (held func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		logind.mu.Lock()
		locks := logind.locks
		logind.mu.Unlock()
		r.mu.Lock()
		taken := r.lock != nil
		r.mu.Unlock()
		if !taken || len(locks) != n {
			continue
		}
		kept, given := locks[n-1][0], locks[n-1][1]
		check(r.t, given.Close())
		return func() bool {
			check(r.t, kept.SetReadDeadline(time.Now().Add(100*time.Millisecond)))
			_, err := kept.Read(make([]byte, 1))
			return errors.Is(err, os.ErrDeadlineExceeded)
		}
	}
	r.t.Fatalf("lock %d was never taken", n)
	return nil
}

func TestLockLastsUntilReleaseAndReturnsAfterACancellation(t *testing.T) {
	run := hostRun(t)
	startBus(t, run)
	logind := new(fakeLogind).start(t, run)
	r := startMonitor(t, run)
	r.expectHealth("<nil>")
	held := r.awaitLock(logind, 1)

	logind.prepare(true)
	r.expectEvent(true)
	if !held() {
		t.Error("the lock went before Release")
	}
	r.Release()
	r.Release()
	if held() {
		t.Error("the lock outlasted Release")
	}

	logind.prepare(false)
	r.expectEvent(false)
	if held = r.awaitLock(logind, 2); !held() {
		t.Error("the second lock is not held")
	}
	if r.stop(); held() {
		t.Error("the lock outlasted Run")
	}
}

func TestShutdownAlreadyUnderWay(t *testing.T) {
	run := hostRun(t)
	startBus(t, run)
	(&fakeLogind{preparing: true}).start(t, run)
	r := startMonitor(t, run)
	r.expectEvent(true)
	r.expectHealth("<nil>")
}

func TestShutdownIsHeardOfWithoutALock(t *testing.T) {
	for health, logind := range map[string]*fakeLogind{"denied the agent": {deny: true}, "could not give the agent": {full: true}} {
		run := hostRun(t)
		startBus(t, run)
		logind.start(t, run)
		r := startMonitor(t, run)
		r.expectHealth(health)
		// This leaves the property false, so only a connection that stayed open can tell.
		check(t, logind.conn.Emit(logindPath, prepareForShutdown, true))
		r.expectEvent(true)
	}
}

func TestLockThatLogindCannotMakeIsAskedForAgain(t *testing.T) {
	run := hostRun(t)
	startBus(t, run)
	logind := (&fakeLogind{full: true}).start(t, run)
	r := startRetrying(t, run, time.Millisecond)
	r.expectHealth("could not give the agent a delay lock, so a shutdown may end before it is recorded (No space left on device)")
	logind.mu.Lock()
	logind.full = false
	logind.mu.Unlock()
	r.expectHealth("<nil>")
	r.awaitLock(logind, 1)
}

func TestBusAndLogindComeAndGo(t *testing.T) {
	run := hostRun(t)
	stopBus := startBus(t, run)
	r := startMonitor(t, run)
	r.expectHealth("systemd-logind is not running")
	logind := new(fakeLogind).start(t, run)
	r.expectHealth("<nil>")
	held := r.awaitLock(logind, 1)

	stopBus()
	r.expectHealth("the system bus does not answer")
	if held() {
		t.Error("the lock is held although no shutdown could be heard of")
	}
	startBus(t, run)
	r.expectHealth("systemd-logind is not running")
	logind = new(fakeLogind).start(t, run)
	r.expectHealth("<nil>")
	logind.prepare(true)
	r.expectEvent(true)
}

func TestOnlyLogindIsBelieved(t *testing.T) {
	run := hostRun(t)
	startBus(t, run)
	logind := new(fakeLogind).start(t, run)
	r := startMonitor(t, run)
	r.expectHealth("<nil>")

	other, err := connect(t.Context(), r.socket)
	check(t, err)
	names := func() []string {
		names, err := other.call[[]string](t.Context(), other.conn.BusObject(), busName+".ListNames")
		check(t, err)
		return names
	}
	for _, name := range names() {
		check(t, other.conn.Send(&dbus.Message{Type: dbus.TypeSignal, Body: []any{true}, Headers: map[dbus.HeaderField]dbus.Variant{
			dbus.FieldDestination: dbus.MakeVariant(name), dbus.FieldPath: dbus.MakeVariant(dbus.ObjectPath(logindPath)),
			dbus.FieldInterface: dbus.MakeVariant(manager), dbus.FieldMember: dbus.MakeVariant("PrepareForShutdown"),
			dbus.FieldSignature: dbus.MakeVariant(dbus.SignatureOf(true)),
		}}, nil).Err)
	}
	names() // The bus has now passed them on, ahead of what follows.
	check(t, logind.conn.Close())
	if r.expectHealth("systemd-logind is not running"); len(r.events) != 0 {
		t.Error("another client's signal was taken for a shutdown")
	}
}
