package journal

import (
	"context"
	"encoding/json"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/lastcall-dev/lastcall/reclaim"
)

func newJournal(sinks ...Sink) *Journal {
	j := New(reclaim.ModeDrain, slog.New(slog.DiscardHandler), sinks...)
	j.SetNode(reclaim.Node{Name: "node1"})
	return j
}

func running(t *testing.T, sinks ...Sink) *Journal {
	j := newJournal(sinks...)
	go j.Run(t.Context())
	return j
}

func notice(j *Journal) {
	j.Notice(reclaim.Notice{Provider: "aws", SeenAt: reclaim.Now(), Deadline: reclaim.At(time.Now().Add(2 * time.Minute))})
}

// podState is a pod with one container, whose ID is the pod's UID.
func podState(uid string) reclaim.Pod {
	return reclaim.Pod{Namespace: "shop", Name: uid, UID: uid, GraceSeconds: 30, Ready: true, Containers: []*reclaim.Container{{ID: uid, Name: "main"}}}
}

func deleting(uid string, grace int64) reclaim.Pod {
	pod := podState(uid)
	pod.Deletion = &reclaim.Deletion{SeenAt: reclaim.At(time.Now().Truncate(time.Second)), GraceSeconds: grace, Backdated: true}
	return pod
}

func budget(name string, healthy int32) reclaim.Budget {
	return reclaim.Budget{Namespace: "shop", Name: name, Rule: "minAvailable: 10", History: []reclaim.BudgetSample{
		{Healthy: healthy, Desired: 10, Expected: 12},
	}}
}

func start(j *Journal, uid string, budgets ...reclaim.Budget) {
	j.SetPod(podState(uid), budgets, false)
	j.SetContainer(reclaim.RuntimeContainer{ID: uid, PodUID: uid, Name: "main", PID: 100, StopSignal: reclaim.SIGTERM})
	j.Traced(uid)
}

func signal(j *Journal, id string, signal reclaim.Signal) {
	j.SetProcess(reclaim.ProcessEvent{ContainerID: id, Main: true, Signal: &reclaim.Delivery{At: reclaim.Now(), Signal: signal, Sender: reclaim.SenderRuntime}})
}

func exit(j *Journal, id string) {
	j.SetProcess(reclaim.ProcessEvent{ContainerID: id, Main: true, Exit: &reclaim.Exit{At: reclaim.Now(), Source: reclaim.SourceKernel}})
}

func decode(t *testing.T, encoded []byte) (record reclaim.Record) {
	t.Helper()
	if err := json.Unmarshal(encoded, &record); err != nil {
		t.Fatal(err)
	}
	return record
}

func encode(record *reclaim.Record, limit int) ([]byte, error) {
	whole, err := snapshotOf("", record)
	if err != nil {
		return nil, err
	}
	return fit(whole.JSON, limit)
}

// read returns the open record as it would be stored.
func read(t *testing.T, j *Journal) (record reclaim.Record) {
	t.Helper()
	if !j.Read(func(_ string, open *reclaim.Record) {
		encoded, err := encode(open, maxRecordBytes)
		if err != nil {
			t.Fatal(err)
		}
		record = decode(t, encoded)
	}) {
		t.Fatal("no record is open")
	}
	return record
}

// server is a sink that can be made to fail.
type server struct {
	mu     sync.Mutex
	err    error
	stored []Snapshot
}

func (s *server) store(_ context.Context, snapshot Snapshot) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err == nil {
		s.stored = append(s.stored, snapshot)
	}
	return s.err
}

func (s *server) fail(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.err = err
}

func (s *server) writes() []Snapshot {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.stored
}

func (s *server) latest(t *testing.T) reclaim.Record {
	t.Helper()
	writes := s.writes()
	if len(writes) == 0 {
		t.Fatal("nothing was stored")
	}
	return decode(t, writes[len(writes)-1].JSON)
}
