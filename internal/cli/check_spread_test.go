package cli

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/lastcall-dev/lastcall/internal/check"
)

// spreadOver adds a hard constraint that honours taints.
func spreadOver(key string, edit func(*corev1.TopologySpreadConstraint)) change {
	return func(e *estate) {
		spread := corev1.TopologySpreadConstraint{
			MaxSkew: 1, TopologyKey: key, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: e.deployment.Spec.Selector,
			NodeTaintsPolicy: new(corev1.NodeInclusionPolicyHonor),
		}
		edit(&spread)
		e.spec().TopologySpreadConstraints = append(e.spec().TopologySpreadConstraints, spread)
	}
}

// zoned has a letter for each of the first nodes.
func zoned(zones string) change {
	return func(e *estate) {
		for i, zone := range zones {
			e.nodes[i].Labels[corev1.LabelTopologyZone] = string(zone)
		}
	}
}

func TestASpreadCountsTheNodesThatTheSchedulerDoes(t *testing.T) {
	affinity := func(policy corev1.NodeInclusionPolicy) change {
		return both(onSpotOnly, spreadOver(corev1.LabelHostname, func(c *corev1.TopologySpreadConstraint) { c.NodeAffinityPolicy = &policy }))
	}
	atLeast := func(domains int32) change {
		return both(onSpotOnly, spreadOver(corev1.LabelHostname, func(c *corev1.TopologySpreadConstraint) { c.MinDomains = &domains }))
	}
	overZones := spreadOver(corev1.LabelTopologyZone, func(c *corev1.TopologySpreadConstraint) { c.MaxSkew = 2 })
	twoZones := both(unbudgeted, placedAs(2, 0, 2), zoned("aabb"), overZones)
	fullSecondNode := func(e *estate) { e.nodes[1].Status.Allocatable[corev1.ResourceCPU] = resource.MustParse("1") }
	taintedOnDemand := func(e *estate) {
		for _, node := range e.nodes[6:] {
			node.Spec.Taints = []corev1.Taint{{Key: "team", Effect: corev1.TaintEffectNoSchedule}}
		}
	}
	for name, c := range map[string]struct{ pending, placed change }{
		"nodeAffinityPolicy":      {affinity("Ignore"), affinity("Honor")},
		"both policies":           {affinity("Ignore"), both(affinity("Ignore"), taintedOnDemand)},
		"minDomains":              {atLeast(6), atLeast(5)},
		"a node lacks either key": {both(affinity("Ignore"), overZones, zoned("aaaaaaaa")), both(affinity("Ignore"), overZones, zoned("aaaaaa"))},
		"a cordoned node's pods":  {both(twoZones, fullSecondNode), twoZones},
	} {
		t.Run(name, func(t *testing.T) {
			f := expectFinding(t, check.NoRoom, c.pending, c.placed)
			contains(t, f.Why, "2 replacements would stay Pending", "topology spread")
		})
	}
}
