package verdict_test

import "github.com/lastcall-dev/lastcall/reclaim"

// cutRows are mostly the same facts, 90 s in the spec and a kill after 30 s, with different causes.
func cutRows() []row {
	cut := func(s *story) *story { return s.signalled(1.1).killed(31.11) }
	byPriority := kubeletAllows(30)
	byPriority.ByPriority = true
	replyLost := reclaim.Attempt{Answer: reclaim.AnswerFailed, GraceSeconds: 30}
	probed := func(s *story) { s.current.status.ProbeGraceSeconds = []int64{30} }
	critical := func(s *story) { s.pod.Priority = reclaim.CriticalPriority }
	evictedForPressure := func(pod *reclaim.Pod) { pod.StatusReason = "Evicted" }
	return []row{
		{"lastcall's shorter grace", cut(pod(90).evicted(1, 30)), "GraceTruncated/NoticeWindow, lost 60", "lastcall asked for 30 s instead of 90 s|90 -> 30"},
		{
			"lastcall's request, whose reply was lost", cut(pod(90).attempt(1, replyLost).deleted(1.01, 30, reclaim.ByEvictionAPI).
				answered(2, reclaim.AnswerThrottled)), "GraceTruncated/NoticeWindow, lost 60", "",
		},
		{"another drainer", cut(pod(90).deleted(1, 30, reclaim.ByEvictionAPI)), "GraceTruncated/OtherClient, lost 60", "evicted it|gracePeriodSeconds: 30"},
		{"another drainer, just before lastcall", cut(pod(90).deleted(1, 30, "").answered(1.05, reclaim.AnswerAccepted)), "GraceTruncated/OtherClient, lost 60", "deleted it"},
		{"a deletion that the watch shows late", cut(pod(90).deleted(6, 30, "")), "GraceTruncated/OtherClient inferred or NodeProcess, lost 60", ""},
		{"a shorter request before the kubelet acts", cut(pod(90).evicted(1, 0).deleted(1.02, 30, "")), "GraceTruncated/OtherClient inferred, lost 60", ""},
		{"a forced deletion", pod(90).deleted(1, 0, "").removed(1.01).signalled(1.1).killed(3.1), "GraceTruncated/OtherClient, lost 88", ""},
		{
			"crictl after a forced deletion that cut nothing", pod(90).kubelet("v1.30.3").deleted(1, 0, "").removed(1.01).signalled(1.1).killed(3.1),
			"GraceTruncated/NodeProcess inferred, lost 88", "",
		},
		{"a small cut behind a hook", pod(30).hook().deleted(0, 28, "").signalled(28.1).killed(30.1), "GraceTruncated/OtherClient, lost 2", ""},
		{
			"the Node is deleted", pod(90).unnoticed().nodeDeleted(0).deleted(60, 0, reclaim.ByPodGC).removed(60.01).signalled(60.1).killed(62.1),
			"GraceTruncated/NodeDeleted, lost 88", "the client that deleted Node node1",
		},
		{
			"the kubelet's shutdown budget", cut(pod(90).unnoticed().shutdown(1, kubeletAllows(30))).until(33), "GraceTruncated/KubeletShutdown, lost 60",
			"budget of 30 s replaced the pod's 90 s|shutdownGracePeriod: 45s -> 105s|The API never knew|for 31.9 s after the signal",
		},
		{
			"a budget by priority", cut(pod(90).shutdown(1, byPriority)), "GraceTruncated/KubeletShutdown, lost 60",
			"shutdownGracePeriodByPodPriority[priority=0].shutdownGracePeriodSeconds: 30 -> 90",
		},
		{
			"the critical pods' budget", pod(90).with(critical).shutdown(1, kubeletAllows(30)).signalled(1.1).killed(16.1),
			"GraceTruncated/KubeletShutdown, lost 75", "shutdownGracePeriodCriticalPods: 15s -> 90s, with shutdownGracePeriod 120s",
		},
		{
			"a budget that could not be read", cut(pod(90).shutdown(1, reclaim.ShutdownPolicy{KubeletLock: true})),
			"GraceTruncated/KubeletShutdown inferred, lost 60", "not readable",
		},
		{"a hook inside the shutdown budget", pod(90).hook().shutdown(1, kubeletAllows(30)).signalled(21.1).killed(31.1), "GraceTruncated/KubeletShutdown, lost 60", ""},
		{"an eviction after the shutdown began", cut(pod(90).shutdown(1, kubeletAllows(30)).evicted(5, 0)), "GraceTruncated/KubeletShutdown, lost 60", "for 3.9 s"},
		{
			"two timers of one length", cut(pod(90).shutdown(1, kubeletAllows(30)).deleted(1.05, 30, "")),
			"GraceTruncated/KubeletShutdown inferred or OtherClient, lost 60", "",
		},
		{
			"systemd's kill", pod(90).shutdown(1, noBudget).gets(1.1, 0, systemd).killedBy(31.1, 0, systemd),
			"GraceTruncated/HostShutdown, lost 60", "shutdownGracePeriod: 0s -> 105s",
		},
		{"node pressure", cut(pod(90)).watched(33, evictedForPressure), "GraceTruncated/NodePressure, lost 60", "evictionMaxPodGracePeriod"},
		{
			"a probe's own grace", cut(pod(90).with(probed)), "GraceTruncated/Probe inferred or NodeProcess, lost 60",
			"livenessProbe.terminationGracePeriodSeconds: 30 -> 90",
		},
		{"crictl stop", cut(pod(90)), "GraceTruncated/NodeProcess inferred, lost 60", "crictl stop|its timeout: 30s -> 90s"},
		{"crictl stop, or a probe's hook that took the rest", cut(pod(90).hook()), "GraceTruncated/NodeProcess inferred or Probe, lost 60", ""},
		{"crictl stop during an eviction", cut(pod(90).evicted(1, 0)), "GraceTruncated/NodeProcess inferred, lost 60", ""},
		{"crictl stop, then the pod is cleared away", pod(90).signalled(1).killed(4).deleted(9, 0, ""), "GraceTruncated/NodeProcess inferred, lost 87", ""},
		{"kill -9", pod(90).killedBy(5, 0, reclaim.SenderNode), "GraceTruncated/NodeProcess, lost 90", `no stop signal|sent by "reaper"`},
	}
}

// lostRows are containers that were running at the last observation.
func lostRows() []row {
	refused := func(rule string, counts reclaim.BudgetCounts) *story {
		return pod(90).under("api", rule, counts).answered(0, reclaim.AnswerBudgetRefused)
	}
	lone := reclaim.BudgetCounts{Healthy: 1, Desired: 1, Expected: 1}
	surged := func(s *story, stalled string) *story {
		return s.fact(1, reclaim.SourceAgent, func(p *player) {
			p.Surged(s.pod.UID, reclaim.Surge{ReleasedAt: at(1)})
			p.Stalled("shop", "api", stalled)
		})
	}
	collected := func(s *story) *story {
		return s.unnoticed().nodeDeleted(0).fact(60, reclaim.SourceAPI, func(p *player) { p.Collected() })
	}
	noLock := kubeletAllows(30)
	noLock.KubeletLock, noLock.MaxDelaySeconds = false, 5
	stays := func(why reclaim.Stay) *story { return pod(90).with(func(s *story) { s.pod.Stays = why }).until(120) }
	return []row{
		{
			"a budget that stays shut", refused("minAvailable: 10", shut).until(120), "LostWithNode/DisruptionBudget, lost 90",
			"needs 10 healthy pods and has 10|PodDisruptionBudget shop/api, spec.minAvailable: 10",
		},
		{
			"a budget that can never open", refused("maxUnavailable: 0", reclaim.BudgetCounts{Healthy: 3, Desired: 3, Expected: 3}).until(120),
			"LostWithNode/DisruptionBudget, lost 90", "can never open|spec.maxUnavailable: 0 -> 1",
		},
		{
			"a budget that was never computed", pod(90).under("api", "maxUnavailable: 1", reclaim.BudgetCounts{}).
				with(func(s *story) { s.budgets[0].Failure = "no scale" }).answered(0, reclaim.AnswerBudgetBusy).until(120),
			"LostWithNode/DisruptionBudget, lost 90", "cannot compute it: no scale|spec.maxUnavailable: 1 -> minAvailable as a whole number",
		},
		{
			"a budget, and a last request that fails", refused("minAvailable: 10", shut).answered(115, reclaim.AnswerBudgetRefused).
				answered(119, reclaim.AnswerFailed).until(120), "LostWithNode/DisruptionBudget, lost 90", "",
		},
		{
			"a webhook, after one refusal by the budget", refused("minAvailable: 10", shut).answered(5, reclaim.AnswerDeferred).
				answered(119, reclaim.AnswerDeferred).until(120), "LostWithNode/EvictionFailed, lost 90", "(Deferred): not now|the webhook",
		},
		{
			"two budgets", pod(90).under("a", "minAvailable: 1", shut).under("b", "minAvailable: 1", shut).answered(0, reclaim.AnswerSeveralBudgets).until(120),
			"LostWithNode/EvictionFailed, lost 90", "The budgets a and b|spec.selector",
		},
		{"a refusal for good", pod(90).answered(0, reclaim.AnswerForbidden).until(120), "LostWithNode/EvictionFailed, lost 90", "allow lastcall-agent"},
		{"a busy API server", pod(90).answered(0, reclaim.AnswerThrottled).until(120), "LostWithNode/EvictionFailed, lost 90", "FlowSchema"},
		{
			"a budget that opens too late", refused("minAvailable: 10", shut).evicted(100, 0).signalled(100).until(120),
			"LostWithNode/StillStopping, lost 70", "for 20.0 s of its 90 s|held it for 100.0 s|90 -> 20",
		},
		{"a deaf PID 1 at the power cut", pod(300, plain("sleep")).evicted(0, 0).signalled(0).until(120), "LostWithNode/StillStopping, lost 180", "sleep's handler"},
		{"silence long before the deadline", pod(90).evicted(0, 0).signalled(0).until(10), "LostWithNode/StillStopping inferred, lost 80", "110.0 s before the deadline"},
		{"the observe mode", pod(90).with(func(s *story) { s.mode = reclaim.ModeObserve }).until(120), "LostWithNode/NotDrained, lost 90", "LASTCALL_MODE: observe -> drain"},
		{"a DaemonSet's pod", stays(reclaim.StayDaemonSet), "LostWithNode/NotDrained, lost 90", "stays with its node"},
		{"a pod that keeps coming back", stays(reclaim.StayRescheduled), "LostWithNode/NotDrained, lost 90", "spec.template.spec.tolerations"},
		{"a deleted Node whose agent goes with its pods", collected(pod(90)), "GraceTruncated/NodeDeleted inferred, lost 88", "did not see the end"},
		{"the same under a kubelet that keeps the grace", collected(pod(90).kubelet("v1.28.9-aliyun.1")), "Unknown/NodeDeleted", "still gives it its grace"},
		{"the same where nothing marks the pod", collected(pod(90).kubelet("v1.25.3")).deleted(60, 0, ""), "Unknown/NodeDeleted", "still gives it its grace"},
		{"a static pod on a deleted Node", collected(stays(reclaim.StayMirror)).deleted(60, 0, reclaim.ByPodGC), "LostWithNode/NodeDeleted, lost 90", ""},
		{"a pod that asks to stay", stays(reclaim.StaySkipped), "LostWithNode/NotDrained, lost 90", "lastcall.dev/evict: never"},
		{
			"a pod that asks to go late", pod(90).with(func(s *story) { s.pod.Late, s.pod.BadChoices = true, []string{"A bad annotation."} }).until(10),
			"LostWithNode/NotDrained, lost 90", "that moment had not come|A bad annotation.|lastcall.dev/evict: late -> unset",
		},
		{
			"a lone replica whose replacement is not yet Ready", surged(refused("minAvailable: 1", lone), "").until(120),
			"LostWithNode/DisruptionBudget, lost 90", "until a replacement is Ready",
		},
		{
			"a replacement with no room", surged(refused("minAvailable: 1", lone), "0/2 nodes are available").until(120),
			"LostWithNode/DisruptionBudget, lost 90", "could not start: 0/2 nodes are available|Deployment shop/api, room for a replacement",
		},
		{
			"a last resort that is refused", refused("minAvailable: 10", shut).attempt(25, reclaim.Attempt{Answer: reclaim.AnswerForbidden, LastResort: true}).until(120),
			"LostWithNode/DisruptionBudget, lost 90", "The last resort was refused",
		},
		{
			"a last resort", refused("minAvailable: 10", shut).lastResort(115).signalled(115).until(120),
			"LostWithNode/StillStopping, lost 85", "It bypassed its budget",
		},
		{"a deleted Node", pod(90).unnoticed().nodeDeleted(0).until(3), "LostWithNode/NodeDeleted, lost 90", "no budget was asked"},
		{"a shutdown that takes the network first", pod(90).unnoticed().shutdown(0, noBudget).until(1), "LostWithNode/HostShutdown inferred, lost 90", "no shutdown budget"},
		{
			"a budget with no inhibitor lock", pod(90).shutdown(100, noLock).gets(110, 0, systemd).until(120), "LostWithNode/HostShutdown, lost 80",
			"held no inhibitor lock|systemd sent SIGTERM|InhibitDelayMaxSec: 5 -> 45",
		},
		{
			"a shutdown that outlasts the kubelet", pod(300).evicted(0, 0).signalled(0).shutdown(80, kubeletAllows(30)).until(120),
			"LostWithNode/HostShutdown, lost 180", "budget ran out",
		},
	}
}
