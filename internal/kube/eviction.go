package kube

import (
	"context"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Evict sends one eviction for that very pod. A graceSeconds of zero leaves the pod its own grace period.
func (c *Client) Evict(ctx context.Context, pod *corev1.Pod, graceSeconds int64) error {
	eviction := &policyv1.Eviction{
		Namespace: pod.Namespace, Name: pod.Name,
		DeleteOptions: deleteOptions(pod, graceSeconds),
	}
	return c.request(http.MethodPost, podPath(pod), "eviction").Body(eviction).Do(ctx).Error()
}

// Delete is like Evict, but asks no budget.
func (c *Client) Delete(ctx context.Context, pod *corev1.Pod, graceSeconds int64) error {
	return c.request(http.MethodDelete, podPath(pod)).Body(deleteOptions(pod, graceSeconds)).Do(ctx).Error()
}

func deleteOptions(pod *corev1.Pod, graceSeconds int64) *metav1.DeleteOptions {
	options := &metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &pod.UID}}
	if graceSeconds > 0 {
		options.GracePeriodSeconds = &graceSeconds
	}
	return options
}

func podPath(pod *corev1.Pod) string {
	return "/api/v1/namespaces/" + pod.Namespace + "/pods/" + pod.Name
}
