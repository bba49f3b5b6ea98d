package verdict_test

import (
	"cmp"
	"math"
	"time"

	"github.com/lastcall-dev/lastcall/reclaim"
)

// story is what happens to one pod, as each source would tell the journal. Times are seconds from the notice.
type story struct {
	pod     reclaim.Pod
	runs    []*run
	budgets []reclaim.Budget
	policy  *reclaim.ShutdownPolicy
	mode    reclaim.Mode
	version string // the kubelet's
	noticed bool
	facts   []fact
	// current is the container that the next steps are about.
	current *run
}

type run struct {
	reclaim.RuntimeContainer
	status *reclaim.Container
	tree   []reclaim.Process
	// signalled and ended are the truth, whatever gets recorded.
	signalled, ended *float64
}

type fact struct {
	at     float64
	source reclaim.Source
	tell   func(*player)
}

// at is a few seconds into a synctest bubble.
func at(seconds float64) reclaim.Time {
	return reclaim.At(time.Date(2000, 1, 1, 0, 0, 10, 0, time.UTC).Add(time.Duration(math.Round(seconds*1e6)) * time.Microsecond))
}

// pod has a container "main", which runs a JVM unless a chain of parents and children is given.
func pod(grace int64, chain ...reclaim.Process) *story {
	s := &story{mode: reclaim.ModeDrain, noticed: true, pod: reclaim.Pod{
		Namespace: "shop", Name: "api-1", UID: "uid", Owner: reclaim.Owner{Kind: "Deployment", Name: "api"}, GraceSeconds: grace, Ready: true,
	}}
	return s.container("main", chain...)
}

func catches(name string) reclaim.Process {
	return reclaim.Process{Name: name, Handling: reclaim.HandlingCaught}
}

func plain(name string) reclaim.Process {
	return reclaim.Process{Name: name, Handling: reclaim.HandlingDefault}
}

func (s *story) container(name string, chain ...reclaim.Process) *story {
	if len(chain) == 0 {
		chain = []reclaim.Process{catches("java")}
	}
	pid := 100 * (1 + len(s.runs))
	for i := range chain {
		chain[i].PID, chain[i].Parent, chain[i].Init = pid+i, cmp.Or(chain[i].Parent, pid+i-1), i == 0
	}
	s.current = &run{
		ID: name, PodUID: s.pod.UID, Name: name, PID: pid, StopSignal: reclaim.SIGTERM,
		status: &reclaim.Container{ID: name, Name: name}, tree: chain,
	}
	s.runs = append(s.runs, s.current)
	return s
}

func (s *story) with(edit func(*story)) *story { edit(s); return s }
func (s *story) hook() *story                  { s.current.status.PreStop = true; return s }
func (s *story) sidecar(name string) *story {
	s.container(name).current.status.Sidecar = true
	return s
}
func (s *story) unnoticed() *story { s.noticed = false; return s }

func (s *story) stopsOn(signal reclaim.Signal) *story { s.current.StopSignal = signal; return s }

func (s *story) under(name, rule string, counts reclaim.BudgetCounts) *story {
	s.budgets = append(s.budgets, reclaim.Budget{Namespace: "shop", Name: name, Rule: rule, History: []reclaim.BudgetSample{{BudgetCounts: counts}}})
	return s
}

func (s *story) fact(when float64, source reclaim.Source, tell func(*player)) *story {
	s.facts = append(s.facts, fact{when, source, tell})
	return s
}

func (s *story) kubelet(version string) *story { s.version = version; return s }

// until has the agent observe for that long.
func (s *story) until(when float64) *story {
	return s.fact(when, reclaim.SourceAgent, func(*player) {})
}

func (s *story) watched(when float64, edit func(*reclaim.Pod)) *story {
	return s.fact(when, reclaim.SourceAPI, func(p *player) { edit(&p.view); p.showPod() })
}

func (s *story) attempt(when float64, attempt reclaim.Attempt) *story {
	attempt.At = at(when)
	return s.fact(when+0.02, reclaim.SourceAgent, func(p *player) { p.Attempted(s.pod.UID, attempt) })
}

func (s *story) answered(when float64, answer reclaim.Answer) *story {
	return s.attempt(when, reclaim.Attempt{Answer: answer, Status: 429, Message: "not now"})
}

// evicted is lastcall's accepted request. A grace of 0 leaves the pod its own.
func (s *story) evicted(when float64, grace int64) *story {
	return s.attempt(when, reclaim.Attempt{Answer: reclaim.AnswerAccepted, Status: 201, GraceSeconds: grace}).
		deleted(when+0.01, cmp.Or(grace, s.pod.GraceSeconds), reclaim.ByEvictionAPI)
}

func (s *story) lastResort(when float64) *story {
	return s.attempt(when, reclaim.Attempt{Answer: reclaim.AnswerAccepted, Status: 200, LastResort: true}).deleted(when+0.01, s.pod.GraceSeconds, "")
}

func (s *story) deleted(when float64, grace int64, reason string) *story {
	return s.watched(when, func(pod *reclaim.Pod) {
		pod.Deletion = &reclaim.Deletion{SeenAt: at(math.Floor(when)), GraceSeconds: grace, Backdated: true}
		if reason != "" {
			pod.Disruption = &reclaim.Disruption{Reason: reason}
		}
	})
}

func (s *story) removed(when float64) *story {
	return s.fact(when, reclaim.SourceAPI, func(p *player) { p.gone = true; p.RemovePod(s.pod.UID) })
}

func (s *story) nodeDeleted(when float64) *story {
	return s.fact(when, reclaim.SourceAPI, func(p *player) { p.NodeDeleted() })
}

func (s *story) shutdown(when float64, policy reclaim.ShutdownPolicy) *story {
	s.policy = &policy
	return s.fact(when, reclaim.SourceLogind, func(p *player) { p.Shutdown(at(when)) })
}

// kubeletAllows is shutdownGracePeriod with 15 s more for critical pods.
func kubeletAllows(seconds int64) reclaim.ShutdownPolicy {
	return reclaim.ShutdownPolicy{KubeletLock: true, ConfigRead: true, MaxDelaySeconds: seconds + 15, Groups: []reclaim.ShutdownGroup{
		{Seconds: seconds}, {Priority: reclaim.CriticalPriority, Seconds: 15},
	}}
}

// unheard loses what the kernel says between two times.
func (s *story) unheard(from, until float64) *story {
	return s.fact(from, reclaim.SourceAgent, func(p *player) { p.setDeaf(true) }).
		fact(until, reclaim.SourceAgent, func(p *player) { p.setDeaf(false) })
}

// event is about the process at that depth of the current container's chain.
func (s *story) event(when float64, depth int, signal *reclaim.Delivery, exit *reclaim.Exit) *story {
	process := s.current.tree[depth]
	event := reclaim.ProcessEvent{
		ContainerID: s.current.ID, Main: depth == 0, PID: process.PID, Parent: process.Parent, Name: process.Name, Signal: signal, Exit: exit,
	}
	if signal != nil && process.State != nil {
		event.Handling, event.State = process.Handling, process.State
	}
	return s.fact(when, reclaim.SourceKernel, func(p *player) { p.SetProcess(event) })
}

// gets sends the stop signal, which the kernel drops as it really would.
func (s *story) gets(when float64, depth int, sender reclaim.Sender) *story {
	process := s.current.tree[depth]
	dropped := process.Handling == reclaim.HandlingIgnored || (process.Init && process.Handling == reclaim.HandlingDefault)
	if depth == 0 && s.current.signalled == nil {
		s.current.signalled = &when
	}
	return s.event(when, depth, &reclaim.Delivery{At: at(when), Signal: s.current.StopSignal, Sender: sender, Dropped: dropped}, nil)
}

func (s *story) signalled(when float64) *story { return s.gets(when, 0, reclaim.SenderRuntime) }
func (s *story) killed(when float64) *story    { return s.killedBy(when, 0, reclaim.SenderRuntime) }
func (s *story) exits(when float64, code int32) *story {
	return s.ends(when, 0, code, 0)
}

func (s *story) killedBy(when float64, depth int, sender reclaim.Sender) *story {
	kill := &reclaim.Delivery{At: at(when), Signal: reclaim.SIGKILL, Sender: sender, SenderName: "reaper"}
	return s.event(when, depth, kill, nil).ends(when+0.001, depth, 137, reclaim.SIGKILL)
}

// ends is told by the kernel at once, by the runtime soon after, and by the API to the second.
func (s *story) ends(when float64, depth int, code int32, signal reclaim.Signal) *story {
	s.event(when, depth, nil, &reclaim.Exit{At: at(when), Code: code, Signal: signal, Source: reclaim.SourceKernel})
	if depth > 0 {
		return s
	}
	r, index := s.current, len(s.runs)-1
	r.ended = &when
	return s.fact(when+0.1, reclaim.SourceRuntime, func(p *player) {
		exited := r.RuntimeContainer
		exited.PID, exited.Exit = 0, &reclaim.Exit{At: at(when + 0.02), Code: code, Source: reclaim.SourceRuntime}
		p.SetContainer(exited)
	}).watched(when+1, func(pod *reclaim.Pod) {
		pod.Containers[index].Reason = r.Reason
		pod.Containers[index].Main.Exit = &reclaim.Exit{At: at(math.Floor(when + 0.02)), Code: code, Source: reclaim.SourceAPI}
	})
}
