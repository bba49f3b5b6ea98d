package drill

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/lastcall-dev/lastcall/api/v1alpha1"
	"github.com/lastcall-dev/lastcall/internal/kube"
	"github.com/lastcall-dev/lastcall/internal/listing"
	"github.com/lastcall-dev/lastcall/internal/report"
	"github.com/lastcall-dev/lastcall/internal/verdict"
)

const (
	// usualWindow is for a node whose cloud is not known.
	usualWindow = 2 * time.Minute
	pollEvery   = 250 * time.Millisecond
	// returnLimit is ample for an agent that is alive to uncordon its node.
	returnLimit = 15 * time.Second
)

// Node reads the node to be drilled.
func (c *Client) Node(ctx context.Context, name string) (*corev1.Node, error) {
	node, err := c.get[corev1.Node](ctx, listing.Query{Resource: corev1.SchemeGroupVersion.WithResource("nodes")}, name)
	if err == nil && node == nil {
		err = fmt.Errorf("there is no node %q: `kubectl get nodes` lists them", name)
	}
	return node, err
}

// Window is the warning that the node's cloud gives, as far as can be told.
func (c *Client) Window(ctx context.Context, node string) time.Duration {
	agent, _ := c.get[v1alpha1.AgentState](ctx, listing.Query{Resource: v1alpha1.AgentStates}, node)
	if agent == nil || agent.State.WindowSeconds == 0 {
		return usualWindow
	}
	return time.Duration(agent.State.WindowSeconds) * time.Second
}

// Vacant fails if the node is being reclaimed or drilled. It returns the Drill that a killed plugin left, if any.
func (c *Client) Vacant(ctx context.Context, node string) (*v1alpha1.Drill, error) {
	drill, err := c.get[v1alpha1.Drill](ctx, listing.Query{Resource: v1alpha1.Drills}, node)
	if err != nil {
		return nil, err
	}
	latest, err := c.latest(ctx, node, 1)
	switch open := len(latest) > 0 && latest[0].Fate == verdict.FateInProgress; {
	case err != nil:
		return nil, err
	case open && !latest[0].Record.Notice.IsDrill():
		return nil, fmt.Errorf("%s is really being reclaimed: follow it with `kubectl lastcall report %[1]s --watch`", node)
	case open, drill != nil && recordOf(drill, latest) == "" && time.Since(drill.CreationTimestamp.Time) < v1alpha1.DrillShelfLife:
		return nil, errTaken(node)
	default:
		return drill, nil
	}
}

// AwaitRecord returns the name of the Reclaim in which the agent records the drill.
func (c *Client) AwaitRecord(ctx context.Context, drill *v1alpha1.Drill) (name string, err error) {
	trouble := fmt.Errorf("is its agent running? `kubectl lastcall check %s` tells, and the agent's log says why it refuses a Drill", drill.Name)
	err = wait.PollUntilContextTimeout(ctx, pollEvery, v1alpha1.DrillShelfLife, true, func(ctx context.Context) (bool, error) {
		// A real record may have followed it already.
		latest, err := c.latest(ctx, drill.Name, 2)
		if err != nil && ctx.Err() == nil {
			trouble = err
		}
		name = recordOf(drill, latest)
		return name != "", nil
	})
	if err != nil {
		return "", fmt.Errorf("no drill was seen to start on %s: %w", drill.Name, trouble)
	}
	return name, nil
}

// AwaitReturn waits until the agent has lifted its cordon and its marks, and reports whether someone else's cordon remains.
func (c *Client) AwaitReturn(ctx context.Context, name string) (cordoned bool, err error) {
	err = wait.PollUntilContextTimeout(ctx, pollEvery, returnLimit, true, func(ctx context.Context) (bool, error) {
		node, err := c.Node(ctx, name)
		if err != nil {
			return false, err
		}
		cordon := kube.CordonOf(node)
		cordoned = cordon != nil
		return (!cordoned || !cordon.Own) && kube.Marks{}.ShownBy(node), nil
	})
	if wait.Interrupted(err) {
		err = fmt.Errorf("%s is still cordoned or tainted: its agent gives it back when it can, or run `kubectl uncordon %[1]s`", name)
	}
	return cordoned, err
}

func (c *Client) latest(ctx context.Context, node string, count int) ([]report.Case, error) {
	index, err := c.Records.Index(ctx)
	if err != nil {
		return nil, err
	}
	index = index.Named(node)
	return c.Records.Load(ctx, index[:min(len(index), count)])
}

func recordOf(drill *v1alpha1.Drill, cases []report.Case) string {
	for _, c := range cases {
		if notice := c.Record.Notice; notice != nil && notice.Drill == string(drill.UID) {
			return c.Name
		}
	}
	return ""
}
