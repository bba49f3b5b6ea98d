package journal

import (
	"context"
	"encoding/json"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/lastcall-dev/lastcall/reclaim"
)

// Every write stores the whole record in etcd, so a large one is written less often.
const (
	// A change waits between these two, by the record's size. The longer keeps it within a second of the agent.
	shortestPause = 100 * time.Millisecond
	longestPause  = 700 * time.Millisecond
	// changeRate and heartbeatRate are in bytes a second.
	changeRate    = 128 << 10
	heartbeatRate = 32 << 10
	// quickHeartbeat dates a power cut to within a second.
	quickHeartbeat = 700 * time.Millisecond
)

// Run sends the open record to the sinks on each change, and as a heartbeat, until ctx ends.
func (j *Journal) Run(ctx context.Context) {
	var sinks sync.WaitGroup
	defer sinks.Wait()
	for _, sink := range j.sinks {
		sinks.Go(func() { sink.run(ctx) })
	}
	var heartbeat <-chan time.Time
	for {
		select {
		case <-j.dirty:
		case <-heartbeat:
		case <-ctx.Done():
			return
		}
		pause, next := j.postAndPace()
		if heartbeat = nil; next > 0 {
			heartbeat = time.After(next)
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return
		}
	}
}

// postAndPace holds the journal only to copy the record. Fitting a large one takes long enough to delay a drain.
func (j *Journal) postAndPace() (pause, heartbeat time.Duration) {
	j.sending.Lock()
	defer j.sending.Unlock()
	var whole Snapshot
	var err error
	if j.Read(func(name string, record *reclaim.Record) {
		whole, err = snapshotOf(name, record)
		pause, heartbeat = pace(record, len(whole.JSON))
	}) {
		j.send(whole, err)
	}
	return pause, heartbeat
}

func pace(r *reclaim.Record, bytes int) (pause, heartbeat time.Duration) {
	size := time.Duration(bytes)
	pause = min(max(size*time.Second/changeRate, shortestPause), longestPause)
	heartbeat = min(max(size*time.Second/heartbeatRate, quickHeartbeat), reclaim.Heartbeat)
	switch {
	case r.IsWriteUrgent():
		pause = shortestPause
	case r.Drained() && !slices.ContainsFunc(r.Pods, func(pod *reclaim.Pod) bool { return isAwaitingTeardown(pod, r.LastSeenAt) }):
		heartbeat = r.MaxHeartbeat()
	}
	return pause, heartbeat
}

// isAwaitingTeardown reports whether a container with children has only just exited. A later write shows that none of them was killed.
func isAwaitingTeardown(pod *reclaim.Pod, now reclaim.Time) bool {
	return slices.ContainsFunc(pod.Containers, func(c *reclaim.Container) bool {
		return len(c.Children) > 0 && c.Main.Exit != nil && now.Sub(c.Main.Exit.At.Time) < time.Second
	})
}

// IsThrottled reports whether the pod's eviction is waiting for room on the API server.
func IsThrottled(pod *reclaim.Pod) bool {
	last := len(pod.Attempts) - 1
	return last >= 0 && pod.Attempts[last].Answer == reclaim.AnswerThrottled && pod.Deletion == nil && !pod.Ended()
}

func snapshotOf(name string, record *reclaim.Record) (Snapshot, error) {
	encoded, err := json.Marshal(record)
	closed := record.End != nil
	urgent := closed || record.IsWriteUrgent() || record.Notice.Deadline.Sub(record.LastSeenAt.Time) < longestRest
	return Snapshot{Name: name, JSON: encoded, Closed: closed, urgent: urgent, yields: slices.ContainsFunc(record.Pods, IsThrottled)}, err
}

// send hands the result of snapshotOf to the sinks.
func (j *Journal) send(snapshot Snapshot, err error) {
	if err == nil {
		snapshot.JSON, err = fit(snapshot.JSON, maxRecordBytes)
	}
	if err != nil {
		j.log.Error("cannot encode the record", slog.String("reclaim", snapshot.Name), slog.String("error", err.Error()))
		return
	}
	for _, sink := range j.sinks {
		for _, name := range sink.put(snapshot) {
			j.log.Warn("too many records are waiting to be stored, so one was dropped", slog.String("reclaim", name))
		}
	}
}

// Flush returns when every sink holds what is known now, or ctx has ended.
func (j *Journal) Flush(ctx context.Context) {
	j.postAndPace()
	for _, sink := range j.sinks {
		sink.wait(ctx)
	}
}
