package imds

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lastcall-dev/lastcall/reclaim"
)

// lockDoubt is the oldest "no notice" from which a lock's deadline is counted.
const lockDoubt = 2 * time.Minute

func lockQuery(instance string) map[string]string {
	return map[string]string{"InstanceIds": `["` + instance + `"]`}
}

// parseLock also says whether the instance is of a kind that is never reclaimed.
func parseLock(body []byte, instance string) (locked, onDemand bool, err error) {
	type lock struct{ LockReason string }
	var described struct {
		Instances struct {
			Instance []struct {
				InstanceID, SpotStrategy string
				OperationLocks           struct{ LockReason []lock }
			}
		}
	}
	if json.Unmarshal(body, &described) == nil {
		for _, found := range described.Instances.Instance {
			if found.InstanceID == instance {
				recycling := func(l lock) bool { return strings.EqualFold(l.LockReason, "Recycling") }
				return slices.ContainsFunc(found.OperationLocks.LockReason, recycling), found.SpotStrategy == "NoSpot", nil
			}
		}
	}
	return false, false, fmt.Errorf("the ECS API's reply to DescribeInstances does not list %s, as when the node's RAM role may not describe it", instance)
}

// lockNotice counts from the last time that there was no notice, since the lock can have come at any time after it.
func lockNotice(safeAt, now time.Time) *reclaim.Notice {
	since, from := now, "when ECS's Recycling lock was first seen"
	if doubt := now.Sub(safeAt); doubt <= lockDoubt {
		since, from = safeAt, fmt.Sprintf("the last reply with no notice, %.0fs before ECS's Recycling lock was seen", doubt.Seconds())
	}
	return &reclaim.Notice{
		Provider: Alibaba, Source: reclaim.SourceECS, Kind: reclaim.KindRecycling, Action: reclaim.ActionTerminate,
		SeenAt: reclaim.At(now), Deadline: reclaim.At(since.Add(alibabaWindow)), WindowSeconds: int64(alibabaWindow.Seconds()),
		MaxWindowSeconds: int64(alibabaWindow.Seconds()), Assumed: "300s from " + from,
	}
}

// eventsQuery names the states, as the default is finished events only.
func eventsQuery(instance string) map[string]string {
	return map[string]string{
		"InstanceId": instance, "PageSize": "100",
		"InstanceEventCycleStatus.1": "Scheduled", "InstanceEventCycleStatus.2": "Executing", "InstanceEventCycleStatus.3": "Inquiring",
	}
}

var ecsActions = map[string]reclaim.Action{
	"Reboot": reclaim.ActionReboot, "Redeploy": reclaim.ActionRedeploy, "Stop": reclaim.ActionStop, "Delete": reclaim.ActionTerminate,
}

func parseECSEvents(body []byte, instance string) ([]announcement, error) {
	var described struct {
		InstanceSystemEventSet *struct {
			InstanceSystemEventType []struct {
				InstanceID, NotBefore       string
				EventType, EventCycleStatus struct{ Name string }
			}
		}
	}
	if json.Unmarshal(body, &described) != nil || described.InstanceSystemEventSet == nil {
		return nil, errors.New("the ECS API's reply is not a list of system events")
	}
	var announced []announcement
	for _, event := range described.InstanceSystemEventSet.InstanceSystemEventType {
		state := event.EventCycleStatus.Name
		if event.InstanceID == "" || state == "" || event.EventType.Name == "" {
			announced = append(announced, announcement{unreadable: true})
			continue
		}
		if event.InstanceID != instance || !slices.Contains([]string{"Scheduled", "Executing", "Inquiring"}, state) {
			continue
		}
		a := announcement{kind: reclaim.KindMaintenance, window: maintenanceLead, hint: fmt.Sprintf("the system event %.50q", event.EventType.Name)}
		// A failure that is being executed has happened already, and unpaid bills would drain every node at once.
		cause, effect, _ := strings.Cut(event.EventType.Name, ".")
		if (cause == "SystemMaintenance" && state != "Inquiring") || (cause == "SystemFailure" && state == "Scheduled") {
			effect, _, _ = strings.Cut(effect, "And") // As in RebootAndIsolateErrorDisk.
			a.action = ecsActions[effect]
		}
		a.at = readTime(time.RFC3339, event.NotBefore, time.UTC)
		a.unreadable = a.action != "" && a.at.IsZero()
		announced = append(announced, a)
	}
	return announced, nil
}
