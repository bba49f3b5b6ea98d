package signals

import (
	"runtime"
	"strings"

	"github.com/lastcall-dev/lastcall/reclaim"
)

// sigwait is whether a process sleeps in sigwait, during which its masks hide the signals that it awaits.
type sigwait int

const (
	sigwaitUnknown sigwait = iota
	sigwaitYes
	sigwaitNo
)

func handling(s status, signal uint64, inSigwait func() sigwait) reclaim.Handling {
	if s.caught&signal != 0 {
		return reclaim.HandlingCaught
	}
	// The kernel queues a blocked signal even if it is set to be ignored.
	if s.blocked&signal != 0 {
		return reclaim.HandlingAwaited
	}
	switch waiting := inSigwait(); {
	case waiting == sigwaitYes:
		return reclaim.HandlingAwaited
	case s.ignored&signal != 0:
		return reclaim.HandlingIgnored
	case waiting == sigwaitNo:
		return reclaim.HandlingDefault
	default:
		return reclaim.HandlingUnknown
	}
}

// sigtimedwaitNumber is rt_sigtimedwait as /proc/PID/syscall shows it.
var sigtimedwaitNumber = map[string]string{"amd64": "128", "arm64": "137"}[runtime.GOARCH]

// readSigwait asks two files, since wchan reads "0" on many x86 kernels before 5.16,
// and only the process's own user may open syscall. Neither tells of a running process.
func readSigwait(pid int) sigwait {
	answer := map[bool]sigwait{true: sigwaitYes, false: sigwaitNo}
	if wchan, err := readProc(pid, "wchan"); err == nil && len(wchan) > 1 {
		return answer[strings.Contains(string(wchan), "sigtimedwait")]
	}
	if call, err := readProc(pid, "syscall"); err == nil {
		if number, _, asleep := strings.Cut(string(call), " "); asleep {
			return answer[number == sigtimedwaitNumber]
		}
	}
	return sigwaitUnknown
}
