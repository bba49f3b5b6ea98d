package agent

import (
	"time"

	"github.com/lastcall-dev/lastcall/reclaim"
)

// reclaimState is what the agent knows of the end of its node.
type reclaimState struct {
	// open is set while there is an open record.
	open   bool
	notice *reclaim.Notice
	// withdrawnAt is when the cloud stopped serving the notice.
	withdrawnAt time.Time
	// isSpotPolled is set once the metadata service has been asked, and clear once it has said "no notice".
	isSpotPolled, clear bool
	sources

	shuttingDown bool
	nodeGone     bool
	// calmSince is when the shutdown or the Node's absence ended.
	calmSince time.Time
	trigger   reclaim.Trigger

	// drill is the UID of the node's Drill, whether or not that runs. It is known once drillsListed is set.
	drill        string
	drillsListed bool
	// drilled is set while the latest record is a drill's.
	drilled bool
}

func (t *reclaimState) drilling() bool { return t.notice.IsDrill() }

// stands reports whether there is a notice to act on. One from before a restart waits until its source is heard again.
func (t *reclaimState) stands() bool {
	if t.drilling() {
		return t.drill == t.notice.Drill
	}
	return t.notice != nil && t.isSpotPolled && t.withdrawnAt.IsZero()
}

// safe reports whether a node with no notice may be given back. What a drill took does not wait for a blind poller.
func (t *reclaimState) safe() bool {
	return (t.clear || (t.drilled && t.isSpotPolled)) && !t.shuttingDown
}

// reconsider follows the sources, and reports whether t.notice changed.
func (t *reclaimState) reconsider(now time.Time) bool {
	chosen, known := t.choose(t.notice)
	if !known {
		return false
	}
	changed := t.hear(chosen, now)
	t.clear = t.clear && t.hasHeard(spotSource)
	return changed
}

// hear takes the chosen notice, or nil for none, and reports whether t.notice changed.
func (t *reclaimState) hear(notice *reclaim.Notice, now time.Time) bool {
	withdrawn := !t.withdrawnAt.IsZero()
	t.clear = !t.isLive(notice)
	if t.clear {
		if t.notice != nil && !withdrawn && !t.drilling() {
			t.withdrawnAt = now
		}
		return false
	}
	t.withdrawnAt = time.Time{}
	if t.notice == nil || t.notice.Source != notice.Source || t.notice.Kind != notice.Kind {
		t.notice = notice
		return true
	}
	// A restarted agent hears its notice anew, perhaps with a sliding time, and keeps the first deadline.
	sooner := notice.Deadline.Before(t.notice.Deadline.Add(-2 * time.Second))
	renewed := withdrawn && (notice.StatedTime.IsZero() || !notice.StatedTime.Equal(t.notice.StatedTime.Time))
	if !sooner && !renewed {
		return false
	}
	revised := *notice
	revised.SeenAt = t.notice.SeenAt
	t.notice = &revised
	return true
}

// over says whether, and why, the node has been out of danger for the whole wait.
func (t *reclaimState) over(now time.Time, wait time.Duration) (reclaim.EndReason, bool) {
	switch {
	case t.drilling() && !now.Before(t.notice.Deadline.Time):
		return reclaim.EndDrillOver, true
	case t.drilling():
		return reclaim.EndDrillCancelled, t.drillsListed && t.drill != t.notice.Drill
	case t.shuttingDown || t.nodeGone:
		t.calmSince = now
	}
	if !t.open || now.Sub(t.calmSince) < wait {
		return "", false
	}
	withdrawn := !t.withdrawnAt.IsZero()
	switch {
	case t.notice == nil && t.trigger == reclaim.TriggerNodeDeleted:
		return reclaim.EndNodeRegistered, true
	case t.notice == nil:
		return reclaim.EndShutdownCancelled, true
	case withdrawn && t.notice.Action == reclaim.ActionHibernate:
		return reclaim.EndResumed, now.Sub(t.withdrawnAt) >= wait
	case withdrawn && t.withdrawnAt.Before(t.notice.Deadline.Time):
		return reclaim.EndWithdrawn, now.Sub(t.withdrawnAt) >= wait
	}
	expiry, expires := t.notice.Expiry()
	if withdrawn && (!expires || t.withdrawnAt.Before(expiry)) {
		expiry, expires = t.withdrawnAt, true
	}
	return reclaim.EndDeadlinePassed, expires && min(now.Sub(expiry), now.Sub(t.notice.SeenAt.Time)) >= wait
}

// pass clears the state of a closed record.
func (t *reclaimState) pass(reason reclaim.EndReason, now time.Time) {
	if reason == reclaim.EndDeadlinePassed {
		t.spend(t.notice, now)
		t.clear = true
	}
	t.open, t.notice, t.withdrawnAt = false, nil, time.Time{}
}
