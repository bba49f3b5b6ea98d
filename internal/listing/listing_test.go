package listing

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
)

var pods = Query{Resource: corev1.SchemeGroupVersion.WithResource("pods"), Namespace: "shop"}

func serve(t *testing.T, handler http.HandlerFunc) *Client {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	client, err := New(&rest.Config{Host: server.URL}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func TestEveryPageIsReadEvenPastACompaction(t *testing.T) {
	for _, media := range []string{runtime.ContentTypeProtobuf, runtime.ContentTypeJSON} {
		format, _ := runtime.SerializerInfoForMediaType(scheme.Codecs.SupportedMediaTypes(), media)
		encoder := scheme.Codecs.EncoderForVersion(format.Serializer, corev1.SchemeGroupVersion)
		client := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/api/v1/namespaces/shop/pods" || !strings.HasPrefix(r.Header.Get("Accept"), runtime.ContentTypeProtobuf) {
				t.Errorf("asked for %s as %s", r.URL, r.Header.Get("Accept"))
			}
			w.Header().Set("Content-Type", media)
			token := r.URL.Query().Get("continue")
			from, _ := strconv.Atoi(token)
			list := &corev1.PodList{Continue: map[int]string{0: "2", 2: "old"}[from]}
			for i := range 2 {
				list.Items = append(list.Items, corev1.Pod{Spec: corev1.PodSpec{NodeName: fmt.Sprint(from + i)}})
			}
			var reply runtime.Object = list
			if token == "old" {
				w.WriteHeader(http.StatusGone)
				reply = &metav1.Status{Status: metav1.StatusFailure, Code: http.StatusGone, Continue: "4"}
			}
			if err := encoder.Encode(reply, w); err != nil {
				t.Error(err)
			}
		})
		var got []string
		err := client.Each(t.Context(), pods, func(p *corev1.Pod) { got = append(got, p.Spec.NodeName) })
		if err != nil || !slices.Equal(got, strings.Fields("0 1 2 3 4 5")) {
			t.Errorf("%s: %v, %v", media, got, err)
		}
	}
}

func TestTroubleWithOneKindIsUnseen(t *testing.T) {
	for code, want := range map[int]Reason{
		http.StatusForbidden: Forbidden, http.StatusNotFound: NotServed, http.StatusServiceUnavailable: Failed,
		http.StatusOK: Failed, http.StatusUnauthorized: "",
	} {
		client := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(code)
			_, _ = w.Write([]byte(protobufMagic + "\x12\x02\x12\x7f")) // An item that is cut short.
		})
		err := client.Each(t.Context(), pods, func(*corev1.Pod) { t.Error("visited") })
		var got Reason
		if unseen, ok := errors.AsType[*Unseen](err); ok {
			got = unseen.Reason
		}
		if err == nil || got != want {
			t.Errorf("%d gives %q (%v); want %q", code, got, err, want)
		}
	}
}

func TestALogShowsProgressOnlyAfterAWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for wait, want := range map[time.Duration]string{time.Second: "", 3 * time.Second: "Reading the cluster: 507 objects so far, with 500 pods.\n"} {
			var out strings.Builder
			p := ShowProgress(&out)
			p.add("nodes", 7)
			p.add("pods", 500)
			time.Sleep(wait)
			if p.Stop(); out.String() != want {
				t.Errorf("after %s: %q", wait, out.String())
			}
		}
	})
}
