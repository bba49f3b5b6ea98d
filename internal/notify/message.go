// Package notify delivers messages to chat services and a webhook, within each one's rate limit.
package notify

import (
	"fmt"
	"strings"
	"unicode"
)

// These keep the longest message within the smallest post of any service.
const (
	mostWorkloads = 5
	longestLine   = 420
)

// Topic is what a message is about. A reclaim has at most one of each waiting.
type Topic string

// The topics, in the order in which they happen.
const (
	TopicNotice    Topic = "Notice"
	TopicOutOfTime Topic = "OutOfTime"
	TopicOutcome   Topic = "Outcome"
)

// Severity orders messages, worst first.
type Severity string

// The severities.
const (
	Critical Severity = "critical"
	Warning  Severity = "warning"
	Info     Severity = "info"
)

// Message is one piece of news. Its JSON form, which the generic webhook gets, is public.
type Message struct {
	// ID is the same if the message has to be sent again.
	ID       string   `json:"id"`
	Topic    Topic    `json:"topic"`
	Severity Severity `json:"severity"`
	Cluster  string   `json:"cluster"`
	Node     string   `json:"node"`
	Reclaim  string   `json:"reclaim"`
	Drill    string   `json:"drill,omitempty"`
	Summary  string   `json:"summary"`
	// Workloads are worst first.
	Workloads []Workload `json:"workloads,omitempty"`
	Command   string     `json:"command"`

	// Facts name what the message tells, so that each is told once.
	Facts []string `json:"-"`
	// Pods is how many the news is bad for.
	Pods int `json:"-"`
}

// Workload is the part of a message about one workload's pods.
type Workload struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Pods      int    `json:"pods"`
	// Verdict, Cause and Why are those of its worst pod, and Pods counts those with that Verdict and Cause.
	Verdict string `json:"verdict,omitempty"`
	Cause   string `json:"cause,omitempty"`
	Why     string `json:"why,omitempty"`
	// BlockedBy names the PodDisruptionBudgets that refused its pods.
	BlockedBy []string `json:"blockedBy,omitempty"`
	// Bypassed counts its pods, of any verdict, that the last resort deleted past their PDB.
	Bypassed int `json:"bypassed,omitempty"`
}

// Text is the message for people, with no markup.
func (m Message) Text() string {
	title := fmt.Sprintf("lastcall: node %s in cluster %s", m.Node, m.Cluster)
	if m.Drill != "" {
		title = "[DRILL] " + title
	}
	lines := []string{title, m.Summary}
	for i, w := range m.Workloads {
		if i == mostWorkloads {
			lines = append(lines, fmt.Sprintf("- and %d more", len(m.Workloads)-i))
			break
		}
		lines = append(lines, w.line())
	}
	lines = append(lines, m.Command)
	for i, line := range lines {
		lines[i] = oneLine(line)
	}
	return strings.Join(lines, "\n")
}

func (w Workload) line() string {
	line := fmt.Sprintf("- %s %s/%s, %d pod", w.Kind, w.Namespace, w.Name, w.Pods)
	if w.Pods != 1 {
		line += "s"
	}
	if w.Verdict != "" {
		line += ": " + w.Verdict
	}
	if w.Cause != "" {
		line += " (" + w.Cause + ")"
	}
	if len(w.BlockedBy) > 0 {
		line += ", blocked by budget " + strings.Join(w.BlockedBy, " and ")
	}
	if w.Bypassed > 0 {
		line += fmt.Sprintf(", %d bypassed a PDB", w.Bypassed)
	}
	if w.Why != "" {
		line += ". " + w.Why
	}
	return line
}

// oneLine keeps a webhook's refusal, which a record quotes, from posing as lines of the message.
func oneLine(text string) string {
	text = strings.Join(strings.FieldsFunc(strings.ToValidUTF8(text, " "), func(r rune) bool { return !unicode.IsPrint(r) }), " ")
	if len(text) > longestLine {
		return strings.ToValidUTF8(text[:longestLine], "") + "…"
	}
	return text
}
