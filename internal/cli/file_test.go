package cli

import (
	"encoding/json"
	"io"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"github.com/lastcall-dev/lastcall/api/v1alpha1"
	"github.com/lastcall-dev/lastcall/internal/report"
	"github.com/lastcall-dev/lastcall/internal/report/source"
)

func asYAML(tb testing.TB, content string) string {
	tb.Helper()
	converted, err := yaml.JSONToYAML([]byte(content))
	if err != nil {
		tb.Fatal(err)
	}
	return string(converted)
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	s, older := mixed("node1", lastYear), mixed("node1", lastYear)
	older.Pods, older.LastSeenAt = nil, s.at(1)
	want, list := reportOn(t, s), saved(t, s)
	single, err := json.Marshal(s.object())
	if err != nil {
		t.Fatal(err)
	}
	crlf := strings.ReplaceAll(asYAML(t, list), "\n", "\r\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	if err != nil {
		t.Fatal(err)
	}
	bigEndian, err := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(list)
	if err != nil {
		t.Fatal(err)
	}
	array := "[" + string(single) + "]"
	indented := "items: # saved\n\n  " + strings.ReplaceAll(asYAML(t, array), "\n", "\n  ") + "\nkind: List\n"
	for name, content := range map[string]string{
		"UTF-16, big-endian": bigEndian, "Windows-1252": "# Zo\xeb & co\n" + asYAML(t, list), "lower case": strings.ReplaceAll(list, `"Reclaim"`, `"reclaim"`),
		"jq .items": array, "yq .items": asYAML(t, array), "indented items": indented, "flow style": "---\n" + list,
		"another kind": `{"kind":"Pod","status":{"sent":1}}` + list,
		"YAML":         asYAML(t, list), "one object": string(single), "CRLF": crlf, "BOM": "\ufeff" + list, "UTF-16": utf16,
		"documents":      "# saved\n---\nkind: Node\n---\n" + asYAML(t, string(single)) + "---\n",
		"saved twice":    list + "\n" + saved(t, older),
		"two YAML saves": asYAML(t, saved(t, older)) + "---\n" + asYAML(t, list),
	} {
		if got := run(t, "", "report", "node1", "-f", writeFile(t, "saved", content)); got.out != want {
			t.Errorf("%s: %s%s", name, got.errOut, got.out)
		}
		if got := run(t, content, "report", "node1", "-f", "-"); got.out != want {
			t.Errorf("%s, from standard input: %s%s", name, got.errOut, got.out)
		}
	}
}

func TestAReportShowsTheKeepersNotes(t *testing.T) {
	s := mixed("node1", lastYear)
	object, pod := s.object(), s.Pods[0]
	for want, noted := range map[string]v1alpha1.Recovery{
		"had 12 of 12 Ready again at":                     {State: v1alpha1.RecoveryDone, Wanted: 12, Ready: 13, RecoveredAt: s.at(95), Seconds: 95},
		"has not been seen to recover yet: 8 of 12 Ready": {State: v1alpha1.RecoveryWaiting, Wanted: 12, Ready: 8},
		"had not recovered an hour later.":                {State: v1alpha1.RecoveryOverdue},
		"kept 12 of 12 Ready":                             {State: v1alpha1.RecoveryUnharmed, Wanted: 12, Ready: 12},
		"was deleted":                                     {State: v1alpha1.RecoveryDeleted},
	} {
		noted.Kind, noted.Namespace, noted.Name = pod.Owner.Kind, pod.Namespace, pod.Owner.Name
		object.Status.Workloads = []v1alpha1.Recovery{noted}
		content, err := json.Marshal(object)
		if err != nil {
			t.Fatal(err)
		}
		if got := run(t, string(content), "report", "node1", "-f", "-"); !strings.Contains(got.out, pod.Owner.Name+" "+want) {
			t.Errorf("%q is missing from:\n%s%s", want, got.errOut, got.out)
		}
	}
}

func TestBadFiles(t *testing.T) {
	whole := saved(t, mixed("node1", lastYear))
	for content, words := range map[string]string{
		"":                                  "holds no Reclaim",
		saved(t):                            "holds no Reclaim",
		"NAME  AGE\nnode1-20250304  3m\n":   "is not YAML or JSON of Reclaims",
		whole[:len(whole)/2]:                "is not YAML or JSON of Reclaims",
		"kind: Reclaim\nrecord: {}\n":       "lacks record.node.name",
		"a: &a text\nb: [*a, *a]\n":         "anchors and aliases",
		"items:\n- kind: Node\n- kind: [\n": "begins at line 3",
		strings.Replace(whole, `"name": "node1-`, `"id": "`, 1):                 "its own name",
		strings.Replace(whole, `"graceSeconds": 90`, `"graceSeconds": "90"`, 1): `in "node1-20250304-030000"`,
		strings.Replace(whole, `"pods": [`, `"pods": [null,`, 1):                "empty item",
	} {
		run(t, content, "report", "-f", "-").fails(t, words, "kubectl get reclaims -o yaml")
	}
	run(t, asYAML(t, whole)+asYAML(t, whole), "report", "-f", "-").fails(t, "--- between")
	run(t, whole, "report", "node9", "-f", "-").fails(t, `no node or reclaim named "node9"`)
}

func TestFilesOverTheLimits(t *testing.T) {
	huge := writeFile(t, "huge", "")
	if err := os.Truncate(huge, source.MaxFile+1); err != nil {
		t.Fatal(err)
	}
	run(t, "", "report", "-f", huge).fails(t, "over 512 MiB")
	if _, err := readInput("-", strings.NewReader("1234"), 3, io.ReadAll); err == nil {
		t.Error("standard input was read past its limit")
	}

	whole, long := saved(t, mixed("node1", lastYear)), strings.Repeat("x", 9<<20)
	grown := func(list string, by int) string {
		return strings.Replace(whole, `"`+list+`": [`, `"`+list+`": [`+strings.Repeat("{},", by), 1)
	}
	for content, words := range map[string]string{
		`{"items":[{"a":"` + long + `"}]}`: "limit of 8 MiB", "a: " + long: "limit of 8 MiB",
		"items:\n- a:\n" + strings.Repeat("  - "+long[:1<<10]+"\n", 9<<10): "limit of 8 MiB",
		grown("pods", 40_000): "1.5 MiB", grown("pods", 100_000): "1.5 MiB", grown("children", 64): "over 64 processes",
		grown("pods", 5000): "lacks most of the fields",
	} {
		run(t, content, "report", "-f", "-").fails(t, words)
	}
}

func TestADenseItemIsRefusedBeforeItIsParsed(t *testing.T) {
	const many = 500_000
	for name, c := range map[string]struct{ content, words string }{
		"flow list":    {"a: [" + strings.Repeat("0,", many) + "]", "250000 values"},
		"block list":   {"a:\n" + strings.Repeat("-\n", many), "250000 values"},
		"nested lists": {"a:\n" + strings.Repeat(strings.Repeat("- ", 100)+"\n", many/100), "250000 values"},
		"pairs":        {"a: [" + strings.Repeat(`"a":1,`, many/3) + "]", "250000 values"},
		"keys":         {strings.Repeat("a:\r", many), "250000 values"},
		"bare keys":    {strings.Repeat("?\u2028", many), "250000 values"},
		"JSON":         {`{"kind":"Reclaim","status":{"workloads":[` + strings.Repeat("0,", many) + "0]}}", "250000 values"},
		"a long tag":   {"%TAG ! " + strings.Repeat("x", 1<<20) + "\n--- [" + strings.Repeat("!a 0,", 100) + "]", "%TAG"},
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		got := run(t, c.content, "report", "-f", "-")
		runtime.ReadMemStats(&after)
		if spent := after.TotalAlloc - before.TotalAlloc; spent > 32<<20 {
			t.Errorf("%s took %d MiB", name, spent>>20)
		}
		t.Run(name, func(t *testing.T) { got.fails(t, c.words) })
	}
}

func TestTheLargestReclaimOpensAsYAML(t *testing.T) {
	s := crowded("node1", lastYear, 600, 4)
	if stored, err := json.Marshal(s.object()); err != nil || len(stored) < 1<<20 {
		t.Fatalf("the record has only %d bytes (%v)", len(stored), err)
	}
	list := saved(t, s)
	for _, content := range []string{asYAML(t, list), "---\n" + list} {
		contains(t, run(t, content, "report", "-f", "-").ok(t), "of 600 pods")
	}
}

func TestALongTextInAFileIsCut(t *testing.T) {
	s := mixed("node1", lastYear)
	s.Cordon.By = strings.Repeat("节", 100_000)
	if got := decode[report.Report](t, reportOn(t, s, "-o", "json")).Cordon.By; got != strings.Repeat("节", 682)+"…" {
		t.Errorf("the name has %d bytes", len(got))
	}
}

func TestAnOpenRecordInAFileIsASnapshot(t *testing.T) {
	s := lostAt("a", 0, 1, 20, 0, 12)
	contains(t, reportOn(t, s), "The file ends at 11:00:20. If it was saved during the reclaim, the pods shown as lost may have stopped since")

	live := newStory("a", time.Now())
	live.LastSeenAt, live.Notice.Deadline = live.at(0), live.at(3600)
	live.apiPods(1)
	out := reportOn(t, live)
	contains(t, out, "In progress", "Running")
	lacks(t, out, "Lost")
}
