package snapshot

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lastcall-dev/lastcall/drain"
	"github.com/lastcall-dev/lastcall/internal/kube"
	"github.com/lastcall-dev/lastcall/reclaim"
)

// slimMeta drops the labels too, since only those of pods and nodes are ever selected.
func slimMeta(meta *metav1.ObjectMeta) metav1.ObjectMeta {
	slim := metav1.ObjectMeta{
		Namespace: meta.Namespace, Name: meta.Name, UID: meta.UID, OwnerReferences: meta.OwnerReferences, DeletionTimestamp: meta.DeletionTimestamp,
	}
	for key, value := range meta.Annotations {
		if strings.HasPrefix(key, "lastcall.dev/") || key == drain.RevisionAnnotation || key == corev1.MirrorPodAnnotationKey {
			metav1.SetMetaDataAnnotation(&slim, key, value)
		}
	}
	return slim
}

// slimPod keeps what the drain and the scheduler's filters read, and sums up the containers.
func slimPod(pod *corev1.Pod) *Pod {
	spec := &pod.Spec
	slim := &corev1.Pod{
		ObjectMeta: slimMeta(&pod.ObjectMeta),
		Spec: corev1.PodSpec{
			NodeName: spec.NodeName, Priority: spec.Priority, TerminationGracePeriodSeconds: spec.TerminationGracePeriodSeconds,
			NodeSelector: spec.NodeSelector, Affinity: spec.Affinity, Tolerations: spec.Tolerations,
			TopologySpreadConstraints: spec.TopologySpreadConstraints,
		},
		Status: corev1.PodStatus{Phase: pod.Status.Phase},
	}
	slim.Labels = pod.Labels
	for _, v := range spec.Volumes {
		if v.Projected == nil && v.ConfigMap == nil && v.Secret == nil && v.EmptyDir == nil && v.DownwardAPI == nil && v.HostPath == nil {
			slim.Spec.Volumes = append(slim.Spec.Volumes, v)
		}
	}
	if kube.Ready(pod) {
		slim.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	}
	if isAgent(pod) {
		slim.Status.ContainerStatuses = pod.Status.ContainerStatuses
	}
	p := &Pod{
		Pod: drain.Pod{Pod: slim}, Requests: requestsOf(spec), Serving: kube.Ready(pod) && pod.DeletionTimestamp == nil,
		Hook: longestHook(spec), started: startFactsOf(pod), firstContainer: firstContainer(spec),
	}
	for i := range spec.Containers {
		p.HostPorts = p.HostPorts || slices.ContainsFunc(spec.Containers[i].Ports, func(port corev1.ContainerPort) bool { return port.HostPort != 0 })
	}
	return p
}

func firstContainer(spec *corev1.PodSpec) string {
	if len(spec.Containers) == 0 {
		return ""
	}
	return spec.Containers[0].Name
}

func isAgent(pod *corev1.Pod) bool {
	return pod.Labels["app.kubernetes.io/name"] == "lastcall" && kube.StayOf(pod) == reclaim.StayDaemonSet
}
