package kube

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
)

// A watch's pause between tries doubles from the first to the last, and each is up to twice as long by chance.
const (
	firstWatchPause = 250 * time.Millisecond
	lastWatchPause  = 16 * time.Second
)

// outageCodes has the refusals of a server that has just started and does not yet know its accounts and roles.
var outageCodes = []int32{
	http.StatusUnauthorized, http.StatusForbidden, http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable,
}

// isOutage is false for an answer that an informer has to act on, such as that a version is too old.
func isOutage(err error) bool {
	if refusal, answered := errors.AsType[*apierrors.StatusError](err); answered {
		return slices.Contains(outageCodes, refusal.ErrStatus.Code)
	}
	return err != nil
}

// outlast repeats a watch's request through an outage. An informer that met the errors itself would sleep for up
// to a minute, whatever happened. Here a long pause ends as soon as another request succeeds, such as a record's write.
func (l *link) outlast[T any](ctx context.Context, try func() (T, error)) (T, error) {
	for pause := firstWatchPause; ; pause = min(2*pause, lastWatchPause) {
		result, err := try()
		if !isOutage(err) {
			return result, err
		}
		shortest := time.After(wait.Jitter(min(pause, time.Second/2), 1))
		select {
		case <-l.nextSuccess():
			<-shortest
		case <-time.After(wait.Jitter(pause, 1)):
		case <-ctx.Done():
			return result, err
		}
	}
}
