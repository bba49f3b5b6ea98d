package check

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lastcall-dev/lastcall/internal/check/snapshot"
	"github.com/lastcall-dev/lastcall/internal/kube"
)

// The API's own types would write fields that a patch must leave alone, and cannot write a null.
type (
	workloadPatch struct {
		Metadata *copyMetadata `json:"metadata,omitempty"`
		Spec     specPatch     `json:"spec"`
	}
	copyMetadata struct {
		Name            string    `json:"name"`
		UID             *struct{} `json:"uid"`
		ResourceVersion *struct{} `json:"resourceVersion"`
		Annotations     *struct{} `json:"annotations"`
		OwnerReferences *struct{} `json:"ownerReferences"`
	}
	specPatch struct {
		Replicas int                   `json:"replicas,omitempty"`
		Selector *metav1.LabelSelector `json:"selector,omitempty"`
		Template templatePatch         `json:"template"`
	}
	templatePatch struct {
		Metadata metav1.ObjectMeta `json:"metadata,omitzero"`
		Spec     podPatch          `json:"spec,omitzero"`
	}
	podPatch struct {
		GraceSeconds int64                             `json:"terminationGracePeriodSeconds,omitempty"`
		Containers   []containerPatch                  `json:"containers,omitempty"`
		NodeSelector map[string]*string                `json:"nodeSelector,omitempty"`
		Affinity     *corev1.Affinity                  `json:"affinity,omitempty"`
		Spread       []corev1.TopologySpreadConstraint `json:"topologySpreadConstraints,omitempty"`
	}
	containerPatch struct {
		Name      string           `json:"name"`
		Lifecycle corev1.Lifecycle `json:"lifecycle"`
	}
	budgetPatch struct {
		MinAvailable   *int `json:"minAvailable"`
		MaxUnavailable *int `json:"maxUnavailable"`
	}
)

func encode[T workloadPatch | budgetPatch](patch T) string {
	encoded, _ := json.Marshal(patch) // These types always encode.
	return string(encoded)
}

// on joins the name to its kind, so that no name can pass for a flag.
func (s *subject) on(verb, name string, args ...string) string {
	kind := schema.GroupKind{Group: s.CustomGroup, Kind: strings.ToLower(s.Kind)}
	words := append(strings.Fields(verb), kind.String()+"/"+name, "-n", s.Namespace)
	return s.Kubectl(append(words, args...)...)
}

// patchTemplate has no command for a kind whose template kubectl cannot be trusted to patch.
func (s *subject) patchTemplate(template templatePatch) []string {
	if !s.replicated() || s.CustomGroup != "" {
		return nil
	}
	return []string{s.on("patch", s.Name, "-p", encode(workloadPatch{Spec: specPatch{Template: template}}))}
}

// howToResume leaves that step to the user, since someone paused the Deployment to hold changes back.
const howToResume = "`kubectl rollout resume`, which also rolls out any change that the pause holds back"

// warnOfRollout adds to the advice if the commands patch the template of a Deployment that does not roll.
func (s *subject) warnOfRollout(advice string, commands []string) string {
	patchesTemplate := func(command string) bool { return strings.Contains(command, `{"spec":{"template":`) }
	if !slices.ContainsFunc(commands, patchesTemplate) {
		return advice
	}
	if s.paused() {
		advice += " It is paused, so this patch does nothing until you run " + howToResume + "."
	}
	if s.recreates() {
		advice += " Its strategy is Recreate, so this patch stops all its pods at once, whatever its budget."
	}
	return strings.TrimSpace(advice)
}

func (s *subject) patch(pod podPatch) []string { return s.patchTemplate(templatePatch{Spec: pod}) }

func (s *subject) setGrace(grace time.Duration) []string {
	return s.patch(podPatch{GraceSeconds: wholeSeconds(grace)})
}

func (s *subject) annotate(key, value string) []string {
	return s.patchTemplate(templatePatch{Metadata: metav1.ObjectMeta{Annotations: map[string]string{key: value}}})
}

func (s *subject) scale(name string, replicas int) string {
	return s.on("scale", name, fmt.Sprintf("--replicas=%d", replicas))
}

func (s *subject) setRule(b *snapshot.Budget, rule budgetPatch) string {
	return s.Kubectl("patch", "pdb/"+b.Name, "-n", b.Namespace, "-p", `{"spec":`+encode(rule)+`}`)
}

func (s *subject) selector() *metav1.LabelSelector {
	switch {
	case s.Deployment != nil:
		return s.Deployment.Spec.Selector
	case s.StatefulSet != nil:
		return s.StatefulSet.Spec.Selector
	default:
		return nil
	}
}

// spread honours taints, or a cordoned node would count as the emptiest and keep every replacement Pending.
func (s *subject) spread() []string {
	constraint := corev1.TopologySpreadConstraint{
		MaxSkew: 1, TopologyKey: corev1.LabelHostname, WhenUnsatisfiable: corev1.DoNotSchedule,
		LabelSelector: s.selector(), NodeTaintsPolicy: new(corev1.NodeInclusionPolicyHonor),
	}
	if constraint.LabelSelector == nil {
		return nil
	}
	if s.Deployment != nil {
		// Otherwise the old pods count during the rollout, and the new ones end up uneven.
		constraint.MatchLabelKeys = []string{kube.TemplateHashLabel}
	}
	return s.patch(podPatch{Spread: []corev1.TopologySpreadConstraint{constraint}})
}
