//go:build lab && linux

package signals

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// TestMain runs the tests as PID 1 of a new PID namespace, the node, whose end kills whatever they leave.
// Under another name the binary is one of the programs that they use.
func TestMain(m *testing.M) {
	if program, ok := programs[filepath.Base(os.Args[0])]; ok {
		program(os.Args[1:])
		os.Exit(0)
	}
	if os.Getpid() == 1 {
		must(syscall.Mount("proc", "/proc", "proc", 0, ""))
		os.Exit(m.Run())
	}
	node := exec.Command("/proc/self/exe", os.Args[1:]...)
	node.Stdout, node.Stderr = os.Stdout, os.Stderr
	node.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWPID, Unshareflags: syscall.CLONE_NEWNS}
	if err := node.Run(); node.ProcessState == nil {
		fmt.Fprintln(os.Stderr, "these tests need root:", err)
	}
	os.Exit(node.ProcessState.ExitCode())
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// bin returns a folder that holds the programs.
func bin(t testing.TB) string {
	dir := t.TempDir()
	for name := range programs {
		check(t, os.Symlink("/proc/1/exe", filepath.Join(dir, name)))
	}
	return dir
}

// cgroup is a container's folder under each controller. On cgroup v2 they are the same.
type cgroup struct{ pids, memory string }

func newCgroup(t testing.TB) cgroup {
	own, err := os.ReadFile("/proc/self/cgroup")
	check(t, err)
	create := func(parent string) string {
		dir, err := os.MkdirTemp(parent, "lastcall-test-")
		check(t, err)
		t.Cleanup(func() { removeCgroup(t, dir) })
		return dir
	}
	var group cgroup
	for line := range strings.Lines(string(own)) {
		switch parts := strings.SplitN(strings.TrimSpace(line), ":", 3); parts[1] {
		case "pids":
			group.pids = create("/sys/fs/cgroup/pids" + parts[2])
		case "memory":
			group.memory = create("/sys/fs/cgroup/memory" + parts[2])
		}
	}
	if group.pids == "" {
		group.pids = create("/sys/fs/cgroup")
	}
	group.memory = cmp.Or(group.memory, group.pids)
	return group
}

func removeCgroup(t testing.TB, dir string) {
	entries, err := os.ReadDir(dir)
	check(t, err)
	for _, entry := range entries {
		if entry.IsDir() {
			removeCgroup(t, filepath.Join(dir, entry.Name()))
		}
	}
	waitUntil(t, "the cgroup to empty", func() bool {
		members, err := os.ReadFile(dir + "/cgroup.procs")
		check(t, err)
		for member := range strings.FieldsSeq(string(members)) {
			// A process outside the node would be listed as 0.
			if pid, err := strconv.Atoi(member); err == nil && pid > 1 {
				_ = syscall.Kill(pid, syscall.SIGKILL)
			}
		}
		return !errors.Is(syscall.Rmdir(dir), syscall.EBUSY)
	})
}

func waitUntil(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting for", what)
		}
	}
}

// The PID namespace of a container's main process.
const (
	ownNamespace  = syscall.CLONE_NEWPID
	nodeNamespace = 0
)

// container is a shell script in a cgroup of its own.
type container struct {
	t      testing.TB
	pid    int
	cgroup cgroup
	cmd    *exec.Cmd
	input  *os.File
	output *bufio.Reader
}

// start returns once the script has printed a line.
func start(t testing.TB, namespace uintptr, script string) *container {
	c := &container{t: t, cgroup: newCgroup(t)}
	c.cmd = exec.Command("sh", "-c", "echo 0 >$PIDS/cgroup.procs; echo 0 >$MEMORY/cgroup.procs; "+script)
	c.cmd.Env = []string{"PATH=" + bin(t) + ":" + os.Getenv("PATH"), "PIDS=" + c.cgroup.pids, "MEMORY=" + c.cgroup.memory}
	c.cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: namespace}
	stdin, input, err := os.Pipe()
	check(t, err)
	c.cmd.Stdin, c.input = stdin, input
	output, err := c.cmd.StdoutPipe()
	check(t, err)
	check(t, errors.Join(c.cmd.Start(), stdin.Close()))
	c.pid, c.output = c.cmd.Process.Pid, bufio.NewReader(output)
	t.Cleanup(func() {
		_ = c.cmd.Process.Kill()
		c.wait()
		check(t, input.Close())
	})
	c.line()
	return c
}

func (c *container) line() string {
	c.t.Helper()
	line, err := c.output.ReadString('\n')
	check(c.t, err)
	return strings.TrimSpace(line)
}

// proceed lets the script past a `read`.
func (c *container) proceed() {
	_, err := c.input.WriteString("\n")
	check(c.t, err)
}

func (c *container) wait() { _ = c.cmd.Wait() }

// settle waits until the container's processes have these names and none is running.
func (c *container) settle(names string) {
	c.t.Helper()
	waitUntil(c.t, names, func() bool {
		tree, err := ReadTree(c.pid, 0)
		check(c.t, err)
		var found []string
		for _, process := range tree {
			if text, err := readProc(process.PID, "status"); err == nil && strings.Contains(string(text), "State:\tS") {
				found = append(found, process.Name)
			}
		}
		return len(found) == len(tree) && strings.Join(found, " ") == names
	})
}

// signal sends a signal from a program of that name on the node.
func (c *container) signal(from string, signal syscall.Signal) {
	check(c.t, exec.Command(filepath.Join(bin(c.t), from), strconv.Itoa(int(signal)), strconv.Itoa(c.pid)).Run())
}
