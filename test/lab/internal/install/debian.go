package install

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/lastcall-dev/lastcall/test/lab/internal/sandbox"
)

// hostPackages installs the few programs that the lab runs outside its nodes.
func (c Cache) hostPackages(ctx context.Context) error {
	var missing []string
	for program, packages := range map[string][]string{
		"ip":         {"iproute2"},
		"iptables":   {"iptables"},
		"mmdebstrap": {"mmdebstrap", "debian-archive-keyring"},
	} {
		if _, err := exec.LookPath(program); err != nil {
			missing = append(missing, packages...)
		}
	}
	if len(missing) == 0 {
		return nil
	}
	return c.step(ctx, strings.Join(missing, ", "), filepath.Join(c.Dir, "apt.lock"), func() error {
		if err := aptGet("update"); err != nil {
			return err
		}
		return aptGet(append([]string{"install", "--yes", "--no-install-recommends", "-o", "DPkg::Lock::Timeout=600"}, missing...)...)
	})
}

// aptGet is never killed, since that would leave the host's packages half installed.
func aptGet(args ...string) error {
	cmd := exec.Command("apt-get", args...)
	cmd.Env = append(cmd.Environ(), "DEBIAN_FRONTEND=noninteractive")
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("apt-get %s: %w\n%s", args[0], err, sandbox.Tail(output))
	}
	return nil
}

func nodeRoot() component {
	return debian("node-root", "root", "systemd,systemd-sysv,dbus,iptables,iproute2,procps,mount,busybox-static,tini,dumb-init")
}

// RealApps installs a Debian system with Java, npm and nginx, and returns the path of its tar archive.
func (c Cache) RealApps(ctx context.Context) (string, error) {
	const archive = "root.tar.gz"
	apps := debian("real-apps", archive, "openjdk-17-jre-headless,nodejs,npm,nginx-light,tini,dumb-init")
	return filepath.Join(c.folder(apps), archive), c.ensure(ctx, apps)
}

// Supervisors installs a Debian system with supervisord, gunicorn and util-linux, and returns the path of its tar archive.
func (c Cache) Supervisors(ctx context.Context) (string, error) {
	const archive = "root.tar.gz"
	supervisors := debian("supervisors", archive, "supervisor,gunicorn")
	return filepath.Join(c.folder(supervisors), archive), c.ensure(ctx, supervisors)
}

// debian makes a minimal system in target, which is a folder or, if so named, a tar archive.
func debian(name, target, packages string) component {
	// A changed package list must not find the old tree.
	version := fmt.Sprintf("%s-%.4x", debianRelease, sha256.Sum256([]byte(packages)))
	return component{name: name, version: version, install: func(ctx context.Context, dir string) error {
		return run(ctx, dir, "mmdebstrap", "--mode=root", "--variant=essential", "--include="+packages,
			"--dpkgopt=force-unsafe-io", "--dpkgopt=path-exclude=/usr/share/doc/*",
			"--dpkgopt=path-exclude=/usr/share/locale/*", debianRelease, target)
	}}
}
