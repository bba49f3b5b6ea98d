package verdict

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/lastcall-dev/lastcall/reclaim"
)

const killedExitCode = 128 + int32(reclaim.SIGKILL)

// scene is the facts about one container, with its decisive moments picked out.
type scene struct {
	podScene
	container *reclaim.Container
	tree      processTree
	// stop and kill are those of the kubelet's timer, and nil unless the kernel saw them.
	stop, kill *reclaim.Delivery
	// first is the signal that began the application's stop: its preStop hook's if there was one, and otherwise stop.
	first *reclaim.Delivery
	// stopStart is when signals begin to count as part of the stop. It is zero if nothing began one.
	stopStart      time.Time
	supervisorKill childKill
	exit           *reclaim.Exit
	// asked is the request that began its end, if one came in time to.
	asked *request
}

func (p podScene) sceneOf(container *reclaim.Container) scene {
	s := scene{podScene: p, container: container, tree: buildProcessTree(container), exit: container.Main.Exit}
	if !container.Sandboxed {
		s.kill = findKill(&container.Main)
		s.stop = s.findStop()
	}
	if len(p.requests) > 0 {
		first := &p.requests[0]
		if began := s.beganToEnd(); began.IsZero() || !began.Before(first.earliest()) {
			s.asked = first
		}
	}
	if container.Sandboxed {
		return s
	}
	switch s.first = cmp.Or(s.findHookSignal(), s.stop); {
	case s.asked != nil && container.PreStop:
		s.stopStart = s.asked.earliest()
	case s.first != nil:
		// systemd signals every process, in any order.
		s.stopStart = s.first.At.Add(-teardownTime)
	}
	s.supervisorKill = s.findChildKill(reclaim.SenderContainer)
	if s.kill == nil {
		s.kill = s.findChildKill(reclaim.SenderNode, reclaim.SenderInit).Delivery
	}
	return s
}

// findStop prefers the senders that follow a signal up with SIGKILL, since a
// process may be sent SIGTERM for other reasons and live on.
func (s scene) findStop() *reclaim.Delivery {
	for _, senders := range [][]reclaim.Sender{
		{reclaim.SenderRuntime, reclaim.SenderInit}, {reclaim.SenderNode, reclaim.SenderContainer},
	} {
		stop := firstDelivery(&s.container.Main, func(d reclaim.Delivery) bool {
			return d.Signal != reclaim.SIGKILL && slices.Contains(senders, d.Sender) &&
				(s.kill == nil || d.At.Before(s.kill.At.Time))
		})
		if stop != nil {
			return stop
		}
	}
	return nil
}

func (s scene) beganToEnd() time.Time {
	switch {
	case s.stop != nil && s.stop.Sender != reclaim.SenderContainer:
		return s.stop.At.Time
	case s.kill != nil:
		return s.kill.At.Time
	case s.exit != nil:
		return s.latestExit()
	default:
		return time.Time{}
	}
}

// latestExit allows for the API, which rounds times down to the second.
func (s scene) latestExit() time.Time {
	if s.exit.Source == reclaim.SourceAPI {
		return s.exit.At.Add(time.Second)
	}
	return s.exit.At.Time
}

func (s scene) judge() Container {
	judged := Container{Name: s.container.Name, StopSignal: s.container.StopSignal, Facts: s.container, Evidence: s.evidence()}
	if s.asked != nil {
		judged.AskedAt = s.asked.at
	}
	if s.first != nil {
		judged.SignalledAt = s.first.At
	}
	if kill := cmp.Or(s.supervisorKill.Delivery, s.kill); kill != nil {
		judged.KilledAt = kill.At
	}
	judged.PreStopFailed = s.hasFailedPreStop()
	if s.exit != nil {
		judged.ExitedAt, judged.ExitCode = s.exit.At, &s.exit.Code
	}

	switch ofDrill, rehearsed := s.rehearsed(); {
	case rehearsed:
		judged.Finding = ofDrill
	case s.exit == nil && s.kill == nil:
		judged.Finding = s.unended()
	case !s.kernelSawEnd():
		judged.Finding, judged.Gap = s.unobserved()
	default:
		judged.Finding = s.doubted(s.judgeObservedEnd())
		if s.first != nil {
			gap := secondsBetween(s.first.At.Time, cmp.Or(judged.KilledAt, judged.ExitedAt).Time)
			judged.Gap = &Bounds{Min: gap, Max: gap}
		}
	}
	return judged
}

func (s scene) judgeObservedEnd() Finding {
	switch {
	case s.supervisorKill.Delivery != nil:
		return s.judgeSupervisorKill()
	case s.kill != nil:
		return s.killed()
	default:
		return s.exited()
	}
}

// kernelSawEnd reports whether a signal that is missing from the record was never sent, or would change nothing.
func (s scene) kernelSawEnd() bool {
	if s.container.Sandboxed || (s.kill == nil && (s.exit.Source != reclaim.SourceKernel || s.exit.Signal == reclaim.SIGKILL)) {
		return false
	}
	selfInflicted := []reclaim.Sender{reclaim.SenderOOM, reclaim.SenderContainer, reclaim.SenderSelf}
	return s.stop != nil || (s.kill != nil && slices.Contains(selfInflicted, s.kill.Sender)) || s.tracedUntil(s.beganToEnd())
}

func (s scene) evidence() reclaim.Source {
	switch {
	case s.stop != nil || s.kill != nil:
		return reclaim.SourceKernel
	case s.exit != nil:
		return s.exit.Source
	case s.tracedUntil(s.record.LastSeenAt.Time):
		return reclaim.SourceKernel
	case s.container.StopSignal != 0:
		return reclaim.SourceRuntime
	default:
		return reclaim.SourceAPI
	}
}

// gap is the measured time from the stop signal to the kill or the exit.
func (s scene) gap() float64 {
	switch {
	case s.stop == nil:
		return 0
	case s.kill != nil:
		return secondsBetween(s.stop.At.Time, s.kill.At.Time)
	default:
		return secondsBetween(s.stop.At.Time, s.exit.At.Time)
	}
}

// stopSignal prefers the one that was seen, since systemd sends SIGTERM whatever the container's own is.
func (s scene) stopSignal() reclaim.Signal {
	if s.first != nil {
		return s.first.Signal
	}
	return cmp.Or(s.container.StopSignal, reclaim.SIGTERM)
}

// describeKillTime counts from the application's first signal, which a preStop hook may have sent.
func (s scene) describeKillTime() string {
	text := fmt.Sprintf("%s after %s", span(secondsBetween(s.first.At.Time, s.kill.At.Time)), s.first.Signal)
	if s.first != s.stop {
		text += ", which its preStop hook sent"
	}
	return text
}
