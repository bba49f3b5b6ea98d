package lab

import (
	"context"
	"path/filepath"

	"github.com/lastcall-dev/lastcall/internal/image"
)

// SupervisorsImage is a Debian image with `workload`, `su`, `setpriv`, `supervisord` and `gunicorn`.
// `gunicorn app:application` serves a worker that keeps notes and stops in STOP_SECONDS.
const SupervisorsImage = "lab.test/debian:1"

// LoadSupervisorsImage loads SupervisorsImage. It is large, and every later AddNode of this cluster has to unpack it.
func (c *Cluster) LoadSupervisorsImage(ctx context.Context) error {
	archive, err := c.tools.Cache.Supervisors(ctx)
	if err != nil {
		return err
	}
	root, err := repository(ctx)
	if err != nil {
		return err
	}
	return c.loadDebianImages(ctx, archive, map[string]string{SupervisorsImage: ""}, image.Files{
		"/usr/local/bin/workload": {Source: c.path("bin/workload")},
		"/apps/app.py":            {Source: filepath.Join(root, "test/workload/apps/app.py")},
	}, "PATH=/usr/local/bin:/usr/sbin:/usr/bin")
}
