package install

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"
)

// kubernetesIn returns the release of the user's own Kubernetes programs. All must be there, since
// conda-forge's come next on the PATH and would stand in unnoticed.
func kubernetesIn(ctx context.Context, folder string) (string, error) {
	if !filepath.IsAbs(folder) {
		return "", fmt.Errorf("%s is a relative path, and each package's tests run in another folder: make it absolute", folder)
	}
	for _, name := range []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-proxy", "kubectl", "kubelet"} {
		if _, err := exec.LookPath(filepath.Join(folder, name)); err != nil {
			return "", err
		}
	}
	output, err := exec.CommandContext(ctx, filepath.Join(folder, "kubelet"), "--version").Output()
	if err != nil {
		return "", fmt.Errorf("kubelet --version: %w", err)
	}
	release, err := version.ParseGeneric(strings.TrimPrefix(strings.TrimSpace(string(output)), "Kubernetes "))
	if err != nil || release.Major() == 0 {
		return "", fmt.Errorf("kubelet --version prints %q, which names no release: build it with its version stamped in", output)
	}
	return release.String(), nil
}
