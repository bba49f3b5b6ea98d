package journal

import (
	"log/slog"

	"github.com/lastcall-dev/lastcall/reclaim"
)

// SetNode says which machine this is. An open record keeps the identity that it opened with.
func (j *Journal) SetNode(node reclaim.Node) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.node = node; j.name == "" {
		j.record.Node = node
	}
}

// Notice opens a record, or adds the notice to the open one.
func (j *Journal) Notice(notice reclaim.Notice) {
	j.mu.Lock()
	defer j.mu.Unlock()
	trigger := reclaim.TriggerNotice
	if notice.IsDrill() {
		trigger = reclaim.TriggerDrill
	}
	j.open(trigger, notice.SeenAt)
	j.record.Notice = &notice
	j.fact("notice", slog.String("provider", notice.Provider), slog.String("action", string(notice.Action)),
		slog.Time("deadline", notice.Deadline.Time))
}

// Shutdown opens a record, or notes in the open one that the OS began to shut down.
func (j *Journal) Shutdown(at reclaim.Time) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.open(reclaim.TriggerShutdown, at)
	if j.record.ShutdownAt.IsZero() || at.Before(j.record.ShutdownAt.Time) {
		j.record.ShutdownAt = at
		j.fact("shutdown began")
	}
}

// NodeDeleted opens a record, or notes in the open one that the Node is gone.
func (j *Journal) NodeDeleted() {
	j.mu.Lock()
	defer j.mu.Unlock()
	now := reclaim.Now()
	j.open(reclaim.TriggerNodeDeleted, now)
	if j.record.NodeDeletedAt.IsZero() {
		j.record.NodeDeletedAt = now
		j.fact("node deleted")
	}
}

// Collected notes that the pod garbage collector has begun on the pods of the deleted Node.
func (j *Journal) Collected() {
	j.mu.Lock()
	defer j.mu.Unlock()
	if !j.record.NodeDeletedAt.IsZero() && j.record.CollectedAt.IsZero() {
		j.record.CollectedAt = reclaim.Now()
		j.fact("pods collected")
	}
}

// AgentSignalled notes in the open record that the agent got SIGTERM.
func (j *Journal) AgentSignalled() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.record.AgentSignalledAt = reclaim.Now()
	j.fact("agent signalled")
}

// SetShutdownPolicy notes what a shutdown would do. The kubelet lets go of its
// lock in the course of one, so a lock that was held then stays in the record.
func (j *Journal) SetShutdownPolicy(policy reclaim.ShutdownPolicy) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if known := j.record.Shutdown; known != nil && known.KubeletLock && j.name != "" && !j.record.ShutdownAt.IsZero() {
		return
	}
	j.record.Shutdown = &policy
	j.fact("shutdown policy", slog.Bool("kubeletLock", policy.KubeletLock), slog.Any("groups", policy.Groups))
}

// SetCordon notes the node's cordon, or with nil that it has none.
func (j *Journal) SetCordon(cordon *reclaim.Cordon) {
	j.mu.Lock()
	defer j.mu.Unlock()
	known := j.record.Cordon
	switch {
	case cordon == nil && j.name == "":
		j.record.Cordon = nil
	case cordon == nil && known != nil && known.UndoneAt.IsZero():
		known.UndoneAt = reclaim.Now()
		j.fact("uncordoned")
	case cordon != nil && known == nil:
		j.record.Cordon = cordon
		j.fact("cordoned", slog.String("by", cordon.By))
	case cordon != nil && !known.UndoneAt.IsZero():
		known.UndoneAt, known.Own = reclaim.Time{}, cordon.Own
		j.fact("cordoned", slog.String("by", cordon.By))
	}
}

// Hint adds a hint to the open record, if there is one.
func (j *Journal) Hint(hint reclaim.Hint) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.name != "" {
		j.record.Mention(hint)
		j.fact("hint recorded", slog.String("what", hint.What))
	}
}
