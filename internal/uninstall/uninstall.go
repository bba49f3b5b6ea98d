// Package uninstall takes back what the agents did to Nodes and pods, once they are gone. The chart runs it as a hook.
package uninstall

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/pager"

	"github.com/lastcall-dev/lastcall/internal/kube"
)

const (
	agentLabels = "app.kubernetes.io/name=lastcall,app.kubernetes.io/component=agent"
	// agentWait outlasts the 30 s for which an agent without rights stays. The pod of a dead node stays for longer, and can do no harm.
	agentWait = 40 * time.Second
	// timeLimit lets the Job make two tries while Helm waits.
	timeLimit = 2 * time.Minute
	pause     = 500 * time.Millisecond
)

type cleaner struct {
	*kube.Client
	typed kubernetes.Interface
	log   *slog.Logger
}

// Main cleans the cluster that its pod is in, names whatever is left, and returns the exit code. It can be run again.
func Main(stderr io.Writer) int {
	if err := run(context.Background(), slog.New(slog.NewJSONHandler(stderr, nil))); err != nil {
		_, _ = fmt.Fprintln(stderr, "lastcall uninstall:", err)
		return 1
	}
	return 0
}

func run(ctx context.Context, log *slog.Logger) error {
	config, err := rest.InClusterConfig()
	if err != nil {
		return fmt.Errorf("it runs only in a pod, as the chart's hook: %w", err)
	}
	config.QPS = -1
	c := cleaner{log: log}
	if c.Client, err = kube.New(config); err != nil {
		return err
	}
	if c.typed, err = kubernetes.NewForConfig(config); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	c.awaitAgents(ctx)
	// Nodes first, so that a ReplicaSet that takes a pod back has room for any that it must replace.
	return errors.Join(c.restoreNodes(ctx), c.restorePods(ctx))
}

func (c cleaner) awaitAgents(ctx context.Context) {
	running := func(pod corev1.Pod) bool { return !kube.Finished(&pod) }
	err := wait.PollUntilContextTimeout(ctx, 2*pause, agentWait, true, func(ctx context.Context) (bool, error) {
		agents, err := c.typed.CoreV1().Pods("").List(ctx, metav1.ListOptions{LabelSelector: agentLabels})
		return err == nil && !slices.ContainsFunc(agents.Items, running), nil
	})
	if err != nil {
		c.log.Warn("not every agent was seen to stop; they have lost their rights, so the cleanup goes on")
	}
}

// each holds few pages at a time, since a cluster's pods need not fit in the Job's memory.
func each[T, List runtime.Object](ctx context.Context, list func(context.Context, metav1.ListOptions) (List, error), visit func(T)) error {
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return list(ctx, options)
	})
	pages.PageBufferSize = 0
	return pages.EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
		visit(item.(T))
		return nil
	})
}
