package verdict_test

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/lastcall-dev/lastcall/internal/verdict"
	"github.com/lastcall-dev/lastcall/reclaim"
)

func observedRows() []row {
	return slices.Concat(exitRows(), killRows(), treeRows(), cutRows(), lostRows(), randomRows()[:40])
}

func containersOf(record *reclaim.Record) map[string]verdict.Container {
	containers := map[string]verdict.Container{}
	for _, pod := range verdict.Judge(record, verdict.FateDied).Pods {
		for _, c := range pod.Containers {
			containers[c.Name] = c
		}
	}
	return containers
}

// agrees reports whether a finding from fewer facts leaves room for the one from all of them.
func agrees(partial, whole verdict.Finding) bool {
	return partial.Verdict == verdict.Unknown ||
		(partial.Verdict == whole.Verdict && (partial.Cause == whole.Cause || slices.Contains(partial.AlsoFits, whole.Cause)))
}

// wasRunning reports whether got says no more than that the container outlasted the record, as it did.
func wasRunning(got, whole verdict.Container, until time.Time) bool {
	return got.Verdict == verdict.LostWithNode && (whole.ExitedAt.IsZero() || whole.ExitedAt.After(until))
}

func TestAVerdictDoesNotDependOnTheOrderOfArrival(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, row := range observedRows() {
		want := row.story.judge(t, telling{}, verdict.FateDied)
		for range 10 {
			got := row.story.judge(t, telling{shuffle: random}, verdict.FateDied)
			if !slices.EqualFunc(got.Containers, want.Containers, func(a, b verdict.Container) bool {
				return name(a.Finding) == name(b.Finding) && a.Inferred == b.Inferred && slices.Equal(a.AlsoFits, b.AlsoFits) &&
					a.SignalledAt == b.SignalledAt && a.KilledAt == b.KilledAt && a.ExitedAt == b.ExitedAt && a.Evidence == b.Evidence &&
					math.Abs(a.LostSeconds-b.LostSeconds) <= 1
			}) || got.Budget.State != want.Budget.State {
				t.Errorf("%s: got %s (%s), and in order %s (%s)", row.name, summary(got.Finding), got.Why, summary(want.Finding), want.Why)
				break
			}
		}
	}
}

func TestARecordThatIsCutOffIsOnlyLessCertain(t *testing.T) {
	for _, row := range observedRows() {
		records := row.story.play(t, telling{})
		whole := containersOf(records[len(records)-1])
		for _, record := range records {
			for container, got := range containersOf(record) {
				if want := whole[container]; !wasRunning(got, want, record.LastSeenAt.Time) && !agrees(got.Finding, want.Finding) {
					t.Errorf("%s, cut at %s: got %s, and in the end %s", row.name, record.LastSeenAt.Sub(at(0).Time), summary(got.Finding), name(want.Finding))
				}
			}
		}
	}
}

// confidentlyWrong describes a finding that is neither inferred nor borne out. An end may be that late in reaching the record.
func confidentlyWrong(record *reclaim.Record, whole map[string]verdict.Container, late time.Duration) string {
	for container, got := range containersOf(record) {
		want := whole[container]
		if !got.Inferred && !wasRunning(got, want, record.LastSeenAt.Add(-late)) && !agrees(got.Finding, want.Finding) && !slices.Contains(want.AlsoFits, got.Cause) {
			return fmt.Sprintf("at %s, got %s (%s), and with every fact %s", record.LastSeenAt.Sub(at(0).Time), summary(got.Finding), got.Why, summary(want.Finding))
		}
	}
	return ""
}

func TestARecordThatIsCutOffWithFactsOnTheirWayIsNeverConfidentlyWrong(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for _, row := range observedRows() {
		whole := containersOf(row.story.record(t, telling{}))
		for range 5 {
			for _, record := range row.story.play(t, telling{shuffle: random}) {
				if wrong := confidentlyWrong(record, whole, time.Second); wrong != "" {
					t.Errorf("%s: %s", row.name, wrong)
				}
			}
		}
	}
}

// outages is how many each story meets.
var outages = map[reclaim.Source]int{
	reclaim.SourceKernel: 30, reclaim.SourceAgent: 30, reclaim.SourceAPI: 10, reclaim.SourceRuntime: 3, reclaim.SourceLogind: 3,
}

func TestAGapIsNeverConfidentlyWrong(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	for _, row := range observedRows() {
		whole := containersOf(row.story.record(t, telling{}))
		for _, source := range slices.Sorted(maps.Keys(outages)) {
			for range outages[source] {
				outage := randomOutage(random, row.story, source)
				if wrong := confidentlyWrong(row.story.record(t, telling{outage: &outage}), whole, 0); wrong != "" {
					t.Errorf("%s, %s: %s", row.name, outage, wrong)
					break
				}
			}
		}
	}
}
