package verdict

import "github.com/lastcall-dev/lastcall/reclaim"

// BelongsToNode reports whether the pod is meant to end with its node.
func (p Pod) BelongsToNode() bool { return p.Stays.BelongsToNode() }

// IsAllClear reports whether the pod is known to have come to no harm so far, with its PDB honoured.
func (p Pod) IsAllClear() bool {
	return Compare(p.Verdict, Unknown) > 0 && p.Budget.State != BudgetBypassed
}

// HeldUp reports whether the pod is running because its eviction has not been accepted.
func (p Pod) HeldUp() bool {
	return p.Verdict == Running && (p.Cause == DisruptionBudget || p.Cause == EvictionFailed)
}

// OutOfTime reports whether a pod of r is held up, and its grace period no longer fits before the deadline.
func (p Pod) OutOfTime(r *reclaim.Record) bool {
	return p.HeldUp() && r.Notice != nil && r.Notice.Deadline.Sub(r.LastSeenAt.Time).Seconds() < float64(p.GraceSeconds)
}
