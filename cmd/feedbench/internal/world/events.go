package world

import (
	"bufio"
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"feedweir/cmd/feedbench/internal/rig"
)

// An Event is what the benchmarks read of one.
type Event struct {
	ID, Type string
	Data     struct {
		Feed struct {
			ID   string // a key has its own
			Host Host   `json:"url"`
		}
		Entry struct{ ID, URL string }
	}
}

// A Host is the part of a feed's URL that a key and the operator are told alike.
type Host string

// UnmarshalText takes a URL.
func (h *Host) UnmarshalText(text []byte) error {
	parsed, err := url.Parse(string(text))
	if err == nil {
		*h = Host(parsed.Host)
	}
	return err
}

// Same reports whether two readers were told of the same thing under the same id.
func (e Event) Same(other Event) bool {
	other.Data.Feed.ID = e.Data.Feed.ID
	return e == other
}

// A Key is a program that has one, and no password.
type Key struct{ api Operator }

type keySettings struct {
	Name     string   `json:"name"`
	Scopes   []string `json:"scopes"`
	AllFeeds bool     `json:"all_feeds,omitempty"`
}

// Listener makes a key that reads the events of all feeds.
func (o Operator) Listener(ctx context.Context) (Key, error) {
	return o.newKey(ctx, keySettings{Name: "listener", Scopes: []string{"events"}, AllFeeds: true})
}

// Follower makes a key that follows feeds, and reads their events.
func (o Operator) Follower(ctx context.Context) (Key, error) {
	return o.newKey(ctx, keySettings{Name: "follower", Scopes: []string{"follow", "events"}})
}

// ReaderKey makes a key for a feed reader, and returns its secret.
func (o Operator) ReaderKey(ctx context.Context) (string, error) {
	key, err := o.newKey(ctx, keySettings{Name: "reader", Scopes: []string{"read"}})
	return key.api.token, err
}

// AsKey lets the operator read events as a program does.
func (o Operator) AsKey() Key { return Key{o} }

func (o Operator) newKey(ctx context.Context, settings keySettings) (Key, error) {
	var made struct{ Key string }
	err := o.Call(ctx, 0, http.MethodPost, "/keys", settings, &made)
	return Key{Operator{o.cluster, made.Key}}, err
}

// Follow returns the key's own address for a feed.
func (k Key) Follow(ctx context.Context, name, feedURL string) (string, error) {
	var follow struct {
		ProxyURL string `json:"proxy_url"`
	}
	err := k.api.Call(ctx, 0, http.MethodPut, "/follows/"+name, NewFeed{URL: feedURL}, &follow)
	return follow.ProxyURL, err
}

// A Page is some events, and the cursor after them.
type Page struct {
	Events []Event
	Next   string
	More   bool
}

// Page reads up to limit events after a cursor, or after "now".
func (k Key) Page(ctx context.Context, node int, after string, limit int) (page Page, err error) {
	query := url.Values{"after": {after}, "limit": {strconv.Itoa(limit)}}
	err = k.api.Call(ctx, node, http.MethodGet, "/events?"+query.Encode(), nil, &page)
	return page, err
}

// Read reads so many events after a cursor, in pages of up to limit.
func (k Key) Read(ctx context.Context, after string, limit, events int) error {
	for got := 0; got < events; {
		page, err := k.Page(ctx, 0, after, limit)
		if err != nil {
			return err
		}
		got += len(page.Events)
		after = page.Next
		if got < events && !page.More {
			return fmt.Errorf("the log ends after %d of %d events", got, events)
		}
	}
	return nil
}

// A Stream is a connection that gets server-sent events.
type Stream struct {
	// LastID resumes it.
	LastID string

	body  io.Closer
	lines *bufio.Reader
}

// Stream connects as EventSource does when it resumes.
func (k Key) Stream(ctx context.Context, node int, lastID string) (*Stream, error) {
	daemon := k.api.cluster.Node(node)
	response, err := daemon.Open(ctx, http.MethodGet, daemon.URL("/api/v1/events"), nil,
		"Authorization", "Bearer "+k.api.token, "Accept", "text/event-stream", "Last-Event-ID", lastID)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		defer response.Body.Close()
		cause, _ := io.ReadAll(response.Body) // the status is the news
		return nil, Refusal{rig.Reply{Status: response.StatusCode, Body: cause}}
	}
	return &Stream{lastID, response.Body, bufio.NewReader(response.Body)}, nil
}

// Close hangs up.
func (s *Stream) Close() { s.body.Close() }

// Next waits for a whole event. One that is cut off moves LastID no further.
func (s *Stream) Next() (event Event, _ error) {
	id := s.LastID
	data := []byte(nil)
	for {
		line, err := s.lines.ReadBytes('\n')
		if err != nil {
			return event, err
		}
		line = bytes.TrimRight(line, "\r\n")
		field, value, _ := bytes.Cut(line, []byte(":"))
		switch {
		case string(field) == "id":
			id = strings.TrimPrefix(string(value), " ")
		case string(field) == "data":
			data = append(data, value...)
		case len(line) == 0:
			s.LastID = id
			if data != nil {
				return event, json.Unmarshal(data, &event)
			}
		}
	}
}

// AddWebhook starts a receiver, and has every event sent to it. Received gets each
// delivery's webhook-id and event, or what is wrong with it, before that is answered.
func (o Operator) AddWebhook(ctx context.Context, r *rig.Rig, received func(id string, event Event, err error)) error {
	var secret atomic.Pointer[string]
	site, err := r.Serve(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, err := io.ReadAll(request.Body)
		if err != nil || secret.Load() == nil {
			http.Error(w, "cut off, or too early", http.StatusBadRequest)
			return
		}
		var event Event
		err = errors.Join(json.Unmarshal(body, &event), checkSignature(*secret.Load(), request.Header, body))
		received(request.Header.Get("Webhook-Id"), event, err)
	}))
	if err != nil {
		return err
	}
	var made struct{ Secret string }
	err = o.Call(ctx, 0, http.MethodPost, "/webhooks", struct {
		URL string `json:"url"`
	}{"http://" + site.Address(0) + "/"}, &made)
	secret.Store(&made.Secret)
	return err
}

// checkSignature follows Standard Webhooks.
func checkSignature(secret string, header http.Header, body []byte) error {
	key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(secret, "whsec_"))
	mac := hmac.New(sha256.New, key)
	fmt.Fprintf(mac, "%s.%s.%s", header.Get("Webhook-Id"), header.Get("Webhook-Timestamp"), body)
	if err != nil || !slices.Contains(strings.Fields(header.Get("Webhook-Signature")), "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil))) {
		return errors.New("its signature is wrong")
	}
	return nil
}
