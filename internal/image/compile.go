package image

import (
	"context"
	"os/exec"
)

// Module is the import path of this repository.
const Module = "github.com/lastcall-dev/lastcall"

// Target is what a program is built for. Without a Version it calls itself "dev".
type Target struct{ OS, Arch, Version string }

// Linux is the Target of a node.
func Linux(arch string) Target { return Target{OS: "linux", Arch: arch} }

// Compiler prepares to build a package of this repository, such as "cmd/agent", as a static program in dir.
// The working directory must be inside the repository.
func (t Target) Compiler(ctx context.Context, dir, pkg string) *exec.Cmd {
	// The Makefile and the Dockerfile repeat these flags, and a test holds them equal.
	args := []string{"build", "-buildvcs=false", "-tags=grpcnotrace", "-o", dir + "/",
		"-ldflags=-s -w -X " + Module + "/internal/version.release=" + t.Version}
	if pkg == "cmd/agent" {
		// Nearly all of its binary stays in each node's memory, and inlining makes it larger.
		// The standard library keeps it, which takes a tenth off the cost of a poll.
		args = append(args, "-gcflags=all=-l", "-gcflags=std=")
	}
	cmd := exec.CommandContext(ctx, "go", append(args, Module+"/"+pkg)...)
	cmd.Env = append(cmd.Environ(), "CGO_ENABLED=0", "GOOS="+t.OS, "GOARCH="+t.Arch)
	return cmd
}
