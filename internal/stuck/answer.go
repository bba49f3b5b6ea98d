// Package stuck follows an object that will not go away to what really holds it, and says who
// must do what. It is pure: package survey reads the cluster.
package stuck

import (
	"time"

	"github.com/lastcall-dev/lastcall/internal/listing"
)

// Answer is what was found. Its JSON form is public.
type Answer struct {
	// Findings has the top of each chain, worst first.
	Findings []*Link           `json:"findings"`
	Idle     []IdleClaim       `json:"idle,omitempty"`
	Unseen   []*listing.Unseen `json:"unseen,omitempty"`
}

// Link is one object of a chain.
type Link struct {
	Object Ref   `json:"object"`
	State  State `json:"state"`
	// DeletedAt is when its deletion was asked for.
	DeletedAt time.Time `json:"deletedAt,omitzero"`
	// Repeated stands in for Holds where an earlier part of the Answer has them.
	Repeated bool   `json:"repeated,omitempty"`
	Holds    []Hold `json:"holds,omitempty"`
}

// Hold is one reason for which an object stays. One that only waits for others has no Who or Next.
type Hold struct {
	Cause    Cause   `json:"cause"`
	State    State   `json:"state"`
	Why      string  `json:"why"`
	WaitsFor []*Link `json:"waitsFor,omitempty"`
	Who      string  `json:"who,omitempty"`
	// Next has the safe step, and then its alternatives.
	Next []Step `json:"next,omitempty"`
	// IfForced is what stripping the finalizer or forcing the deletion would leak.
	IfForced string `json:"ifForced,omitempty"`
	// LastResort is set only where whoever should act may be gone for good.
	LastResort *Step `json:"lastResort,omitempty"`
}

// Step is a line for a POSIX shell, with what it does and when it is safe.
type Step struct {
	Text    string `json:"text"`
	Command string `json:"command"`
}

// State is whether anyone has to act.
type State string

// Waiting ends by itself. A Leftover is not being deleted, and nothing looks after it.
const (
	Stuck    State = "Stuck"
	Unknown  State = "Unknown"
	Leftover State = "Leftover"
	Waiting  State = "Waiting"
	NotStuck State = "NotStuck"
)

var worstFirst = []State{Stuck, Unknown, Leftover, Waiting, NotStuck}

// Cause names a kind of Hold.
type Cause string

// docs/stuck.md explains each.
const (
	WithinGrace      Cause = "WithinGrace"
	PostStartPending Cause = "PostStartPending"
	KillPending      Cause = "KillPending"
	UnmountPending   Cause = "UnmountPending"
	KubeletGone      Cause = "KubeletGone"
	NodeDown         Cause = "NodeDown"
	NodeDeleted      Cause = "NodeDeleted"
	Finalizer        Cause = "Finalizer"
	Dependents       Cause = "Dependents"
	NotDeleted       Cause = "NotDeleted"
	VolumeBound      Cause = "VolumeBound"
	ClaimInUse       Cause = "ClaimInUse"
	UsesClaim        Cause = "UsesClaim"
	VolumeAttached   Cause = "VolumeAttached"
	DetachPending    Cause = "DetachPending"
	DiskNotDeleted   Cause = "DiskNotDeleted"
	Retained         Cause = "Retained"
	ContentRemaining Cause = "ContentRemaining"
	ContentRefused   Cause = "ContentRefused"
	DiscoveryFailed  Cause = "DiscoveryFailed"
	APIUnavailable   Cause = "APIUnavailable"
	Orphaned         Cause = "Orphaned"
	Surged           Cause = "Surged"
	Cycle            Cause = "Cycle"
)
