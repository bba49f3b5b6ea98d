//go:build lab && long

package lab_test

import (
	"testing"
	"time"

	"github.com/lastcall-dev/lastcall/test/lab"
)

func TestRealApps(t *testing.T) {
	t.Parallel()
	cluster := start(t)
	node := addNode(t, cluster, lab.NodeOptions{})
	image, err := cluster.RealAppsImage(t.Context())
	check(t, err)
	for name, app := range map[string]struct {
		image   string
		command []string
	}{
		"java":  {image, []string{"java", "App.java"}},
		"node":  {image, []string{"node", "server.js"}},
		"npm":   {image, []string{"npm", "start"}},
		"nginx": {lab.RealAppsQuitImage, []string{"nginx", "-g", "daemon off;"}},
	} {
		container := lab.WorkloadContainer("main", app.command...)
		container.Image = app.image
		runPod(t, cluster, node, name, time.Minute, container)
	}

	_, err = cluster.Kubectl(t.Context(), "", "delete", "pod", "java", "node")
	check(t, err)
	for _, pod := range []string{"java", "node"} {
		notes, err := cluster.Notes(pod, "main")
		check(t, err)
		if !notes.Signalled.After(notes.Started) || !notes.Finished.After(notes.Signalled) {
			t.Errorf("%s noted %+v, want a start, a signal and a finish", pod, notes)
		}
	}
}
