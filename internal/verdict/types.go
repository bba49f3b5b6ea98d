// Package verdict turns the facts of a Record into verdicts, causes and advice.
// It is pure: Events, logs and every report come from Judge.
package verdict

import "github.com/lastcall-dev/lastcall/reclaim"

// Judgement is the reading of one record. Its JSON form is public.
type Judgement struct {
	Node string `json:"node"`
	NodeOutcome
	Notice *reclaim.Notice `json:"notice,omitempty"`
	// Outcome is one sentence, such as "3 of 4 pods stopped cleanly, 1 lost with the node".
	Outcome string `json:"outcome"`
	// Pods are worst first. DaemonSet and mirror pods come last, and Outcome does not count them.
	Pods []Pod `json:"pods"`
}

// Pod is the reading of one pod. Its Finding is its worst container's.
type Pod struct {
	Namespace string        `json:"namespace"`
	Name      string        `json:"name"`
	Owner     reclaim.Owner `json:"owner,omitzero"`
	Stays     reclaim.Stay  `json:"stays,omitempty"`
	Finding
	GraceSeconds int64 `json:"graceSeconds"`
	// GivenSeconds is the grace period of the timer that ran, if one is known.
	GivenSeconds *int64       `json:"givenSeconds,omitempty"`
	Budget       BudgetAnswer `json:"budget"`
	Race         *Race        `json:"race,omitempty"`
	// Surge is left out if the pod's budget never blocked it.
	Surge *reclaim.Surge `json:"surge,omitempty"`
	// Notes are sentences about the pod as a whole, such as that nothing will replace it.
	Notes    []string          `json:"notes,omitempty"`
	Attempts []reclaim.Attempt `json:"attempts,omitempty"`
	// EvictedAt is set if it was this agent's request that began the pod's deletion.
	EvictedAt reclaim.Time `json:"evictedAt,omitzero"`
	// Containers are worst first.
	Containers []Container `json:"containers"`

	// Facts is the part of the record that was judged.
	Facts *reclaim.Pod `json:"-"`
}

// Container is the reading of one run of a container.
type Container struct {
	Name string `json:"name"`
	Finding
	StopSignal reclaim.Signal `json:"stopSignal,omitempty"`
	// AskedAt is when the kubelet was told to stop it, and so began any preStop hook.
	AskedAt     reclaim.Time `json:"askedAt,omitzero"`
	SignalledAt reclaim.Time `json:"signalledAt,omitzero"`
	KilledAt    reclaim.Time `json:"killedAt,omitzero"`
	ExitedAt    reclaim.Time `json:"exitedAt,omitzero"`
	ExitCode    *int32       `json:"exitCode,omitempty"`
	// PreStopFailed is set if the kubelet reported that its preStop hook failed.
	PreStopFailed bool `json:"preStopFailed,omitempty"`
	// Evidence is the best source that the verdict rests on.
	Evidence reclaim.Source `json:"evidence"`
	// Gap is the time from the stop signal to SIGKILL, or to the exit if there was no kill.
	Gap *Bounds `json:"gap,omitempty"`

	// Facts is the part of the record that was judged.
	Facts *reclaim.Container `json:"-"`
}

// Finding is a verdict with its reasons.
type Finding struct {
	Verdict Verdict `json:"verdict"`
	Cause   Cause   `json:"cause,omitempty"`
	// Inferred is set when the verdict or cause was reached by elimination, not observed.
	Inferred bool `json:"inferred,omitempty"`
	// AlsoFits lists other causes that the facts cannot rule out.
	AlsoFits []Cause `json:"alsoFits,omitempty"`
	// Why gives the evidence in a sentence or two.
	Why string `json:"why"`
	// LostSeconds is how much of the spec's grace period the application did not get.
	LostSeconds float64 `json:"lostSeconds,omitempty"`
	Fix         *Fix    `json:"fix,omitempty"`
}

// Fix is one change that would have avoided a finding.
type Fix struct {
	// Object is what to edit, such as "Deployment shop/api".
	Object   string `json:"object"`
	Field    string `json:"field"`
	Value    string `json:"value"`
	Proposed string `json:"proposed"`
}

// Bounds is a duration in seconds. Min equals Max when it was measured.
type Bounds struct {
	Min float64 `json:"minSeconds"`
	Max float64 `json:"maxSeconds"`
}

// BudgetAnswer is what a pod's PodDisruptionBudget had to say about its removal.
type BudgetAnswer struct {
	Names []string    `json:"names,omitempty"`
	State BudgetState `json:"state"`
	// Refusals counts this agent's requests that the budget refused.
	Refusals int `json:"refusals,omitempty"`
	// RefusedAt is the first of them.
	RefusedAt reclaim.Time `json:"refusedAt,omitzero"`
	// WaitedSeconds runs from RefusedAt to the acceptance or the last observation.
	WaitedSeconds float64 `json:"waitedSeconds,omitempty"`
}

// BudgetState is a budget's last word on a pod.
type BudgetState string

// BudgetNone means that no budget selects the pod, and BudgetBypassed that the last resort deleted it.
// BudgetUnknown is for a cluster too old to show whether another client evicted the pod or deleted it.
const (
	BudgetNone           BudgetState = "None"
	BudgetAllowed        BudgetState = "Allowed"
	BudgetRefused        BudgetState = "Refused"
	BudgetBypassed       BudgetState = "Bypassed"
	BudgetNeverConsulted BudgetState = "NeverConsulted"
	BudgetUnknown        BudgetState = "Unknown"
)

// Race says which path reached a pod first. Only a record with a shutdown has one.
type Race struct {
	First Path `json:"first"`
	// LeadSeconds is left out if the shutdown reached the pod and no eviction did.
	LeadSeconds *float64 `json:"leadSeconds,omitempty"`
}

// Path is a way in which a pod comes to be stopped.
type Path string

// PathEviction covers any deletion through the API.
const (
	PathEviction Path = "Eviction"
	PathNode     Path = "Node"
)
