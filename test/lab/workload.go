package lab

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/lastcall-dev/lastcall/internal/image"
)

// Every node has these images.
const (
	// WorkloadImage runs /bin/workload, and also has busybox's programs, tini and dumb-init in /bin.
	WorkloadImage = "lab.test/workload:1"
	// WorkloadQuitImage is WorkloadImage with STOPSIGNAL SIGQUIT.
	WorkloadQuitImage = "lab.test/workload:quit"
	// WorkloadIntImage is WorkloadImage with STOPSIGNAL SIGINT.
	WorkloadIntImage = "lab.test/workload:int"

	pauseImage = "lab.test/pause:1"
)

// WorkloadContainer runs command, or else /bin/workload, in WorkloadImage. It is ready when port 8080
// says so. Its pod needs NotesVolume.
func WorkloadContainer(name string, command ...string) corev1.Container {
	return corev1.Container{
		Name:            name,
		Image:           WorkloadImage,
		ImagePullPolicy: corev1.PullIfNotPresent,
		Command:         command,
		Env: []corev1.EnvVar{
			{Name: "POD_NAME", ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.name"}}},
			{Name: "NOTES_FILE", Value: NotesDir + "/" + notesFile("$(POD_NAME)", name)},
		},
		VolumeMounts: []corev1.VolumeMount{{Name: NotesVolume().Name, MountPath: NotesDir}},
		ReadinessProbe: &corev1.Probe{
			HTTPGet:       &corev1.HTTPGetAction{Path: "/ready", Port: intstr.FromInt32(8080)},
			PeriodSeconds: 1,
			// A workload that waits for a CPU must not read as one that failed.
			TimeoutSeconds: 30,
		},
	}
}

func (c *Cluster) loadWorkloadImages(ctx context.Context) error {
	// Pods may run as any user.
	if err := errors.Join(os.Mkdir(c.path("notes"), 0o777), os.Chmod(c.path("notes"), 0o777)); err != nil {
		return err
	}
	if err := c.compile(ctx, "test/workload", "test/workload/pause"); err != nil {
		return err
	}
	files, err := c.workloadFiles(ctx)
	if err != nil {
		return err
	}
	images, err := withStopSignals(map[string]string{WorkloadImage: "", WorkloadQuitImage: "SIGQUIT", WorkloadIntImage: "SIGINT"}, files,
		v1.Config{Entrypoint: []string{"/bin/workload"}, Env: []string{"PATH=/bin"}})
	if err != nil {
		return err
	}
	pause, err := image.Files{"/pause": {Source: c.path("bin/pause")}}.Layer()
	if err != nil {
		return err
	}
	if images[pauseImage], err = image.New(runtime.GOARCH, v1.Config{Entrypoint: []string{"/pause"}}, pause); err != nil {
		return err
	}
	return c.loadImages(ctx, images)
}

func (c *Cluster) workloadFiles(ctx context.Context) (image.Files, error) {
	root := c.tools.NodeRoot
	busybox := filepath.Join(root, "usr/bin/busybox")
	applets, err := output(exec.CommandContext(ctx, busybox, "--list"), "busybox --list")
	if err != nil {
		return nil, err
	}
	files := image.Files{}
	for applet := range strings.FieldsSeq(applets) {
		files["/bin/"+applet] = image.File{LinkTo: "busybox"}
	}
	files["/bin/busybox"] = image.File{Source: busybox}
	files["/bin/workload"] = image.File{Source: c.path("bin/workload")}
	files["/bin/tini"] = image.File{Source: filepath.Join(root, "usr/bin/tini-static")}
	files["/bin/dumb-init"] = image.File{Source: filepath.Join(root, "usr/bin/dumb-init")}

	// Debian's dumb-init needs the C library and its loader.
	needs, err := output(exec.CommandContext(ctx, "chroot", root, "ldd", "/usr/bin/dumb-init"), "ldd dumb-init")
	if err != nil {
		return nil, err
	}
	for path := range strings.FieldsSeq(needs) {
		if !filepath.IsAbs(path) {
			continue
		}
		target, err := output(exec.CommandContext(ctx, "chroot", root, "realpath", path), "realpath "+path)
		if err != nil {
			return nil, err
		}
		files[path] = image.File{Source: filepath.Join(root, strings.TrimSpace(target))}
	}
	return files, nil
}

// withStopSignals makes an image for each tag. They differ only in their stop signal.
func withStopSignals(byTag map[string]string, files image.Files, config v1.Config, base ...v1.Layer) (map[string]v1.Image, error) {
	layer, err := files.Layer()
	if err != nil {
		return nil, err
	}
	images := map[string]v1.Image{}
	for tag, stopSignal := range byTag {
		config.StopSignal = stopSignal
		if images[tag], err = image.New(runtime.GOARCH, config, append(base, layer)...); err != nil {
			return nil, err
		}
	}
	return images, nil
}
