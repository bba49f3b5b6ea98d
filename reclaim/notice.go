package reclaim

import "time"

// Notice is a cloud's word that this machine is about to be taken away.
type Notice struct {
	Provider string `json:"provider"`
	// Source is empty for the item of the metadata service that gives spot notices.
	Source Source     `json:"source,omitempty"`
	Kind   NoticeKind `json:"kind,omitempty"`
	Action Action     `json:"action"`
	SeenAt Time       `json:"seenAt"`
	// Deadline is on the node's clock: SeenAt plus the time that the cloud's own
	// clock says is left, capped at WindowSeconds. It is before SeenAt if the
	// stated time had already passed.
	Deadline Time `json:"deadline"`
	// StatedTime is the time in the notice, on the cloud's clock. It is zero if the notice names none.
	StatedTime Time `json:"statedTime,omitzero"`
	// Assumed says what Deadline rests on when there is no StatedTime.
	Assumed string `json:"assumed,omitempty"`
	// WindowSeconds is the warning that the cloud documents for this action, or else the time that was left.
	WindowSeconds int64 `json:"windowSeconds"`
	// MaxWindowSeconds is the longest that the machine can last from SeenAt. It is set only with Assumed, where the cloud has such a bound.
	MaxWindowSeconds int64 `json:"maxWindowSeconds,omitempty"`
	// ShutdownSeconds is the end of the window that the OS spends shutting down.
	ShutdownSeconds int64 `json:"shutdownSeconds,omitempty"`
	// ClockAheadSeconds is how far the node's clock is ahead of the cloud's.
	ClockAheadSeconds int64 `json:"clockAheadSeconds,omitempty"`
	// Drill is the UID of the Drill that stands in for the cloud. The machine is then in no danger.
	Drill string `json:"drill,omitempty"`
}

// DrillProvider is the Provider of a drill's notice.
const DrillProvider = "drill"

// IsDrill is false for no notice.
func (n *Notice) IsDrill() bool { return n != nil && n.Drill != "" }

// ClockAhead is ClockAheadSeconds, or zero for no notice.
func (n *Notice) ClockAhead() time.Duration {
	if n == nil {
		return 0
	}
	return time.Duration(n.ClockAheadSeconds) * time.Second
}

// Kills reports whether a pod that is still there at the deadline dies.
func (n Notice) Kills() bool {
	return n.Drill == "" && n.Action != ActionHibernate && n.Action != ActionRebalance
}

// IsDeadlineFirm is false if the machine may outlast Deadline: that is assumed, or is only the earliest start of maintenance.
func (n Notice) IsDeadlineFirm() bool {
	if n.Assumed != "" {
		return n.Kind == KindSpot && n.MaxWindowSeconds > 0 && n.MaxWindowSeconds == n.WindowSeconds
	}
	return n.Kind != KindMaintenance
}

// MayEndBeforeDeadline reports whether Deadline is a guess that can be late, so that nothing may wait for it.
func (n Notice) MayEndBeforeDeadline() bool {
	return n.Assumed != "" && n.Kind != KindRebalance && !n.IsDeadlineFirm()
}

// Expiry is the time from which a machine that still runs has outlived the notice.
// isBounded is false if the notice stands for as long as the cloud serves it.
func (n Notice) Expiry() (expiry time.Time, isBounded bool) {
	if n.IsDeadlineFirm() || n.Kind == KindRebalance {
		return n.Deadline.Time, true
	}
	return n.SeenAt.Add(time.Duration(n.MaxWindowSeconds) * time.Second), n.MaxWindowSeconds > 0
}

// PodsMaySurvive reports whether the Node and its pod objects are expected to outlast the notice.
func (n Notice) PodsMaySurvive() bool {
	return !n.Kills() || n.Action == ActionReboot || n.Action == ActionRedeploy
}

// Due is the time to show: the one that the cloud named, or else the deadline that was assumed.
func (n Notice) Due() Time {
	if n.StatedTime.IsZero() {
		return n.Deadline
	}
	return n.StatedTime
}

// Why is a remark to follow the action, such as " (Maintenance)", or empty if the action says it all.
func (n Notice) Why() string {
	if n.Kind == KindSpot || n.Kind == KindRebalance {
		return ""
	}
	return " (" + string(n.Kind) + ")"
}

// Outranks reports whether n is the one to act on. A spot notice is the surest, and a recommendation the least sure.
func (n Notice) Outranks(other Notice) bool {
	if n.Kind != other.Kind && (n.Kind == KindSpot || other.Kind == KindRebalance) {
		return true
	}
	if n.Kind != other.Kind && (other.Kind == KindSpot || n.Kind == KindRebalance) {
		return false
	}
	return n.Deadline.Before(other.Deadline.Time)
}

// NoticeKind is why the machine is taken away.
type NoticeKind string

// KindRebalance is a notice only where the agent is set to drain on a recommendation.
// KindRecycling is a spot reclaim as Alibaba's ECS API shows it: a lock on the instance, with no time.
const (
	KindSpot            NoticeKind = ""
	KindMaintenance     NoticeKind = "Maintenance"
	KindScaleIn         NoticeKind = "ScaleIn"
	KindInstanceExpired NoticeKind = "InstanceExpired"
	KindRebalance       NoticeKind = "Rebalance"
	KindRecycling       NoticeKind = "Recycling"
)

// The sources of notices beside SourceMetadata.
const (
	SourceMaintenance Source = "maintenance"
	SourceAutoScaling Source = "autoscaling"
	SourceRebalance   Source = "rebalance"
	SourceCondition   Source = "condition"
	SourceECS         Source = "ecs"
)

// Action is what the cloud will do to the machine.
type Action string

// After any but ActionTerminate the same machine can come back. ActionRebalance does nothing to it.
const (
	ActionTerminate Action = "terminate"
	ActionStop      Action = "stop"
	ActionHibernate Action = "hibernate"
	ActionReboot    Action = "reboot"
	ActionRedeploy  Action = "redeploy"
	ActionRebalance Action = "rebalance"
)
