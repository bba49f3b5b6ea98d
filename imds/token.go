package imds

import (
	"context"
	"net/http"
	"regexp"
)

var wellFormedToken = regexp.MustCompile(`^[!-~]+$`)

// againIfTokenExpired asks once more when a token that has worked is refused, which makes get fetch another.
// A machine that was paused outlives any token.
func (get getter) againIfTokenExpired() getter {
	worked := false
	return func(ctx context.Context, path string) (reply, error) {
		r, err := get(ctx, path)
		if worked && r.status == http.StatusUnauthorized {
			r, err = get(ctx, path)
		}
		worked = err == nil && r.status != http.StatusUnauthorized
		return r, err
	}
}
