package imds

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
)

var fuzzNow = time.Date(2027, 1, 2, 3, 0, 0, 0, time.UTC)

// itemRules are written from the clouds' documents: what a reply must at least look like, and the longest warning.
var itemRules = map[string]struct {
	looksRight func([]byte) bool
	window     time.Duration
}{
	"spot/instance-action":                   {json.Valid, 2 * time.Minute},
	"events/maintenance/scheduled":           {json.Valid, 10 * time.Minute},
	"events/recommendations/rebalance":       {json.Valid, 10 * time.Minute},
	"autoscaling/target-lifecycle-state":     {only(`(Warmed:)?(InService|Terminated|Stopped|Hibernated|Running|Standby|Detached)`), 15 * time.Minute},
	"instance/spot/termination-time":         {only(`\d{4}-\d\d-\d\dT[\d:.,]+(Z|[-+]\d\d:\d\d)`), 5 * time.Minute},
	"preempted":                              {only(`TRUE|FALSE`), 30 * time.Second},
	"maintenance-event":                      {only(`[A-Z_]+`), 5 * time.Minute},
	"scheduledevents?api-version=2020-07-01": {json.Valid, 15 * time.Minute},
	"spot/termination-time":                  {only(`\d{4}-\d\d-\d\d +[\d:.,]+`), 2 * time.Minute},
}

func only(pattern string) func([]byte) bool {
	form := regexp.MustCompile(`^(` + pattern + `)$`)
	return func(body []byte) bool { return form.MatchString(strings.TrimSpace(string(body))) }
}

func itemSeeds() []string {
	soon := fuzzNow.Add(time.Minute)
	seeds := []string{
		"[" + awsEvent("system-reboot", "active", soon) + "]", awsRecommendation, "Terminated", "Warmed:Running", "TERMINATE_ON_HOST_MAINTENANCE",
		azureDocument(azureEvent("Freeze", soon, "set_1"), azureEvent("Redeploy", time.Time{}, "set_1")), azureDocument(), "FALSE", "null", "<html>\x1b[2J",
		"0001-01-01T00:00:00Z", "9999-12-31T23:59:59-10:00", "0000-01-01 00:00:00", `{"action":"stop","time":"0000-01-01T00:00:00+01:00"}`,
	}
	for _, c := range clouds {
		seeds = append(seeds, dialects[c.name].notice(soon))
	}
	return seeds
}

func FuzzItem(f *testing.F) {
	for _, body := range itemSeeds() {
		f.Add(http.StatusOK, fuzzNow.Format(http.TimeFormat), body)
		f.Add(http.StatusOK, "Fri, 31 Dec 9999 23:59:59 GMT", body)
		f.Add(http.StatusServiceUnavailable, "", body)
	}
	f.Fuzz(func(t *testing.T, status int, date, body string) { checkEveryItem(t, status, date, body) })
}

// checkEveryItem serves one reply as each item of each cloud, and returns the paths for which it is a notice.
func checkEveryItem(t *testing.T, status int, date, body string) (noticed []string) {
	t.Helper()
	for _, c := range clouds {
		instance := dialects[c.name].instance
		s := &session{cloud: c, instance: instance, get: func(_ context.Context, path string) (reply, error) {
			if path == c.identity {
				return reply{status: http.StatusOK, body: []byte(instance)}, nil
			}
			return reply{status: status, date: date, body: []byte(body), sent: fuzzNow, received: fuzzNow}, nil
		}}
		for _, it := range c.items(Settings{Rebalance: RebalanceDrain}) {
			r, rules := s.poll(t.Context(), it), itemRules[it.path]
			absent := status == http.StatusNotFound && dialects[c.name].calm == nil
			if readable := status == http.StatusOK && rules.looksRight([]byte(body)); !readable && (r.Notice != nil || (r.Err == nil && !absent)) {
				t.Fatalf("%s: %d %q gives %+v", it.path, status, body, r)
			}
			if checkReading(t, r, rules.window); r.Notice != nil {
				noticed = append(noticed, it.path)
			}
		}
	}
	return noticed
}

func checkReading(t *testing.T, r Reading, window time.Duration) {
	t.Helper()
	for _, hint := range r.Hints {
		checkLine(t, hint.String())
	}
	if r.Err != nil {
		if checkLine(t, r.Err.Error()); r.Notice != nil || r.Hints != nil {
			t.Fatalf("\"cannot tell\" comes with %+v", r)
		}
		return
	}
	if n := r.Notice; n != nil {
		left := n.Deadline.Sub(n.SeenAt.Time)
		if n.Action == "" || n.StatedTime.IsZero() == (n.Assumed == "") || left > window || left >= time.Duration(n.WindowSeconds+1)*time.Second {
			t.Fatalf("got %+v, with %s left", n, left)
		}
	}
	if encoded, err := json.Marshal(r); err != nil || json.Unmarshal(encoded, new(Reading)) != nil {
		t.Fatalf("a record could not hold %s", encoded)
	}
}

func checkLine(t *testing.T, text string) {
	t.Helper()
	if len(text) > 4<<10 || !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }) {
		t.Fatalf("%.300q, of %d bytes, is not a short printable line", text, len(text))
	}
}

// FuzzWire gives raw bytes to the HTTP client and to each cloud's token handling.
func FuzzWire(f *testing.F) {
	const ok, ttl = "HTTP/1.1 200 OK\r\n", "X-Aws-Ec2-Metadata-Token-Ttl-Seconds: "
	long := strings.Repeat("\x1b", 5000)
	for _, seed := range []string{
		ok + "\r\nFALSE", ok + "ETag: \"&%\r\nContent-Length: 4\r\n\r\nTRUE", ok + "\r\n" + notices[AWS], ok + "Content-Length: 99\r\n\r\n" + notices[Alibaba],
		ok + "Transfer-Encoding: chunked\r\n\r\n4\r\nTRUE\r\n", ok + long + "\r\n\r\n", long + "\r\n", "HTTP/1.1 404 Not Found\r\n\r\n", "",
		ok + ttl + "300\r\n\r\n<html>\n", ok + ttl + strings.Repeat("9", 5000) + "\r\n\r\ntoken",
	} {
		f.Add(ok+ttl+"300\r\n\r\ntoken", seed)
		f.Add(seed, seed)
	}
	f.Fuzz(func(t *testing.T, token, item string) {
		for _, c := range clouds {
			p, err := newPoller(Machine{Cloud: c.name}, Settings{URL: loopback}, rawService(token, item))
			if err != nil {
				t.Fatal(err)
			}
			s := p.connect()
			for range 2 {
				r := s.poll(t.Context(), p.spot)
				if checkReading(t, r, itemRules[p.spot.path].window); r.Err == nil && !strings.Contains(item, " 200") {
					t.Fatalf("%s: %q gives %+v", c.name, item, r)
				}
			}
			s.close()
		}
	})
}

// rawService answers one request on each connection.
func rawService(token, item string) dialer {
	return func(context.Context, string, string) (net.Conn, error) {
		client, server := net.Pipe()
		go func() {
			defer server.Close()
			if request, err := http.ReadRequest(bufio.NewReader(server)); err == nil {
				_, _ = io.WriteString(server, map[string]string{http.MethodPut: token, http.MethodGet: item}[request.Method])
			}
		}()
		return client, nil
	}
}

func FuzzProviderID(f *testing.F) {
	for _, c := range clouds {
		f.Add(dialects[c.name].providerID)
	}
	for _, id := range []string{"", "i-1", "k3s://\x1b[2J", "aws:///z/i-" + strings.Repeat("0", 5000), "gce://p/cn-a.i-1/i-1", azureGroup + "virtualMachines/vm"} {
		f.Add(id)
	}
	f.Fuzz(checkProviderID)
}

func checkProviderID(t *testing.T, id string) {
	for _, c := range clouds {
		m, err := Identify(id, c.name)
		if checkLine(t, m.Instance); err != nil || m.Cloud != c.name {
			t.Fatalf("%q with --cloud=%s is %v, %v", id, c.name, m, err)
		}
	}
	fits := slices.DeleteFunc(slices.Clone(clouds), func(c *cloud) bool { return len(id) > longestProviderID || c.instanceIn(id) == "" })
	m, err := Identify(id, "")
	if len(fits) > 1 || (err == nil) != (len(fits) == 1) {
		t.Fatalf("%q fits %d clouds: %v", id, len(fits), err)
	}
	if err != nil {
		checkLine(t, err.Error())
	} else if flagged, _ := Identify(id, m.Cloud); flagged != m || !fits[0].instanceID.MatchString(m.Instance) {
		t.Fatalf("%q is %v, and with the flag %v", id, m, flagged)
	}
}
