package websub

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

const (
	// maxReply is more than any challenge, or any words worth showing.
	maxReply = 4 << 10
	// replyGrace is how long a body may follow its status, if only that matters.
	replyGrace = time.Second
)

// A reply is a peer's response, with the start of its body.
type reply struct {
	status int
	header http.Header
	head   []byte
	whole  bool // head is all of the body
}

func (r reply) succeeded() bool { return r.status/100 == 2 }

// statusName gives the standard's words; a peer's own could be anything.
func (r reply) statusName() string {
	return strings.TrimSpace(fmt.Sprintf("%d %s", r.status, http.StatusText(r.status)))
}

// exchange makes one request to a hub, a subscriber or a webhook. Its errors quote no URL.
func (c *courier) exchange(ctx context.Context, method, address string, header http.Header, body []byte) (reply, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return reply{}, errors.New("its address is not a URL")
	}
	request.Header = header
	response, err := c.client.Do(request)
	if errors.Is(ctx.Err(), context.DeadlineExceeded) && err != nil {
		return reply{}, errors.New("it did not answer in time")
	} else if err != nil {
		return reply{}, err
	}
	defer response.Body.Close()
	if method == http.MethodPost {
		defer time.AfterFunc(replyGrace, cancel).Stop()
	}
	head, err := io.ReadAll(io.LimitReader(response.Body, maxReply))
	return reply{response.StatusCode, response.Header, head, err == nil && len(head) < maxReply}, nil
}
