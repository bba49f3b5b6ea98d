package drill

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lastcall-dev/lastcall/drain"
	"github.com/lastcall-dev/lastcall/internal/kube"
	"github.com/lastcall-dev/lastcall/internal/listing"
	"github.com/lastcall-dev/lastcall/reclaim"
)

var jobResource = schema.GroupVersionResource{Group: "batch", Version: "v1", Resource: "jobs"}

// Preview is what a drill would do for good to a node's pods. Each entry begins with NAMESPACE/POD.
type Preview struct {
	// ErasedEmptyDirs has an entry for each pod that is evicted and has emptyDir volumes, with their names.
	ErasedEmptyDirs []string
	// Preserved has an entry for each pod that is left running, with the reason.
	Preserved []string
}

// ReadPreview lists the node's pods and reads their Jobs.
func (c *Client) ReadPreview(ctx context.Context, node string) (preview Preview, err error) {
	var pods []drain.Pod
	query := listing.Query{Resource: corev1.SchemeGroupVersion.WithResource("pods"), Fields: "spec.nodeName=" + node}
	if err := c.reader.Each(ctx, query, func(pod *corev1.Pod) { pods = append(pods, drain.Pod{Pod: pod}) }); err != nil {
		return preview, err
	}
	for i, pod := range pods {
		if reference := pod.GetJobReference(); reference != nil && pod.IsEvictable() {
			if pods[i].Job, err = c.reader.Get[kube.Job](ctx, listing.Query{Resource: jobResource, Namespace: pod.Namespace}, reference.Name); err != nil {
				return preview, err
			}
		}
	}
	preserved := drain.FindPreserved(pods)
	for _, pod := range pods {
		name := pod.Namespace + "/" + pod.Name
		switch emptyDirs := listEmptyDirs(pod.Pod); {
		case preserved[pod.UID] == reclaim.StayNoOwner:
			preview.Preserved = append(preview.Preserved, name+": nothing would replace it")
		case preserved[pod.UID] == reclaim.StayJobWouldFail:
			preview.Preserved = append(preview.Preserved, name+": its Job could fail")
		case pod.IsEvictable() && len(emptyDirs) > 0:
			preview.ErasedEmptyDirs = append(preview.ErasedEmptyDirs, fmt.Sprintf("%s: %s", name, strings.Join(emptyDirs, ", ")))
		}
	}
	return preview, nil
}

func listEmptyDirs(pod *corev1.Pod) (names []string) {
	for _, volume := range pod.Spec.Volumes {
		if volume.EmptyDir != nil {
			names = append(names, volume.Name)
		}
	}
	return names
}
