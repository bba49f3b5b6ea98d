package survey

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"

	"github.com/lastcall-dev/lastcall/internal/listing"
	"github.com/lastcall-dev/lastcall/internal/stuck"
)

// Kinds is every kind of a cluster that can be listed and deleted.
type Kinds struct {
	served []served
	// failed has the API groups that did not answer.
	failed []*listing.Unseen
}

type served struct {
	stuck.Kind
	namespaced bool
	names      []string
}

// Discover does without kubectl's cache, which may be hours behind the CRDs.
func Discover(ctx context.Context, cluster *listing.Client) (*Kinds, error) {
	client, err := discovery.NewDiscoveryClientForConfig(cluster.Config)
	if err != nil {
		return nil, err
	}
	lists, err := client.ServerPreferredResourcesWithContext(ctx)
	failed, partial := discovery.GroupDiscoveryFailedErrorGroups(err)
	if err != nil && !partial {
		return nil, fmt.Errorf("cannot learn the kinds of the cluster at %s (%w): check the context in your kubeconfig, and that you are logged in", cluster.Config.Host, err)
	}
	kinds := &Kinds{}
	for group := range failed {
		kinds.failed = append(kinds.failed, &listing.Unseen{Resource: "*." + group.Group, Verb: "list", Reason: listing.Failed, Message: "that API is unavailable"})
	}
	for _, list := range discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list", "delete"}}, lists) {
		version, err := schema.ParseGroupVersion(list.GroupVersion)
		if err != nil {
			return nil, err
		}
		for _, resource := range list.APIResources {
			kinds.served = append(kinds.served, newServed(version, resource))
		}
	}
	// As in kubectl, a built-in kind wins a name that several have.
	slices.SortFunc(kinds.served, func(a, b served) int {
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(a.Resource.String(), b.Resource.String()))
	})
	return kinds, nil
}

func newServed(version schema.GroupVersion, resource metav1.APIResource) served {
	return served{
		Name: resource.Kind, Resource: version.WithResource(resource.Name), namespaced: resource.Namespaced,
		names: append([]string{resource.Name, resource.SingularName, strings.ToLower(resource.Kind)}, resource.ShortNames...),
	}
}

func (s served) rank() int {
	switch group := s.Resource.Group; {
	case group == "":
		return 0
	case !strings.Contains(group, ".") || strings.HasSuffix(group, ".k8s.io"):
		return 1
	default:
		return 2
	}
}

// Ref reads a kind as kubectl does, such as "pvc" or "widgets.example.com".
func (k *Kinds) Ref(kind, namespace, name string) (stuck.Ref, error) {
	word, group, _ := strings.Cut(strings.ToLower(kind), ".")
	for _, s := range k.served {
		inGroup := group == "" || group == s.Resource.Group || group == s.Resource.Version+"."+s.Resource.Group
		if inGroup && slices.Contains(s.names, word) {
			if !s.namespaced {
				namespace = ""
			}
			return s.Ref(namespace, name), nil
		}
	}
	return stuck.Ref{}, fmt.Errorf("this cluster has no kind %q that can be deleted: `kubectl api-resources` lists the kinds", kind)
}
