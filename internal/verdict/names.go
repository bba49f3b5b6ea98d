package verdict

import "slices"

// Verdict is how a container ended.
type Verdict string

// The verdicts. docs/verdicts.md explains each.
const (
	LostWithNode       Verdict = "LostWithNode"
	WouldHaveDied      Verdict = "WouldHaveDied"
	GraceTruncated     Verdict = "GraceTruncated"
	OOMKilled          Verdict = "OOMKilled"
	SignalIgnored      Verdict = "SignalIgnored"
	WrapperExitedEarly Verdict = "WrapperExitedEarly"
	PreStopOverran     Verdict = "PreStopOverran"
	GraceExceeded      Verdict = "GraceExceeded"
	DiedOnSignal       Verdict = "DiedOnSignal"
	Unknown            Verdict = "Unknown"
	Running            Verdict = "Running"
	Survived           Verdict = "Survived"
	Graceful           Verdict = "Graceful"
	Exited             Verdict = "Exited"
	NotRunning         Verdict = "NotRunning"
)

var worstFirst = []Verdict{
	LostWithNode, WouldHaveDied, GraceTruncated, OOMKilled, SignalIgnored, WrapperExitedEarly, PreStopOverran,
	GraceExceeded, DiedOnSignal, Unknown, Running, Survived, Graceful, Exited, NotRunning,
}

// Compare orders verdicts worst first.
func Compare(a, b Verdict) int {
	return slices.Index(worstFirst, a) - slices.Index(worstFirst, b)
}

// Bad reports whether the container is known to have ended without finishing its work.
func (v Verdict) Bad() bool { return Compare(v, Unknown) < 0 }

// Cause is who or what is behind a verdict.
type Cause string

// Causes of GraceTruncated. HostShutdown and NodeDeleted also explain LostWithNode.
const (
	NoticeWindow    Cause = "NoticeWindow"
	OtherClient     Cause = "OtherClient"
	NodeDeleted     Cause = "NodeDeleted"
	KubeletShutdown Cause = "KubeletShutdown"
	HostShutdown    Cause = "HostShutdown"
	NodePressure    Cause = "NodePressure"
	Probe           Cause = "Probe"
	NodeProcess     Cause = "NodeProcess"
	Supervisor      Cause = "Supervisor"
)

// Causes of LostWithNode and WouldHaveDied, and of Running while the reclaim lasts.
const (
	DisruptionBudget Cause = "DisruptionBudget"
	EvictionFailed   Cause = "EvictionFailed"
	NotDrained       Cause = "NotDrained"
	StillStopping    Cause = "StillStopping"
	PostStartHook    Cause = "PostStartHook"
)

// Causes for a pod that was left running because the node was expected to survive, and an eviction would have destroyed it.
const (
	NoOwner      Cause = "NoOwner"
	JobWouldFail Cause = "JobWouldFail"
)

// NotForwarded and NotHandled are causes of SignalIgnored, and SidecarOrder of GraceExceeded.
const (
	NotForwarded Cause = "NotForwarded"
	NotHandled   Cause = "NotHandled"
	SidecarOrder Cause = "SidecarOrder"
)
