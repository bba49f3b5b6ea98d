package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/lastcall-dev/lastcall/api/v1alpha1"
	"github.com/lastcall-dev/lastcall/internal/report/render"
)

const drillHelp = `Have the node's agent cordon and drain it as on a real notice, list the pods that would
have died at the deadline, and give the node back. The evictions are real; no cloud is involved.

Exit codes: 0 no pod ended badly, 1 the drill failed or a real reclaim took over,
2 a pod was killed or would have died, 130 the drill was ended early.`

const drillExamples = `  kubectl lastcall drill node1                       rehearse with the cloud's own window
  kubectl lastcall drill node1 --window 30s          rehearse a shorter warning
  kubectl lastcall drill node1 --yes -o json > d.json  run it from a script`

func newDrillCommand(kube *genericclioptions.ConfigFlags, streams genericiooptions.IOStreams) *cobra.Command {
	c := &drillCommand{viewer: reportCommand{kube: kube, streams: streams}}
	var output string
	cmd := &cobra.Command{
		Use:     "drill NODE",
		Short:   "Rehearse a reclaim: drain a node for real, and give it back",
		Long:    drillHelp,
		Example: drillExamples,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if len(args) != 1 {
				return fmt.Errorf("drill takes one node, and got %d: `kubectl get nodes` lists them", len(args))
			}
			c.node = strings.TrimPrefix(args[0], "node/")
			if c.viewer.format, err = render.ParseFormat(output); err != nil {
				return err
			}
			if err := c.checkFlags(cmd.Flags().Changed("window")); err != nil {
				return err
			}
			return c.run(cmd.Context())
		},
	}
	flags := cmd.Flags()
	flags.DurationVar(&c.window, "window", 0, "Time from the start to the deadline (default: the cloud's warning, or 120s)")
	flags.BoolVarP(&c.yes, "yes", "y", false, "Do not ask first")
	flags.StringVarP(&output, "output", "o", string(render.Text), "Format of the report: text, json, markdown or html")
	return cmd
}

func (c *drillCommand) checkFlags(windowGiven bool) error {
	in, isFile := c.viewer.streams.In.(*os.File)
	switch {
	case len(content.IsDNS1123Subdomain(c.node)) > 0:
		return fmt.Errorf("%q is not the name of a node: `kubectl get nodes` lists them", c.node)
	case windowGiven && (c.window < time.Second || c.window > v1alpha1.LongestDrill || c.window%time.Second != 0):
		return fmt.Errorf("--window %s is not a whole number of seconds from 1s to 1h: give one such as 120s", c.window)
	case *c.viewer.kube.Namespace != "":
		return errors.New("a drill evicts the node's pods of every namespace: leave out -n")
	case !c.yes && (!isFile || !term.IsTerminal(int(in.Fd()))):
		return errors.New("a drill evicts real pods, and there is no terminal to ask on: add --yes to go ahead")
	default:
		return nil
	}
}
