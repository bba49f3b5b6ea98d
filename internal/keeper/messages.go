package keeper

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lastcall-dev/lastcall/internal/notify"
	"github.com/lastcall-dev/lastcall/internal/report"
	"github.com/lastcall-dev/lastcall/internal/verdict"
	"github.com/lastcall-dev/lastcall/reclaim"
)

const timeOfDay = "15:04:05 UTC"

// newsOf is what there is to tell of a reclaim now. The outcome takes the place of any earlier message that is still unsent.
func newsOf(cluster string, f *file, judgement verdict.Judgement, now time.Time) []notify.Message {
	r := &f.head
	pods := slices.DeleteFunc(slices.Clone(judgement.Pods), verdict.Pod.BelongsToNode)
	var news []notify.Message
	switch {
	case judgement.Fate != verdict.FateInProgress:
		// Every scale-down leaves a record with no notice and no harm, which is no news.
		if m := outcomeNews(r, judgement, pods); r.Notice != nil || m.Pods > 0 {
			news = append(news, m)
		}
	case r.Notice != nil && verdict.DecideFate(r, verdict.NodeEvidence{}, now) == verdict.FateInProgress:
		news = append(news, noticeNews(r, pods))
		if m := outOfTimeNews(r, pods); m.Pods > 0 && r.Notice.Kind != reclaim.KindRebalance {
			news = append(news, m)
		}
	}
	for i := range news {
		m := &news[i]
		m.Cluster, m.Node, m.Reclaim, m.Command = cluster, r.Node.Name, f.name, reportCommand(f.name)
		sum := sha256.Sum256([]byte(cluster + strings.Join(slices.Sorted(slices.Values(m.Facts)), "\n")))
		m.ID = fmt.Sprintf("%s.%s.%x", f.name, m.Topic, sum[:6])
		if r.Notice.IsDrill() {
			m.Drill, m.Severity = r.Notice.Drill, notify.Info
		}
	}
	return news
}

func reportCommand(reclaim string) string { return "kubectl lastcall report " + reclaim }

func noticeNews(r *reclaim.Record, pods []verdict.Pod) notify.Message {
	m := notify.Message{Topic: notify.TopicNotice, Severity: notify.Info, Summary: noticeSentence(r), Facts: []string{string(r.Notice.Action) + r.Notice.Why()}}
	if r.Mode != reclaim.ModeDrain {
		m.Summary += fmt.Sprintf(" lastcall is in %s mode, so it evicts nothing.", r.Mode)
	}
	m.Workloads = groupByWorkload(pods, func(verdict.Pod) notify.Workload { return notify.Workload{} })
	return m
}

func outOfTimeNews(r *reclaim.Record, pods []verdict.Pod) notify.Message {
	late := slices.DeleteFunc(slices.Clone(pods), func(p verdict.Pod) bool { return !p.OutOfTime(r) })
	m := notify.Message{
		Topic: notify.TopicOutOfTime, Severity: notify.Warning, Pods: len(late), Workloads: groupByWorkload(late, describeVerdict),
		Summary: fmt.Sprintf("Still not evicted, and too late for a whole grace period before %s:", deadlineOf(r.Notice)),
	}
	for _, w := range m.Workloads {
		m.Facts = append(m.Facts, w.Kind+" "+w.Namespace+"/"+w.Name)
	}
	return m
}

func outcomeNews(r *reclaim.Record, judgement verdict.Judgement, pods []verdict.Pod) notify.Message {
	m := notify.Message{
		Topic: notify.TopicOutcome, Severity: notify.Info, Workloads: groupByWorkload(sortForMessage(pods), describeVerdict),
		Facts: []string{string(judgement.Fate) + ": " + judgement.Outcome},
	}
	ending := describeSilence(r, judgement.NodeOutcome)
	switch {
	case r.End == nil:
	case r.End.Reason == reclaim.EndAbandoned:
		ending = "The node's next record has the rest."
	case judgement.Fate == verdict.FateSurvived:
		ending = fmt.Sprintf("The node survived (%s).", r.End.Reason)
	default:
		ending = "The node went down, and is back."
	}
	m.Summary = fmt.Sprintf("%s. %s %s", judgement.Outcome, noticeSentence(r), ending)
	for _, p := range pods {
		if p.Verdict.Bad() || p.Budget.State == verdict.BudgetBypassed {
			m.Pods++
		}
		if p.Verdict == verdict.LostWithNode {
			m.Severity = notify.Critical
		} else if !p.IsAllClear() && m.Severity == notify.Info {
			m.Severity = notify.Warning
		}
	}
	return m
}

func noticeSentence(r *reclaim.Record) string {
	switch n := r.Notice; {
	case n == nil && r.Trigger == reclaim.TriggerNodeDeleted:
		return "The Node was deleted with no notice."
	case n == nil:
		return "The OS shut down with no notice."
	case n.IsDrill():
		return fmt.Sprintf("A drill of %d s, with the machine in no danger.", n.WindowSeconds)
	case n.Kind == reclaim.KindRebalance:
		return fmt.Sprintf("Acting on %s's rebalance recommendation, which is no notice.", n.Provider)
	default:
		sentence := fmt.Sprintf("Notice from %s to %s%s at %s, given %s ahead.",
			n.Provider, n.Action, n.Why(), deadlineOf(n), max(0, n.Deadline.Sub(n.SeenAt.Time).Round(time.Second)))
		if n.Assumed != "" {
			sentence += " That deadline assumes " + strings.TrimSuffix(n.Assumed, ".") + "."
		}
		return sentence
	}
}

func deadlineOf(n *reclaim.Notice) string { return n.Due().UTC().Format(timeOfDay) }

func describeSilence(r *reclaim.Record, outcome verdict.NodeOutcome) string {
	recordEnd, lastAlive := r.LastSeenAt.UTC().Format(timeOfDay), outcome.NodeLastAliveAt.UTC().Format(timeOfDay)
	switch {
	case !outcome.AgentAbsent:
		return fmt.Sprintf("The node was last heard from at %s.", lastAlive)
	case outcome.Fate == verdict.FateSurvived:
		return fmt.Sprintf("The agent's record ends at %s, but the node survived.", recordEnd)
	case outcome.NodeLastAliveAt.After(r.LastSeenAt.Time):
		return fmt.Sprintf("The agent's record ends at %s, but the node lived until %s.", recordEnd, lastAlive)
	default:
		return fmt.Sprintf("The agent's record ends at %s, and the node may have outlived it.", recordEnd)
	}
}

// sortForMessage moves the pods that bypassed their PDB ahead of the others that stopped cleanly.
func sortForMessage(worstFirst []verdict.Pod) []verdict.Pod {
	harmed := slices.DeleteFunc(slices.Clone(worstFirst), verdict.Pod.IsAllClear)
	return append(harmed, slices.DeleteFunc(slices.Clone(worstFirst), func(p verdict.Pod) bool { return !p.IsAllClear() })...)
}

func describeVerdict(p verdict.Pod) notify.Workload {
	w := notify.Workload{Verdict: string(p.Verdict), Cause: string(p.Cause)}
	if verdict.Compare(p.Verdict, verdict.Survived) < 0 {
		w.Why = p.Why
	}
	return w
}

// groupByWorkload gives each workload the description of its first pod, and counts only the pods with that verdict and cause.
func groupByWorkload(pods []verdict.Pod, describe func(verdict.Pod) notify.Workload) []notify.Workload {
	var all []notify.Workload
	indexes := map[report.Workload]int{}
	for _, p := range pods {
		name, described := report.WorkloadOf(p), describe(p)
		i, isKnown := indexes[name]
		if !isKnown {
			described.Kind, described.Namespace, described.Name = name.Kind, name.Namespace, name.Name
			i, indexes[name], all = len(all), len(all), append(all, described)
		}
		w := &all[i]
		if p.Budget.State == verdict.BudgetBypassed {
			w.Bypassed++
		}
		if described.Verdict != w.Verdict || described.Cause != w.Cause {
			continue
		}
		w.Pods++
		if p.Budget.Refusals > 0 && p.Verdict != verdict.Unknown && (p.Budget.State != verdict.BudgetAllowed || p.Verdict.Bad()) {
			w.BlockedBy = slices.Compact(slices.Sorted(slices.Values(slices.Concat(w.BlockedBy, p.Budget.Names))))
		}
	}
	return all
}
