package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/lastcall-dev/lastcall/api/v1alpha1"
	"github.com/lastcall-dev/lastcall/internal/drill"
	"github.com/lastcall-dev/lastcall/internal/report"
	"github.com/lastcall-dev/lastcall/internal/verdict"
	"github.com/lastcall-dev/lastcall/reclaim"
)

const (
	drillFoundHarm  exitCode = 2
	drillEndedEarly exitCode = 130
	// windDown is how long a deleted Drill is still followed, for the agent to close its record.
	windDown = 10 * time.Second
)

type drillCommand struct {
	// viewer shows the drill's record as report --watch would.
	viewer reportCommand
	client *drill.Client

	node   string
	window time.Duration
	yes    bool
}

func (c *drillCommand) run(ctx context.Context) error {
	reader, err := connect(c.viewer.kube, nil)
	if err == nil {
		c.client, err = drill.New(reader)
	}
	if err != nil {
		return err
	}
	node, err := c.client.Node(ctx, c.node)
	if err != nil {
		return err
	}
	if _, err := c.client.Vacant(ctx, c.node); err != nil {
		return err
	}
	if c.window == 0 {
		c.window = c.client.Window(ctx, c.node)
	}
	if err := c.ask(ctx); err != nil {
		return err
	}

	// Caught from before the Drill exists, so that no Ctrl-C leaves one running.
	told, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	starting, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	started, err := c.client.Start(starting, node, c.window)
	if err != nil {
		return err
	}
	c.say("Drilling %s for %s. Ctrl-C ends it early; if this command dies, the agent ends it on time.", c.node, c.window)
	if err := c.attend(ctx, told, stop, started); err != nil {
		return err
	}
	return c.conclude(ctx)
}

func (c *drillCommand) say(format string, args ...any) {
	status(c.viewer.streams.ErrOut, format, args...)
}

func (c *drillCommand) ask(ctx context.Context) error {
	// The right to drill does not include what check reads.
	if err := printPrediction(ctx, c.viewer.kube, c.viewer.streams, c.node, c.window); err != nil {
		c.say("There is no prediction: %s.", err)
	}
	c.printPreview(ctx)
	if c.yes {
		return nil
	}
	_, _ = fmt.Fprintf(c.viewer.streams.ErrOut, "This cordons %s for %s and evicts its pods for real. Go ahead? [y/N] ", c.node, c.window)
	answer, _ := bufio.NewReader(c.viewer.streams.In).ReadString('\n') // The end of input is a no.
	if answer = strings.ToLower(strings.TrimSpace(answer)); answer != "y" && answer != "yes" {
		return errors.New("no drill was started")
	}
	return nil
}

func (c *drillCommand) printPreview(ctx context.Context) {
	preview, err := c.client.ReadPreview(ctx, c.node)
	if err != nil {
		c.say("The drill erases the emptyDir volumes of the pods that it evicts. They cannot be listed: %s.", err)
	}
	printList := func(heading string, entries []string) {
		if len(entries) > 0 {
			c.say("%s", heading)
		}
		for _, entry := range entries {
			c.say("  %s", entry)
		}
	}
	printList("The drill leaves these pods running, though a real reclaim would evict them:", preview.Preserved)
	printList("The drill erases these emptyDir volumes:", preview.ErasedEmptyDirs)
}

// attend shows the drill until it is over, prints its report, and deletes the Drill, at once if it is told to.
func (c *drillCommand) attend(ctx, told context.Context, stopCatching func(), started *v1alpha1.Drill) error {
	remove := func() error {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), readTimeout)
		defer cancel()
		return c.client.Stop(ctx, started)
	}
	watching, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(told, func() {
		// A failure shows when it is tried again below.
		_ = remove()
		// Only now may a second signal end the program: timeout(1) sends two at once.
		stopCatching()
		time.AfterFunc(windDown, cancel)
	})()

	var err error
	if c.viewer.name, err = c.client.AwaitRecord(watching, started); err == nil {
		err = c.viewer.follow(watching, c.client.Records)
	}
	return errors.Join(err, remove())
}

func (c *drillCommand) conclude(ctx context.Context) error {
	last := &watcher{reportCommand: &c.viewer, from: c.client.Records}
	if err := last.read(ctx); err != nil {
		return err
	}
	r := last.latest
	switch {
	case r == nil || r.End == nil:
		return fmt.Errorf("the agent on %s has not closed the drill: it gives the node back when it runs again, or run `kubectl uncordon %[1]s`", c.node)
	case r.End.Reason == reclaim.EndSuperseded:
		return fmt.Errorf("a real reclaim of %s took over from the drill: follow it with `kubectl lastcall report %[1]s --watch`", c.node)
	}
	cordoned, err := c.client.AwaitReturn(ctx, c.node)
	switch {
	case err != nil:
		return err
	case cordoned:
		c.say("%s stays cordoned, since that is not the drill's doing.", c.node)
	default:
		c.say("%s is back in service.", c.node)
	}
	c.say("To see this again: kubectl lastcall report %s", r.Reclaim)
	switch {
	case r.End.Reason == reclaim.EndDrillCancelled:
		return drillEndedEarly
	case slices.ContainsFunc(r.Pods, func(pod verdict.Pod) bool { return pod.Verdict.Bad() && !report.Background(pod) }):
		return drillFoundHarm
	default:
		return nil
	}
}
