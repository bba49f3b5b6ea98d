package journal

import (
	"log/slog"
	"maps"
	"slices"

	"github.com/lastcall-dev/lastcall/reclaim"
)

// container finds or starts the entry for an ID. It has no Name until a pod adopts it.
func (j *Journal) container(id string) *reclaim.Container {
	container := j.containers[id]
	if container == nil {
		container = &reclaim.Container{ID: id}
		j.containers[id] = container
	}
	return container
}

func (j *Journal) adopt(pod *reclaim.Pod, container *reclaim.Container, name string) {
	if container.Name == "" {
		container.Name = name
		pod.Containers = append(pod.Containers, container)
		j.podFact(pod, "container started", slog.String("container", name), slog.String("id", container.ID))
	}
}

// isHistory is true for a run that had ended before there was a record or anyone knew of it.
func (j *Journal) isHistory(id string, exit *reclaim.Exit) bool {
	return j.containers[id] == nil && exit != nil && (j.name == "" || exit.At.Before(j.record.OpenedAt.Time))
}

func (j *Journal) setFromStatus(pod *reclaim.Pod, now *reclaim.Container) {
	if j.isHistory(now.ID, now.Main.Exit) {
		return
	}
	container := j.container(now.ID)
	container.Sidecar, container.PreStop, container.ProbeGraceSeconds = now.Sidecar, now.PreStop, now.ProbeGraceSeconds
	j.adopt(pod, container, now.Name)
	j.setExit(container, now.Main.Exit, now.Reason)
}

// SetContainer merges the runtime's view of a container.
func (j *Journal) SetContainer(now reclaim.RuntimeContainer) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.isHistory(now.ID, now.Exit) {
		return
	}
	container := j.container(now.ID)
	isNews := now.PID != container.Main.PID || now.StopSignal != container.StopSignal || now.Sandboxed != container.Sandboxed
	if now.PID != 0 && isNews {
		container.Main.PID, container.StopSignal, container.Sandboxed = now.PID, now.StopSignal, now.Sandboxed
		j.touch()
	}
	// A static pod's UID differs from its mirror's, so it adopts by its status alone.
	if pod := j.pods[now.PodUID]; pod != nil {
		j.adopt(pod, container, now.Name)
	} else {
		j.unadopted[now.ID] = now
	}
	if now.Exit != nil {
		delete(j.unadopted, now.ID)
	}
	j.setExit(container, now.Exit, now.Reason)
}

// adoptEarlyContainers covers a container that the pod's status does not show, as while its postStart hook runs.
func (j *Journal) adoptEarlyContainers(pod *reclaim.Pod) {
	for _, id := range slices.Sorted(maps.Keys(j.unadopted)) {
		if early := j.unadopted[id]; early.PodUID == pod.UID {
			j.adopt(pod, j.container(id), early.Name)
			delete(j.unadopted, id)
		}
	}
}

// SetPreStopFailed notes the failure on the latest run of that container.
func (j *Journal) SetPreStopFailed(podUID, containerName string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	pod := j.pods[podUID]
	if pod == nil {
		return
	}
	for _, container := range slices.Backward(pod.Containers) {
		if container.Name == containerName {
			if !container.PreStopFailed {
				container.PreStopFailed = true
				j.containerFact(container, "preStop hook failed")
			}
			return
		}
	}
}

// bySharpness ranks the sources of an exit, so that the order of their arrival does not matter.
var bySharpness = []reclaim.Source{reclaim.SourceAPI, reclaim.SourceRuntime, reclaim.SourceKernel}

func (j *Journal) setExit(container *reclaim.Container, exit *reclaim.Exit, reason string) {
	// "Error" and "Completed" only repeat the exit code.
	if reason != "" && reason != "Error" && reason != "Completed" && container.Reason == "" {
		container.Reason = reason
		j.touch()
	}
	known := container.Main.Exit
	if exit == nil || (known != nil && slices.Index(bySharpness, exit.Source) <= slices.Index(bySharpness, known.Source)) {
		return
	}
	container.Main.Exit = exit
	j.containerFact(container, "container exited", slog.Int("code", int(exit.Code)), slog.String("source", string(exit.Source)))
}

// Traced notes that the kernel now reports on a container.
func (j *Journal) Traced(id string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if container := j.containers[id]; container != nil && container.TracedSince.IsZero() {
		container.TracedSince = reclaim.Now()
		j.touch()
	}
}

func (j *Journal) containerFact(container *reclaim.Container, message string, attributes ...slog.Attr) {
	if j.name == "" {
		return
	}
	for _, pod := range j.record.Pods {
		if slices.Contains(pod.Containers, container) {
			j.podFact(pod, message, append(attributes, slog.String("container", container.Name))...)
			return
		}
	}
}

// Target is a running container whose process tree can be read.
type Target struct {
	ID         string
	PID        int
	StopSignal reclaim.Signal
	// ExpectsPreStop is set if it has a preStop hook and may be about to be stopped.
	ExpectsPreStop bool
}

// Targets lists a pod's running containers; with no UID, every pod's.
func (j *Journal) Targets(podUID string) []Target {
	j.mu.Lock()
	defer j.mu.Unlock()
	var targets []Target
	for _, pod := range j.record.Pods {
		if podUID != "" && pod.UID != podUID {
			continue
		}
		for _, c := range pod.Containers {
			if c.Main.PID != 0 && c.Main.Exit == nil && !c.Sandboxed {
				expectsPreStop := c.PreStop && (j.name != "" || pod.Deletion != nil)
				targets = append(targets, Target{ID: c.ID, PID: c.Main.PID, StopSignal: c.StopSignal, ExpectsPreStop: expectsPreStop})
			}
		}
	}
	return targets
}
