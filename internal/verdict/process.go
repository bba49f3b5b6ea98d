package verdict

import (
	"slices"

	"github.com/lastcall-dev/lastcall/reclaim"
)

// Predicates on one process. None reads its name.

const (
	// minApplicationDataKiB separates programs with a language runtime or a heap (Python has about 5 MiB)
	// from shells, init programs and tools such as sleep and tail (under 1 MiB).
	minApplicationDataKiB = 2 << 10
	// A process is busy if it has used minBusyCPUMillis, and at least 1/busyCPUDivisor of its lifetime.
	minBusyCPUMillis = 200
	busyCPUDivisor   = 10
)

// dropsSignal reads the process's masks. The kernel gives PID 1 no signal that it does not handle.
func dropsSignal(p *reclaim.Process) bool {
	return p.Handling == reclaim.HandlingIgnored || (p.Init && p.Handling == reclaim.HandlingDefault)
}

func hasSocket(p *reclaim.Process) bool {
	return p.State != nil && (p.State.Listening || p.State.Connected)
}

func hasApplicationMemory(p *reclaim.Process) bool {
	return p.State != nil && p.State.DataKiB >= minApplicationDataKiB
}

func isBusy(p *reclaim.Process) bool {
	return p.State != nil && p.State.CPUMillis >= max(minBusyCPUMillis, p.State.AgeMillis/busyCPUDivisor)
}

// isMinimal reports whether the process is known to have no socket, little memory and little CPU time, like a shell or sleep.
func isMinimal(p *reclaim.Process) bool {
	return p.State != nil && !hasSocket(p) && !hasApplicationMemory(p) && !isBusy(p)
}

func findKill(p *reclaim.Process) *reclaim.Delivery {
	return firstDelivery(p, func(d reclaim.Delivery) bool { return d.Signal == reclaim.SIGKILL && !d.Dropped })
}

func wasKilled(p *reclaim.Process) bool {
	return findKill(p) != nil || (p.Exit != nil && p.Exit.Signal == reclaim.SIGKILL)
}

func ranOutOfMemory(p *reclaim.Process) bool {
	return slices.ContainsFunc(p.Signals, func(d reclaim.Delivery) bool { return d.Sender == reclaim.SenderOOM })
}

func firstDelivery(process *reclaim.Process, matches func(reclaim.Delivery) bool) *reclaim.Delivery {
	var first *reclaim.Delivery
	for i, d := range process.Signals {
		if matches(d) && (first == nil || d.At.Before(first.At.Time)) {
			first = &process.Signals[i]
		}
	}
	return first
}
