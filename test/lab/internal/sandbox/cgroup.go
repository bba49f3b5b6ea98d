package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

const cgroupRoot = "/sys/fs/cgroup"

// cgroup is a group in one hierarchy.
type cgroup struct {
	Controllers string // as /proc/self/cgroup spells them; empty in the v2 hierarchy
	Mount       string // where the hierarchy is mounted, relative to cgroupRoot
	Dir         string
}

func (group cgroup) has(controller string) bool {
	return slices.Contains(strings.Split(group.Controllers, ","), controller)
}

// cgroups is the same group in every hierarchy of the host.
type cgroups []cgroup

func hostCgroups() (cgroups, error) {
	membership, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return nil, err
	}
	return parentCgroups(cgroupRoot, string(membership))
}

// parentCgroups chooses where a sandbox goes: as near to its owner as it can, so that the owner's limits apply.
func parentCgroups(root, membership string) (cgroups, error) {
	_, err := os.Stat(filepath.Join(root, "cgroup.controllers"))
	onlyV2 := err == nil
	var parents cgroups
	for line := range strings.Lines(membership) {
		_, line, _ = strings.Cut(strings.TrimSpace(line), ":")
		controllers, path, _ := strings.Cut(line, ":")
		mount := strings.TrimPrefix(controllers, "name=")
		if controllers == "" {
			if onlyV2 {
				return delegatingAncestor(root, path)
			}
			mount = "unified"
		}
		dir := filepath.Join(root, mount, path)
		if _, err := os.Stat(dir); err == nil {
			parents = append(parents, cgroup{Controllers: controllers, Mount: mount, Dir: dir})
		}
	}
	if len(parents) == 0 {
		return nil, fmt.Errorf("the lab needs cgroups: mount them at %s", root)
	}
	return parents, nil
}

// delegatingAncestor exists because a v2 group that has processes cannot give controllers to its children.
func delegatingAncestor(root, path string) (cgroups, error) {
	for ; ; path = filepath.Dir(path) {
		dir := filepath.Join(root, path)
		enabled, err := os.ReadFile(filepath.Join(dir, "cgroup.subtree_control"))
		if err != nil {
			return nil, err
		}
		has := func(controller string) bool { return slices.Contains(strings.Fields(string(enabled)), controller) }
		if has("cpu") && has("memory") && has("pids") {
			return cgroups{{Mount: ".", Dir: dir}}, nil
		}
		if path == "/" {
			return nil, errors.New("no cgroup above this process hands down the cpu, memory and pids controllers: " +
				"run the lab under `systemd-run --scope -p Delegate=yes`")
		}
	}
}

func (groups cgroups) child(name string) cgroups {
	children := slices.Clone(groups)
	for i := range children {
		children[i].Dir = filepath.Join(children[i].Dir, name)
	}
	return children
}

func (groups cgroups) create() error {
	for _, group := range groups {
		if err := os.Mkdir(group.Dir, 0o755); err != nil {
			return err
		}
		if !group.has("cpuset") {
			continue
		}
		// A v1 cpuset starts empty and takes no process until it is filled.
		for _, file := range []string{"cpuset.cpus", "cpuset.mems"} {
			inherited, err := os.ReadFile(filepath.Join(group.Dir, "..", file))
			if err != nil {
				return err
			}
			if err := os.WriteFile(filepath.Join(group.Dir, file), inherited, 0); err != nil {
				return err
			}
		}
	}
	return nil
}

// delegate hands every controller of a v2-only host down to the children of groups.
func (groups cgroups) delegate() error {
	if groups[0].Mount != "." {
		return nil
	}
	available, err := os.ReadFile(filepath.Join(groups[0].Dir, "cgroup.controllers"))
	if err != nil {
		return err
	}
	enable := "+" + strings.Join(strings.Fields(string(available)), " +")
	return os.WriteFile(filepath.Join(groups[0].Dir, "cgroup.subtree_control"), []byte(enable), 0)
}

// thaw lets killed members die. Under v1 a frozen process outlasts SIGKILL, and runc freezes each container as it starts.
func (groups cgroups) thaw() {
	for _, group := range groups {
		if !group.has("freezer") {
			continue
		}
		// Groups come and go meanwhile, and callers repeat this until the members are gone.
		_ = filepath.WalkDir(group.Dir, func(path string, _ fs.DirEntry, _ error) error {
			if filepath.Base(path) == "freezer.state" {
				_ = os.WriteFile(path, []byte("THAWED"), 0)
			}
			return nil
		})
	}
}

// destroy kills the members of groups and of their descendants, and removes them all.
func (groups cgroups) destroy() error {
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(20 * time.Millisecond) {
		groups.thaw()
		var err error
		for _, group := range groups {
			err = errors.Join(err, killAndRemove(group.Dir))
		}
		if err == nil || time.Now().After(deadline) {
			return err
		}
	}
}

func killAndRemove(dir string) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if entry.IsDir() {
			err = errors.Join(err, killAndRemove(filepath.Join(dir, entry.Name())))
		}
	}
	members, readErr := os.ReadFile(filepath.Join(dir, "cgroup.procs"))
	for member := range strings.FieldsSeq(string(members)) {
		// A member outside this PID namespace is listed as 0, which kill would take for our own group.
		if pid, err := strconv.Atoi(member); err == nil && pid > 0 {
			kill(pid)
		}
	}
	return errors.Join(err, readErr, os.Remove(dir))
}
