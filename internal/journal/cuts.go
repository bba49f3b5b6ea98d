package journal

import (
	"slices"

	"github.com/lastcall-dev/lastcall/internal/verdict"
	"github.com/lastcall-dev/lastcall/reclaim"
)

func eachPod(cut func(*reclaim.Pod)) func(*reclaim.Record) {
	return func(r *reclaim.Record) {
		for _, pod := range r.Pods {
			cut(pod)
		}
	}
}

// foldAttempts leaves the first and the last, the budget's refusals as one, and any that may have begun the deletion.
func foldAttempts(pod *reclaim.Pod) {
	if len(pod.Attempts) <= 2 {
		return
	}
	last := len(pod.Attempts) - 1
	var first, refusals, carriedOut []reclaim.Attempt
	for i, attempt := range pod.Attempts[:last] {
		switch alone := pod.Attempts[i : i+1]; {
		case attempt.Answer == reclaim.AnswerBudgetRefused && refusals == nil:
			refusals, carriedOut = alone, nil
		case attempt.Answer == reclaim.AnswerBudgetRefused:
			refusals[0], carriedOut = fold(refusals[0], attempt), nil
		case i == 0:
			first = alone
		case attempt.Answer == reclaim.AnswerAccepted || (attempt.Answer == reclaim.AnswerFailed && attempt.Status == 0):
			carriedOut = alone
		}
	}
	pod.Attempts = slices.Concat(first, refusals, carriedOut, pod.Attempts[last:])
}

func thinBudgetHistory(r *reclaim.Record) {
	for _, budget := range r.Budgets {
		if history := budget.History; len(history) > 3 {
			budget.History = slices.Compact([]reclaim.BudgetSample{history[0], lowestOf(history), history[len(history)-1]})
		}
	}
}

func dropMessages(pod *reclaim.Pod) {
	for i := range pod.Attempts {
		pod.Attempts[i].Message = ""
	}
	for _, container := range pod.Containers {
		for _, process := range append([]*reclaim.Process{&container.Main}, container.Children...) {
			for i, delivery := range process.Signals {
				isSupervisorKill := delivery.Sender == reclaim.SenderContainer && delivery.Signal == reclaim.SIGKILL
				if delivery.Sender != reclaim.SenderNode && !isSupervisorKill {
					process.Signals[i].SenderName = ""
				}
			}
		}
	}
}

// replaceChildren leaves a container as it is if its verdict would be another.
func replaceChildren(fewer func(*reclaim.Container) []*reclaim.Process) func(*reclaim.Record) {
	return func(r *reclaim.Record) {
		before := map[*reclaim.Container]verdict.Container{}
		children := map[*reclaim.Container][]*reclaim.Process{}
		for _, pod := range verdict.Judge(r, verdict.FateInProgress).Pods {
			for _, c := range pod.Containers {
				before[c.Facts], children[c.Facts], c.Facts.Children = c, c.Facts.Children, fewer(c.Facts)
			}
		}
		for _, pod := range verdict.Judge(r, verdict.FateInProgress).Pods {
			for _, c := range pod.Containers {
				if was := before[c.Facts]; c.Verdict != was.Verdict || c.Cause != was.Cause || !c.KilledAt.Equal(was.KilledAt.Time) {
					c.Facts.Children = children[c.Facts]
				}
			}
		}
	}
}

// outline is the child that got the most signals, preferably one that died of SIGKILL, and the bare chain of wrappers above it.
func outline(container *reclaim.Container) (chain []*reclaim.Process) {
	deciding := verdict.DecidingChildren(container)
	if len(deciding) == 0 {
		return nil
	}
	countSignals := func(p *reclaim.Process) int {
		if p.Exit != nil && p.Exit.Signal == reclaim.SIGKILL {
			return len(p.Signals) + 1
		}
		return len(p.Signals)
	}
	application := *slices.MaxFunc(deciding, func(a, b *reclaim.Process) int { return countSignals(a) - countSignals(b) })
	application.Exit = nil
	chain = []*reclaim.Process{&application}
	for _, p := range slices.Backward(deciding) {
		if p.PID == chain[0].Parent {
			chain = slices.Insert(chain, 0, &reclaim.Process{PID: p.PID, Parent: p.Parent, Name: p.Name, Program: p.Program})
		}
	}
	return chain
}

// dropMildestPods is the last resort, far past the kubelet's default of 110 pods.
func dropMildestPods(r *reclaim.Record, count int) {
	judged := verdict.Judge(r, verdict.FateInProgress).Pods
	r.Pods = r.Pods[:0]
	for _, pod := range judged[:max(0, len(judged)-count)] {
		r.Pods = append(r.Pods, pod.Facts)
	}
}
