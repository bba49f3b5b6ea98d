package check

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lastcall-dev/lastcall/internal/check/room"
	"github.com/lastcall-dev/lastcall/internal/check/snapshot"
)

const (
	// capacityLabel tells the pods of the on-demand copy from the original's.
	capacityLabel = "lastcall.dev/capacity"
	onDemand      = "on-demand"
)

func (l SpotLabel) isKeyOf(r corev1.NodeSelectorRequirement) bool { return r.Key == l.Key }

// offSpot is the patch that keeps the workload's pods off spot nodes, and a pod as it would leave it.
func (s *subject) offSpot(label *SpotLabel) (podPatch, *snapshot.Pod) {
	spec, patch := s.sample.Spec, podPatch{}
	spec.NodeSelector = map[string]string{}
	maps.Copy(spec.NodeSelector, s.sample.Spec.NodeSelector)
	terms := slices.Clone(room.RequiredTerms(&spec))
	mentioned := slices.ContainsFunc(terms, func(t corev1.NodeSelectorTerm) bool { return slices.ContainsFunc(t.MatchExpressions, label.isKeyOf) })
	if label.OnDemand != "" && !mentioned {
		patch.NodeSelector, spec.NodeSelector[label.Key] = map[string]*string{label.Key: &label.OnDemand}, label.OnDemand
	} else {
		if len(terms) == 0 {
			terms = make([]corev1.NodeSelectorTerm, 1)
		}
		patch.NodeSelector = map[string]*string{}
		for _, shunned := range s.labelsToShun(label) {
			if _, set := spec.NodeSelector[shunned.Key]; set {
				patch.NodeSelector[shunned.Key] = nil
				delete(spec.NodeSelector, shunned.Key)
			}
			notSpot := corev1.NodeSelectorRequirement{Key: shunned.Key, Operator: corev1.NodeSelectorOpNotIn, Values: shunned.Spot}
			for i := range terms {
				terms[i].MatchExpressions = append(slices.DeleteFunc(slices.Clone(terms[i].MatchExpressions), shunned.isKeyOf), notSpot)
			}
		}
		required := &corev1.NodeSelector{NodeSelectorTerms: terms}
		patch.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: required}}
		spec.Affinity = patch.Affinity
	}
	moved := &snapshot.Pod{Requests: s.sample.Requests}
	moved.Pod.Pod = &corev1.Pod{Spec: spec}
	return patch, moved
}

// lackOfRoom is a sentence if the on-demand nodes cannot take that many more of the pod.
func (s *subject) lackOfRoom(pod *snapshot.Pod, wanted int) string {
	_, roomy := s.room.Hosts(pod)
	fit := 0
	for _, node := range roomy {
		for taken := (snapshot.Amounts{}); fit < wanted && node.Free.Holds(pod.Requests, taken); fit++ {
			taken.Add(pod.Requests, 1)
		}
		if fit == wanted {
			return ""
		}
	}
	return fmt.Sprintf("On-demand nodes have room for %d of them: add nodes first.", fit)
}

func (s *subject) splittable() bool {
	return s.Deployment != nil && len(s.sample.Around.Claims) == 0 && !s.sample.ExclusiveClaim
}

// split moves pods to a copy of the Deployment, since one template cannot say "at least this many
// here". The copy has the same labels, so the Service and the budget count its pods too.
func (s *subject) split(patch podPatch, pods []*snapshot.Pod) (commands []string, obstacle string) {
	name := s.Workload.Workload
	name.Name += "-" + onDemand
	existing := s.workloads[name]
	// A new copy would inherit the pause, and `rollout status` would wait for ever.
	if source := (&subject{Workload: cmp.Or(existing, s.Workload)}); source.paused() {
		return nil, fmt.Sprintf("The Deployment %s is paused. Check again after %s.", source.Name, howToResume)
	}
	var grow string
	if existing != nil {
		grow = s.scale(name.Name, (&subject{Workload: existing}).replicas()+len(pods))
	} else {
		marked := map[string]string{capacityLabel: onDemand}
		changes := encode(workloadPatch{&copyMetadata{Name: name.Name}, specPatch{
			Replicas: len(pods), Selector: &metav1.LabelSelector{MatchLabels: marked}, Template: templatePatch{metav1.ObjectMeta{Labels: marked}, patch},
		}})
		grow = s.on("get", s.Name, "-o", "json") + " | " +
			s.Kubectl("patch", "--local", "-f", "-", "-o", "json", "--type=merge", "-p", changes) + " | " + s.Kubectl("create", "-f", "-")
	}
	// The lowest cost tells the ReplicaSet which pods to give up.
	cheapen := []string{"annotate", "-n", s.Namespace, "--overwrite"}
	for _, pod := range pods {
		cheapen = append(cheapen, "pod/"+pod.Name)
	}
	return []string{
		grow, s.on("rollout status", name.Name), s.Kubectl(append(cheapen, corev1.PodDeletionCost+"=-1000")...), s.scale(s.Name, s.replicas()-len(pods)),
	}, ""
}
