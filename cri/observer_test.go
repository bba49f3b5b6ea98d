package cri

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc/connectivity"

	"github.com/lastcall-dev/lastcall/reclaim"
)

func TestObserverOutlivesARestart(t *testing.T) {
	run := socketDir(t)
	socket := run + "/containerd/containerd.sock"
	fake := newRuntime(map[string]fakeContainer{"a": ordinary})
	server := fake.serve(t, socket)

	heard := make(chan string, 16)
	var done sync.WaitGroup
	t.Cleanup(done.Wait)
	done.Go(func() {
		NewObserver(run, "").Run(t.Context(),
			func(c reclaim.RuntimeContainer) { heard <- fmt.Sprint(c.ID, " exited: ", c.Exit != nil) },
			func(err error) { heard <- fmt.Sprint("healthy: ", err == nil) })
	})
	last := ""
	expect := func(want ...string) {
		t.Helper()
		for _, want := range want {
			got := <-heard
			// The reason for a failure may change while it lasts.
			for got == "healthy: false" && last == got {
				got = <-heard
			}
			if last = got; got != want {
				t.Fatalf("got %q, want %q", got, want)
			}
		}
	}
	expect("a exited: false", "healthy: true")
	server.Stop()
	expect("healthy: false")
	fake.set("a", fakeContainer{state: exited})
	fake.set("b", ordinary)
	fake.serve(t, socket)
	expect("a exited: true", "b exited: false", "healthy: true")
}

func TestEveryHangUpIsNoticed(t *testing.T) {
	socket := socketDir(t) + "/cri.sock"
	fake := newRuntime(nil)
	server := fake.serve(t, socket)
	runtime, err := connect(t.Context(), "", socket)
	check(t, err)
	states, ended := make(chan connectivity.State, 64), make(chan struct{})
	go func() {
		defer close(ended)
		runtime.onDisconnect(t.Context(), func() { states <- runtime.conn.GetState() })
	}()
	await := func(want connectivity.State) {
		for <-states != want {
			continue
		}
	}
	for range 3 {
		server.Stop()
		await(connectivity.Idle)
		server = fake.serve(t, socket)
		_, err := runtime.list(t.Context())
		check(t, err)
		await(connectivity.Ready)
	}
	runtime.close()
	<-ended
}

func TestConnect(t *testing.T) {
	const containerd, k3s = "/containerd/containerd.sock", "/k3s/containerd/containerd.sock"
	pods, idle := newRuntime(map[string]fakeContainer{"a": ordinary}), newRuntime(map[string]fakeContainer{"a": {state: exited}})
	for name, test := range map[string]struct {
		servers     map[string]*fakeRuntime
		given, want string
	}{
		"beside Docker's containerd": {servers: map[string]*fakeRuntime{containerd: nil, k3s: pods}, want: "RUN" + k3s},
		"beside an idle one":         {servers: map[string]*fakeRuntime{containerd: idle, k3s: pods}, want: "RUN" + k3s},
		"given":                      {map[string]*fakeRuntime{containerd: pods, "/mine": idle}, "/mine", "RUN/mine"},
		"given wrongly":              {map[string]*fakeRuntime{containerd: pods}, "/typo", "there is no socket RUN/typo; "},
		"only an idle one":           {servers: map[string]*fakeRuntime{k3s: idle}, want: "the container runtime on RUN" + k3s + " runs no pod; "},
		"no CRI":                     {servers: map[string]*fakeRuntime{containerd: nil}, want: "RUN" + containerd + " does not serve CRI v1; "},
		"nothing":                    {want: "no container runtime has a socket under RUN; "},
	} {
		t.Run(name, func(t *testing.T) {
			run := socketDir(t)
			for path, fake := range test.servers {
				fake.serve(t, run+path)
			}
			if test.given != "" {
				test.given = run + test.given
			}
			runtime, err := connect(t.Context(), run, test.given)
			defer runtime.close()
			got := fmt.Sprint(err)
			if err == nil {
				got = runtime.socket
			}
			if got = strings.ReplaceAll(got, run, "RUN"); !strings.HasPrefix(got, test.want) || (err != nil) != strings.HasSuffix(test.want, "; ") {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}

func TestPace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := NewObserver("", "")
		var mu sync.Mutex
		var looks int
		var failure error
		var reports []error
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		go o.pace(ctx, func(err error) { reports = append(reports, err) }, func() error {
			mu.Lock()
			defer mu.Unlock()
			looks++
			return failure
		})
		expect := func(when string, within time.Duration, least, most int, nextFailure error) {
			t.Helper()
			synctest.Sleep(within)
			mu.Lock()
			defer mu.Unlock()
			if looks < least || looks > most {
				t.Errorf("%s: %d looks in %v, want %d to %d", when, looks, within, least, most)
			}
			looks, failure = 0, nextFailure
		}
		expect("idle", time.Hour, 1, 1, nil)
		o.Refresh()
		expect("on a refresh", 0, 1, 1, nil)
		for range 100 {
			o.Refresh()
		}
		expect("after a burst", time.Hour, 2, 2, nil)
		o.SetBusy(true)
		expect("busy", 10*time.Second, 50, 51, nil)
		o.SetBusy(false)
		down := errors.New("down")
		expect("idle again", time.Hour, 0, 1, down)
		o.Refresh()
		expect("failing", 5*time.Minute, 60, 70, nil)
		expect("recovered", maxBackoff, 1, 1, nil)
		expect("idle after that", time.Hour, 0, 0, nil)
		if got := fmt.Sprint(reports); got != "[<nil> down <nil>]" {
			t.Errorf("health was told %s", got)
		}
	})
}
