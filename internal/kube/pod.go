package kube

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lastcall-dev/lastcall/reclaim"
)

// PodFacts is what a record keeps of a pod's present state.
func PodFacts(pod *corev1.Pod) reclaim.Pod {
	facts := reclaim.Pod{
		Namespace: pod.Namespace, Name: pod.Name, UID: string(pod.UID), Owner: OwnerOf(pod),
		GraceSeconds: GraceSeconds(pod), Stays: StayOf(pod), Ready: Ready(pod), StatusReason: pod.Status.Reason,
		Revision: GetRevision(pod), AwaitingPostStart: ListAwaitingPostStart(pod),
	}
	choices := ChoicesOf(pod)
	facts.Late, facts.BadChoices = choices.Late, choices.Problems
	if choices.Skip && facts.Stays == "" {
		facts.Stays = reclaim.StaySkipped
	}
	if pod.Spec.Priority != nil {
		facts.Priority = *pod.Spec.Priority
	}
	if at, grace := pod.DeletionTimestamp, pod.DeletionGracePeriodSeconds; at != nil && grace != nil {
		asked := at.Add(-time.Duration(*grace) * time.Second)
		facts.Deletion = &reclaim.Deletion{SeenAt: reclaim.At(asked), GraceSeconds: *grace, Backdated: true}
	}
	if condition := trueCondition(pod, corev1.DisruptionTarget); condition != nil {
		facts.Disruption = &reclaim.Disruption{Reason: condition.Reason}
	}
	specs := slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers)
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		i := slices.IndexFunc(specs, func(spec corev1.Container) bool { return spec.Name == status.Name })
		if i < 0 {
			continue
		}
		sidecar := i < len(pod.Spec.InitContainers) && specs[i].RestartPolicy != nil &&
			*specs[i].RestartPolicy == corev1.ContainerRestartPolicyAlways
		for _, state := range []corev1.ContainerState{status.LastTerminationState, status.State} {
			if container := containerFacts(&specs[i], status.ContainerID, state); container != nil {
				container.Sidecar = sidecar
				facts.Containers = append(facts.Containers, container)
			}
		}
	}
	return facts
}

func containerFacts(spec *corev1.Container, id string, state corev1.ContainerState) *reclaim.Container {
	container := &reclaim.Container{Name: spec.Name, PreStop: spec.Lifecycle != nil && spec.Lifecycle.PreStop != nil}
	switch ended := state.Terminated; {
	// The kubelet makes up a status with code 137 and no time for a container that it can no longer find.
	case ended != nil && !ended.FinishedAt.IsZero():
		id, container.Reason = ended.ContainerID, ended.Reason
		container.Main.Exit = &reclaim.Exit{At: reclaim.At(ended.FinishedAt.Time), Code: ended.ExitCode, Source: reclaim.SourceAPI}
	case state.Running == nil:
		return nil
	}
	_, id, _ = strings.Cut(id, "://")
	if container.ID = reclaim.ShortID(id); container.ID == "" {
		return nil
	}
	for _, probe := range []*corev1.Probe{spec.LivenessProbe, spec.StartupProbe} {
		if probe != nil && probe.TerminationGracePeriodSeconds != nil {
			container.ProbeGraceSeconds = append(container.ProbeGraceSeconds, *probe.TerminationGracePeriodSeconds)
		}
	}
	return container
}

// GetRevision returns the hash of the pod's template, or "" if its controller sets none.
func GetRevision(pod *corev1.Pod) string {
	return cmp.Or(pod.Labels[TemplateHashLabel], pod.Annotations[ReleasedAnnotation], pod.Labels["controller-revision-hash"])
}

// ListAwaitingPostStart names the containers that have a postStart hook and are not shown as running.
// The kubelet does not update a pod's status while such a hook runs.
func ListAwaitingPostStart(pod *corev1.Pod) (names []string) {
	statuses := slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
	for _, spec := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		isRunning := func(status corev1.ContainerStatus) bool {
			return status.Name == spec.Name && status.State.Running != nil
		}
		if spec.Lifecycle != nil && spec.Lifecycle.PostStart != nil && !slices.ContainsFunc(statuses, isRunning) {
			names = append(names, spec.Name)
		}
	}
	return names
}

// OwnerOf names a ReplicaSet's Deployment, whose name is the ReplicaSet's less the hash.
func OwnerOf(pod *corev1.Pod) reclaim.Owner {
	if guardian := guardianOf(pod); guardian != nil {
		return reclaim.Owner{Kind: guardian.Kind, Name: guardian.Name}
	}
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil {
		return reclaim.Owner{}
	}
	if name, ok := strings.CutSuffix(owner.Name, "-"+pod.Labels[TemplateHashLabel]); ok && owner.Kind == "ReplicaSet" {
		return reclaim.Owner{Kind: "Deployment", Name: name}
	}
	if group, _, _ := strings.Cut(owner.APIVersion, "/"); owner.Kind == "StatefulSet" && group != "apps" {
		return reclaim.Owner{Kind: owner.Kind, Name: owner.Name, CustomGroup: group}
	}
	return reclaim.Owner{Kind: owner.Kind, Name: owner.Name}
}

// StayOf says why a pod belongs to its node, if it does.
func StayOf(pod *corev1.Pod) reclaim.Stay {
	if _, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]; mirror {
		return reclaim.StayMirror
	}
	if OwnerOf(pod).Kind == "DaemonSet" {
		return reclaim.StayDaemonSet
	}
	return ""
}

// GraceSeconds is the grace period in the pod's spec.
func GraceSeconds(pod *corev1.Pod) int64 {
	if seconds := pod.Spec.TerminationGracePeriodSeconds; seconds != nil {
		return *seconds
	}
	return corev1.DefaultTerminationGracePeriodSeconds
}

// Ready reports whether a budget and a Service would count the pod, were it not being deleted.
func Ready(pod *corev1.Pod) bool { return trueCondition(pod, corev1.PodReady) != nil }

// UnreadyWithItsNode reports whether it was the node controller that made the pod unready, and not its kubelet.
func UnreadyWithItsNode(pod *corev1.Pod) bool {
	return trueCondition(pod, corev1.ContainersReady) != nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status != corev1.ConditionTrue && c.Reason != "ReadinessGatesNotReady"
	})
}

// Finished reports whether the pod's containers have stopped for good.
func Finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func trueCondition(pod *corev1.Pod, kind corev1.PodConditionType) *corev1.PodCondition {
	for i, condition := range pod.Status.Conditions {
		if condition.Type == kind && condition.Status == corev1.ConditionTrue {
			return &pod.Status.Conditions[i]
		}
	}
	return nil
}
