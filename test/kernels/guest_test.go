//go:build lab && long

package kernels

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/lastcall-dev/lastcall/internal/shell"
	"github.com/lastcall-dev/lastcall/test/lab"
)

// packInitramfs adds what testdata/init needs to mount the host's files, and packs the folder.
const packInitramfs = `cp "$INIT" init; here=$PWD
(cd "$KERNEL"; cp -r --parents bin/busybox lib/modules/*/modules.dep "$here"
 find lib/modules -regextype egrep -regex '.*/kernel/(drivers/virtio|net/9p|fs/(9p|fscache|netfs))' -exec cp -r --parents {} "$here" \;)
find . | bin/busybox cpio -o -H newc >../initramfs`

// boot runs a shell script as root on the kernel of a Debian release, and returns what the console showed.
// The guest has no network device, and can write only to its own /run and /var/tmp.
func boot(t *testing.T, release string, emulated cpu, script string) string {
	t.Helper()
	kernel, err := lab.InstallKernel(t.Context(), os.Stderr, release)
	check(t, err)
	images, err := filepath.Glob(kernel + "/boot/vmlinuz-*")
	if err != nil || len(images) != 1 {
		t.Fatalf("%s has the kernels %q: %v", kernel, images, err)
	}
	cmd := qemu(t, "-cpu", "max", "-m", "6G",
		"-nodefaults", "-nic", "none", "-display", "none", "-serial", "stdio", "-no-reboot",
		"-virtfs", "local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap",
		"-kernel", images[0], "-initrd", initramfs(t, kernel, script),
		// The end of the script is the end of init, and so a panic, and so the end of QEMU.
		"-append", "console=ttyS0 loglevel=0 panic=-1 mitigations=off")
	cmd.Args = append(cmd.Args, emulated.flags(t)...)
	var console bytes.Buffer
	cmd.Stdout = io.MultiWriter(&console, t.Output())
	cmd.Stderr = cmd.Stdout
	// The death signal follows the thread that forked.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	check(t, cmd.Run())
	return strings.ReplaceAll(console.String(), "\r", "")
}

// qemu runs from its own tree, through that tree's loader, so that the host needs none of its libraries.
func qemu(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	root, err := lab.InstallQEMU(t.Context(), os.Stderr)
	check(t, err)
	lib, usrLib := root+"/lib/x86_64-linux-gnu", root+"/usr/lib/x86_64-linux-gnu"
	cmd := exec.CommandContext(t.Context(), lib+"/ld-linux-x86-64.so.2", "--library-path", lib+":"+usrLib,
		root+"/usr/bin/qemu-system-x86_64", "-L", root+"/usr/share/qemu", "-L", root+"/usr/share/seabios")
	cmd.Args = append(cmd.Args, args...)
	cmd.Env = []string{"QEMU_MODULE_DIR=" + usrLib + "/qemu"}
	return cmd
}

// cpu is QEMU's flags for a guest that has to be emulated.
type cpu []string

var (
	twoCores = cpu{"-smp", "2"}
	// This guest's clock counts instructions while it is busy, so a slow host trips none of Kubernetes' timeouts.
	oneSteadyCore = cpu{"-icount", "shift=0"}
)

// flags offers KVM only with the CPU's support. Without that /dev/kvm may still open, and a stock kernel hangs in it.
func (c cpu) flags(t *testing.T) []string {
	t.Helper()
	host, err := os.ReadFile("/proc/cpuinfo")
	check(t, err)
	if features := strings.Fields(string(host)); slices.Contains(features, "vmx") || slices.Contains(features, "svm") {
		return append([]string{"-accel", "kvm", "-accel", "tcg"}, twoCores...)
	}
	return append([]string{"-accel", "tcg,tb-size=2048"}, c...)
}

func initramfs(t *testing.T, kernel, script string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "root")
	check(t, os.Mkdir(dir, 0o755))
	check(t, os.WriteFile(dir+"/job", []byte(script), 0o644))
	modprobe := fmt.Sprintf("#!/bin/sh\nexec chroot %s /sbin/modprobe \"$@\"\n", shell.Quote(kernel))
	check(t, os.WriteFile(dir+"/modprobe", []byte(modprobe), 0o755))
	first, err := filepath.Abs("testdata/init")
	check(t, err)
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", packInitramfs)
	cmd.Dir, cmd.Env = dir, append(cmd.Environ(), "INIT="+first, "KERNEL="+kernel)
	run(t, cmd)
	return filepath.Join(dir, "../initramfs")
}

func run(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, output)
	}
	return string(output)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
