//go:build lab && long

package crowd

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lastcall-dev/lastcall/internal/listing"
	"github.com/lastcall-dev/lastcall/internal/stuck"
)

var fullSize = flag.Int("nodes", 1000, "the larger of the two sizes, a multiple of 40; the other is a quarter of it")

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// BenchmarkPlugin is run with: go test -tags lab,long,grpcnotrace -bench . -benchtime 3x -timeout 30m ./test/crowd
func BenchmarkPlugin(b *testing.B) {
	c, err := Start(b.Context())
	must(b, err)
	defer func() { must(b, c.Close()) }()
	help, err := c.Kubectl(b.Context(), "", "lastcall", "--help")
	must(b, err)
	for _, nodes := range []int{*fullSize / 4, *fullSize} {
		must(b, c.GrowTo(b.Context(), nodes))
		b.Run(fmt.Sprintf("nodes=%d/stuck", nodes), func(b *testing.B) {
			var answer stuck.Answer
			must(b, json.Unmarshal(c.measure(b, "stuck", "-A", "-o", "json"), &answer))
			// A pod with a volume is in the chain of its attachment.
			if want := (nodes + DeadEvery - 1) / DeadEvery * PodsPerNode; len(answer.Findings) != want || len(answer.Unseen) > 0 {
				b.Errorf("%d findings, and %v unseen; want %d", len(answer.Findings), answer.Unseen, want)
			}
		})
		if strings.Contains(help, "\n  check ") {
			b.Run(fmt.Sprintf("nodes=%d/check", nodes), func(b *testing.B) {
				if last := nodeName(nodes - NodesPerBlock + 1); !bytes.Contains(c.measure(b, "check", "-o", "json"), []byte(last)) {
					b.Errorf("the spot node %s is missing", last)
				}
			})
		}
	}
}

// measure sets each run of the plugin beside a bare listing, and returns the last run's output.
func (c *Crowd) measure(b *testing.B, args ...string) []byte {
	var out, progress bytes.Buffer
	var bare, cpu time.Duration
	var peak uint64
	var podBytes int
	for b.Loop() {
		b.StopTimer()
		start := time.Now()
		podBytes = c.listBare(b)
		bare += time.Since(start)
		out.Reset()
		progress.Reset()
		b.StartTimer()

		cmd := c.Command(b.Context(), "kubectl-lastcall", args...)
		cmd.Stdout, cmd.Stderr = &out, &progress
		memory, err := runWatchingMemory(cmd)
		// Higher codes are for what was found.
		if exit, ok := errors.AsType[*exec.ExitError](err); err != nil && (!ok || exit.ExitCode() <= 1) {
			b.Fatalf("%v: %s", err, &progress)
		}
		peak, cpu = max(peak, memory), cpu+cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime()
	}
	runs := float64(b.N)
	b.ReportMetric(bare.Seconds()/runs, "listing-s")
	b.ReportMetric((b.Elapsed()-bare).Seconds()/runs, "beyond-s")
	b.ReportMetric(cpu.Seconds()/runs, "cpu-s")
	b.ReportMetric(float64(peak)/(1<<20), "peak-MiB")
	b.ReportMetric(float64(strings.Count(progress.String(), "Reading the cluster")), "progress-lines")
	b.ReportMetric(float64(podBytes), "B/pod")
	return out.Bytes()
}

// runWatchingMemory polls, since the peak in rusage starts from that of the process that forked.
func runWatchingMemory(cmd *exec.Cmd) (peak uint64, err error) {
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	process, err := procfs.NewProc(cmd.Process.Pid)
	if err != nil {
		return 0, errors.Join(err, cmd.Wait())
	}
	done := make(chan error)
	go func() { done <- cmd.Wait() }()
	for {
		select {
		case err := <-done:
			return peak, err
		case <-time.After(10 * time.Millisecond):
			status, _ := process.NewStatus() // It fails once the process has ended.
			peak = max(peak, status.VmHWM)
		}
	}
}

// undecoded is an object of which only the size is read.
type undecoded int

func (u *undecoded) Unmarshal(data []byte) error {
	*u = undecoded(len(data))
	return nil
}

// listBare lists the crowd's kinds side by side, and returns a pod's mean size.
func (c *Crowd) listBare(b *testing.B) int {
	client, err := listing.New(c.Config, nil)
	must(b, err)
	var group errgroup.Group
	var pods, size int
	group.Go(func() error {
		return client.Each(b.Context(), listing.Query{Resource: stuck.Pods.Resource}, func(u *undecoded) { pods, size = pods+1, size+int(*u) })
	})
	for name := range strings.FieldsSeq(`nodes.v1. services.v1. persistentvolumes.v1. persistentvolumeclaims.v1. deployments.v1.apps
		replicasets.v1.apps poddisruptionbudgets.v1.policy volumeattachments.v1.storage.k8s.io`) {
		resource, _ := schema.ParseResourceArg(name)
		group.Go(func() error {
			return client.Each(b.Context(), listing.Query{Resource: *resource}, func(*undecoded) {})
		})
	}
	must(b, group.Wait())
	if want := c.nodes * PodsPerNode; pods != want {
		b.Fatalf("the server lists %d pods; want %d", pods, want)
	}
	return size / pods
}
