//go:build lab && long

package e2e

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lastcall-dev/lastcall/internal/check/snapshot"
	"github.com/lastcall-dev/lastcall/internal/check/whatif"
	"github.com/lastcall-dev/lastcall/internal/listing"
	"github.com/lastcall-dev/lastcall/reclaim"
	"github.com/lastcall-dev/lastcall/test/lab"
	"github.com/lastcall-dev/lastcall/test/stage"
)

// budgetCase is a budget over Deployments of those sizes, and perhaps a pod with no controller.
type budgetCase struct {
	rule    policyv1.PodDisruptionBudgetSpec
	sizes   []int32
	bare    bool
	unready int
	// allowed is set where the answer is known beforehand.
	allowed *int
}

func budgetCases() []budgetCase {
	five := []int32{5}
	cases := []budgetCase{
		{rule: stage.MinAvailable("2"), sizes: five, allowed: new(3)}, {rule: stage.MinAvailable("50%"), sizes: five, allowed: new(2)},
		{rule: stage.MinAvailable("100%"), sizes: five, allowed: new(0)}, {rule: stage.MaxUnavailable("1"), sizes: five, allowed: new(1)},
		{rule: stage.MaxUnavailable("50%"), sizes: five, allowed: new(3)},
		{sizes: []int32{2}, allowed: new(0)}, {rule: stage.MaxUnavailable("1"), bare: true, allowed: new(0)},
	}
	random := rand.New(rand.NewPCG(5, 12))
	for range 53 {
		c := budgetCase{sizes: []int32{1 + random.Int32N(7)}, bare: random.IntN(6) == 0, unready: random.IntN(3)}
		if random.IntN(4) == 0 {
			c.sizes = append(c.sizes, 1+random.Int32N(3))
		}
		value := []string{fmt.Sprint(random.IntN(6)), fmt.Sprintf("%d%%", random.IntN(101))}[random.IntN(2)]
		c.rule = []policyv1.PodDisruptionBudgetSpec{stage.MinAvailable(value), stage.MaxUnavailable(value)}[random.IntN(2)]
		if random.IntN(3) == 0 {
			c.rule.UnhealthyPodEvictionPolicy = new(policyv1.AlwaysAllow)
		}
		cases = append(cases, c)
	}
	return cases
}

// phantom adds a Node with no machine, whose heartbeat keeps the node controller off its pods.
func (s *scene) phantom() *lab.Node {
	node := &lab.Node{Name: "phantom"}
	_, err := s.Client.CoreV1().Nodes().Create(s.t.Context(), &corev1.Node{Name: node.Name}, metav1.CreateOptions{})
	s.must(err)
	go func(ctx context.Context) {
		for ; ctx.Err() == nil; time.Sleep(5 * time.Second) {
			beat := fmt.Appendf(nil, `{"status":{"conditions":[{"type":"Ready","status":"True","lastHeartbeatTime":%q}]}}`, time.Now().Format(time.RFC3339))
			_, _ = s.Client.CoreV1().Nodes().PatchStatus(ctx, node.Name, beat) // A missed beat shows as a wrong count.
		}
	}(s.t.Context())
	return node
}

func (s *scene) stageBudget(node *lab.Node, name string, c budgetCase) {
	ctx, total := s.t.Context(), 0
	join := func(pod *corev1.PodTemplateSpec) { pod.Spec.NodeName, pod.Labels["case"] = node.Name, name }
	for i, size := range c.sizes {
		s.must(s.Deployment(ctx, stage.App{Name: fmt.Sprintf("%s-%d", name, i), Edit: join}, size, rolling))
		total += int(size)
	}
	if c.bare {
		s.must(s.Pod(ctx, node, stage.App{Name: name, Edit: join}))
		total++
	}
	pods := s.Client.CoreV1().Pods(s.Name)
	s.until(func() error {
		list, err := pods.List(ctx, metav1.ListOptions{LabelSelector: "case=" + name})
		if err != nil || len(list.Items) != total {
			return errors.Join(err, fmt.Errorf("%s does not have its %d pods", name, total))
		}
		for i, pod := range list.Items {
			ready := map[bool]string{true: "True", false: "False"}[i >= c.unready]
			status := fmt.Appendf(nil, `{"status":{"phase":"Running","conditions":[{"type":"Ready","status":%q}]}}`, ready)
			_, err = pods.Patch(ctx, pod.Name, types.MergePatchType, status, metav1.PatchOptions{}, "status")
			s.must(err)
		}
		return nil
	})
	c.rule.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{"case": name}}
	budget := &policyv1.PodDisruptionBudget{Name: name, Spec: c.rule}
	_, err := s.Client.PolicyV1().PodDisruptionBudgets(s.Name).Create(ctx, budget, metav1.CreateOptions{})
	s.must(err)
}

func TestCheckCountsBudgetsAsTheControllerDoes(t *testing.T) {
	s := newSceneAlone(t, "counted")
	node, cases, byName := s.phantom(), budgetCases(), map[string]budgetCase{}
	for i, c := range cases {
		name := fmt.Sprintf("case%02d", i)
		byName[name] = c
		s.stageBudget(node, name, c)
	}
	s.until(func() (err error) {
		counted := s.forecast().Budgets
		if len(counted) != len(cases) {
			return fmt.Errorf("check has %d budgets of %d", len(counted), len(cases))
		}
		for _, b := range counted {
			budget, getErr := s.Client.PolicyV1().PodDisruptionBudgets(s.Name).Get(t.Context(), b.Name, metav1.GetOptions{})
			s.must(getErr)
			status, known := budget.Status, byName[b.Name].allowed
			if [4]int32{int32(b.Healthy), int32(b.Desired), int32(b.Expected), int32(b.Allowed)} != [4]int32{status.CurrentHealthy, status.DesiredHealthy, status.ExpectedPods, status.DisruptionsAllowed} ||
				status.ObservedGeneration == 0 || (known != nil && *known != b.Allowed) {
				err = errors.Join(err, fmt.Errorf("check has %+v, and the controller %+v", b, status))
			}
		}
		return err
	})
	s.expectSameAnswersToEvictions()
}

// expectSameAnswersToEvictions covers the unhealthy-pod policy, which no budget's status shows.
func (s *scene) expectSameAnswersToEvictions() {
	client, err := listing.New(s.Config, nil)
	s.must(err)
	cluster, err := snapshot.Read(s.t.Context(), client, s.Name)
	s.must(err)
	answers := map[string]int{}
	for _, pod := range cluster.Nodes[0].Pods {
		err := s.Client.PolicyV1().Evictions(s.Name).Evict(s.t.Context(), &policyv1.Eviction{
			Namespace: s.Name, Name: pod.Name, DeleteOptions: &metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}},
		})
		if !apierrors.IsTooManyRequests(err) {
			s.must(err)
		}
		answer := whatif.Admits(pod, pod.Covers[0].Healthy)
		if (answer == reclaim.AnswerAccepted) != (err == nil) {
			s.t.Errorf("%s: check answers %s, and the server %v", pod.Name, answer, err)
		}
		answers[fmt.Sprintf("%s with Ready %t", answer, pod.Serving)]++
	}
	if s.t.Log(answers); len(answers) != 4 {
		s.t.Error("the table lacks one of the four answers")
	}
}
