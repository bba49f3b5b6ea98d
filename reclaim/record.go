// Package reclaim is the vocabulary that lastcall's parts share: the Notice
// that starts a reclaim, the facts observed during it, and the Record that
// holds them. A Record's JSON form is stored by users, so fields may be added
// but never renamed or given another meaning.
package reclaim

import (
	"slices"
	"time"
)

// Record is everything observed about one reclaim of one node. It holds facts
// only; verdicts are derived from it.
type Record struct {
	Node    Node    `json:"node"`
	Mode    Mode    `json:"mode"`
	Trigger Trigger `json:"trigger"`

	OpenedAt Time `json:"openedAt"`
	// LastSeenAt is the latest moment at which the agent is known to have been observing.
	LastSeenAt Time `json:"lastSeenAt"`
	End        *End `json:"end,omitempty"`

	Notice        *Notice         `json:"notice,omitempty"`
	Cordon        *Cordon         `json:"cordon,omitempty"`
	ShutdownAt    Time            `json:"shutdownAt,omitzero"`
	NodeDeletedAt Time            `json:"nodeDeletedAt,omitzero"`
	Shutdown      *ShutdownPolicy `json:"shutdownPolicy,omitempty"`
	// CollectedAt is when the pod garbage collector came for the deleted Node's pods, the agent's own among them.
	CollectedAt Time `json:"collectedAt,omitzero"`
	// AgentSignalledAt is when the agent that is writing the record got SIGTERM.
	AgentSignalledAt Time `json:"agentSignalledAt,omitzero"`

	// Hints are the latest since the node's previous record, oldest first.
	Hints []Mention `json:"hints,omitempty"`

	Pods    []*Pod    `json:"pods,omitempty"`
	Budgets []*Budget `json:"budgets,omitempty"`

	Gaps []Gap `json:"gaps,omitempty"`
	// Dropped names the kinds of detail that were left out to fit the size limit.
	Dropped []string `json:"dropped,omitempty"`
}

// Drained reports whether only the pods that belong to the node are still running.
func (r *Record) Drained() bool {
	return !slices.ContainsFunc(r.Pods, func(pod *Pod) bool { return !pod.Stays.BelongsToNode() && !pod.Ended() })
}

// Node identifies a machine. Its name alone does not, since names are reused.
type Node struct {
	Name         string `json:"name"`
	UID          string `json:"uid"`
	BootID       string `json:"bootID,omitempty"`
	Instance     string `json:"instance,omitempty"`
	InstanceType string `json:"instanceType,omitempty"`
	Zone         string `json:"zone,omitempty"`
	Kubelet      string `json:"kubelet,omitempty"`
	Runtime      string `json:"runtime,omitempty"`
}

// Mode is how much the agent does about a notice.
type Mode string

// The modes, from the one that does most to the one that changes nothing.
const (
	ModeDrain   Mode = "drain"
	ModeCordon  Mode = "cordon"
	ModeObserve Mode = "observe"
)

// Trigger is what opened a record.
type Trigger string

// Only TriggerNotice and TriggerDrill start a drain.
const (
	TriggerNotice      Trigger = "Notice"
	TriggerDrill       Trigger = "Drill"
	TriggerShutdown    Trigger = "Shutdown"
	TriggerNodeDeleted Trigger = "NodeDeleted"
)

// End closes a record. A node that dies leaves its record without one.
type End struct {
	At     Time      `json:"at"`
	Reason EndReason `json:"reason"`
}

// EndReason says why a record was closed.
type EndReason string

// Only EndRebooted means that the containers on the node were lost.
const (
	EndRebooted          EndReason = "Rebooted"
	EndResumed           EndReason = "Resumed"
	EndWithdrawn         EndReason = "NoticeWithdrawn"
	EndDeadlinePassed    EndReason = "DeadlinePassed"
	EndShutdownCancelled EndReason = "ShutdownCancelled"
	EndNodeRegistered    EndReason = "NodeRegistered"
)

// EndAbandoned closes a record that a restarted agent could not find, so that it opened another in the same boot.
const EndAbandoned EndReason = "Abandoned"

// A drill runs to its deadline, is deleted before that, or gives way to a real notice, shutdown or deletion of the Node.
const (
	EndDrillOver      EndReason = "DrillOver"
	EndDrillCancelled EndReason = "DrillCancelled"
	EndSuperseded     EndReason = "Superseded"
)

// Cordon is the node being marked unschedulable.
type Cordon struct {
	At Time `json:"at"`
	// By is the field manager that owns spec.unschedulable, such as "kubectl".
	By string `json:"by,omitempty"`
	// Own is set when this agent made the cordon, and so may undo it.
	Own      bool `json:"own,omitempty"`
	UndoneAt Time `json:"undoneAt,omitzero"`
}

// Gap is a time in which a source of facts gave none.
type Gap struct {
	Source Source `json:"source"`
	From   Time   `json:"from"`
	// Until is zero while the gap lasts.
	Until  Time   `json:"until,omitzero"`
	Reason string `json:"reason"`
}

// Source is where a fact came from.
type Source string

// The sources. Two name only gaps: SourceAgent the time in which no agent ran,
// and SourceCordon the time in which the Node could not be cordoned.
const (
	SourceKernel   Source = "kernel"
	SourceRuntime  Source = "cri"
	SourceAPI      Source = "api"
	SourceLogind   Source = "logind"
	SourceMetadata Source = "metadata"
	SourceAgent    Source = "agent"
	SourceCordon   Source = "cordon"
	SourceEvents   Source = "events"
)

// Heartbeat is the longest that a living agent leaves an open record unwritten, except on a drained node before its deadline.
const Heartbeat = 3 * time.Second

// IdleHeartbeat is the longest on a drained node.
const IdleHeartbeat = 15 * time.Second

// MaxHeartbeat is the longest that a living agent leaves r unwritten after LastSeenAt.
// On a drained node it falls to Heartbeat by the deadline, so that a power cut then is recognized quickly.
func (r *Record) MaxHeartbeat() time.Duration {
	if r.IsWriteUrgent() || !r.Drained() {
		return Heartbeat
	}
	return min(max(r.Notice.Deadline.Sub(r.LastSeenAt.Time)-Heartbeat, Heartbeat), IdleHeartbeat)
}

// IsWriteUrgent reports whether the network, or the agent's token, can go at any moment.
func (r *Record) IsWriteUrgent() bool {
	return !r.ShutdownAt.IsZero() || !r.NodeDeletedAt.IsZero() || r.Notice == nil
}

// The kinds of detail that a record gives up to fit its size limit, in that order.
const (
	DroppedAttempts      = "eviction attempts between the first and the last"
	DroppedBudgetHistory = "budget counts other than the first, the lowest and the last"
	DroppedBystanders    = "child processes other than wrappers and their applications"
	DroppedMessages      = "server messages and senders' names"
	DroppedChildren      = "child processes that decide no verdict"
	DroppedChildDetail   = "all but the outline of the child processes that decide a verdict"
	DroppedPods          = "the pods with the mildest verdicts"
)
