package kube

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/lastcall-dev/lastcall/reclaim"
)

// CreateEvent posts an Event; one that is already there is no error. client-go's
// recorder is not used, since it drops Events after a burst of 25.
func (c *Client) CreateEvent(ctx context.Context, event *corev1.Event) error {
	err := c.request(http.MethodPost, "/api/v1/namespaces", event.Namespace, "events").Body(event).Do(ctx).Error()
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

// PreStopFailure identifies a container whose preStop hook failed.
type PreStopFailure struct {
	PodUID, Container string
	// At is on the node's clock, rounded down to the second.
	At time.Time
}

// ListPreStopFailures reads a namespace's FailedPreStopHook Events. Their messages are not decoded, since they can quote the hook's command.
func (c *Client) ListPreStopFailures(ctx context.Context, namespace, node string) ([]PreStopFailure, error) {
	type event struct {
		InvolvedObject corev1.ObjectReference
		Source         corev1.EventSource
		LastTimestamp  metav1.Time
	}
	events, err := listJSON(ctx, func() *rest.Request {
		return c.jsonRequest(http.MethodGet, "/api/v1/namespaces", namespace, "events").Param("fieldSelector", "reason=FailedPreStopHook")
	}, func(e *event) bool { return e.Source.Host == node })
	failures := make([]PreStopFailure, len(events))
	for i, e := range events {
		// The path is spec.containers{NAME} or spec.initContainers{NAME}.
		_, name, _ := strings.Cut(strings.TrimSuffix(e.InvolvedObject.FieldPath, "}"), "{")
		failures[i] = PreStopFailure{PodUID: string(e.InvolvedObject.UID), Container: name, At: e.LastTimestamp.Time}
	}
	return failures, err
}

// NewEvent is about a pod of a record, or about its Node if pod is nil. It is named after its content, so that a restart does not repeat it.
func NewEvent(record string, node reclaim.Node, pod *reclaim.Pod, kind, reason, message string) *corev1.Event {
	// kubectl describe finds a Node's Events by its name in the place of the UID, as the kubelet writes them.
	about := corev1.ObjectReference{APIVersion: "v1", Kind: "Node", Name: node.Name, UID: types.UID(node.Name)}
	namespace := metav1.NamespaceDefault
	if pod != nil {
		about = corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: types.UID(pod.UID)}
		namespace = pod.Namespace
	}
	sum, now := sha256.Sum256([]byte(string(about.UID)+reason)), metav1.Now()
	return &corev1.Event{
		Namespace: namespace, Name: fmt.Sprintf("%s.%x", record, sum[:8]),
		InvolvedObject: about, Type: kind, Reason: reason, Message: message,
		Source:         corev1.EventSource{Component: Manager, Host: node.Name},
		FirstTimestamp: now, LastTimestamp: now, Count: 1,
	}
}
