package verdict

import (
	"cmp"
	"slices"

	"github.com/lastcall-dev/lastcall/reclaim"
)

// Judge reads a record whose agent observed the node until its fate. It does not change the record.
func Judge(r *reclaim.Record, fate Fate) Judgement {
	return JudgeWithOutcome(r, NodeOutcome{Fate: fate, NodeLastAliveAt: r.LastSeenAt})
}

// JudgeWithOutcome is Judge for a reader of stored records, which gets nodeOutcome from BuildNodeOutcome.
func JudgeWithOutcome(r *reclaim.Record, nodeOutcome NodeOutcome) Judgement {
	judgement := Judgement{Node: r.Node.Name, NodeOutcome: nodeOutcome, Notice: r.Notice, Pods: make([]Pod, 0, len(r.Pods))}
	node := nodeScene{
		record: r, fate: nodeOutcome.Fate, isAgentAbsent: nodeOutcome.AgentAbsent, isDeathInferred: nodeOutcome.DeathInferred,
		turns: shutdownTurns(r),
	}
	for _, pod := range r.Pods {
		judgement.Pods = append(judgement.Pods, node.sceneOfPod(pod).judge())
	}
	slices.SortFunc(judgement.Pods, func(a, b Pod) int {
		return cmp.Or(
			compareBool(a.BelongsToNode(), b.BelongsToNode()), Compare(a.Verdict, b.Verdict),
			cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Facts.UID, b.Facts.UID),
		)
	})
	judgement.Outcome = outcome(judgement.Pods)
	if r.Notice.IsDrill() {
		judgement.Outcome = DrillMark + judgement.Outcome
	}
	return judgement
}

// nodeScene, podScene and scene narrow the facts down to one container.
type nodeScene struct {
	record                         *reclaim.Record
	fate                           Fate
	isAgentAbsent, isDeathInferred bool
	turns                          map[int32]reclaim.Time
}

type podScene struct {
	nodeScene
	pod *reclaim.Pod
	// requests are the orders to stop the pod that reached the kubelet, earliest
	// first. It runs the timer of the first alone.
	requests []request
}

func (n nodeScene) sceneOfPod(pod *reclaim.Pod) podScene {
	return podScene{nodeScene: n, pod: pod, requests: n.requestsFor(pod)}
}

func (p podScene) judge() Pod {
	judged := Pod{
		Namespace: p.pod.Namespace, Name: p.pod.Name, Owner: p.pod.Owner, Stays: p.pod.Stays,
		GraceSeconds: p.pod.GraceSeconds, Attempts: p.pod.Attempts, Surge: p.pod.Surge, Facts: p.pod,
		Verdict: NotRunning, Why: "None of its containers was running.",
		Containers: make([]Container, 0, len(p.pod.Containers)),
	}
	for _, container := range p.pod.Containers {
		judged.Containers = append(judged.Containers, p.sceneOf(container).judge())
	}
	slices.SortFunc(judged.Containers, func(a, b Container) int {
		return cmp.Or(Compare(a.Verdict, b.Verdict), compareBool(a.Facts.Sidecar, b.Facts.Sidecar),
			cmp.Compare(a.Name, b.Name), cmp.Compare(a.Facts.ID, b.Facts.ID))
	})
	if len(judged.Containers) > 0 {
		judged.Finding = judged.Containers[0].Finding
	}
	if own := ownEviction(p.pod); own != nil {
		judged.EvictedAt = own.At
	}
	judged.GivenSeconds = p.given(judged)
	judged.Budget = p.budgetAnswer()
	judged.Race = p.race(judged.Containers)
	judged.Notes = p.notes(judged.Containers)
	return judged
}

// given is the timer that really ran, which a truncation shows better than any request.
func (p podScene) given(judged Pod) *int64 {
	if judged.Verdict == GraceTruncated {
		if judged.LostSeconds == 0 {
			return nil
		}
		return new(p.pod.GraceSeconds - wholeSeconds(judged.LostSeconds))
	}
	if len(p.requests) > 0 && p.requests[0].known {
		return new(p.requests[0].seconds)
	}
	return nil
}

func compareBool(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	default:
		return 1
	}
}
