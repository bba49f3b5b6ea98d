package check

import (
	"cmp"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/lastcall-dev/lastcall/internal/check/snapshot"
)

// Option is one way to make a budget hold. Its cost is in requests.
type Option struct {
	Way         Way  `json:"way"`
	Recommended bool `json:"recommended,omitempty"`
	Holds       bool `json:"holds"`
	// Replicas move to on-demand nodes, or for Spare are added.
	Replicas  int     `json:"replicas"`
	CPU       float64 `json:"cpu"`
	MemoryGiB float64 `json:"memoryGiB"`
	// Monthly is what it adds to the bill, if prices were given.
	Monthly  *float64 `json:"monthly,omitempty"`
	Caveat   string   `json:"caveat,omitempty"`
	Commands []string `json:"commands,omitempty"`
}

// Way is a kind of Option.
type Way string

// Move takes the fewest replicas to on-demand nodes, and Pin all. Spare adds replicas on spot.
const (
	Move   Way = "Move"
	Spread Way = "Spread"
	Pin    Way = "Pin"
	Spare  Way = "Spare"
)

func (s *subject) advisable() bool {
	b := s.budget()
	return b != nil && b.Failure == "" && b.Expected > 0 && s.Kind != "Pod" && s.Kind != "Job"
}

func (s *subject) options() []Option {
	if !s.worst.now.Broken || !s.advisable() {
		return nil
	}
	r := s.relieve()
	if len(r.moved) == 0 {
		return nil
	}
	move, pin := s.onDemandOptions(r)
	options := []Option{move, s.spreadOption(r), pin, s.spareOption(r)}
	if move.Replicas >= s.replicas() || !s.splittable() {
		options[0], options[2] = pin, move
	}
	options[0].Recommended = options[0].Holds
	for i := range options {
		o := &options[i]
		s.price(o)
		o.Caveat = s.warnOfRollout(o.Caveat, o.Commands)
	}
	return options
}

func (s *subject) onDemandOptions(r relief) (move, pin Option) {
	move, pin = Option{Way: Move, Holds: r.holds, Replicas: len(r.moved)}, Option{Way: Pin, Holds: r.holds}
	label := s.spotLabelOf(s.sample.Node)
	for _, pod := range s.Pods {
		if pod.Node != nil && (label == nil || s.spotLabelOf(pod.Node) != nil) {
			pin.Replicas++
		}
	}
	if label == nil {
		move.Caveat = "A patch needs the label that marks spot nodes: give it with --spot."
		pin.Caveat = move.Caveat
		return move, pin
	}
	patch, pod := s.offSpot(label)
	if pin.Commands = s.patch(patch); !s.roomUnseen() {
		move.Caveat, pin.Caveat = s.lackOfRoom(pod, move.Replicas), s.lackOfRoom(pod, pin.Replicas)
	}
	switch {
	case move.Replicas >= s.replicas():
		move.Commands = pin.Commands
	case s.splittable():
		commands, obstacle := s.split(patch, r.moved)
		move.Commands, move.Caveat = commands, cmp.Or(obstacle, move.Caveat)
	default:
		move.Caveat = "Only a Deployment with no volume claim can be split in two."
	}
	return move, pin
}

// hosts counts the nodes that could hold a replica, and is at least those that do.
func (s *subject) hosts() int {
	using := map[*snapshot.Node]bool{}
	for _, pod := range s.Pods {
		if pod.Node != nil {
			using[pod.Node] = true
		}
	}
	open, roomy := s.room.Hosts(s.sample)
	return max(len(using), min(open, len(roomy)+len(using)))
}

// evenly is how many of the replicas a reclaim takes once they are spread over that many nodes.
func (s *subject) evenly(replicas, hosts int) int {
	lost := min(s.AtOnce, hosts)
	return lost*(replicas/hosts) + min(lost, replicas%hosts)
}

func (s *subject) spreadOption(r relief) Option {
	hosts := s.hosts()
	lost := s.evenly(s.replicas(), hosts)
	o := Option{Way: Spread, Holds: r.holds && lost <= r.bearable, Commands: s.spread()}
	if o.Caveat = "A pod stays Pending if the nodes with the fewest replicas are full."; !o.Holds {
		o.Caveat = fmt.Sprintf("Over today's nodes a reclaim still takes %d, and the budget stands %d.", lost, r.bearable)
	}
	return o
}

func (s *subject) price(o *Option) {
	const gibibyte = 1 << 30
	o.CPU = float64(o.Replicas) * float64(s.sample.Requests[corev1.ResourceCPU]) / 1000
	o.MemoryGiB = float64(o.Replicas) * float64(s.sample.Requests[corev1.ResourceMemory]) / 1000 / gibibyte
	switch {
	case s.Prices == nil:
	case o.Way == Spare:
		o.Monthly = new(s.Prices.Spot.monthly(o))
	default:
		o.Monthly = new(s.Prices.OnDemand.monthly(o) - s.Prices.Spot.monthly(o))
	}
}
