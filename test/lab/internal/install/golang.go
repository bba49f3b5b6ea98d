package install

import (
	"context"
	"os"
	"path/filepath"
	"strings"
)

// program maps the name of an executable to its package, relative to its module.
type program struct{ name, pkg string }

func containerd(version string) component {
	version = strings.TrimPrefix(version, "v")
	module := "github.com/containerd/containerd"
	if major, _, _ := strings.Cut(version, "."); major != "1" {
		module += "/v" + major
	}
	return goModule("containerd", module, version,
		program{"containerd", "/cmd/containerd"},
		program{"containerd-shim-runc-v2", "/cmd/containerd-shim-runc-v2"},
		program{"ctr", "/cmd/ctr"})
}

func etcd() component {
	return goModule("etcd", "go.etcd.io/etcd/server/v3", etcdVersion, program{"etcd", ""})
}

func crictl() component {
	return goModule("crictl", "sigs.k8s.io/cri-tools", crictlVersion, program{"crictl", "/cmd/crictl"})
}

func metadataMock() component {
	return goModule("amazon-ec2-metadata-mock", "github.com/aws/amazon-ec2-metadata-mock", metadataMockVersion,
		program{"amazon-ec2-metadata-mock", "/cmd/ec2-metadata-mock"})
}

// goModule builds from a scratch module, because `go install` refuses modules with replace directives.
func goModule(name, module, version string, programs ...program) component {
	return component{name: name, version: version, bin: "bin", install: func(ctx context.Context, dir string) error {
		requirement := "module scratch\ngo 1.27\nrequire " + module + " v" + version + "\n"
		if err := os.WriteFile(filepath.Join(dir, "go.mod"), []byte(requirement), 0o644); err != nil {
			return err
		}
		for _, p := range programs {
			err := run(ctx, dir, "go", "build", "-mod=mod", "-buildvcs=false", "-ldflags=-s -w",
				"-tags=grpcnotrace,no_aufs,no_btrfs,no_devmapper,no_zfs", "-o", "bin/"+p.name, module+p.pkg)
			if err != nil {
				return err
			}
		}
		return nil
	}}
}
