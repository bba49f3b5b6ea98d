package imds

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/lastcall-dev/lastcall/reclaim"
)

const (
	awsEventTime = "2 Jan 2006 15:04:05 GMT"
	// scaleInWindow stands for a lifecycle hook's timeout, which the metadata does not tell. It is what EKS managed node groups allow.
	scaleInWindow   = 15 * time.Minute
	rebalanceWindow = 10 * time.Minute
)

var awsMaintenance = item{
	source: reclaim.SourceMaintenance, path: "events/maintenance/scheduled", every: 30 * time.Second, mayBeAbsent: true, parse: parseAWSMaintenance,
}

var awsMaintenanceActions = map[string]reclaim.Action{
	"instance-reboot":     reclaim.ActionReboot,
	"system-reboot":       reclaim.ActionReboot,
	"system-maintenance":  reclaim.ActionReboot,
	"instance-stop":       reclaim.ActionStop,
	"instance-retirement": reclaim.ActionStop,
}

func parseAWSMaintenance(body []byte) ([]announcement, error) {
	var events []struct{ Code, State, NotBefore string }
	if err := json.Unmarshal(body, &events); err != nil || events == nil {
		return nil, errors.New("is not a JSON list of events")
	}
	var announced []announcement
	for _, event := range events {
		if event.State == "completed" || event.State == "canceled" || event.State == "cancelled" {
			continue
		}
		a := announcement{
			kind: reclaim.KindMaintenance, action: awsMaintenanceActions[event.Code], window: maintenanceLead,
			at: readTime(awsEventTime, event.NotBefore, time.UTC), hint: fmt.Sprintf("the scheduled event %.40q", event.Code),
		}
		a.unreadable = event.Code == "" || (a.action != "" && a.at.IsZero())
		announced = append(announced, a)
	}
	return announced, nil
}

var awsTargetState = item{
	source: reclaim.SourceAutoScaling, path: "autoscaling/target-lifecycle-state", every: 10 * time.Second, mayBeAbsent: true, parse: parseAWSTargetState,
}

func parseAWSTargetState(body []byte) ([]announcement, error) {
	state := string(bytes.TrimSpace(body))
	a := announcement{
		kind: reclaim.KindScaleIn, window: scaleInWindow,
		assumed: fmt.Sprintf("%.0fs for a lifecycle hook, as Auto Scaling's target state %s names no time", scaleInWindow.Seconds(), state),
	}
	switch strings.TrimPrefix(state, "Warmed:") {
	case "InService":
		return nil, nil
	case "Terminated":
		a.action = reclaim.ActionTerminate
	case "Stopped":
		a.action = reclaim.ActionStop
	case "Hibernated":
		a.action = reclaim.ActionHibernate
	case "Running", "Standby", "Detached":
		a.hint = "the Auto Scaling target state " + state
	default:
		return nil, errors.New("is not a target lifecycle state")
	}
	return []announcement{a}, nil
}

func awsRebalance(response Rebalance) item {
	a := announcement{kind: reclaim.KindRebalance, hint: "a rebalance recommendation"}
	every := 30 * time.Second
	if response == RebalanceCordon || response == RebalanceDrain {
		every = 5 * time.Second
	}
	if response == RebalanceDrain {
		a.action, a.window = reclaim.ActionRebalance, rebalanceWindow
		a.assumed = fmt.Sprintf("%.0fs to drain in, as a rebalance recommendation has no deadline", rebalanceWindow.Seconds())
	}
	parse := func(body []byte) ([]announcement, error) {
		// Its time is when it was issued, and no deadline.
		var recommendation struct{ NoticeTime time.Time }
		if err := json.Unmarshal(body, &recommendation); err != nil || recommendation.NoticeTime.IsZero() {
			return nil, errors.New("is not JSON with a noticeTime")
		}
		return []announcement{a}, nil
	}
	return item{source: reclaim.SourceRebalance, path: "events/recommendations/rebalance", every: every, mayBeAbsent: true, parse: parse}
}
