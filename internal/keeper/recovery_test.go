package keeper

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lastcall-dev/lastcall/api/v1alpha1"
	"github.com/lastcall-dev/lastcall/reclaim"
)

func readyOn(node string, since time.Time) corev1.Pod {
	return corev1.Pod{Spec: corev1.PodSpec{NodeName: node}, Status: corev1.PodStatus{Conditions: []corev1.PodCondition{
		{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.NewTime(since)},
	}}}
}

func (w *world) expectRecovery(want v1alpha1.Recovery) {
	w.t.Helper()
	want.Kind, want.Namespace, want.Name, want.Wanted = "Deployment", "shop", "api", 2
	if diff := cmp.Diff([]v1alpha1.Recovery{want}, w.status().Workloads); diff != "" {
		w.t.Error(diff)
	}
}

func TestRecoveryIsDatedByThePodsAndCountsNoDeadOne(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		opened := w.now()
		w.pods = []corev1.Pod{readyOn("spot", opened.Add(-day)), readyOn("other", opened.Add(-day))}
		w.restart()
		w.write("r", blocked(opened))
		w.pass(90 * time.Second)
		w.expectRecovery(v1alpha1.Recovery{State: v1alpha1.RecoveryWaiting, Ready: 1})

		w.stop()
		w.pods = append(w.pods, readyOn("other", opened.Add(10*time.Minute)), readyOn("other", opened.Add(100*time.Second)))
		w.pass(20 * time.Minute)
		w.restart()
		w.pass(5 * time.Second)
		w.expectRecovery(v1alpha1.Recovery{State: v1alpha1.RecoveryDone, Ready: 3, RecoveredAt: reclaim.At(opened.Add(100 * time.Second)), Seconds: 100})
	})
}

func TestTheKeeperStopsWaiting(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		w.restart()
		w.write("r", blocked(w.now()))
		w.pass(70 * time.Minute)
		w.expectRecovery(v1alpha1.Recovery{State: v1alpha1.RecoveryOverdue})
	})
}

func TestPodsOfANodeThatSurvivedCount(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		w.pods = []corev1.Pod{readyOn("spot", w.now().Add(-day)), readyOn("other", w.now().Add(-day))}
		w.restart()
		record := blocked(w.now())
		record.End = &reclaim.End{At: record.OpenedAt, Reason: reclaim.EndWithdrawn}
		w.live(&record, 3*time.Second)
		w.expectRecovery(v1alpha1.Recovery{State: v1alpha1.RecoveryUnharmed, Ready: 2})
	})
}

func TestACustomStatefulSetIsNotTakenForADeletedBuiltInOne(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.restart()
		record := blocked(w.now())
		for _, pod := range record.Pods {
			pod.Owner = reclaim.Owner{Kind: "StatefulSet", Name: "db", CustomGroup: "apps.kruise.io"}
		}
		w.write("r", record)
		w.pass(5 * time.Minute)
		if status := w.status(); !status.Settled || len(status.Workloads) != 0 {
			t.Errorf("the status is %+v", status)
		}
	})
}
