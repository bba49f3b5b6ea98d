package imds

import (
	"bytes"
	"context"
	"net/http"
	"regexp"
	"strconv"
	"time"

	"github.com/lastcall-dev/lastcall/reclaim"
)

var alibabaCloud = cloud{
	name:       Alibaba,
	providerID: regexp.MustCompile(`^(?:alicloud://)?[a-z]+-[a-z0-9-]+\.(i-[0-9a-z]+)$`),
	baseURL:    "http://100.100.100.200",
	interval:   time.Second,
	window:     alibabaWindow,
	identity:   "instance-id",
	instanceID: regexp.MustCompile(`^i-`),
	items: func(Settings) []item {
		return []item{{path: "instance/spot/termination-time", mayBeAbsent: true, parse: terminationAt(time.RFC3339, time.UTC, alibabaWindow)}}
	},
	connect: func(l *link, baseURL string) getter {
		return getter((&alibabaSession{link: l, baseURL: baseURL}).get).againIfTokenExpired()
	},
}

const (
	alibabaWindow   = 5 * time.Minute
	alibabaTokenTTL = time.Hour
	// alibabaTokenWait leaves a poll the time to go on without a token.
	alibabaTokenWait = 2 * time.Second
)

// InstanceExpired is the notice that ACK's Node condition of that name stands for, which became true at since.
// It is nil if the machine has already outlived it, as one that was stopped and started again has.
func InstanceExpired(since, now time.Time) *reclaim.Notice {
	left := alibabaWindow
	if !since.IsZero() {
		left -= max(0, now.Sub(since))
	}
	if left <= 0 {
		return nil
	}
	return &reclaim.Notice{
		Provider: Alibaba, Source: reclaim.SourceCondition, Kind: reclaim.KindInstanceExpired, Action: reclaim.ActionTerminate,
		SeenAt: reclaim.At(now), Deadline: reclaim.At(now.Add(left)), WindowSeconds: int64(alibabaWindow.Seconds()),
		MaxWindowSeconds: int64(alibabaWindow.Seconds()),
		Assumed:          "300s from when the Node's InstanceExpired condition became true",
	}
}

type alibabaSession struct {
	link    *link
	baseURL string
	token   string
	renewAt time.Time
}

func (s *alibabaSession) get(ctx context.Context, path string) (reply, error) {
	if time.Now().After(s.renewAt) {
		if err := s.renew(ctx); err != nil {
			return reply{}, err
		}
	}
	header := http.Header{}
	if s.token != "" {
		header.Set("X-aliyun-ecs-metadata-token", s.token)
	}
	r, err := s.link.request(ctx, http.MethodGet, s.baseURL+"/latest/meta-data/"+path, header)
	if r.status == http.StatusUnauthorized || r.status == http.StatusForbidden {
		s.token, s.renewAt = "", time.Time{}
	}
	return r, err
}

// renew keeps the old token, which has half its life left, if it gets no other. With neither it
// fails only when throttled: normal mode needs no token, and hardened mode says so with a 403.
func (s *alibabaSession) renew(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, alibabaTokenWait)
	defer cancel()
	header := http.Header{}
	header.Set("X-aliyun-ecs-metadata-token-ttl-seconds", strconv.Itoa(int(alibabaTokenTTL.Seconds())))
	r, err := s.link.request(ctx, http.MethodPut, s.baseURL+"/latest/api/token", header)
	if r.status == http.StatusTooManyRequests && s.token == "" {
		return r.refusal()
	}
	s.renewAt = time.Now().Add(alibabaTokenTTL / 2)
	if token := bytes.TrimSpace(r.body); err == nil && r.status == http.StatusOK && wellFormedToken.Match(token) {
		s.token = string(token)
	}
	return nil
}
