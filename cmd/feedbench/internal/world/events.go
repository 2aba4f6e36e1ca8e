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
		Feed  struct{ ID string }
		Entry struct{ ID, URL string }
	}
}

// A Listener is a program whose key only lets it read events.
type Listener struct{ api Operator }

// Listener makes such a key.
func (o Operator) Listener(ctx context.Context) (Listener, error) {
	var made struct{ Key string }
	err := o.Call(ctx, 0, http.MethodPost, "/keys", struct {
		Name   string   `json:"name"`
		Scopes []string `json:"scopes"`
	}{"feedbench", []string{"events"}}, &made)
	return Listener{Operator{o.cluster, made.Key}}, err
}

// A Page is some events, and the cursor after them.
type Page struct {
	Events []Event
	Next   string
}

// Page reads up to limit events after a cursor, or after "now".
func (l Listener) Page(ctx context.Context, node int, after string, limit int) (page Page, err error) {
	query := url.Values{"after": {after}, "limit": {strconv.Itoa(limit)}}
	err = l.api.Call(ctx, node, http.MethodGet, "/events?"+query.Encode(), nil, &page)
	return page, err
}

// A Stream is a connection that gets server-sent events.
type Stream struct {
	// LastID resumes it.
	LastID string

	body  io.Closer
	lines *bufio.Reader
}

// Stream connects as EventSource does when it resumes.
func (l Listener) Stream(ctx context.Context, node int, lastID string) (*Stream, error) {
	daemon := l.api.cluster.Node(node)
	response, err := daemon.Open(ctx, http.MethodGet, daemon.URL("/api/v1/events"), nil,
		"Authorization", "Bearer "+l.api.token, "Accept", "text/event-stream", "Last-Event-ID", lastID)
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
	id, data := s.LastID, []byte(nil)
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
			if s.LastID = id; data != nil {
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
