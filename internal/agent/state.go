package agent

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lastcall-dev/lastcall/api/v1alpha1"
	"github.com/lastcall-dev/lastcall/imds"
	"github.com/lastcall-dev/lastcall/internal/bell"
	"github.com/lastcall-dev/lastcall/internal/kube"
	"github.com/lastcall-dev/lastcall/reclaim"
)

const (
	policyTimeout = 2 * time.Second
	// lockDelay is ample for a kubelet that has reported its Node to take its lock too.
	lockDelay = 15 * time.Second
)

// nodeState is what goes into the AgentState beside the agent's options and health.
type nodeState struct {
	changed bell.Bell
	// node is replaced at each change to the Node, which a restarted kubelet also makes.
	node atomic.Pointer[nodeVersion]
	// surgeOff is nil until it is known.
	surgeOff atomic.Pointer[string]

	// The rest is for the publisher's goroutine.
	policy    *reclaim.ShutdownPolicy
	policyFor *nodeVersion
	hearing   hearing
}

type nodeVersion struct {
	uid     types.UID
	machine imds.Machine
	seenAt  time.Time
}

func (s *nodeState) setNode(uid types.UID, machine imds.Machine) {
	s.node.Store(&nodeVersion{uid: uid, machine: machine, seenAt: time.Now()})
	s.changed.Ring()
}

func (s *nodeState) setSurgeOff(reason string) {
	s.surgeOff.Store(&reason)
	s.changed.Ring()
}

func (a *agent) publish(ctx context.Context) {
	p := publisher{survey: a.survey, store: a.client.ApplyState, stirred: a.state.changed, health: func(err error) { a.health.set(partState, err) }}
	go a.client.WatchAgentState(ctx, a.opts.node, kube.Handler[*metav1.PartialObjectMetadata]{
		Changed: func(*metav1.PartialObjectMetadata) {},
		Removed: func(*metav1.PartialObjectMetadata) { p.rewrite() },
	})
	p.run(ctx)
}

// survey does nothing while a record is open: the drain has the CPU and the API server to itself.
func (a *agent) survey(ctx context.Context) (*v1alpha1.AgentState, time.Time) {
	node, surgeOff := a.state.node.Load(), a.state.surgeOff.Load()
	problems, known := a.problems()
	if node == nil || surgeOff == nil || !known || a.journal.IsOpen() {
		return nil, time.Time{}
	}
	deaf, again := a.state.hearing.test(a.inventory.Pods(), time.Now())
	again = sooner(again, a.refreshPolicy(ctx, node, problems.Bus == ""))
	return &v1alpha1.AgentState{
		ObjectMeta: kube.OwnedByNode(a.opts.node, node.uid),
		State: v1alpha1.NodeState{
			PodUID: a.opts.podUID, Cloud: node.machine.Cloud, WindowSeconds: int64(a.opts.metadata.Window(node.machine.Cloud).Seconds()),
			Mode: a.opts.mode, Problems: problems, Surge: *surgeOff == "", SurgeOff: *surgeOff, LastResort: a.opts.lastResort,
			Shutdown: a.state.policy, Deaf: deaf,
		},
	}, again
}

// problems is not known while a source has yet to give its first result.
func (a *agent) problems() (problems v1alpha1.Problems, known bool) {
	for source, text := range map[reclaim.Source]*string{
		reclaim.SourceMetadata: &problems.Metadata, reclaim.SourceKernel: &problems.Tracing,
		reclaim.SourceRuntime: &problems.Runtime, reclaim.SourceLogind: &problems.Bus,
	} {
		if err := a.health.problem(part(source)); errors.Is(err, errStarting) {
			return problems, false
		} else if err != nil {
			*text = err.Error()
		}
	}
	return problems, true
}

// refreshPolicy reads the shutdown policy once for each change to the Node, and says when it wants to again.
func (a *agent) refreshPolicy(ctx context.Context, node *nodeVersion, busWorks bool) (again time.Time) {
	s := &a.state
	if !busWorks {
		s.policy, s.policyFor = nil, nil
	}
	if !busWorks || s.policyFor == node {
		return time.Time{}
	}
	ctx, cancel := context.WithTimeout(ctx, policyTimeout)
	defer cancel()
	policy, err := a.logind.Policy(ctx)
	if s.policy = &policy; err != nil {
		s.policy = nil
	}
	doubtful := err != nil || (len(policy.Groups) > 0 && !policy.KubeletLock)
	if again = node.seenAt.Add(lockDelay); doubtful && time.Now().Before(again) {
		return again
	}
	s.policyFor = node
	return time.Time{}
}

// sooner takes a zero time for never.
func sooner(a, b time.Time) time.Time {
	if a.IsZero() || (!b.IsZero() && b.Before(a)) {
		return b
	}
	return a
}
