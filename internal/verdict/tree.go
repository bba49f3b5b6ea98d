package verdict

import (
	"slices"

	"github.com/lastcall-dev/lastcall/reclaim"
)

// processTree relates the recorded processes of one container.
type processTree struct {
	main *reclaim.Process
	// descendants leaves out the processes that were started from outside, such as probes and hooks.
	descendants []*reclaim.Process
	// ancestors has an entry for each descendant, from its parent up to main.
	ancestors map[*reclaim.Process][]*reclaim.Process
}

func buildProcessTree(container *reclaim.Container) processTree {
	tree := processTree{main: &container.Main}
	if len(container.Children) == 0 {
		return tree
	}
	tree.ancestors = map[*reclaim.Process][]*reclaim.Process{}
	byPID := map[int]*reclaim.Process{}
	for _, child := range container.Children {
		byPID[child.PID] = child
	}
	for _, child := range container.Children {
		var ancestors []*reclaim.Process
		top := child
		// The length check ends a cycle in an edited record.
		for byPID[top.Parent] != nil && len(ancestors) < len(container.Children) {
			top = byPID[top.Parent]
			ancestors = append(ancestors, top)
		}
		if top.Parent == tree.main.PID || (child.State != nil && child.State.Descendant) {
			tree.descendants, tree.ancestors[child] = append(tree.descendants, child), append(ancestors, tree.main)
		}
	}
	return tree
}

func (t processTree) isDescendant(p *reclaim.Process) bool { return t.ancestors[p] != nil }

func (t processTree) isAncestor(ancestor, p *reclaim.Process) bool {
	return slices.Contains(t.ancestors[p], ancestor)
}

func (t processTree) listDescendants(ancestor *reclaim.Process) []*reclaim.Process {
	return slices.DeleteFunc(slices.Clone(t.descendants), func(p *reclaim.Process) bool { return !t.isAncestor(ancestor, p) })
}

func findProcess(processes []*reclaim.Process, matches func(*reclaim.Process) bool) *reclaim.Process {
	if i := slices.IndexFunc(processes, matches); i >= 0 {
		return processes[i]
	}
	return nil
}

// DecidingChildren returns the descendants that a verdict on the container is likeliest to rest on: those that
// may be applications, and their ancestors. Of a parent's workers that got as many signals, it returns the first.
func DecidingChildren(container *reclaim.Container) (deciding []*reclaim.Process) {
	tree := buildProcessTree(container)
	mayBeApplication := func(p *reclaim.Process) bool { return p.HasHandler() || (p.State != nil && !isMinimal(p)) }
	for _, p := range tree.descendants {
		isDuplicate := slices.ContainsFunc(deciding, func(sibling *reclaim.Process) bool {
			return sibling.Parent == p.Parent && len(sibling.Signals) == len(p.Signals)
		})
		if (mayBeApplication(p) && !isDuplicate) || slices.ContainsFunc(tree.listDescendants(p), mayBeApplication) {
			deciding = append(deciding, p)
		}
	}
	return deciding
}
