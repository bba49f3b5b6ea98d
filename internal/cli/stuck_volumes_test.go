package cli

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// storage is the volume "pv" under the policy Delete, its claim shop/data, and a pod that uses that.
type storage struct {
	volume corev1.PersistentVolume
	claim  corev1.PersistentVolumeClaim
	pod    corev1.Pod
	// forbidden names a resource.
	forbidden string
}

func newStorage() *storage {
	s := &storage{}
	s.volume.Name, s.volume.Status.Phase = "pv", corev1.VolumeBound
	s.volume.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: "disk.example.com", VolumeHandle: "vol-1"}
	s.volume.Spec.PersistentVolumeReclaimPolicy = corev1.PersistentVolumeReclaimDelete
	s.volume.Spec.ClaimRef = &corev1.ObjectReference{Namespace: "shop", Name: "data"}
	s.claim.Namespace, s.claim.Name, s.claim.Spec.VolumeName = "shop", "data", "pv"
	s.pod.ObjectMeta = metav1.ObjectMeta{Namespace: "shop", Name: "db-0", OwnerReferences: controlledBy("StatefulSet", "db")}
	s.pod.Spec = corev1.PodSpec{NodeName: "node1", Volumes: mountingClaim("data")}
	return s
}

func mountingClaim(name string) []corev1.Volume {
	return []corev1.Volume{{Name: name, PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name}}}
}

func deleteHeldBy(meta *metav1.ObjectMeta, finalizer string) {
	meta.DeletionTimestamp, meta.Finalizers = &metav1.Time{Time: lastYear}, []string{finalizer}
}

func (s *storage) stuck(t *testing.T, args ...string) string {
	t.Helper()
	lists := map[string]func(string) []byte{
		"nodes": listOf([]*corev1.Node{readyNode("node1")}), "pods": listOf([]*corev1.Pod{&s.pod}),
		"persistentvolumes": listOf([]*corev1.PersistentVolume{&s.volume}), "persistentvolumeclaims": listOf([]*corev1.PersistentVolumeClaim{&s.claim}),
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		// A failed write shows as a failed command.
		switch kind := path.Base(r.URL.Path); {
		case kind == s.forbidden:
			w.WriteHeader(http.StatusForbidden)
		case lists[kind] != nil:
			_, _ = w.Write(lists[kind](""))
		case kind == "apis":
			_ = json.NewEncoder(w).Encode(metav1.APIGroupList{})
		default:
			w.WriteHeader(http.StatusNotFound)
		}
	}))
	defer server.Close()
	return strings.Join(strings.Fields(run(t, "", append([]string{"stuck", "-A", "--server", server.URL}, args...)...).ok(t)), " ")
}

func TestStuckSaysWhenFreeingAClaimDestroysItsData(t *testing.T) {
	s := newStorage()
	deleteHeldBy(&s.claim.ObjectMeta, "kubernetes.io/pvc-protection")
	before, _, found := strings.Cut(s.stuck(t), "kubectl delete pod/db-0")
	if contains(t, before, "the policy Delete destroys disk vol-1", "kubectl patch pv/pv", `"Retain"`, "a new, empty one"); !found {
		t.Errorf("the pod's deletion is not offered: %s", before)
	}

	s.forbidden = "persistentvolumes"
	contains(t, s.stuck(t), "If its volume's policy is Delete, the data goes with it")

	s.forbidden = ""
	deleteHeldBy(&s.claim.ObjectMeta, "example.com/backup")
	contains(t, s.stuck(t), "the data would be destroyed")

	s.volume.Spec.PersistentVolumeReclaimPolicy = corev1.PersistentVolumeReclaimRetain
	for _, finalizer := range []string{"kubernetes.io/pvc-protection", "example.com/backup"} {
		deleteHeldBy(&s.claim.ObjectMeta, finalizer)
		lacks(t, s.stuck(t), "destroy", "pv/pv")
	}
}

func TestStuckExpectsNoRetainedDiskToBeDeleted(t *testing.T) {
	s := newStorage()
	s.volume.Status.Phase, s.volume.Spec.PersistentVolumeReclaimPolicy = corev1.VolumeReleased, corev1.PersistentVolumeReclaimRetain
	deleteHeldBy(&s.volume.ObjectMeta, "external-provisioner.volume.kubernetes.io/finalizer")
	out := s.stuck(t)
	contains(t, out, "PersistentVolume pv Stuck", "has only to remove its finalizer", "provisioner of disk.example.com")
	lacks(t, out, "has yet to delete", "Keep the disk")
}

// Older clusters do not record when a volume was released.
func TestAVolumeOfUnknownAgeIsNotCalledStuck(t *testing.T) {
	s := newStorage()
	s.volume.Status.Phase = corev1.VolumeReleased
	contains(t, s.stuck(t), "PersistentVolume pv Unknown", "does not record since when")
	s.volume.Status.LastPhaseTransitionTime = &metav1.Time{Time: lastYear}
	contains(t, s.stuck(t), "PersistentVolume pv Stuck")
}

// The condition lags behind the pods, and keeps its last value if the feature is turned off.
func TestStuckDoesNotDenyAnUnusedConditionThatIsFalse(t *testing.T) {
	s := newStorage()
	s.pod.Spec.Volumes = nil
	s.claim.Status.Conditions = []corev1.PersistentVolumeClaimCondition{{Type: corev1.PersistentVolumeClaimUnused, Status: corev1.ConditionFalse}}
	out := s.stuck(t, "--idle", "30d")
	contains(t, out, "shop/data", "missing or still False")
	lacks(t, out, "no Unused condition")
}
