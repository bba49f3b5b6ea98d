package source

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"time"

	"github.com/lastcall-dev/lastcall/api/v1alpha1"
	"github.com/lastcall-dev/lastcall/internal/report"
	"github.com/lastcall-dev/lastcall/internal/report/split"
	"github.com/lastcall-dev/lastcall/internal/verdict"
)

const (
	// MaxFile is for the caller of ReadFile to hold, since every record stays in memory.
	MaxFile = 512 << 20
	// maxSaved leaves room for the indentation of the largest Reclaim.
	maxSaved = 8 << 20
	// maxStored is etcd's limit. It bounds the work of judging a record, which compares its parts in pairs.
	maxStored = 3 << 19
	// maxObjects is more than fit in maxStored, and can be counted before any takes memory.
	maxObjects = maxStored / 16
	// emptyRecord is more than the required fields of a Reclaim take outside its lists.
	emptyRecord = 512

	saveHint = "save it with `kubectl get reclaims -o yaml` or `-o json`"
)

// File is what kubectl get wrote: Reclaims or lists of them, in one document or several.
type File struct {
	records map[string]*v1alpha1.Reclaim
}

// ReadFile reads UTF-8 YAML or JSON. Of two copies of a Reclaim it keeps the later.
func ReadFile(content io.Reader) (*File, error) {
	f := &File{records: map[string]*v1alpha1.Reclaim{}}
	buffered, each := bufio.NewReader(content), split.YAML
	// A failed read fails again below.
	start, _ := buffered.Peek(buffered.Size())
	if bytes.IndexAny(bytes.TrimSpace(start), "{[") == 0 {
		each = split.JSON
	}
	switch err := each(buffered, maxSaved, f.add); {
	case err != nil:
		return nil, fmt.Errorf("it is not YAML or JSON of Reclaims (%.300w): %s", err, saveHint)
	case len(f.records) == 0:
		return nil, errors.New("it holds no Reclaim: " + saveHint)
	default:
		return f, nil
	}
}

var errNeverStored = errors.New("an item is larger than the 1.5 MiB that a cluster stores")

func (f *File) add(item []byte) error {
	if bytes.Count(item, []byte("{")) > maxObjects {
		return errNeverStored
	}
	if err := split.CheckValues(item); err != nil {
		return err
	}
	object := &v1alpha1.Reclaim{}
	err := json.Unmarshal(item, object)
	switch {
	// Another kind may use the same field names for other things.
	case !strings.EqualFold(object.Kind, v1alpha1.ReclaimKind) && (err == nil || object.Kind != ""):
		return nil
	case err != nil && object.Name != "":
		return fmt.Errorf("in %q, %w", object.Name, err)
	case err != nil:
		return err
	}
	if err := Admit(object); err != nil {
		return err
	}
	switch stored, err := json.Marshal(object); {
	case err != nil || len(stored) > maxStored:
		return errNeverStored
	// Each "{}" in a list would take the memory of a whole entry.
	case len(stored) > 2*len(item)+emptyRecord:
		return fmt.Errorf("reclaim %q lacks most of the fields that an agent writes", object.Name)
	}
	clip(reflect.ValueOf(&object.Record))
	if known := f.records[object.Name]; known == nil || !known.Record.LastSeenAt.After(object.Record.LastSeenAt.Time) {
		f.records[object.Name] = object
	}
	return nil
}

// Index implements Source.
func (f *File) Index(context.Context) (Index, error) {
	var index Index
	for name, object := range f.records {
		r := &object.Record
		index = append(index, Entry{Name: name, Node: v1alpha1.NodeLabelValue(r.Node.Name), Opened: r.OpenedAt.Time})
	}
	return index.sorted(), nil
}

// Load implements Source.
func (f *File) Load(_ context.Context, entries Index) ([]report.Case, error) {
	cases := make([]report.Case, len(entries))
	for i, e := range entries {
		object := f.records[e.Name]
		cases[i] = buildCase(object, verdict.NodeEvidence{}, time.Now())
		// Silence at the deadline is a death whenever the file was saved. Earlier silence may be only the file's age.
		r := &object.Record
		cases[i].Snapshot = r.End == nil && object.Status.Fate == "" && (r.Notice == nil || verdict.EndsBeforeDeadline(r))
	}
	return cases, nil
}

// NotFound implements Source.
func (f *File) NotFound(_ context.Context, name string) error {
	return fmt.Errorf("the file has no node or reclaim named %q: leave the name out to see what it holds", name)
}
