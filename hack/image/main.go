// Command image writes the agent's image to an archive.
package main

import (
	"context"
	"log"
	"path/filepath"
	"runtime"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/spf13/pflag"

	"github.com/lastcall-dev/lastcall/internal/image"
)

const archive = "dist/lastcall-image.tar"

func main() {
	arch := pflag.String("arch", runtime.GOARCH, "the nodes' architecture")
	pflag.Parse()
	log.SetFlags(0)
	if err := write(context.Background(), *arch); err != nil {
		log.Fatal(err)
	}
	log.Printf("Wrote %s, with %s for %s. Copy it to each node, and run there: ctr -n k8s.io images import %s",
		archive, image.AgentTag, *arch, filepath.Base(archive))
}

func write(ctx context.Context, arch string) error {
	agent, err := image.BuildAgent(ctx, arch)
	if err != nil {
		return err
	}
	return image.Save(archive, map[string]v1.Image{image.AgentTag: agent})
}
