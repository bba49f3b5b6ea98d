package v1alpha1

import "github.com/lastcall-dev/lastcall/reclaim"

// ReclaimStatus is the keeper's notes on a record. As a subresource it is out of the agent's reach, and the record out of the keeper's.
// Its times are on the API server's clock.
type ReclaimStatus struct {
	// Fate is "Died" or "Survived", and empty while the reclaim lasts. Died is taken back if the agent writes again.
	Fate     string       `json:"fate,omitempty"`
	ClosedAt reclaim.Time `json:"closedAt,omitzero"`
	// ObservedGeneration is the form of the record that was closed.
	ObservedGeneration int64  `json:"observedGeneration,omitempty"`
	Outcome            string `json:"outcome,omitempty"`
	// LeaseRenewedAt is the kubelet's last renewal of the Node's Lease when the record was closed, on the node's clock.
	// It is kept because the Lease goes with its Node.
	LeaseRenewedAt reclaim.Time `json:"leaseRenewedAt,omitzero"`
	// Announced is set once the Event about the node's death is out.
	Announced bool       `json:"announced,omitempty"`
	Sent      []Sent     `json:"sent,omitempty"`
	Workloads []Recovery `json:"workloads,omitempty"`
	// Settled is set when nothing is left to send or to wait for.
	Settled bool `json:"settled,omitempty"`
}

// Sent is what one service has been told on one topic.
type Sent struct {
	Service string       `json:"service"`
	Topic   string       `json:"topic"`
	LastAt  reclaim.Time `json:"lastAt"`
	Facts   []string     `json:"facts"`
}

// Recovery is how a workload fared after it had pods on the node.
type Recovery struct {
	Kind      string        `json:"kind"`
	Namespace string        `json:"namespace"`
	Name      string        `json:"name"`
	State     RecoveryState `json:"state"`
	Wanted    int32         `json:"wanted"`
	Ready     int32         `json:"ready"`
	// RecoveredAt is when the last of the wanted replicas became Ready, to a second, on its own node's clock.
	RecoveredAt reclaim.Time `json:"recoveredAt,omitzero"`
	// Seconds runs from the record's opening to RecoveredAt.
	Seconds int64 `json:"seconds,omitempty"`
}

// RecoveryState says whether a workload has all its replicas again.
type RecoveryState string

// RecoveryUnharmed means that every wanted replica has been Ready since before the reclaim, and RecoveryOverdue that the keeper has stopped waiting.
const (
	RecoveryWaiting  RecoveryState = "Waiting"
	RecoveryDone     RecoveryState = "Recovered"
	RecoveryUnharmed RecoveryState = "Unharmed"
	RecoveryOverdue  RecoveryState = "NotRecovered"
	RecoveryDeleted  RecoveryState = "Deleted"
)
