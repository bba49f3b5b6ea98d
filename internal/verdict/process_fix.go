package verdict

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/lastcall-dev/lastcall/reclaim"
)

// This is the only file that reads the names of programs. They choose the wording of a fix, never a verdict.

var (
	launcherNames = strings.Fields(`sh ash dash bash zsh ksh busybox tini tini-static dumb-init docker-init catatonit
		su sudo runuser npm npx yarn pnpm mvn gradle make poetry pipenv uv`)
	idleProgramNames = strings.Fields("sleep tail cat tee pause")

	// timeoutSettings names how long each supervisor waits before SIGKILL.
	timeoutSettings = map[string]string{
		"supervisord": "stopwaitsecs",
		"gunicorn":    "--graceful-timeout",
		"uwsgi":       "worker-reload-mercy",
		"puma":        "worker_shutdown_timeout",
		"php-fpm":     "process_control_timeout",
		"PM2":         "kill_timeout",
		"foreman":     "--timeout",
		"my_init":     "KILL_PROCESS_TIMEOUT",
		"timeout":     "--kill-after",
	}
	// fixedTimeoutAlternatives is for supervisors whose timeout cannot be set.
	fixedTimeoutAlternatives = map[string]string{
		"su":      execAsUser,
		"runuser": execAsUser,
		"nginx":   "STOPSIGNAL SIGQUIT, on which nginx waits for its workers",
		"httpd":   apacheGracefulStop,
		"apache2": apacheGracefulStop,
	}
)

const (
	execAsUser         = "securityContext.runAsUser, or `exec setpriv` or gosu, which leave no parent process"
	apacheGracefulStop = "STOPSIGNAL SIGWINCH, on which it waits for its workers"
	// supervisorMarginSeconds lets a supervisor exit before the kubelet kills it.
	supervisorMarginSeconds = 2
)

func isLauncher(p *reclaim.Process) bool {
	return slices.Contains(launcherNames, p.Name) || slices.Contains(launcherNames, p.Program) || strings.HasSuffix(p.Name, ".sh")
}

// findLaunchedApplication returns the child that the main process exists to run, or nil if that is itself the application.
func (s scene) findLaunchedApplication() *reclaim.Process {
	if !isMinimal(s.tree.main) && !isLauncher(s.tree.main) {
		return nil
	}
	return cmp.Or(findProcess(s.tree.descendants, hasSocket), findProcess(s.tree.descendants, func(p *reclaim.Process) bool {
		// Every applet of busybox has the same executable, so only the name tells its shell from its httpd.
		isShell := slices.Contains(launcherNames, p.Name) || (isLauncher(p) && len(s.tree.listDescendants(p)) > 0)
		return !isShell && !slices.Contains(idleProgramNames, p.Name)
	}))
}

// buildSignalFix is for a main process that loses the stop signal.
func (s scene) buildSignalFix() *Fix {
	if application := s.findLaunchedApplication(); application != nil {
		return s.buildForwardingFix(application)
	}
	return s.buildHandlerFix(s.tree.main)
}

func (s scene) buildForwardingFix(child *reclaim.Process) *Fix {
	value := fmt.Sprintf("%s, which starts %s", s.tree.main.Name, child.Name)
	if hasSocket(s.tree.main) && s.tree.ancestors[child][0] == s.tree.main {
		return s.imageFix(fmt.Sprintf("%s's handler for %s", s.tree.main.Name, s.stopSignal()), "does not wait for "+child.Name, "signals each child and waits for it")
	}
	proposed := fmt.Sprintf("%s itself, or `exec %[1]s` as the script's last line", child.Name)
	if s.isSignalled(child) || slices.ContainsFunc(s.tree.descendants, s.isStoppedApplication) {
		proposed += ", or a trap that signals each child and then waits for each"
	}
	return s.containerFix("command", value, proposed)
}

// buildHandlerFix prefers STOPSIGNAL where that is unusual, since an image inherits it from its base.
func (s scene) buildHandlerFix(p *reclaim.Process) *Fix {
	if signal := s.stopSignal(); signal != reclaim.SIGTERM {
		return s.imageFix("STOPSIGNAL", signal.String(), fmt.Sprintf("SIGTERM if %s handles that, or else a handler for %s", p.Name, signal))
	}
	return s.imageFix(fmt.Sprintf("%s's handler for %s", p.Name, s.stopSignal()), "none", "one that finishes its work and exits")
}

func (s scene) buildDeferredTrapFix(foreground *reclaim.Process) *Fix {
	return s.containerFix("command", foreground.Name+" in the foreground", fmt.Sprintf("`%s & wait`, which a trap interrupts, and `exit` in the trap", foreground.Name))
}

func (s scene) buildSupervisorFix(kill childKill, allowedSeconds float64) *Fix {
	// A program that sets its title is named "gunicorn:", and a packaged one "php-fpm8.2".
	name := strings.TrimRight(kill.SenderName, ":.0123456789")
	allowed := fmt.Sprintf("%ds", wholeSeconds(allowedSeconds))
	if alternative := cmp.Or(fixedTimeoutAlternatives[kill.SenderName], fixedTimeoutAlternatives[name]); alternative != "" {
		return s.containerFix("command", fmt.Sprintf("%s, which always waits %s", kill.SenderName, allowed), alternative)
	}
	field := fmt.Sprintf("%s's %s", cmp.Or(name, "its supervisor"), cmp.Or(timeoutSettings[name], "wait before SIGKILL"))
	available := wholeSeconds(allowedSeconds + s.computeLostSeconds(kill.At))
	return s.imageFix(field, allowed, fmt.Sprintf("%ds", max(wholeSeconds(allowedSeconds)+1, available-supervisorMarginSeconds)))
}
