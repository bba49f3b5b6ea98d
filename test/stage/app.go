package stage

import (
	"context"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/lastcall-dev/lastcall/internal/kube"
	"github.com/lastcall-dev/lastcall/test/lab"
)

// Main is the name of an App's container.
const Main = "main"

// App is a workload.
type App struct {
	Name  string
	Grace int64
	// Command defaults to the lab's workload, which stops at once.
	Command []string
	Edit    func(*corev1.PodTemplateSpec)
}

// Workload is the command of a program that is Ready after start, and works for stop after its signal.
func Workload(start, stop time.Duration) []string {
	return []string{"workload", "--start=" + start.String(), "--stop=" + stop.String()}
}

// WithOwner gives the app's pod a controller of a kind that is not installed, so that a drill evicts it and nothing replaces it.
func WithOwner(app App) App {
	edit := app.Edit
	app.Edit = func(pod *corev1.PodTemplateSpec) {
		pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "lab.test/v1", Kind: "Operator", Name: app.Name, UID: "operator", Controller: new(true)}}
		if edit != nil {
			edit(pod)
		}
	}
	return app
}

// Named is the name of an app's objects. Notes are kept by pod name, so it is unique in the cluster.
func (s *Stage) Named(app string) string { return s.Name + "-" + app }

func selecting(app string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}}
}

// Template is the app's pod.
func (s *Stage) Template(app App) corev1.PodTemplateSpec {
	template := corev1.PodTemplateSpec{
		Labels: selecting(app.Name).MatchLabels, Annotations: map[string]string{},
		Spec: corev1.PodSpec{
			TerminationGracePeriodSeconds: &app.Grace,
			AutomountServiceAccountToken:  new(false),
			NodeSelector:                  map[string]string{poolLabel: s.Name},
			Containers:                    []corev1.Container{lab.WorkloadContainer(Main, app.Command...)},
			Volumes:                       []corev1.Volume{lab.NotesVolume()},
		},
	}
	if app.Edit != nil {
		app.Edit(&template)
	}
	return template
}

// Pod starts a pod with no owner on a node.
func (s *Stage) Pod(ctx context.Context, node *lab.Node, app App) error {
	template := s.Template(app)
	template.Name, template.Spec.NodeName = s.Named(app.Name), node.Name
	_, err := s.Client.CoreV1().Pods(s.Name).Create(ctx, &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}, metav1.CreateOptions{})
	return err
}

// Deployment starts replicas on whichever nodes of the pool are schedulable.
func (s *Stage) Deployment(ctx context.Context, app App, replicas int32, strategy appsv1.DeploymentStrategy) error {
	_, err := s.Client.AppsV1().Deployments(s.Name).Create(ctx, &appsv1.Deployment{
		Name: s.Named(app.Name),
		Spec: appsv1.DeploymentSpec{Replicas: &replicas, Selector: selecting(app.Name), Template: s.Template(app), Strategy: strategy},
	}, metav1.CreateOptions{})
	return err
}

// StatefulSet starts one replica.
func (s *Stage) StatefulSet(ctx context.Context, app App) error {
	_, err := s.Client.AppsV1().StatefulSets(s.Name).Create(ctx, &appsv1.StatefulSet{
		Name: s.Named(app.Name),
		Spec: appsv1.StatefulSetSpec{ServiceName: app.Name, Selector: selecting(app.Name), Template: s.Template(app)},
	}, metav1.CreateOptions{})
	return err
}

// MinAvailable is a budget's rule, with a number or a percentage.
func MinAvailable(value string) policyv1.PodDisruptionBudgetSpec {
	return policyv1.PodDisruptionBudgetSpec{MinAvailable: new(intstr.Parse(value))}
}

// MaxUnavailable is like MinAvailable.
func MaxUnavailable(value string) policyv1.PodDisruptionBudgetSpec {
	return policyv1.PodDisruptionBudgetSpec{MaxUnavailable: new(intstr.Parse(value))}
}

// Budget puts an app under a budget, and waits until it is computed.
func (s *Stage) Budget(ctx context.Context, name, app string, spec policyv1.PodDisruptionBudgetSpec) error {
	spec.Selector = selecting(app)
	budgets := s.Client.PolicyV1().PodDisruptionBudgets(s.Name)
	if _, err := budgets.Create(ctx, &policyv1.PodDisruptionBudget{Name: name, Spec: spec}, metav1.CreateOptions{}); err != nil {
		return err
	}
	return Until(ctx, time.Minute, func() error {
		budget, err := budgets.Get(ctx, name, metav1.GetOptions{})
		if err == nil && budget.Status.ObservedGeneration == 0 {
			err = fmt.Errorf("the budget %s is not computed", name)
		}
		return err
	})
}

// Service puts an app behind a Service, and returns its address.
func (s *Stage) Service(ctx context.Context, app string) (string, error) {
	service, err := s.Client.CoreV1().Services(s.Name).Create(ctx, &corev1.Service{
		Name: app,
		Spec: corev1.ServiceSpec{Selector: selecting(app).MatchLabels, Ports: []corev1.ServicePort{{Port: 8080}}},
	}, metav1.CreateOptions{})
	if err != nil {
		return "", err
	}
	return service.Spec.ClusterIP + ":8080", nil
}

// Pods lists the stage's pods on a node, or with nil on all.
func (s *Stage) Pods(ctx context.Context, node *lab.Node) ([]corev1.Pod, error) {
	var options metav1.ListOptions
	if node != nil {
		options.FieldSelector = "spec.nodeName=" + node.Name
	}
	pods, err := s.Client.CoreV1().Pods(s.Name).List(ctx, options)
	if err != nil {
		return nil, err
	}
	return pods.Items, nil
}

// AwaitReady waits until the stage has that many pods, all Ready.
func (s *Stage) AwaitReady(ctx context.Context, count int) error {
	return Until(ctx, 5*time.Minute, func() error {
		pods, err := s.Pods(ctx, nil)
		if err == nil && len(pods) != count {
			return fmt.Errorf("there are %d pods, not %d", len(pods), count)
		}
		for _, pod := range pods {
			if !kube.Ready(&pod) {
				return fmt.Errorf("%s is not Ready: %+v", pod.Name, pod.Status)
			}
		}
		return err
	})
}
