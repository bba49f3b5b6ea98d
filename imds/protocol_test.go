package imds

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lastcall-dev/lastcall/reclaim"
)

// mock is a metadata service on loopback that demands its token, if it has one.
type mock struct {
	sync.Mutex
	instance, token, body     string
	status, tokenStatus       int
	connections, tokens, gets int
}

func (m *mock) set(change func()) {
	m.Lock()
	defer m.Unlock()
	change()
}

func (m *mock) session(t *testing.T, cloud string) *session {
	t.Helper()
	prefix, item, tokenless := "X-Aws-Ec2-Metadata-Token", "spot/instance-action", http.StatusUnauthorized
	if cloud == "alibaba" {
		prefix, item, tokenless = "X-Aliyun-Ecs-Metadata-Token", "instance/spot/termination-time", http.StatusForbidden
	}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		m.Lock()
		defer m.Unlock()
		status, body := http.StatusNotFound, ""
		switch ttl, token := r.Header.Get(prefix+"-Ttl-Seconds"), r.Header.Get(prefix); {
		case r.Method == http.MethodPut && r.URL.Path == "/latest/api/token" && ttl != "":
			m.tokens++
			w.Header().Set(prefix+"-Ttl-Seconds", ttl)
			status, body = m.tokenStatus, m.token
		case token == "" && m.token != "":
			status = tokenless
		case token != m.token:
			status = http.StatusUnauthorized
		case r.URL.Path == "/latest/meta-data/instance-id":
			status, body = http.StatusOK, m.instance
		case r.URL.Path == "/latest/meta-data/"+item:
			m.gets++
			w.Header().Set("Location", r.URL.Path)
			w.Header().Set("Date", "Sat, 01 Jan 2000 00:00:00 GMT")
			status, body = m.status, m.body
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body) // The client hangs up on an oversized reply.
	}))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			m.set(func() { m.connections++ })
		}
	}
	server.Start()
	t.Cleanup(server.Close)
	p, err := NewPoller(Machine{Cloud: cloud, Instance: "i-1"}, Settings{URL: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	return p.connect()
}

func spotItem(c *cloud) item { return c.items(Settings{})[0] }

var notices = map[string]string{
	"aws":     `{"action": "terminate", "time": "2000-01-01T00:01:00Z"}`,
	"alibaba": "2000-01-01T00:01:00Z\n",
}

func eachCloudWithTokens(t *testing.T, test func(t *testing.T, m *mock, s *session)) {
	for cloud := range notices {
		t.Run(cloud, func(t *testing.T) {
			m := &mock{instance: "i-1", token: "first", tokenStatus: http.StatusOK, status: http.StatusNotFound}
			test(t, m, m.session(t, cloud))
		})
	}
}

func wantBlind(t *testing.T, s *session, reason string) {
	t.Helper()
	if r := s.poll(t.Context(), spotItem(s.cloud)); r.Notice != nil || r.Err == nil || !strings.Contains(r.Err.Error(), reason) {
		t.Errorf("got %+v; want an error with %q", r, reason)
	}
}

func wantNotice(t *testing.T, m *mock, s *session) {
	t.Helper()
	m.set(func() { m.status, m.body = http.StatusOK, notices[s.cloud.name] })
	r := s.poll(t.Context(), spotItem(s.cloud))
	if r.Notice == nil || r.Notice.Provider != s.cloud.name || r.Notice.Action != reclaim.ActionTerminate {
		t.Fatalf("got %+v; want a notice", r)
	}
	if left := r.Notice.Deadline.Sub(r.Notice.SeenAt.Time); left <= 0 || left > 59*time.Second {
		t.Errorf("%s left; want just under a minute, by the reply's Date", left)
	}
	if r.Notice.Deadline.Time == r.Notice.Deadline.Round(0) { //nolint:staticcheck // Only == sees the monotonic reading.
		t.Error("the deadline has no monotonic reading")
	}
}

func TestOneConnectionAndOneToken(t *testing.T) {
	eachCloudWithTokens(t, func(t *testing.T, m *mock, s *session) {
		s.trusted = true
		for range 5 {
			if r := s.poll(t.Context(), spotItem(s.cloud)); r.Notice != nil || r.Err != nil {
				t.Fatalf("got %+v; want no notice", r)
			}
		}
		wantNotice(t, m, s)
		m.set(func() {
			if m.connections != 1 || m.tokens != 1 {
				t.Errorf("%d connections and %d tokens", m.connections, m.tokens)
			}
		})
	})
}

func TestBadRepliesAreAskedForOnceAndMeanCannotTell(t *testing.T) {
	eachCloudWithTokens(t, func(t *testing.T, m *mock, s *session) {
		for _, c := range []struct {
			status       int
			body, reason string
		}{
			{401, "", "401"}, {429, "", "429"}, {503, "", "503"}, {302, "", "302"},
			{200, "<html>", "is not"}, {200, "", "is not"}, {200, `{"action":"stop"}`, "is not"},
			{200, `{"action":"dance","time":"2000-01-01T00:01:00Z"}`, "dance"},
			{200, strings.Repeat("x", maxReply+1), "over 64 KiB"},
		} {
			m.set(func() { m.status, m.body, m.gets = c.status, c.body, 0 })
			wantBlind(t, s, c.reason)
			m.set(func() {
				if m.gets != 1 {
					t.Errorf("%d was asked for %d times", c.status, m.gets)
				}
			})
			wantNotice(t, m, s)
		}
	})
}

func TestRevokedTokenIsReplaced(t *testing.T) {
	eachCloudWithTokens(t, func(t *testing.T, m *mock, s *session) {
		wantNotice(t, m, s)
		m.set(func() { m.token, m.tokenStatus = "second", http.StatusTooManyRequests })
		wantBlind(t, s, "429 Too Many Requests to PUT")
		m.set(func() { m.tokenStatus = http.StatusOK })
		wantNotice(t, m, s)
	})
}

func TestAnotherMachinesServerCanGiveANoticeButNoAllClear(t *testing.T) {
	eachCloudWithTokens(t, func(t *testing.T, m *mock, s *session) {
		m.set(func() { m.instance = "i-2" })
		wantBlind(t, s, `speaks for instance "i-2"`)
		wantNotice(t, m, s)
		m.set(func() { m.instance, m.status = "i-1", http.StatusNotFound })
		if r := s.poll(t.Context(), spotItem(s.cloud)); r.Notice != nil || r.Err != nil {
			t.Errorf("got %+v; want no notice", r)
		}
	})
}

func TestOnlyAlibabaGoesOnWithoutAToken(t *testing.T) {
	m := &mock{tokenStatus: http.StatusNotFound}
	wantBlind(t, m.session(t, "aws"), "404 Not Found to PUT")
	wantNotice(t, m, m.session(t, "alibaba"))
}

func TestAnExpiredTokenCostsNoPoll(t *testing.T) {
	eachCloudWithTokens(t, func(t *testing.T, m *mock, s *session) {
		wantNotice(t, m, s)
		m.set(func() { m.token = "second" })
		wantNotice(t, m, s)
	})
}

func TestATokenIsKeptUntilThereIsAnother(t *testing.T) {
	for cloud, life := range map[string]time.Duration{AWS: 5 * time.Minute, Alibaba: alibabaTokenTTL} {
		for _, status := range []int{http.StatusTooManyRequests, http.StatusServiceUnavailable} {
			serve(t, cloud, func(s *service) {
				s.start(Settings{Interval: 10 * time.Second})
				s.one(time.Second, "")
				s.with(func() { s.statuses[tokenPath] = status })
				if got := s.after(life-2*time.Second, ""); got != nil {
					s.t.Errorf("%s: a renewal that got %d gave %+v", cloud, status, got)
				}
			})
		}
	}
}

func TestAWSRenewsItsTokenBeforeItEnds(t *testing.T) {
	serve(t, AWS, func(s *service) {
		s.start(Settings{})
		s.one(awsTokenUse+time.Minute/2, "")
		s.with(func() {
			// Each connection has a token of its own, and they ask together.
			asked := slices.Compact(slices.DeleteFunc(slices.Clone(s.requests), func(r request) bool { return r.path != tokenPath }))
			if len(asked) != 2 || asked[1].at.Sub(asked[0].at) < awsTokenUse {
				s.t.Errorf("tokens were asked for in %+v; want twice, %s apart", asked, awsTokenUse)
			}
		})
	})
}
