//go:build lab

package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lastcall-dev/lastcall/api/v1alpha1"
	"github.com/lastcall-dev/lastcall/internal/report"
	"github.com/lastcall-dev/lastcall/internal/verdict"
	"github.com/lastcall-dev/lastcall/test/lab"
)

const (
	// How far a measured gap, and at the median a signal's time, may be from the workload's own notes.
	gapTolerance    = 50 * time.Millisecond
	signalTolerance = 10 * time.Millisecond
	// starved is how long a busy machine may keep a workload from writing a note.
	starved = time.Second
)

// account is the plugin's report on a node.
type account struct {
	report.Report
	s *scene
}

func (s *scene) tryReport(node *lab.Node) (account, error) {
	got := account{s: s}
	out, err := s.Kubectl(s.t.Context(), "", "lastcall", "report", node.Name, "-o", "json")
	if err == nil {
		err = json.Unmarshal([]byte(out), &got.Report)
	}
	return got, err
}

// awaitReport returns the first report that is ready.
func (s *scene) awaitReport(node *lab.Node, ready func(account) bool) (got account) {
	s.t.Helper()
	s.until(func() (err error) {
		if got, err = s.tryReport(node); err == nil && !ready(got) {
			// Each try starts two programs, on a machine that the nodes need.
			time.Sleep(time.Second)
			err = fmt.Errorf("the report still says: %s (%s)", got.Outcome, got.Fate)
		}
		return err
	})
	return got
}

func allEnded(a account) bool {
	return !slices.ContainsFunc(a.Pods, func(pod verdict.Pod) bool {
		return !pod.BelongsToNode() && slices.ContainsFunc(pod.Containers, func(c verdict.Container) bool { return c.ExitedAt.IsZero() })
	})
}

func died(a account) bool { return a.Fate == verdict.FateDied }

func closed(a account) bool { return a.End != nil }

func hasEnded(app string) func(account) bool {
	return func(a account) bool {
		pods := a.podsOf(app)
		return len(pods) > 0 && !slices.ContainsFunc(pods, func(pod verdict.Pod) bool { return pod.Verdict == verdict.Running })
	}
}

func isRefused(app string) func(account) bool {
	return func(a account) bool {
		return slices.ContainsFunc(a.podsOf(app), func(pod verdict.Pod) bool { return pod.Budget.State == verdict.BudgetRefused })
	}
}

func (a account) podsOf(app string) []verdict.Pod {
	name := a.s.Named(app)
	return slices.DeleteFunc(slices.Clone(a.Pods), func(pod verdict.Pod) bool { return pod.Name != name && pod.Owner.Name != name })
}

// expect checks every pod of an app, and returns the first.
func (a account) expect(app string, want verdict.Verdict, cause verdict.Cause) verdict.Pod {
	a.s.t.Helper()
	pods := a.podsOf(app)
	if len(pods) == 0 {
		a.s.t.Fatalf("the report has no pod of %s", app)
	}
	for _, pod := range pods {
		if pod.Verdict != want || pod.Cause != cause {
			a.s.t.Errorf("%s is %s/%s, want %s/%s: %s", pod.Name, pod.Verdict, pod.Cause, want, cause, pod.Why)
		}
		if want.Bad() && (pod.Fix == nil || pod.Fix.Object == "" || pod.Fix.Field == "" || pod.Fix.Value == "" || pod.Fix.Proposed == "") {
			a.s.t.Errorf("%s has no whole fix: %+v", pod.Name, pod.Fix)
		}
		a.s.checkAgainstNotes(pod)
	}
	return pods[0]
}

// checkAgainstNotes holds a verdict to what the workload wrote about itself.
func (s *scene) checkAgainstNotes(pod verdict.Pod) {
	s.t.Helper()
	for _, c := range pod.Containers {
		notes, err := s.Notes(pod.Name, c.Name)
		s.must(err)
		if finished := !notes.Finished.IsZero(); (c.Verdict == verdict.Graceful && !finished) || (c.Verdict.Bad() && finished) {
			s.t.Errorf("%s/%s is %s, but its notes say finished: %t", pod.Name, c.Name, c.Verdict, finished)
		}
		switch c.Verdict {
		case verdict.SignalIgnored, verdict.WrapperExitedEarly:
			if !notes.Signalled.IsZero() && c.Verdict == verdict.SignalIgnored {
				s.t.Errorf("%s/%s is %s, but the application got its signal", pod.Name, c.Name, c.Verdict)
			}
		case verdict.GraceExceeded, verdict.GraceTruncated, verdict.PreStopOverran:
			s.checkGap(pod, c, notes)
		default:
		}
	}
}

// expectSignalTimes returns how long after the reported signal each workload noted it, shortest first.
func (s *scene) expectSignalTimes(pods []verdict.Pod) []time.Duration {
	s.t.Helper()
	var lags []time.Duration
	for _, pod := range pods {
		if noted := s.notes(pod.Name).Signalled; !noted.IsZero() {
			lags = append(lags, noted.Sub(pod.Containers[0].SignalledAt.Time))
		}
	}
	slices.Sort(lags)
	s.t.Logf("signal times differ from the workloads' notes by %v", lags)
	if len(lags) == 0 || lags[0] < -time.Millisecond || lags[len(lags)-1] > starved {
		s.t.Fatal("a note must follow its signal, and soon")
	}
	return lags
}

// checkGap relies on the workload noting that it is alive every 5 ms. On a busy
// machine it may be kept from running, so its notes can only understate the gap.
func (s *scene) checkGap(pod verdict.Pod, c verdict.Container, notes lab.Notes) {
	s.t.Helper()
	truth := notes.LastAlive.Sub(notes.Signalled).Seconds()
	if c.Gap == nil || notes.Signalled.IsZero() {
		s.t.Errorf("%s/%s has gap %v, and its notes are %+v", pod.Name, c.Name, c.Gap, notes)
		return
	}
	s.t.Logf("%s/%s: gap %.3f to %.3f s by the report (%s), %.3f s by its notes", pod.Name, c.Name, c.Gap.Min, c.Gap.Max, c.Evidence, truth)
	slack := starved
	if c.Cause == verdict.Supervisor {
		// supervisord looks at its signals once a second.
		slack += time.Second
	}
	if truth > c.Gap.Max+gapTolerance.Seconds() || truth < c.Gap.Min-slack.Seconds() {
		s.t.Errorf("%s/%s: the gap is outside the report's", pod.Name, c.Name)
	}
}

func (s *scene) reclaims(node *lab.Node) []string {
	s.t.Helper()
	return strings.Fields(s.kubectl("get", "reclaims", "-l", v1alpha1.NodeLabel+"="+node.Name, "-o", "name"))
}

func (s *scene) expectReclaims(node *lab.Node, want int) {
	s.t.Helper()
	if got := s.reclaims(node); len(got) != want {
		s.t.Errorf("%s has the reclaims %v, want %d", node.Name, got, want)
	}
}
