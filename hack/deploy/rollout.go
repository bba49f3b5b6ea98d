package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/lastcall-dev/lastcall/hack/manifest"
	"github.com/lastcall-dev/lastcall/internal/kube"
)

// explainedPods is few because the pods of a DaemonSet mostly fail alike.
const explainedPods = 3

func awaitRollout(ctx context.Context, client kubernetes.Interface, timeout time.Duration) error {
	failure := rolloutStatus(ctx, "daemonset/"+manifest.DaemonSet, timeout)
	set, err := client.AppsV1().DaemonSets(manifest.Namespace).Get(ctx, manifest.DaemonSet, metav1.GetOptions{})
	switch {
	case err != nil:
		return err
	case failure != nil:
		reasons, err := whyNotReady(ctx, client, set.UID, set.Spec.Selector)
		return errors.Join(fmt.Errorf("the rollout did not finish in %s; %d of %d agents are ready:\n  %s",
			timeout, set.Status.NumberReady, set.Status.DesiredNumberScheduled, strings.Join(reasons, "\n  ")), err)
	case set.Status.DesiredNumberScheduled == 0:
		return fmt.Errorf("lastcall is installed but runs nowhere, since no node matches %q: check NODE_SELECTOR against `kubectl get nodes --show-labels`",
			labels.Set(set.Spec.Template.Spec.NodeSelector))
	}
	return awaitKeeper(ctx, client, timeout)
}

func awaitKeeper(ctx context.Context, client kubernetes.Interface, timeout time.Duration) error {
	if rolloutStatus(ctx, "deployment/"+manifest.Keeper, timeout) == nil {
		return nil
	}
	keeper, err := client.AppsV1().Deployments(manifest.Namespace).Get(ctx, manifest.Keeper, metav1.GetOptions{})
	if err != nil {
		return err
	}
	reasons, err := whyNotReady(ctx, client, keeper.UID, keeper.Spec.Selector)
	return errors.Join(fmt.Errorf("the agents are ready and will drain, but the keeper was not ready in %s:\n  %s", timeout, strings.Join(reasons, "\n  ")), err)
}

func rolloutStatus(ctx context.Context, workload string, timeout time.Duration) error {
	return kubectl(ctx, nil, "rollout", "status", workload, "--namespace="+manifest.Namespace, "--timeout="+timeout.String())
}

func whyNotReady(ctx context.Context, client kubernetes.Interface, owner types.UID, selector *metav1.LabelSelector) ([]string, error) {
	pods, err := client.CoreV1().Pods(manifest.Namespace).List(ctx, metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(selector)})
	if err != nil {
		return nil, err
	}
	warnings, err := client.CoreV1().Events(manifest.Namespace).List(ctx, metav1.ListOptions{FieldSelector: "type=" + corev1.EventTypeWarning})
	if err != nil {
		return nil, err
	}
	// A pod that was refused admission shows only here.
	reasons := warningsAbout(owner, warnings.Items)
	unready := slices.DeleteFunc(pods.Items, isReady)
	for _, pod := range unready[:min(len(unready), explainedPods)] {
		reasons = append(reasons, fmt.Sprintf("%s on %s is %s", pod.Name, cmp.Or(pod.Spec.NodeName, "no node"), state(pod)))
		for _, detail := range slices.Concat(warningsAbout(pod.UID, warnings.Items), lastWords(ctx, client, pod)) {
			reasons = append(reasons, "  "+detail)
		}
	}
	return reasons, nil
}

func isReady(pod corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && kube.Ready(&pod)
}

func state(pod corev1.Pod) string {
	if pod.DeletionTimestamp != nil {
		return "Terminating"
	}
	for _, container := range pod.Status.ContainerStatuses {
		if waiting := container.State.Waiting; waiting != nil {
			return "waiting: " + waiting.Reason
		}
	}
	return string(pod.Status.Phase) + " but not ready"
}

func warningsAbout(object types.UID, warnings []corev1.Event) []string {
	var messages []string
	for _, warning := range warnings {
		if warning.InvolvedObject.UID == object && !slices.Contains(messages, warning.Message) {
			messages = append(messages, warning.Message)
		}
	}
	return messages
}

func lastWords(ctx context.Context, client kubernetes.Interface, pod corev1.Pod) []string {
	options := &corev1.PodLogOptions{Container: pod.Spec.Containers[0].Name, TailLines: new(int64(5))}
	output, err := client.CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, options).DoRaw(ctx)
	if err != nil {
		return nil // A container that never ran has no log.
	}
	var lines []string
	for line := range strings.Lines(string(output)) {
		lines = append(lines, "log: "+strings.TrimSpace(line))
	}
	return lines
}
