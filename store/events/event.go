// Package events tells programs and people what the change log holds. It picks
// the events that a reader may see and wants, gives them their entries, and
// keeps secrets out of them. It also logs the turns in a feed's health.
package events

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"time"

	"feedweir/store/document"
	"feedweir/store/events/changelog"
	"feedweir/store/feeds"
)

// An Event is one thing that happened, as it may be told to others.
type Event struct {
	ID   changelog.Cursor
	Type changelog.EventType
	At   time.Time
	// Source, Title and Link put it in a few words, which are mostly the publisher's.
	Source, Title, Link string
	// JSON is the whole of it, on one line. Nobody may change it.
	JSON []byte

	source *source
}

type envelope struct {
	ID        string              `json:"id"`
	Type      changelog.EventType `json:"type"`
	Timestamp time.Time           `json:"timestamp"`
	Data      data                `json:"data"`
}

type data struct {
	Feed   feedFacts         `json:"feed"`
	Entry  *document.Item    `json:"entry,omitempty"`
	Health *changelog.Health `json:"health,omitempty"`
}

type feedFacts struct {
	ID      string     `json:"id"`
	Title   string     `json:"title"`
	URL     string     `json:"url,omitempty"`
	SiteURL string     `json:"site_url,omitempty"`
	Folders [][]string `json:"folders,omitempty"`
}

// A source is what events need of their feed.
type source struct {
	feedFacts
	private bool
	repeats string // the feed that it was merged into
	secrets secrets
}

func newSource(feed *feeds.Feed) *source {
	hidden := secretsOf(feed)
	site := cmp.Or(feed.Settings.SiteURL, feed.Edition.SiteURL)
	facts := feedFacts{feed.ID, hidden.from(feed.Title()), hidden.fromAddress(feed.URL), hidden.from(site), feed.Settings.Folders}
	return &source{facts, feed.Settings.Request.Private(), "", hidden}
}

// tell makes an event of what was logged. Item is its entry, if it is about one that is still stored.
func (f *Found) tell(item document.Item) (Event, error) {
	event := Event{ID: f.Next, Type: f.Type, At: f.At, Source: f.source.Title, source: f.source}
	content := data{Feed: f.source.feedFacts, Health: f.Health}
	if f.Health != nil {
		event.Title, event.Link = f.Health.Message, f.source.SiteURL
	} else {
		item.ID = cmp.Or(item.ID, hex.EncodeToString(f.Entry[:]))
		f.source.secrets.fromItem(&item)
		content.Entry, event.Title, event.Link = &item, headline(&item), cmp.Or(item.URL, item.ExternalURL)
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(envelope{f.Next.String(), f.Type, f.At, content}); err != nil {
		return Event{}, fmt.Errorf("encode an event: %w", err)
	}
	event.JSON = bytes.TrimSuffix(text.Bytes(), []byte("\n"))
	return event, nil
}

// headline falls back on the first words, as a microblog's post has no title.
func headline(item *document.Item) string {
	if item.Title != "" {
		return item.Title
	}
	return fmt.Sprintf("%.300s", item.Text())
}

// Sample returns an event with which to test a receiver. It is not in the log.
func Sample(now time.Time) (Event, error) {
	found := Found{At: now, source: &source{feedFacts: feedFacts{ID: "test", Title: "feedweir"}}}
	found.Type = changelog.WebhookTest
	return found.tell(document.Item{ID: "test", Title: "This is a test", ContentHTML: "<p>The webhook works.</p>", Published: now})
}
