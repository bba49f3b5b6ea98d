//go:build lab && long

// Package kernels runs other packages' tests under QEMU, on Debian's kernels with cgroup v2.
package kernels

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/lastcall-dev/lastcall/internal/image"
	"github.com/lastcall-dev/lastcall/internal/shell"
	"github.com/lastcall-dev/lastcall/test/lab"
)

type kernel struct{ version, release string }

var (
	linux510 = kernel{"5.10", "bullseye"}
	linux61  = kernel{"6.1", "bookworm"}
)

func TestSignals(t *testing.T) {
	t.Parallel()
	signals := compileTests(t, "signals", "^Test")
	for _, k := range []kernel{linux510, linux61} {
		t.Run(k.version, func(t *testing.T) { signals.passOn(t, k, twoCores) })
	}
}

func TestReclaim(t *testing.T) {
	t.Parallel()
	check(t, lab.Install(t.Context(), os.Stderr))
	// An emulated CPU would take minutes to link these.
	programs := t.TempDir()
	for _, pkg := range []string{"cmd/agent", "cmd/kubectl-lastcall", "test/workload", "test/workload/pause"} {
		run(t, image.Linux(runtime.GOARCH).Compiler(t.Context(), programs, pkg))
	}
	compileTests(t, "test/e2e", "^TestASmallReclaim").passOn(t, linux61, oneSteadyCore, "LAB_PROGRAMS="+programs)
}

// suite is the tests of one package whose names match a pattern.
type suite struct{ binary, dir, pattern string }

func compileTests(t *testing.T, pkg, pattern string) suite {
	t.Helper()
	dir, err := filepath.Abs("../../" + pkg)
	check(t, err)
	s := suite{binary: filepath.Join(t.TempDir(), "tests"), dir: dir, pattern: pattern}
	run(t, exec.CommandContext(t.Context(), "go", "test", "-c", "-tags=grpcnotrace,lab,long", "-o", s.binary, dir))
	return s
}

func (s suite) passOn(t *testing.T, k kernel, emulated cpu, env ...string) {
	t.Helper()
	names := strings.Fields(run(t, exec.CommandContext(t.Context(), s.binary, "-test.list", s.pattern)))
	if len(names) == 0 {
		t.Fatalf("no test in %s matches %s", s.dir, s.pattern)
	}
	console := boot(t, k.release, emulated, exports(env)+fmt.Sprintf(`export TMPDIR=/var/tmp GOCACHE=/var/tmp
		echo "Linux $(uname -r)"; stat -f -c 'cgroups are %%T' /sys/fs/cgroup
		cd %s && tini -s -- %s -test.v -test.run %s; echo "exit status $?"
		sleep 1 # for the console to drain`, shell.Quote(s.dir), shell.Quote(s.binary), shell.Quote(s.pattern)))

	wanted := []string{"Linux " + k.version + ".", "cgroups are cgroup2fs\n", "exit status 0\n"}
	for _, name := range names {
		wanted = append(wanted, "--- PASS: "+name+" ")
	}
	for _, want := range wanted {
		if !strings.Contains(console, want) {
			t.Errorf("the guest did not print %q", want)
		}
	}
}

// exports sets env, and passes on what finds programs and the lab's cache.
func exports(env []string) string {
	for _, name := range []string{"PATH", "HOME", "XDG_CACHE_HOME", "LASTCALL_LAB_DIR", "LAB_KUBERNETES", "LAB_CONTAINERD"} {
		env = append(env, name+"="+os.Getenv(name))
	}
	var script strings.Builder
	for _, setting := range env {
		fmt.Fprintf(&script, "export %s\n", shell.Quote(setting))
	}
	return script.String()
}
