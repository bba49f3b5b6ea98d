package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/lastcall-dev/lastcall/internal/listing"
	"github.com/lastcall-dev/lastcall/internal/report"
	"github.com/lastcall-dev/lastcall/internal/report/source"
	"github.com/lastcall-dev/lastcall/internal/stuck"
	"github.com/lastcall-dev/lastcall/internal/stuck/survey"
	"github.com/lastcall-dev/lastcall/internal/verdict"
)

// aftermathTimeout is the most that a slow cluster adds to a report.
const aftermathTimeout = 1500 * time.Millisecond

// conclude prints a report, with what its reclaim left stuck if a cluster can tell.
func (c *reportCommand) conclude(ctx context.Context, from source.Source, r *report.Report) error {
	if cluster, live := from.(source.Cluster); live && r.Fate != verdict.FateInProgress {
		r.Stuck = c.aftermath(ctx, cluster.Client, r)
	}
	return c.printer(c.streams.Out).Report(r)
}

func (c *reportCommand) aftermath(ctx context.Context, client *listing.Client, r *report.Report) *report.Aftermath {
	ctx, cancel := context.WithTimeout(ctx, aftermathTimeout)
	defer cancel()
	q := stuck.Question{
		Object: stuck.Nodes.Ref("", r.Machine.Name), Namespace: c.filter.Namespace,
		Until: r.NodeLastAliveAt.Add(2 * verdict.UnreachableDelay), Target: targetOf(c.kube),
	}
	if r.Fate == verdict.FateSurvived {
		q.Until = r.NodeLastAliveAt.Time
	} else if r.End == nil && (!r.AgentAbsent || r.NodeLastAliveAt.After(r.LastSeenAt.Time)) {
		q.DeadNode = &stuck.DeadNode{UID: r.Machine.UID, BootID: r.Machine.BootID, LastAliveAt: r.NodeLastAliveAt.Time}
	}
	snapshot, err := survey.ReadNode(ctx, client, q)
	if ctx.Err() != nil {
		err = fmt.Errorf("the cluster took over %s", aftermathTimeout)
	}
	if err != nil {
		return &report.Aftermath{Unchecked: fmt.Sprintf("Not checked, as %s. Run: %s", err, q.Kubectl("lastcall", "stuck", "node/"+r.Machine.Name))}
	}
	return &report.Aftermath{Answer: snapshot.Answer(q, time.Now())}
}
