package imds

import (
	"strings"
	"testing"
	"time"
)

const azureGroup = "azure:///subscriptions/0/resourceGroups/mc_g/providers/Microsoft.Compute/"

func TestIdentify(t *testing.T) {
	for _, c := range []struct {
		providerID, flag string
		want             Machine
		wantErr          string
	}{
		{providerID: "aws:///us-east-1a/i-0abc", want: Machine{"aws", "i-0abc"}},
		{providerID: "aws:////i-0abc", want: Machine{"aws", "i-0abc"}},
		{providerID: "cn-hangzhou.i-bp1x", want: Machine{"alibaba", "i-bp1x"}},
		{providerID: "alicloud://ap-southeast-1.i-t4n", want: Machine{"alibaba", "i-t4n"}},
		{providerID: "rus-west-1.i-1", want: Machine{"alibaba", "i-1"}},
		{providerID: "i-0abc", flag: "AWS", want: Machine{"aws", "i-0abc"}},
		{providerID: "k3s://node1", flag: "Alibaba", want: Machine{Cloud: "alibaba"}},
		{providerID: "i-0abc", wantErr: "more than one cloud"},
		{providerID: "", wantErr: "no providerID"},
		{providerID: "gce://p/z/i-0abc", want: Machine{"gcp", "i-0abc"}},
		{providerID: "gce://example.com:p/z/gke-1", flag: "gcp", want: Machine{"gcp", "gke-1"}},
		{providerID: azureGroup + "virtualMachineScaleSets/aks-spot-vmss/virtualMachines/37", want: Machine{"azure", "aks-spot-vmss_37"}},
		{providerID: azureGroup + "virtualMachineScaleSets/flex/virtualMachines/flex_0a1b2c3d", want: Machine{"azure", "flex_0a1b2c3d"}},
		{providerID: strings.ToLower(azureGroup) + "virtualmachines/vm1", want: Machine{"azure", "vm1"}},
		{providerID: "qcloud:///100003/ins-3ven36lk", want: Machine{"tencent", "ins-3ven36lk"}},
		{providerID: "tencentcloud:///ap-guangzhou-3/ins-3ven36lk", want: Machine{"tencent", "ins-3ven36lk"}},
		{providerID: "tencentcloud://ins-3ven36lk", want: Machine{"tencent", "ins-3ven36lk"}},
		{providerID: "tencentcloud://kn-3ven36lk", wantErr: "not an instance"},
		{providerID: "tencentcloud://kn-3ven36lk", flag: "tencent", want: Machine{Cloud: "tencent"}},
		{providerID: "ins-3ven36lk", flag: "tencent", want: Machine{"tencent", "ins-3ven36lk"}},
		{providerID: "qcloud:///100003/eklet-subnet-1", wantErr: "not an instance"},
		{providerID: azureGroup + "virtualMachineScaleSets/set", wantErr: "not an instance"},
		{providerID: "aws:///us-east-1a/0f/fargate-ip-10-0-0-1", wantErr: "not an instance"},
		{providerID: "aws:///us-east-1a/i-0abc", flag: "oci", wantErr: `"oci" is not supported`},
	} {
		got, err := Identify(c.providerID, c.flag)
		if got != c.want || (err != nil) != (c.wantErr != "") {
			t.Errorf("Identify(%q, %q) = %v, %v; want %v", c.providerID, c.flag, got, err, c.want)
		} else if err != nil && (!strings.Contains(err.Error(), c.wantErr) || !strings.Contains(err.Error(), "--cloud to aws, alibaba, gcp, azure or tencent")) {
			t.Errorf("Identify(%q, %q): %v; want %q and the flag", c.providerID, c.flag, err, c.wantErr)
		}
	}
}

func TestNewPollerRejectsBadSettings(t *testing.T) {
	for _, url := range []string{"127.0.0.1:1338", "ftp://127.0.0.1", "http://", "http://127.0.0.1/latest", "http://127.0.0.1?x"} {
		if _, err := NewPoller(Machine{Cloud: "aws"}, Settings{URL: url}); err == nil || !strings.Contains(err.Error(), "--metadata-url") {
			t.Errorf("%s: got %v", url, err)
		}
	}
	if _, err := NewPoller(Machine{Cloud: "aws"}, Settings{URL: loopback, Interval: -time.Second}); err == nil {
		t.Error("a negative interval was accepted")
	}
	if _, err := NewPoller(Machine{Cloud: "gcp"}, Settings{URL: loopback, GCPNotice: time.Minute}); err == nil || !strings.Contains(err.Error(), "--gcp-notice") {
		t.Errorf("a notice of a minute: got %v", err)
	}
}
