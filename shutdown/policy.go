package shutdown

import (
	"context"
	"slices"
	"strings"

	"github.com/lastcall-dev/lastcall/reclaim"
)

// Policy reads what the node would do to its pods in a shutdown that began now. It does not need Run.
// The error is logind's, and comes with what the kubelet's configuration gave. A configuration
// that cannot be read, as where the kubelet is part of another program, leaves ConfigRead false.
func (m *Monitor) Policy(ctx context.Context) (reclaim.ShutdownPolicy, error) {
	var policy reclaim.ShutdownPolicy
	if settings, err := readKubelet(m.proc); err == nil {
		policy.ConfigRead = true
		policy.Groups, policy.ByPriority = settings.groups()
	}

	bus, err := connect(ctx, m.socket)
	if err != nil {
		return policy, err
	}
	defer bus.close()
	locks, err := bus.inhibitors(ctx)
	if err != nil {
		return policy, err
	}
	policy.KubeletLock = slices.ContainsFunc(locks, func(lock inhibitor) bool {
		return lock.Who == "kubelet" && lock.Mode == "delay" && slices.Contains(strings.Split(lock.What, ":"), "shutdown")
	})
	microseconds, err := bus.property[uint64](ctx, "InhibitDelayMaxUSec")
	policy.MaxDelaySeconds = int64(microseconds / 1e6)
	return policy, err
}
