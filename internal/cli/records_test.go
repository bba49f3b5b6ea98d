package cli

import (
	"fmt"
	"time"

	"github.com/lastcall-dev/lastcall/api/v1alpha1"
	"github.com/lastcall-dev/lastcall/reclaim"
)

// story builds a record. Its methods take seconds since the notice.
type story struct {
	*reclaim.Record
}

var lastYear = time.Date(2025, 3, 4, 3, 0, 0, 0, time.UTC)

func newStory(node string, opened time.Time) story {
	s := story{&reclaim.Record{
		Node: reclaim.Node{Name: node, UID: "uid-" + node, BootID: "boot-1", Instance: "i-bp1f3k", InstanceType: "ecs.g7.large", Zone: "cn-hangzhou-h"},
		Mode: reclaim.ModeDrain, Trigger: reclaim.TriggerNotice, OpenedAt: reclaim.At(opened),
	}}
	s.LastSeenAt = s.at(119)
	s.Notice = &reclaim.Notice{Provider: "aws", Action: reclaim.ActionTerminate, SeenAt: s.at(0), Deadline: s.at(119), StatedTime: s.at(120), WindowSeconds: 120}
	s.Cordon = &reclaim.Cordon{At: s.at(0.02), By: "lastcall", Own: true}
	return s
}

func (s story) at(seconds float64) reclaim.Time {
	return reclaim.At(s.OpenedAt.Add(time.Duration(seconds * float64(time.Second))))
}

func (s story) pod(namespace, owner string, grace int64) *reclaim.Pod {
	n := len(s.Pods)
	p := &reclaim.Pod{
		Namespace: namespace, Name: fmt.Sprintf("%s-7d9f8b6c5d-x%04d", owner, n), UID: fmt.Sprintf("uid-%d", n),
		Owner: reclaim.Owner{Kind: "Deployment", Name: owner}, GraceSeconds: grace, Ready: true,
	}
	s.Pods = append(s.Pods, p)
	s.container(p, "main")
	return p
}

func (s story) container(p *reclaim.Pod, name string) {
	p.Containers = append(p.Containers, &reclaim.Container{
		Name: name, ID: fmt.Sprintf("%011d%02d", len(s.Pods), len(p.Containers)), StopSignal: reclaim.SIGTERM, TracedSince: s.at(-600),
		Main: reclaim.Process{PID: 1000 + len(s.Pods), Name: "java", Init: true, Handling: reclaim.HandlingCaught},
	})
}

// budget puts pods under minAvailable: 10 of 12. Its history is pairs of a time and a healthy count.
func (s story) budget(pods []*reclaim.Pod, history ...float64) {
	b := &reclaim.Budget{Namespace: pods[0].Namespace, Name: pods[0].Owner.Name, Rule: "minAvailable: 10"}
	for i := 0; i < len(history); i += 2 {
		counts := reclaim.BudgetCounts{Healthy: int32(history[i+1]), Desired: 10, Expected: 12 + int32(min(i, 2))}
		b.History = append(b.History, reclaim.BudgetSample{At: s.at(history[i]), BudgetCounts: counts})
	}
	for _, p := range pods {
		p.Budgets = []string{b.Name}
	}
	s.Budgets = append(s.Budgets, b)
}

func (s story) refuse(p *reclaim.Pod, until float64) {
	p.Attempts = append(p.Attempts, reclaim.Attempt{At: s.at(0.03), LastAt: s.at(until), Repeats: 11, Answer: reclaim.AnswerBudgetRefused, Status: 429})
}

func (s story) evict(p *reclaim.Pod, at float64) {
	p.Attempts = append(p.Attempts, reclaim.Attempt{At: s.at(at), Answer: reclaim.AnswerAccepted, Status: 201})
	p.Deletion = &reclaim.Deletion{SeenAt: s.at(at + 0.01), GraceSeconds: p.GraceSeconds}
	p.Disruption = &reclaim.Disruption{SeenAt: s.at(at + 0.01), Reason: "EvictionByEvictionAPI"}
}

func (s story) signal(p *reclaim.Pod, signal reclaim.Signal, at float64) {
	for _, c := range p.Containers {
		c.Main.Signals = append(c.Main.Signals, reclaim.Delivery{At: s.at(at), Signal: signal, Sender: reclaim.SenderRuntime, SenderName: "runc"})
		if signal == reclaim.SIGKILL {
			c.Main.Exit = &reclaim.Exit{At: s.at(at + 0.002), Code: 137, Signal: signal, Source: reclaim.SourceKernel}
		}
	}
}

func (s story) stopCleanly(p *reclaim.Pod, at, takes float64) {
	s.evict(p, at)
	s.signal(p, reclaim.SIGTERM, at+0.1)
	for _, c := range p.Containers {
		c.Main.Exit = &reclaim.Exit{At: s.at(at + 0.1 + takes), Source: reclaim.SourceKernel}
	}
}

func (s story) stayDeaf(p *reclaim.Pod) {
	killed := 0.15 + float64(p.GraceSeconds)
	s.evict(p, 0.05)
	s.signal(p, reclaim.SIGTERM, 0.15)
	s.signal(p, reclaim.SIGKILL, killed)
	c := p.Containers[0]
	c.Main.Name, c.Main.Handling, c.Main.Signals[0].Dropped = "sh", reclaim.HandlingDefault, true
	c.Children = []*reclaim.Process{{
		PID: 9000, Parent: c.Main.PID, Name: "node", Handling: reclaim.HandlingCaught,
		Signals: []reclaim.Delivery{{At: s.at(killed), Signal: reclaim.SIGKILL, Sender: reclaim.SenderTeardown}},
		Exit:    &reclaim.Exit{At: s.at(killed), Code: 137, Signal: reclaim.SIGKILL, Source: reclaim.SourceKernel},
	}}
}

func (s story) apiPods(n int) (pods []*reclaim.Pod) {
	for range n {
		pods = append(pods, s.pod("shop", "api", 90))
	}
	return pods
}

func (s story) object() v1alpha1.Reclaim {
	return v1alpha1.Reclaim{
		APIVersion: v1alpha1.Reclaims.GroupVersion().String(), Kind: v1alpha1.ReclaimKind,
		Name:   v1alpha1.ReclaimName(s.Node.Name, s.OpenedAt.Time),
		Labels: map[string]string{v1alpha1.NodeLabel: v1alpha1.NodeLabelValue(s.Node.Name)},
		Record: *s.Record,
	}
}

// cutByKubelet is four of twelve replicas killed after 30 s of their 90 s, with no notice.
func cutByKubelet(opened time.Time) story {
	s := newStory("node1", opened)
	s.Notice, s.Cordon, s.Trigger, s.ShutdownAt, s.LastSeenAt = nil, nil, reclaim.TriggerShutdown, s.at(0), s.at(31)
	s.Shutdown = &reclaim.ShutdownPolicy{KubeletLock: true, ConfigRead: true, MaxDelaySeconds: 45, Groups: []reclaim.ShutdownGroup{{Seconds: 30}}}
	pods := s.apiPods(4)
	s.budget(pods, 0, 12)
	for _, p := range pods {
		s.signal(p, reclaim.SIGTERM, 0.1)
		s.signal(p, reclaim.SIGKILL, 30.1)
	}
	return s
}

// mixed has a clean stop, one after a wait, a pod held to the end, a deaf PID 1, a slow hook, and a DaemonSet's pod.
func mixed(node string, opened time.Time) story {
	s := newStory(node, opened)
	api := s.apiPods(3)
	s.budget(api, 0, 11, 0.06, 10, 61, 11, 61.1, 10)
	s.stopCleanly(api[0], 0.05, 40)
	s.refuse(api[1], 60)
	s.stopCleanly(api[1], 61.05, 40)
	s.refuse(api[2], 118)
	s.stayDeaf(s.pod("shop", "web", 30))
	hooked := s.pod("jobs", "mailer", 20)
	hooked.Containers[0].PreStop = true
	s.evict(hooked, 0.05)
	s.signal(hooked, reclaim.SIGTERM, 20.1)
	s.signal(hooked, reclaim.SIGKILL, 22.1)
	proxy := s.pod("kube-system", "kube-proxy", 30)
	proxy.Owner.Kind, proxy.Stays = "DaemonSet", reclaim.StayDaemonSet
	return s
}

// crowded adds pods to mixed, in workloads of eight, until there are that many to drain.
func crowded(node string, opened time.Time, pods, containers int) story {
	s := mixed(node, opened)
	for i := range pods - 5 {
		workload := i / 8
		p := s.pod(fmt.Sprint("team-", workload%3), fmt.Sprint("service-", workload), 45)
		for extra := range containers - 1 {
			s.container(p, fmt.Sprint("helper-", extra))
		}
		if workload%6 == 5 {
			s.evict(p, 0.05)
			s.signal(p, reclaim.SIGTERM, 0.2)
			s.signal(p, reclaim.SIGKILL, 45.2)
		} else {
			s.stopCleanly(p, 0.05+float64(i)/100, 1+float64(workload*7%30)+float64(i%8)/5)
		}
	}
	return s
}
