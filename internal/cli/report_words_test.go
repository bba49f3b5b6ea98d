package cli

import (
	"testing"

	"github.com/lastcall-dev/lastcall/reclaim"
)

func TestChainNamesTheSignalThatWasSent(t *testing.T) {
	const sigquit = 3
	s := newStory("node1", lastYear)
	p := s.pod("shop", "nginx", 30)
	s.signal(p, reclaim.SIGTERM, 1)
	p.Containers[0].StopSignal, p.Containers[0].Main.Signals[0].Sender = sigquit, reclaim.SenderInit
	contains(t, reportOn(t, s), "the node's init: sent SIGTERM to 1 pod")
}

func TestAFailedCordonIsSaidInWords(t *testing.T) {
	s := newStory("node1", lastYear)
	s.Cordon, s.Gaps = nil, []reclaim.Gap{{Source: reclaim.SourceCordon, From: s.at(1), Reason: "forbidden"}}
	contains(t, reportOn(t, s), "The Node could not be cordoned from 11:00:01 on: forbidden")
}

func TestADrillThatGaveWayDoesNotSayThatTheNodeSurvived(t *testing.T) {
	s := newStory("node1", lastYear)
	s.Notice.Drill, s.End = "uid", &reclaim.End{At: s.LastSeenAt, Reason: reclaim.EndSuperseded}
	out := reportOn(t, s)
	contains(t, out, "A real reclaim took over.")
	lacks(t, out, "node survived")
}
