package reclaim

// Container is what happened to one run of a container.
type Container struct {
	Name string `json:"name"`
	// ID is the runtime's, as ShortID gives it.
	ID string `json:"id"`
	// Sidecar is set for a restartable init container, which is signalled after the others have ended.
	Sidecar bool `json:"sidecar,omitempty"`
	PreStop bool `json:"preStop,omitempty"`
	// PreStopFailed is set if the kubelet posted a FailedPreStopHook Event for this run.
	PreStopFailed bool `json:"preStopFailed,omitempty"`
	// ProbeGraceSeconds lists the grace periods that its liveness and startup probes set.
	ProbeGraceSeconds []int64 `json:"probeGraceSeconds,omitempty"`
	// StopSignal is zero if the runtime could not be asked.
	StopSignal Signal `json:"stopSignal,omitempty"`
	// Sandboxed is set under a runtime such as gVisor or Kata, whose processes the node cannot see.
	Sandboxed bool `json:"sandboxed,omitempty"`
	// TracedSince is when the kernel began to report on the container.
	TracedSince Time `json:"tracedSince,omitzero"`
	// Reason is the runtime's word for the exit, such as "OOMKilled".
	Reason string `json:"reason,omitempty"`

	// Main is the process that the runtime started and signals.
	Main     Process    `json:"main,omitzero"`
	Children []*Process `json:"children,omitempty"`
}

// ShortID is the part of a container's ID that a record keeps, as crictl prints it.
func ShortID(id string) string { return id[:min(len(id), 13)] }

// Process is one process of a container. Its arguments and environment are never kept.
type Process struct {
	// PID and Parent are as the node sees them.
	PID    int `json:"pid,omitempty"`
	Parent int `json:"parent,omitempty"`
	// Name is the kernel's name for it, up to the first space, since some programs put arguments there.
	Name string `json:"name,omitempty"`
	// Program is the base name of its executable, if that differs from Name, as for a script.
	Program string `json:"program,omitempty"`
	// Init is set for PID 1 of a PID namespace, to which the kernel delivers only signals that it handles.
	Init bool `json:"init,omitempty"`
	// Handling is empty for a process that was neither read from /proc nor has a State.
	Handling Handling `json:"handling,omitempty"`
	// State is nil for a process that got no signal, and in records of the first release.
	State *ProcessState `json:"state,omitempty"`

	Signals []Delivery `json:"signals,omitempty"`
	Exit    *Exit      `json:"exit,omitempty"`
}

// ProcessState is what the kernel showed of a process when it was sent its first signal.
type ProcessState struct {
	// Descendant is set if the container's main process is among its ancestors. Probes and hooks are started from outside.
	Descendant bool `json:"descendant,omitempty"`
	// Listening is set for a listening TCP or Unix socket, or an unconnected UDP socket.
	Listening bool `json:"listening,omitempty"`
	// Connected is set for a connected IP socket.
	Connected bool `json:"connected,omitempty"`
	// DataKiB is the size of its private writable mappings, as VmData in /proc.
	DataKiB int64 `json:"dataKiB,omitempty"`
	// CPUMillis is the CPU time of its first thread, and AgeMillis the time since it was forked.
	CPUMillis int64 `json:"cpuMillis,omitempty"`
	AgeMillis int64 `json:"ageMillis,omitempty"`
}

// Handling is how a process is set up to meet its container's stop signal.
type Handling string

// HandlingAwaited covers a blocked signal and a process in sigwait, as tini is.
// HandlingUnknown is for masks that show nothing while sigwait cannot be ruled out.
const (
	HandlingCaught  Handling = "Caught"
	HandlingAwaited Handling = "Awaited"
	HandlingIgnored Handling = "Ignored"
	HandlingDefault Handling = "Default"
	HandlingUnknown Handling = "Unknown"
)

// Delivery is a signal that the kernel saw being sent to a process.
type Delivery struct {
	At     Time   `json:"at"`
	Signal Signal `json:"signal"`
	// Dropped is set when the kernel discarded the signal instead of queueing it.
	Dropped bool   `json:"dropped,omitempty"`
	Sender  Sender `json:"sender"`
	// SenderName is the sending process's name, up to the first space.
	SenderName string `json:"senderName,omitempty"`
	// StopPending is set on a SIGKILL if the stop signal was still queued, so that the process never received it.
	StopPending bool `json:"stopPending,omitempty"`
}

// Sender is the kind of process that sent a signal.
type Sender string

// The senders.
const (
	// SenderRuntime is runc, crun or a shim, acting for the kubelet or any other client of the runtime.
	SenderRuntime Sender = "Runtime"
	// SenderInit is the node's PID 1.
	SenderInit Sender = "Init"
	// SenderNode is any other process outside the container.
	SenderNode Sender = "Node"
	// SenderOOM is the kernel's out-of-memory killer.
	SenderOOM Sender = "OOM"
	// SenderTeardown is the kernel killing what is left in a PID namespace whose PID 1 has exited.
	SenderTeardown Sender = "Teardown"
	// SenderContainer is another process of the same container.
	SenderContainer Sender = "Container"
	// SenderSelf is the process itself, as when Go's runtime raises a signal again to die of it.
	SenderSelf Sender = "Self"
)

// Exit is the end of a process.
type Exit struct {
	At Time `json:"at"`
	// Code is the exit status, or 128 plus Signal.
	Code int32 `json:"code"`
	// Signal is the one that the process died of. Only the kernel tells.
	Signal Signal `json:"signal,omitempty"`
	Source Source `json:"source"`
}

// RuntimeContainer is the container runtime's view of a container.
type RuntimeContainer struct {
	// ID is as ShortID gives it.
	ID     string
	PodUID string
	Name   string
	// PID is zero if the container had exited before it was first seen.
	PID        int
	StopSignal Signal
	Sandboxed  bool
	Exit       *Exit
	Reason     string
}

// ProcessEvent is a signal to, or the exit of, a process in a traced container.
type ProcessEvent struct {
	ContainerID string
	// Main is whether the process is the container's main one.
	Main   bool
	PID    int
	Parent int
	Name   string
	// Exactly one of Signal and Exit is set.
	Signal *Delivery
	Exit   *Exit
	// Handling and State accompany a Signal.
	Handling Handling
	State    *ProcessState
}

// HasHandler reports whether the process catches or awaits its stop signal.
func (p *Process) HasHandler() bool {
	return p.Handling == HandlingCaught || p.Handling == HandlingAwaited
}
