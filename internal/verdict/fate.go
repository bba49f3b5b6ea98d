package verdict

import (
	"time"

	"github.com/lastcall-dev/lastcall/reclaim"
)

// This file alone decides whether and when a node died.

const (
	// writeSlack is how much later than its heartbeat a living agent's write may be.
	writeSlack = reclaim.Heartbeat + time.Second
	// leaseSlack is how much later than its interval a living kubelet's renewal may be.
	leaseSlack = 3 * time.Second
	// UnreachableDelay is just over the node controller's default wait before it marks a silent node, and its pods, as not Ready.
	UnreachableDelay = time.Minute
	// survivalDelay is how long a node with no agent must outlive its notice to have survived. It equals the default of --return-after.
	survivalDelay = 2 * time.Minute
)

// Fate is what became of the node.
type Fate string

// FateSurvived means that the reclaim is over and the node's containers were not lost.
const (
	FateInProgress Fate = "InProgress"
	FateDied       Fate = "Died"
	FateSurvived   Fate = "Survived"
)

// NodeState is what the cluster says of a record's Node now.
type NodeState int

// NodeDown covers a Node that is gone, rebooted, or another machine under the same name.
const (
	NodeNotAsked NodeState = iota
	NodeReady
	NodeNotReady
	NodeDown
)

// NodeEvidence is what is known of a record's node apart from the record.
type NodeEvidence struct {
	State NodeState
	// LeaseRenewedAt is the kubelet's last renewal of its Lease in the record's boot, on the node's clock. It is zero if not known.
	LeaseRenewedAt reclaim.Time
	// LeaseInterval is the time between renewals. It is zero if LeaseRenewedAt is known to be the last.
	LeaseInterval time.Duration
	// DeclaredDeadAt is when the keeper closed the record as Died, on the API server's clock. It is zero if it has not.
	DeclaredDeadAt reclaim.Time
}

// NodeOutcome is the reading of a record's end.
type NodeOutcome struct {
	Fate Fate `json:"fate"`
	// NodeLastAliveAt is the record's last write, or the Lease's last renewal if the node outlived its agent.
	NodeLastAliveAt reclaim.Time `json:"nodeLastAliveAt,omitzero"`
	// AgentAbsent is set if there is evidence that the node ran on after the record's last write.
	AgentAbsent bool `json:"agentAbsent,omitempty"`
	// DeathInferred is set if the record ends before the deadline, and nothing shows whether the node ended with it.
	DeathInferred bool `json:"deathInferred,omitempty"`
}

// KnownFate is what the record itself says, as the agent that writes it sees things.
func KnownFate(r *reclaim.Record) Fate {
	switch {
	case r.End == nil:
		return FateInProgress
	case r.End.Reason == reclaim.EndRebooted:
		return FateDied
	default:
		return FateSurvived
	}
}

// GetMaxSilence is the longest that r stays unchanged while its agent runs and reaches the API server.
func GetMaxSilence(r *reclaim.Record) time.Duration { return r.MaxHeartbeat() + writeSlack }

// IsSilent reports whether the agent of an open record has stopped writing it.
func IsSilent(r *reclaim.Record, now time.Time) bool {
	return r.End == nil && now.Add(r.Notice.ClockAhead()).Sub(r.LastSeenAt.Time) > GetMaxSilence(r)
}

// DecideFate reads a record's silence. A dead node cannot say that it died, so a silent record
// means death once its Node is down or its deadline has passed, unless the kubelet still renews its Lease.
func DecideFate(r *reclaim.Record, node NodeEvidence, now time.Time) Fate {
	nodeNow := now.Add(r.Notice.ClockAhead())
	isLeaseCurrent := node.LeaseInterval > 0 && nodeNow.Sub(node.LeaseRenewedAt.Time) <= node.LeaseInterval+leaseSlack
	switch {
	case r.End != nil:
		return KnownFate(r)
	case hasSurvivedWithoutAgent(r, node.LeaseRenewedAt):
		return FateSurvived
	case node.State == NodeDown && !outlivesNodeStatus(r):
		return FateDied
	case !IsSilent(r, now) || isLeaseCurrent:
		return FateInProgress
	case node.State == NodeNotReady || node.State == NodeDown || r.Notice == nil || nodeNow.After(r.Notice.Deadline.Time):
		return FateDied
	default:
		return FateInProgress
	}
}

// hasSurvivedWithoutAgent reports whether the node outlived both its agent and the danger.
func hasSurvivedWithoutAgent(r *reclaim.Record, leaseRenewedAt reclaim.Time) bool {
	expiry, expires, delay := r.LastSeenAt.Time, true, survivalDelay
	if r.Notice != nil {
		expiry, expires = r.Notice.Expiry()
	}
	if r.Notice.IsDrill() {
		delay = 0
	}
	return expires && leaseRenewedAt.Sub(expiry) > delay && leaseRenewedAt.Sub(r.LastSeenAt.Time) > GetMaxSilence(r)
}

// BuildNodeOutcome completes a fate with whether the agent observed the node until then.
func BuildNodeOutcome(r *reclaim.Record, fate Fate, node NodeEvidence) NodeOutcome {
	outcome := NodeOutcome{Fate: fate, NodeLastAliveAt: r.LastSeenAt}
	switch {
	case KnownFate(r) == FateSurvived:
	case node.LeaseRenewedAt.Sub(r.LastSeenAt.Time) > GetMaxSilence(r):
		outcome.NodeLastAliveAt, outcome.AgentAbsent = node.LeaseRenewedAt, true
	case fate != FateDied || !node.LeaseRenewedAt.IsZero() || outlivesNodeStatus(r) || r.Drained() || !EndsBeforeDeadline(r):
	// The keeper closes a record once its Node is unreachable, so a later closing shows that the Node stayed Ready.
	case !r.AgentSignalledAt.IsZero() || node.DeclaredDeadAt.Add(r.Notice.ClockAhead()).Sub(r.LastSeenAt.Time) > UnreachableDelay:
		outcome.AgentAbsent = true
	default:
		// A node that rebooted has sent its own copy of the record.
		outcome.DeathInferred = r.End == nil
	}
	return outcome
}

// EndsBeforeDeadline reports whether the record's last write is too early to be a power cut at the deadline.
func EndsBeforeDeadline(r *reclaim.Record) bool {
	return r.Notice != nil && r.Notice.Deadline.Sub(r.LastSeenAt.Time) > reclaim.Heartbeat+writeSlack
}

// outlivesNodeStatus is true if the agent itself saw why its Node is gone.
func outlivesNodeStatus(r *reclaim.Record) bool {
	return !r.ShutdownAt.IsZero() || !r.NodeDeletedAt.IsZero()
}
