package cli

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/lastcall-dev/lastcall/internal/report"
	"github.com/lastcall-dev/lastcall/internal/verdict"
	"github.com/lastcall-dev/lastcall/reclaim"
)

func TestReportOfACutByTheKubelet(t *testing.T) {
	out := reportOn(t, cutByKubelet(lastYear))
	if !strings.HasPrefix(out, "0 of 4 pods stopped cleanly") {
		t.Errorf("it does not lead with the outcome:\n%s", out)
	}
	contains(t, out,
		"node1, i-bp1f3k, ecs.g7.large, cn-hangzhou-h, 2025-03-04 11:00:00 CST",
		"Deployment shop/api fell to 8 of 12, budget 10",
		"shop/api-7d9f8b6c5d-x0003 90s 30s 30.0s GraceTruncated/KubeletShutdown never consulted",
		"Lost 60s of its 90s", "Race The node's shutdown reached it, and no eviction did", "shutdownGracePeriod",
		"11:00:30 +30.1s Kill the kubelet's shutdown budget: killed 4 pods")
	if n := strings.Count(out, "  Why "); n != 1 {
		t.Errorf("like pods are explained %d times", n)
	}
	lacks(t, out, "\x1b")
}

func TestReportOfAMixedDrain(t *testing.T) {
	out := reportOn(t, mixed("node1", lastYear))
	contains(t, out,
		"x0001 90s 90s 40.0s Graceful refused, allowed Budget api refused 12 times, then allowed it after 61.0s",
		"x0002 90s - - LostWithNode/DisruptionBudget refused",
		"Tree sh (PID 1): SIGTERM dropped, died of SIGKILL └─ node: no stop signal seen",
		"1 DaemonSet or mirror pod stayed")
	lacks(t, out, "kube-proxy", "notice came", "The file ends")
	if strings.Index(out, "LostWithNode") > strings.Index(out, "Graceful") {
		t.Errorf("the worst pod is not first:\n%s", out)
	}
}

func TestChainNamesWhoDecided(t *testing.T) {
	var got []string
	for _, s := range decode[report.Report](t, reportOn(t, mixed("node1", lastYear), "-o", "json")).Chain {
		got = append(got, fmt.Sprint(s.Kind, " ", s.By, " ", s.Pods))
	}
	want := []string{
		"Notice aws 0", "Cordon lastcall 0", "Budget disruption budget 1", "Budget disruption budget 1", "Eviction lastcall 4",
		"PreStop kubelet 1", "Signal container runtime 4", "Kill kubelet, when the grace given ran out 2", "Power aws 0",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestJSONHasTheJudgementAtTopLevel(t *testing.T) {
	contains(t, reportOn(t, mixed("node1", lastYear), "-o", "json"),
		`{ "reclaim": "node1-20250304-030000", "node": "node1", "fate": "Died", "nodeLastAliveAt": "2025-03-04T03:01:59.000000Z", "notice": { "provider": "aws"`,
		`"killedAt": "2025-03-04T03:00:30.150000Z"`, `"exitCode": 137`, `"evidence": "kernel"`, `"fewestServing": 9`)
}

func TestFoldingStillNamesEveryPodThatEndedBadly(t *testing.T) {
	s := crowded("node1", lastYear, 110, 1)
	out := reportOn(t, s)
	contains(t, out, "team-0/service-0 (8 pods) 45s 45s 1.0-2.4s Graceful")
	for _, p := range decode[report.Report](t, reportOn(t, s, "-o", "json")).Pods {
		if p.Verdict.Bad() && !p.BelongsToNode() {
			contains(t, out, p.Name)
		}
	}
	if lines := strings.Count(out, "\n"); lines > 100 {
		t.Errorf("110 pods take %d lines", lines)
	}
}

func TestKilledDaemonSetPodIsShown(t *testing.T) {
	s := cutByKubelet(lastYear)
	s.Pods[0].Name, s.Pods[0].Stays = "log-shipper", reclaim.StayDaemonSet
	contains(t, reportOn(t, s), "shop/log-shipper 90s 30s 30.0s GraceTruncated")
}

func TestBoundsGapsAndALateNoticeAreSaid(t *testing.T) {
	s := newStory("node1", lastYear)
	s.Notice.Deadline, s.LastSeenAt = s.at(50), s.at(50)
	s.Gaps = []reclaim.Gap{{Source: reclaim.SourceKernel, From: s.at(-5), Reason: "BPF is not permitted"}}
	s.Dropped = []string{reclaim.DroppedMessages}
	p := s.pod("shop", "api", 30)
	s.evict(p, 0.05)
	p.Containers[0].TracedSince = reclaim.Time{}
	p.Containers[0].Main.Exit = &reclaim.Exit{At: s.at(30.4), Code: 137, Source: reclaim.SourceRuntime}
	contains(t, reportOn(t, s), "[30, 31]s GraceExceeded", "gives bounds only", "inferred", "came 70s late: it left 50s of the usual 120s",
		"No signal times from the kernel throughout: BPF is not permitted", reclaim.DroppedMessages)
}

func TestTextFitsWithTheLongestNames(t *testing.T) {
	long := func(name string) string { return (name + strings.Repeat("w", 63))[:63] }
	few, many := mixed(long("a")+"."+long("b"), lastYear), crowded(long("c"), lastYear, 60, 2)
	for _, s := range []story{few, many} {
		s.Gaps = []reclaim.Gap{{Source: reclaim.SourceRuntime, From: s.at(3), Reason: strings.Repeat("节点", 90)}}
		s.Budgets[0].Namespace = long("shop")
		for _, p := range s.Pods {
			p.Namespace, p.Name, p.Owner.Name, p.Containers[0].Name = long(p.Namespace), long(p.Name), long(p.Owner.Name), long("main")
		}
	}
	for _, args := range [][]string{{few.Node.Name}, {many.Node.Name}, {}, {"--since", "9999d"}, {"--workload", long("api")}} {
		out := run(t, saved(t, few, many), append([]string{"report", "-f", "-"}, args...)...).ok(t)
		for line := range strings.Lines(out) {
			if width := text.StringWidth(strings.TrimSuffix(line, "\n")); width > 100 {
				t.Errorf("%v: %d columns: %s", args, width, line)
			}
		}
		if len(args) == 1 {
			contains(t, out, few.Pods[3].Name)
		}
	}
}

const markup = "<img src=x onerror=alert(1)>|*b*[l](u)\x1b[31m\u009b\u202e\n# h"

// withMarkup has markup in every string that is shown.
func withMarkup() story {
	s := mixed("node1", lastYear)
	s.Node.Zone, s.Cordon.By, s.Cordon.Own, s.Budgets[0].Failure = markup, markup, false, markup
	s.Gaps, s.Dropped = []reclaim.Gap{{Source: markup, From: s.at(1), Reason: markup}}, []string{markup}
	p := s.Pods[3]
	p.Name, p.Owner.Name, p.Containers[0].Name, p.Containers[0].Children[0].Name = markup, markup, markup, markup
	return s
}

func TestMarkupStaysText(t *testing.T) {
	for _, format := range []string{"text", "json", "markdown", "html"} {
		lacks(t, reportOn(t, withMarkup(), "-o", format), "\x1b", "\u009b", "\u202e", "\n# h")
		lacks(t, reportOn(t, withMarkup(), "-o", format, "--since", "9999d"), "\x1b", "\u009b", "\u202e", "\n# h")
	}
	lacks(t, reportOn(t, withMarkup(), "-o", "html"), "<img")
	for line := range strings.Lines(reportOn(t, withMarkup(), "-o", "markdown")) {
		if isCode := strings.HasPrefix(line, "      "); !isCode && strings.Count(line, "img") != strings.Count(line, `\<img src=x onerror=alert(1)\>\|\*b\*\[l\](u)\\x1b`) {
			t.Errorf("not escaped: %s", line)
		}
	}
	if got := decode[report.Report](t, reportOn(t, withMarkup(), "-o", "json")).Machine.Zone; got != markup {
		t.Errorf("JSON reads back as %q", got)
	}
}

func TestNamespaceNarrowsThePods(t *testing.T) {
	out := reportOn(t, mixed("node1", lastYear), "-n", "jobs")
	contains(t, out, "jobs/mailer", "because of -n or --workload: 5 pods")
	lacks(t, out, "shop/")
	contains(t, reportOn(t, mixed("node1", lastYear), "-n", "jobs", "-A"), "shop/")
}

func TestWorkloadFindsItsReclaims(t *testing.T) {
	file := saved(t, cutByKubelet(lastYear), mixed("node2", lastYear.Add(time.Hour)))
	for workload, want := range map[string]int{"api": 2, "shop/web": 1, "deploy/web": 1, "deployments.apps/web": 1, "sts/web": 0, "jobs/web": 0} {
		got := decode[report.Listing](t, run(t, file, "report", "-f", "-", "--workload", workload, "-o", "json").ok(t))
		if len(got.Reclaims) != want {
			t.Errorf("%s: %d reclaims; want %d", workload, len(got.Reclaims), want)
		}
	}
	contains(t, run(t, file, "report", "-f", "-", "--workload", "api").ok(t), "4 GraceTruncated/KubeletShutdown", "fell to 8 of 12, budget 10")
}

func TestSinceSumsUp(t *testing.T) {
	now := time.Now()
	file := saved(t, cutByKubelet(now.AddDate(0, 0, -2)), mixed("node2", now.AddDate(0, 0, -29)), mixed("node3", now.AddDate(0, 0, -31)))
	got := decode[report.Summary](t, run(t, file, "report", "-f", "-", "--since", "30d", "-o", "json").ok(t))
	if got.Reclaims != 2 || got.Pods != 9 || got.EndedBadly != 7 || got.Causes[0] != (report.Tally{Verdict: verdict.GraceTruncated, Cause: verdict.KubeletShutdown, Pods: 4}) {
		t.Errorf("got %+v", got)
	}
	contains(t, run(t, file, "report", "-f", "-", "--since", "4w2d").ok(t),
		"RECLAIMS Deployment shop/api 330s 5 of 7 2", "Deployment shop/api 2 40.0s 40.0s 90s 44%")
}

func TestWrongUse(t *testing.T) {
	for args, words := range map[string][]string{
		"report --nope":            {"--nope", "kubectl lastcall report --help"},
		"repotr":                   {`"repotr" is not a command`},
		"report -o wide":           {`"wide"`, "text, json, markdown or html"},
		"report --since 30":        {`"30"`, "30d"},
		"report --since=-1h":       {"30d"},
		"report a b":               {"one node or reclaim"},
		"report -w -f x":           {"--watch", "-f"},
		"report -f - --audit -":    {"standard input"},
		"report -f /no/such.yaml":  {"cannot open /no/such.yaml"},
		"report --kubeconfig /no/": {"kubeconfig", "-f"},
	} {
		run(t, "", strings.Fields(args)...).fails(t, words...)
	}
}
