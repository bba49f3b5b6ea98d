package reclaim

// Pod is what happened to one pod of the node.
type Pod struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	UID       string `json:"uid"`
	// Owner is zero for a pod that nothing will replace.
	Owner Owner `json:"owner,omitzero"`
	// Revision is the hash of the template that its controller made it from.
	Revision string `json:"revision,omitempty"`
	// GraceSeconds is terminationGracePeriodSeconds from the spec.
	GraceSeconds int64 `json:"graceSeconds"`
	Priority     int32 `json:"priority,omitempty"`
	// Stays is why a drain leaves the pod where it is.
	Stays Stay `json:"stays,omitempty"`
	// Ready is the pod's condition as the API last showed it.
	Ready bool `json:"ready,omitempty"`
	// UnreadyAt is when the API stopped showing a Ready pod as Ready.
	UnreadyAt Time `json:"unreadyAt,omitzero"`
	// Budgets names the PodDisruptionBudgets in its namespace that select it.
	Budgets []string `json:"budgets,omitempty"`
	// Late is set if the pod asks to be evicted as late as its grace period allows.
	Late bool `json:"late,omitempty"`
	// AwaitingPostStart names its containers that have a postStart hook and that the API does not show as running.
	AwaitingPostStart []string `json:"awaitingPostStart,omitempty"`
	// BadChoices has a sentence for each lastcall.dev annotation that could not be understood.
	BadChoices []string `json:"badChoices,omitempty"`

	Surge      *Surge      `json:"surge,omitempty"`
	Attempts   []Attempt   `json:"attempts,omitempty"`
	Deletion   *Deletion   `json:"deletion,omitempty"`
	Disruption *Disruption `json:"disruption,omitempty"`
	// StatusReason is status.reason, such as "Evicted" under node pressure.
	StatusReason string `json:"statusReason,omitempty"`
	// RemovedAt is when the object left the API.
	RemovedAt Time `json:"removedAt,omitzero"`

	// Containers has one entry for each run, so a restarted container has several.
	Containers []*Container `json:"containers,omitempty"`
}

// Owner is the workload that a pod belongs to.
type Owner struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
	// CustomGroup is the API group of a StatefulSet that is not the built-in kind, such as OpenKruise's.
	CustomGroup string `json:"customGroup,omitempty"`
}

// Stay is a reason not to evict a pod.
type Stay string

// StayRescheduled marks a pod whose workload keeps coming back to the cordoned
// node, and StaySkipped one that asks not to be evicted.
const (
	StayDaemonSet   Stay = "DaemonSet"
	StayMirror      Stay = "Mirror"
	StayRescheduled Stay = "Rescheduled"
	StaySkipped     Stay = "Skipped"
)

// These mark a pod that an eviction would destroy, under a notice for which Notice.PodsMaySurvive is true.
const (
	StayNoOwner      Stay = "NoOwner"
	StayJobWouldFail Stay = "JobWouldFail"
)

// Deletion is the first request to delete a pod that the API accepted, from any client.
type Deletion struct {
	SeenAt       Time  `json:"seenAt"`
	GraceSeconds int64 `json:"graceSeconds"`
	// Backdated is set when the agent was not watching, so that SeenAt comes from
	// deletionTimestamp and is right to a second, on the API server's clock.
	Backdated bool `json:"backdated,omitempty"`
	// LaterGraceSeconds is a shorter period from a later request. The API accepts
	// one, but the kubelet's timer is already running.
	LaterGraceSeconds int64 `json:"laterGraceSeconds,omitempty"`
}

// Disruption is the first DisruptionTarget condition seen on a pod.
type Disruption struct {
	SeenAt Time   `json:"seenAt"`
	Reason string `json:"reason"`
}

// Reasons of a Disruption.
const (
	ByEvictionAPI = "EvictionByEvictionAPI"
	ByPodGC       = "DeletionByPodGC"
)

// BelongsToNode reports whether the pod is meant to end with its node.
func (s Stay) BelongsToNode() bool { return s == StayDaemonSet || s == StayMirror }

// IsPreserved reports whether the pod is left running so that it survives.
func (s Stay) IsPreserved() bool { return s == StayNoOwner || s == StayJobWouldFail }

// IsSetByDrain reports whether it is a decision of one drain, rather than a property of the pod.
func (s Stay) IsSetByDrain() bool { return s == StayRescheduled || s.IsPreserved() }

// Accepted returns this agent's request that the API accepted, if any.
func (p *Pod) Accepted() *Attempt {
	if n := len(p.Attempts); n > 0 && p.Attempts[n-1].Answer == AnswerAccepted {
		return &p.Attempts[n-1]
	}
	return nil
}

// Ended reports whether nothing of the pod is known to be running.
func (p *Pod) Ended() bool {
	for _, container := range p.Containers {
		// A pod that is deleted by force leaves the API before its containers stop.
		if container.Main.Exit == nil && (p.RemovedAt.IsZero() || container.Main.PID != 0) {
			return false
		}
	}
	return true
}
