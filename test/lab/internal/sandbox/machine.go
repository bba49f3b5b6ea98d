package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"
)

// MachineSpec describes one boot of a machine.
type MachineSpec struct {
	Hostname string
	BootID   string
	Image    string // a tree with systemd in it, which is never written to
	Dir      string // holds the machine's changes to Image in disk/, and console.log
	Binds    []Bind
}

// Bind shows a folder of the host inside a machine.
type Bind struct {
	Source, Target string
	ReadOnly       bool
}

type initSpec struct {
	MachineSpec
	Cgroups cgroups
}

// Machine is systemd running in namespaces of its own.
type Machine struct {
	init    *os.Process
	cgroups cgroups
	off     chan struct{}
}

// Boot starts a machine in network. It returns once commands can enter it.
func (s *Sandbox) Boot(network *Network, spec MachineSpec) (_ *Machine, err error) {
	groups := s.cgroups.child(spec.BootID)
	if err := groups.create(); err != nil {
		return nil, err
	}
	console, err := os.OpenFile(spec.console(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, console.Close()) }()
	cmd, err := reexec(initRole, initSpec{MachineSpec: spec, Cgroups: groups})
	if err != nil {
		return nil, err
	}
	cmd.Stderr = console
	cmd.ExtraFiles = []*os.File{network.handle}
	entered, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	_, err = entered.Read(make([]byte, 1))

	machine := &Machine{init: cmd.Process, cgroups: groups, off: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // A power cut and a shutdown are equally expected.
		close(machine.off)
		_ = groups.destroy() // The reaper tries again, and reports.
	}()
	if err != nil {
		log, readErr := os.ReadFile(spec.console())
		return nil, errors.Join(fmt.Errorf("boot %s: %s", spec.Hostname, Tail(log)), readErr)
	}
	return machine, nil
}

func (spec MachineSpec) console() string { return filepath.Join(spec.Dir, "console.log") }

// Off is closed when the machine's last process has ended.
func (m *Machine) Off() <-chan struct{} { return m.off }

// IsOff reports whether Off is closed.
func (m *Machine) IsOff() bool {
	select {
	case <-m.off:
		return true
	default:
		return false
	}
}

// Kill ends every process of the machine at once, and waits for that.
func (m *Machine) Kill() {
	_ = m.init.Kill() // It fails only if the machine is already off.
	for {
		select {
		case <-m.off:
			return
		case <-time.After(time.Second):
			m.cgroups.thaw()
		}
	}
}

// Command prepares a program that runs inside the machine.
// The program is looked up in the PATH of the command's own environment.
func (m *Machine) Command(ctx context.Context, name string, args ...string) *exec.Cmd {
	enter := []string{"--target", strconv.Itoa(m.init.Pid), "--mount", "--uts", "--ipc", "--net", "--pid", "--cgroup", name}
	cmd := command(ctx, "nsenter", append(enter, args...)...)
	if m.IsOff() {
		cmd.Err = errors.New("the node is off")
	}
	return cmd
}
