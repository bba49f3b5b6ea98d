package verdict_test

import "github.com/lastcall-dev/lastcall/reclaim"

var (
	minimalState = reclaim.ProcessState{DataKiB: 300, CPUMillis: 2, AgeMillis: 600_000}
	serverState  = reclaim.ProcessState{Listening: true, DataKiB: 80_000, CPUMillis: 900, AgeMillis: 600_000}
	batchState   = reclaim.ProcessState{DataKiB: 80_000, CPUMillis: 900, AgeMillis: 600_000}
)

func withState(p reclaim.Process, state reclaim.ProcessState) reclaim.Process {
	p.State = &state
	return p
}

func withParent(p reclaim.Process, parentPID int) reclaim.Process {
	p.Parent = parentPID
	return p
}

// treeRows are containers whose verdict rests on the state of their processes.
func treeRows() []row {
	const mainPID, shimPID = 100, 7
	shell, sleep := withState(catches("sh"), minimalState), withState(plain("sleep"), minimalState)
	server, supervisor := withState(catches("server"), serverState), withState(catches("supervisord"), serverState)
	smallServer := withState(plain("httpd"), reclaim.ProcessState{Listening: true, DataKiB: 300, AgeMillis: 600_000})
	probe := withParent(withState(catches("probe"), reclaim.ProcessState{Connected: true, DataKiB: 80_000, AgeMillis: 20}), shimPID)
	command := withParent(withState(plain("sleep"), reclaim.ProcessState{DataKiB: 300, AgeMillis: 29_000}), mainPID)
	hooked := func(chain ...reclaim.Process) *story { return pod(30, chain...).hook().evicted(0, 0) }
	killedBySupervisor := func(when float64, senderName string) *story {
		s := stopping(supervisor, server).gets(0.2, 1, inside)
		kill := &reclaim.Delivery{At: at(when), Signal: reclaim.SIGKILL, Sender: inside, SenderName: senderName}
		return s.event(when, 1, kill, nil).ends(when+0.001, 1, 137, reclaim.SIGKILL).exits(when+0.1, 0)
	}
	return []row{
		{"supervisord", killedBySupervisor(10.2, "supervisord"), "GraceTruncated/Supervisor, lost 20", `supervisord sent SIGKILL to "server" 10.0 s|stopwaitsecs: 10s -> 28s`},
		{"gunicorn with a title", killedBySupervisor(3.2, "gunicorn:"), "GraceTruncated/Supervisor, lost 27", "gunicorn's --graceful-timeout: 3s"},
		{"su", killedBySupervisor(2.2, "su"), "GraceTruncated/Supervisor, lost 28", "su, which always waits 2s|setpriv"},
		{"a supervisor's timeout of the whole grace period", killedBySupervisor(29.9, "gunicorn"), "GraceExceeded", "its timeout must rise"},
		{
			"a supervisor above a script that forwards nothing", stopping(supervisor, shell, server).gets(0.2, 1, inside).
				killedBy(10.2, 2, inside).killedBy(10.21, 1, inside).exits(10.3, 0), "SignalIgnored/NotForwarded inferred, lost 30", `"sh" got SIGTERM`,
		},
		{"a trap that kills its sleep", stopping(shell, sleep).killedBy(0.11, 1, inside).exits(0.12, 0), "Graceful", ""},
		{"a trap that exits beside sleep", stopping(shell, sleep).exits(0.11, 143).killedBy(0.12, 1, teardown), "Graceful", ""},
		{"a trap that stops its sleep", stopping(shell, sleep).gets(0.11, 1, inside).ends(0.12, 1, 143, reclaim.SIGTERM).exits(0.13, 143), "Graceful", ""},
		{"a trap that exits beside a small server", stopping(shell, smallServer).exits(0.11, 0).killedBy(0.12, 1, teardown), "WrapperExitedEarly, lost 30", "exec httpd"},
		{
			"the same in a record with no states", stopping(catches("sh"), plain("httpd")).exits(0.11, 0).killedBy(0.12, 1, teardown),
			"Unknown", "does not show whether it held a socket",
		},
		{
			"a trap that exits beside a batch job", stopping(shell, withState(plain("python"), batchState)).exits(0.11, 0).killedBy(0.12, 1, teardown),
			"WrapperExitedEarly, lost 30", "",
		},
		{
			"a parent that waits for only one of its children", stopping(shell, server, withParent(server, mainPID)).
				gets(0.11, 1, inside).gets(0.12, 2, inside).ends(1, 1, 0, 0).exits(1.01, 0).killedBy(1.02, 2, teardown), "WrapperExitedEarly, lost 29", "still stopping",
		},
		{
			"a server that does not wait for its worker", stopping(server, server).gets(0.11, 1, inside).exits(1, 0).killedBy(1.01, 1, teardown),
			"WrapperExitedEarly, lost 29", "signals each child and waits",
		},
		{
			"a server's helper with a handler", stopping(server, withState(catches("helper"), batchState)).exits(1, 0).killedBy(1.01, 1, teardown),
			"Unknown", "fits both",
		},
		{"a probe in flight", stopping(server, probe).exits(1, 0).killedBy(1.01, 1, teardown), "Graceful", ""},
		{
			"a child that runs out of memory under a supervisor", stopping(supervisor, server).gets(0.2, 1, inside).killedBy(5, 1, reclaim.SenderOOM).exits(5.1, 0),
			"OOMKilled", `killed "server"`,
		},
		{"a child that crashes under tini", stopping(tini, server).gets(0.11, 1, inside).ends(5, 1, 139, 11).exits(5.1, 139), "Exited", "crashed with SIGSEGV"},
		{"a trap behind a foreground sleep", stopping(shell, sleep).killed(30.1).killedBy(30.11, 1, teardown), "SignalIgnored/NotHandled inferred, lost 30", "sleep & wait"},
		{
			"a slow trap beside sleep", stopping(shell, sleep, command).killed(30.1).killedBy(30.11, 2, teardown).killedBy(30.12, 1, teardown),
			"GraceExceeded", "",
		},
		{"a slow server that stops its workers through a pipe", stopping(server, server).killed(30.1).killedBy(30.11, 1, teardown), "GraceExceeded", ""},
		{
			"a child that ignores the signal", stopping(tini, withState(reclaim.Process{Name: "app", Handling: reclaim.HandlingIgnored}, serverState)).
				gets(0.11, 1, inside).killed(30.1), "SignalIgnored, lost 30", `"app" is set to ignore SIGTERM`,
		},
		{
			"a signal that stays blocked", stopping(reclaim.Process{Name: "app", Handling: reclaim.HandlingAwaited}).
				event(30.1, 0, &reclaim.Delivery{At: at(30.1), Signal: reclaim.SIGKILL, Sender: reclaim.SenderRuntime, StopPending: true}, nil).
				ends(30.11, 0, 137, reclaim.SIGKILL), "SignalIgnored/NotHandled inferred, lost 30", "still queued",
		},
		{"Go under STOPSIGNAL SIGQUIT", pod(30, server).stopsOn(sigquit).evicted(0, 0).signalled(0.1).exits(0.13, 2), "DiedOnSignal, lost 30", "STOPSIGNAL: SIGQUIT -> SIGTERM"},
		{"a hook that signals the main process", hooked(server).gets(0.2, 0, inside).signalled(30.1).killed(32.1), "GraceExceeded", "31.9 s later. Its preStop hook sent"},
		{"a hook that signals late", hooked(server).gets(25, 0, inside).signalled(30.1).killed(32.1), "PreStopOverran, lost 25", "left the application 7.1 s"},
		{
			"a hook that signals past a shell with no handler", hooked(withState(plain("sh"), minimalState), server).gets(0.2, 1, inside).signalled(30.1).killed(32.1),
			"GraceExceeded", "Its preStop hook sent",
		},
		{
			"a failed hook", hooked(server).signalled(0.2).exits(0.3, 0).fact(0.6, reclaim.SourceAgent, func(p *player) { p.SetPreStopFailed("uid", "main") }).until(5),
			"Graceful", "The preStop hook of container main failed",
		},
		{
			"a postStart hook that never returns", pod(10).with(func(s *story) { s.pod.AwaitingPostStart = []string{"main"} }).evicted(0, 0).until(120),
			"LostWithNode/PostStartHook", "postStart hook of container main|lifecycle.postStart",
		},
	}
}
