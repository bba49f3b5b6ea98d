package notify

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"
)

// The signatures were computed with Python's hmac, for the bubble's time of 2000-01-01.
func TestEachServiceGetsItsFormat(t *testing.T) {
	message := Message{
		ID: "id", Topic: TopicOutcome, Severity: Critical, Cluster: "prod", Node: "n1", Reclaim: "r1", Drill: "d", Summary: "Lost.", Command: "see r1",
		Workloads: []Workload{{"Deployment", "shop", "api", 2, "LostWithNode", "DisruptionBudget", "<!here>\n& so", []string{"pdb"}, 0}},
	}
	const address = "https://robot.test/send?access_token=TOKEN"
	text := func(why string) string {
		return `"[DRILL] lastcall: node n1 in cluster prod\nLost.\n- Deployment shop/api, 2 pods: LostWithNode (DisruptionBudget), blocked by budget pdb. ` + why + `\nsee r1"`
	}
	for service, want := range map[string]received{
		"slack": {url: address, body: `{"text":` + text("&lt;!here&gt; &amp; so") + `,"mrkdwn":false}`},
		"dingtalk": {
			url:  address + "&sign=YNOAvuYaWL5Gg3S75EiSl%2FsZmxz5Lay88CINhwuPg4M%3D&timestamp=946684800000",
			body: `{"msgtype":"text","msgUuid":"a56145270ce6b3bebd1dd012b7394867","text":{"content":` + text("<!here> & so") + `}}`,
		},
		"feishu": {
			url:  address,
			body: `{"timestamp":"946684800","sign":"wu1hnAlzFH6cD9OdaeIqTaBKhtbFCfoZrmHZF4W6MjU=","msg_type":"text","content":{"text":` + text("‹!here> & so") + `}}`,
		},
		"webhook": {url: address, body: `{"id":"id","topic":"Outcome","severity":"critical","cluster":"prod","node":"n1","reclaim":"r1","drill":"d","summary":"Lost.",` +
			`"workloads":[{"kind":"Deployment","namespace":"shop","name":"api","pods":2,"verdict":"LostWithNode","cause":"DisruptionBudget",` +
			`"why":"<!here>\n& so","blockedBy":["pdb"]}],"command":"see r1","text":` + text("<!here> & so") + `}`},
	} {
		synctest.Test(t, func(t *testing.T) {
			var r receiver
			if err := r.outbox(service).post(t.Context(), []Message{message}); err != nil {
				t.Fatal(err)
			}
			if got := r.got()[0]; got.url != want.url || got.body != want.body+"\n" {
				t.Errorf("%s got\n%s %swant\n%s %s", service, got.url, got.body, want.url, want.body)
			}
		})
	}
}

func TestTheLongestMessageFitsEveryPost(t *testing.T) {
	long := strings.Repeat("界", 5000)
	message := Message{Node: long, Summary: long, Command: long, Workloads: slices.Repeat([]Workload{{Name: long}}, 250)}
	for _, s := range services {
		if size := len(message.Text()); s.room > 0 && size > s.room {
			t.Errorf("%d bytes do not fit in a post to %s", size, s.name)
		}
	}
}

func TestAFailureNamesItsCauseAndNeverTheAddress(t *testing.T) {
	serve := func(handler http.HandlerFunc, start func(*httptest.Server)) *httptest.Server {
		server := httptest.NewUnstartedServer(handler)
		server.Config.ErrorLog = log.New(io.Discard, "", 0)
		start(server)
		t.Cleanup(server.Close)
		return server
	}
	answering := func(body string) string {
		return serve(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) }, (*httptest.Server).Start).URL
	}
	moved := serve(func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/login", http.StatusFound) }, (*httptest.Server).Start)
	rude := serve(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, (*httptest.Server).Start)
	for address, want := range map[string]string{
		"127.0.0.1":     "feishu-url is not an https://",
		"http://[::1":   "feishu-url is not an https://",
		moved.URL:       "HTTP status 302",
		rude.URL:        "the connection failed",
		answering("{}"): "not a robot's",
		answering(`{"code":19021,"msg":"TOKEN","StatusCode":0}`): "error code 19021",
		serve(nil, (*httptest.Server).StartTLS).URL:              "certificate is not trusted",
	} {
		err := outboxOf("feishu", address+"/hook/TOKEN", new(http.Transport), io.Discard).post(t.Context(), news("a", Info, 0))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "TOKEN") || strings.Contains(err.Error(), "127.0") {
			t.Errorf("got %v, want %q and no address", err, want)
		}
	}
}

func TestAMisspeltKeyIsFound(t *testing.T) {
	secret := fstest.MapFS{"..data/slack-url": {}, "slack-url": {}, "feishu-secret": {}, "dingtalk_url": {}}
	if got := UnknownKeys(secret); !slices.Equal(got, []string{"dingtalk_url"}) {
		t.Errorf("got %q", got)
	}
}

func TestWhatAnAnswerMeans(t *testing.T) {
	padded := func(size int) string { return strings.Repeat(" ", size-len(`{"code":0}`)) + `{"code":0}` }
	for _, c := range []struct {
		status     int
		body, want string
	}{
		{200, `{"errcode":"0","errmsg":"ok"}`, "<nil>"},
		{200, `{"errcode":"310000"}`, "error code 310000"},
		{400, `{"code":9499}`, "error code 9499"},
		{500, `{"code":0}`, "HTTP status 500"},
		{200, padded(64 << 10), "<nil>"},
		{200, padded(64<<10 + 1), "not a robot's"},
	} {
		answer := reply(c.status, c.body) //nolint:bodyclose // It is a string.
		if got := fmt.Sprint(service{signed: true}.check(answer, time.Time{})); !strings.Contains(got, c.want) {
			t.Errorf("%d %.40q gave %s; want %s", c.status, c.body, got, c.want)
		}
	}
}

func TestRetryAfter(t *testing.T) {
	now := time.Date(2027, 1, 2, 3, 0, 0, 0, time.UTC)
	for header, want := range map[string]time.Duration{
		"30": 30 * time.Second, "86400": 15 * time.Minute, "Sat, 02 Jan 2027 03:02:00 GMT": 2 * time.Minute,
		"Sat, 02 Jan 2027 02:00:00 GMT": 0, "-1": 0, "": 0,
	} {
		if got := retryAfter(header, now); got != want {
			t.Errorf("%q gave %s; want %s", header, got, want)
		}
	}
}
