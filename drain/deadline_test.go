package drain

import (
	"testing"

	"github.com/lastcall-dev/lastcall/internal/kube"
	"github.com/lastcall-dev/lastcall/reclaim"
)

func TestALongGracePeriodDoesNotMakeTheLastMomentNow(t *testing.T) {
	late, mount := podNamed("late", grace(300), annotation(kube.EvictAnnotation, "late")), podNamed("mount", critical, grace(300))
	s := newScript(t, noticeOf(300), false)
	s.expect(0, "evict a, next 150", podNamed("a"), late, mount)
	s.expect(150, "evict late, evict mount", late, mount)
}

func TestAnAssumedDeadlineNeitherCutsNorDelaysNorEndsTheDrain(t *testing.T) {
	notice := noticeOf(30)
	notice.Kind, notice.Assumed = reclaim.KindScaleIn, "a guess"
	database, late := podNamed("db", ownedBy("StatefulSet"), grace(100)), podNamed("late", grace(1), annotation(kube.EvictAnnotation, "late"))
	s := newScript(t, notice, false)
	s.expect(0, "evict db, evict late", database, late).answer(0, reclaim.AnswerFailed)
	if graceSeconds := s.steps[0].GraceSeconds; graceSeconds != 0 {
		t.Errorf("the grace period was cut to %d s", graceSeconds)
	}
	s.expect(3600, "evict db", database)
}

func TestRetriesEndAtTheLongestWindowThatTheCloudAllows(t *testing.T) {
	notice := noticeOf(30)
	notice.Assumed, notice.WindowSeconds, notice.MaxWindowSeconds = "a guess", 30, 150
	s := newScript(t, notice, false)
	s.expect(0, "evict a", podNamed("a")).answer(0, reclaim.AnswerFailed)
	s.expect(149, "evict a", podNamed("a")).answer(149, reclaim.AnswerFailed)
	s.expect(151, "", podNamed("a"))
}
