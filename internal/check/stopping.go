package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/lastcall-dev/lastcall/internal/check/whatif"
	"github.com/lastcall-dev/lastcall/internal/kube"
	"github.com/lastcall-dev/lastcall/internal/verdict"
	"github.com/lastcall-dev/lastcall/reclaim"
)

const (
	// spare is the time that a proposed grace period keeps in hand.
	spare = 10 * time.Second
	// leastAfterHook is what the kubelet grants even when the hook has used everything.
	leastAfterHook = 2 * time.Second
	// atOnce is too soon for every proxy to have dropped an endpoint, and endpointLag is long enough.
	atOnce      = time.Second
	endpointLag = 5 * time.Second
)

// sleepActionSince is the release from which a hook needs no sleep program in the image.
var sleepActionSince = version.MajorMinor(1, 30)

// window is the shortest that any of its pods would get.
func (s *subject) window() time.Duration {
	return slices.MinFunc(s.shares, func(a, b share) int { return cmp.Compare(a.Window, b.Window) }).Window
}

func (s *subject) graceOverWindow() *Finding {
	window := s.window()
	if s.grace() <= window {
		return nil
	}
	fits := max(time.Second, window-spare)
	f := &Finding{Name: GraceOverWindow, Severity: Warning, Why: fmt.Sprintf("Its grace period of %s is longer than the window of %s.", span(s.grace()), span(window))}
	if hook := s.sample.Hook; hook != nil && hook.Sleep > 0 && hook.Sleep+leastAfterHook > fits {
		f.Fix = fmt.Sprintf("Shorten the preStop hook, which takes %s, so that the pod stops within %s. Or run it on on-demand nodes.", span(hook.Sleep), span(fits))
		return f
	}
	if needs, killed := whatif.StopTime(s.sample, s.grace()); s.Stop != nil && (killed || needs > fits) {
		f.Fix = fmt.Sprintf("It was seen to need %s. Make it stop within %s, or run it on on-demand nodes.", span(needs), span(fits))
		return f
	}
	f.Fix, f.Commands = fmt.Sprintf("Stop within %s, and set terminationGracePeriodSeconds to that.", span(fits)), s.setGrace(fits)
	return f
}

func (s *subject) graceOverShutdown() *Finding {
	facts := reclaim.Pod{GraceSeconds: kube.GraceSeconds(s.sample.Pod.Pod)}
	if priority := s.sample.Spec.Priority; priority != nil {
		facts.Priority = *priority
	}
	for _, at := range s.shares {
		if at.row.Shutdown != On {
			continue
		}
		group, _ := at.node.Agent.Shutdown.GroupFor(facts.Priority)
		if group.Seconds >= facts.GraceSeconds {
			continue
		}
		f := &Finding{
			Name: GraceOverShutdown, Severity: Warning, Fix: sentenceOf(*verdict.ShutdownFix(at.node.Name, at.node.Agent.Shutdown, facts)),
			Why: fmt.Sprintf("If the OS shuts down before it is evicted, the kubelet cuts its %s of grace to %d s.", span(s.grace()), group.Seconds),
		}
		if needs, _ := whatif.StopTime(s.sample, s.grace()); needs <= seconds(group.Seconds) {
			f.Severity = Note
		}
		return f
	}
	return nil
}

func (s *subject) preStopEatsGrace() *Finding {
	hook := s.sample.Hook
	if hook == nil {
		return nil
	}
	takes, after := hook.Sleep, leastAfterHook
	overran := s.Stop != nil && s.Stop.Killed == verdict.PreStopOverran && s.grace() <= s.Stop.Takes
	switch {
	case overran:
		takes = max(takes, s.grace())
	case s.Stop != nil && s.Stop.Killed == "":
		after = s.Stop.AfterSignal
	}
	if takes == 0 || takes+after <= s.grace() {
		return nil
	}
	f := &Finding{
		Name: PreStopEatsGrace, Severity: Warning,
		Why: fmt.Sprintf("The preStop hook of %s takes %s of a grace period of %s, which leaves too little to stop in.", hook.Container, span(takes), span(s.grace())),
		Fix: fmt.Sprintf("Shorten the hook. A grace period that held it would not fit the window of %s.", span(s.window())),
	}
	if enough := min(takes+after+spare, s.window()); takes+after <= enough {
		f.Fix, f.Commands = fmt.Sprintf("Shorten the hook, or raise terminationGracePeriodSeconds to %d.", wholeSeconds(enough)), s.setGrace(enough)
	}
	return f
}

func (s *subject) stopOverGrace() *Finding {
	_, killed := whatif.StopTime(s.sample, s.grace())
	if !killed || s.Stop == nil || s.deafPID1() != nil || s.preStopEatsGrace() != nil {
		return nil
	}
	f := &Finding{
		Name: StopOverGrace, Severity: Warning, Fix: "Make it stop sooner, or raise terminationGracePeriodSeconds.",
		Why: fmt.Sprintf("It needed %s to stop in %s, and has %s.", span(s.Stop.Takes), s.Stop.Reclaim, span(s.grace())),
	}
	if s.Stop.Killed != "" {
		f.Why = fmt.Sprintf("It was killed at the end of its grace period in %s (%s).", s.Stop.Reclaim, s.Stop.Killed)
		f.Fix, f.Commands = "That report has the fix.", []string{s.Kubectl("lastcall", "report", s.Stop.Reclaim, "-n", s.Namespace)}
	}
	return f
}

func (s *subject) stopsBeforeEndpoints() *Finding {
	hookFailed := s.sample.Hook != nil && s.sample.Hook.Failed
	if s.sample.Service == "" || (s.sample.Hook != nil && !hookFailed) || len(s.sample.Deaf) > 0 || (s.Stop != nil && s.Stop.Takes >= atOnce) {
		return nil
	}
	f := &Finding{
		Name: StopsBeforeEndpoints, Severity: Note, Fix: fmt.Sprintf("Keep it serving for %s with a preStop hook.", span(endpointLag)),
		Why: fmt.Sprintf("It has no preStop hook. If it stops at once, the Service %s still sends it requests.", s.sample.Service),
	}
	if s.Stop != nil {
		f.Severity = Warning
		f.Why = fmt.Sprintf("It stops in %s, while the Service %s still sends it requests.", span(s.Stop.Takes), s.sample.Service)
	}
	if hookFailed {
		f.Why = fmt.Sprintf("The preStop hook of %s failed in %s. %s", s.sample.Hook.Container, s.Stop.Reclaim, f.Why)
		f.Fix = "Repair the hook: check that the image has its program, or that its port answers."
		return f
	}
	hook := &corev1.LifecycleHandler{Sleep: &corev1.SleepAction{Seconds: wholeSeconds(endpointLag)}}
	if kubelet, err := version.ParseGeneric(s.sample.Node.Status.NodeInfo.KubeletVersion); err != nil || !kubelet.AtLeast(sleepActionSince) {
		hook = &corev1.LifecycleHandler{Exec: &corev1.ExecAction{Command: []string{"sleep", fmt.Sprint(wholeSeconds(endpointLag))}}}
		f.Fix += " The image needs a sleep program."
	}
	f.Commands = s.patch(podPatch{
		Containers:   []containerPatch{{s.Main, corev1.Lifecycle{PreStop: hook}}},
		GraceSeconds: wholeSeconds(s.grace() + endpointLag),
	})
	return f
}

func (s *subject) deafPID1() *Finding {
	for _, at := range s.shares {
		for _, pod := range at.pods {
			if len(pod.Deaf) > 0 {
				deaf := pod.Deaf[0]
				why := fmt.Sprintf("Container %s would be killed after %s. %s", deaf.Container, span(s.grace()), deaf.Why)
				return &Finding{Name: DeafPID1, Severity: Warning, Why: why, Fix: sentenceOf(verdict.Fix(deaf.Fix))}
			}
		}
	}
	return nil
}

func (s *subject) badAnnotation() *Finding {
	problems := kube.ChoicesOf(s.sample.Pod.Pod).Problems
	if len(problems) == 0 {
		return nil
	}
	return &Finding{Name: BadAnnotation, Severity: Warning, Why: strings.Join(problems, " "), Fix: "Correct it in the pod's template."}
}
