package imds

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/lastcall-dev/lastcall/reclaim"
)

const (
	// dateResolution is how far the cloud's clock may be past its Date header.
	dateResolution = time.Second
	// maintenanceLead is how long before it starts maintenance turns from a hint into a notice.
	maintenanceLead = 10 * time.Minute
)

// announcement is what an item says, on the cloud's clock.
type announcement struct {
	kind reclaim.NoticeKind
	// action is empty if it is never more than a hint.
	action reclaim.Action
	// hint says what it is, if it is worth a mention whether or not it is acted on.
	hint string
	// at is zero if no time is named. The deadline is then a whole window away, and assumed says why.
	at      time.Time
	assumed string
	// window caps the time left, and ends with shutdown.
	window, shutdown time.Duration
	// maxWindow is the longest that the machine can last under an assumed deadline, or zero if the cloud has no such bound.
	maxWindow time.Duration
	// machines is nil unless the item also tells of other machines.
	machines []string
	// unreadable is set if it may be a notice, but lacks what would tell.
	unreadable bool
}

var errUnreadableEvent = errors.New("the cloud lists an event whose type, machine or time cannot be read")

// readTime is zero for what is no time, for the epoch that stands in for none, and for a year that a record could not hold.
func readTime(layout, text string, zone *time.Location) time.Time {
	at, err := time.ParseInLocation(layout, strings.TrimSpace(text), zone)
	if year := at.UTC().Year(); err != nil || year <= 1970 || year > 9999 {
		return time.Time{}
	}
	return at
}

// terminationAt reads a notice that is a bare time, and so does not tell a release from a stop.
func terminationAt(layout string, zone *time.Location, window time.Duration) parser {
	return func(body []byte) ([]announcement, error) {
		at := readTime(layout, string(body), zone)
		if at.IsZero() {
			return nil, errors.New("is not a time")
		}
		return []announcement{{action: reclaim.ActionTerminate, at: at, window: window}}, nil
	}
}

// readingOf has the notice that matters most, and every hint. An unreadable event
// hides no other's notice, but rules out "no notice", since it may be the one that is being drained for.
func readingOf(provider string, source reclaim.Source, announced []announcement, r reply) Reading {
	reading := Reading{Source: source}
	for _, a := range announced {
		if a.unreadable {
			continue
		}
		if a.hint != "" {
			reading.Hints = append(reading.Hints, reclaim.Hint{Provider: provider, What: a.hint, SeenAt: reclaim.At(r.received), StatedTime: reclaim.At(a.at)})
		}
		if left, _ := timeLeft(a, r); a.action == "" || (a.kind == reclaim.KindMaintenance && left > a.window) {
			continue
		}
		notice := noticeFrom(provider, a, r)
		if notice.Source = source; reading.Notice == nil || notice.Outranks(*reading.Notice) {
			reading.Notice = notice
		}
	}
	if reading.Notice == nil && slices.ContainsFunc(announced, func(a announcement) bool { return a.unreadable }) {
		return Reading{Source: source, Err: errUnreadableEvent}
	}
	return reading
}

// timeLeft also gives how far the node's clock is ahead of the cloud's.
func timeLeft(a announcement, r reply) (left, ahead time.Duration) {
	left = a.at.Sub(r.received)
	if date, err := http.ParseTime(r.date); err == nil {
		left = a.at.Sub(date)
		if left > 0 {
			left = max(0, left-dateResolution-r.received.Sub(r.sent))
		}
		if skew := r.received.Sub(date.Add(dateResolution / 2)); skew.Abs() > dateResolution+r.received.Sub(r.sent) {
			ahead = skew.Round(time.Second)
		}
	}
	if a.at.IsZero() {
		left = a.window
	}
	return left, ahead
}

// noticeFrom moves an announcement from the cloud's clock to the node's.
func noticeFrom(provider string, a announcement, r reply) *reclaim.Notice {
	left, ahead := timeLeft(a, r)
	left = min(left, a.window)
	window := a.window
	if a.kind != reclaim.KindSpot {
		// Only a spot notice has a usual length, against which it can be late.
		window = max(0, left)
	}
	return &reclaim.Notice{
		Provider:          provider,
		Kind:              a.kind,
		Action:            a.action,
		SeenAt:            reclaim.At(r.received),
		Deadline:          reclaim.At(r.received.Add(left)),
		StatedTime:        reclaim.At(a.at),
		Assumed:           a.assumed,
		WindowSeconds:     int64(window.Seconds()),
		MaxWindowSeconds:  int64(a.maxWindow.Seconds()),
		ShutdownSeconds:   int64(a.shutdown.Seconds()),
		ClockAheadSeconds: int64(ahead.Seconds()),
	}
}
