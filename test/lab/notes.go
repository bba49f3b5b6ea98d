package lab

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// NotesDir is the folder, shared by all nodes, in which workloads write their notes.
const NotesDir = "/notes"

// Notes is what one run of a workload wrote about itself. What did not happen is zero.
type Notes struct {
	Started   time.Time
	Signalled time.Time // the first of Signals
	Finished  time.Time
	LastAlive time.Time // its last note of any kind; it writes one every 5 ms while it stops
	Signals   []Signal
}

// Signal is a signal that a workload received.
type Signal struct {
	Name string // such as SIGTERM
	At   time.Time
}

// NotesVolume is the volume that WorkloadContainer mounts.
func NotesVolume() corev1.Volume {
	return corev1.Volume{Name: "notes", HostPath: &corev1.HostPathVolumeSource{Path: NotesDir}}
}

func notesFile(pod, container string) string { return pod + "_" + container }

// Notes returns the notes of the container's first run. Namespaces do not count, so pods need
// names that are unique in the cluster.
func (c *Cluster) Notes(podName, containerName string) (Notes, error) {
	text, err := os.ReadFile(filepath.Join(c.path("notes"), notesFile(podName, containerName)))
	if err != nil {
		return Notes{}, err
	}
	runs, err := parseNotes(string(text))
	if err != nil {
		return Notes{}, err
	}
	if len(runs) == 0 {
		return Notes{}, fmt.Errorf("container %s of pod %s has not started", containerName, podName)
	}
	return runs[0], nil
}

// parseNotes returns every run, oldest first: a restart adds one, as does a new pod of the same name.
func parseNotes(text string) ([]Notes, error) {
	var runs []Notes
	for line := range strings.Lines(text) {
		line, whole := strings.CutSuffix(line, "\n")
		if !whole {
			break
		}
		stamp, note, _ := strings.Cut(line, " ")
		if note == "started" {
			runs = append(runs, Notes{})
		}
		nanoseconds, err := strconv.ParseInt(stamp, 10, 64)
		if err != nil || len(runs) == 0 {
			return nil, fmt.Errorf("%q is not the note of a started workload", line)
		}
		runs[len(runs)-1].add(time.Unix(0, nanoseconds), note)
	}
	return runs, nil
}

func (n *Notes) add(at time.Time, note string) {
	n.LastAlive = at
	switch kind, detail, _ := strings.Cut(note, " "); kind {
	case "started":
		n.Started = at
	case "signalled":
		n.Signals = append(n.Signals, Signal{Name: detail, At: at})
		n.Signalled = n.Signals[0].At
	case "finished":
		n.Finished = at
	}
}
