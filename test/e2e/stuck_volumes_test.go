//go:build lab && long

package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/lastcall-dev/lastcall/test/lab"
	"github.com/lastcall-dev/lastcall/test/stage"
)

// The lab has no storage driver. These tests write what its attacher and provisioner would, and
// the real controllers do the rest.
const (
	attacherFinalizer = `{"metadata":{"finalizers":["external-attacher/disk-example-com"]}}`
	csiDisk           = "csi: {driver: disk.example.com, volumeHandle: %s}, persistentVolumeReclaimPolicy: Delete"
)

func (s *scene) awaitAttachment(node *lab.Node) (attachment string) {
	s.t.Helper()
	s.until(func() error {
		name := s.kubectl("get", "volumeattachments", "-o", fmt.Sprintf(`jsonpath={.items[?(@.spec.nodeName==%q)].metadata.name}`, node.Name))
		if attachment = "volumeattachment/" + name; name == "" {
			return fmt.Errorf("nothing is attached to %s", node.Name)
		}
		return nil
	})
	return attachment
}

func (s *scene) dropFinalizer(object, finalizer string) {
	s.t.Helper()
	s.here("patch", object, "-p", fmt.Sprintf(`{"metadata":{"$deleteFromPrimitiveList/finalizers":[%q]}}`, finalizer))
}

func TestStuckAfterAReclaim(t *testing.T) {
	s := newScene(t, "aftermath")
	spot := s.spot(lab.NodeOptions{}, withFlags("--mode=cordon"))
	data := s.boundVolume(fmt.Sprintf(csiDisk, "vol-0a1b"))
	s.pods(spot, 0, stage.App{Name: "plain", Grace: 5})
	s.must(s.Deployment(t.Context(), stage.App{Name: "db", Grace: 5, Edit: claiming(data)}, 1, appsv1.DeploymentStrategy{}))
	attachment := s.awaitAttachment(spot)
	s.here("patch", attachment, "-p", attacherFinalizer)
	s.here("patch", attachment, "--subresource=status", "-p", `{"status":{"attached":true}}`)
	spare := s.spare()

	spot.Metadata.Notice("terminate", 10*time.Second)
	s.awaitCordon(spot, true)
	s.until(func() error { _, err := s.Kubectl(t.Context(), "", "lastcall", "report", spot.Name); return err })
	spot.PowerOff()
	s.here("delete", "pods", "--all", "--wait=false")

	s.awaitStuck("pod/aftermath-plain", "No kubelet is there", "└─ Node "+spot.Name, "A forced delete removes only the object")
	var report printed
	s.until(func() error {
		report = printed(s.kubectl("lastcall", "report", spot.Name, "-n", s.Name))
		_, ending, _ := strings.Cut(report.flowed(), "What it left stuck")
		if !strings.Contains(ending, "It cannot start") {
			return fmt.Errorf("the report has no waiting replacement:\n%s", report)
		}
		s.contains(ending, "└─ VolumeAttachment csi-", "disk vol-0a1b (disk.example.com)", "Pod aftermath/aftermath-plain Stuck")
		return nil
	})
	t.Log(report)
	s.obey(report, 0)
	s.awaitGone("pod/aftermath-plain")

	s.here("patch", attachment, "--subresource=status", "-p", `{"status":{"detachError":{"message":"the cloud is throttling"}}}`)
	text := s.awaitStuck("", "It cannot start", "has yet to detach disk vol-0a1b", "the cloud is throttling", "attacher of disk.example.com")
	s.contains(s.obey(text, 0), "the cloud is throttling")
	s.dropFinalizer(attachment, "external-attacher/disk-example-com")
	s.awaitGone(attachment)
	s.awaitAttachment(spare)
	s.until(func() error {
		if report = printed(s.kubectl("lastcall", "report", spot.Name, "-n", s.Name)); !strings.HasSuffix(report.flowed(), "What it left stuck Nothing.") {
			return fmt.Errorf("something is left:\n%s", report)
		}
		return nil
	})
}

func TestStuckCSIVolume(t *testing.T) {
	const provisioner = "external-provisioner.volume.kubernetes.io/finalizer"
	s := newScene(t, "csi")
	node := s.spare()
	data := s.boundVolume(fmt.Sprintf(csiDisk, "vol-9f"))
	volume := "pv/" + data
	s.here("annotate", volume, "pv.kubernetes.io/provisioned-by=disk.example.com")
	s.here("patch", volume, "-p", attacherFinalizer)
	s.here("patch", volume, "-p", `{"metadata":{"finalizers":["`+provisioner+`"]}}`)
	s.must(s.Pod(t.Context(), node, stage.App{Name: "db", Edit: claiming(data)}))
	attachment := s.awaitAttachment(node)
	s.here("patch", attachment, "-p", attacherFinalizer)
	s.here("patch", attachment, "--subresource=status", "-p", `{"status":{"attached":true}}`)
	s.here("delete", volume, "--wait=false")

	text := s.awaitStuck(volume, "Nobody has deleted it", "That destroys disk vol-9f", "stays while a VolumeAttachment names it", "Pod csi/csi-db")
	s.obey(text, 0)
	s.obey(text, 1)
	s.awaitGone("pod/csi-db", "pvc/"+data)
	s.awaitStuck(volume, "has yet to detach disk vol-9f", "The provisioner has yet to delete")
	s.dropFinalizer(attachment, "external-attacher/disk-example-com")
	s.dropFinalizer(volume, "external-attacher/disk-example-com")

	_, err := s.Kubectl(t.Context(), fmt.Sprintf(`{apiVersion: v1, kind: Event, metadata: {name: %s, namespace: default}, type: Warning,
  reason: VolumeFailedDelete, message: the disk has snapshots, involvedObject: {kind: PersistentVolume, name: %[1]s, uid: %s}}`,
		data, s.here("get", volume, "-o", "jsonpath={.metadata.uid}")), "create", "-f", "-")
	s.must(err)
	text = s.awaitStuck(volume, "Stuck", "The driver says: the disk has snapshots", "provisioner of disk.example.com", "leaks disk vol-9f")
	s.contains(s.obey(text, 0), "the disk has snapshots")
	s.dropFinalizer(volume, provisioner)
	s.awaitGone(volume)
}

// The controller manager is this volume's provisioner, and refuses to delete a path outside /tmp.
func TestStuckVolumeWhoseStorageCannotBeDeleted(t *testing.T) {
	s := newScene(t, "undeletable")
	data := s.boundVolume("hostPath: {path: /nowhere/data}, persistentVolumeReclaimPolicy: Delete")
	s.here("annotate", "pv/"+data, "pv.kubernetes.io/provisioned-by=kubernetes.io/host-path")
	s.here("patch", "pv/"+data, "-p", `{"metadata":{"finalizers":["kubernetes.io/pv-controller"]}}`)
	s.here("delete", "pvc/"+data)
	s.awaitField("pv/"+data, ".status.phase", "Failed")
	s.here("delete", "pv/"+data, "--wait=false")
	s.obey(s.awaitStuck("pv/"+data, "Stuck", "only supports /tmp", "leaks host path /nowhere/data"), 1)
	s.awaitGone("pv/" + data)
}

func TestStuckReleasedAndIdle(t *testing.T) {
	s := newScene(t, "idle")
	data := s.boundVolume(retainedHostPath)
	const unused = `.status.conditions[?(@.type=="Unused")].status`
	marksUnused := s.AtLeast(1, 37)
	if marksUnused {
		s.awaitField("pvc/"+data, unused, "True")
		s.awaitStuck("--idle 1s", "idle/idle-data 3Gi idle-data", "s ago team=payments")
	} else {
		s.awaitStuck("--idle 30d", "idle/idle-data 3Gi idle-data unknown team=payments Where the age is unknown")
	}
	s.here("delete", "pvc/"+data)
	s.obey(s.awaitStuck("", "NotStuck", "Free it for reuse"), 0)
	s.claim("again", data)

	// The controller, where there is one, leaves a true condition's date alone.
	if marksUnused {
		s.awaitField("pvc/again", unused, "True")
	}
	s.here("patch", "pvc/again", "--subresource=status", "-p", fmt.Sprintf(
		`{"status":{"conditions":[{"type":"Unused","status":"True","lastTransitionTime":%q}]}}`, time.Now().AddDate(0, 0, -40).Format(time.RFC3339)))
	s.awaitStuck("--idle 30d", "idle/again 3Gi idle-data 40d ago")
	if answer := s.stuckJSON("--idle", "60d"); len(answer.Idle)+len(answer.Findings) > 0 {
		t.Errorf("a claim unused for 40 days gives %+v", answer)
	}
}
