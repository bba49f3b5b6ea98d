package imds

import (
	"cmp"
	"context"
	"fmt"
	"hash/crc32"
	"io"
	"net"
	"net/http"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lastcall-dev/lastcall/reclaim"
)

// loopback is never dialled: a service is reached through pipes, so that its tests run on synctest's clock.
const loopback = "http://127.0.0.1:1"

// skew is how far each service's clock is ahead of the node's.
const skew = 3 * time.Hour

// service is a cloud's metadata service with a Poller running against it.
type service struct {
	t       *testing.T
	dialect dialect
	conns   chan net.Conn
	ecs     ecsCaller

	mu       sync.Mutex
	items    map[string]string
	statuses map[string]int
	delays   map[string]time.Duration
	changed  chan struct{}
	requests []request
	readings []Reading
	// outage answers in place of the service, and jump is added to its clock.
	outage http.HandlerFunc
	jump   time.Duration
}

type request struct {
	method, path string
	at           time.Time
}

// serve gives test a service that announces nothing. Its poller starts with s.start.
func serve(t *testing.T, cloud string, test func(s *service)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		d := dialects[cloud]
		s := &service{
			t: t, dialect: d, conns: make(chan net.Conn), changed: make(chan struct{}),
			items: map[string]string{d.identity: d.instance}, statuses: map[string]int{}, delays: map[string]time.Duration{},
		}
		for path, body := range d.calm {
			s.set(path, body)
		}
		server := http.Server{Handler: s}
		go func() { _ = server.Serve(s) }()
		t.Cleanup(func() { _ = server.Close() })
		test(s)
	})
}

func (s *service) start(settings Settings) {
	s.t.Helper()
	machine, err := Identify(s.dialect.providerID, s.dialect.cloudFlag)
	if err != nil {
		s.t.Fatal(err)
	}
	settings.URL = loopback
	p, err := newPoller(machine, settings, func(_ context.Context, _, _ string) (net.Conn, error) {
		client, server := net.Pipe()
		select {
		case s.conns <- server:
			return client, nil
		case <-s.t.Context().Done():
			return nil, context.Canceled
		}
	})
	if err != nil {
		s.t.Fatal(err)
	}
	if p.ecs != nil {
		p.ecs.caller = s.ecs
	}
	go p.Run(s.t.Context(), func(r Reading) { s.with(func() { s.readings = append(s.readings, r) }) })
}

func (s *service) Accept() (net.Conn, error) {
	select {
	case conn := <-s.conns:
		return conn, nil
	case <-s.t.Context().Done():
		return nil, net.ErrClosed
	}
}

func (s *service) Close() error   { return nil }
func (s *service) Addr() net.Addr { return &net.TCPAddr{} }

func (s *service) with(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

// set removes the item if body is empty.
func (s *service) set(path, body string) {
	s.with(func() {
		s.items[path] = body
		close(s.changed)
		s.changed = make(chan struct{})
	})
}

func (s *service) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var (
		body    string
		status  int
		delay   time.Duration
		changed chan struct{}
		outage  http.HandlerFunc
		jump    time.Duration
	)
	read := func() {
		body, status, delay, changed = s.items[r.URL.Path], s.statuses[r.URL.Path], s.delays[r.URL.Path], s.changed
		outage, jump = s.outage, s.jump
	}
	etag := func() string { return fmt.Sprintf("%x", crc32.ChecksumIEEE([]byte(body))) }
	s.with(func() { s.requests = append(s.requests, request{r.Method, r.URL.Path, time.Now()}) })
	s.with(read)
	if outage != nil {
		outage(w, r)
		return
	}
	wake := changed
	if query := r.URL.Query(); query.Get("wait_for_change") == "true" && (query.Get("last_etag") == "" || query.Get("last_etag") == etag()) {
		seconds, _ := strconv.Atoi(query.Get("timeout_sec"))
		delay += time.Duration(seconds) * time.Second
	} else {
		wake = nil
	}
	select {
	case <-time.After(delay):
	case <-wake:
	case <-r.Context().Done():
	}
	s.with(read)
	w.Header().Set("Date", in(jump).Format(http.TimeFormat))
	w.Header().Set("ETag", etag())
	switch ttl := s.dialect.header + "-ttl-seconds"; {
	case r.Method == http.MethodPut && r.URL.Path == tokenPath:
		w.Header().Set(ttl, r.Header.Get(ttl))
		status, body = cmp.Or(status, http.StatusOK), s.dialect.value
	case r.Header.Get(s.dialect.header) != s.dialect.value:
		status = http.StatusForbidden
	case status != 0:
	case body == "":
		status = http.StatusNotFound
	default:
		status = http.StatusOK
	}
	w.WriteHeader(status)
	_, _ = io.WriteString(w, body) // The client may have hung up.
}

// after lets time pass, and returns the readings that a source gave meanwhile.
func (s *service) after(wait time.Duration, source reclaim.Source) (readings []Reading) {
	synctest.Sleep(wait)
	s.with(func() {
		for _, r := range s.readings {
			if r.Source == source {
				readings = append(readings, r)
			}
		}
		s.readings = nil
	})
	return readings
}

// one is after for a source that must give exactly one reading, which is not "cannot tell".
func (s *service) one(wait time.Duration, source reclaim.Source) Reading {
	s.t.Helper()
	readings := s.after(wait, source)
	if len(readings) != 1 || readings[0].Err != nil {
		s.t.Fatalf("got %+v; want one good reading", readings)
	}
	return readings[0]
}

// latest is after for the spot item's last reading, of which there must be one.
func (s *service) latest(wait time.Duration) Reading {
	s.t.Helper()
	readings := s.after(wait, "")
	if len(readings) == 0 {
		s.t.Fatalf("no reading in %s", wait)
	}
	return readings[len(readings)-1]
}

// in is a time on the service's clock.
func in(d time.Duration) time.Time { return time.Now().Add(skew + d).UTC() }
