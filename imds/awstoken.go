package imds

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	ec2imds "github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
)

const (
	awsTokenHeader = "X-Aws-Ec2-Metadata-Token"
	// awsTokenUse ends a minute before the life that the SDK asks for.
	awsTokenUse = 4 * time.Minute
)

var errNoToken = errors.New("the metadata service's reply to PUT /latest/api/token is not an IMDSv2 token")

// awsLink has the SDK fetch each token and make the first request with it. Later requests
// only repeat the token: through the SDK they would be a third of an idle agent's CPU time.
type awsLink struct {
	*link
	baseURL string
	header  http.Header
	renewAt time.Time
}

func connectAWS(l *link, baseURL string) getter {
	return getter((&awsLink{link: l, baseURL: baseURL}).get).againIfTokenExpired()
}

func (l *awsLink) get(ctx context.Context, path string) (r reply, err error) {
	if time.Now().Before(l.renewAt) {
		r, err = l.getWithLastToken(ctx, path)
	} else if r, err = l.getWithNewToken(ctx, path); err != nil && l.header != nil {
		// The last token outlives a failed renewal by a minute, which is half a notice.
		r, err = l.getWithLastToken(ctx, path)
	}
	if r.status == http.StatusUnauthorized {
		l.header, l.renewAt = nil, time.Time{}
	}
	return r, err
}

func (l *awsLink) getWithLastToken(ctx context.Context, path string) (reply, error) {
	return l.request(ctx, http.MethodGet, l.baseURL+"/latest/meta-data/"+path, l.header)
}

func (l *awsLink) getWithNewToken(ctx context.Context, path string) (reply, error) {
	client := ec2imds.New(ec2imds.Options{
		Endpoint:          l.baseURL,
		HTTPClient:        l,
		Retryer:           aws.NopRetryer{},
		EnableFallback:    aws.FalseTernary,
		ClientEnableState: ec2imds.ClientEnabled,
	})
	l.last, l.lastErr = reply{}, nil
	// The SDK hides the Date header, and the status of a token request or a 401. The link sees them.
	_, _ = client.GetMetadata(ctx, &ec2imds.GetMetadataInput{Path: path})
	switch {
	case l.lastErr != nil:
		return reply{}, l.lastErr
	case l.last.method == http.MethodGet:
		return l.last, nil
	case l.last.method == http.MethodPut && l.last.status != http.StatusOK:
		return reply{}, l.last.refusal()
	default:
		return reply{}, cmp.Or(ctx.Err(), errNoToken)
	}
}

// Do is the SDK's way out. It refuses a token that no header can carry.
func (l *awsLink) Do(req *http.Request) (*http.Response, error) {
	if token := req.Header.Get(awsTokenHeader); token != "" {
		l.header, l.renewAt = http.Header{awsTokenHeader: {token}}, time.Now().Add(awsTokenUse)
	}
	resp, err := l.do(req)
	if err == nil && req.Method == http.MethodPut && !wellFormedToken.Match(l.last.body) {
		return nil, errNoToken
	}
	return resp, err
}
