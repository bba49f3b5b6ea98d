package imds

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"time"
)

const rolesPath = "ram/security-credentials/"

// RoleKeys are a RAM role's temporary credentials, as the metadata service gives them.
type RoleKeys struct {
	AccessKeyID, AccessKeySecret, SecurityToken string
	Expiration                                  time.Time
}

// ramRole is all that a call needs from the metadata service. It is zero on a machine that has no role.
type ramRole struct {
	name, region, instance string
	keys                   RoleKeys
}

var (
	errAbsent = errors.New("the metadata service has no such item")
	roleName  = regexp.MustCompile(`^[\w.@-]{1,64}$`)
	// regionName also keeps the reply from choosing another host.
	regionName   = regexp.MustCompile(`^[a-z0-9-]{1,40}$`)
	instanceName = regexp.MustCompile(`^i-[0-9a-z]+$`)
)

// readRole quotes no reply in its errors, since one may hold keys.
func readRole(ctx context.Context, s *session) (role ramRole, err error) {
	ctx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	defer s.close()
	if role.name, err = readName(ctx, s, rolesPath, roleName); errors.Is(err, errAbsent) {
		return ramRole{}, nil
	}
	if err == nil {
		role.region, err = readName(ctx, s, "region-id", regionName)
	}
	if role.instance = s.instance; err == nil && role.instance == "" {
		role.instance, err = readName(ctx, s, s.cloud.identity, instanceName)
	}
	if err != nil {
		return role, err
	}
	r, err := s.get(ctx, rolesPath+role.name)
	switch keys := &role.keys; {
	case err != nil:
	case r.status != http.StatusOK:
		err = r.refusal()
	case json.Unmarshal(r.body, keys) != nil, keys.AccessKeyID == "", keys.AccessKeySecret == "", keys.SecurityToken == "", keys.Expiration.IsZero():
		err = fmt.Errorf("the metadata service has no current keys for the RAM role %s", role.name)
	case !time.Now().Before(keys.Expiration):
		err = fmt.Errorf("the keys that the metadata service has for the RAM role %s have expired by the node's clock: check that clock", role.name)
	}
	return role, err
}

func readName(ctx context.Context, s *session, path string, form *regexp.Regexp) (string, error) {
	r, err := s.get(ctx, path)
	name := strings.TrimSpace(string(r.body))
	switch {
	case err != nil:
		return "", err
	case r.status == http.StatusNotFound, r.status == http.StatusOK && name == "":
		return "", fmt.Errorf("%w: %s", errAbsent, path)
	case r.status != http.StatusOK:
		return "", r.refusal()
	case !form.MatchString(name):
		return "", fmt.Errorf("the metadata service's reply to %s is not a name", r.path)
	}
	return name, nil
}
