package web

import (
	"bytes"
	"crypto/subtle"
	"encoding/xml"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/gorilla/mux"

	"feedweir/store/events/changelog"
	"feedweir/store/feeds"
)

const statusEntries = 1000

// statusFeed returns the address of the Atom feed of the turns in feeds' health.
func (s *Server) statusFeed(r *http.Request) (string, error) {
	token, err := s.store.Events.StatusToken(r.Context())
	return s.base(r) + statusPath + token, err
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

func (s *Server) getStatusFeed(w http.ResponseWriter, r *http.Request) error {
	token, err := s.store.Events.StatusToken(r.Context())
	if err != nil {
		return err
	} else if subtle.ConstantTimeCompare([]byte(token), []byte(mux.Vars(r)["token"])) != 1 {
		return &problem{http.StatusNotFound, "there is nothing at this address"}
	}
	alerts, err := s.store.Events.Alerts(r.Context(), statusEntries)
	if err != nil {
		return err
	}
	base := s.base(r)
	feed := atomFeed{
		ID: "urn:feedweir:status:" + feeds.Digest(token), Title: "feedweir: the health of your feeds", Updated: time.Unix(0, 0).UTC(),
		Author: "feedweir", Links: []atomLink{{"self", base + statusPath + token}, {"alternate", base + "/admin/"}},
	}
	for _, alert := range alerts {
		_, turn, _ := strings.Cut(string(alert.Type), ".")
		entry := atomEntry{
			ID: "urn:feedweir:alert:" + alert.ID, Title: strings.TrimSuffix(sentence(turn), ".") + ": " + alert.Title, Updated: alert.At.Truncate(time.Second),
			// Some readers take entries with one link for one entry.
			Link: atomLink{"alternate", base + "/admin/feeds?q=" + alert.Feed + "#" + alert.ID}, Content: alert.Message + "\n\n" + alert.URL,
		}
		entry.Category.Term = alert.Type
		feed.Entries, feed.Updated = append(feed.Entries, entry), alerts[0].At.Truncate(time.Second)
	}
	body, err := xml.MarshalIndent(feed, "", " ")
	if err != nil {
		return fmt.Errorf("encode the status feed: %w", err)
	}
	w.Header().Set("Content-Type", "application/atom+xml; charset=utf-8")
	w.Header().Set("Cache-Control", "private, no-cache")
	w.Header().Set("ETag", `"`+fingerprint(body)+`"`)
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(append([]byte(xml.Header), body...)))
	return nil
}
