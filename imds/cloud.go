// Package imds turns a cloud's instance metadata into a Notice with a deadline.
package imds

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/lastcall-dev/lastcall/reclaim"
)

// cloud is everything that differs between providers.
type cloud struct {
	name string
	// providerID captures the instance, or the parts of its name, from the forms that only this cloud writes.
	providerID *regexp.Regexp
	baseURL    string
	// ipv6 is the service's other address and port, if it has one.
	ipv6 string
	// interval is the default time between polls, and fastest the least that a published rate limit leaves room for.
	interval, fastest time.Duration
	// warmUp is how much longer than any other the first request may take.
	warmUp time.Duration
	// window is the usual time from a spot notice to the loss of power.
	window time.Duration
	// identity is the path of the machine's name, which has the form instanceID.
	identity   string
	instanceID *regexp.Regexp
	// items begins with the one that gives spot notices.
	items   func(Settings) []item
	connect func(l *link, baseURL string) getter
}

// item is a path of the metadata service that can give a notice or a hint.
type item struct {
	// source and every are unset for the spot item.
	source reclaim.Source
	every  time.Duration
	path   string
	// mayBeAbsent makes a 404 mean that nothing is announced.
	mayBeAbsent bool
	// longPoll has the service hold a request until the value changes.
	longPoll bool
	parse    parser
}

// parser's error is a predicate, such as "is not a time".
type parser func(body []byte) ([]announcement, error)

// getter reads a path under the service's root. Any status of the item itself is a reply, not an error.
type getter func(ctx context.Context, path string) (reply, error)

// The names of the clouds that have choices or signals outside their metadata service.
const (
	AWS     = "aws"
	Alibaba = "alibaba"
)

var clouds = []*cloud{&awsCloud, &alibabaCloud, &gcpCloud, &azureCloud, &tencentCloud}

// Machine is a node as its cloud knows it.
type Machine struct {
	Cloud string
	// Instance is empty if the providerID does not name one.
	Instance string
}

var trailingInstance = regexp.MustCompile(`(?:^|[/.])((?:i|ins)-[0-9a-z]+)$`)

// longestProviderID is well above Azure's, which are the longest.
const longestProviderID = 512

// Identify picks the cloud from cloudFlag or, if that is empty, from a Node's providerID.
func Identify(providerID, cloudFlag string) (Machine, error) {
	if len(providerID) > longestProviderID {
		providerID = providerID[:longestProviderID] + "…" // No cloud's form ends so.
	}
	if cloudFlag != "" {
		c, err := cloudNamed(cloudFlag)
		if err != nil {
			return Machine{}, err
		}
		m := Machine{Cloud: c.name, Instance: c.instanceIn(providerID)}
		if match := trailingInstance.FindStringSubmatch(providerID); m.Instance == "" && match != nil {
			m.Instance = match[1]
		}
		return m, nil
	}
	for _, c := range clouds {
		if instance := c.instanceIn(providerID); instance != "" {
			return Machine{Cloud: c.name, Instance: instance}, nil
		}
	}
	switch {
	case providerID == "":
		return Machine{}, fmt.Errorf("this Node has no providerID to tell its cloud from: set --cloud to %s", cloudNames())
	case strings.HasPrefix(providerID, "i-"):
		return Machine{}, fmt.Errorf("providerID %q fits more than one cloud: set --cloud to %s", providerID, cloudNames())
	default:
		return Machine{}, fmt.Errorf("providerID %q is not an instance of a supported cloud: set --cloud to %s, or keep the agent off this node",
			providerID, cloudNames())
	}
}

// instanceIn joins the parts of a name as Azure does for a member of a scale set.
func (c *cloud) instanceIn(providerID string) string {
	match := c.providerID.FindStringSubmatch(providerID)
	if match == nil {
		return ""
	}
	return strings.Join(slices.DeleteFunc(match[1:], func(part string) bool { return part == "" }), "_")
}

func cloudNamed(name string) (*cloud, error) {
	for _, c := range clouds {
		if strings.EqualFold(c.name, name) {
			return c, nil
		}
	}
	return nil, fmt.Errorf("cloud %q is not supported: set --cloud to %s", name, cloudNames())
}

func cloudNames() string {
	var names []string
	for _, c := range clouds {
		names = append(names, c.name)
	}
	last := len(names) - 1
	return strings.Join(names[:last], ", ") + " or " + names[last]
}
