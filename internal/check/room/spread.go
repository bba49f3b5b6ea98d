package room

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/lastcall-dev/lastcall/internal/check/snapshot"
	"github.com/lastcall-dev/lastcall/internal/kube"
)

// topology is the nodes that a spread counts. The scheduler overlooks the others, and the pods on them.
type topology struct {
	members map[*snapshot.Node]bool
	// domains counts the members of each.
	domains map[string]int
}

// inclusion is what decides a topology within a class.
type inclusion struct {
	key, allKeys                string
	honorTaints, ignoreAffinity bool
}

func isHard(spread corev1.TopologySpreadConstraint) bool {
	return spread.WhenUnsatisfiable == corev1.DoNotSchedule
}

func is(policy *corev1.NodeInclusionPolicy, value corev1.NodeInclusionPolicy) bool {
	return policy != nil && *policy == value
}

func (m *Map) spreadLimit(spec *corev1.PodSpec, c *class, spread corev1.TopologySpreadConstraint) *limit {
	l := &limit{
		lack: LackSkew, key: spread.TopologyKey, most: int(spread.MaxSkew), topology: m.topologyOf(spec, c, spread),
		byHash: slices.Contains(spread.MatchLabelKeys, kube.TemplateHashLabel), honorTaints: is(spread.NodeTaintsPolicy, corev1.NodeInclusionPolicyHonor),
	}
	if spread.MinDomains != nil {
		l.minDomains = int(*spread.MinDomains)
	}
	return l
}

// topologyOf follows the scheduler: a node counts if it has the key of every hard constraint, and passes this one's policies.
func (m *Map) topologyOf(spec *corev1.PodSpec, c *class, spread corev1.TopologySpreadConstraint) topology {
	var keys []string
	for _, other := range spec.TopologySpreadConstraints {
		if isHard(other) {
			keys = append(keys, other.TopologyKey)
		}
	}
	by := inclusion{
		key: spread.TopologyKey, allKeys: fmt.Sprint(keys),
		honorTaints: is(spread.NodeTaintsPolicy, corev1.NodeInclusionPolicyHonor), ignoreAffinity: is(spread.NodeAffinityPolicy, corev1.NodeInclusionPolicyIgnore),
	}
	if known, found := c.topologies[by]; found {
		return known
	}
	t, nodes := topology{members: map[*snapshot.Node]bool{}, domains: map[string]int{}}, c.wanted
	if by.ignoreAffinity {
		nodes = m.EmptiestFirst
	}
	for _, node := range nodes {
		lacks := func(key string) bool { _, labelled := node.Labels[key]; return !labelled }
		if !slices.ContainsFunc(keys, lacks) && (!by.honorTaints || takes(node, spec)) {
			t.members[node] = true
			t.domains[node.Labels[by.key]]++
		}
	}
	c.topologies[by] = t
	return t
}
