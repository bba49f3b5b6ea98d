package agent

import (
	"crypto/sha256"
	"fmt"
	"log/slog"
	"slices"

	"github.com/lastcall-dev/lastcall/api/v1alpha1"
	"github.com/lastcall-dev/lastcall/imds"
	"github.com/lastcall-dev/lastcall/internal/kube"
	"github.com/lastcall-dev/lastcall/reclaim"
)

// hints is what the cloud says that opens no record.
type hints struct {
	standing map[reclaim.Source][]reclaim.Hint
	// unrecorded wait for the next record that is not a drill's.
	unrecorded []reclaim.Hint
	// obeyed is set once a recommendation has had its cordon, which a person may then undo.
	obeyed bool
}

func (a *agent) onHints(source reclaim.Source, standing []reclaim.Hint) {
	h := &a.hints
	for _, hint := range standing {
		if slices.Contains(h.standing[source], hint) {
			continue
		}
		h.unrecorded = reclaim.WithHint(h.unrecorded, hint)
		e := hintEvent(hint, source == reclaim.SourceRebalance && a.cordonsOnRebalance())
		a.log.Info("hint", slog.String("message", e.message))
		// Named after its content, so that a restarted agent does not repeat it.
		sum := sha256.Sum256([]byte(string(a.node.UID) + hint.String()))
		a.announcer.nodeEvents.post(e.object(fmt.Sprintf("%s-%x", v1alpha1.NodeLabelValue(a.node.Name), sum[:4]), kube.NodeFacts(a.node)))
	}
	h.standing[source] = standing
	a.recordHints()
}

func (a *agent) recordHints() {
	if !a.reclaimState.open || a.reclaimState.drilling() {
		return
	}
	for _, hint := range a.hints.unrecorded {
		a.journal.Hint(hint)
	}
	a.hints.unrecorded = nil
}

func (a *agent) cordonsOnRebalance() bool {
	return a.opts.metadata.Rebalance == imds.RebalanceCordon && a.machine.Cloud == imds.AWS && a.opts.mode != reclaim.ModeObserve
}

// rebalanceCordon says whether a recommendation calls for a cordon now, and whether it keeps one that is there.
func (a *agent) rebalanceCordon(cordoned bool) (set, keep bool) {
	if !a.cordonsOnRebalance() {
		return false, false
	}
	standing, heard := a.hints.standing[reclaim.SourceRebalance]
	recommended := len(standing) > 0
	a.hints.obeyed = recommended && (a.hints.obeyed || cordoned)
	return recommended && !a.hints.obeyed, recommended || (!heard && !a.reclaimState.drilled)
}
