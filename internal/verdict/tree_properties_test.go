package verdict_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/lastcall-dev/lastcall/internal/verdict"
	"github.com/lastcall-dev/lastcall/reclaim"
)

var programNames = strings.Fields("sh bash tini su npm supervisord gunicorn nginx java sleep tail cat docker-entrypoi run.sh busybox runc x")

func pickOne[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// randomTree is the end of a container with random processes.
type randomTree struct {
	*story
	// hasInterruptedHandler is set if a process that was handling the stop signal died of SIGKILL.
	hasInterruptedHandler bool
}

func buildRandomProcesses(random *rand.Rand) []reclaim.Process {
	const mainPID, shimPID = 100, 7
	processes := make([]reclaim.Process, pickOne(random, 1, 2, 3, 4, 6, 9, 70))
	// The first release recorded no states, and dropped the children past its limit.
	hasStates := random.IntN(4) > 0 || len(processes) > 32
	for i := range processes {
		p := &processes[i]
		p.Name = pickOne(random, programNames...)
		p.Handling = pickOne(random, reclaim.HandlingCaught, reclaim.HandlingCaught, reclaim.HandlingAwaited, reclaim.HandlingDefault, reclaim.HandlingIgnored)
		if i > 0 {
			p.Parent = pickOne(random, mainPID, mainPID+random.IntN(i), mainPID+random.IntN(i), shimPID)
		}
		// Past the limit, the signal that would tell a stopping process from a probe is not recorded.
		if p.Parent == shimPID && len(processes) > 32 {
			p.Parent = mainPID
		}
		if hasStates {
			p.State = new(pickOne(random, minimalState, minimalState, serverState, batchState))
			p.State.Connected, p.State.Descendant = random.IntN(8) == 0, p.Parent == mainPID || (p.Parent > mainPID && processes[p.Parent-mainPID].State.Descendant)
		}
	}
	return processes
}

func buildRandomTree(random *rand.Rand) randomTree {
	processes := buildRandomProcesses(random)
	tree := randomTree{story: stopping(processes...)}
	mainEnd := pickOne(random, 0.3, 2.5, 10, 30.1)
	// In a large tree nearly every child exits cleanly, so that a single kill must not be lost among them.
	killOneIn := max(3, len(processes))
	for i, p := range processes[1:] {
		index, end := i+1, 0.2+(mainEnd-0.21)*random.Float64()
		isSignalled := random.IntN(3) > 0
		if isSignalled {
			tree.gets(0.11+float64(i)/1e4, index, inside)
		}
		switch handles := p.Handling == reclaim.HandlingCaught || p.Handling == reclaim.HandlingAwaited; {
		case isSignalled && p.Handling == reclaim.HandlingDefault:
			tree.ends(0.12, index, 143, reclaim.SIGTERM)
		case random.IntN(killOneIn) > 0:
			tree.ends(end, index, 0, 0)
		default:
			sender := pickOne(random, teardown, teardown, inside, inside, reclaim.SenderOOM, reclaim.SenderNode, reclaim.SenderSelf)
			if sender == teardown {
				end = mainEnd + 0.01
			}
			tree.killedBy(end, index, sender)
			tree.hasInterruptedHandler = tree.hasInterruptedHandler || (isSignalled && handles)
		}
	}
	if mainEnd > 30 {
		tree.killed(mainEnd)
		tree.hasInterruptedHandler = true
	} else {
		tree.exits(mainEnd, pickOne[int32](random, 0, 0, 1, 137, 143))
	}
	return tree
}

func renameProcesses(random *rand.Rand, container *reclaim.Container) {
	for _, p := range append([]*reclaim.Process{&container.Main}, container.Children...) {
		p.Name, p.Program = pickOne(random, programNames...), pickOne(random, programNames...)
		for i := range p.Signals {
			p.Signals[i].SenderName = pickOne(random, programNames...)
		}
	}
}

func TestAnInterruptedHandlerIsNeverGracefulAndNamesDecideNothing(t *testing.T) {
	countByVerdict := map[verdict.Verdict]int{}
	for seed := range uint64(3000) {
		random := rand.New(rand.NewPCG(seed, 14))
		tree := buildRandomTree(random)
		record := tree.record(t, telling{})
		original := verdict.Judge(record, verdict.FateDied).Pods[0]
		countByVerdict[original.Verdict]++
		if tree.hasInterruptedHandler && original.Verdict == verdict.Graceful {
			t.Errorf("seed %d: a handler was interrupted, and the verdict is Graceful: %s", seed, original.Why)
		}
		renameProcesses(random, record.Pods[0].Containers[0])
		if renamed := verdict.Judge(record, verdict.FateDied).Pods[0]; summary(renamed.Finding) != summary(original.Finding) {
			t.Errorf("seed %d: renaming turned %s into %s", seed, summary(original.Finding), summary(renamed.Finding))
		}
	}
	for _, expected := range []verdict.Verdict{
		verdict.Graceful, verdict.Unknown, verdict.GraceTruncated, verdict.WrapperExitedEarly, verdict.SignalIgnored, verdict.DiedOnSignal,
	} {
		if countByVerdict[expected] < 20 {
			t.Errorf("too few trees are %s: %s", expected, fmt.Sprint(countByVerdict))
		}
	}
}
