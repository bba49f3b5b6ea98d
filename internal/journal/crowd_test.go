package journal

import (
	"fmt"
	"time"

	"github.com/lastcall-dev/lastcall/reclaim"
)

// crowd is a node full of pods with four containers each, and names as long as a Helm chart's.
type crowd struct {
	pods, attempts int
	// endings are used in turn.
	endings []ending
}

// ending is a chain of processes with six workers under the last, and how they meet the stop signal.
type ending struct {
	chain []string
	end   func(signal func(depth int, signal reclaim.Signal, sender reclaim.Sender), exit func(depth int, code int32))
}

const workers = 6

var (
	slow = ending{[]string{"gunicorn"}, func(signal func(int, reclaim.Signal, reclaim.Sender), exit func(int, int32)) {
		signal(0, reclaim.SIGTERM, reclaim.SenderRuntime)
		for worker := range workers {
			signal(1+worker, reclaim.SIGTERM, reclaim.SenderContainer)
			exit(1+worker, 0)
		}
		signal(0, reclaim.SIGKILL, reclaim.SenderRuntime)
		exit(0, 137)
	}}
	forwarded = ending{[]string{"tini", "java"}, func(signal func(int, reclaim.Signal, reclaim.Sender), exit func(int, int32)) {
		signal(0, reclaim.SIGTERM, reclaim.SenderRuntime)
		signal(1, reclaim.SIGTERM, reclaim.SenderContainer)
		exit(1, 0)
		exit(0, 0)
	}}
	notForwarded = ending{[]string{"entrypoint.sh", "java"}, func(signal func(int, reclaim.Signal, reclaim.Sender), exit func(int, int32)) {
		signal(0, reclaim.SIGTERM, reclaim.SenderRuntime)
		signal(0, reclaim.SIGKILL, reclaim.SenderRuntime)
		exit(0, 137)
		signal(1, reclaim.SIGKILL, reclaim.SenderTeardown)
		exit(1, 137)
	}}
	abandoned = ending{[]string{"npm", "sh", "node"}, func(signal func(int, reclaim.Signal, reclaim.Sender), exit func(int, int32)) {
		signal(0, reclaim.SIGTERM, reclaim.SenderRuntime)
		signal(1, reclaim.SIGTERM, reclaim.SenderContainer)
		exit(1, 143)
		exit(0, 1)
		for depth := 2; depth <= 2+workers; depth++ {
			signal(depth, reclaim.SIGKILL, reclaim.SenderTeardown)
			exit(depth, 137)
		}
	}}
)

func (c crowd) record() *reclaim.Record {
	j := newJournal()
	notice(j)
	for i := range c.pods {
		workload := fmt.Sprintf("checkout-service-order-processor-%03d", i/5)
		pod := reclaim.Pod{
			Namespace: "payments-production-eu", Name: fmt.Sprintf("%s-7d9f8b6c5d-x%04d", workload, i), UID: fmt.Sprintf("%036d", i),
			Owner: reclaim.Owner{Kind: "Deployment", Name: workload}, GraceSeconds: 30, Priority: 1000, Ready: true,
		}
		for k, name := range []string{"order-processor", "istio-proxy", "opentelemetry-collector", "cloud-sql-proxy"} {
			pod.Containers = append(pod.Containers, &reclaim.Container{ID: fmt.Sprintf("%012d%d", i, k), Name: name})
		}
		counts := budget(workload, 12)
		counts.Namespace = pod.Namespace
		j.SetPod(pod, []reclaim.Budget{counts}, false)
		j.Surged(pod.UID, reclaim.Surge{Obstacle: "its Deployment's strategy is Recreate, which never runs an extra copy"})
		for k := range c.attempts {
			counts.History[0].Healthy = int32(8 + (k+1)%3)
			j.SetBudget(counts)
			j.Attempted(pod.UID, reclaim.Attempt{
				At: reclaim.Now(), Answer: []reclaim.Answer{reclaim.AnswerBudgetRefused, reclaim.AnswerThrottled}[k%2], Status: 429,
				Message: "The disruption budget " + workload + " needs 10 healthy pods and has 10 currently", Budget: new(counts.History[0].BudgetCounts),
			})
		}
		j.Attempted(pod.UID, reclaim.Attempt{At: reclaim.Now(), Answer: reclaim.AnswerAccepted, Status: 201, Budget: &counts.History[0].BudgetCounts})
		for k, container := range pod.Containers {
			c.endings[(i+k)%len(c.endings)].play(j, container.ID)
		}
		pod.Ready, pod.Deletion, pod.Disruption = false, &reclaim.Deletion{GraceSeconds: 30}, &reclaim.Disruption{Reason: "EvictionByEvictionAPI"}
		j.SetPod(pod, nil, false)
		j.RemovePod(pod.UID)
	}
	j.record.LastSeenAt = reclaim.At(time.Now().Add(time.Minute))
	return &j.record
}

func (e ending) play(j *Journal, id string) {
	tree := make([]reclaim.Process, len(e.chain)+workers)
	for i := range tree {
		last := len(e.chain) - 1
		tree[i] = reclaim.Process{PID: 1234500 + i, Parent: 1234500 + min(i-1, last), Name: e.chain[min(i, last)], Init: i == 0, Handling: reclaim.HandlingCaught}
	}
	j.SetContainer(reclaim.RuntimeContainer{ID: id, PID: tree[0].PID, StopSignal: reclaim.SIGTERM})
	j.containers[id].TracedSince = j.record.OpenedAt
	j.SetTree(id, tree)
	now := time.Now().Add(time.Second)
	tell := func(depth int, signal *reclaim.Delivery, exit *reclaim.Exit) {
		event := reclaim.ProcessEvent{ContainerID: id, Main: depth == 0, PID: tree[depth].PID, Signal: signal, Exit: exit}
		if signal != nil {
			isApplication := depth >= len(e.chain)-1
			event.Handling = reclaim.HandlingCaught
			event.State = &reclaim.ProcessState{Descendant: depth > 0, Listening: isApplication, DataKiB: 400, CPUMillis: 12, AgeMillis: 86_400_000}
		}
		j.SetProcess(event)
		now = now.Add(time.Millisecond)
	}
	e.end(func(depth int, signal reclaim.Signal, sender reclaim.Sender) {
		if depth == 0 && signal == reclaim.SIGKILL {
			now = now.Add(30 * time.Second)
		}
		tell(depth, &reclaim.Delivery{At: reclaim.At(now), Signal: signal, Sender: sender, SenderName: "runc"}, nil)
	}, func(depth int, code int32) {
		tell(depth, nil, &reclaim.Exit{At: reclaim.At(now), Code: code, Signal: reclaim.Signal(max(0, code-128)), Source: reclaim.SourceKernel})
	})
}
