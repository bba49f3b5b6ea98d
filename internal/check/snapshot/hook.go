package snapshot

import (
	"regexp"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Hook is a container's preStop hook.
type Hook struct {
	Container string
	// Sleep is the least that it takes, as far as its spec shows.
	Sleep time.Duration
	// Failed is set if it failed in the workload's latest stop, and the pod is of the same revision. Sleep is then zero.
	Failed bool
}

var sleepCommand = regexp.MustCompile(`(?:^|[\s;&|/(])sleep\s+(\d{1,6}(?:\.\d+)?)([smh]?)(?:$|[\s;&|)])`)

func longestHook(spec *corev1.PodSpec) (longest *Hook) {
	for i := range spec.Containers {
		container := &spec.Containers[i]
		if container.Lifecycle == nil || container.Lifecycle.PreStop == nil {
			continue
		}
		if sleep := sleepOf(container.Lifecycle.PreStop); longest == nil || sleep > longest.Sleep {
			longest = &Hook{Container: container.Name, Sleep: sleep}
		}
	}
	return longest
}

func sleepOf(hook *corev1.LifecycleHandler) (total time.Duration) {
	if hook.Sleep != nil {
		return time.Duration(hook.Sleep.Seconds) * time.Second
	}
	if hook.Exec == nil {
		return 0
	}
	for _, match := range sleepCommand.FindAllStringSubmatch(strings.Join(hook.Exec.Command, " "), -1) {
		if match[2] == "" {
			match[2] = "s"
		}
		sleep, _ := time.ParseDuration(match[1] + match[2]) // The pattern admits only durations.
		total += sleep
	}
	return total
}
