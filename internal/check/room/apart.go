package room

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/lastcall-dev/lastcall/internal/check/snapshot"
	"github.com/lastcall-dev/lastcall/internal/kube"
)

// limit caps a workload's pods in each domain of a topology key. It is worked out once for all reclaims.
type limit struct {
	lack Lack
	// key is empty for the node itself.
	key string
	// most is how many a domain may hold beyond the emptiest.
	most   int
	counts map[string]int
	// byHash means that it counts only the pods with the same pod-template-hash.
	byHash bool

	// The rest is for a spread. used has the domains with a pod, emptiest first.
	topology
	used        []string
	minDomains  int
	honorTaints bool
}

func (m *Map) limitsOf(pod *snapshot.Pod, c *class) []*limit {
	limits, known := m.limits[pod.Workload]
	if known {
		return limits
	}
	selectsItself := func(selector *metav1.LabelSelector) bool {
		parsed, err := metav1.LabelSelectorAsSelector(selector)
		return err == nil && parsed.Matches(labels.Set(pod.Labels))
	}
	if pod.HostPorts {
		limits = append(limits, &limit{lack: LackApart, most: 1})
	}
	if a := pod.Spec.Affinity; a != nil && a.PodAntiAffinity != nil {
		for _, term := range a.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution {
			if selectsItself(term.LabelSelector) {
				limits = append(limits, &limit{lack: LackApart, key: term.TopologyKey, most: 1, byHash: slices.Contains(term.MatchLabelKeys, kube.TemplateHashLabel)})
			}
		}
	}
	for _, spread := range pod.Spec.TopologySpreadConstraints {
		if isHard(spread) && selectsItself(spread.LabelSelector) {
			limits = append(limits, m.spreadLimit(&pod.Spec, c, spread))
		}
	}
	for _, l := range limits {
		l.count(pod.Workload.Pods)
	}
	m.limits[pod.Workload] = limits
	return limits
}

func (l *limit) count(pods []*snapshot.Pod) {
	l.counts = map[string]int{}
	for _, pod := range pods {
		if !l.sees(pod) {
			continue
		}
		domain := l.domainOf(pod.Node)
		if l.counts[domain]++; l.counts[domain] == 1 && l.domains[domain] > 0 {
			l.used = append(l.used, domain)
		}
	}
	slices.SortFunc(l.used, func(a, b string) int { return cmp.Compare(l.counts[a], l.counts[b]) })
}

func (l *limit) sees(pod *snapshot.Pod) bool {
	return pod.Node != nil && (l.lack != LackSkew || l.members[pod.Node])
}

func (l *limit) domainOf(node *snapshot.Node) string {
	if l.key == "" {
		return node.Name
	}
	return node.Labels[l.key]
}
