//go:build unix

package install

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestKubernetesIn(t *testing.T) {
	all := []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-proxy", "kubectl", "kubelet"}
	for name, test := range map[string]struct{ folder, release, complaint string }{
		"a release":         {folder: programsPrinting(t, "Kubernetes v1.37.2", all), release: "1.37.2"},
		"a vendor's build":  {folder: programsPrinting(t, "Kubernetes v1.36.1-eks-4f2a", all), release: "1.36.1"},
		"no version":        {folder: programsPrinting(t, "Kubernetes v0.0.0-master", all), complaint: "names no release"},
		"another program":   {folder: programsPrinting(t, "hello", all), complaint: "names no release"},
		"a missing program": {folder: programsPrinting(t, "Kubernetes v1.37.2", all[1:]), complaint: "kube-apiserver"},
		"a relative path":   {folder: "./bin", complaint: "make it absolute"},
	} {
		t.Run(name, func(t *testing.T) {
			release, err := kubernetesIn(t.Context(), test.folder)
			if release != test.release || (err == nil) != (test.complaint == "") || err != nil && !strings.Contains(err.Error(), test.complaint) {
				t.Errorf("got %q and the error %v, want %q and %q", release, err, test.release, test.complaint)
			}
		})
	}
}

func programsPrinting(t *testing.T, line string, names []string) string {
	t.Helper()
	folder := t.TempDir()
	for _, name := range names {
		if err := os.WriteFile(filepath.Join(folder, name), []byte("#!/bin/sh\necho "+line+"\n"), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	return folder
}
