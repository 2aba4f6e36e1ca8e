package model

import (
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
	// Retired is set by the store, and never sent. It stands in for credentials
	// that were removed, because what they fetched must stay private.
	Retired string `cbor:"retired,omitempty"`
}

// A Header is one extra request header.
type Header struct {
	Name  string `cbor:"name"`
	Value string `cbor:"value"`
}

// Private reports whether the request carries credentials. Any extra header
// counts, as that is where API keys go.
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
		all = append(all, "header", h.Name, h.Value)
	}
	if r.Retired != "" {
		all = append(all, "retired", r.Retired)
	}
	return all
}
