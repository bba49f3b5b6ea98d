//go:build lab && linux

package signals

import (
	"bufio"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

var programs = map[string]func(arguments []string){
	"runc":   kill,
	"admin":  kill,
	"attach": tryAttach,
	// A Go program with no handler of its own.
	"unaware": func([]string) { ready(); time.Sleep(time.Hour) },
	"listener": func([]string) {
		// A Unix socket needs no network, which a guest kernel lacks.
		socket, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM, 0)
		must(err)
		must(unix.Bind(socket, &unix.SockaddrUnix{}))
		must(unix.Listen(socket, 1))
		ready()
		time.Sleep(time.Hour)
	},
	// Exits with code 7 on SIGTERM, from many threads at once.
	"graceful": func([]string) {
		stop := make(chan os.Signal, 1)
		signal.Notify(stop, syscall.SIGTERM)
		for range 32 {
			go func() { _ = syscall.Nanosleep(&syscall.Timespec{Sec: 3600}, nil) }()
		}
		ready()
		<-stop
		os.Exit(7)
	},
	// Reading a limit takes the process's own lock, which the OOM killer holds too.
	"restless": func([]string) {
		ready()
		for limit := new(unix.Rlimit); ; {
			must(unix.Prlimit(0, unix.RLIMIT_CPU, nil, limit))
		}
	},
	"timer": terminateByTimer,
	"glutton": func([]string) {
		for held := ""; ; {
			held += strings.Repeat("x", 8<<20)
		}
	},
}

func kill(arguments []string) {
	number, err := strconv.Atoi(arguments[0])
	must(err)
	pid, err := strconv.Atoi(arguments[1])
	must(err)
	must(syscall.Kill(pid, syscall.Signal(number)))
}

// terminateByTimer has a POSIX timer send SIGTERM, once a line has been read.
func terminateByTimer([]string) {
	// Without a handler Go would raise the signal again, and that one is the process's own.
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM)
	ready()
	_, _ = bufio.NewReader(os.Stdin).ReadString('\n')
	// This is a struct sigevent, whose zero way to notify is by signal.
	event := [16]int32{2: int32(syscall.SIGTERM)}
	var timer int32
	_, _, _ = syscall.Syscall(unix.SYS_TIMER_CREATE, unix.CLOCK_MONOTONIC, uintptr(unsafe.Pointer(&event)), uintptr(unsafe.Pointer(&timer)))
	soon := unix.ItimerSpec{Value: unix.Timespec{Nsec: 1e7}}
	_, _, _ = syscall.Syscall6(unix.SYS_TIMER_SETTIME, uintptr(timer), 0, uintptr(unsafe.Pointer(&soon)), 0, 0, 0)
	<-stop
	time.Sleep(100 * time.Millisecond)
}

func ready() { fmt.Println("ready") }
