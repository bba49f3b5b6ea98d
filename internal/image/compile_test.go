package image

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var buildFlag = regexp.MustCompile(`[\s"](-[a-z]+=(?:'[^']*'|[^\s"]+))`)

func TestTheMakefileAndTheDockerfileBuildWithTheCompilersFlags(t *testing.T) {
	for file, programs := range map[string][]string{"Makefile": {"kubectl-lastcall"}, "Dockerfile": Programs} {
		text, err := os.ReadFile("../../" + file)
		if err != nil {
			t.Fatal(err)
		}
		for _, pkg := range Packages(programs...) {
			got, want := settings(flagsIn(string(text), pkg)), settings(Linux("amd64").Compiler(t.Context(), "bin", pkg).Args)
			if !slices.Equal(got, want) {
				t.Errorf("the %s builds %s with %q, and Compiler with %q", file, pkg, got, want)
			}
		}
	}
}

// flagsIn finds the flags of GOFLAGS, and of the line that builds pkg.
func flagsIn(text, pkg string) (flags []string) {
	for line := range strings.Lines(text) {
		if strings.Contains(line, "GOFLAGS") || slices.Contains(strings.Fields(line), "./"+pkg) {
			for _, match := range buildFlag.FindAllStringSubmatch(line, -1) {
				flags = append(flags, strings.ReplaceAll(match[1], "'", ""))
			}
		}
	}
	return flags
}

// settings keeps the flags that have a value, without the version, which each build gives in its own way.
func settings(args []string) (flags []string) {
	for _, arg := range args {
		if flag, _, _ := strings.Cut(arg, " -X "); strings.Contains(flag, "=") {
			flags = append(flags, flag)
		}
	}
	slices.Sort(flags)
	return flags
}
