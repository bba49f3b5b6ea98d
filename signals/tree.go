package signals

import (
	"os"
	"path"
	"strconv"
	"strings"

	"github.com/lastcall-dev/lastcall/reclaim"
)

const (
	maxProcesses = 16
	// maxThreads bounds the search for children, which costs a file a thread. Launchers have few.
	maxThreads = 32
)

// ReadTree reads a process and its descendants from /proc, breadth first and at most 16, with how
// each would meet the stop signal; a zero stop means SIGTERM. It needs no BPF, and reads no
// arguments or environment. If the process has exited, the error matches os.ErrProcessDone.
func ReadTree(pid int, stop reclaim.Signal) ([]reclaim.Process, error) {
	var tree []reclaim.Process
	for queue := []int{pid}; len(queue) > 0 && len(tree) < maxProcesses; queue = queue[1:] {
		process, threads, err := readProcess(queue[0], stop)
		if err != nil && len(tree) == 0 {
			return nil, err
		} else if err != nil {
			continue // A descendant may exit at any moment.
		}
		tree = append(tree, process)
		// The slack covers children that turn out to be zombies.
		if room := 4*maxProcesses - len(queue); room > 0 {
			found := children(process.PID, threads)
			queue = append(queue, found[:min(room, len(found))]...)
		}
	}
	return tree, nil
}

func readProcess(pid int, stop reclaim.Signal) (process reclaim.Process, threads int, err error) {
	text, err := readProc(pid, "status")
	if err != nil {
		return process, 0, err
	}
	s := parseStatus(text)
	if s.zombie && s.threads <= 1 {
		return process, 0, errGone(pid)
	}
	process = reclaim.Process{PID: pid, Parent: s.parent, Name: s.name, Init: s.init}
	if exe, err := os.Readlink(procPath(pid, "exe")); err == nil {
		if program := strings.ToValidUTF8(path.Base(strings.TrimSuffix(exe, " (deleted)")), "?"); program != s.name {
			process.Program = program
		}
	}
	process.Handling = handling(s, maskOf(stop), func() sigwait { return readSigwait(pid) })
	return process, s.threads, nil
}

// children lists what it can: the kernel keeps a list for each thread, and threads come and go.
func children(pid, threads int) []int {
	tasks := []string{strconv.Itoa(pid)}
	if threads > 1 {
		if dir, err := os.Open(procPath(pid, "task")); err == nil {
			tasks, _ = dir.Readdirnames(maxThreads)
			_ = dir.Close()
		}
	}
	var found []int
	for _, task := range tasks {
		text, _ := readProc(pid, "task/"+task+"/children")
		for field := range strings.FieldsSeq(string(text)) {
			if child, err := strconv.Atoi(field); err == nil {
				found = append(found, child)
			}
		}
	}
	return found
}
