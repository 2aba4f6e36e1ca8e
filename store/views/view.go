// Package views makes feeds out of other feeds.
//
// A view's history is its sources' history under its definition, and is worked
// out when it is asked for. Stored are only its window and which entries it has
// served, as references in package history, so all that works for a feed works
// for a view. The follower reads the change log, and builds the views that it concerns.
package views

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"feedweir/store/db"
	"feedweir/store/events/changelog"
	"feedweir/store/feeds"
	"feedweir/store/internal/engine"
	"feedweir/store/views/query"
)

const definitions = db.Table[definition](engine.Views)

// The limits of a view.
const (
	MaxSources   = 5000 // when it is saved; its folders may grow past that
	MaxLimit     = 10_000
	DefaultLimit = 500 // of a view that merges

	maxFolders = 100
	maxName    = 200 // characters
)

// A View says which entries make a feed.
type View struct {
	ID   string `cbor:"id"`
	Name string `cbor:"name"`
	// The sources are Feeds, the feeds in and under Folders, and with AllFeeds all.
	// A private feed is one only if Feeds names it.
	AllFeeds bool       `cbor:"all_feeds,omitempty"`
	Feeds    []string   `cbor:"feeds,omitempty"`
	Folders  [][]string `cbor:"folders,omitempty"`
	Query    string     `cbor:"query,omitempty"`
	Dedupe   bool       `cbor:"dedupe,omitempty"`
	// Limit bounds the entries in the document. With zero, a view of one feed has
	// all that match, and any other DefaultLimit.
	Limit int `cbor:"limit,omitempty"`
}

type definition struct {
	View
	// Refills counts the times that the operator asked for older entries too.
	Refills int `cbor:"refills,omitempty"`
	// Edits counts the times that it was changed.
	Edits int `cbor:"edits,omitempty"`
	// After is where in the log it took effect. What came before is never judged by it as news.
	After changelog.Cursor `cbor:"after,omitzero"`
}

// An Error says which field of a view is wrong, and why.
type Error struct{ Field, Cause string }

func (e *Error) Error() string { return e.Field + ": " + e.Cause }

// merges is false for a view that only filters one feed, and so is served in that feed's own document.
func (v *View) merges() bool { return len(v.Feeds) != 1 || len(v.Folders) > 0 || v.AllFeeds }

// covers reports whether a feed is a source without being named.
func (v *View) covers(feed *feeds.Feed) bool {
	if feed.IsMerged() || feed.Private() {
		return false
	}
	return (v.AllFeeds && feed.InAllFeeds()) || feeds.FiledUnder(feed.Settings.Folders, v.Folders)
}

// tidy drops repeats and stray spaces, and checks all that needs no store.
func (v *View) tidy() error {
	v.Name = strings.TrimSpace(v.Name)
	v.Query = strings.TrimRightFunc(v.Query, unicode.IsSpace)
	switch {
	case utf8.RuneCountInString(v.Name) > maxName:
		return &Error{"name", fmt.Sprintf("it may have %d characters at most", maxName)}
	case !utf8.ValidString(v.Name) || strings.ContainsFunc(v.Name, unicode.IsControl):
		return &Error{"name", "it must be one line of text"}
	case len(v.Feeds)+len(v.Folders) == 0 && !v.AllFeeds:
		return &Error{"feeds", "a view needs a feed or a folder"}
	case len(v.Feeds) > MaxSources:
		return errSources("feeds")
	case len(v.Folders) > maxFolders:
		return &Error{"folders", fmt.Sprintf("a view may have %d at most", maxFolders)}
	case slices.ContainsFunc(v.Folders, func(folder []string) bool { return len(folder) == 0 || slices.Contains(folder, "") }):
		return &Error{"folders", "one of them has no name"}
	case v.Limit < 0 || v.Limit > MaxLimit:
		return &Error{"limit", fmt.Sprintf("it must be from 1 to %d, or left out", MaxLimit)}
	}
	seen := make(map[string]bool, len(v.Feeds))
	v.Feeds = slices.DeleteFunc(slices.Clone(v.Feeds), func(id string) bool {
		repeated := seen[id]
		seen[id] = true
		return repeated
	})
	v.Folders = feeds.JoinFolders(nil, v.Folders)
	_, err := query.Parse(v.Query)
	return err
}

func errSources(field string) error {
	return &Error{field, fmt.Sprintf("a view may have %d sources at most", MaxSources)}
}
