package main

import (
	"bytes"
	"context"
	"errors"
	"path/filepath"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/lastcall-dev/lastcall/internal/image"
)

// writeImage writes an OCI archive, since Docker's own format holds one architecture for a tag.
func (r *release) writeImage(ctx context.Context) error {
	var index v1.ImageIndex = empty.Index
	for _, p := range r.platforms {
		if !p.runsNodes() {
			continue
		}
		built, err := r.buildImage(ctx, p)
		if err != nil {
			return err
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{
			Add: built, Platform: &v1.Platform{OS: p.os, Architecture: p.arch},
		})
	}
	folder, err := layout.Write(filepath.Join(r.scratch, "image"), empty.Index)
	if err != nil {
		return err
	}
	err = folder.AppendIndex(index, layout.WithAnnotations(map[string]string{
		"io.containerd.image.name": r.repository + ":" + r.version, "org.opencontainers.image.ref.name": r.version,
	}))
	if err != nil {
		return err
	}
	var archive bytes.Buffer
	if err := writeTar(&archive, string(folder)); err != nil {
		return err
	}
	return r.stage("lastcall-image_"+r.version+".tar", archive.Bytes())
}

func (r *release) buildImage(ctx context.Context, p platform) (v1.Image, error) {
	folder, err := r.compile(ctx, p, image.Programs...)
	if err != nil {
		return nil, err
	}
	docker, err := image.Whole(p.arch, folder)
	if err != nil {
		return nil, err
	}
	return asOCI(docker)
}

// asOCI changes only media types. Some readers of an OCI archive refuse Docker's.
func asOCI(docker v1.Image) (v1.Image, error) {
	config, configErr := docker.ConfigFile()
	layers, err := docker.Layers()
	if err := errors.Join(configErr, err); err != nil {
		return nil, err
	}
	base, err := image.New(config.Architecture, config.Config)
	if err != nil {
		return nil, err
	}
	var additions []mutate.Addendum
	for _, layer := range layers {
		additions = append(additions, mutate.Addendum{Layer: layer, MediaType: types.OCILayer})
	}
	return mutate.Append(mutate.ConfigMediaType(mutate.MediaType(base, types.OCIManifestSchema1), types.OCIConfigJSON), additions...)
}
