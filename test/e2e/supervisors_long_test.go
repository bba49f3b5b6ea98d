//go:build lab && long

package e2e

import (
	"fmt"
	"testing"

	"github.com/lastcall-dev/lastcall/internal/verdict"
	"github.com/lastcall-dev/lastcall/test/lab"
	"github.com/lastcall-dev/lastcall/test/stage"
)

func TestRealSupervisors(t *testing.T) {
	s := newSceneAlone(t, "supervisors")
	s.must(s.LoadSupervisorsImage(t.Context()))
	buildApp := func(name, script string) stage.App {
		return stage.App{Name: name, Grace: 40, Command: shell(script), Edit: withImage(lab.SupervisorsImage)}
	}
	buildSupervisord := func(setting string) string {
		return fmt.Sprintf(`printf '[supervisord]\nnodaemon=true\n[program:app]\ncommand=workload --stop=20s\n%s\n' >/tmp/conf; exec supervisord -c /tmp/conf`, setting)
	}
	const gunicorn = "STOP_SECONDS=10 exec gunicorn --bind=:8080 app:application --graceful-timeout="
	got := s.drainAndExpect(s.spot(lab.NodeOptions{}),
		ending{buildApp("su", `exec su -s /bin/sh nobody -c 'exec /usr/local/bin/workload --stop=10s'`), verdict.GraceTruncated, verdict.Supervisor},
		ending{buildApp("su-in-time", `exec su -s /bin/sh nobody -c 'exec /usr/local/bin/workload'`), verdict.Graceful, ""},
		ending{buildApp("setpriv", `exec setpriv --reuid=nobody --regid=nogroup --clear-groups workload --stop=10s`), verdict.Graceful, ""},
		ending{buildApp("supervisord", buildSupervisord("")), verdict.GraceTruncated, verdict.Supervisor},
		ending{buildApp("supervisord-set", buildSupervisord("stopwaitsecs=38")), verdict.Graceful, ""},
		ending{buildApp("gunicorn", gunicorn+"3"), verdict.GraceTruncated, verdict.Supervisor},
		ending{buildApp("gunicorn-set", gunicorn+"38"), verdict.Graceful, ""},
	)
	for app, fix := range map[string]string{"su": "setpriv", "supervisord": "supervisord's stopwaitsecs", "gunicorn": "gunicorn's --graceful-timeout"} {
		pod := got.podsOf(app)[0]
		t.Logf("%s Lost %.1f s. %s", pod.Why, pod.LostSeconds, describeFix(pod))
		s.contains(pod.Why+describeFix(pod), app+" sent SIGKILL", fix)
	}
}
