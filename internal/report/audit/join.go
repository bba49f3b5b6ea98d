package audit

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/lastcall-dev/lastcall/reclaim"
)

// Names are reused, so a request belongs to a record only near it in time.
const (
	lookBack = time.Minute
	// lookAhead covers the deletion of a dead node's objects.
	lookAhead = 15 * time.Minute
	sameTime  = 2 * time.Second
)

type objectName struct{ namespace, name string }

// Join streams a log and keeps the requests that touched r's Node and pods.
func Join(log io.Reader, r *reclaim.Record) (*Trail, error) {
	pods := map[objectName][]*reclaim.Pod{}
	for _, p := range r.Pods {
		name := objectName{p.Namespace, p.Name}
		pods[name] = append(pods[name], p)
	}
	t := &Trail{}
	var requests []Request
	var err error
	t.Unreadable, err = scan(log, func(e *event) {
		t.cover(e.ReceivedAt)
		object, nodeTime := e.Object.value, e.ReceivedAt.Add(r.Notice.ClockAhead())
		if e.Stage == "RequestReceived" || object.APIGroup != "" || strings.Contains(e.RequestURI, "dryRun=") {
			return
		}
		request := Request{
			At: reclaim.At(e.ReceivedAt), Name: object.Name, Verb: e.Verb,
			User: e.User.value.Username, As: e.Impersonated.value.Username,
			Status: e.Status.value.Code, Message: e.Status.value.Message,
		}
		switch {
		case object.Resource == "pods":
			request.Namespace = object.Namespace
			request.readPodRequest(e, nodeTime, r, pods[objectName{object.Namespace, object.Name}])
		case object.Resource == "nodes" && object.Subresource == "" && object.Name == r.Node.Name:
			request.readNodeRequest(e, nodeTime, r)
		}
		if request.Action != "" {
			requests = append(requests, request)
		}
	})
	if err != nil {
		return nil, err
	}
	t.Requests = fold(requests)
	return t, nil
}

func (t *Trail) cover(at time.Time) {
	if t.From.IsZero() || at.Before(t.From.Time) {
		t.From = reclaim.At(at)
	}
	if at.After(t.Until.Time) {
		t.Until = reclaim.At(at)
	}
}

func within(t, from, until time.Time) bool { return !t.Before(from) && !t.After(until) }

type deleteOptions struct {
	GracePeriodSeconds *int64
	Preconditions      struct{ UID string }
	DryRun             []string
	// DeleteOptions is where an Eviction keeps them.
	DeleteOptions *deleteOptions
}

func (q *Request) readPodRequest(e *event, at time.Time, r *reclaim.Record, namesakes []*reclaim.Pod) {
	action := map[string]Action{"create eviction": Eviction, "delete ": PodDeletion}[e.Verb+" "+e.Object.value.Subresource]
	if action == "" {
		return
	}
	options := &deleteOptions{}
	// Below the Request level there is no body. Of a bad one, a grace period would be left as 0.
	if json.Unmarshal(e.Request.value, options) != nil {
		options = &deleteOptions{}
	}
	options = cmp.Or(options.DeleteOptions, options)
	for _, p := range namesakes {
		from, until := r.OpenedAt.Time, r.LastSeenAt.Add(lookAhead)
		if p.Deletion != nil && p.Deletion.SeenAt.Before(from) {
			from = p.Deletion.SeenAt.Time
		}
		if !p.RemovedAt.IsZero() {
			until = p.RemovedAt.Add(sameTime)
		}
		if len(options.DryRun) == 0 && cmp.Or(options.Preconditions.UID, p.UID) == p.UID && within(at, from.Add(-lookBack), until) {
			q.Action, q.GraceSeconds = action, options.GracePeriodSeconds
		}
	}
}

// cordoning matches a merge patch or a whole Node, and a JSON patch with its keys in either order.
var cordoning = regexp.MustCompile(`"unschedulable"\s*:\s*true|"/spec/unschedulable"[^}]*"value"\s*:\s*true|"value"\s*:\s*true[^}]*"/spec/unschedulable"`)

func (q *Request) readNodeRequest(e *event, at time.Time, r *reclaim.Record) {
	during := within(at, r.OpenedAt.Add(-lookBack), r.LastSeenAt.Add(lookAhead))
	atCordon := r.Cordon != nil && at.Sub(r.Cordon.At.Time).Abs() <= sameTime
	body := bytes.TrimSpace(e.Request.value)
	switch {
	case e.Verb == "delete" && during:
		q.Action = NodeDeletion
	case e.Verb != "patch" && e.Verb != "update":
	case cordoning.Match(body):
		// An update repeats the whole spec, so it shows a cordon that someone else made.
		if atCordon || during && e.Verb == "patch" {
			q.Action = Cordon
		}
	case len(body) == 0 && atCordon:
		q.Action, q.Inferred = Cordon, true
	}
}

func fold(requests []Request) []Request {
	type run struct {
		objectName
		action   Action
		user, as string
		status   int32
		grace    int64
	}
	slices.SortStableFunc(requests, func(a, b Request) int { return a.At.Compare(b.At.Time) })
	folded, index := []Request{}, map[run]int{}
	for _, r := range requests {
		key := run{objectName{r.Namespace, r.Name}, r.Action, r.User, r.As, r.Status, -1}
		if r.GraceSeconds != nil && r.Accepted() {
			key.grace = *r.GraceSeconds
		}
		if i, seen := index[key]; seen {
			folded[i].LastAt = r.At
			folded[i].Repeats++
			continue
		}
		index[key], folded = len(folded), append(folded, r)
	}
	return folded
}
