package agent

import (
	"syscall"
	"time"
)

// relaxTimers lets each timer fire up to 5 ms late. Go's monitor thread otherwise wakes a dozen
// times in each poll, which is a third of what an idle agent costs. Failing changes nothing else.
func relaxTimers() {
	_, _, _ = syscall.AllThreadsSyscall(syscall.SYS_PRCTL, syscall.PR_SET_TIMERSLACK, uintptr(5*time.Millisecond), 0)
}
