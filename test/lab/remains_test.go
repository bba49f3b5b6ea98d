//go:build lab && long

package lab_test

import (
	"bufio"
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lastcall-dev/lastcall/internal/image"
)

// TestNothingRemains holds two labs at once, and ends one with Ctrl-C and the other with SIGKILL.
func TestNothingRemains(t *testing.T) {
	t.Parallel()
	bin := t.TempDir()
	check(t, image.Linux(runtime.GOARCH).Compiler(t.Context(), bin, "test/cmd/lab").Run())
	before := hostSettings(t)
	interrupted, killed := hold(t, bin), hold(t, bin)
	interruptedDir, killedDir := interrupted.dir(t), killed.dir(t)
	if diff := cmp.Diff(before, hostSettings(t)); diff != "" {
		t.Errorf("the labs changed the host:\n%s", diff)
	}
	if found := traces(t, killedDir); len(found) < 10 {
		t.Fatalf("a running lab shows only %q, so the search would miss its remains", found)
	}

	check(t, interrupted.Process.Signal(os.Interrupt))
	check(t, interrupted.Wait())
	if found := traces(t, interruptedDir); len(found) > 0 {
		t.Errorf("Ctrl-C left %q", found)
	}
	run(t, exec.CommandContext, killedDir+"/run", "kubectl", "wait", "node/node1", "--for=condition=Ready")

	run(t, exec.CommandContext, killedDir+"/on-node1", "sh", "-c", freezeAProcess)
	check(t, killed.Process.Kill())
	if killed.Wait() == nil {
		t.Error("the owner survived SIGKILL")
	}
	eventually(t, "the killed lab is gone", func(context.Context) bool { return len(traces(t, killedDir)) == 0 })
}

type owner struct {
	*exec.Cmd
	stdout *bufio.Reader
}

func hold(t *testing.T, bin string) owner {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), filepath.Join(bin, "lab"), "up", "1")
	cmd.Stderr = os.Stderr
	stdout, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	return owner{Cmd: cmd, stdout: bufio.NewReader(stdout)}
}

// dir waits until the lab is up.
func (o owner) dir(t *testing.T) string {
	t.Helper()
	line, err := o.stdout.ReadString('\n')
	check(t, err)
	return strings.TrimSpace(line)
}

// traces lists the folder, cgroups, processes and mounts that bear the lab's name.
func traces(t *testing.T, dir string) []string {
	t.Helper()
	name := filepath.Base(dir)
	var found []string
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		found = append(found, dir)
	}
	// Other labs' cgroups and processes come and go meanwhile, so failed reads mean nothing.
	check(t, filepath.WalkDir("/sys/fs/cgroup", func(path string, _ fs.DirEntry, _ error) error {
		if filepath.Base(path) == name {
			found = append(found, path)
		}
		return nil
	}))
	for _, file := range []string{"cgroup", "mountinfo", "cmdline"} {
		paths, err := filepath.Glob("/proc/[0-9]*/" + file)
		check(t, err)
		for _, path := range paths {
			// A zombie still names its removed cgroup until it is reaped.
			if !strings.Contains(read(filepath.Dir(path)+"/status"), "(zombie)") && strings.Contains(read(path), name) {
				found = append(found, path)
			}
		}
	}
	return found
}

func read(path string) string {
	content, _ := os.ReadFile(path)
	return string(content)
}

// hostSettings reads what systemd, the kubelet and kube-proxy would change on a machine of their own.
func hostSettings(t *testing.T) map[string]string {
	t.Helper()
	settings := map[string]string{"routes": run(t, exec.CommandContext, "ip", "route")}
	for _, name := range []string{
		"vm/overcommit_memory", "kernel/panic", "kernel/panic_on_oops", "kernel/hostname", "kernel/core_pattern",
		"kernel/pid_max", "fs/file-max", "fs/nr_open", "net/ipv4/ip_forward", "net/ipv4/conf/all/route_localnet",
	} {
		settings[name] = read("/proc/sys/" + name)
	}
	return settings
}
