package agent

import (
	"testing"
	"time"

	"github.com/lastcall-dev/lastcall/reclaim"
)

var epoch = time.Date(2026, 5, 1, 12, 0, 0, 0, time.UTC)

func stated(source reclaim.Source, kind reclaim.NoticeKind, left time.Duration) *reclaim.Notice {
	due := reclaim.At(epoch.Add(left))
	return &reclaim.Notice{Source: source, Kind: kind, SeenAt: reclaim.At(epoch), Deadline: due, StatedTime: due}
}

func assumed(source reclaim.Source, kind reclaim.NoticeKind, left time.Duration) *reclaim.Notice {
	notice := stated(source, kind, left)
	notice.StatedTime, notice.Assumed = reclaim.Time{}, "a guess"
	return notice
}

// tell reports whether the state's notice changed.
func tell(t *reclaimState, source reclaim.Source, notice *reclaim.Notice) bool {
	t.note(source, notice)
	return t.reconsider(epoch)
}

func TestTheSurestNoticeIsActedOn(t *testing.T) {
	var got reclaimState
	rising := []*reclaim.Notice{
		assumed(reclaim.SourceRebalance, reclaim.KindRebalance, time.Second),
		stated(reclaim.SourceMaintenance, reclaim.KindMaintenance, 9*time.Minute),
		assumed(reclaim.SourceCondition, reclaim.KindInstanceExpired, time.Minute),
		stated(spotSource, reclaim.KindSpot, 2*time.Minute),
	}
	for _, notice := range rising {
		if !tell(&got, notice.Source, notice) || got.notice != notice {
			t.Fatalf("after %+v the notice is %+v", notice, got.notice)
		}
	}
	for i := len(rising) - 1; i > 0; i-- {
		if tell(&got, rising[i].Source, nil); got.notice != rising[i-1] || !got.withdrawnAt.IsZero() {
			t.Fatalf("without %+v the notice is %+v", rising[i], got.notice)
		}
	}
	if tell(&got, reclaim.SourceRebalance, nil); got.withdrawnAt.IsZero() {
		t.Error("no source has a notice, and one still stands")
	}
}

func TestOnlyItsOwnSourceWithdrawsAResumedNotice(t *testing.T) {
	resumed := assumed(reclaim.SourceAutoScaling, reclaim.KindScaleIn, time.Minute)
	got := reclaimState{open: true, notice: resumed}
	tell(&got, spotSource, nil)
	tell(&got, reclaim.SourceRebalance, assumed(reclaim.SourceRebalance, reclaim.KindRebalance, time.Second))
	tell(&got, reclaim.SourceAutoScaling, assumed(reclaim.SourceAutoScaling, reclaim.KindScaleIn, 5*time.Minute))
	if got.notice != resumed || !got.withdrawnAt.IsZero() {
		t.Errorf("got %+v", got)
	}
}

func TestNoAllClearWithoutTheSpotItem(t *testing.T) {
	var got reclaimState
	tell(&got, reclaim.SourceCondition, assumed(reclaim.SourceCondition, reclaim.KindInstanceExpired, time.Minute))
	if tell(&got, reclaim.SourceCondition, nil); got.withdrawnAt.IsZero() || got.safe() {
		t.Errorf("got %+v", got)
	}
}

func TestAnOutlivedGuessKeepsTheCordonAndStartsNothing(t *testing.T) {
	for _, notice := range []*reclaim.Notice{
		assumed(spotSource, reclaim.KindSpot, 30*time.Second),
		assumed(reclaim.SourceAutoScaling, reclaim.KindScaleIn, time.Minute),
		stated(reclaim.SourceMaintenance, reclaim.KindMaintenance, time.Minute),
	} {
		var got reclaimState
		tell(&got, notice.Source, notice)
		got.pass(reclaim.EndDeadlinePassed, epoch.Add(time.Hour))
		again := assumed(notice.Source, notice.Kind, 2*time.Hour)
		if tell(&got, notice.Source, again) || !got.looms() {
			t.Errorf("%+v, served again, gave %+v", notice, got)
		}
		if tell(&got, notice.Source, nil); got.looms() || !tell(&got, notice.Source, again) {
			t.Errorf("%+v, withdrawn and served anew, gave %+v", notice, got)
		}
	}
}

func TestAnOutlivedNoticeHidesNoOther(t *testing.T) {
	var got reclaimState
	tell(&got, reclaim.SourceCondition, assumed(reclaim.SourceCondition, reclaim.KindInstanceExpired, time.Minute))
	tell(&got, spotSource, stated(spotSource, reclaim.KindSpot, time.Minute))
	if got.pass(reclaim.EndDeadlinePassed, epoch.Add(time.Hour)); got.reconsider(epoch) {
		t.Errorf("a second word of the same end started another reclaim: %+v", got.notice)
	}
	if later := stated(reclaim.SourceMaintenance, reclaim.KindMaintenance, 2*time.Hour); !tell(&got, later.Source, later) || got.notice != later {
		t.Errorf("got %+v", got.notice)
	}
}
