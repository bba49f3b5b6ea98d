package check

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/lastcall-dev/lastcall/internal/check/snapshot"
	"github.com/lastcall-dev/lastcall/internal/check/whatif"
	"github.com/lastcall-dev/lastcall/internal/kube"
	"github.com/lastcall-dev/lastcall/internal/verdict"
)

// subject is a workload with pods on the nodes that are being checked.
type subject struct {
	*checker
	*snapshot.Workload
	// shares are fullest first.
	shares []share
	// sample is a pod on the fullest node, and stands for the workload's spec.
	sample *snapshot.Pod
	// trials are the reclaims that hit it, and worst the one that it fares worst in.
	trials []trial
	worst  trial
}

// share is a workload's pods on one node.
type share struct {
	*site
	pods []*snapshot.Pod
}

func fullestFirst(a, b share) int {
	return cmp.Or(len(b.pods)-len(a.pods), cmp.Compare(a.Window, b.Window), cmp.Compare(a.node.Name, b.node.Name))
}

func (c *checker) chooseSubjects() (subjects []*subject, err error) {
	named := false
	for _, w := range c.cluster.Workloads {
		if c.workloads[w.Workload] = w; !c.Filter.Keeps(w.Workload) {
			continue
		}
		named = true
		s, place := &subject{checker: c, Workload: w}, map[*site]int{}
		for _, pod := range w.Pods {
			if at := c.sites[pod.Node]; at != nil {
				if _, known := place[at]; !known {
					place[at], s.shares = len(s.shares), append(s.shares, share{site: at})
				}
				s.shares[place[at]].pods = append(s.shares[place[at]].pods, pod)
			}
		}
		if len(s.shares) > 0 {
			slices.SortFunc(s.shares, fullestFirst)
			s.sample, subjects = s.shares[0].pods[0], append(subjects, s)
		}
	}
	// A misspelt filter must not pass a gate.
	switch {
	case !named && c.Filter.Workload != "":
		return nil, fmt.Errorf("no running workload matches %q: check --workload and -n", c.Filter.Workload)
	case !named && c.Filter.Namespace != "":
		return nil, fmt.Errorf("no workload runs in the namespace %q: check -n", c.Filter.Namespace)
	default:
		return subjects, nil
	}
}

func (s *subject) grace() time.Duration { return seconds(kube.GraceSeconds(s.sample.Pod.Pod)) }

// budget is nil unless exactly one selects the workload.
func (s *subject) budget() *snapshot.Budget {
	if len(s.sample.Covers) != 1 {
		return nil
	}
	return s.sample.Covers[0]
}

// replicas is what the workload's spec asks for, where that is known.
func (s *subject) replicas() int {
	switch {
	case s.Deployment != nil && s.Deployment.Spec.Replicas != nil:
		return int(*s.Deployment.Spec.Replicas)
	case s.StatefulSet != nil && s.StatefulSet.Spec.Replicas != nil:
		return int(*s.StatefulSet.Spec.Replicas)
	default:
		return len(s.Pods)
	}
}

// replicated reports whether its pods are copies of a server, which kubectl can scale.
func (s *subject) replicated() bool { return s.Kind == "Deployment" || s.Kind == "StatefulSet" }

func (s *subject) recreates() bool {
	return s.Deployment != nil && s.Deployment.Spec.Strategy.RollingUpdate == nil
}

func (s *subject) paused() bool { return s.Deployment != nil && s.Deployment.Spec.Paused }

// runsAlone reports whether a lone replica shows that a second one would not start, or would do harm.
func (s *subject) runsAlone() bool {
	return s.replicas() == 1 && (s.sample.ExclusiveClaim || s.recreates() || kube.ChoicesOf(s.sample.Pod.Pod).NoSurge)
}

func (s *subject) describe() Workload {
	s.worst = slices.MinFunc(s.trials, func(a, b trial) int { return comparePredictions(a.now, b.now) })
	stop, _ := whatif.StopTime(s.sample, s.grace())
	w := Workload{
		Workload: s.Workload.Workload, Severity: Fine, Prediction: s.worst.now, WithSurge: s.worst.with, WithoutSurge: s.worst.without,
		Times: Times{StartSeconds: s.Start.Takes.Seconds(), StartSeenOn: s.Start.Pods, StopSeconds: stop.Seconds()},
	}
	if s.Stop != nil {
		w.Times.StopSeenIn = s.Stop.Reclaim
	}
	for _, at := range s.worst.sites {
		w.Nodes = append(w.Nodes, at.node.Name)
	}
	if w.fails() {
		w.Severity = Error
	}
	w.Findings = present(
		s.findLastResort(), s.budgetNeverOpens(), s.noRoom(), s.graceOverWindow(), s.crowded(), s.loneReplica(), s.deafPID1(), s.preStopEatsGrace(),
		s.stopOverGrace(), s.graceOverShutdown(), s.stopsBeforeEndpoints(), s.runsTwice(), s.badAnnotation(),
	)
	for i, f := range w.Findings {
		w.Findings[i].Fix = s.warnOfRollout(f.Fix, f.Commands)
	}
	slices.SortStableFunc(w.Findings, func(a, b Finding) int { return Compare(a.Severity, b.Severity) })
	w.Severity, w.Options = worstOf(w.Severity, w.Findings), s.options()
	return w
}

// fails does not hold it against a pod that it asked to stay.
func (p Prediction) fails() bool { return p.Broken || p.Pods-p.Out > p.Lost[verdict.NotDrained] }

// comparePredictions puts the worst first.
func comparePredictions(a, b Prediction) int {
	rank := func(p Prediction) int {
		switch {
		case p.Broken:
			return 0
		case p.fails():
			return 1
		default:
			return 2
		}
	}
	return cmp.Or(rank(a)-rank(b), (b.Pods-b.Out)-(a.Pods-a.Out), (b.Replicas-b.Fewest)-(a.Replicas-a.Fewest), cmp.Compare(b.LastOutSeconds, a.LastOutSeconds))
}
