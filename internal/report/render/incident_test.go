package render

import (
	"strings"
	"testing"
	"time"

	"github.com/lastcall-dev/lastcall/internal/report"
	"github.com/lastcall-dev/lastcall/internal/verdict"
	"github.com/lastcall-dev/lastcall/reclaim"
)

func TestTheSlowHeartbeatOfADrainedNodeIsNoWarning(t *testing.T) {
	opened := reclaim.At(time.Date(2025, 3, 4, 3, 0, 0, 0, time.UTC))
	for exit, want := range map[*reclaim.Exit]bool{nil: true, {At: opened}: false} {
		record := &reclaim.Record{
			OpenedAt: opened, LastSeenAt: opened, Notice: &reclaim.Notice{Deadline: reclaim.At(opened.Add(2 * time.Minute))},
			Pods: []*reclaim.Pod{{Containers: []*reclaim.Container{{Main: reclaim.Process{Exit: exit}}}}},
		}
		judged := report.Judge([]report.Case{{Record: record, Fate: verdict.FateInProgress}})
		var out strings.Builder
		printer := Printer{Out: &out, Format: Text, Now: opened.Add(14 * time.Second)}
		if err := printer.Report(report.New(judged[0], nil, nil, report.Filter{})); err != nil {
			t.Fatal(err)
		}
		if warns := strings.Contains(out.String(), "may be down already"); warns != want {
			t.Errorf("the warning is given: %t, want %t:\n%s", warns, want, &out)
		}
	}
}
