//go:build lab && long

package e2e

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/lastcall-dev/lastcall/internal/check"
	"github.com/lastcall-dev/lastcall/internal/verdict"
	"github.com/lastcall-dev/lastcall/test/lab"
	"github.com/lastcall-dev/lastcall/test/stage"
)

func TestTheFirstRequestSetsTheTimer(t *testing.T) {
	s := newScene(t, "second")
	node := s.spot(lab.NodeOptions{})
	s.pods(node, 0, stage.App{Name: "web", Grace: 15, Command: stopsIn(time.Hour)}, stage.App{Name: "shot", Grace: 60, Command: stopsIn(time.Hour)})
	s.notice(node)
	s.until(func() error {
		return errors.Join(signalled(s.notes(s.Named("web"))), signalled(s.notes(s.Named("shot"))))
	})
	// The server would turn a longer period into 1 s if that much had passed since the eviction.
	s.kubectl("delete", "pod", "-n", s.Name, s.Named("web"), "--grace-period=1", "--wait=false")
	s.on(node, `pid=$(crictl inspect -o go-template --template '{{.info.pid}}' $(crictl ps -q --label io.kubernetes.pod.name=`+s.Named("shot")+`))
		/bin/kill -KILL $pid`)

	got := s.awaitReport(node, allEnded)
	s.contains(strings.Join(got.expect("web", verdict.GraceExceeded, "").Notes, " "), "A later request asked for 1 s")
	s.contains(got.expect("shot", verdict.GraceTruncated, verdict.NodeProcess).Why, `sent by "kill"`)
}

// A file that sorts after the kubelet's own caps the delay, so the kubelet takes no lock.
func TestAShutdownBudgetThatIsNotInForce(t *testing.T) {
	s := newScene(t, "nolock")
	node := s.spot(lab.NodeOptions{KubeletConfig: shutdownBudget})
	s.on(node, `printf '[Login]\nInhibitDelayMaxSec=5\n' >/etc/systemd/logind.conf.d/zz-upgrades.conf
		mkdir -p /etc/systemd/system.conf.d; printf '[Manager]\nDefaultTimeoutStopSec=4\n' >/etc/systemd/system.conf.d/quick.conf
		systemctl daemon-reload; systemctl kill -s HUP systemd-logind; systemctl restart kubelet`)
	s.pods(node, 0, stage.App{Name: "web", Grace: 60, Command: stopsIn(time.Hour)})
	s.until(func() error {
		if findings := s.forecast(node.Name).Findings; named(findings, check.ShutdownNotWorking) == nil {
			return fmt.Errorf("the check finds only %+v", findings)
		}
		return nil
	})
	s.shutDownNetworkFirst(node)
	s.until(func() error { return signalled(s.notes(s.Named("web"))) })
	node.PowerOff()

	pod := s.awaitReport(node, died).expect("web", verdict.LostWithNode, verdict.HostShutdown)
	s.contains(pod.Why+pod.Fix.Field, "held no inhibitor lock", "InhibitDelayMaxSec")
}
