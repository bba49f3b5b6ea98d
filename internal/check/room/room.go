// Package room tells whether the scheduler would find a node for a replacement. It applies
// requests, selectors, taints, host ports, and the rules that keep a workload's pods apart.
package room

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/lastcall-dev/lastcall/internal/check/snapshot"
)

// Map knows which nodes suit which pods. Pods come in few shapes, so the nodes are searched once for each.
type Map struct {
	// EmptiestFirst is the order in which the scheduler tries the nodes.
	EmptiestFirst []*snapshot.Node

	classes map[string]*class
	byPod   map[*snapshot.Pod]*shape
	limits  map[*snapshot.Workload][]*limit
}

// class is the nodes that one set of selectors and tolerations admits.
type class struct {
	// wanted meet the selectors, and open also take new pods.
	wanted     []*snapshot.Node
	open       map[*snapshot.Node]bool
	shapes     map[string]*shape
	topologies map[inclusion]topology
}

// shape is a class with one set of requests.
type shape struct {
	*class
	// roomy hold at least one such pod.
	roomy []*snapshot.Node
}

// New maps the nodes. A Map is not safe for concurrent use.
func New(nodes []*snapshot.Node) *Map {
	emptiestFirst := slices.SortedStableFunc(slices.Values(nodes), func(a, b *snapshot.Node) int {
		return cmp.Compare(b.Free[corev1.ResourceCPU], a.Free[corev1.ResourceCPU])
	})
	return &Map{EmptiestFirst: emptiestFirst, classes: map[string]*class{}, byPod: map[*snapshot.Pod]*shape{}, limits: map[*snapshot.Workload][]*limit{}}
}

// Hosts counts the schedulable nodes that the pod may run on, and lists those with room for one more like it.
func (m *Map) Hosts(pod *snapshot.Pod) (open int, roomy []*snapshot.Node) {
	s := m.shapeOf(pod)
	return len(s.open), s.roomy
}

func (m *Map) classOf(spec *corev1.PodSpec) *class {
	key, _ := json.Marshal(struct { // These types always encode.
		Selector    map[string]string
		Terms       []corev1.NodeSelectorTerm
		Tolerations []corev1.Toleration
	}{spec.NodeSelector, RequiredTerms(spec), spec.Tolerations})
	if known := m.classes[string(key)]; known != nil {
		return known
	}
	c, wanted := &class{open: map[*snapshot.Node]bool{}, shapes: map[string]*shape{}, topologies: map[inclusion]topology{}}, wants(spec)
	for _, node := range m.EmptiestFirst {
		if !wanted(node.Node) {
			continue
		}
		if c.wanted = append(c.wanted, node); takes(node, spec) {
			c.open[node] = true
		}
	}
	m.classes[string(key)] = c
	return c
}

func takes(node *snapshot.Node, spec *corev1.PodSpec) bool {
	return node.Ready && !node.Spec.Unschedulable && tolerates(spec, node.Node)
}

func (m *Map) shapeOf(pod *snapshot.Pod) *shape {
	if known := m.byPod[pod]; known != nil {
		return known
	}
	c, key := m.classOf(&pod.Spec), fmt.Sprint(pod.Requests)
	if c.shapes[key] == nil {
		s := &shape{class: c}
		for _, node := range c.wanted {
			if c.open[node] && node.Free.Holds(pod.Requests, nil) {
				s.roomy = append(s.roomy, node)
			}
		}
		c.shapes[key] = s
	}
	m.byPod[pod] = c.shapes[key]
	return c.shapes[key]
}
