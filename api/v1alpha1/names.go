package v1alpha1

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/validate/content"
)

const nameTime = "-20060102-150405"

// NodeLabelValue is the node's name, shortened with a hash if it is too long for a label.
func NodeLabelValue(node string) string {
	if len(node) <= content.LabelValueMaxLength {
		return node
	}
	sum := sha256.Sum256([]byte(node))
	return fmt.Sprintf("%s-%x", strings.TrimRight(node[:50], ".-"), sum[:6])
}

// ReclaimName names the Reclaim that a node opens at that time.
func ReclaimName(node string, opened time.Time) string {
	return NodeLabelValue(node) + opened.UTC().Format(nameTime)
}

// DrillReclaimName marks a drill wherever its record is named, and leaves the plain name free for a real one.
func DrillReclaimName(node string, opened time.Time) string {
	return NodeLabelValue(node) + "-drill" + opened.UTC().Format(nameTime)
}

// OpenedAt reads the time back from a ReclaimName.
func OpenedAt(name string) (time.Time, error) {
	return time.Parse(nameTime, name[max(0, len(name)-len(nameTime)):])
}
