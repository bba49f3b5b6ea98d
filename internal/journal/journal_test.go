package journal

import (
	"testing"

	"github.com/lastcall-dev/lastcall/reclaim"
)

func TestNoRecordTakesTheNameOfAClosedOne(t *testing.T) {
	j, names := newJournal(), map[string]bool{}
	// Several sources' notices can be heard in one second, and be acted on in turn.
	heard := reclaim.Now()
	for range 3 {
		j.Notice(reclaim.Notice{SeenAt: heard})
		j.Close(reclaim.EndDeadlinePassed, func(name string, _ *reclaim.Record) { names[name] = true })
	}
	if len(names) != 3 {
		t.Errorf("three records were stored as %v", names)
	}
}

func TestTheNextRecordIsOfTheNodeThatRegisteredAgain(t *testing.T) {
	j := newJournal()
	j.NodeDeleted()
	j.SetNode(reclaim.Node{Name: "node1", UID: "second"})
	if got := read(t, j).Node.UID; got != "" {
		t.Errorf("the open record took the UID %q", got)
	}
	j.Close(reclaim.EndNodeRegistered, func(string, *reclaim.Record) {})
	notice(j)
	if got := read(t, j).Node.UID; got != "second" {
		t.Errorf("the next record has the UID %q", got)
	}
}
