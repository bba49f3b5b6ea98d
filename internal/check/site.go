package check

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/lastcall-dev/lastcall/imds"
	"github.com/lastcall-dev/lastcall/internal/check/snapshot"
	"github.com/lastcall-dev/lastcall/internal/check/whatif"
	"github.com/lastcall-dev/lastcall/internal/kube"
	"github.com/lastcall-dev/lastcall/internal/report"
	"github.com/lastcall-dev/lastcall/internal/verdict"
	"github.com/lastcall-dev/lastcall/reclaim"
)

const (
	assumedWindow = 2 * time.Minute
	// anyNode stands for a name, so that nodes with the same fault share a finding.
	anyNode = "the node"
)

// site is a node that is being checked.
type site struct {
	node *snapshot.Node
	whatif.ReclaimedNode
	row Node
}

func (c *checker) siteOf(node *snapshot.Node) *site {
	s := &site{node: node, Pods: node.Pods}
	s.row = Node{Name: node.Name, Metadata: Unknown, Tracing: Unknown, Runtime: Unknown, Surge: Unknown, Shutdown: Unknown}
	machine, _ := imds.Identify(node.Spec.ProviderID, "") // A cloud that is not known has no name.
	s.row.Cloud, s.Window = machine.Cloud, imds.Window(machine.Cloud)
	if agent := node.Agent; agent != nil {
		s.row.Cloud, s.Window = cmp.Or(agent.Cloud, s.row.Cloud), cmp.Or(seconds(agent.WindowSeconds), s.Window)
		s.Surge, s.LastResort = agent.Surge, agent.LastResort
		s.row.Metadata, s.row.Tracing, s.row.Runtime = stateOf(agent.Problems.Metadata), stateOf(agent.Problems.Tracing), stateOf(agent.Problems.Runtime)
		s.row.Surge = map[bool]State{true: On, false: Off}[agent.Surge]
		s.row.Shutdown, s.row.ShutdownSeconds = shutdownOf(agent.Shutdown)
	}
	// On GCP the agent does not know the window, unless --gcp-notice has raised it to the maximum.
	s.WindowAssumed = s.row.Cloud == "gcp" && s.Window == imds.Window("gcp")
	if s.Window = cmp.Or(c.Window, s.Window); s.Window == 0 {
		s.Window, s.row.WindowAssumed = assumedWindow, true
		c.assume(fmt.Sprintf("Where the cloud is not known, the window is taken to be %s. Set it with --window.", span(assumedWindow)))
	}
	s.row.WindowSeconds = s.Window.Seconds()
	return s
}

func stateOf(problem string) State {
	if problem != "" {
		return Failing
	}
	return On
}

func shutdownOf(policy *reclaim.ShutdownPolicy) (State, int64) {
	group, configured := policy.GroupFor(0)
	switch {
	case policy == nil || !policy.ConfigRead:
		return Unknown, 0
	case !configured:
		return Off, 0
	case !policy.KubeletLock || policy.MaxDelaySeconds < policy.TotalSeconds():
		return Failing, group.Seconds
	default:
		return On, group.Seconds
	}
}

// describeNodes leaves out the nodes that have none of the pods that a filter keeps.
func (c *checker) describeNodes(nodes []*snapshot.Node) (rows []Node, findings []Finding) {
	rows = []Node{}
	place := map[string]int{}
	for _, node := range nodes {
		s := c.sites[node]
		if c.Filter != (report.Filter{}) && c.Node == "" && s.row.Pods == 0 {
			continue
		}
		own := present(c.noAgent(s), s.shutdownNotWorking())
		if s.row.Severity = worstOf(Fine, own); s.row.Out < s.row.Pods {
			s.row.Severity = Error
		}
		rows = append(rows, s.row)
		for _, f := range own {
			if _, known := place[f.Why]; !known {
				place[f.Why], findings = len(findings), append(findings, f)
			}
			findings[place[f.Why]].Nodes = append(findings[place[f.Why]].Nodes, node.Name)
		}
	}
	slices.SortStableFunc(rows, func(a, b Node) int { return cmp.Or(Compare(a.Severity, b.Severity), (b.Pods-b.Out)-(a.Pods-a.Out)) })
	slices.SortStableFunc(findings, func(a, b Finding) int { return Compare(a.Severity, b.Severity) })
	return rows, findings
}

func (c *checker) noAgent(s *site) *Finding {
	f := &Finding{Name: NoAgent, Severity: Error}
	switch agent, pod := s.node.Agent, s.node.AgentPod; {
	case agent != nil && agent.Problems.Metadata != "":
		f.Why = "The agent would see no notice, as it cannot read the metadata: " + agent.Problems.Metadata
		f.Fix = "Let the node reach its metadata service, or set --cloud and --metadata-url on the agent."
	case agent != nil && agent.Mode != reclaim.ModeDrain:
		f.Why, f.Fix = fmt.Sprintf("The agent is in %s mode, so it evicts nothing.", agent.Mode), "Run it with --mode=drain."
	case pod != nil && !kube.Ready(pod):
		f.Why, f.Fix = "The agent's pod is not Ready.", "Its log says why."
		f.Commands = []string{c.Kubectl("logs", "pod/"+pod.Name, "-n", pod.Namespace, "-c", "agent", "--tail=20")}
	case pod != nil || agent != nil:
		return nil
	case c.cluster.PodsPartial:
		c.assume("The agents' pods cannot be read, so each node is taken to have one.")
		return nil
	default:
		f.Why = "No agent runs there, so lastcall would evict nothing before the power goes."
		f.Fix = "Install deploy/daemonset.yaml, and let its nodeSelector and affinity reach the node."
	}
	return f
}

func (s *site) shutdownNotWorking() *Finding {
	if s.row.Shutdown != Failing {
		return nil
	}
	policy := s.node.Agent.Shutdown
	fix, why := verdict.ShutdownFix(anyNode, policy, reclaim.Pod{}), "the kubelet holds no lock on the shutdown"
	if policy.MaxDelaySeconds < policy.TotalSeconds() {
		unlocked := *policy
		unlocked.KubeletLock = false
		fix, why = verdict.ShutdownFix(anyNode, &unlocked, reclaim.Pod{}), fmt.Sprintf("logind waits only %d s", policy.MaxDelaySeconds)
	}
	return &Finding{
		Name: ShutdownNotWorking, Severity: Warning, Fix: sentenceOf(*fix),
		Why: fmt.Sprintf("Graceful node shutdown is set to %d s, but %s.", policy.TotalSeconds(), why),
	}
}

func present(findings ...*Finding) (all []Finding) {
	for _, f := range findings {
		if f != nil {
			all = append(all, *f)
		}
	}
	return all
}
