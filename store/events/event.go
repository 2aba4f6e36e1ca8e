// Package events tells programs and people what the change log holds. It picks
// the events that a reader may see and wants, and gives them their entries.
// It also logs the turns in a feed's health.
package events

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"feedweir/store/access"
	"feedweir/store/document"
	"feedweir/store/events/changelog"
	"feedweir/store/feeds"
)

// An Event is one thing that happened, as it may be told to others.
type Event struct {
	ID   changelog.Cursor
	Type changelog.EventType
	At   time.Time
	// Source, Title and Link put it in a few words, which are fit for a chat and mostly the publisher's.
	Source, Title, Link string
	// JSON is its Envelope, on one line. Nobody may change it.
	JSON []byte

	// With these it can be told to another viewer without encoding its entry again.
	found *Found
	entry []byte
}

// An Envelope is an event as programs get it.
type Envelope struct {
	ID        string              `json:"id"`
	Type      changelog.EventType `json:"type"`
	Timestamp time.Time           `json:"timestamp"`
	Data      Data                `json:"data"`
}

// Data is what an event is about: a feed, and its health or one of its entries.
type Data struct {
	Feed FeedFacts `json:"feed"`
	// Follow is the key's name for the feed. If it has several, this is the first, and Follows has all.
	Follow  string   `json:"follow,omitempty"`
	Follows []string `json:"follows,omitempty"`
	// Source is the feed that a view's entry came from.
	Source *SourceFacts      `json:"source,omitempty"`
	Health *changelog.Health `json:"health,omitempty"`
	Entry  *document.Item    `json:"entry,omitempty"`
}

// FeedFacts describe an event's feed or view. For a key, ID is its own address.
type FeedFacts struct {
	ID      string     `json:"id"`
	Title   string     `json:"title"`
	URL     string     `json:"url,omitempty"`
	SiteURL string     `json:"site_url,omitempty"`
	Folders [][]string `json:"folders,omitempty"`
}

// SourceFacts describe a view's source. A key that cannot read it is told only its title.
type SourceFacts struct {
	ID      string `json:"id,omitempty"`
	Title   string `json:"title"`
	SiteURL string `json:"site_url,omitempty"`
}

// tell makes an event of what was logged. Item is its entry, if it is about one.
func (v *viewer) tell(found *Found, item document.Item) (Event, error) {
	event := Event{ID: found.Next, Type: found.Type, At: found.At, found: found}
	if found.Health != nil {
		event.Title = feeds.HostsOnly(found.Health.Message)
		event.Link = feeds.OriginOf(found.source.feed.Edition.SiteURL)
		return v.retell(event)
	}
	item = item.WithText()
	event.Title = headline(&item)
	event.Link = cmp.Or(item.URL, item.ExternalURL)
	entry, err := encode(&item)
	if err != nil {
		return Event{}, err
	}
	event.entry = entry
	return v.retell(event)
}

// retell gives an event the parts that differ from one viewer to another.
func (v *viewer) retell(event Event) (Event, error) {
	data := v.dataOf(event.found)
	event.Source = event.found.source.feed.ShownTitle()
	if v.key != nil {
		event.Source = data.Feed.Title
	}
	text, err := encode(Envelope{event.ID.String(), event.Type, event.At, data})
	if err != nil {
		return Event{}, err
	}
	if size := len(event.entry); size > 0 {
		const end = "}}"
		text = slices.Concat(text[:len(text)-len(end)], []byte(`,"entry":`), event.entry, []byte(end))
		event.entry = text[len(text)-len(end)-size : len(text)-len(end)]
	}
	event.JSON = text
	return event, nil
}

func (v *viewer) dataOf(found *Found) Data {
	grant := v.grantFor(found)
	data := Data{Feed: v.factsOf(found.source.feed, grant)}
	switch {
	case found.Follow != "":
		data.Follow = found.Follow
	case grant != nil && len(grant.Follows) > 0:
		data.Follow = grant.Follows[0]
		if len(grant.Follows) > 1 {
			data.Follows = grant.Follows
		}
	}
	if found.origin != nil {
		data.Source = v.sourceFactsOf(found.origin)
	}
	if found.Health != nil {
		health := *found.Health
		health.Message = feeds.HostsOnly(health.Message)
		if v.key != nil {
			health.From = feeds.OriginOf(health.From)
			health.To = feeds.OriginOf(health.To)
		}
		data.Health = &health
	}
	return data
}

// factsOf tells a key no URL of a feed but the one that it supplied, and nothing that the operator chose unless it was given the feed.
func (v *viewer) factsOf(feed *feeds.Feed, grant *access.Grant) FeedFacts {
	if v.key == nil {
		return FeedFacts{feed.ID, feed.Title(), feed.URL, cmp.Or(feed.Settings.SiteURL, feed.Edition.SiteURL), feed.Settings.Folders}
	}
	facts := FeedFacts{Title: cmp.Or(feeds.HostsOnly(feed.Edition.Title), feed.Host()), SiteURL: feed.Edition.SiteURL, Folders: v.foldersOf(feed)}
	if v.key.Given(feed) {
		facts.Title = feed.ShownTitle()
	}
	if grant != nil {
		facts.ID = access.Address(v.key, grant.GrantID)
		facts.URL = grant.URL
	} else {
		facts.ID = access.Address(v.key, feed.GrantID())
		facts.URL = feeds.OriginOf(feed.URL)
	}
	return facts
}

func (v *viewer) sourceFactsOf(origin *source) *SourceFacts {
	var grant *access.Grant
	if v.key != nil && origin.own[v.key.ID].InForce(v.key) {
		grant = origin.own[v.key.ID]
	}
	source := &SourceFacts{Title: origin.feed.ShownTitle()}
	if v.key == nil || grant != nil || v.key.Given(origin.feed) {
		facts := v.factsOf(origin.feed, grant)
		source.ID = facts.ID
		source.SiteURL = facts.SiteURL
	}
	return source
}

func encode[T any](value T) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return nil, fmt.Errorf("encode an event: %w", err)
	}
	return bytes.TrimSuffix(text.Bytes(), []byte("\n")), nil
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
	found := Found{At: now, source: &source{feed: &feeds.Feed{ID: "test", Settings: feeds.Settings{Title: "feedweir"}}}}
	found.Type = changelog.WebhookTest
	return new(viewer).tell(&found, document.Item{ID: "test", Title: "This is a test", ContentHTML: "<p>The webhook works.</p>", Published: now})
}
