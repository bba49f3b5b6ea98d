package journal

import (
	"encoding/json"
	"slices"

	"github.com/lastcall-dev/lastcall/internal/verdict"
	"github.com/lastcall-dev/lastcall/reclaim"
)

// maxRecordBytes keeps a Reclaim, with its metadata, under 1 MiB.
const maxRecordBytes = 1<<20 - 8<<10

// cuts are in the order of what is missed least. None touches a signal to a main process.
var cuts = []struct {
	what string
	cut  func(*reclaim.Record)
}{
	{reclaim.DroppedAttempts, eachPod(foldAttempts)},
	{reclaim.DroppedBudgetHistory, thinBudgetHistory},
	{reclaim.DroppedBystanders, replaceChildren(verdict.DecidingChildren)},
	{reclaim.DroppedMessages, eachPod(dropMessages)},
	{reclaim.DroppedChildren, replaceChildren(func(*reclaim.Container) []*reclaim.Process { return nil })},
	{reclaim.DroppedChildDetail, replaceChildren(outline)},
}

// fit cuts a record's JSON down to at most limit bytes.
func fit(encoded []byte, limit int) ([]byte, error) {
	if len(encoded) <= limit {
		return encoded, nil
	}
	var record reclaim.Record
	if err := json.Unmarshal(encoded, &record); err != nil {
		return nil, err
	}
	for i := 0; len(encoded) > limit && (i < len(cuts) || len(record.Pods) > 0); i++ {
		what := reclaim.DroppedPods
		if i < len(cuts) {
			what = cuts[i].what
			cuts[i].cut(&record)
		} else {
			dropMildestPods(&record, 1+len(record.Pods)*(len(encoded)-limit)/len(encoded))
		}
		smaller, err := json.Marshal(&record)
		if err == nil && len(smaller) < len(encoded) && !slices.Contains(record.Dropped, what) {
			record.Dropped = append(record.Dropped, what)
			smaller, err = json.Marshal(&record)
		}
		if err != nil {
			return nil, err
		}
		encoded = smaller
	}
	return encoded, nil
}
