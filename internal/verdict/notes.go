package verdict

import (
	"fmt"
	"slices"

	"github.com/lastcall-dev/lastcall/reclaim"
)

func (p podScene) notes(containers []Container) []string {
	notes := slices.Concat(p.pod.BadChoices, p.lastResortNotes())
	if p.pod.Owner == (reclaim.Owner{}) && p.pod.Stays == "" && p.pod.Deletion != nil {
		notes = append(notes, "It has no owner, so nothing will replace it.")
	}
	if d := p.pod.Deletion; d != nil && d.LaterGraceSeconds > 0 {
		notes = append(notes, fmt.Sprintf("A later request asked for %d s, after the kubelet had been given %d s.",
			d.LaterGraceSeconds, d.GraceSeconds))
	}
	for _, c := range containers {
		if c.PreStopFailed {
			notes = append(notes, fmt.Sprintf("The preStop hook of container %s failed, so the kubelet sent the stop signal without it. "+
				"Check that the image has the hook's program, or that its port answers.", c.Name))
		}
	}
	if unaware := p.apiUnaware(containers); unaware >= 1 {
		notes = append(notes, fmt.Sprintf(
			"The API never knew that it was stopping: it stayed Ready, and in its Services, for %s after the signal.", span(unaware)))
	}
	return notes
}

func (p podScene) lastResortNotes() []string {
	if own := ownEviction(p.pod); own != nil && own.LastResort {
		return []string{"It bypassed its budget: lastcall deleted it as the last resort."}
	}
	for _, attempt := range slices.Backward(p.pod.Attempts) {
		if attempt.LastResort && attempt.Answer == reclaim.AnswerForbidden {
			return []string{"The last resort was refused; deploy/policy.yaml grants it. " + attempt.Message}
		}
	}
	return nil
}
