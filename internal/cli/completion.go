package cli

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"github.com/lastcall-dev/lastcall/api/v1alpha1"
	"github.com/lastcall-dev/lastcall/internal/listing"
)

// completionTimeout keeps a cluster that is out of reach from freezing the shell.
const completionTimeout = 3 * time.Second

// addCompletions offers what kubectl_complete-lastcall passes on to the shell.
func addCompletions(root *cobra.Command, kube *genericclioptions.ConfigFlags) {
	nodes := namesOf(kube, corev1.SchemeGroupVersion.WithResource("nodes"))
	arguments := map[string]suggestions{"report": namesOf(kube, v1alpha1.Reclaims), "check": nodes, "drill": nodes}
	flags := map[string]suggestions{
		"namespace": namesOf(kube, corev1.SchemeGroupVersion.WithResource("namespaces")),
		"context":   contextsOf(kube),
		"output":    func(context.Context) []string { return []string{"text", "json", "markdown", "html"} },
		"fail-on":   func(context.Context) []string { return []string{"error", "warning", "never"} },
	}
	for _, cmd := range append(root.Commands(), root) {
		cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
			if suggest := arguments[cmd.Name()]; suggest != nil && len(args) == 0 {
				return suggest.complete(cmd, args, typed)
			}
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		for name, suggest := range flags {
			// It fails where the command has no such flag, or shares one that is already registered.
			_ = cmd.RegisterFlagCompletionFunc(name, suggest.complete)
		}
	}
}

// suggestions gives none on an error, since a shell has nowhere to show one.
type suggestions func(context.Context) []string

func (s suggestions) complete(cmd *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
	defer cancel()
	matches := slices.DeleteFunc(s(ctx), func(word string) bool { return word == "" || !strings.HasPrefix(word, typed) })
	slices.Sort(matches)
	return slices.Compact(matches), cobra.ShellCompDirectiveNoFileComp
}

// namesOf also gives a Reclaim's node, which may be long gone.
func namesOf(kube *genericclioptions.ConfigFlags, resource schema.GroupVersionResource) suggestions {
	return func(ctx context.Context) (names []string) {
		if client, err := connect(kube, nil); err == nil {
			_ = client.Each(ctx, listing.Query{Resource: resource}, func(object *metav1.PartialObjectMetadata) {
				names = append(names, object.Name, object.Labels[v1alpha1.NodeLabel])
			})
		}
		return names
	}
}

func contextsOf(kube *genericclioptions.ConfigFlags) suggestions {
	return func(context.Context) []string {
		config, _ := kube.ToRawKubeConfigLoader().RawConfig()
		return slices.Collect(maps.Keys(config.Contexts))
	}
}
