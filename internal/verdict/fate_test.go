package verdict_test

import (
	"testing"
	"time"

	"github.com/lastcall-dev/lastcall/internal/verdict"
	"github.com/lastcall-dev/lastcall/reclaim"
)

func TestDecideFateWithoutALease(t *testing.T) {
	notice := &reclaim.Notice{Deadline: at(120)}
	noticed := func(lastSeen float64) reclaim.Record { return reclaim.Record{Notice: notice, LastSeenAt: at(lastSeen)} }
	ended := func(reason reclaim.EndReason) reclaim.Record {
		return reclaim.Record{Notice: notice, End: &reclaim.End{Reason: reason}}
	}
	behind := reclaim.Record{Notice: &reclaim.Notice{Deadline: at(120), ClockAheadSeconds: -600}, LastSeenAt: at(50)}
	shuttingDown := reclaim.Record{ShutdownAt: at(0), LastSeenAt: at(20)}
	for name, c := range map[string]struct {
		record reclaim.Record
		node   verdict.NodeState
		now    float64
		want   verdict.Fate
	}{
		"writing":                            {noticed(50), verdict.NodeReady, 51, verdict.FateInProgress},
		"silent before the deadline":         {noticed(50), verdict.NodeReady, 119, verdict.FateInProgress},
		"silent past the deadline":           {noticed(50), verdict.NodeNotAsked, 121, verdict.FateDied},
		"silent, and not yet NotReady":       {noticed(120), verdict.NodeReady, 128, verdict.FateDied},
		"writing past the deadline":          {noticed(200), verdict.NodeReady, 206, verdict.FateInProgress},
		"down before the deadline":           {noticed(50), verdict.NodeDown, 51, verdict.FateDied},
		"a slow clock, before the deadline":  {behind, verdict.NodeReady, 651, verdict.FateInProgress},
		"a slow clock, past the deadline":    {behind, verdict.NodeReady, 721, verdict.FateDied},
		"NotReady in a shutdown, writing":    {shuttingDown, verdict.NodeNotReady, 21, verdict.FateInProgress},
		"gone in a shutdown, writing":        {shuttingDown, verdict.NodeDown, 21, verdict.FateInProgress},
		"NotReady, and writing":              {noticed(50), verdict.NodeNotReady, 51, verdict.FateInProgress},
		"NotReady, and silent":               {noticed(50), verdict.NodeNotReady, 70, verdict.FateDied},
		"NotReady, within an idle heartbeat": {noticed(50), verdict.NodeNotReady, 65, verdict.FateInProgress},
		"silent in a shutdown":               {shuttingDown, verdict.NodeReady, 28, verdict.FateDied},
		"back after a reboot":                {ended(reclaim.EndRebooted), verdict.NodeReady, 999, verdict.FateDied},
		"withdrawn, and gone since":          {ended(reclaim.EndWithdrawn), verdict.NodeDown, 999, verdict.FateSurvived},
	} {
		if got := verdict.DecideFate(&c.record, verdict.NodeEvidence{State: c.node}, at(c.now).Time); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestTheLeaseTellsAnAbsentAgentFromADeadNode(t *testing.T) {
	const noLease = -1
	type result struct {
		fate        verdict.Fate
		lastAliveAt float64
		podVerdict  verdict.Verdict
	}
	for name, c := range map[string]struct {
		lastSeenAt, renewedAt, now float64
		expected                   result
	}{
		"a power cut at the deadline":            {120, 115, 130, result{verdict.FateDied, 120, verdict.LostWithNode}},
		"the same, before the Lease is overdue":  {120, 119, 130, result{verdict.FateInProgress, 120, verdict.Running}},
		"the same, with no Lease":                {120, noLease, 130, result{verdict.FateDied, 120, verdict.LostWithNode}},
		"an early power cut":                     {32, 30, 130, result{verdict.FateDied, 32, verdict.LostWithNode}},
		"an early end that nothing explains":     {32, noLease, 130, result{verdict.FateDied, 32, verdict.LostWithNode}},
		"no agent, and the node is alive":        {32, 125, 130, result{verdict.FateInProgress, 125, verdict.Unknown}},
		"no agent, and the node died afterwards": {32, 115, 130, result{verdict.FateDied, 115, verdict.Unknown}},
		"no agent, and the node outlived it all": {32, 245, 999, result{verdict.FateSurvived, 245, verdict.Unknown}},
	} {
		record := pod(30).under("api", "minAvailable: 10", shut).answered(0, reclaim.AnswerBudgetRefused).until(c.lastSeenAt).record(t, telling{})
		evidence := verdict.NodeEvidence{State: verdict.NodeReady}
		if c.renewedAt != noLease {
			evidence.LeaseRenewedAt, evidence.LeaseInterval = at(c.renewedAt), 10*time.Second
		}
		outcome := verdict.BuildNodeOutcome(record, verdict.DecideFate(record, evidence, at(c.now).Time), evidence)
		got := result{outcome.Fate, outcome.NodeLastAliveAt.Sub(at(0).Time).Seconds(), verdict.JudgeWithOutcome(record, outcome).Pods[0].Verdict}
		if got != c.expected {
			t.Errorf("%s: got %+v, expected %+v", name, got, c.expected)
		}
	}
}

func TestAnEarlyEndWithNoLeaseIsNeverConfidentlyALoss(t *testing.T) {
	for name, c := range map[string]struct {
		agentSignalledAt, declaredDeadAt reclaim.Time
		expected                         string
	}{
		"no other evidence":                  {expected: "LostWithNode/NotDrained inferred, lost 30"},
		"the Node was soon unreachable":      {declaredDeadAt: at(85), expected: "LostWithNode/NotDrained inferred, lost 30"},
		"the Node was Ready until the end":   {declaredDeadAt: at(120), expected: "Unknown"},
		"the agent had received SIGTERM too": {agentSignalledAt: at(2), expected: "Unknown"},
	} {
		record := pod(30).until(32).record(t, telling{})
		record.AgentSignalledAt = c.agentSignalledAt
		outcome := verdict.BuildNodeOutcome(record, verdict.FateDied, verdict.NodeEvidence{DeclaredDeadAt: c.declaredDeadAt})
		if got := summary(verdict.JudgeWithOutcome(record, outcome).Pods[0].Finding); got != c.expected {
			t.Errorf("%s: got %s, expected %s", name, got, c.expected)
		}
	}
}
