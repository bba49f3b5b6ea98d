package drain

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/lastcall-dev/lastcall/internal/kube"
)

// RevisionAnnotation is the same on a Deployment and its current ReplicaSet.
const RevisionAnnotation = "deployment.kubernetes.io/revision"

const (
	notReady     = "it is not Ready"
	noDeployment = "it does not belong to a Deployment"
)

// Surroundings is what, beyond the pod itself, decides whether it may be surged.
type Surroundings struct {
	// ReplicaSet controls the pod, and Deployment the ReplicaSet. Each is nil if there is none.
	ReplicaSet *kube.ReplicaSet
	Deployment *kube.Deployment
	// Claims are those that the pod mounts.
	Claims []*corev1.PersistentVolumeClaim
	// Services and Budgets are from the pod's namespace, and Policies from all.
	// Those that do not mention the hash may be left out, but for a budget of the pod that CouldOpen.
	Services []*corev1.Service
	Budgets  []*policyv1.PodDisruptionBudget
	Policies []*kube.NetworkPolicy
}

// SurgeObstacle says why the pod may not be released from its ReplicaSet. It is empty if it may.
func SurgeObstacle(pod *corev1.Pod, around Surroundings) string {
	return cmp.Or(ownObstacle(pod), around.rolloutObstacle(), around.volumeObstacle(pod), around.selectorObstacle(pod), around.budgetObstacle(pod))
}

func ownObstacle(pod *corev1.Pod) string {
	switch {
	case kube.ChoicesOf(pod).NoSurge:
		return "it opts out with " + kube.SurgeAnnotation
	case kube.ReplicaSetOf(pod) == "" || pod.Labels[kube.TemplateHashLabel] == "":
		return noDeployment
	case !kube.Ready(pod):
		return notReady
	default:
		return ""
	}
}

func (s Surroundings) rolloutObstacle() string {
	switch d, set := s.Deployment, s.ReplicaSet; {
	case d == nil || set == nil || set.Spec.Selector == nil || set.Spec.Selector.MatchLabels[kube.TemplateHashLabel] == "":
		return noDeployment
	case d.DeletionTimestamp != nil:
		return "its Deployment is being deleted"
	case d.Spec.Paused:
		return "its Deployment is paused"
	case d.Spec.Strategy.RollingUpdate == nil:
		return "its Deployment's strategy is Recreate, which never runs an extra copy"
	case maxSurge(d) == 0:
		return "its Deployment's maxSurge comes to 0"
	case d.Annotations[RevisionAnnotation] != set.Annotations[RevisionAnnotation]:
		return "it is not of its Deployment's current revision"
	default:
		return ""
	}
}

// maxSurge rounds up, as the Deployment controller does.
func maxSurge(d *kube.Deployment) int {
	if d.Spec.Replicas == nil {
		return 0
	}
	surge, _ := intstr.GetScaledValueFromIntOrPercent(d.Spec.Strategy.RollingUpdate.MaxSurge, int(*d.Spec.Replicas), true)
	return surge
}

func (s Surroundings) budgetObstacle(pod *corev1.Pod) string {
	for _, budget := range s.Budgets {
		if !s.CouldOpen(budget) {
			continue
		}
		if selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector); err == nil && selector.Matches(labels.Set(pod.Labels)) {
			return fmt.Sprintf("its budget %s also covers other workloads, with maxUnavailable or a percentage", budget.Name)
		}
	}
	return ""
}

// CouldOpen reports whether releases could open the pod's budget with no replacement Ready. While a Deployment has
// only released pods, they count as healthy but not as expected. That shuts the budget only if it expects no others.
func (s Surroundings) CouldOpen(budget *policyv1.PodDisruptionBudget) bool {
	least := budget.Spec.MinAvailable
	byScale := budget.Spec.MaxUnavailable != nil || (least != nil && least.Type == intstr.String)
	return byScale && s.Deployment != nil && s.Deployment.Spec.Replicas != nil && budget.Status.ExpectedPods > *s.Deployment.Spec.Replicas
}

func (s Surroundings) volumeObstacle(pod *corev1.Pod) string {
	for _, claim := range s.Claims {
		if mode := ExclusiveMode(claim.Spec); mode != "" {
			return fmt.Sprintf("its claim %s is %s", claim.Name, mode)
		}
	}
	for _, v := range pod.Spec.Volumes {
		//nolint:staticcheck // Pods still name deprecated kinds of volume.
		if v.AWSElasticBlockStore != nil || v.GCEPersistentDisk != nil || v.AzureDisk != nil || v.Cinder != nil ||
			v.ISCSI != nil || v.RBD != nil || v.FC != nil || v.FlexVolume != nil {
			return fmt.Sprintf("its volume %s is a disk that may attach to one node only", v.Name)
		}
	}
	return ""
}

// ExclusiveMode is the access mode that ties the claim to one node, or empty if it has none.
func ExclusiveMode(claim corev1.PersistentVolumeClaimSpec) corev1.PersistentVolumeAccessMode {
	for _, mode := range claim.AccessModes {
		if mode == corev1.ReadWriteOnce || mode == corev1.ReadWriteOncePod {
			return mode
		}
	}
	return ""
}

// selectorObstacle finds what would take the pod for another once its hash is gone.
func (s Surroundings) selectorObstacle(pod *corev1.Pod) string {
	without := maps.Clone(pod.Labels)
	delete(without, kube.TemplateHashLabel)
	affected := func(selector *metav1.LabelSelector) bool {
		parsed, err := metav1.LabelSelectorAsSelector(selector)
		return err != nil || parsed.Matches(labels.Set(pod.Labels)) != parsed.Matches(labels.Set(without))
	}
	const format = "the %s %s/%s selects on " + kube.TemplateHashLabel
	for _, service := range s.Services {
		if affected(&metav1.LabelSelector{MatchLabels: service.Spec.Selector}) {
			return fmt.Sprintf(format, "Service", service.Namespace, service.Name)
		}
	}
	for _, budget := range s.Budgets {
		if affected(budget.Spec.Selector) {
			return fmt.Sprintf(format, "PodDisruptionBudget", budget.Namespace, budget.Name)
		}
	}
	for _, policy := range s.Policies {
		if slices.ContainsFunc(podSelectors(policy, policy.Namespace == pod.Namespace), affected) {
			return fmt.Sprintf(format, "NetworkPolicy", policy.Namespace, policy.Name)
		}
	}
	return ""
}

// podSelectors lists a policy's selectors that can reach other namespaces, and with local set the rest too.
func podSelectors(policy *kube.NetworkPolicy, local bool) []*metav1.LabelSelector {
	var selectors []*metav1.LabelSelector
	if local {
		selectors = append(selectors, &policy.Spec.PodSelector)
	}
	var peers []kube.NetworkPolicyPeer
	for _, rule := range policy.Spec.Ingress {
		peers = append(peers, rule.From...)
	}
	for _, rule := range policy.Spec.Egress {
		peers = append(peers, rule.To...)
	}
	for _, peer := range peers {
		if peer.PodSelector != nil && (local || peer.NamespaceSelector != nil) {
			selectors = append(selectors, peer.PodSelector)
		}
	}
	return selectors
}

// ServiceMentionsHash reports whether Surroundings needs the Service.
func ServiceMentionsHash(service *corev1.Service) bool {
	return mentionsHash(&metav1.LabelSelector{MatchLabels: service.Spec.Selector})
}

// PolicyMentionsHash reports whether Surroundings needs the policy.
func PolicyMentionsHash(policy *kube.NetworkPolicy) bool {
	return slices.ContainsFunc(podSelectors(policy, true), mentionsHash)
}

func mentionsHash(selector *metav1.LabelSelector) bool {
	_, found := selector.MatchLabels[kube.TemplateHashLabel]
	return found || slices.ContainsFunc(selector.MatchExpressions, func(r metav1.LabelSelectorRequirement) bool { return r.Key == kube.TemplateHashLabel })
}
