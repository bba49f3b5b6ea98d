package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/lastcall-dev/lastcall/reclaim"
)

// SetCordon claims or gives up spec.unschedulable by server-side apply, so
// that giving it up leaves anyone else's cordon in place.
func (c *Client) SetCordon(ctx context.Context, node string, cordoned bool) error {
	spec := ""
	if cordoned {
		spec = `,"spec":{"unschedulable":true}`
	}
	body := fmt.Appendf(nil, `{"apiVersion":"v1","kind":"Node","metadata":{"name":%q}%s}`, node, spec)
	return c.apply(body, "/api/v1/nodes", node).Do(ctx).Error()
}

// CordonOf says who cordoned a node and when, or nil if it is schedulable. The
// time is that of the manager's last write, to the second.
func CordonOf(node *corev1.Node) *reclaim.Cordon {
	if !node.Spec.Unschedulable {
		return nil
	}
	cordon := &reclaim.Cordon{}
	for _, entry := range node.ManagedFields {
		var fields struct {
			Spec struct {
				Unschedulable *struct{} `json:"f:unschedulable"`
			} `json:"f:spec"`
		}
		if entry.FieldsV1 == nil || json.Unmarshal(entry.FieldsV1.GetRawBytes(), &fields) != nil || fields.Spec.Unschedulable == nil {
			continue
		}
		if cordon.By == "" || cordon.By == Manager {
			cordon.By = entry.Manager
			if entry.Time != nil {
				cordon.At = reclaim.At(entry.Time.Time)
			}
		}
		cordon.Own = cordon.Own || entry.Manager == Manager
	}
	return cordon
}

// NodeFacts is what a record keeps of a Node, but for its instance.
func NodeFacts(node *corev1.Node) reclaim.Node {
	info := node.Status.NodeInfo
	return reclaim.Node{
		Name: node.Name, UID: string(node.UID), BootID: info.BootID,
		InstanceType: node.Labels[corev1.LabelInstanceTypeStable], Zone: node.Labels[corev1.LabelTopologyZone],
		Kubelet: info.KubeletVersion, Runtime: info.ContainerRuntimeVersion,
	}
}

// ShuttingDown reports whether the kubelet has begun its graceful node shutdown.
func ShuttingDown(node *corev1.Node) bool {
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			return strings.Contains(condition.Message, "node is shutting down")
		}
	}
	return false
}

// IsSameBoot reports whether node is the recorded machine, and has not rebooted since.
func IsSameBoot(recorded reclaim.Node, node *corev1.Node) bool {
	return string(node.UID) == recorded.UID && (recorded.BootID == "" || node.Status.NodeInfo.BootID == recorded.BootID)
}

// GetRenewInterval is how often a kubelet renews a Lease of that duration: four times in it.
func GetRenewInterval(leaseDurationSeconds *int32) time.Duration {
	const defaultDurationSeconds = 40
	seconds := int32(defaultDurationSeconds)
	if leaseDurationSeconds != nil {
		seconds = *leaseDurationSeconds
	}
	return time.Duration(seconds) * time.Second / 4
}
