package verdict

import (
	"fmt"
	"math"
	"strings"
	"time"
)

// outcome counts the pods that could have been saved.
func outcome(pods []Pod) string {
	counts, total, bad, bypassed := map[Verdict]int{}, 0, 0, 0
	for _, pod := range pods {
		if pod.BelongsToNode() {
			continue
		}
		total++
		counts[pod.Verdict]++
		if pod.Budget.State == BudgetBypassed {
			bypassed++
		}
		if pod.Verdict.Bad() && pod.Verdict != LostWithNode && pod.Verdict != WouldHaveDied {
			bad++
		}
	}
	if total == 0 {
		return "There were no pods to drain"
	}
	noun := "pods"
	if total == 1 {
		noun = "pod"
	}
	parts := []string{fmt.Sprintf("%d of %d %s stopped cleanly", counts[Graceful], total, noun)}
	add := func(count int, text string) {
		if count > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", count, text))
		}
	}
	add(counts[LostWithNode], "lost with the node")
	add(counts[WouldHaveDied], "would have died")
	add(bad, "killed")
	add(counts[Unknown], "unknown")
	add(counts[Running], "still running")
	add(counts[Survived], "survived")
	add(counts[Exited], "exited unasked")
	add(counts[NotRunning], "not running")
	add(bypassed, "bypassed a PDB")
	return strings.Join(parts, ", ")
}

// span writes seconds as a person would read them out.
func span(seconds float64) string {
	if seconds < 0.9995 {
		return fmt.Sprintf("%.0f ms", seconds*1000)
	}
	return fmt.Sprintf("%.1f s", seconds)
}

func secondsBetween(from, to time.Time) float64 {
	return float64(max(0, to.Sub(from).Microseconds())) / 1e6
}

func wholeSeconds(seconds float64) int64 { return int64(math.Round(seconds)) }
