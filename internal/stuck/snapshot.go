package stuck

import (
	"slices"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lastcall-dev/lastcall/api/v1alpha1"
	"github.com/lastcall-dev/lastcall/internal/kube"
	"github.com/lastcall-dev/lastcall/internal/listing"
)

// Snapshot keeps what matters of a cluster's objects, indexed so that no question needs a scan.
// It is not safe for concurrent use.
type Snapshot struct {
	// Unseen is what could not be read.
	Unseen []*listing.Unseen
	// OnlyNode is set if no other Node was asked for, so that a missing one proves nothing.
	OnlyNode string
	// AllKinds is set if every kind was asked for, so that an object's dependents are known.
	AllKinds bool

	objects     map[Ref]*object
	dependents  map[types.UID][]*object
	contents    map[string][]*object
	pods        map[Ref]*pod
	users       map[Ref][]*pod
	claims      map[Ref]*claim
	volumes     map[string]*volume
	attachments map[string]*attachment
	attachedAs  map[string][]*attachment
	nodes       map[string]*node
	leases      map[string]nodeLease
	namespaces  map[string]*corev1.Namespace
	unavailable []*APIService
	warnings    map[types.UID]*corev1.Event
	reclaiming  map[string]bool
}

// NewSnapshot is empty.
func NewSnapshot() *Snapshot {
	return &Snapshot{
		objects: map[Ref]*object{}, dependents: map[types.UID][]*object{}, contents: map[string][]*object{},
		pods: map[Ref]*pod{}, users: map[Ref][]*pod{}, claims: map[Ref]*claim{}, volumes: map[string]*volume{},
		attachments: map[string]*attachment{}, attachedAs: map[string][]*attachment{}, nodes: map[string]*node{}, leases: map[string]nodeLease{},
		namespaces: map[string]*corev1.Namespace{}, warnings: map[types.UID]*corev1.Event{}, reclaiming: map[string]bool{},
	}
}

// Add takes an object of a kind that has no method of its own.
func (s *Snapshot) Add(k Kind, meta *metav1.ObjectMeta) { s.add(k, meta) }

func (s *Snapshot) add(k Kind, meta *metav1.ObjectMeta) *object {
	o := newObject(k, meta)
	s.objects[o.Ref] = o
	s.contents[o.Namespace] = append(s.contents[o.Namespace], o)
	for _, owner := range o.owners {
		s.dependents[owner.UID] = append(s.dependents[owner.UID], o)
	}
	return o
}

// AddPod takes a pod.
func (s *Snapshot) AddPod(from *corev1.Pod) {
	p := newPod(s.add(Pods, &from.ObjectMeta), from)
	s.pods[p.Ref] = p
	for _, used := range p.claims {
		s.users[used] = append(s.users[used], p)
	}
}

// AddNode takes a Node.
func (s *Snapshot) AddNode(from *corev1.Node) {
	s.nodes[from.Name] = newNode(s.add(Nodes, &from.ObjectMeta), from)
}

// AddNodeLease takes a Lease of the namespace kube-node-lease.
func (s *Snapshot) AddNodeLease(from *coordinationv1.Lease) {
	if from.Spec.RenewTime != nil {
		s.leases[from.Name] = nodeLease{from.Spec.RenewTime.Time, kube.GetRenewInterval(from.Spec.LeaseDurationSeconds)}
	}
}

// AddClaim takes a PersistentVolumeClaim.
func (s *Snapshot) AddClaim(from *corev1.PersistentVolumeClaim) {
	c := newClaim(s.add(Claims, &from.ObjectMeta), from)
	s.claims[c.Ref] = c
}

// AddVolume takes a PersistentVolume.
func (s *Snapshot) AddVolume(from *corev1.PersistentVolume) {
	s.volumes[from.Name] = newVolume(s.add(Volumes, &from.ObjectMeta), from)
}

// AddAttachment takes a VolumeAttachment.
func (s *Snapshot) AddAttachment(from *storagev1.VolumeAttachment) {
	a := newAttachment(s.add(Attachments, &from.ObjectMeta), from)
	s.attachments[a.Name] = a
	s.attachedAs[a.volume] = append(s.attachedAs[a.volume], a)
}

// AddNamespace takes a Namespace.
func (s *Snapshot) AddNamespace(from *corev1.Namespace) {
	if s.add(Namespaces, &from.ObjectMeta).deleting() {
		s.namespaces[from.Name] = from
	}
}

// AddAPIService notes an API if it is unavailable. Add takes the object itself.
func (s *Snapshot) AddAPIService(from *APIService) {
	if from.failure() != nil {
		s.unavailable = append(s.unavailable, from)
	}
}

// AddWarning keeps the latest Event about each object.
func (s *Snapshot) AddWarning(event *corev1.Event) {
	if old := s.warnings[event.InvolvedObject.UID]; old == nil || !event.LastTimestamp.Before(&old.LastTimestamp) {
		s.warnings[event.InvolvedObject.UID] = &corev1.Event{Message: event.Message, LastTimestamp: event.LastTimestamp}
	}
}

// AddReclaim notes the node of a Reclaim that is open.
func (s *Snapshot) AddReclaim(from *v1alpha1.Reclaim) {
	if from.Record.End == nil {
		s.reclaiming[from.Record.Node.Name] = true
	}
}

// Has reports whether the object was added.
func (s *Snapshot) Has(ref Ref) bool { return s.objects[ref] != nil }

// saw reports whether the lack of such an object means anything.
func (s *Snapshot) saw(k Kind) bool {
	return !slices.ContainsFunc(s.Unseen, func(u *listing.Unseen) bool { return u.Resource == k.Resource.GroupResource().String() })
}

// warning is a sentence with the object's latest warning, or nothing.
func (s *Snapshot) warning(o *object, speaker string) string {
	if event := s.warnings[o.uid]; event != nil {
		return said(speaker, event.Message)
	}
	return ""
}
