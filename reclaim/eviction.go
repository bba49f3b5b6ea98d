package reclaim

// Attempt is an eviction request by this agent, or a run of them with the same result.
type Attempt struct {
	// At is when the first was sent, and LastAt the last, if there were Repeats.
	At      Time `json:"at"`
	LastAt  Time `json:"lastAt,omitzero"`
	Repeats int  `json:"repeats,omitempty"`
	// GraceSeconds is zero when the request left the pod its own grace period.
	GraceSeconds int64 `json:"graceSeconds,omitempty"`
	// LastResort is set for a plain deletion, which no budget can refuse.
	LastResort bool   `json:"lastResort,omitempty"`
	Answer     Answer `json:"answer"`
	// Status is the HTTP status, or zero if no reply came.
	Status  int32  `json:"status,omitempty"`
	Message string `json:"message,omitempty"`
	// Budget is the pod's budget as the agent knew it at that moment.
	Budget *BudgetCounts `json:"budget,omitempty"`
}

// Answer is what the API server's reply to an eviction means.
type Answer string

// The answers.
const (
	AnswerAccepted Answer = "Accepted"
	// AnswerGone means that the pod, or that pod under its name, no longer exists.
	AnswerGone Answer = "Gone"
	// AnswerBudgetRefused means that the budget allows no disruption now.
	AnswerBudgetRefused Answer = "BudgetRefused"
	// AnswerBudgetBusy means that the budget is not yet computed, or lost a race to be written.
	AnswerBudgetBusy Answer = "BudgetBusy"
	// AnswerSeveralBudgets means that more than one budget selects the pod, so no eviction can succeed.
	AnswerSeveralBudgets Answer = "SeveralBudgets"
	// AnswerThrottled means that the API server is shedding load.
	AnswerThrottled Answer = "Throttled"
	// AnswerDeferred means that an admission webhook said "not yet".
	AnswerDeferred Answer = "Deferred"
	// AnswerNamespaceTerminating means that the namespace controller deletes the pod instead.
	AnswerNamespaceTerminating Answer = "NamespaceTerminating"
	// AnswerForbidden is a refusal by RBAC, a webhook or an admission policy. It may not last: some operators refuse so until their own budget reopens.
	AnswerForbidden Answer = "Forbidden"
	// AnswerFailed is a server error, a timeout or a broken connection.
	AnswerFailed Answer = "Failed"
)

// Final reports whether asking again is pointless.
func (a Answer) Final() bool {
	switch a {
	case AnswerAccepted, AnswerGone, AnswerSeveralBudgets, AnswerNamespaceTerminating:
		return true
	default:
		return false
	}
}

// ByBudget reports whether it was a budget that kept the pod.
func (a Answer) ByBudget() bool {
	return a == AnswerBudgetRefused || a == AnswerBudgetBusy || a == AnswerSeveralBudgets
}

// Surge is what came of the attempt to start a blocked pod's replacement first.
type Surge struct {
	// ReleasedAt is when the pod was released from its ReplicaSet.
	ReleasedAt Time `json:"releasedAt,omitzero"`
	// Obstacle is why it was not.
	Obstacle string `json:"obstacle,omitempty"`
}

// Budget is a PodDisruptionBudget that selects a pod of the node.
type Budget struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Rule is the spec, such as "minAvailable: 10".
	Rule string `json:"rule"`
	// Failure is the disruption controller's message while it cannot compute the budget.
	Failure string `json:"failure,omitempty"`
	// Stalled is the scheduler's or a controller's latest reason why a replacement could not start.
	Stalled string `json:"stalled,omitempty"`
	// History holds the status when the record opened, and after each change, unless Dropped says otherwise.
	History []BudgetSample `json:"history"`
}

// BudgetSample is a budget's status from an instant on.
type BudgetSample struct {
	At Time `json:"at"`
	BudgetCounts
}

// BudgetCounts is a budget's status.
type BudgetCounts struct {
	Healthy  int32 `json:"healthy"`
	Desired  int32 `json:"desired"`
	Expected int32 `json:"expected"`
	Allowed  int32 `json:"allowed"`
}
