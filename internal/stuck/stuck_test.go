package stuck

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lastcall-dev/lastcall/api/v1alpha1"
	"github.com/lastcall-dev/lastcall/internal/kube"
	"github.com/lastcall-dev/lastcall/internal/listing"
	"github.com/lastcall-dev/lastcall/reclaim"
)

var now = time.Date(2025, 3, 4, 11, 0, 0, 0, time.UTC)

func ago(d time.Duration) metav1.Time { return metav1.NewTime(now.Add(-d)) }

// named is deleted an hour ago if it has finalizers. Its name is its UID.
func named(namespace, name string, finalizers ...string) metav1.ObjectMeta {
	meta := metav1.ObjectMeta{Namespace: namespace, Name: name, UID: types.UID(name), CreationTimestamp: ago(24 * time.Hour), Finalizers: finalizers}
	if len(finalizers) > 0 {
		meta.DeletionTimestamp = new(ago(time.Hour))
	}
	return meta
}

func owned(meta metav1.ObjectMeta, owner string, blocking bool) *metav1.ObjectMeta {
	meta.OwnerReferences = append(meta.OwnerReferences, metav1.OwnerReference{UID: types.UID(owner), BlockOwnerDeletion: &blocking})
	return &meta
}

// world has the nodes "up" and "down", and the volume "pv" bound to the claim "data".
type world struct{ *Snapshot }

func newWorld(claimFinalizers ...string) world {
	w := world{NewSnapshot()}
	w.AllKinds = true
	for name, ready := range map[string]corev1.ConditionStatus{"up": corev1.ConditionTrue, "down": corev1.ConditionUnknown} {
		conditions := []corev1.NodeCondition{{Type: corev1.NodeReady, Status: ready, LastTransitionTime: ago(time.Hour)}}
		w.AddNode(&corev1.Node{ObjectMeta: named("", name), Status: corev1.NodeStatus{Conditions: conditions}})
	}
	w.AddClaim(&corev1.PersistentVolumeClaim{ObjectMeta: named("shop", "data", claimFinalizers...), Spec: corev1.PersistentVolumeClaimSpec{VolumeName: "pv"}})
	w.AddVolume(&corev1.PersistentVolume{ObjectMeta: named("", "pv"), Spec: corev1.PersistentVolumeSpec{ClaimRef: &corev1.ObjectReference{Namespace: "shop", Name: "data"}}})
	return w
}

type edit func(*corev1.Pod)

func (w world) pod(name, node string, edits ...edit) {
	p := &corev1.Pod{ObjectMeta: named("shop", name), Spec: corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{Name: "main"}}}}
	p.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "main", State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}}}
	for _, change := range edits {
		change(p)
	}
	w.AddPod(p)
}

func (w world) attach(node string) {
	w.AddAttachment(&storagev1.VolumeAttachment{ObjectMeta: named("", "va"), Spec: storagev1.VolumeAttachmentSpec{
		NodeName: node, Source: storagev1.VolumeAttachmentSource{PersistentVolumeName: new("pv")},
	}})
}

func (w world) forbid(k Kind) {
	w.Unseen = append(w.Unseen, &listing.Unseen{Resource: k.Ref("", "").Resource, Reason: listing.Forbidden})
}

func deleted(since time.Duration) edit {
	return func(p *corev1.Pod) {
		p.DeletionTimestamp, p.DeletionGracePeriodSeconds = new(ago(since-30*time.Second)), new(int64(30))
	}
}

func mounts(p *corev1.Pod) {
	p.Spec.Volumes = []corev1.Volume{{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}}}
}

func in(phase corev1.PodPhase) edit { return func(p *corev1.Pod) { p.Status.Phase = phase } }

func released(p *corev1.Pod) { p.Annotations = map[string]string{kube.ReleasedAnnotation: "abc"} }

func outline(links []*Link) string {
	var parts []string
	for _, l := range links {
		part := l.Object.Name
		for _, h := range l.Holds {
			part += fmt.Sprintf(" %s/%s", h.State, h.Cause)
			if len(h.WaitsFor) > 0 {
				part = fmt.Sprintf("%s (%s)", part, outline(h.WaitsFor))
			}
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, ", ")
}

func TestChains(t *testing.T) {
	widgets := kind("Widget", "example.com", "widgets")
	for name, c := range map[string]struct {
		make func(world)
		want string
	}{
		"healthy":        {func(w world) { w.pod("a", "up", mounts); w.attach("up") }, ""},
		"just past due":  {func(w world) { w.pod("a", "up", deleted(40*time.Second)) }, "a Waiting/KillPending"},
		"never killed":   {func(w world) { w.pod("a", "up", deleted(time.Hour)) }, "a Stuck/KillPending"},
		"node not seen":  {func(w world) { w.pod("a", "other", deleted(time.Hour)); w.forbid(Nodes) }, "a Unknown/KillPending"},
		"node not asked": {func(w world) { w.pod("a", "other"); w.OnlyNode = "up" }, ""},
		"one dead node": {
			func(w world) {
				w.pod("a", "down", deleted(time.Hour))
				w.pod("b", "down")
				w.pod("done", "down", in(corev1.PodSucceeded))
			},
			"a Stuck/KubeletGone (down Stuck/NodeDown), b Stuck/KubeletGone (down)",
		},
		"attached to a dead node": {
			func(w world) { w.attach("down"); w.pod("new", "up", mounts, in(corev1.PodPending)) },
			"new Stuck/VolumeAttached (va Stuck/VolumeAttached (down Stuck/NodeDown))",
		},
		"attached to a deleted node": {func(w world) { w.attach("gone") }, "va Waiting/VolumeAttached"},
		"surged":                     {func(w world) { w.pod("a", "up", released) }, "a Leftover/Surged"},
		"a Job's orphan on Kubernetes 1.25": {func(w world) {
			w.pod("a", "up", func(p *corev1.Pod) { p.GenerateName, p.Labels = "a-", map[string]string{"job-name": "a"} })
		}, "a Leftover/Orphaned"},
		"surged in an open reclaim": {func(w world) {
			w.pod("a", "up", released)
			w.AddReclaim(&v1alpha1.Reclaim{Record: reclaim.Record{Node: reclaim.Node{Name: "up"}}})
		}, "a Waiting/Surged"},
		"surged, reclaims not seen": {func(w world) { w.pod("a", "up", released); w.forbid(Kind{Resource: v1alpha1.Reclaims}) }, "a Unknown/Surged"},
		"only blocking dependents": {func(w world) {
			w.Add(widgets, new(named("shop", "top", metav1.FinalizerDeleteDependents)))
			w.Add(widgets, owned(named("shop", "blocks", "x/y"), "top", true))
			w.Add(widgets, owned(named("shop", "free"), "top", false))
		}, "top Stuck/Dependents (blocks Stuck/Finalizer)"},
		"a cycle": {func(w world) {
			w.Add(widgets, owned(named("shop", "a", metav1.FinalizerDeleteDependents), "b", true))
			w.Add(widgets, owned(named("shop", "b", metav1.FinalizerDeleteDependents), "a", true))
		}, "a Stuck/Dependents (b Stuck/Dependents (a Stuck/Cycle))"},
	} {
		w := newWorld()
		c.make(w)
		if got := outline(w.Answer(Question{}, now).Findings); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
		if got := outline(w.Answer(Question{Namespace: "other"}, now).Findings); got != "" {
			t.Errorf("%s: another namespace has %s", name, got)
		}
	}
}

func TestOnlyScheduledPodsHoldAClaim(t *testing.T) {
	w := newWorld(claimProtection)
	w.pod("failed", "up", mounts, in(corev1.PodFailed))
	w.pod("unscheduled", "", mounts, in(corev1.PodPending))
	if got := outline(w.Answer(Question{}, now).Findings); got != "data Stuck/ClaimInUse (failed Stuck/UsesClaim)" {
		t.Error(got)
	}
}

func TestAReclaimIsNotBlamedForLaterTroubles(t *testing.T) {
	w := newWorld()
	w.pod("early", "up", deleted(3*time.Hour))
	w.pod("late", "up", deleted(time.Hour))
	w.pod("abandoned", "down")
	for node, want := range map[string]string{"up": "early Stuck/KillPending", "down": ""} {
		if got := outline(w.Answer(Question{Object: Nodes.Ref("", node), Until: now.Add(-2 * time.Hour)}, now).Findings); got != want {
			t.Errorf("%s has %q; want %q", node, got, want)
		}
	}
}

func TestIdleNeedsProofThatNoPodUsesTheClaim(t *testing.T) {
	for name, c := range map[string]struct {
		make func(world)
		idle int
	}{
		"a finished pod":     {func(w world) { w.pod("a", "up", mounts, in(corev1.PodSucceeded)) }, 1},
		"an unscheduled pod": {func(w world) { w.pod("a", "", mounts, in(corev1.PodPending)) }, 0},
		"pods not seen":      {func(w world) { w.forbid(Pods) }, 0},
	} {
		w := newWorld()
		c.make(w)
		if got := w.Answer(Question{Idle: time.Hour}, now).Idle; len(got) != c.idle {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

func TestTheStepOfEachContainer(t *testing.T) {
	s := stopping{running: []container{{name: "a", preStop: &corev1.LifecycleHandler{Exec: &corev1.ExecAction{}}}, {name: "b", sidecar: true}}}
	if got := s.steps(time.Second); !strings.Contains(got, "a is in its preStop hook, or past it") || !strings.Contains(got, "b is a sidecar, and waits") {
		t.Error(got)
	}
	s.running = s.running[1:]
	if got := s.steps(time.Second); got != "Container b has had its stop signal." {
		t.Error(got)
	}
}
