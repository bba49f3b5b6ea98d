package crowd

import (
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

var born = metav1.NewTime(time.Now().Add(-24 * time.Hour))

func amounts(cpu, memory string) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu), corev1.ResourceMemory: resource.MustParse(memory)}
}

func image(name string) string {
	return "registry.example/team/" + name + "@sha256:" + strings.Repeat("5f", 32)
}

func container(name string, port int32) corev1.Container {
	probe := &corev1.Probe{HTTPGet: &corev1.HTTPGetAction{Path: "/healthz", Port: intstr.FromInt32(port)}}
	c := corev1.Container{
		Name: name, Image: image(name), Ports: []corev1.ContainerPort{{ContainerPort: port}}, ReadinessProbe: probe, LivenessProbe: probe,
		Resources: corev1.ResourceRequirements{Requests: amounts("100m", "256Mi"), Limits: amounts("1", "512Mi")},
	}
	for i := range 15 {
		c.Env = append(c.Env, corev1.EnvVar{Name: fmt.Sprint("SERVICE_SETTING_", i), Value: fmt.Sprintf("https://backend-%d.example:8443/api", i)})
	}
	return c
}

// modelPod goes through the API server, which gives it its defaults, token volume and managedFields.
func (c *Crowd) modelPod(ctx context.Context) (*corev1.Pod, error) {
	pods := c.Client.CoreV1().Pods(metav1.NamespaceDefault)
	pod, err := pods.Create(ctx, &corev1.Pod{
		Name: "model", Annotations: map[string]string{"prometheus.io/scrape": "true", "checksum/config": strings.Repeat("c4", 32)},
		Spec: corev1.PodSpec{Containers: []corev1.Container{container("main", 8080), container("proxy", 15001)}},
	}, metav1.CreateOptions{FieldManager: "kube-controller-manager"})
	if err != nil {
		return nil, err
	}
	pod.Status.Phase, pod.Status.StartTime, pod.Status.PodIP, pod.Status.HostIP = corev1.PodRunning, &born, "10.244.0.2", "10.0.0.2"
	for i, condition := range []corev1.PodConditionType{corev1.PodScheduled, corev1.PodInitialized, corev1.PodReadyToStartContainers, corev1.ContainersReady, corev1.PodReady} {
		at := metav1.NewTime(born.Add(time.Duration(i) * 5 * time.Second))
		pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{Type: condition, Status: corev1.ConditionTrue, LastTransitionTime: at})
	}
	for _, spec := range pod.Spec.Containers {
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, corev1.ContainerStatus{
			Name: spec.Name, Ready: true, Image: spec.Image, ImageID: spec.Image, ContainerID: "containerd://" + strings.Repeat("9e", 32),
			State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: born}},
		})
	}
	if pod, err = pods.UpdateStatus(ctx, pod, metav1.UpdateOptions{FieldManager: "kubelet"}); err != nil {
		return nil, err
	}
	return pod, pods.Delete(ctx, pod.Name, metav1.DeleteOptions{})
}

func dead(node int) bool { return node%DeadEvery == 0 }

func newNode(number int) *corev1.Node {
	n := &corev1.Node{ObjectMeta: newMeta("", nodeName(number))}
	zone := fmt.Sprintf("us-east-1%c", 'a'+number%3)
	n.Labels = map[string]string{
		corev1.LabelHostname: n.Name, corev1.LabelTopologyZone: zone, corev1.LabelInstanceTypeStable: "m6i.4xlarge",
		corev1.LabelOSStable: "linux", "karpenter.sh/capacity-type": "spot",
	}
	if number%5 >= 3 {
		n.Labels["karpenter.sh/capacity-type"] = "on-demand"
	}
	n.Spec.ProviderID = fmt.Sprintf("aws:///%s/i-%017x", zone, number)
	n.Status.Capacity = amounts("16", "64Gi")
	n.Status.Capacity[corev1.ResourcePods] = resource.MustParse("110")
	n.Status.Allocatable = n.Status.Capacity
	n.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastTransitionTime: born}}
	if dead(number) {
		n.Status.Conditions[0].Status = corev1.ConditionUnknown
	}
	// A kubelet reports up to 50 images.
	for i := range 50 {
		name := fmt.Sprint("image-", i)
		n.Status.Images = append(n.Status.Images, corev1.ContainerImage{Names: []string{image(name), "registry.example/team/" + name + ":v1"}, SizeBytes: 1 << 28})
	}
	return n
}
