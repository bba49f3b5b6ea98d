package v1alpha1

import (
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/validate/content"
)

func TestEveryNodeGetsAValidNameAndLabelOfItsOwn(t *testing.T) {
	opened := time.Date(2027, 1, 4, 11, 0, 0, 0, time.FixedZone("", 8*3600))
	long, taken := strings.Repeat("a", 49)+"."+strings.Repeat("b", 200), map[string]bool{}
	for _, node := range []string{"node1", "cn-hangzhou.10.0.0.1", long + "1", long + "2"} {
		name, label := ReclaimName(node, opened), NodeLabelValue(node)
		if problems := append(content.IsDNS1123Subdomain(name), content.IsLabelValue(label)...); len(problems) > 0 || taken[label] {
			t.Errorf("%s: taken %t, %q", name, taken[label], problems)
		}
		taken[label] = true
		if got, err := OpenedAt(name); err != nil || !got.Equal(opened) {
			t.Errorf("%s reads back as %s, %v", name, got, err)
		}
	}
}
