package lab

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"uuid"

	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"
)

const runtimeEndpoint = "unix:///run/containerd/containerd.sock"

// Both containerd 1.7 and 2.x read version 2.
const containerdConfig = `version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = %q
restrict_oom_score_adj = true # the lab may run without CAP_SYS_RESOURCE
disable_apparmor = true       # profiles would be loaded into the host's kernel
cni.bin_dir = %q
registry.config_path = "/etc/containerd/certs.d"
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
options.SystemdCgroup = true
`

const cniConfig = `{"cniVersion": "1.0.0", "name": "lab", "plugins": [
  {"type": "bridge", "bridge": "cni0", "isDefaultGateway": true,
   "ipam": {"type": "host-local", "dataDir": "/run/cni", "subnet": %q}}]}
`

const kubeletConfig = `
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
providerID: %q
authentication: {x509: {clientCAFile: %q}}
cgroupDriver: systemd
resolvConf: ""
# Nothing answers there, but without one every pod collects warnings.
clusterDNS: [10.96.0.10]
failSwapOn: false
oomScoreAdj: 0
# The host's full disk must not evict pods or delete images that cannot be pulled again.
evictionHard: {memory.available: 10Mi}
imageGCHighThresholdPercent: 100
# This makes it tolerate limits that it may not raise.
featureGates: {KubeletInUserNamespace: true}
`

const serviceUnit = `[Unit]
%s
StartLimitIntervalSec=0
[Service]
ExecStart=/usr/bin/env %s
Environment="PATH=%s"
StandardOutput=append:%s
Restart=always
%s
`

// maskedUnits would change the host's kernel, or have nothing to do here.
var maskedUnits = []string{
	"systemd-sysctl.service", "systemd-binfmt.service", "systemd-modules-load.service", "systemd-remount-fs.service",
	"proc-sys-fs-binfmt_misc.automount", "getty.target", "timers.target",
}

// writeDisk writes the files in which this node differs from the shared Debian tree.
func (n *Node) writeDisk(options NodeOptions) error {
	c := n.cluster
	defaults := fmt.Sprintf(kubeletConfig, options.ProviderID, c.path("ca.crt"))
	if c.AtLeast(1, 35) {
		defaults += "failCgroupV1: false\n" // The host decides which cgroups a node has.
	}
	kubelet, err := overrideYAML(defaults, options.KubeletConfig)
	if err != nil {
		return fmt.Errorf("KubeletConfig must be a YAML mapping: %w", err)
	}
	for path, content := range map[string]string{
		"hostname":                  n.Name + "\n",
		"machine-id":                strings.ReplaceAll(uuid.NewV4().String(), "-", "") + "\n",
		"hosts":                     "127.0.0.1 localhost\n",
		"resolv.conf":               "",
		"crictl.yaml":               "runtime-endpoint: " + runtimeEndpoint + "\ntimeout: 30\n",
		"containerd/config.toml":    fmt.Sprintf(containerdConfig, pauseImage, c.tools.CNIPlugins),
		"cni/net.d/10-lab.conflist": fmt.Sprintf(cniConfig, n.podRange()),
		"kubernetes/kubelet.yaml":   string(kubelet),

		"systemd/system/containerd.service": n.unit("containerd", nil, "", "Type=notify\nKillMode=process\nDelegate=yes"),
		"systemd/system/kube-proxy.service": n.unit("kube-proxy", c.kubeProxyArgs(n.Name), "", ""),
		"systemd/system/kubelet.service": n.unit("kubelet", []string{
			"--config=/etc/kubernetes/kubelet.yaml", "--kubeconfig=/etc/kubernetes/kubelet.kubeconfig",
			"--container-runtime-endpoint=" + runtimeEndpoint, // Kubernetes 1.25 has no default.
			"--node-ip=" + n.IP, "--node-labels=" + labels.Set(options.Labels).String(), "--v=2",
		}, "Wants=kube-proxy.service systemd-logind.service\nAfter=containerd.service systemd-logind.service", ""),
	} {
		path = n.path("disk/etc/" + path)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)); err != nil {
			return err
		}
	}
	err = c.authority.writeKubeconfig(n.path("disk/etc/kubernetes/kubelet.kubeconfig"), "system:node:"+n.Name, "system:nodes")
	for _, unit := range maskedUnits {
		err = errors.Join(err, os.Symlink("/dev/null", n.path("disk/etc/systemd/system/"+unit)))
	}
	return err
}

func (n *Node) unit(program string, args []string, dependencies, settings string) string {
	return fmt.Sprintf(serviceUnit, dependencies, program+" "+strings.Join(args, " "), n.searchPath(), n.path(program+".log"), settings)
}

func overrideYAML(base, override string) ([]byte, error) {
	var fields, overrides map[string]json.RawMessage
	if err := errors.Join(yaml.Unmarshal([]byte(base), &fields), yaml.Unmarshal([]byte(override), &overrides)); err != nil {
		return nil, err
	}
	maps.Copy(fields, overrides)
	return yaml.Marshal(fields)
}
