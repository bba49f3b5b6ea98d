package lab

import (
	"context"
	"path/filepath"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/lastcall-dev/lastcall/internal/image"
)

const realAppsImage = "lab.test/real-apps:1"

// RealAppsQuitImage is the image of RealAppsImage with STOPSIGNAL SIGQUIT, as nginx's own has.
// RealAppsImage loads it too.
const RealAppsQuitImage = "lab.test/real-apps:quit"

// RealAppsImage loads a Debian image in which `java App.java`, `npm start` and
// `nginx -g "daemon off;"` each serve on port 8080, and returns its name. Give it to a
// WorkloadContainer. The first two keep notes and stop in STOP_SECONDS, 2 unless set.
//
// The image is large, and every later AddNode of this cluster has to unpack it.
func (c *Cluster) RealAppsImage(ctx context.Context) (string, error) {
	c.realApps.Lock()
	defer c.realApps.Unlock()
	if !c.realApps.loaded {
		if err := c.loadRealApps(ctx); err != nil {
			return "", err
		}
		c.realApps.loaded = true
	}
	return realAppsImage, nil
}

func (c *Cluster) loadRealApps(ctx context.Context) error {
	archive, err := c.tools.Cache.RealApps(ctx)
	if err != nil {
		return err
	}
	root, err := repository(ctx)
	if err != nil {
		return err
	}
	files := image.Files{}
	for _, path := range []string{"/apps/App.java", "/apps/package.json", "/apps/server.js", "/etc/nginx/nginx.conf"} {
		files[path] = image.File{Source: filepath.Join(root, "test/workload/apps", filepath.Base(path))}
	}
	return c.loadDebianImages(ctx, archive, map[string]string{realAppsImage: "", RealAppsQuitImage: "SIGQUIT"}, files,
		"PATH=/usr/sbin:/usr/bin", "STOP_SECONDS=2", "NPM_CONFIG_UPDATE_NOTIFIER=false")
}

// loadDebianImages loads one image for each key of stopSignals, with files on top of the layer in archive.
func (c *Cluster) loadDebianImages(ctx context.Context, archive string, stopSignals map[string]string, files image.Files, env ...string) error {
	debian, err := tarball.LayerFromFile(archive)
	if err != nil {
		return err
	}
	images, err := withStopSignals(stopSignals, files, v1.Config{WorkingDir: "/apps", Env: env}, debian)
	if err != nil {
		return err
	}
	return c.loadImages(ctx, images)
}
