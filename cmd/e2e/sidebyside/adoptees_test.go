package sidebyside

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// An adoptee is what the test of feedweir adopt must know of a reader, as its subscribe function sets it up.
type adoptee struct {
	flags func(*testing.T, home) []string
	urls  func(*testing.T, home) string
	// mark marks every post as read, and marked returns the titles of those that are.
	mark   func(*testing.T, home)
	marked func(*testing.T, home) []string
	// separateLogin moves a feed's login out of its URL, into the reader's own fields.
	separateLogin func(t *testing.T, h home, url string)
	// leaves counts the kinds of feed whose posts the reader would not know again through feedweir.
	leaves int
}

var adoptees = map[string]adoptee{
	"newsboat": {
		flags: from("urls"), urls: fileText("urls"), leaves: 1,
		mark:   sqlStatement("cache.db", "UPDATE rss_item SET unread = 0, flags = 's'"),
		marked: sqlColumn("cache.db", "SELECT i.title FROM rss_item i JOIN rss_feed ON rssurl = feedurl WHERE unread = 0 AND flags = 's'"),
	},
	// These two keep no marks, but what they have already delivered.
	"rss2email": {flags: from("config"), urls: matchingLines("config", "url = .*"), mark: noMark, marked: noMarks, leaves: 1},
	"sfeed":     {flags: from("sfeedrc"), urls: fileText("sfeedrc"), mark: noMark, marked: noMarks},
	"gPodder": {
		flags:  func(*testing.T, home) []string { return nil },
		urls:   sqlText("gPodder/Database", "SELECT url FROM podcast ORDER BY id"),
		mark:   sqlStatement("gPodder/Database", "UPDATE episode SET is_new = 0, current_position = 7"),
		marked: sqlColumn("gPodder/Database", "SELECT title FROM episode WHERE is_new = 0 AND current_position = 7"),
		separateLogin: func(t *testing.T, h home, url string) {
			h.run(t, "sqlite3", "gPodder/Database", "UPDATE podcast SET url = '"+url+"', auth_username = 'ann', auth_password = 'secret' WHERE url LIKE '%login-apart%'")
		},
	},
	"FreshRSS": {
		flags: func(*testing.T, home) []string { return []string{"--from", os.Getenv("SIDEBYSIDE_FRESHRSS")} },
		urls:  sqlText(freshRSSDatabase, "SELECT url FROM feed ORDER BY id"), leaves: 1,
		mark:   sqlStatement(freshRSSDatabase, "UPDATE entry SET is_read = 1, is_favorite = 1"),
		marked: sqlColumn(freshRSSDatabase, "SELECT title FROM entry WHERE is_read AND is_favorite"),
		separateLogin: func(t *testing.T, h home, url string) {
			h.run(t, "sqlite3", freshRSSDatabase, "UPDATE feed SET url = '"+url+"', httpAuth = 'YW5uOnNlY3JldA==' WHERE url LIKE '%login-apart%'")
		},
	},
	"Miniflux": {
		leaves: 1,
		flags:  func(t *testing.T, h home) []string { return []string{"--from", minifluxURL(t, h)} },
		urls: func(t *testing.T, h home) string {
			return fmt.Sprint(minifluxFeeds(t, h))
		},
		mark: func(t *testing.T, h home) {
			callMiniflux(t, h, http.MethodPut, "/users/1/mark-all-as-read", "")
		},
		marked: func(t *testing.T, h home) (titles []string) {
			for _, entry := range decode[minifluxPage](t, callMiniflux(t, h, http.MethodGet, "/entries?status=read&limit=1000", "")).Entries {
				titles = append(titles, entry.Title)
			}
			return titles
		},
		separateLogin: func(t *testing.T, h home, url string) {
			for _, f := range minifluxFeeds(t, h) {
				if strings.Contains(f.URL, "login-apart") {
					callMiniflux(t, h, http.MethodPut, fmt.Sprint("/feeds/", f.ID), fmt.Sprintf(`{"feed_url": %q, "username": "ann", "password": "secret"}`, url))
				}
			}
		},
	},
}

const freshRSSDatabase = "users/reader/db.sqlite"

func noMark(*testing.T, home)           {}
func noMarks(*testing.T, home) []string { return nil }

func from(file string) func(*testing.T, home) []string {
	return func(*testing.T, home) []string { return []string{"--from", file} }
}

func fileText(name string) func(*testing.T, home) string {
	return func(t *testing.T, h home) string {
		content, err := os.ReadFile(filepath.Join(h.dir, name))
		must(t, err)
		return string(content)
	}
}

func matchingLines(name, pattern string) func(*testing.T, home) string {
	return func(t *testing.T, h home) string {
		return strings.Join(regexp.MustCompile("(?m)^"+pattern).FindAllString(fileText(name)(t, h), -1), "\n")
	}
}

func sqlStatement(database, statement string) func(*testing.T, home) {
	return func(t *testing.T, h home) { h.run(t, "sqlite3", database, statement) }
}

func sqlText(database, query string) func(*testing.T, home) string {
	return func(t *testing.T, h home) string { return string(h.run(t, "sqlite3", database, query)) }
}

func sqlColumn(database, query string) func(*testing.T, home) []string {
	return func(t *testing.T, h home) []string { return strings.Split(sqlText(database, query)(t, h), "\n") }
}

func minifluxURL(t *testing.T, h home) string {
	return "http://reader:reading@" + strings.TrimPrefix(matchingLines("config", "LISTEN_ADDR=.*")(t, h), "LISTEN_ADDR=")
}

func callMiniflux(t *testing.T, h home, method, path, body string) []byte {
	reply, err := send(method, minifluxURL(t, h)+"/v1"+path, body)
	must(t, err)
	return reply
}

type minifluxFeed struct {
	ID  int
	URL string `json:"feed_url"`
}

func minifluxFeeds(t *testing.T, h home) []minifluxFeed {
	feeds := decode[[]minifluxFeed](t, callMiniflux(t, h, http.MethodGet, "/feeds", ""))
	slices.SortFunc(feeds, func(a, b minifluxFeed) int { return a.ID - b.ID })
	return feeds
}
