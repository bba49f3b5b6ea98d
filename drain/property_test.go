package drain

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/lastcall-dev/lastcall/internal/kube"
	"github.com/lastcall-dev/lastcall/reclaim"
)

var someAnswers = []reclaim.Answer{
	reclaim.AnswerAccepted, reclaim.AnswerBudgetRefused, reclaim.AnswerBudgetRefused, reclaim.AnswerBudgetRefused, reclaim.AnswerBudgetRefused,
	reclaim.AnswerBudgetBusy, reclaim.AnswerFailed, reclaim.AnswerThrottled, reclaim.AnswerDeferred, reclaim.AnswerForbidden,
}

var someEdits = []edit{
	ownedBy("StatefulSet"), ownedBy("DaemonSet"), critical, unready, released, contested, grace(0), grace(leastGraceSeconds),
	annotation(kube.EvictAnnotation, "late"), annotation(kube.EvictAnnotation, "never"), annotation(kube.WarmUpAnnotation, "10s"),
	annotation(kube.LastResortAnnotation, "true"), annotation(kube.LastResortAnnotation, "false"),
	func(p *Pod) {
		p.Job = &kube.Job{}
		p.Job.Spec.PodReplacementPolicy = "Failed"
	},
	func(p *Pod) {
		p.Spec.Volumes = []corev1.Volume{{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{}}}
	},
}

func pick[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

// trial is one drain against a server that answers at random, and late.
type trial struct {
	notice     reclaim.Notice
	lastResort bool
	open       []Step
	// last holds each pod's latest answer to an eviction.
	last map[string]reclaim.Answer
}

// fault names the promise that a step breaks. Only a deletion can break a budget, since the server checks every eviction.
func (c *trial) fault(step Step, now time.Time) string {
	pod, own, last := step.Pod, kube.GraceSeconds(step.Pod.Pod), c.last[step.Pod.Name]
	choice := pod.Annotations[kube.LastResortAnnotation]
	kills := c.notice.Action == reclaim.ActionTerminate && c.notice.Drill == "" && c.notice.Assumed == ""
	switch {
	case step.Action == Delete && (!kills || choice == "false" || (choice == "" && !c.lastResort)):
		return "bypasses a budget without leave"
	case step.Action == Delete && (!last.ByBudget() || now.Before(c.notice.Deadline.Add(-margin-time.Duration(own)*time.Second))):
		return "bypasses a budget that has not held it until its last moment"
	case step.Action == Delete && now.Before(epoch.Add(c.notice.Deadline.Sub(epoch)/2)):
		return "bypasses a budget in the first half of the window"
	case step.GraceSeconds != 0 && (step.GraceSeconds < leastGraceSeconds || step.GraceSeconds >= own || !kills):
		return fmt.Sprintf("is given %d s of its %d s", step.GraceSeconds, own)
	case kube.StayOf(pod.Pod) != "" || pod.Annotations[kube.EvictAnnotation] == "never" || last.Final():
		return "should be left alone"
	case step.Action == Release && (last != reclaim.AnswerBudgetRefused || !pod.budgetIsShut()):
		return "is released, but no budget blocks it"
	case slices.ContainsFunc(c.open, func(s Step) bool { return s.Pod.UID == pod.UID && (s.Action != Release || step.Action == Release) }):
		return "has two requests under way"
	default:
		return ""
	}
}

func TestWhateverTheServerAnswersThePlanIsSafe(t *testing.T) {
	reached := map[string]int{}
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		pods := make([]Pod, 8)
		for i := range pods {
			pods[i] = podNamed(fmt.Sprint(i), grace(random.Int64N(200)))
			for range random.IntN(4) {
				pick(random, someEdits...)(&pods[i])
			}
		}
		c := trial{notice: noticeOf(random.Float64()*130 - 10), lastResort: pick(random, false, true), last: map[string]reclaim.Answer{}}
		c.notice.Action = pick(random, reclaim.ActionTerminate, reclaim.ActionTerminate, reclaim.ActionHibernate)
		c.notice.Drill = pick(random, "", "", "", "rehearsal")
		c.notice.Assumed = pick(random, "", "", "", "a guess")
		planner, budget := NewPlanner(c.notice, c.lastResort), budgetWith(5, 0)
		for now := epoch; now.Before(at(130)); now = now.Add(time.Duration(random.IntN(4000)) * time.Millisecond) {
			budget = pick(random, budget, budget, budget, budgetWith(5, 0), budgetWith(6, 1))
			for i := range pods {
				under(budget)(&pods[i])
			}
			steps, _ := planner.Plan(pods, now)
			for _, step := range steps {
				if fault := c.fault(step, now); fault != "" {
					t.Fatalf("seed %d: pod %s %s", seed, step.Pod.Name, fault)
				}
				reached[fmt.Sprint(verbs[step.Action], " with a cut: ", step.GraceSeconds != 0)]++
				c.open = append(c.open, step)
			}
			c.open = slices.DeleteFunc(c.open, func(step Step) bool {
				if random.IntN(4) == 0 {
					return false
				}
				answer := pick(random, someAnswers...)
				if planner.Answered(step, answer, 0, now); step.Action == Evict {
					c.last[step.Pod.Name] = answer
				}
				return true
			})
		}
	}
	if len(reached) != 2*len(verbs) {
		t.Errorf("the seeds reach only %v", reached)
	}
}
