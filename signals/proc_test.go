package signals

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"github.com/lastcall-dev/lastcall/reclaim"
)

func stat(name string, flags, threads int) []byte {
	return fmt.Appendf(nil, "7 (%s) S 1 7 7 0 -1 %d 9 0 0 0 0 0 0 0 20 0 %d 0 123456 0 0\n", name, flags, threads)
}

func FuzzParseStat(f *testing.F) {
	for _, name := range []string{"sh", "", "a) Z 1 (b", "two\nlines"} {
		f.Add(name, true, uint8(1))
		f.Add(name, true, uint8(2))
		f.Add(name, false, uint8(1))
	}
	f.Fuzz(func(t *testing.T, name string, leaderExited bool, threads uint8) {
		flags := 0x400100
		if leaderExited {
			flags |= 0x4
		}
		start, exiting, err := parseStat(stat(name, flags, int(threads)))
		if start != 123456 || exiting != (leaderExited && threads == 1) || err != nil {
			t.Errorf("got %d, %t, %v", start, exiting, err)
		}
		if _, _, err := parseStat([]byte(name + ") S 1")); err == nil {
			t.Error("a line cut short was accepted")
		}
		if _, _, err := parseStat([]byte(name)); err == nil && len(strings.Fields(name)) < 20 {
			t.Error("a name alone was accepted")
		}
	})
}

const sampleStatus = "Name:\tnpm run x\nState:\tS (sleeping)\nPPid:\t80\nNSpid:\t91\t1\nThreads:\t11\n" +
	"SigBlk:\t0000000000000001\nSigIgn:\t0000000000001000\nSigCgt:\t8000000000004002\nCapEff:\t000000c000000000\n"

func TestParseStatus(t *testing.T) {
	want := status{name: "npm", init: true, parent: 80, threads: 11, blocked: 1, ignored: 0x1000, caught: 1<<63 | 0x4002, capabilities: 3 << 38}
	if got := parseStatus([]byte(sampleStatus)); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if parseStatus([]byte("NSpid:\t1\t21\n")).init {
		t.Error("PID 21 was taken for an init")
	}
}

// FuzzParseStatus gives a process any name, written as the kernel writes it.
func FuzzParseStatus(f *testing.F) {
	for _, seed := range []string{"sh", "", "\xff b", "a\nPPid:\t1", "x:\tSigCgt:\t0", `back\nslash\`, "(a) (b", "npm\tsecret"} {
		f.Add(seed)
	}
	_, rest, _ := strings.Cut(sampleStatus, "\n")
	escape := strings.NewReplacer(`\`, `\\`, "\n", `\n`)
	f.Fuzz(func(t *testing.T, comm string) {
		want := parseStatus([]byte(rest))
		want.name = processName(comm)
		if got := parseStatus([]byte("Name:\t" + escape.Replace(comm) + "\n" + rest)); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
		// As a whole file it is nonsense, which must still give a name that a record can hold.
		if name := parseStatus([]byte("Name:\t" + comm)).name; !isBareName(name) {
			t.Errorf("name %q", name)
		}
	})
}

func isBareName(name string) bool {
	return !strings.ContainsAny(name, " \t\n") && utf8.ValidString(name)
}

func TestEndlessFileIsRefused(t *testing.T) {
	if text, err := readLimited("/dev/zero"); text != nil || !strings.Contains(fmt.Sprint(err), "larger than 1024 KiB") {
		t.Errorf("got %d bytes, %v", len(text), err)
	}
}

func TestHandling(t *testing.T) {
	const term = 0x4000
	for _, test := range []struct {
		status  status
		sigwait sigwait
		want    reclaim.Handling
	}{
		{status{caught: term, blocked: term}, sigwaitYes, reclaim.HandlingCaught},
		{status{blocked: term, ignored: term}, sigwaitNo, reclaim.HandlingAwaited},
		{status{}, sigwaitYes, reclaim.HandlingAwaited},
		{status{name: "tini"}, sigwaitUnknown, reclaim.HandlingUnknown},
		{status{ignored: term}, sigwaitUnknown, reclaim.HandlingIgnored},
		{status{caught: ^uint64(term)}, sigwaitNo, reclaim.HandlingDefault},
		{status{}, sigwaitUnknown, reclaim.HandlingUnknown},
	} {
		if got := handling(test.status, maskOf(0), func() sigwait { return test.sigwait }); got != test.want {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}

func TestExplain(t *testing.T) {
	const capable = 3 << 38
	for want, h := range map[string]host{
		"Linux 5.10 or later":   {major: 4, minor: 19},
		"BPF and PERFMON":       {6, 1, true, 1 << 39, 0},
		"CONFIG_DEBUG_INFO_BTF": {6, 1, false, 1 << 21, 0},
		"64 KiB is too little":  {5, 10, true, capable, 64 << 10},
		"seccomp":               {5, 10, true, capable, unix.RLIM_INFINITY},
		"SELinux":               {5, 11, true, capable, 64 << 10},
	} {
		err := explain(fmt.Errorf("create map: %w", unix.EPERM), h)
		if !strings.Contains(err.Error(), want) || !errors.Is(err, errors.ErrUnsupported) || !errors.Is(err, unix.EPERM) {
			t.Errorf("%+v: got %q, want %q in it", h, err, want)
		}
	}
}
