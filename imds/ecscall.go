package imds

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

const (
	ecsTimeout = 15 * time.Second
	// MaxECSBody is over 2 KiB for each event of a full page.
	MaxECSBody = 256 << 10
	// maxECSOutput has room for that in base64.
	maxECSOutput = 2 * MaxECSBody
)

// ECSCall is what the program that holds Alibaba's SDK reads from its stdin.
type ECSCall struct {
	Host, Region, Action string
	Query                map[string]string
	Keys                 RoleKeys
}

// ECSReply is what that program writes to its stdout. No field quotes the request.
type ECSReply struct {
	// Failure says why there is no Status.
	Failure string
	Status  int
	// Code is the API's name for an error. Only a success has Date and Body.
	Code, Date string
	Body       []byte
}

type ecsCaller func(context.Context, ECSCall) (ECSReply, error)

// ecsProgram runs the program once for each call, and kills it when ctx ends.
func ecsProgram(path string) ecsCaller {
	return func(ctx context.Context, call ECSCall) (reply ECSReply, err error) {
		input, err := json.Marshal(call)
		if err != nil {
			return reply, err
		}
		var output cappedOutput
		cmd := exec.CommandContext(ctx, path)
		// The rest of the environment could give the SDK a proxy, or have it print the token.
		cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool { return !strings.HasPrefix(entry, "SSL_CERT_") })
		cmd.Stdin, cmd.Stdout = bytes.NewReader(input), &output
		switch err := cmd.Run(); {
		case len(output) > maxECSOutput:
			return reply, fmt.Errorf("%s, which calls the ECS API, wrote over %d KiB", path, maxECSOutput>>10)
		case err != nil && ctx.Err() != nil:
			return ECSReply{Failure: "it timed out"}, nil
		case err != nil:
			return reply, fmt.Errorf("%s, which calls the ECS API, failed: %w", path, err)
		case json.Unmarshal(output, &reply) != nil:
			return reply, fmt.Errorf("%s, which calls the ECS API, gave no reply", path)
		}
		return reply, nil
	}
}

// cappedOutput fails once it is past maxECSOutput, which closes the program's pipe.
type cappedOutput []byte

func (o *cappedOutput) Write(p []byte) (int, error) {
	if *o = append(*o, p...); len(*o) > maxECSOutput {
		return 0, io.ErrShortBuffer
	}
	return len(p), nil
}

var errForbidden = errors.New("allow that and restart the agent, or set --ecs-api=off")

func (call ECSCall) send(ctx context.Context, caller ecsCaller) (reply, error) {
	ctx, cancel := context.WithTimeout(ctx, ecsTimeout)
	defer cancel()
	sent := time.Now()
	r, err := caller(ctx, call)
	switch r.Failure, r.Code = brief(r.Failure), brief(r.Code); {
	case err != nil:
	case r.Failure != "":
		err = fmt.Errorf("the ECS API at %s did not answer: %s", call.Host, r.Failure)
	case r.Status == http.StatusForbidden && strings.HasPrefix(r.Code, "Forbidden"):
		err = fmt.Errorf("the node's RAM role may not call ecs:%s (%s): %w", call.Action, r.Code, errForbidden)
	case r.Code == "InvalidTimeStamp.Expired":
		// The SDK signs with the machine's time, and takes no other.
		err = fmt.Errorf("the ECS API refused %s, as the time that it was signed with is too far off (%s): set the node's clock", call.Action, r.Code)
	case r.Status != http.StatusOK:
		err = fmt.Errorf("the ECS API answered %s to %s", strings.TrimSpace(fmt.Sprint(r.Status, " ", r.Code)), call.Action)
	}
	return reply{date: r.Date, body: r.Body, sent: sent, received: time.Now()}, err
}
