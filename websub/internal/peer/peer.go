// Package peer makes single requests to hubs, subscribers and webhooks' receivers, and reads their replies.
package peer

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
	"unicode"
)

const (
	// maxReply is more than any challenge, or any words worth showing.
	maxReply = 4 << 10
	// replyGrace is how long a body may follow its status, if only that matters.
	replyGrace = time.Second
	// MaxQuote is how many characters of a peer's own words are shown.
	MaxQuote = 200
)

// A Client reaches peers. In the daemon it is an upstream.Client.
type Client interface {
	// Do follows no redirect. Its errors quote no URL.
	Do(*http.Request) (*http.Response, error)
	// CheckURL refuses an address that Do would.
	CheckURL(ctx context.Context, rawURL string) error
}

// A Reply is a peer's response, with the start of its body.
type Reply struct {
	Status int
	Header http.Header
	Head   []byte
	Whole  bool // Head is all of the body
}

// Succeeded reports whether the status is 2xx.
func (r Reply) Succeeded() bool { return r.Status/100 == 2 }

// StatusName gives the standard's words; a peer's own could be anything.
func (r Reply) StatusName() string {
	return strings.TrimSpace(fmt.Sprintf("%d %s", r.Status, http.StatusText(r.Status)))
}

// Exchange makes one request. Its errors quote no URL.
func Exchange(ctx context.Context, client Client, method, address string, header http.Header, body []byte) (Reply, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return Reply{}, errors.New("its address is not a URL")
	}
	request.Header = header
	response, err := client.Do(request)
	if errors.Is(ctx.Err(), context.DeadlineExceeded) && err != nil {
		return Reply{}, errors.New("it did not answer in time")
	} else if err != nil {
		return Reply{}, err
	}
	defer response.Body.Close()
	if method == http.MethodPost {
		defer time.AfterFunc(replyGrace, cancel).Stop()
	}
	head, err := io.ReadAll(io.LimitReader(response.Body, maxReply))
	return Reply{response.StatusCode, response.Header, head, err == nil && len(head) < maxReply}, nil
}

// Quote ends a sentence with a peer's own words, as one short line without our secrets.
func Quote(sentence, words string, secrets ...string) string {
	var pairs []string
	for _, secret := range secrets {
		if secret != "" {
			pairs = append(pairs, secret, "…")
		}
	}
	words = strings.NewReplacer(pairs...).Replace(strings.ToValidUTF8(words, ""))
	line := []rune(strings.Join(strings.FieldsFunc(words, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), " "))
	switch {
	case len(line) == 0 || line[0] == '<': // a page of markup would tell the operator nothing
		return sentence + "."
	case len(line) > MaxQuote:
		line = append(line[:MaxQuote], '…')
	}
	return sentence + ": “" + string(line) + "”"
}
