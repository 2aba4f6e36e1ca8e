// Package adopt moves a feed reader's subscriptions to feedweir and back, by
// changing their URLs in place, so that read and starred marks stay.
//
// Each reader is one file that implements the reader interface, and one case in
// open. SQLite files are edited with the sqlite3 program, so that the daemon's
// binary does not carry a database engine for this one command.
package adopt

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/mmcdole/gofeed"
)

// A Location says which reader to adopt, and where it is if not in its usual place.
type Location struct {
	Reader string
	From   string // a file, folder or URL, depending on the reader
	Cache  string // newsboat's cache.db, or rss2email's data file
	User   string // in FreshRSS
	APIKey string // of Miniflux
}

// A reader is one installation of a feed reader.
type reader interface {
	feeds(ctx context.Context) ([]feed, error)
	// lock keeps the reader away from its files. It returns errLocked if the reader has them.
	lock() (unlock func(), err error)
	// try has the reader itself fetch f from another address, and changes none of its data.
	try(ctx context.Context, f feed, address string) error
	// move changes feeds' URLs, under the lock. It skips a move that the reader refuses.
	move(ctx context.Context, moves []move) error
	// checkPosts returns a feedError if the reader could take a feed's old posts for new ones through feedweir.
	checkPosts(ctx context.Context, f feed, direct, through document) error
	// journalPath names the file that records this reader's moves.
	journalPath() string
}

var errLocked = errors.New("it is running: quit it, and try again")

func open(where Location, files editor) (reader, error) {
	switch strings.ToLower(where.Reader) {
	case "freshrss":
		return openFreshRSS(where)
	case "gpodder":
		return openGPodder(where, files)
	case "miniflux":
		return openMiniflux(where)
	case "newsboat":
		return openNewsboat(where, files)
	case "rss2email":
		return openRSS2Email(where, files)
	case "sfeed":
		return openSfeed(where, files)
	default:
		return nil, errors.New("the readers are miniflux, freshrss, newsboat, rss2email, sfeed and gpodder; for any other, use feedweir import and export")
	}
}

// A feed is one of a reader's subscriptions.
type feed struct {
	id       string // the reader's own, if it has one besides the URL
	url      string
	settings settings
	stays    string // why it must not be adopted, if so

	linkBase       string // what the reader resolves links against, if not the URL
	byLink, byText bool   // the reader is set to know posts by these, even if they have ids
}

// settings are what feedweir is told of a feed, under the API's names.
type settings struct {
	Title     string     `json:"title,omitempty"`
	Folders   [][]string `json:"folders,omitempty"`
	Username  string     `json:"username,omitempty"`
	Password  string     `json:"password,omitempty"`
	Cookie    string     `json:"cookie,omitempty"`
	UserAgent string     `json:"user_agent,omitempty"`
	HTTP1     bool       `json:"http1,omitempty"`
}

// A move gives a feed another URL.
type move struct {
	feed
	to    string
	out   bool           // back to the publisher
	posts []*gofeed.Item // as feedweir serves them; none on the way out
}

// String names the feed for a terminal, without a password or a query.
func (f feed) String() string {
	name := f.url
	if u, err := url.Parse(f.url); err == nil && u.Host != "" {
		name = u.Host + u.Path
		name = name[strings.LastIndexByte(name, '@')+1:]
	}
	if f.settings.Title != "" {
		return fmt.Sprintf("%q (%q)", f.settings.Title, name)
	}
	return strconv.Quote(name)
}

func isWebURL(address string) bool {
	address = strings.ToLower(address)
	return strings.HasPrefix(address, "http://") || strings.HasPrefix(address, "https://")
}

// folder returns the folders of a feed that is in one at most.
func folder(name string) [][]string {
	if name == "" {
		return nil
	}
	return [][]string{{name}}
}
