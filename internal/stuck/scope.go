package stuck

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/lastcall-dev/lastcall/internal/shell"
)

// Question is what to look at. The zero value of each field narrows nothing.
type Question struct {
	Namespace string
	// Object stands for itself and all that it owns. A Node also stands for what is on it, and a
	// Namespace for what is in it.
	Object Ref
	// Until leaves out the later troubles of a Node, which may have lived on or given its name to another.
	Until time.Time
	// DeadNode is set if a report has found that Object, a Node, died.
	DeadNode *DeadNode
	// Idle asks for the claims that have been unused for that long.
	Idle time.Duration
	shell.Target
}

// DeadNode identifies one boot of a machine, and says when it ended.
type DeadNode struct {
	UID, BootID string
	LastAliveAt time.Time
}

func (t *tracer) subjects() []*object {
	named := t.objects[t.Object]
	switch {
	case t.Object.Is(Nodes):
		return t.where(func(o *object) bool { return t.onNode(o) && t.inNamespace(o) })
	case t.Object.Is(Namespaces):
		return t.where(func(o *object) bool { return t.homeOf(o) == t.Object.Name })
	case t.Object == Ref{}:
		return t.where(t.inNamespace)
	case named == nil:
		return nil
	}
	family := map[*object]bool{}
	for queue := []*object{named}; len(queue) > 0; queue = queue[1:] {
		if o := queue[0]; !family[o] {
			family[o] = true
			queue = append(queue, t.dependents[o.uid]...)
		}
	}
	return slices.Collect(maps.Keys(family))
}

func (t *tracer) where(wanted func(*object) bool) (chosen []*object) {
	for _, o := range t.objects {
		if wanted(o) {
			chosen = append(chosen, o)
		}
	}
	return chosen
}

func (t *tracer) inNamespace(o *object) bool { return t.Namespace == "" || t.homeOf(o) == t.Namespace }

// homeOf places a volume and its attachments in the namespace of its claim.
func (t *tracer) homeOf(o *object) string {
	var v *volume
	switch {
	case o.Is(Namespaces):
		return o.Name
	case o.Is(Volumes):
		v = t.volumes[o.Name]
	case o.Is(Attachments):
		v = t.volumes[t.attachments[o.Name].volume]
	}
	if v != nil {
		return v.claim.Namespace
	}
	return o.Namespace
}

// onNode also takes a pod elsewhere that waits for a volume of the node.
func (t *tracer) onNode(o *object) bool {
	there := func(o *object, node string) bool { return node == t.Object.Name && (t.Until.IsZero() || t.inTime(o)) }
	if p := t.pods[o.Ref]; p != nil {
		return there(o, p.node) || slices.ContainsFunc(t.inTheWayOf(p), func(a *attachment) bool { return there(a.object, a.node) })
	}
	if o.Is(Attachments) {
		return there(o, t.attachments[o.Name].node)
	}
	return o.Is(Nodes) && there(o, o.Name)
}

func (t *tracer) inTime(o *object) bool {
	n, state := t.nodeNamed(t.Object.Name)
	p := t.pods[o.Ref]
	switch {
	case o.created.After(t.Until):
		return false
	case o.deleting() && !o.deleted.After(t.Until), p != nil && p.releasedHash != "":
		return true
	case state == nodeDown:
		lastAliveAt, _ := t.findSilence(n)
		return !cmp.Or(lastAliveAt, n.ready.LastTransitionTime.Time).After(t.Until)
	default:
		return state != nodeAlive
	}
}
