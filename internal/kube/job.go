package kube

import (
	"context"
	"net/http"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
)

// indexFailuresAnnotation counts the earlier failures of a pod's index, in a Job with backoffLimitPerIndex.
const indexFailuresAnnotation = "batch.kubernetes.io/job-index-failure-count"

// Job is part of the batch/v1 kind.
type Job struct {
	Spec struct {
		BackoffLimit         int32
		BackoffLimitPerIndex *int32
		PodReplacementPolicy string
		PodFailurePolicy     *PodFailurePolicy
	}
	Status struct{ Failed int32 }
}

// PodFailurePolicy is part of the batch/v1 type.
type PodFailurePolicy struct{ Rules []podFailureRule }

type podFailureRule struct {
	Action          string
	OnExitCodes     *struct{}
	OnPodConditions []corev1.PodCondition
}

// GetJob reads one Job.
func (c *Client) GetJob(ctx context.Context, namespace, name string) (*Job, error) {
	return fetchJSON[*Job](ctx, c.jsonRequest(http.MethodGet, "/apis/batch/v1/namespaces", namespace, "jobs", name))
}

// WaitsForFailure reports whether the Job replaces a pod only once that has stopped. It is false for a nil Job.
func (j *Job) WaitsForFailure() bool {
	return j != nil && (j.Spec.PodReplacementPolicy == "Failed" || j.Spec.PodFailurePolicy != nil)
}

// MayFailOnEviction reports whether the Job, or the index of pod, can fail for good if
// evictedCount of its pods are evicted, pod among them. It is true for a nil Job.
func (j *Job) MayFailOnEviction(pod *corev1.Pod, evictedCount int32) bool {
	if j == nil {
		return true
	}
	if policy := j.Spec.PodFailurePolicy; policy != nil {
		// The first rule that matches applies. One on exit codes may or may not match.
		for _, rule := range policy.Rules {
			matchesEviction := slices.ContainsFunc(rule.OnPodConditions, func(c corev1.PodCondition) bool {
				return c.Type == corev1.DisruptionTarget && c.Status == corev1.ConditionTrue
			})
			if (matchesEviction || rule.OnExitCodes != nil) && (rule.Action == "FailJob" || rule.Action == "FailIndex") {
				return true
			}
			if matchesEviction && rule.Action == "Ignore" {
				return false
			}
			if matchesEviction {
				break
			}
		}
	}
	if limit := j.Spec.BackoffLimitPerIndex; limit != nil {
		failures, _ := strconv.Atoi(pod.Annotations[indexFailuresAnnotation]) // A missing annotation means no failure.
		if failures >= int(*limit) {
			return true
		}
	}
	return int64(j.Status.Failed)+int64(evictedCount) > int64(j.Spec.BackoffLimit)
}
