package verdict

import (
	"fmt"

	"github.com/lastcall-dev/lastcall/reclaim"
)

// criticalSeconds is the time that a proposed shutdown budget keeps for critical pods, this agent among them.
const criticalSeconds = 15

func (p podScene) workload() string {
	if owner := p.pod.Owner; owner.Kind != "" && !p.isStatic() {
		return fmt.Sprintf("%s %s/%s", owner.Kind, p.pod.Namespace, owner.Name)
	}
	return fmt.Sprintf("Pod %s/%s", p.pod.Namespace, p.pod.Name)
}

func (p podScene) specPath() string {
	if p.pod.Owner.Kind == "" || p.isStatic() {
		return "spec."
	}
	return "spec.template.spec."
}

func (p podScene) isStatic() bool { return p.pod.Stays == reclaim.StayMirror }

func (p podScene) kubeletObject() string {
	return "the kubelet configuration of " + p.record.Node.Name + "'s pool"
}

func (p podScene) graceFix(proposed string) *Fix {
	return &Fix{p.workload(), p.specPath() + "terminationGracePeriodSeconds", fmt.Sprint(p.pod.GraceSeconds), proposed}
}

func (p podScene) longerGraceFix(seconds int64) *Fix {
	return p.graceFix(fmt.Sprintf("%d, or stop sooner", seconds))
}

// doubleGraceFix is for an application that was killed, so that nothing shows how long it needs.
func (p podScene) doubleGraceFix() *Fix {
	return p.longerGraceFix(2 * max(p.pod.GraceSeconds, floorSeconds))
}

// windowFix is for a pod that needs longer than the machine had. No setting moves the cloud's deadline.
func (p podScene) windowFix(had int64) *Fix {
	return p.graceFix(fmt.Sprintf("%d and stop within it, or run on a node that is not spot", max(1, had)))
}

func (s scene) containerFix(field, value, proposed string) *Fix {
	list := "containers"
	if s.container.Sidecar {
		list = "initContainers"
	}
	return &Fix{s.workload(), fmt.Sprintf("%s%s[%s].%s", s.specPath(), list, s.container.Name, field), value, proposed}
}

func (s scene) imageFix(field, value, proposed string) *Fix {
	return &Fix{fmt.Sprintf("the image of container %s in %s", s.container.Name, s.workload()), field, value, proposed}
}

func (p podScene) nodeDeletedFix() *Fix {
	return &Fix{"the client that deleted Node " + p.record.Node.Name, "its steps", "delete the Node", "drain, wait for the pods, then delete the Node"}
}

func (p podScene) kubeletBudgetFix() *Fix {
	policy, grace := p.record.Shutdown, p.pod.GraceSeconds
	group, known := policy.GroupFor(p.pod.Priority)
	fix := &Fix{p.kubeletObject(), "shutdownGracePeriod", "not readable", fmt.Sprintf("%ds", grace+criticalSeconds)}
	switch {
	case !known:
	case policy.ByPriority:
		fix.Field = fmt.Sprintf("shutdownGracePeriodByPodPriority[priority=%d].shutdownGracePeriodSeconds", group.Priority)
		fix.Value, fix.Proposed = fmt.Sprint(group.Seconds), fmt.Sprint(grace)
	case group.Priority >= reclaim.CriticalPriority:
		fix.Field = "shutdownGracePeriodCriticalPods"
		// It is a share of shutdownGracePeriod, and a kubelet does not start if it is the larger.
		fix.Value = fmt.Sprintf("%ds", group.Seconds)
		fix.Proposed = fmt.Sprintf("%ds, with shutdownGracePeriod %ds", grace, policy.TotalSeconds()-group.Seconds+grace)
	default:
		total := policy.TotalSeconds()
		fix.Value, fix.Proposed = fmt.Sprintf("%ds", total), fmt.Sprintf("%ds", total-group.Seconds+grace)
	}
	return fix
}

func (p podScene) hostShutdownFix() *Fix {
	policy := p.record.Shutdown
	switch {
	case policy == nil || policy.KubeletLock || !policy.ConfigRead:
		return p.kubeletBudgetFix()
	case len(policy.Groups) == 0:
		return &Fix{
			p.kubeletObject(), "shutdownGracePeriod", "0s",
			fmt.Sprintf("%ds, with shutdownGracePeriodCriticalPods %ds", p.pod.GraceSeconds+criticalSeconds, criticalSeconds),
		}
	case policy.MaxDelaySeconds < policy.TotalSeconds():
		return &Fix{
			"logind.conf.d on " + p.record.Node.Name, "InhibitDelayMaxSec", fmt.Sprint(policy.MaxDelaySeconds),
			fmt.Sprintf("%d, in the file that sorts last", policy.TotalSeconds()),
		}
	default:
		return &Fix{"kubelet.service on " + p.record.Node.Name, "its inhibitor lock", "none", "held: start it after systemd-logind and dbus"}
	}
}
