package keeper

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/lastcall-dev/lastcall/api/v1alpha1"
	"github.com/lastcall-dev/lastcall/internal/kube"
	"github.com/lastcall-dev/lastcall/internal/notify"
	"github.com/lastcall-dev/lastcall/internal/report/source"
	"github.com/lastcall-dev/lastcall/internal/verdict"
	"github.com/lastcall-dev/lastcall/reclaim"
)

// nodeFinding is the fate of an open record's node, with the evidence on which that rests.
type nodeFinding struct {
	fate     verdict.Fate
	evidence verdict.NodeEvidence
}

// findFateOfSilentNode returns nil while the reclaim lasts. The keeper must itself have watched the record stand still,
// since a record's own times also look old after an outage of the API server, or on a node whose clock is wrong.
func (k *keeper) findFateOfSilentNode(ctx context.Context, f *file) *nodeFinding {
	if f.closed() || time.Since(f.changedAt) <= verdict.GetMaxSilence(&f.head) {
		return nil
	}
	evidence, err := k.readNodeEvidence(ctx, &f.head)
	if err != nil {
		k.complain(ctx, "cannot read a Node or its Lease", f.name, err)
	}
	if fate := verdict.DecideFate(&f.head, evidence, k.api.now()); fate != verdict.FateInProgress {
		return &nodeFinding{fate, evidence}
	}
	return nil
}

// readNodeEvidence returns what it could read, even with an error.
func (k *keeper) readNodeEvidence(ctx context.Context, r *reclaim.Record) (verdict.NodeEvidence, error) {
	node, err := k.api.node(ctx, r.Node.Name)
	switch {
	case apierrors.IsNotFound(err):
		return source.BuildNodeEvidence(r, nil, nil), nil
	case err != nil:
		return verdict.NodeEvidence{}, err
	}
	lease, err := k.api.getNodeLease(ctx, r.Node.Name)
	switch {
	case apierrors.IsNotFound(err):
		// A kubelet creates its Lease some seconds after its Node.
		return source.BuildNodeEvidence(r, node, nil), nil
	case err != nil:
		return source.BuildNodeEvidence(r, node, nil), err
	default:
		return source.BuildNodeEvidence(r, node, lease), nil
	}
}

// getFate keeps to an earlier finding only while the agent has written nothing since. found may be nil.
func (f *file) getFate(found *nodeFinding, now time.Time) nodeFinding {
	stored := nodeFinding{verdict.Fate(f.status.Fate), source.BuildStoredEvidence(f.status)}
	switch {
	case f.head.End != nil:
		return nodeFinding{verdict.KnownFate(&f.head), stored.evidence}
	case found != nil:
		return *found
	case f.closed() && f.status.ObservedGeneration == f.generation:
		return stored
	case f.history(now):
		return nodeFinding{fate: verdict.FateDied}
	default:
		return nodeFinding{fate: verdict.FateInProgress}
	}
}

// conclude closes a file, or opens it again.
func (k *keeper) conclude(f *file, judgement verdict.Judgement) {
	status, now := &f.status, k.api.now()
	if judgement.Fate == verdict.FateInProgress {
		if f.closed() {
			k.log.Info("a node that was taken for dead is writing again", slog.String("reclaim", f.name))
		}
		*status = v1alpha1.ReclaimStatus{Announced: status.Announced, Sent: status.Sent}
		return
	}
	if status.Fate != string(judgement.Fate) {
		status.Fate, status.ClosedAt, status.Workloads = string(judgement.Fate), reclaim.At(now), nil
		if f.history(now) {
			status.ClosedAt = f.head.LastSeenAt
		} else {
			status.Workloads, f.nextRecoveryCheck = awaitedIn(judgement), nil
			k.log.Info("closed", slog.String("reclaim", f.name), slog.String("fate", status.Fate), slog.String("outcome", judgement.Outcome))
		}
		status.Settled = false
	}
	status.Settled = status.Settled && status.ObservedGeneration == f.generation
	status.ObservedGeneration, status.Outcome = f.generation, judgement.Outcome
}

// owesEvent is false for a record that the agent closed, since it then posted the Event.
func (f *file) owesEvent(now time.Time) bool {
	return f.closed() && f.head.End == nil && !f.status.Announced && !f.history(now)
}

func (k *keeper) announce(ctx context.Context, f *file) {
	if !f.owesEvent(k.api.now()) {
		return
	}
	kind, reason := corev1.EventTypeNormal, "NodeDied"
	if slices.ContainsFunc(f.news, func(m notify.Message) bool { return m.Severity != notify.Info }) {
		kind = corev1.EventTypeWarning
	}
	if f.status.Fate == string(verdict.FateSurvived) {
		reason = "ReclaimClosed"
	}
	if f.head.Notice.IsDrill() {
		reason = "Drill" + strings.TrimPrefix(reason, "Reclaim")
	}
	message := fmt.Sprintf("%s %s. See: %s", describeSilence(&f.head, f.outcome), f.status.Outcome, reportCommand(f.name))
	if err := k.api.CreateEvent(ctx, kube.NewEvent(f.name, f.head.Node, nil, kind, reason, message)); err != nil {
		k.complain(ctx, "cannot post an Event", f.name, err)
		return
	}
	f.status.Announced = true
}

func (k *keeper) settle(f *file) {
	now := k.api.now()
	f.status.Settled = f.closed() && !f.owesEvent(now) &&
		!slices.ContainsFunc(f.status.Workloads, func(w v1alpha1.Recovery) bool { return w.State == v1alpha1.RecoveryWaiting }) &&
		!slices.ContainsFunc(k.outboxes, func(o *notify.Outbox) bool { return len(f.untold(o, now)) > 0 })
}
