package verdict_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"log/slog"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lastcall-dev/lastcall/internal/journal"
	"github.com/lastcall-dev/lastcall/internal/verdict"
	"github.com/lastcall-dev/lastcall/reclaim"
)

// telling is how a story reaches the journal.
type telling struct {
	without []reclaim.Source
	// shuffle delays each fact by up to 0.9 s. Each source keeps its own order.
	shuffle *rand.Rand
	outage  *outage
}

// player tells a story to a real journal, so that every record judged here is one that an agent could write.
type player struct {
	*journal.Journal
	story *story
	view  reclaim.Pod
	deaf  bool
	// gone is set once the pod has left the API, and relisting while its changes go unseen.
	gone, relisting bool
}

// play returns the record as stored after each fact. The last is whole.
func (s *story) play(t *testing.T, how telling) []*reclaim.Record {
	t.Helper()
	return s.tell(t, how, true)
}

func (s *story) tell(t *testing.T, how telling, everyRecord bool) (records []*reclaim.Record) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		p := &player{Journal: journal.New(s.mode, slog.New(slog.DiscardHandler)), story: s, view: s.pod}
		p.setUp(how)
		facts := s.schedule(t, how)
		for i, fact := range facts {
			time.Sleep(time.Until(at(fact.at).Time))
			if !slices.Contains(how.without, fact.source) && (!p.deaf || fact.source != reclaim.SourceKernel) {
				fact.tell(p)
			}
			if everyRecord || i == len(facts)-1 {
				p.Read(func(_ string, record *reclaim.Record) { records = append(records, stored(t, record)) })
			}
		}
	})
	return records
}

// record is empty if no fact opened one.
func (s *story) record(t *testing.T, how telling) *reclaim.Record {
	t.Helper()
	return append(s.tell(t, how, false), &reclaim.Record{})[0]
}

func (s *story) judge(t *testing.T, how telling, fate verdict.Fate) verdict.Pod {
	t.Helper()
	return verdict.Judge(s.record(t, how), fate).Pods[0]
}

func (s *story) schedule(t *testing.T, how telling) []fact {
	byTime := func(a, b fact) int { return cmp.Compare(a.at, b.at) }
	facts := slices.Clone(s.facts)
	if s.noticed {
		facts = slices.Insert(facts, 0, fact{0, reclaim.SourceAgent, func(p *player) {
			p.Notice(reclaim.Notice{Provider: "aws", SeenAt: at(0), Deadline: at(120)})
		}})
	}
	slices.SortStableFunc(facts, byTime)
	last := facts[len(facts)-1]
	if last.source != reclaim.SourceAgent {
		last.at += 5
	}
	if how.outage != nil {
		facts, last.at = how.outage.interrupt(t, facts), max(last.at, how.outage.until)
		slices.SortStableFunc(facts, byTime)
	}
	arrived := map[reclaim.Source]float64{}
	for i, fact := range facts {
		if how.shuffle != nil && fact.source != reclaim.SourceAgent {
			arrived[fact.source] = max(arrived[fact.source], fact.at+0.9*how.shuffle.Float64())
			facts[i].at = arrived[fact.source]
		}
	}
	slices.SortStableFunc(facts, byTime)
	return append(facts, fact{last.at, reclaim.SourceAgent, func(*player) {}})
}

func (p *player) setUp(how telling) {
	p.SetNode(reclaim.Node{Name: "node1", Kubelet: p.story.version})
	if policy := p.story.policy; policy != nil {
		p.SetShutdownPolicy(*policy)
	}
	for _, source := range how.without {
		p.SetHealth(source, errors.New("not to be had"))
	}
	for _, r := range p.story.runs {
		p.view.Containers = append(p.view.Containers, new(*r.status))
	}
	if how.shuffle == nil || how.shuffle.IntN(2) == 0 {
		p.showPod()
	}
	for _, r := range p.story.runs {
		if slices.Contains(how.without, reclaim.SourceRuntime) {
			break
		}
		p.SetContainer(r.RuntimeContainer)
		if !r.Sandboxed {
			p.SetTree(r.ID, readFromProc(r.tree))
		}
		if !r.Sandboxed && !slices.Contains(how.without, reclaim.SourceKernel) {
			p.Traced(r.ID)
		}
	}
	p.showPod()
}

// readFromProc returns what /proc shows of a tree: no State, and only the main process and its descendants.
func readFromProc(tree []reclaim.Process) (read []reclaim.Process) {
	for i, process := range tree {
		if process.State = nil; i == 0 || process.Parent >= tree[0].PID {
			read = append(read, process)
		}
	}
	return read
}

func (p *player) showPod() {
	if p.relisting {
		return
	}
	shown := p.view
	if shown.Deletion != nil {
		shown.Deletion = new(*shown.Deletion)
	}
	p.SetPod(shown, p.story.budgets, false)
}

func (p *player) setDeaf(deaf bool) {
	var err error
	if p.deaf = deaf; deaf {
		err = errors.New("the buffer is full")
	}
	p.SetHealth(reclaim.SourceKernel, err)
}

func stored(t *testing.T, record *reclaim.Record) (read *reclaim.Record) {
	t.Helper()
	encoded, err := json.Marshal(record)
	if err == nil {
		err = json.Unmarshal(encoded, &read)
	}
	if err != nil {
		t.Fatal(err)
	}
	return read
}
