package agent

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/lastcall-dev/lastcall/imds"
	"github.com/lastcall-dev/lastcall/reclaim"
)

// instanceExpired is set by ACK's node problem detector, which runs on every node and can be wrong.
const instanceExpired corev1.NodeConditionType = "InstanceExpired"

const (
	// minMetadataOutage is how long the spot item must have been unreadable before the condition counts as a notice.
	minMetadataOutage = 5 * time.Second
	// conditionRefutedAfter is how long "no notice" must follow the condition to show that it is false.
	conditionRefutedAfter = 10 * time.Second
)

// expiryCondition decides whether the Node's InstanceExpired condition counts as a notice.
type expiryCondition struct {
	status corev1.ConditionStatus
	// notice is nil unless the condition is true, recent, and not refuted.
	notice *reclaim.Notice
	isSpot bool
	// metadataFailingSince is zero while the spot item is readable or has not been polled.
	metadataFailingSince time.Time
	metadataHasNoNotice  bool
}

// observeNode ignores the status Unknown, like an unreadable reply.
func (c *expiryCondition) observeNode(node *corev1.Node, now time.Time) {
	strategy := node.Labels["node.alibabacloud.com/spot-strategy"]
	c.isSpot = strategy == "SpotAsPriceGo" || strategy == "SpotWithPriceLimit" || node.Labels["karpenter.sh/capacity-type"] == "spot"
	var condition corev1.NodeCondition
	for _, candidate := range node.Status.Conditions {
		if candidate.Type == instanceExpired {
			condition = candidate
		}
	}
	if condition.Status == c.status || condition.Status == corev1.ConditionUnknown {
		return
	}
	if c.status, c.notice = condition.Status, nil; c.status == corev1.ConditionTrue {
		c.notice = imds.InstanceExpired(condition.LastTransitionTime.Time, now)
	}
}

// observeSpotReading takes each change in the readings of the spot item.
func (c *expiryCondition) observeSpotReading(reading imds.Reading, now time.Time) {
	if c.metadataHasNoNotice && c.notice != nil && now.Sub(c.notice.SeenAt.Time) > conditionRefutedAfter {
		c.notice = nil
	}
	c.metadataHasNoNotice = reading.Err == nil && reading.Notice == nil
	if reading.Err == nil {
		c.metadataFailingSince = time.Time{}
	} else if c.metadataFailingSince.IsZero() {
		c.metadataFailingSince = now
	}
}

// getNotice returns the notice that the condition stands for, or nil.
func (c *expiryCondition) getNotice(now time.Time) *reclaim.Notice {
	if !c.isSpot || c.metadataFailingSince.IsZero() || now.Sub(c.metadataFailingSince) < minMetadataOutage {
		return nil
	}
	return c.notice
}

// updateConditionSource waits for the first poll of the spot item, so that a restarted agent does not withdraw a notice that still stands.
func (a *agent) updateConditionSource() {
	condition, now := &a.expiryCondition, time.Now()
	isUndecided := !a.reclaimState.isSpotPolled || (!condition.metadataFailingSince.IsZero() && now.Sub(condition.metadataFailingSince) < minMetadataOutage)
	if a.machine.Cloud == imds.Alibaba && !isUndecided {
		a.reclaimState.note(reclaim.SourceCondition, condition.getNotice(now))
	}
}

// wakeAfterMetadataOutage makes the main loop run when the condition may begin to count.
func (a *agent) wakeAfterMetadataOutage() {
	time.AfterFunc(minMetadataOutage, func() { a.do(func(context.Context) {}) })
}
