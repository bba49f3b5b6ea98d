package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/lastcall-dev/lastcall/internal/image"
)

// push builds and pushes the agent. The name that it returns has the digest, so that a new
// build under an old tag changes the DaemonSet and is pulled.
func push(ctx context.Context, tag name.Tag, architectures []string) (string, error) {
	index := mutate.IndexMediaType(empty.Index, types.DockerManifestList)
	for _, arch := range architectures {
		log.Printf("Building the agent for %s.", arch)
		agent, err := image.BuildAgent(ctx, arch)
		if err != nil {
			return "", err
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{
			Add: agent, Platform: &v1.Platform{OS: "linux", Architecture: arch},
		})
	}

	log.Printf("Pushing %s.", tag)
	err := remote.WriteIndex(tag, index, remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain))
	if refusal, ok := errors.AsType[*transport.Error](err); ok &&
		(refusal.StatusCode == http.StatusUnauthorized || refusal.StatusCode == http.StatusForbidden) {
		return "", fmt.Errorf("the registry refused the push (HTTP %d): run `docker login %s` as a user who may write to %s",
			refusal.StatusCode, tag.RegistryStr(), tag.RepositoryStr())
	}
	if err != nil {
		return "", fmt.Errorf("push %s: %w", tag, err)
	}
	digest, err := index.Digest()
	return tag.String() + "@" + digest.String(), err
}
