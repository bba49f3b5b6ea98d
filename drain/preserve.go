package drain

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lastcall-dev/lastcall/internal/kube"
	"github.com/lastcall-dev/lastcall/reclaim"
)

// FindPreserved returns the pods that an eviction would destroy, with the reason for each: nothing would replace
// the pod, or its Job could fail. A drain leaves them running if Notice.PodsMaySurvive is true.
func FindPreserved(pods []Pod) map[types.UID]reclaim.Stay {
	// Evicted pods count too, since their Job may not have added them to status.failed yet.
	podCountByJob := map[types.UID]int32{}
	for _, pod := range pods {
		if job := pod.GetJobReference(); job != nil && pod.mustLeave() {
			podCountByJob[job.UID]++
		}
	}
	preserved := map[types.UID]reclaim.Stay{}
	for _, pod := range pods {
		switch job := pod.GetJobReference(); {
		case !pod.IsEvictable():
		case kube.OwnerOf(pod.Pod) == reclaim.Owner{}:
			preserved[pod.UID] = reclaim.StayNoOwner
		case job != nil && pod.Job.MayFailOnEviction(pod.Pod, podCountByJob[job.UID]):
			preserved[pod.UID] = reclaim.StayJobWouldFail
		}
	}
	return preserved
}

// IsEvictable reports whether a drain would evict the pod, unless it is preserved.
func (p Pod) IsEvictable() bool { return p.awaitsEviction() && !kube.ChoicesOf(p.Pod).Skip }

// GetJobReference returns the pod's controller if that is a batch/v1 Job, and otherwise nil.
func (p Pod) GetJobReference() *metav1.OwnerReference {
	if owner := metav1.GetControllerOfNoCopy(p); owner != nil && owner.Kind == "Job" && owner.APIVersion == "batch/v1" {
		return owner
	}
	return nil
}
