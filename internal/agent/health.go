package agent

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/lastcall-dev/lastcall/internal/bell"
	"github.com/lastcall-dev/lastcall/reclaim"
)

// part is something that can fail. Each reclaim.Source is one too.
type part string

const (
	partNode       part = "node"
	partNodeWatch  part = "node watch"
	partPods       part = "pods"
	partPodWatch   part = "pod watch"
	partAccess     part = "access"
	partDisk       part = "disk"
	partSurge      part = "surge"
	partMarks      part = "marks"
	partState      part = "state"
	partDrillWatch part = "drill watch"
)

// The agent is unready while a required part fails.
var required = []part{
	part(reclaim.SourceMetadata), part(reclaim.SourceAPI), part(reclaim.SourceCordon), partNode, partNodeWatch, partPods, partPodWatch, partAccess,
}

// The drain goes on without the optional parts, so the agent stays ready.
var optional = []part{
	part(reclaim.SourceKernel), part(reclaim.SourceRuntime), part(reclaim.SourceLogind), partDisk, partSurge, partMarks, partState, partDrillWatch,
	part(reclaim.SourceMaintenance), part(reclaim.SourceAutoScaling), part(reclaim.SourceRebalance), part(reclaim.SourceECS), part(reclaim.SourceEvents),
}

var errStarting = errors.New("starting")

// health holds what is wrong, and logs and rings each change.
type health struct {
	log     *slog.Logger
	changed bell.Bell

	mu       sync.Mutex
	problems map[part]error
}

func newHealth(log *slog.Logger, changed bell.Bell) *health {
	h := &health{log: log, changed: changed, problems: map[part]error{}}
	for _, p := range []part{
		partNode, partPods, partAccess, part(reclaim.SourceMetadata),
		part(reclaim.SourceKernel), part(reclaim.SourceRuntime), part(reclaim.SourceLogind),
	} {
		h.problems[p] = errStarting
	}
	return h
}

func (h *health) set(p part, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	before := h.problems[p]
	if fmt.Sprint(before) != fmt.Sprint(err) {
		h.changed.Ring()
	}
	if err == nil {
		delete(h.problems, p)
		if before != nil && !errors.Is(before, errStarting) {
			h.log.Info("recovered", slog.String("part", string(p)))
		}
		return
	}
	h.problems[p] = err
	if before == nil || before.Error() != err.Error() {
		h.log.Warn(err.Error(), slog.String("part", string(p)))
	}
}

func (h *health) failing(p part) bool { return h.problem(p) != nil }

func (h *health) problem(p part) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.problems[p]
}

// summary has "ready" or "not ready", and then a line for each problem.
func (h *health) summary() (text string, ready bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	ready = true
	var lines strings.Builder
	for _, p := range slices.Sorted(maps.Keys(h.problems)) {
		ready = ready && slices.Contains(optional, p) && !errors.Is(h.problems[p], errStarting)
		fmt.Fprintf(&lines, "%s: %v\n", p, h.problems[p])
	}
	if ready {
		return "ready\n" + lines.String(), true
	}
	return "not ready\n" + lines.String(), false
}
