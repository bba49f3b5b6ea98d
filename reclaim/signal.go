package reclaim

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Signal is a Linux signal number, whatever system reads the record. It is stored by name.
type Signal int

// The signals that lastcall treats specially.
const (
	SIGHUP  Signal = 1
	SIGQUIT Signal = 3
	SIGKILL Signal = 9
	SIGTERM Signal = 15
)

// The real-time range as the C library, and so an image's STOPSIGNAL, counts it.
const (
	sigRTMin Signal = 34
	sigRTMax Signal = 64
)

var signalNames = strings.Fields(`HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT
	CHLD CONT STOP TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS`)

var signalAliases = map[string]Signal{"IOT": 6, "CLD": 17, "POLL": 29, "RTMIN": sigRTMin, "RTMAX": sigRTMax}

// ParseSignal reads the spellings that images use: "SIGQUIT", "quit", "3" and "SIGRTMIN+3".
func ParseSignal(text string) (Signal, error) {
	name := strings.TrimPrefix(strings.ToUpper(text), "SIG")
	if i := slices.Index(signalNames, name); i >= 0 {
		return Signal(i + 1), nil
	}
	if alias, ok := signalAliases[name]; ok {
		return alias, nil
	}
	var base Signal
	if len(name) > 5 && strings.HasPrefix(name, "RTM") {
		base, name = signalAliases[name[:5]], name[5:]
	}
	offset, err := strconv.Atoi(name)
	if signal := base + Signal(offset); err == nil && signal >= 1 && signal <= sigRTMax {
		return signal, nil
	}
	return 0, fmt.Errorf("%q is not a signal", text)
}

func (s Signal) String() string {
	switch {
	case s >= 1 && int(s) <= len(signalNames):
		return "SIG" + signalNames[s-1]
	case s >= sigRTMin:
		return fmt.Sprintf("SIGRTMIN+%d", s-sigRTMin)
	default:
		return fmt.Sprintf("SIG%d", int(s))
	}
}

// MarshalText gives the signal's name.
func (s Signal) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText reads what ParseSignal reads.
func (s *Signal) UnmarshalText(text []byte) (err error) {
	*s, err = ParseSignal(string(text))
	return err
}
