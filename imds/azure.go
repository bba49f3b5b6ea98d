package imds

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/lastcall-dev/lastcall/reclaim"
)

// No event is ever acknowledged: that would start it early, for every machine that it names.
var azureCloud = cloud{
	name: "azure",
	providerID: regexp.MustCompile(
		`(?i)^azure:///subscriptions/.+/providers/Microsoft\.Compute/(?:virtualMachineScaleSets/([\w.-]+)/virtualMachines/(\d+)|` +
			`(?:virtualMachineScaleSets/[\w.-]+/)?virtualMachines/([\w.-]+))$`),
	baseURL:  "http://169.254.169.254",
	interval: time.Second,
	// All of a machine's programs share 5 requests a second, and a poll can take two.
	fastest:    500 * time.Millisecond,
	warmUp:     2 * time.Minute,
	window:     azureWindow,
	identity:   "instance/compute/name?api-version=2021-02-01&format=text",
	instanceID: regexp.MustCompile(`^[\w.-]+$`),
	items: func(Settings) []item {
		return []item{{path: "scheduledevents?api-version=2020-07-01", parse: new(azureParser).parse}}
	},
	connect: tokenless("/metadata/", http.Header{"Metadata": {"true"}}),
}

const azureWindow = 30 * time.Second

// azureEvents lacks the types that are only hints, such as Freeze.
var azureEvents = map[string]announcement{
	"Preempt":   {action: reclaim.ActionTerminate, window: azureWindow},
	"Terminate": {kind: reclaim.KindScaleIn, action: reclaim.ActionTerminate, window: 15 * time.Minute},
	"Reboot":    {kind: reclaim.KindMaintenance, action: reclaim.ActionReboot, window: maintenanceLead},
	"Redeploy":  {kind: reclaim.KindMaintenance, action: reclaim.ActionRedeploy, window: maintenanceLead},
}

// azureParser reads the scheduled events for one run of the agent. It is safe for concurrent use.
type azureParser struct {
	firstReply sync.Once
	// startedBeforeAgent holds the IDs of the events that had started by the first readable reply.
	startedBeforeAgent []string
}

type azureScheduledEvent struct {
	EventID                           string `json:"EventId"`
	EventType, EventStatus, NotBefore string
	Resources                         []string
}

func (p *azureParser) parse(body []byte) ([]announcement, error) {
	var document struct{ Events []azureScheduledEvent }
	if err := json.Unmarshal(body, &document); err != nil || document.Events == nil {
		return nil, errors.New("is not JSON with a list of Events")
	}
	p.firstReply.Do(func() {
		for _, event := range document.Events {
			if event.EventStatus == "Started" {
				p.startedBeforeAgent = append(p.startedBeforeAgent, event.EventID)
			}
		}
	})
	var announced []announcement
	for _, event := range document.Events {
		a := azureEvents[event.EventType]
		a.machines, a.at = event.Resources, azureTime(event.NotBefore)
		if a.action == "" || a.kind == reclaim.KindMaintenance {
			a.hint = fmt.Sprintf("the scheduled event %.40q", event.EventType)
		}
		switch {
		case event.EventType == "" || event.Resources == nil:
			a.unreadable = true
		case a.kind == reclaim.KindMaintenance && event.EventStatus == "Started" && slices.Contains(p.startedBeforeAgent, event.EventID):
			// Azure lists a reboot as Started for about 10 minutes, so this is the one that the machine has just recovered from.
			a.action, a.hint = "", a.hint+", which had already started when the agent did"
		case !a.at.IsZero():
		case event.EventStatus == "Started":
			a.window, a.assumed = 0, "no time at all, as the event has started"
		case a.kind == reclaim.KindMaintenance:
			a.unreadable = true
		default:
			a.window, a.assumed = azureWindow, "Azure's shortest warning, as the event has no readable time"
		}
		announced = append(announced, a)
	}
	return announced, nil
}

// azureTime is zero if there is none. The service writes RFC 1123, and Microsoft's mock RFC 3339.
func azureTime(text string) time.Time {
	return cmp.Or(readTime("Mon, 2 Jan 2006 15:04:05 GMT", text, time.UTC), readTime(time.RFC3339, text, time.UTC))
}
