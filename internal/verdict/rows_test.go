package verdict_test

import "github.com/lastcall-dev/lastcall/reclaim"

const (
	inside   = reclaim.SenderContainer
	teardown = reclaim.SenderTeardown
	systemd  = reclaim.SenderInit

	sigquit reclaim.Signal = 3
)

var (
	tini = reclaim.Process{Name: "tini", Handling: reclaim.HandlingAwaited}
	shut = reclaim.BudgetCounts{Healthy: 10, Desired: 10, Expected: 12}

	noBudget = reclaim.ShutdownPolicy{ConfigRead: true, MaxDelaySeconds: 5}
)

// stopping is a pod with 30 s that lastcall evicted at the notice.
func stopping(chain ...reclaim.Process) *story { return pod(30, chain...).evicted(0, 0).signalled(0.1) }

func onceRanOutOfMemory(s *story) { s.current.Reason = "OOMKilled" }

func notInit(s *story) { s.current.tree[0].Init = false }

// exitRows are containers whose main process exited.
func exitRows() []row {
	helper := plain("logger")
	helper.Parent = 100
	return []row{
		{"a clean stop", stopping().exits(10.1, 0), "Graceful", "code 0 10.0 s after SIGTERM"},
		{"a JVM's shutdown hook", stopping().exits(10.1, 143), "Graceful", "code 143"},
		{"a JVM that exits at once", stopping().exits(0.15, 143), "Unknown", "too soon to tell"},
		{"an exit in the hook", pod(30).hook().evicted(0, 0).exits(8, 0), "Graceful", "during its preStop hook"},
		{"a stop signal from systemd", pod(30).unnoticed().shutdown(0, noBudget).gets(0.01, 0, systemd).exits(0.3, 0), "Graceful", "from systemd"},
		{"tini forwards", stopping(tini, catches("java")).gets(0.11, 1, inside).ends(9, 1, 0, 0).exits(9.01, 0), "Graceful", ""},
		{
			"a trap forwards, and a helper is left", stopping(catches("run.sh"), catches("java"), helper).
				gets(0.11, 1, inside).ends(9, 1, 0, 0).exits(9.01, 0).killedBy(9.02, 2, teardown), "Graceful", "",
		},
		{"a trap beside sleep", stopping(catches("sh"), plain("sleep")).exits(1, 0).killedBy(1.01, 1, teardown), "Graceful", ""},
		{"an application's own workers", stopping(catches("nginx"), catches("nginx")).exits(3, 0).killedBy(3.01, 1, teardown), "Unknown", "fits both"},
		{"a leftover OOM reason on a clean stop", pod(30).with(onceRanOutOfMemory).evicted(0, 0).signalled(0.1).exits(9, 0), "Graceful", ""},
		{
			"a pod with no owner", stopping().with(func(s *story) { s.pod.Owner = reclaim.Owner{} }).exits(9, 0),
			"Graceful", "nothing will replace it",
		},
		{"a job that finishes", pod(30).exits(5, 0), "Exited", "before any stop signal"},
		{"a crash while stopping", stopping().ends(9, 0, 139, 11), "Exited", "crashed with SIGSEGV"},
		{"a deaf program that finishes", stopping(plain("batch")).exits(9, 0), "Exited", "no handler|by itself"},
		{
			"a script under tini", stopping(tini, plain("run.sh"), catches("java")).
				gets(0.11, 1, inside).ends(0.12, 1, 143, reclaim.SIGTERM).exits(0.13, 143).killedBy(0.14, 2, teardown),
			"WrapperExitedEarly, lost 30", `PID 1 (tini) exited|"java" was killed|containers[main].command|exec java`,
		},
		{
			"npm start", stopping(catches("npm"), plain("sh"), catches("node")).
				gets(0.11, 1, inside).ends(0.12, 1, 143, reclaim.SIGTERM).exits(0.2, 1).killedBy(0.21, 2, teardown),
			"WrapperExitedEarly, lost 30", `npm, which starts node`,
		},
		{
			"a trap that does not wait", stopping(catches("bash"), catches("java")).gets(0.11, 1, inside).exits(0.12, 0).killedBy(0.13, 1, teardown),
			"WrapperExitedEarly, lost 30", "",
		},
		{
			"no handler under tini", stopping(tini, plain("python")).gets(0.11, 1, inside).ends(0.12, 1, 143, reclaim.SIGTERM).exits(0.13, 143),
			"DiedOnSignal, lost 30", "the image of container main in Deployment shop/api, python's handler for SIGTERM: none",
		},
		{
			"a script with no trap, in a shared PID namespace", pod(30, plain("run.sh")).with(notInit).evicted(0, 0).signalled(0.1).
				ends(0.11, 0, 143, reclaim.SIGTERM),
			"DiedOnSignal, lost 30", "run.sh's handler for SIGTERM: none",
		},
		{"Go with no handler", stopping(catches("server")).gets(0.11, 0, reclaim.SenderSelf).exits(0.12, 143), "DiedOnSignal, lost 30", "exit code 143"},
		{"the same before Go 1.27", stopping(catches("server")).gets(0.11, 0, reclaim.SenderSelf).exits(0.12, 2), "DiedOnSignal, lost 30", "exit code 2"},
		{
			"a handler that cleans up and raises the signal again", stopping(tini, catches("python")).
				gets(0.11, 1, inside).gets(8, 1, reclaim.SenderSelf).ends(8.01, 1, 143, reclaim.SIGTERM).exits(8.02, 143), "Graceful", "",
		},
		{
			"tini's child runs out of memory", stopping(tini, catches("java")).gets(0.11, 1, inside).killedBy(9, 1, reclaim.SenderOOM).exits(9.01, 137),
			"OOMKilled", "killed a child",
		},
		{
			"tini's child is killed from the node", stopping(tini, catches("java")).gets(0.11, 1, inside).killedBy(9.1, 1, reclaim.SenderNode).exits(9.11, 137),
			"GraceTruncated/NodeProcess, lost 21", `sent by "reaper"`,
		},
		{"a child's OOM kill before any stop", pod(30, tini, catches("java")).with(onceRanOutOfMemory).exits(9, 137), "OOMKilled inferred", "The runtime says"},
		{"a status of 137 after a child's OOM kill long ago", pod(30).with(onceRanOutOfMemory).evicted(0, 0).signalled(0.1).exits(9, 137), "Graceful", "code 137"},
	}
}

// killRows are containers that were killed, by nobody's haste.
func killRows() []row {
	return []row{
		{
			"too slow", stopping().killed(30.11), "GraceExceeded",
			"Deployment shop/api, spec.template.spec.terminationGracePeriodSeconds: 30 -> 60",
		},
		{"the floor of 2 s", pod(0).evicted(0, 0).signalled(0.1).killed(2.1), "GraceExceeded", "2.0 s later"},
		{"a second, shorter request", stopping().deleted(5, 3, "").killed(30.1), "GraceExceeded", "A later request asked for 3 s"},
		{"a shutdown after the eviction", stopping().shutdown(5, kubeletAllows(10)).killed(30.1), "GraceExceeded", ""},
		{"a leftover OOM reason", pod(30).with(onceRanOutOfMemory).evicted(0, 0).signalled(0.1).killed(30.1), "GraceExceeded", ""},
		{"tini forwards to a slow child", stopping(tini, catches("java")).gets(0.11, 1, inside).killed(30.1), "GraceExceeded", ""},
		{"a script that hangs after its application has left", stopping(catches("sh"), catches("java")).ends(5, 1, 0, 0).killed(30.1), "GraceExceeded", ""},
		{"a short hook", pod(30).hook().evicted(0, 0).signalled(5.9).killed(30.9), "GraceExceeded", "The first 5.9 s of its 30 s"},
		{"a hook under another drainer", pod(30).hook().deleted(0, 30, "").signalled(10.05).killed(30.06), "GraceExceeded", ""},
		{"a long hook", pod(30).hook().evicted(0, 0).signalled(25.1).killed(30.1), "PreStopOverran, lost 25", "left the application 5.0 s|30 -> 55"},
		{"a hook that an old kubelet does not count", pod(30).hook().evicted(0, 0).signalled(25.1).killed(55.1), "GraceExceeded", "30.0 s later"},
		{"a hook that hangs", pod(30).hook().evicted(0, 0).signalled(30.1).killed(32.1), "PreStopOverran, lost 30", "left the application 2.0 s"},
		{
			"a sidecar's turn", stopping().exits(29, 0).sidecar("proxy").signalled(29.1).killed(31.1),
			"GraceExceeded/SidecarOrder, lost 29", "Its turn came 29.1 s into the 30 s, which left it 2.0 s",
		},
		{
			"the turn of a sidecar with a hook", stopping().exits(29, 0).sidecar("proxy").hook().signalled(29.1).killed(31.1),
			"GraceExceeded/SidecarOrder, lost 29", "",
		},
		{
			"a sidecar's own hook", stopping().exits(1, 0).sidecar("proxy").hook().signalled(30.1).killed(32.1).
				sidecar("logs").signalled(30.15).exits(30.2, 0), "PreStopOverran, lost 30", "",
		},
		{
			"sh -c", stopping(plain("sh"), catches("java")).killed(30.1).killedBy(30.11, 1, teardown), "SignalIgnored, lost 30",
			`PID 1 (sh) has no handler for SIGTERM|"java" never saw it|spec.template.spec.containers[main].command: sh, which starts java`,
		},
		{"a PID 1 with no handler", stopping(plain("sleep")).killed(30.1), "SignalIgnored, lost 30", "sleep's handler for SIGTERM: none"},
		{
			"a signal set to be ignored", stopping(reclaim.Process{Name: "app", Handling: reclaim.HandlingIgnored}).killed(30.1),
			"SignalIgnored, lost 30", "is set to ignore SIGTERM",
		},
		{
			"a trap that forwards nothing", stopping(catches("run.sh"), catches("java")).killed(30.1),
			"SignalIgnored/NotForwarded inferred, lost 30", `never passed it on to "java"`,
		},
		{
			"systemd's SIGTERM to a program that stops on SIGQUIT", pod(30, catches("app")).stopsOn(sigquit).shutdown(0, noBudget).
				event(1, 0, &reclaim.Delivery{At: at(1), Signal: reclaim.SIGTERM, Sender: systemd, Dropped: true}, nil).killedBy(11, 0, systemd),
			"SignalIgnored, lost 30", "has no handler for SIGTERM|app's handler for SIGTERM",
		},
		{"a kill from inside", stopping().killedBy(9, 0, inside), "Exited", "inside its own container"},
		{"STOPSIGNAL SIGKILL", pod(30).stopsOn(reclaim.SIGKILL).evicted(0, 0).killed(0.1), "DiedOnSignal, lost 30", "STOPSIGNAL: SIGKILL -> SIGTERM"},
		{"out of memory", stopping().with(onceRanOutOfMemory).killedBy(9, 0, reclaim.SenderOOM), "OOMKilled", "containers[main].resources.limits.memory"},
	}
}

// gapRows are ends of which the kernel showed a part, or nothing.
func gapRows() []row {
	sandboxed := func(s *story) { s.current.Sandboxed = true }
	return []row{
		{"a sandbox", pod(30).with(sandboxed).evicted(0, 0).unheard(0, 10).signalled(0.1).exits(9, 0), "Graceful inferred", "cannot see inside"},
		{"an unseen end", stopping().unheard(1, 31).killed(30.1), "GraceExceeded inferred", "its whole grace period"},
		{"an unseen end after a hook", pod(30).hook().evicted(0, 0).signalled(10.1).unheard(12, 31).killed(30.1), "GraceExceeded inferred", ""},
		{"an unseen cut", pod(90).deleted(0, 30, "").unheard(0, 31).signalled(0.1).killed(30.1), "GraceTruncated/OtherClient inferred, lost 60", ""},
		{
			"an unseen end under a shutdown budget that could not be read", pod(30).shutdown(1, reclaim.ShutdownPolicy{KubeletLock: true}).
				unheard(0, 32).signalled(1.1).killed(31.1), "GraceExceeded inferred", "its whole grace period",
		},
		{"an unseen deaf PID 1", stopping(plain("sh"), catches("java")).unheard(0, 31).killed(30.1), "SignalIgnored inferred, lost 30", ""},
		{"an unseen quick death", stopping().unheard(0, 2).exits(0.2, 143), "Unknown", "may have died of the signal"},
		{"an unseen death after a hook", pod(30, tini, plain("python")).hook().evicted(0, 0).unheard(0, 12).signalled(10).exits(10.1, 143), "Unknown", "may have died"},
		{"a status that containerd lost", stopping().with(func(s *story) { s.current.Reason = "Unknown" }).unheard(1, 10).exits(9, 255), "Unknown", "lost its exit status"},
		{"a status that CRI-O lost", stopping().unheard(1, 10).exits(9, -1), "Unknown", "lost its exit status"},
		{"an unseen exit with 255", stopping().unheard(1, 10).exits(9, 255), "Graceful inferred", ""},
		{"an unseen crash", stopping().unheard(0, 10).ends(9, 0, 139, 11), "Exited inferred", "SIGSEGV"},
		{"an unseen kill that nobody asked for", pod(30).unheard(0, 10).killed(9), "Unknown", "no request"},
		{"an unseen OOM kill", stopping().with(onceRanOutOfMemory).unheard(0, 10).killedBy(9, 0, reclaim.SenderOOM), "OOMKilled inferred", ""},
		{"an OOM kill after a gap", stopping().unheard(0, 2).killedBy(9, 0, reclaim.SenderOOM), "OOMKilled", "out-of-memory killer"},
		{
			"a kill from the node after a gap", stopping().unheard(0, 2).killedBy(9, 0, reclaim.SenderNode),
			"GraceTruncated/NodeProcess inferred, lost 21", `sent by "reaper"`,
		},
		{
			"the runtime's kill after a gap, with a leftover OOM reason", stopping().with(onceRanOutOfMemory).unheard(0, 2).killed(9),
			"GraceTruncated/NodeProcess inferred, lost 21", "",
		},
		{
			"a wrapper's exit, and nothing of its application", stopping(catches("bash"), catches("java")).
				exits(0.2, 0).unheard(0.205, 2).killedBy(0.21, 1, teardown), "Unknown", `"java"`,
		},
		{"a pod that leaves unseen", pod(30).evicted(0, 0).unheard(0, 10).removed(9), "Unknown", "left the API"},
	}
}
