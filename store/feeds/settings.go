package feeds

import (
	"slices"
	"strings"
	"time"
)

// Settings are what the operator chose for a feed. Zero values mean the defaults.
type Settings struct {
	Title   string `cbor:"title,omitempty"`
	SiteURL string `cbor:"site,omitempty"`
	// Folders lists each place where the feed is filed, as a path of names.
	Folders     [][]string    `cbor:"folders,omitempty"`
	Strategy    string        `cbor:"strategy,omitempty"`
	Urgent      bool          `cbor:"urgent,omitempty"`
	MinInterval time.Duration `cbor:"min,omitempty"`
	MaxInterval time.Duration `cbor:"max,omitempty"`
	Paused      bool          `cbor:"paused,omitempty"`
	// Private keeps the feed from keys, and from views and webhooks that do not name it.
	// Credentials turn it on, and it cannot be turned off while there are any. Read it with Feed.Private.
	Private bool `cbor:"private,omitempty"`
	// RedirectTo is where readers are sent instead: by 301, or by 307 while RedirectTemporary is set.
	RedirectTo        string `cbor:"redirect_to,omitempty"`
	RedirectTemporary bool   `cbor:"redirect_temporary,omitempty"`
	// Retention overrides --retention if it is set. Zero keeps no history.
	Retention *time.Duration `cbor:"retention,omitempty"`
	// FullText has each new entry's link fetched for its article. Selector, if set, is the CSS selector of that.
	FullText bool   `cbor:"full_text,omitempty"`
	Selector string `cbor:"selector,omitempty"`
	// Charset overrides the label that the feed gives its text.
	Charset string  `cbor:"charset,omitempty"`
	Request Request `cbor:"request,omitzero"`
}

// A Request holds what a private or difficult feed needs beyond its address.
type Request struct {
	Username  string   `cbor:"username,omitempty"`
	Password  string   `cbor:"password,omitempty"`
	Bearer    string   `cbor:"bearer,omitempty"`
	Cookie    string   `cbor:"cookie,omitempty"`
	Headers   []Header `cbor:"headers,omitempty"`
	UserAgent string   `cbor:"user_agent,omitempty"`
	HTTP1     bool     `cbor:"http1,omitempty"`
	Proxy     string   `cbor:"proxy,omitempty"` // an http, https or socks5 URL
	// Certificate is the fingerprint of a certificate to trust, whoever signed it; see ParseFingerprint.
	Certificate string `cbor:"certificate,omitempty"`
	// PlainHeaders is set by the store, and lets Header.Plain ones leave the feed public.
	// Format version 1 made a feed private over any header, and such a feed stays so.
	PlainHeaders bool `cbor:"plain_headers,omitempty"`
	// Retired is set by the store, and never sent. It stands in for credentials
	// that were removed, because what they fetched stays private until the operator says otherwise.
	Retired string `cbor:"retired,omitempty"`
}

// A Header is one extra request header.
type Header struct {
	Name  string `cbor:"name"`
	Value string `cbor:"value"`
}

// Plain reports whether the header is one of those that browsers send to
// everybody. Any other may be an API key.
func (h Header) Plain() bool {
	switch name := strings.ToLower(h.Name); name {
	case "accept", "accept-charset", "accept-language", "cache-control", "pragma", "priority",
		"dnt", "sec-gpc", "from", "origin", "upgrade-insecure-requests", "x-requested-with":
		return true
	case "referer":
		return !strings.ContainsAny(h.Value, "?@")
	default:
		return strings.HasPrefix(name, "sec-fetch-") || strings.HasPrefix(name, "sec-ch-")
	}
}

// Anonymous returns the request without what only the feed's own host may see.
func (r Request) Anonymous() Request {
	plain := slices.DeleteFunc(slices.Clone(r.Headers), func(h Header) bool { return !h.Plain() })
	return Request{Headers: plain, PlainHeaders: true, UserAgent: r.UserAgent, HTTP1: r.HTTP1, Proxy: r.Proxy, Certificate: r.Certificate}
}

// Private reports whether the request carries credentials.
func (r Request) Private() bool { return len(r.credentials()) > 0 }

// Identity is equal for requests with equal credentials. It is as secret as they are.
func (r Request) Identity() string { return strings.Join(r.credentials(), "\x00") }

// credentials lists the secrets in a form that is equal for equal requests.
func (r Request) credentials() []string {
	var all []string
	if r.Username != "" || r.Password != "" {
		all = append(all, "basic", r.Username, r.Password)
	}
	if r.Bearer != "" {
		all = append(all, "bearer", r.Bearer)
	}
	if r.Cookie != "" {
		all = append(all, "cookie", r.Cookie)
	}
	for _, h := range r.Headers {
		if !r.PlainHeaders || !h.Plain() {
			all = append(all, "header", h.Name, h.Value)
		}
	}
	if r.Retired != "" {
		all = append(all, "retired", r.Retired)
	}
	return all
}
