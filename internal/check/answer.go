package check

import (
	"slices"

	"github.com/lastcall-dev/lastcall/internal/listing"
	"github.com/lastcall-dev/lastcall/internal/report"
	"github.com/lastcall-dev/lastcall/internal/verdict"
)

// Answer is the prediction. Its JSON form is public, and its lists are worst first.
type Answer struct {
	// Outcome is one sentence, such as "1 of 3 workloads would not survive a reclaim".
	Outcome string `json:"outcome"`
	// Worst is the severity of the worst workload or finding.
	Worst  Severity `json:"worst"`
	AtOnce int      `json:"atOnce"`
	// Incomplete means that pods or budgets in question could not be read, so that a good outcome proves nothing.
	Incomplete bool       `json:"incomplete,omitempty"`
	Nodes      []Node     `json:"nodes"`
	Findings   []Finding  `json:"nodeFindings,omitempty"`
	Workloads  []Workload `json:"workloads"`
	Budgets    []Budget   `json:"budgets,omitempty"`
	// Assumed has a sentence for each assumption about the cluster as a whole.
	Assumed []string          `json:"assumed,omitempty"`
	Unseen  []*listing.Unseen `json:"unseen,omitempty"`
}

// Severity is how much something matters.
type Severity string

// Error means that pods are lost or a budget is broken.
const (
	Error   Severity = "Error"
	Warning Severity = "Warning"
	Note    Severity = "Note"
	Fine    Severity = "Fine"
)

var worstFirst = []Severity{Error, Warning, Note, Fine}

// Compare orders severities worst first.
func Compare(a, b Severity) int { return slices.Index(worstFirst, a) - slices.Index(worstFirst, b) }

func worstOf(worst Severity, findings []Finding) Severity {
	for _, f := range findings {
		if Compare(f.Severity, worst) < 0 {
			worst = f.Severity
		}
	}
	return worst
}

// State is whether a part of a node works.
type State string

// Unknown is for a node whose agent has published nothing.
const (
	On      State = "on"
	Off     State = "off"
	Failing State = "failing"
	Unknown State = "unknown"
)

// Node is what a node would bring to its reclaim.
type Node struct {
	Name          string   `json:"name"`
	Severity      Severity `json:"severity"`
	Cloud         string   `json:"cloud,omitempty"`
	WindowSeconds float64  `json:"windowSeconds"`
	WindowAssumed bool     `json:"windowAssumed,omitempty"`
	Metadata      State    `json:"metadata"`
	Tracing       State    `json:"tracing"`
	Runtime       State    `json:"runtime"`
	Surge         State    `json:"surge"`
	Shutdown      State    `json:"shutdown"`
	// ShutdownSeconds is what the kubelet gives an ordinary pod in an OS shutdown.
	ShutdownSeconds int64 `json:"shutdownSeconds,omitempty"`
	// Pods and Out are for a reclaim of this node alone.
	Pods int `json:"pods"`
	Out  int `json:"out"`
}

// Workload is how a workload fares in the reclaim that is worst for it.
type Workload struct {
	report.Workload
	Severity Severity `json:"severity"`
	Nodes    []string `json:"nodes"`
	// Prediction has surge as the nodes have it now.
	Prediction
	WithSurge    Prediction `json:"withSurge"`
	WithoutSurge Prediction `json:"withoutSurge"`
	Times        Times      `json:"times"`
	Findings     []Finding  `json:"findings,omitempty"`
	// Options are the ways to make a broken budget hold, the recommended one first.
	Options []Option `json:"options,omitempty"`
}

// Prediction is the result of one simulation for one workload.
type Prediction struct {
	// Pods are on the reclaimed nodes, and Out of them have stopped by the deadline.
	Pods int `json:"pods"`
	Out  int `json:"out"`
	// LastOutSeconds counts from the notice.
	LastOutSeconds float64               `json:"lastOutSeconds"`
	Lost           map[verdict.Cause]int `json:"lost,omitempty"`
	// Killed counts those of Out whose grace period ends before they are done.
	Killed int `json:"killed,omitempty"`
	Surged int `json:"surged,omitempty"`
	// Bypassed counts the pods that the last resort deletes past their PDB.
	Bypassed int `json:"bypassed,omitempty"`
	// Obstacle is why a pod that its budget blocks cannot be surged.
	Obstacle string `json:"surgeObstacle,omitempty"`
	// Fewest and Replicas count all the pods under Budget, or else those of the workload.
	Fewest   int    `json:"fewestServing"`
	Replicas int    `json:"replicas"`
	Budget   string `json:"budget,omitempty"`
	Desired  int    `json:"desired,omitempty"`
	Broken   bool   `json:"budgetBroken,omitempty"`
}

// Times is what a simulation rests on.
type Times struct {
	StartSeconds float64 `json:"startSeconds"`
	// StartSeenOn counts pods. With none, the start time is assumed.
	StartSeenOn int     `json:"startSeenOn"`
	StopSeconds float64 `json:"stopSeconds"`
	// StopSeenIn names a Reclaim. With none, the stop is assumed to take the whole grace period.
	StopSeenIn string `json:"stopSeenIn,omitempty"`
}

// Budget is a PodDisruptionBudget of a workload, as it stands before any reclaim.
type Budget struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Rule      string `json:"rule"`
	Healthy   int    `json:"healthy"`
	Desired   int    `json:"desired"`
	Expected  int    `json:"expected"`
	Allowed   int    `json:"allowed"`
}

// Finding is something to change, and how.
type Finding struct {
	Name     Name     `json:"name"`
	Severity Severity `json:"severity"`
	// Nodes is set for a finding about nodes.
	Nodes []string `json:"nodes,omitempty"`
	Why   string   `json:"why"`
	Fix   string   `json:"fix"`
	// Commands make the fix, where kubectl can.
	Commands []string `json:"commands,omitempty"`
}

// Name is a kind of finding.
type Name string

// docs/check.md explains each.
const (
	GraceOverWindow      Name = "GraceOverWindow"
	GraceOverShutdown    Name = "GraceOverShutdown"
	StopOverGrace        Name = "StopOverGrace"
	PreStopEatsGrace     Name = "PreStopEatsGrace"
	StopsBeforeEndpoints Name = "StopsBeforeEndpoints"
	DeafPID1             Name = "DeafPID1"
	BudgetNeverOpens     Name = "BudgetNeverOpens"
	LastResort           Name = "LastResort"
	Crowded              Name = "Crowded"
	LoneReplica          Name = "LoneReplica"
	NoRoom               Name = "NoRoom"
	RunsTwice            Name = "RunsTwice"
	BadAnnotation        Name = "BadAnnotation"
	NoAgent              Name = "NoAgent"
	ShutdownNotWorking   Name = "ShutdownNotWorking"
)
