// Package install fetches and builds the lab's programs into a cache outside the repository.
package install

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"
)

// The pinned versions. LAB_KUBERNETES and LAB_CONTAINERD override the first two.
const (
	kubernetesVersion   = "1.34.3"
	containerdVersion   = "2.2.10"
	etcdVersion         = "3.6.17"
	runcVersion         = "1.4.1"
	cniVersion          = "1.3.0"
	crictlVersion       = "1.34.0"
	metadataMockVersion = "1.13.0"
	debianRelease       = "bookworm"
)

// Tools says where the installed programs are.
type Tools struct {
	Cache      Cache
	Kubernetes string   // its version
	NodeRoot   string   // the Debian tree that every node boots from
	CNIPlugins string   // the folder of CNI programs
	Path       []string // the folders that hold every other program
	Folders    []string // what a node must see of the host to reach them all
}

// All installs whatever is missing, side by side, and reports each step to progress.
func All(ctx context.Context, progress io.Writer) (Tools, error) {
	cache, err := openCache(progress)
	if err != nil {
		return Tools{}, err
	}
	root := nodeRoot()
	release, ownFolder := cmp.Or(os.Getenv("LAB_KUBERNETES"), kubernetesVersion), ""
	if strings.Contains(release, "/") {
		// runc and the CNI plugins still come with the default release.
		release, ownFolder = kubernetesVersion, release
	}
	kube := kubernetes(release)
	programs := []component{
		containerd(cmp.Or(os.Getenv("LAB_CONTAINERD"), containerdVersion)),
		kube, etcd(), crictl(), metadataMock(),
	}

	tools := Tools{
		Cache:      cache,
		Kubernetes: kube.version,
		NodeRoot:   filepath.Join(cache.folder(root), "root"),
		CNIPlugins: filepath.Join(cache.folder(kube), "env/lib/cni"),
		Folders:    []string{cache.Dir},
	}
	if ownFolder != "" {
		if tools.Kubernetes, err = kubernetesIn(ctx, ownFolder); err != nil {
			return Tools{}, fmt.Errorf("the folder in LAB_KUBERNETES: %w", err)
		}
		tools.Path, tools.Folders = []string{ownFolder}, append(tools.Folders, ownFolder)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		if err := cache.hostPackages(ctx); err != nil {
			return err
		}
		return cache.ensure(ctx, root)
	})
	for _, program := range programs {
		tools.Path = append(tools.Path, filepath.Join(cache.folder(program), program.bin))
		group.Go(func() error { return cache.ensure(ctx, program) })
	}
	return tools, group.Wait()
}

func openCache(progress io.Writer) (Cache, error) {
	dir := os.Getenv("LASTCALL_LAB_DIR")
	if dir == "" {
		userCache, err := os.UserCacheDir()
		if err != nil {
			return Cache{}, fmt.Errorf("set LASTCALL_LAB_DIR to a folder for the lab's programs: %w", err)
		}
		dir = filepath.Join(userCache, "lastcall-lab")
	}
	dir, err := filepath.Abs(dir)
	return Cache{Dir: dir, progress: log.New(progress, "lab: ", 0)}, err
}
