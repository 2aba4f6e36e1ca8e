package sidebyside

import (
	"bytes"
	_ "embed"
	"fmt"
	"io"
	"mime"
	"net/mail"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// A reader is a real feed reader.
type reader struct {
	name     string
	programs []string
	// subscribe sets the reader up with some feeds.
	subscribe func(t *testing.T, h home, urls []string) refresh

	// onRequest says that it takes part only if SIDEBYSIDE_READERS names it.
	onRequest bool

	// catchesUp says that it sends validators, and so must get all that it missed while away.
	catchesUp bool
	// ignoresEdits says that it keeps a post as it first saw it.
	ignoresEdits bool
	// copiesRevisions says that it stores a post again when its title or link changes.
	copiesRevisions bool
	// copiesRedated says that it stores a post that has no id again when its date changes.
	copiesRedated bool
	// dropsUnlisted says that it forgets a post that the feed no longer lists.
	dropsUnlisted bool
}

// A refresh has a reader fetch all its feeds once, and returns all that it then holds.
type refresh func() []stored

var readers = []reader{
	{name: "newsboat", programs: []string{"newsboat", "sqlite3"}, subscribe: newsboat, catchesUp: true, copiesRedated: true},
	{name: "Miniflux", programs: []string{"miniflux"}, subscribe: miniflux, catchesUp: true},
	{name: "rss2email", programs: []string{"r2e"}, subscribe: rss2email, catchesUp: true, ignoresEdits: true},
	{name: "sfeed", programs: []string{"sfeed_update", "curl"}, subscribe: sfeed, ignoresEdits: true, copiesRevisions: true},
	{name: "gPodder", programs: []string{"gpo", "sqlite3"}, subscribe: gPodder, catchesUp: true, dropsUnlisted: true},
	{name: "feedparser", programs: []string{debianPython}, subscribe: feedparser, catchesUp: true},
	{name: "FreshRSS", programs: []string{"php", "sqlite3"}, subscribe: freshRSS, onRequest: true, catchesUp: true},
}

// forEach writes a line for each address. The format is given its number and the address.
func forEach(urls []string, format string) string {
	var lines strings.Builder
	for i, url := range urls {
		fmt.Fprintf(&lines, format+"\n", i, url)
	}
	return lines.String()
}

func opml(urls []string) string {
	return `<opml version="2.0"><body>` + forEach(urls, `<outline type="rss" text="%d" xmlUrl="%s"/>`) + `</body></opml>`
}

func newsboat(t *testing.T, h home, urls []string) refresh {
	h.write(t, "urls", forEach(urls, "%[2]s"))
	h.write(t, "config", "download-timeout 180\n")
	return func() []stored {
		h.run(t, "newsboat", "-u", "urls", "-C", "config", "-c", "cache.db", "-x", "reload")
		return decode[[]stored](t, h.run(t, "sqlite3", "-json", "cache.db", `
			SELECT title, url AS link, content AS html, enclosure_url AS files, pubDate AS date,
				coalesce(nullif(base, ''), feedurl) AS base FROM rss_item`))
	}
}

func gPodder(t *testing.T, h home, urls []string) refresh {
	h.write(t, "feeds.opml", opml(urls))
	h.run(t, "gpo", "import", "feeds.opml")
	return func() []stored {
		h.run(t, "gpo", "update")
		return decode[[]stored](t, h.run(t, "sqlite3", "-json", "gPodder/Database", `
			SELECT e.title, e.link, e.description || e.description_html AS html, e.published AS date,
				e.url || ' ' || coalesce(e.episode_art_url, '') AS files, coalesce(nullif(e.link, ''), p.url) AS base
			FROM episode e JOIN podcast p ON p.id = e.podcast_id`))
	}
}

// debianPython is the interpreter that sees Debian's feedparser.
const debianPython = "/usr/bin/python3"

//go:embed testdata/reader.py
var feedparserScript string

func feedparser(t *testing.T, h home, urls []string) refresh {
	need(t, os.Stat, "/usr/lib/python3/dist-packages/feedparser")
	h.write(t, "urls", forEach(urls, "%[2]s"))
	return func() []stored { return decode[[]stored](t, h.run(t, debianPython, "-c", feedparserScript)) }
}

func sfeed(t *testing.T, h home, urls []string) refresh {
	// As it comes it follows no redirect, and would be easy to beat after a move.
	h.write(t, "sfeedrc", `sfeedpath=feeds
		fetch() { curl -L -H User-Agent: -f -s "$2"; }
		feeds() {`+"\n"+forEach(urls, "feed %d '%s'")+"}")
	return func() (all []stored) {
		// It exits with 1 if any site is down.
		for line := range strings.Lines(string(h.run(t, "sh", "-c", "sfeed_update sfeedrc >&2; cat feeds/*"))) {
			field := strings.Split(line, "\t")
			date, _ := strconv.ParseInt(field[0], 10, 64) // it may be empty
			html := strings.NewReplacer(`\n`, "\n", `\t`, "\t", `\\`, `\`).Replace(field[3])
			all = append(all, stored{Date: date, Title: field[1], Link: field[2], HTML: html, Files: field[7]})
		}
		return all
	}
}

func rss2email(t *testing.T, h home, urls []string) refresh {
	h.write(t, "config", `[DEFAULT]
to = reader@localhost
email-protocol = maildir
maildir-path = .
html-mail = True
date-header = True
encodings = UTF-8
use-8bit = True
feed-timeout = 180
verbose = error
`+forEach(urls, "[feed.%d]\nurl = %s"))
	return func() (all []stored) {
		h.run(t, "r2e", "--config", "config", "--data", filepath.Join(h.dir, "seen.json"), "run")
		files, err := filepath.Glob(filepath.Join(h.dir, "INBOX", "new", "*"))
		must(t, err)
		for _, file := range files {
			all = append(all, readMail(t, file))
		}
		return all
	}
}

func readMail(t *testing.T, file string) stored {
	t.Helper()
	content, err := os.ReadFile(file)
	must(t, err)
	message, err := mail.ReadMessage(bytes.NewReader(content))
	must(t, err)
	subject, err := new(mime.WordDecoder).DecodeHeader(message.Header.Get("Subject"))
	must(t, err)
	date, err := message.Header.Date()
	must(t, err)
	body, err := io.ReadAll(message.Body)
	must(t, err)
	// Around the entry's text stand a heading, and a footer with its link and enclosures.
	_, rest, _ := strings.Cut(string(body), `<div id="body">`)
	html, footer, _ := strings.Cut(rest, `<div class="footer">`)
	_, files := readHTML(footer)
	return stored{Title: subject, HTML: html, Files: strings.Join(files, " "), Date: date.Unix()}
}
