package signals

import (
	"encoding/binary"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"
	"unicode"

	"golang.org/x/sys/unix"

	"github.com/lastcall-dev/lastcall/reclaim"
)

// decoder turns the ring buffer's records into events.
type decoder struct {
	clock kernelClock
	// exited holds the latest exits, since threads that end together each report their process's.
	exited [1024]probesProcess
	next   int
}

// decode reports false for an exit that it has seen before.
func (d *decoder) decode(record []byte) (reclaim.ProcessEvent, bool, error) {
	var raw probesEvent
	if _, err := binary.Decode(record, binary.LittleEndian, &raw); err != nil {
		return reclaim.ProcessEvent{}, false, fmt.Errorf("decode the kernel's event: %w", err)
	}
	event := reclaim.ProcessEvent{
		ContainerID: unix.ByteSliceToString(raw.Container[:]),
		Main:        raw.Main,
		PID:         int(raw.Process.Pid),
		Parent:      int(raw.Parent),
		Name:        processName(unix.ByteSliceToString(raw.Name[:])),
	}
	at := d.clock.at(raw.At)
	if raw.Signal != 0 {
		event.Signal = &reclaim.Delivery{At: at, Signal: reclaim.Signal(raw.Signal), Dropped: raw.Dropped}
		event.Signal.Sender, event.Signal.SenderName = sender(raw.Origin, processName(unix.ByteSliceToString(raw.Sender[:])))
		event.Signal.StopPending = raw.State.StopPending && event.Signal.Signal == reclaim.SIGKILL
		event.Handling, event.State = handlingByKernelValue[raw.State.Handling], decodeState(&raw)
		return event, true, nil
	}
	if slices.Contains(d.exited[:], raw.Process) {
		return event, false, nil
	}
	d.exited[d.next] = raw.Process
	d.next = (d.next + 1) % len(d.exited)

	event.Exit = &reclaim.Exit{At: at, Code: int32(raw.WaitStatus >> 8 & 0xff), Source: reclaim.SourceKernel}
	if signal := int32(raw.WaitStatus & 0x7f); signal != 0 {
		event.Exit.Code, event.Exit.Signal = 128+signal, reclaim.Signal(signal)
	}
	return event, true, nil
}

var handlingByKernelValue = map[probesHandling]reclaim.Handling{
	probesHandlingHANDLING_DEFAULT: reclaim.HandlingDefault,
	probesHandlingHANDLING_CAUGHT:  reclaim.HandlingCaught,
	probesHandlingHANDLING_AWAITED: reclaim.HandlingAwaited,
	probesHandlingHANDLING_IGNORED: reclaim.HandlingIgnored,
}

func decodeState(raw *probesEvent) *reclaim.ProcessState {
	state := raw.State
	return &reclaim.ProcessState{
		Descendant: state.Descendant, Listening: state.Listening, Connected: state.Connected,
		DataKiB:   int64(state.DataPages) * int64(os.Getpagesize()>>10),
		CPUMillis: time.Duration(state.CpuNs).Milliseconds(), AgeMillis: time.Duration(state.AgeNs).Milliseconds(),
	}
}

// runtimeNames begin the names of the programs that signal a container for the runtime.
var runtimeNames = []string{"runc", "crun", "youki", "runsc", "containerd", "conmon", "crio", "docker-runc", "sysbox-runc"}

// sender classifies who sent a signal. The kernel's own are sent from whichever task is running, whose name would mislead.
func sender(origin probesOrigin, name string) (reclaim.Sender, string) {
	switch origin {
	case probesOriginORIGIN_OOM:
		return reclaim.SenderOOM, ""
	case probesOriginORIGIN_KERNEL:
		return reclaim.SenderNode, "kernel"
	case probesOriginORIGIN_TEARDOWN:
		return reclaim.SenderTeardown, name
	case probesOriginORIGIN_SELF:
		return reclaim.SenderSelf, name
	case probesOriginORIGIN_CONTAINER:
		return reclaim.SenderContainer, name
	case probesOriginORIGIN_INIT:
		return reclaim.SenderInit, name
	}
	for _, runtime := range runtimeNames {
		if rest, ok := strings.CutPrefix(name, runtime); ok && (rest == "" || strings.ContainsAny(rest[:1], "-.:")) {
			return reclaim.SenderRuntime, name
		}
	}
	return reclaim.SenderNode, name
}

// processName cuts the kernel's name for a process at the first white space, after which some programs put their arguments.
func processName(comm string) string {
	if end := strings.IndexFunc(comm, unicode.IsSpace); end >= 0 {
		comm = comm[:end]
	}
	return strings.ToValidUTF8(comm, "?")
}
