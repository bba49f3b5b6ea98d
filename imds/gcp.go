package imds

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"time"

	"github.com/lastcall-dev/lastcall/reclaim"
)

var gcpCloud = cloud{
	name:       "gcp",
	providerID: regexp.MustCompile(`^gce://[^/]+/[^/]+/([a-z][-a-z0-9]*)$`),
	baseURL:    "http://169.254.169.254",
	ipv6:       "[fd20:ce::254]:80",
	interval:   time.Second,
	window:     gcpShutdown,
	identity:   "name",
	instanceID: regexp.MustCompile(`^[a-z][-a-z0-9]*$`),
	items: func(s Settings) []item {
		return []item{
			{path: "preempted", longPoll: true, parse: func(body []byte) ([]announcement, error) { return parseGCP(body, s.GCPNotice) }},
			{source: reclaim.SourceMaintenance, path: "maintenance-event", every: 10 * time.Second, parse: parseGCPMaintenance},
		}
	},
	connect: tokenless("/computeMetadata/v1/instance/", http.Header{"Metadata-Flavor": {"Google"}}),
}

const (
	gcpLongNotice = 2 * time.Minute
	gcpShutdown   = 30 * time.Second
	// gcpMaintenanceWindow is only shown. Google promises an hour to some machine types, and little or nothing to others.
	gcpMaintenanceWindow = 5 * time.Minute
)

// parseGCP reports a termination, since the notice does not tell a deletion from a stop.
func parseGCP(body []byte, notice time.Duration) ([]announcement, error) {
	switch string(bytes.TrimSpace(body)) {
	case "FALSE":
		return nil, nil
	case "TRUE":
		return []announcement{{
			action: reclaim.ActionTerminate, window: notice + gcpShutdown, shutdown: gcpShutdown, maxWindow: gcpLongNotice + gcpShutdown,
			assumed: fmt.Sprintf("%.0fs of notice (--gcp-notice) and %.0fs of shutdown, as GCP names no time", notice.Seconds(), gcpShutdown.Seconds()),
		}}, nil
	default:
		return nil, errors.New("is not TRUE or FALSE")
	}
}

var gcpEventName = regexp.MustCompile(`^[A-Z_]{1,60}$`)

// parseGCPMaintenance gives a notice on sight: with no time named, an agent that waited and was restarted would wait too long.
func parseGCPMaintenance(body []byte) ([]announcement, error) {
	switch event := string(bytes.TrimSpace(body)); {
	case event == "NONE":
		return nil, nil
	case event == "MIGRATE_ON_HOST_MAINTENANCE":
		return []announcement{{hint: "a live migration"}}, nil
	case event == "TERMINATE_ON_HOST_MAINTENANCE":
		return []announcement{{
			kind: reclaim.KindMaintenance, action: reclaim.ActionStop, window: gcpMaintenanceWindow,
			assumed: fmt.Sprintf("%.0fs before terminating maintenance, as GCP names no time and may give up to an hour", gcpMaintenanceWindow.Seconds()),
		}}, nil
	case gcpEventName.MatchString(event):
		return []announcement{{hint: "the maintenance event " + event}}, nil
	default:
		return nil, errors.New("is not a maintenance event")
	}
}
