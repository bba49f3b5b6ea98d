package keeper

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lastcall-dev/lastcall/api/v1alpha1"
	"github.com/lastcall-dev/lastcall/internal/notify"
	"github.com/lastcall-dev/lastcall/internal/report"
	"github.com/lastcall-dev/lastcall/reclaim"
)

// world is an API server and a webhook, which outlive the keepers that a test starts.
type world struct {
	t    *testing.T
	opts options
	// ahead is how far the API server's clock is from the keeper's.
	ahead  time.Duration
	keeper *keeper
	stop   func()

	mu        sync.Mutex
	reclaims  map[string]*v1alpha1.Reclaim
	pods      []corev1.Pod
	events    []*corev1.Event
	messages  []notify.Message
	nodesGone bool
	// kubeletAliveAt is the last renewal of the Node's Lease.
	kubeletAliveAt time.Time
	webhookDown    bool
	slowReply      time.Duration
}

func inWorld(t *testing.T, test func(*testing.T, *world)) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{t: t, opts: options{cluster: "prod"}, reclaims: map[string]*v1alpha1.Reclaim{}, stop: func() {}}
		defer func() { w.stop() }()
		test(t, w)
	})
}

// restart stops any keeper, and starts one that remembers nothing.
func (w *world) restart() {
	w.stop()
	log := slog.New(slog.DiscardHandler)
	secret := fstest.MapFS{"webhook-url": {Data: []byte("https://hook.test")}}
	k := newKeeper(w.opts, w, notify.Outboxes(secret, w, w.now, log), log)
	w.change(func() {
		w.keeper = k
		for _, object := range w.reclaims {
			k.shelf.saw(&object.ObjectMeta)
		}
	})
	k.shelf.watching.Store(true)
	ctx, cancel := context.WithCancel(w.t.Context())
	var running sync.WaitGroup
	running.Go(func() { k.run(ctx) })
	w.stop = func() { cancel(); running.Wait() }
}

func (w *world) change(do func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	do()
}

func (w *world) pass(d time.Duration) {
	synctest.Sleep(d)
}

// write stores a record as its agent would.
func (w *world) write(name string, record reclaim.Record) {
	w.change(func() {
		object := w.reclaims[name]
		if object == nil {
			object = &v1alpha1.Reclaim{Name: name, UID: types.UID(name), CreationTimestamp: metav1.NewTime(w.now())}
			w.reclaims[name] = object
		}
		object.Generation++
		w.kubeletAliveAt = record.LastSeenAt.Time
		if object.Record = record; w.keeper != nil {
			w.keeper.shelf.saw(&object.ObjectMeta)
		}
	})
}

// live writes the record "r", which most tests have alone, each second for that long.
func (w *world) live(record *reclaim.Record, d time.Duration) {
	for range d / time.Second {
		w.pass(time.Second)
		record.LastSeenAt.Time = record.LastSeenAt.Add(time.Second)
		w.write("r", *record)
	}
}

func (w *world) status() (status v1alpha1.ReclaimStatus) {
	w.change(func() { status = w.reclaims["r"].Status })
	return status
}

func (w *world) expectTopics(want ...notify.Topic) {
	w.t.Helper()
	var got []notify.Topic
	w.change(func() {
		for _, m := range w.messages {
			got = append(got, m.Topic)
		}
	})
	if !slices.Equal(got, want) {
		w.t.Fatalf("the webhook got %v, want %v", got, want)
	}
}

func (w *world) RoundTrip(request *http.Request) (*http.Response, error) {
	var m notify.Message
	err := json.NewDecoder(request.Body).Decode(&m)
	reply := &http.Response{StatusCode: http.StatusBadGateway, Body: io.NopCloser(strings.NewReader(""))}
	w.change(func() {
		if !w.webhookDown {
			w.messages, reply.StatusCode = append(w.messages, m), http.StatusOK
		}
	})
	time.Sleep(w.slowReply)
	return reply, err
}

func (w *world) now() time.Time { return time.Now().Add(w.ahead) }

var errNotFound = apierrors.NewNotFound(v1alpha1.Reclaims.GroupResource(), "")

func (w *world) reclaim(_ context.Context, name string) (body []byte, err error) {
	w.change(func() { body, err = json.Marshal(w.reclaims[name]) })
	return body, err
}

func (w *world) writeStatus(ctx context.Context, name string, _ types.UID, status []byte) (err error) {
	if err = ctx.Err(); err == nil {
		w.change(func() {
			w.reclaims[name].Status = v1alpha1.ReclaimStatus{}
			err = json.Unmarshal(status, &w.reclaims[name].Status)
		})
	}
	return err
}

func (w *world) remove(_ context.Context, name string, _ types.UID) error {
	w.change(func() { delete(w.reclaims, name) })
	return nil
}

func (w *world) node(context.Context, string) (node *corev1.Node, err error) {
	w.change(func() {
		if w.nodesGone {
			err = errNotFound
		}
	})
	return &corev1.Node{Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}}}, err
}

func (w *world) getNodeLease(context.Context, string) (*coordinationv1.Lease, error) {
	lease := &coordinationv1.Lease{}
	w.change(func() { lease.Spec.RenewTime = new(metav1.NewMicroTime(w.kubeletAliveAt)) })
	return lease, nil
}

func (w *world) replicas(_ context.Context, workload report.Workload) (_ int32, pods []corev1.Pod, _ error) {
	if workload.Name != "api" {
		return 0, nil, errNotFound
	}
	w.change(func() { pods = slices.Clone(w.pods) })
	return 2, pods, nil
}

func (w *world) CreateEvent(_ context.Context, event *corev1.Event) error {
	w.change(func() { w.events = append(w.events, event) })
	return nil
}

// blocked is a reclaim with 60 s left, whose budget refuses one pod with a grace period of 30 s.
func blocked(now time.Time) reclaim.Record {
	at, deadline := reclaim.At(now), reclaim.At(now.Add(time.Minute))
	return reclaim.Record{
		Node: reclaim.Node{Name: "spot"}, Mode: reclaim.ModeDrain, Trigger: reclaim.TriggerNotice, OpenedAt: at, LastSeenAt: at,
		Notice: &reclaim.Notice{Provider: "aws", Action: reclaim.ActionTerminate, SeenAt: at, Deadline: deadline, StatedTime: deadline},
		Pods:   []*reclaim.Pod{refusedPod("api", at)},
	}
}

func refusedPod(app string, at reclaim.Time) *reclaim.Pod {
	return &reclaim.Pod{
		Namespace: "shop", Name: app + "-1", UID: app, Owner: reclaim.Owner{Kind: "Deployment", Name: app}, GraceSeconds: 30, Budgets: []string{app + "-pdb"},
		Attempts: []reclaim.Attempt{{At: at, Answer: reclaim.AnswerBudgetRefused}}, Containers: []*reclaim.Container{{Name: "main"}},
	}
}
