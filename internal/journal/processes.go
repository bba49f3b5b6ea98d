package journal

import (
	"cmp"
	"log/slog"
	"slices"

	"github.com/lastcall-dev/lastcall/reclaim"
)

// maxChildren bounds what a container that forks as it stops can add to a record.
const maxChildren = 32

// SetTree merges a container's process tree, main process first. The tree that counts is the one that
// the stop signal met, so a later one only completes the main process. A child that has been signalled is kept.
func (j *Journal) SetTree(id string, tree []reclaim.Process) {
	j.mu.Lock()
	defer j.mu.Unlock()
	container := j.containers[id]
	if container == nil || len(tree) == 0 || container.Main.Exit != nil {
		return
	}
	if main := &container.Main; len(main.Signals) > 0 {
		main.Init, main.Name, main.Handling = tree[0].Init, cmp.Or(main.Name, tree[0].Name), cmp.Or(main.Handling, tree[0].Handling)
		return
	}
	container.Main, container.Main.Parent = tree[0], 0
	container.Children = slices.DeleteFunc(container.Children, func(p *reclaim.Process) bool { return len(p.Signals) == 0 })
	for _, child := range tree[1:] {
		if findChild(container, child.PID) == nil {
			addChild(container, &child)
		}
	}
	j.touch()
}

// SetProcess notes what the kernel saw.
func (j *Journal) SetProcess(event reclaim.ProcessEvent) {
	j.mu.Lock()
	defer j.mu.Unlock()
	container := j.containers[event.ContainerID]
	if container == nil {
		return
	}
	process := &container.Main
	if !event.Main {
		if process = childFor(container, event); process == nil {
			return
		}
	}
	if event.Name != "" && event.Name != process.Name {
		// It has run exec since the tree was read.
		process.Name, process.Program = event.Name, ""
	}
	if event.State != nil && len(process.Signals) == 0 {
		process.Handling, process.State = event.Handling, event.State
	}
	switch {
	case event.Signal != nil && addDelivery(process, *event.Signal):
		j.containerFact(container, "signal", slog.String("signal", event.Signal.Signal.String()), slog.String("to", process.Name),
			slog.String("sender", string(event.Signal.Sender)), slog.Bool("dropped", event.Signal.Dropped), slog.Time("at", event.Signal.At.Time))
	case event.Exit != nil && event.Main:
		j.setExit(container, event.Exit, "")
	case event.Exit != nil:
		process.Exit = event.Exit
		j.containerFact(container, "process exited", slog.String("name", process.Name), slog.Int("code", int(event.Exit.Code)))
	}
}

func childFor(container *reclaim.Container, event reclaim.ProcessEvent) *reclaim.Process {
	// A short-lived command that a script or a probe ran says nothing about the signal.
	if child := findChild(container, event.PID); child != nil || event.Signal == nil {
		return child
	}
	child := &reclaim.Process{PID: event.PID, Parent: event.Parent, Handling: event.Handling, State: event.State}
	if len(container.Children) >= maxChildren && event.Signal.Signal == reclaim.SIGKILL {
		// The kill of one worker among hundreds must be recorded. A child that is removed here is added again if it is killed.
		least := slices.MinFunc(container.Children, func(a, b *reclaim.Process) int {
			return rankChild(a, wasSentSIGKILL(a)) - rankChild(b, wasSentSIGKILL(b))
		})
		if rankChild(least, wasSentSIGKILL(least)) < rankChild(child, true) {
			container.Children = slices.DeleteFunc(container.Children, func(p *reclaim.Process) bool { return p == least })
		}
	}
	return addChild(container, child)
}

// rankChild is higher for a child that shows more about work that was lost.
func rankChild(child *reclaim.Process, isKilled bool) int {
	switch {
	case isKilled && (child.HasHandler() || (child.State != nil && child.State.Listening)):
		return 3
	case isKilled:
		return 2
	case child.Exit == nil:
		return 1
	default:
		return 0
	}
}

func wasSentSIGKILL(p *reclaim.Process) bool {
	return slices.ContainsFunc(p.Signals, func(d reclaim.Delivery) bool { return d.Signal == reclaim.SIGKILL })
}

func findChild(container *reclaim.Container, pid int) *reclaim.Process {
	if i := slices.IndexFunc(container.Children, func(p *reclaim.Process) bool { return p.PID == pid }); i >= 0 {
		return container.Children[i]
	}
	return nil
}

// addChild returns child, or nil if the container already has maxChildren.
func addChild(container *reclaim.Container, child *reclaim.Process) *reclaim.Process {
	if len(container.Children) >= maxChildren {
		return nil
	}
	container.Children = append(container.Children, child)
	return child
}

// addDelivery keeps the first of each signal from each kind of sender, in order of time.
func addDelivery(process *reclaim.Process, delivery reclaim.Delivery) bool {
	i := slices.IndexFunc(process.Signals, func(d reclaim.Delivery) bool { return d.Signal == delivery.Signal && d.Sender == delivery.Sender })
	switch {
	case i < 0:
		process.Signals = append(process.Signals, delivery)
	case delivery.At.Before(process.Signals[i].At.Time):
		process.Signals[i] = delivery
	default:
		return false
	}
	slices.SortFunc(process.Signals, func(a, b reclaim.Delivery) int { return a.At.Compare(b.At.Time) })
	return true
}
