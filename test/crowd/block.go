package crowd

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/uuid"
)

const templateHash = "7d9f8b6c5d"

func nodeName(node int) string      { return fmt.Sprintf("node-%04d", node) }
func namespaceName(node int) string { return fmt.Sprintf("team-%03d", node/NodesPerBlock) }
func podName(app, node int) string  { return fmt.Sprintf("app-%02d-%s-%05d", app, templateHash, node) }

func newMeta(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, UID: uuid.NewUUID(), CreationTimestamp: born, Generation: 1}
}

func ownedBy(owner metav1.Object, kind string) []metav1.OwnerReference {
	return []metav1.OwnerReference{*metav1.NewControllerRef(owner, appsv1.SchemeGroupVersion.WithKind(kind))}
}

func (c *Crowd) block(firstNode int) []entry {
	entries := []entry{{"namespaces", &corev1.Namespace{ObjectMeta: newMeta("", namespaceName(firstNode))}}}
	for i := range NodesPerBlock {
		entries = append(entries, entry{"minions", newNode(firstNode + i)})
	}
	for app := range PodsPerNode {
		entries = append(entries, c.workload(app, firstNode)...)
	}
	return entries
}

// workload is a Deployment with its budget and Service. One in ten has a volume for each pod.
func (c *Crowd) workload(app, firstNode int) []entry {
	namespace, name := namespaceName(firstNode), fmt.Sprintf("app-%02d", app)
	selector := &metav1.LabelSelector{MatchLabels: map[string]string{"app": name}}
	labels := map[string]string{"app": name, "team": namespace, appsv1.DefaultDeploymentUniqueLabelKey: templateHash}
	replicas := int32(NodesPerBlock)
	template := corev1.PodTemplateSpec{Labels: labels, Spec: c.pod.Spec}

	deployment := &appsv1.Deployment{ObjectMeta: newMeta(namespace, name), Spec: appsv1.DeploymentSpec{Replicas: &replicas, Selector: selector, Template: template}}
	set := &appsv1.ReplicaSet{ObjectMeta: newMeta(namespace, name+"-"+templateHash), Spec: appsv1.ReplicaSetSpec{Replicas: &replicas, Selector: selector, Template: template}}
	set.Labels, set.OwnerReferences = labels, ownedBy(deployment, "Deployment")
	entries := []entry{
		{"deployments", deployment},
		{"replicasets", set},
		{"poddisruptionbudgets", &policyv1.PodDisruptionBudget{
			ObjectMeta: newMeta(namespace, name),
			Spec:       policyv1.PodDisruptionBudgetSpec{Selector: selector, MinAvailable: new(intstr.FromInt32(replicas - 2))},
			Status:     policyv1.PodDisruptionBudgetStatus{ObservedGeneration: 1, ExpectedPods: replicas, CurrentHealthy: replicas, DesiredHealthy: replicas - 2, DisruptionsAllowed: 2},
		}},
		{"services/specs", &corev1.Service{
			ObjectMeta: newMeta(namespace, name),
			Spec:       corev1.ServiceSpec{Selector: selector.MatchLabels, ClusterIP: corev1.ClusterIPNone, Ports: []corev1.ServicePort{{Port: 8080}}},
		}},
	}
	for node := firstNode; node < firstNode+NodesPerBlock; node++ {
		pod := c.pod.DeepCopy()
		pod.ObjectMeta = newMeta(namespace, podName(app, node))
		pod.Labels, pod.Annotations, pod.ManagedFields = labels, c.pod.Annotations, c.pod.ManagedFields
		pod.GenerateName, pod.OwnerReferences, pod.Spec.NodeName = set.Name+"-", ownedBy(set, "ReplicaSet"), nodeName(node)
		if dead(node) {
			pod.DeletionTimestamp, pod.DeletionGracePeriodSeconds = &born, pod.Spec.TerminationGracePeriodSeconds
		}
		if app%10 == 0 {
			entries = append(entries, giveVolume(pod)...)
		}
		entries = append(entries, entry{"pods", pod})
	}
	return entries
}

func giveVolume(pod *corev1.Pod) []entry {
	const driver = "disk.example.com"
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: newMeta(pod.Namespace, pod.Name)}
	volume := &corev1.PersistentVolume{ObjectMeta: newMeta("", "pvc-"+string(claim.UID))}
	claim.Spec.VolumeName, claim.Status.Phase, volume.Status.Phase = volume.Name, corev1.ClaimBound, corev1.VolumeBound
	volume.Spec.ClaimRef = &corev1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID}
	volume.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: driver, VolumeHandle: "vol-" + string(volume.UID)}
	pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{
		Name: "data", PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name},
	})
	return []entry{{"persistentvolumeclaims", claim}, {"persistentvolumes", volume}, {"volumeattachments", &storagev1.VolumeAttachment{
		ObjectMeta: newMeta("", "csi-"+string(volume.UID)),
		Spec:       storagev1.VolumeAttachmentSpec{Attacher: driver, NodeName: pod.Spec.NodeName, Source: storagev1.VolumeAttachmentSource{PersistentVolumeName: &volume.Name}},
		Status:     storagev1.VolumeAttachmentStatus{Attached: true},
	}}}
}
