package kube

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
)

// A grace period of 0 would remove the pod at once, and a negative one becomes 1 s.
func TestARequestNamesTheUIDAndNoGracePeriodBelowOne(t *testing.T) {
	for seconds, named := range map[int64]bool{-1: false, 0: false, 10: true} {
		got := deleteOptions(&corev1.Pod{UID: "uid"}, seconds)
		if (got.GracePeriodSeconds != nil) != named || *got.Preconditions.UID != "uid" {
			t.Errorf("%d s gave %v", seconds, got)
		}
	}
}
