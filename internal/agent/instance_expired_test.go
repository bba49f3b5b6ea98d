package agent

import (
	"errors"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lastcall-dev/lastcall/imds"
)

func TestWhenInstanceExpiredCountsAsANotice(t *testing.T) {
	start := time.Date(2027, 1, 8, 3, 0, 0, 0, time.UTC)
	after := func(seconds int) time.Time { return start.Add(time.Duration(seconds) * time.Second) }
	const neverFails = -1
	for name, c := range map[string]struct {
		strategy             string
		metadataFailsAt, now int
		isNotice             bool
	}{
		"spot, and the metadata is unreadable":       {"SpotAsPriceGo", 1, 6, true},
		"one poll has failed":                        {"SpotAsPriceGo", 1, 2, false},
		"the metadata says that there is none":       {"SpotAsPriceGo", neverFails, 60, false},
		"the metadata had refuted it before failing": {"SpotAsPriceGo", 30, 60, false},
		"not spot":             {"NoSpot", 1, 60, false},
		"not known to be spot": {"", 1, 60, false},
	} {
		node := &corev1.Node{Labels: map[string]string{"node.alibabacloud.com/spot-strategy": c.strategy}}
		node.Status.Conditions = []corev1.NodeCondition{{Type: instanceExpired, Status: corev1.ConditionTrue, LastTransitionTime: metav1.NewTime(start)}}
		var condition expiryCondition
		condition.observeSpotReading(imds.Reading{}, after(-60))
		condition.observeNode(node, start)
		if c.metadataFailsAt != neverFails {
			condition.observeSpotReading(imds.Reading{Err: errors.New("timeout")}, after(c.metadataFailsAt))
		}
		if notice := condition.getNotice(after(c.now)); (notice != nil) != c.isNotice {
			t.Errorf("%s: got %+v, expected a notice: %t", name, notice, c.isNotice)
		}
	}
}
