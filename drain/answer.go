package drain

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lastcall-dev/lastcall/reclaim"
)

// maxMessage bounds what a webhook can put into a record.
const maxMessage = 300

// reply is what the API server said to an eviction.
type reply struct {
	answer     reclaim.Answer
	status     int32
	message    string
	retryAfter time.Duration
}

func readReply(err error) reply {
	if err == nil {
		return reply{answer: reclaim.AnswerAccepted, status: http.StatusCreated}
	}
	r := reply{answer: reclaim.AnswerFailed, message: err.Error()}
	if refusal, ok := errors.AsType[*apierrors.StatusError](err); ok {
		r.status = refusal.ErrStatus.Code
		r.answer = classify(refusal)
		if cause, ok := apierrors.StatusCause(err, policyv1.DisruptionBudgetCause); ok {
			r.message = cause.Message
		}
		if seconds, ok := apierrors.SuggestsClientDelay(err); ok {
			r.retryAfter = time.Duration(seconds) * time.Second
		}
	}
	r.message = clip(r.message)
	return r
}

func clip(message string) string {
	return strings.ToValidUTF8(message[:min(len(message), maxMessage)], "")
}

func classify(err *apierrors.StatusError) reclaim.Answer {
	status := err.ErrStatus
	details := status.Details
	if details == nil {
		details = &metav1.StatusDetails{}
	}
	// The API server passes on whatever code a webhook chooses.
	fromWebhook := strings.Contains(status.Message, "admission webhook")
	aboutBudget := !fromWebhook && strings.HasPrefix(strings.ToLower(details.Kind), "poddisruptionbudget")
	budget, byBudget := apierrors.StatusCause(err, policyv1.DisruptionBudgetCause)
	switch code := status.Code; {
	case code == http.StatusTooManyRequests && fromWebhook:
		return reclaim.AnswerDeferred
	case code == http.StatusTooManyRequests && byBudget && strings.Contains(budget.Message, "still being processed"):
		return reclaim.AnswerBudgetBusy
	case code == http.StatusTooManyRequests && byBudget:
		return reclaim.AnswerBudgetRefused
	case code == http.StatusTooManyRequests:
		return reclaim.AnswerThrottled
	case aboutBudget:
		// A 409 for a lost race to write its status, a 403 for a count out of range, or a 404 as it is deleted.
		return reclaim.AnswerBudgetBusy
	case !fromWebhook && (code == http.StatusNotFound || code == http.StatusConflict) && isAboutPod(status, details):
		return reclaim.AnswerGone
	case apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
		return reclaim.AnswerNamespaceTerminating
	case code == http.StatusInternalServerError && strings.Contains(status.Message, "more than one PodDisruptionBudget"):
		return reclaim.AnswerSeveralBudgets
	case code == http.StatusForbidden && !fromWebhook && strings.Contains(status.Message, "not yet ready to handle request"):
		// An admission plugin of a server that has just started.
		return reclaim.AnswerFailed
	case code == http.StatusBadRequest || code == http.StatusForbidden || code == http.StatusUnprocessableEntity:
		return reclaim.AnswerForbidden
	default:
		return reclaim.AnswerFailed
	}
}

// isAboutPod tells the pod's absence or replacement from a proxy's 404 and from a passing conflict.
func isAboutPod(status metav1.Status, details *metav1.StatusDetails) bool {
	if status.Code == http.StatusConflict {
		return strings.Contains(status.Message, "UID")
	}
	fromProxy := slices.ContainsFunc(details.Causes, func(c metav1.StatusCause) bool { return c.Type == metav1.CauseTypeUnexpectedServerResponse })
	return !fromProxy && (details.Kind == "pods" || details.Kind == "namespaces")
}
