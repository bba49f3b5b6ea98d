//go:build lab

package lab_test

import (
	"context"
	"os"
	"os/exec"
	"testing"

	"github.com/lastcall-dev/lastcall/test/lab"
)

type commandFunc func(ctx context.Context, name string, args ...string) *exec.Cmd

// freezeAProcess does what runc does for a moment at each start. Under cgroup v1 such a process outlasts SIGKILL.
const freezeAProcess = `set -e
[ -d /sys/fs/cgroup/freezer ] || exit 0
cd /sys/fs/cgroup/freezer && mkdir stuck
sleep 1h >/dev/null 2>&1 &
echo $! >stuck/cgroup.procs
until grep -q FROZEN stuck/freezer.state; do echo FROZEN >stuck/freezer.state; done`

func start(t *testing.T) *lab.Cluster {
	t.Helper()
	cluster, err := lab.Start(t.Context(), lab.Options{Progress: os.Stderr})
	check(t, err)
	t.Cleanup(func() { check(t, cluster.Close()) })
	return cluster
}

func addNode(t *testing.T, cluster *lab.Cluster, options lab.NodeOptions) *lab.Node {
	t.Helper()
	node, err := cluster.AddNode(t.Context(), options)
	check(t, err)
	t.Cleanup(func() { check(t, node.Remove()) })
	return node
}

func run(t *testing.T, command commandFunc, name string, args ...string) string {
	t.Helper()
	output, err := command(t.Context(), name, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s %q: %v: %s", name, args, err, output)
	}
	return string(output)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
