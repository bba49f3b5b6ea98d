package imds

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/lastcall-dev/lastcall/reclaim"
)

var awsCloud = cloud{
	name:       AWS,
	providerID: regexp.MustCompile(`^aws://(?:.*/)?(i-[0-9a-z]+)$`),
	baseURL:    "http://169.254.169.254",
	ipv6:       "[fd00:ec2::254]:80",
	interval:   250 * time.Millisecond,
	window:     awsWindow,
	identity:   "instance-id",
	instanceID: regexp.MustCompile(`^i-`),
	items: func(s Settings) []item {
		return []item{{path: "spot/instance-action", mayBeAbsent: true, parse: parseAWS}, awsTargetState, awsMaintenance, awsRebalance(s.Rebalance)}
	},
	connect: connectAWS,
}

const awsWindow = 2 * time.Minute

var awsWindows = map[reclaim.Action]time.Duration{
	reclaim.ActionTerminate: awsWindow,
	reclaim.ActionStop:      awsWindow,
	reclaim.ActionHibernate: 0,
}

func parseAWS(body []byte) ([]announcement, error) {
	var notice struct {
		Action reclaim.Action `json:"action"`
		Time   string         `json:"time"`
	}
	err := json.Unmarshal(body, &notice)
	at := readTime(time.RFC3339, notice.Time, time.UTC)
	if err != nil || at.IsZero() {
		return nil, errors.New("is not JSON with an action and a time")
	}
	window, known := awsWindows[notice.Action]
	if !known {
		return nil, fmt.Errorf("has the unknown action %.20q", notice.Action)
	}
	return []announcement{{action: notice.Action, at: at, window: window}}, nil
}
