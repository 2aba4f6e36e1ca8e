// Package upstream is feedweir's one way out: an HTTP client that is polite to
// publishers and cannot be pointed into the operator's network. It makes one
// request and reads its reply; when to ask is the poller's business.
package upstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"time"

	"feedweir/store/feeds"
)

const (
	defaultTimeout = 15 * time.Second
	defaultMaxSize = 64 << 20
	// stallsPerFetch bounds a transfer that trickles and so never stalls.
	stallsPerFetch = 8
)

// Config holds the operator's settings. The zero value works.
type Config struct {
	// AllowNets are exempt from the address guard.
	AllowNets []netip.Prefix
	// MaxSize is the largest body accepted, after decoding. Default 64 MiB.
	MaxSize int64
	// Version and Contact go into the User-Agent.
	Version, Contact string
	// Proxy is an http, https or socks5 URL that carries every request.
	Proxy string
	// Timeout is the longest stall at any step, 15 s by default. A whole
	// fetch may take eight times as long.
	Timeout time.Duration
	// MaxKept is how many connections may be open before none is kept for another request. Default 1024.
	MaxKept int
}

// A Client is safe for concurrent use.
type Client struct {
	guard      guard
	transports *transports
	decoder    decoder
	timeout    time.Duration
	product    string
	contact    string
}

// New checks the settings and returns a client, which must be closed.
func New(config Config) (*Client, error) {
	if config.Timeout < 0 {
		return nil, errors.New("--fetch-timeout must not be negative")
	}
	if config.MaxSize < 0 {
		return nil, errors.New("--max-feed-size must not be negative")
	}
	if !validHeaderValue(config.Version + config.Contact) {
		return nil, errors.New("--contact must be one short line of text")
	}
	if config.Proxy != "" {
		if _, err := parseProxy(config.Proxy); err != nil {
			return nil, fmt.Errorf("--outbound-proxy: %w", err)
		}
	}
	c := &Client{
		guard:   newGuard(config.AllowNets),
		decoder: newDecoder(cmp.Or(config.MaxSize, defaultMaxSize)),
		timeout: cmp.Or(config.Timeout, defaultTimeout),
		product: "feedweir/" + cmp.Or(config.Version, "dev"),
		contact: config.Contact,
	}
	c.transports = newTransports(c.guard, config.Proxy, c.timeout)
	c.transports.maxKept = cmp.Or(config.MaxKept, maxKeptConns)
	return c, nil
}

// Close ends every connection, idle or busy. Later requests fail.
func (c *Client) Close() { c.transports.close() }

// Do sends one guarded request under feedweir's User-Agent and time limits. It
// follows no redirect, keeps no cookie and decodes nothing. Its errors, and
// those of the response's body, are a *feeds.Failure and quote no URL.
//
// It speaks HTTP/1.1 only: HTTP/2 streams share a flow-control window, so one
// callback that stopped reading would hold up its host's others.
func (c *Client) Do(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	if request.Header == nil {
		request.Header = http.Header{}
	}
	request.Header.Set("User-Agent", c.userAgent(0))
	if user := request.URL.User; user != nil && request.Header.Get("Authorization") == "" {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
	}
	exchange := newExchange(request.Context(), c.timeout, time.Now().Add(stallsPerFetch*c.timeout))
	response, failure := exchange.send(c.transports, route{http1: true}, request)
	if failure != nil {
		return nil, failure
	}
	return response, nil
}

// CheckURL gives the guard's verdict on a URL without connecting, as a
// *feeds.Failure. A name may resolve differently later, so every connection is
// checked again.
func (c *Client) CheckURL(ctx context.Context, rawURL string) error {
	target, err := url.Parse(rawURL)
	if err != nil || !isWeb(target) {
		return notWebURL()
	}
	address, err := feeds.ParseAddress(rawURL)
	if err == nil {
		target, err = url.Parse(address.URL)
	}
	if err != nil {
		return notWebURL()
	}
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	if _, err := c.guard.resolve(ctx, target.Hostname()); err != nil {
		return explain(err)
	}
	return nil
}

func isWeb(u *url.URL) bool {
	return (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != ""
}

// userAgent gives the audience in the form that publishers' statistics read,
// which is "1 subscribers" too.
func (c *Client) userAgent(subscribers int) string {
	var notes []string
	if c.contact != "" {
		notes = append(notes, "+"+c.contact)
	}
	if subscribers > 0 {
		notes = append(notes, strconv.Itoa(subscribers)+" subscribers")
	}
	if len(notes) == 0 {
		return c.product
	}
	return c.product + " (" + strings.Join(notes, "; ") + ")"
}
