package service

import (
	"context"
	"crypto/subtle"
	"encoding/xml"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"feedweir/store"
	"feedweir/store/events/changelog"
	"feedweir/store/feeds"
	"feedweir/web/internal/words"
)

// OfferStatusURL gives no address while a full disk keeps one from being made.
func (s *EventService) OfferStatusURL(ctx context.Context) (string, error) {
	address, err := s.StatusURL(ctx)
	if errors.Is(err, store.ErrDiskFull) {
		return "", nil
	}
	return address, err
}

const (
	// StatusPath is followed by a token.
	StatusPath    = "/status/"
	statusEntries = 1000
)

// StatusURL returns the address of the Atom feed of the turns in feeds' health.
func (s *EventService) StatusURL(ctx context.Context) (string, error) {
	token, err := s.store.Events.StatusToken(ctx)
	return s.Base(ctx) + StatusPath + token, err
}

type atomFeed struct {
	XMLName xml.Name    `xml:"http://www.w3.org/2005/Atom feed"`
	ID      string      `xml:"id"`
	Title   string      `xml:"title"`
	Updated time.Time   `xml:"updated"`
	Author  string      `xml:"author>name"`
	Links   []atomLink  `xml:"link"`
	Entries []atomEntry `xml:"entry"`
}

type atomLink struct {
	Rel  string `xml:"rel,attr"`
	Href string `xml:"href,attr"`
}

type atomEntry struct {
	ID       string    `xml:"id"`
	Title    string    `xml:"title"`
	Updated  time.Time `xml:"updated"`
	Link     atomLink  `xml:"link"`
	Category struct {
		Term changelog.EventType `xml:"term,attr"`
	} `xml:"category"`
	Content string `xml:"content"`
}

// StatusFeed returns the Atom document, if given its token.
func (s *EventService) StatusFeed(ctx context.Context, given string) ([]byte, error) {
	token, err := s.store.Events.StatusToken(ctx)
	if err != nil {
		return nil, err
	} else if subtle.ConstantTimeCompare([]byte(token), []byte(given)) != 1 {
		return nil, &Problem{Status: http.StatusNotFound, Detail: "there is nothing at this address"}
	}
	alerts, err := s.store.Events.Alerts(ctx, statusEntries)
	if err != nil {
		return nil, err
	}
	base := s.Base(ctx)
	feed := atomFeed{
		ID: "urn:feedweir:status:" + feeds.Digest(token), Title: "feedweir: the health of your feeds", Updated: time.Unix(0, 0).UTC(),
		Author: "feedweir", Links: []atomLink{{"self", base + StatusPath + token}, {"alternate", base + "/admin/"}},
	}
	for _, alert := range alerts {
		_, turn, _ := strings.Cut(string(alert.Type), ".")
		entry := atomEntry{
			ID: "urn:feedweir:alert:" + alert.ID, Title: strings.TrimSuffix(words.Sentence(turn), ".") + ": " + alert.Title, Updated: alert.At.Truncate(time.Second),
			// Some readers take entries with one link for one entry.
			Link: atomLink{"alternate", base + "/admin/feeds?q=" + alert.Feed + "#" + alert.ID}, Content: alert.Message + "\n\n" + alert.URL,
		}
		entry.Category.Term = alert.Type
		feed.Entries = append(feed.Entries, entry)
		feed.Updated = alerts[0].At.Truncate(time.Second)
	}
	body, err := xml.MarshalIndent(feed, "", " ")
	if err != nil {
		return nil, fmt.Errorf("encode the status feed: %w", err)
	}
	return append([]byte(xml.Header), body...), nil
}
