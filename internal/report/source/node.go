package source

import (
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/lastcall-dev/lastcall/api/v1alpha1"
	"github.com/lastcall-dev/lastcall/internal/kube"
	"github.com/lastcall-dev/lastcall/internal/report"
	"github.com/lastcall-dev/lastcall/internal/verdict"
	"github.com/lastcall-dev/lastcall/reclaim"
)

// BuildNodeEvidence takes a nil node for one that does not exist, and a nil lease for one that could not be read.
func BuildNodeEvidence(r *reclaim.Record, node *corev1.Node, lease *coordinationv1.Lease) verdict.NodeEvidence {
	if node == nil || !kube.IsSameBoot(r.Node, node) {
		return verdict.NodeEvidence{State: verdict.NodeDown}
	}
	evidence := verdict.NodeEvidence{State: verdict.NodeNotReady}
	if slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	}) {
		evidence.State = verdict.NodeReady
	}
	if lease != nil && lease.Spec.RenewTime != nil {
		evidence.LeaseRenewedAt, evidence.LeaseInterval = reclaim.At(lease.Spec.RenewTime.Time), kube.GetRenewInterval(lease.Spec.LeaseDurationSeconds)
	}
	return evidence
}

// BuildStoredEvidence returns what the keeper noted when it closed the record.
func BuildStoredEvidence(status v1alpha1.ReclaimStatus) verdict.NodeEvidence {
	evidence := verdict.NodeEvidence{LeaseRenewedAt: status.LeaseRenewedAt}
	if status.Fate == string(verdict.FateDied) {
		evidence.DeclaredDeadAt = status.ClosedAt
	}
	return evidence
}

// buildCase uses the keeper's notes if evidence has no Lease.
func buildCase(object *v1alpha1.Reclaim, evidence verdict.NodeEvidence, now time.Time) report.Case {
	if state := evidence.State; evidence.LeaseRenewedAt.IsZero() {
		evidence = BuildStoredEvidence(object.Status)
		evidence.State = state
	}
	r := &object.Record
	return report.Case{
		Name: object.Name, Record: r, Recoveries: object.Status.Workloads,
		NodeOutcome: verdict.BuildNodeOutcome(r, verdict.DecideFate(r, evidence, now), evidence),
	}
}
