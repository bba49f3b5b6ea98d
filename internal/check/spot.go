package check

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"

	"github.com/lastcall-dev/lastcall/internal/check/snapshot"
)

// SpotLabel is a node label that tells spot nodes from the rest.
type SpotLabel struct {
	Key  string
	Spot []string
	// OnDemand is empty where the other nodes may simply lack the label.
	OnDemand string
}

var knownLabels = []SpotLabel{
	{"karpenter.sh/capacity-type", []string{"spot"}, "on-demand"},
	{"eks.amazonaws.com/capacityType", []string{"SPOT"}, "ON_DEMAND"},
	{"node.alibabacloud.com/spot-strategy", []string{"SpotAsPriceGo", "SpotWithPriceLimit"}, "NoSpot"},
	{"cloud.google.com/gke-spot", []string{"true"}, ""},
	{"cloud.google.com/gke-preemptible", []string{"true"}, ""},
	{"kubernetes.azure.com/scalesetpriority", []string{"spot"}, ""},
	{"kubernetes.azure.com/priority", []string{"spot"}, ""},
}

// ParseSpotLabel reads KEY=VALUE.
func ParseSpotLabel(text string) (*SpotLabel, error) {
	key, value, found := strings.Cut(text, "=")
	if !found || len(content.IsLabelKey(key))+len(content.IsLabelValue(value)) > 0 {
		return nil, fmt.Errorf("--spot %q is not a label: give one KEY=VALUE, such as pool=spot", text)
	}
	return &SpotLabel{Key: key, Spot: []string{value}}, nil
}

func (l SpotLabel) marks(node *snapshot.Node) bool {
	value, labelled := node.Labels[l.Key]
	return labelled && slices.Contains(l.Spot, value)
}

func (c *checker) spotLabels() []SpotLabel {
	if c.Spot != nil {
		return []SpotLabel{*c.Spot}
	}
	return knownLabels
}

// spotLabelOf is nil for a node that is not known to be spot.
func (c *checker) spotLabelOf(node *snapshot.Node) *SpotLabel {
	all := c.spotLabels()
	if i := slices.IndexFunc(all, func(l SpotLabel) bool { return l.marks(node) }); i >= 0 {
		return &all[i]
	}
	return nil
}

// labelsToShun are those in use, and the others of this label's cloud, whose pools may be empty today.
func (c *checker) labelsToShun(label *SpotLabel) []SpotLabel {
	return slices.DeleteFunc(slices.Clone(c.spotLabels()), func(l SpotLabel) bool {
		inUse := slices.ContainsFunc(c.labelsInUse, func(used SpotLabel) bool { return used.Key == l.Key })
		return !inUse && path.Dir(l.Key) != path.Dir(label.Key)
	})
}

// chooseNodes takes all if none is labelled either way: to check nothing would pass any gate.
func (c *checker) chooseNodes() ([]*snapshot.Node, error) {
	all := c.cluster.Nodes
	if c.Node != "" {
		i := slices.IndexFunc(all, func(n *snapshot.Node) bool { return n.Name == c.Node })
		switch {
		case i >= 0:
			return all[i : i+1], nil
		case c.cluster.NodesUnseen:
			return nil, fmt.Errorf("you may not list nodes, and no pod that you may see is on %q: check the name", c.Node)
		default:
			return nil, fmt.Errorf("there is no node %q: run `kubectl get nodes` to list them", c.Node)
		}
	}
	spot := slices.DeleteFunc(slices.Clone(all), func(n *snapshot.Node) bool { return c.spotLabelOf(n) == nil })
	labelled := slices.ContainsFunc(all, func(n *snapshot.Node) bool {
		return slices.ContainsFunc(knownLabels, func(l SpotLabel) bool { return n.Labels[l.Key] != "" })
	})
	switch {
	case c.cluster.NodesUnseen:
		c.assume("Nodes cannot be read, so each counts as spot.")
		return all, nil
	case len(spot) == 0 && c.Spot != nil:
		return nil, fmt.Errorf("no node has the label %s=%s: check --spot", c.Spot.Key, c.Spot.Spot[0])
	case len(spot) == 0 && !labelled && len(all) > 0:
		c.assume("No node is labelled as spot, so each counts as one. Name your label with --spot KEY=VALUE.")
		return all, nil
	default:
		return spot, nil
	}
}
