package e2e

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"
)

// A toldEvent is what the tests read of an event.
type toldEvent struct {
	ID, Type string
	Data     struct {
		Feed   struct{ ID, Title, URL string }
		Entry  struct{ ID, Title, URL string }
		Health struct{ Message, To string }
	}
}

type toldPage struct {
	Events []toldEvent
	Next   string
	More   bool
}

func decoded[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in %.300s", err, text)
	}
	return value
}

// operate calls the API with the admin password.
func (n *node) operate(method, path, body string) reply {
	n.t.Helper()
	return send(n.t, method, n.url+"/api/v1"+path, body, "Authorization", "Bearer "+adminPassword)
}

func (n *node) events(query string) toldPage {
	n.t.Helper()
	return decoded[toldPage](n.t, n.operate(http.MethodGet, "/events?"+query, "").want(n.t, http.StatusOK).body)
}

const eventsKey = `{"name": "a program", "scopes": ["events"], "all_feeds": true}`

func (n *node) makeEventsKey() (id, secret string) {
	n.t.Helper()
	key := decoded[struct{ ID, Key string }](n.t, n.operate(http.MethodPost, "/keys", eventsKey).want(n.t, http.StatusCreated).body)
	return key.ID, key.Key
}

// An eventStream is an open stream of server-sent events.
type eventStream struct {
	t      *testing.T
	lines  *bufio.Reader
	lastID string
}

func openStream(t *testing.T, transport http.RoundTripper, address, lastID string) *eventStream {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, address, nil)
	must(t, err)
	request.Header = http.Header{"Accept": {"text/event-stream"}, "Last-Event-Id": {lastID}}
	response, err := (&http.Client{Transport: transport, Timeout: patience}).Do(request)
	must(t, err)
	t.Cleanup(func() { response.Body.Close() })
	if kind := response.Header.Get("Content-Type"); response.StatusCode != http.StatusOK || kind != "text/event-stream" {
		t.Fatalf("the stream is %s, with status %d", kind, response.StatusCode)
	}
	return &eventStream{t, bufio.NewReader(response.Body), lastID}
}

// wantEntries reads the next events, which must be about these entries.
func (s *eventStream) wantEntries(entries ...int) {
	s.t.Helper()
	for len(entries) > 0 {
		line, err := s.lines.ReadString('\n')
		must(s.t, err)
		if id, ok := strings.CutPrefix(line, "id: "); ok {
			s.lastID = strings.TrimSpace(id)
		} else if data, ok := strings.CutPrefix(line, "data: "); ok {
			if event := decoded[toldEvent](s.t, data); event.Data.Entry.ID != entryID(entries[0]) || event.ID != s.lastID {
				s.t.Fatalf("after the id %s came %s, want entry %d", s.lastID, data, entries[0])
			}
			entries = entries[1:]
		}
	}
}

// wantEnd reads the rest, which must hold no event.
func (s *eventStream) wantEnd() {
	s.t.Helper()
	if rest, err := io.ReadAll(s.lines); err != nil || strings.Contains(string(rest), "data:") {
		s.t.Fatalf("the stream ended with %q, %v", rest, err)
	}
}
