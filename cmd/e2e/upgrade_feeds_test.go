package e2e

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/unicode"
)

// The stores in testdata/released were written from these feeds, so none of this may change.
const (
	// Nothing listens at these two. A node reaches the first through its outbound proxy.
	releasedPublisher = "http://127.0.0.1:81"
	releasedPublicURL = "http://feeds.example"

	releasedWindow   = 3 // posts that a feed lists
	releasedLastPost = 8
)

// A releasedFeed is an invented feed. In its entry, {n} stands for the post's number,
// and {date} or {iso} for its date. Each entry says "post-{n}." once.
type releasedFeed struct {
	name        string
	frame       string // around the entries; RSS by default
	entry       string
	declared    string // in the XML declaration
	contentType string
	encoding    encoding.Encoding // of the bytes, if not UTF-8
	settings    string            // more fields for POST /feeds
}

const (
	releasedRSS = `<rss version="2.0" xmlns:media="http://search.yahoo.com/mrss/" xmlns:atom="http://www.w3.org/2005/Atom">` +
		`<channel><title>{name}</title><link>https://site.example/</link>{entries}</channel></rss>`
	releasedAtom = `<feed xmlns="http://www.w3.org/2005/Atom"><title>{name}</title><id>urn:{name}</id>{entries}</feed>`

	russianText  = "Сегодня в нашем городе открылась новая библиотека, и жители пришли посмотреть на редкие книги"
	frenchText   = "Le café du marché a fermé très tôt cet été, à côté de l’église"
	japaneseText = "今日は新しい図書館が開館し、たくさんの人が珍しい本を見に来ました"
)

func releasedFeeds() []releasedFeed {
	item := func(fields string) string { return "<item>" + fields + "<pubDate>{date}</pubDate></item>" }
	plain := item(`<guid>urn:post:{n}</guid><title>post-{n}.</title><link>https://site.example/{n}</link>`)
	// With no id and no link, an entry is known by a digest of its text as it was decoded.
	bare := func(text string) string {
		return item("<title>post-{n}.</title><description>" + text + "</description>")
	}
	return []releasedFeed{
		{name: "rss", entry: plain, settings: `"title": "Émile's notes", "folders": [["News", "Local"]], "strategy": "fixed", "min_interval": "2h"`},
		{name: "private", entry: plain, settings: `"username": "member", "password": "open sesame"`},
		{name: "pushed", entry: `<entry><id>urn:post:{n}</id><title>post-{n}.</title><updated>{iso}</updated></entry>`,
			frame: strings.Replace(releasedAtom, "{entries}", webSubLinks(releasedPublisher+"/feeds/pushed", releasedPublisher+"/hub")+"{entries}", 1)},
		{name: "json", frame: `{"version": "https://jsonfeed.org/version/1.1", "title": "{name}", "items": [{entries}]}`,
			entry: `{"id": "{n}", "title": "post-{n}.", "url": "/2026/{n}/", "content_html": "<img src=\"a.png\">", "date_published": "{iso}"}`},
		{name: "rdf", entry: `<item rdf:about="urn:post:{n}"><title>post-{n}.</title><link>https://site.example/{n}</link></item>`,
			frame: `<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns="http://purl.org/rss/1.0/"><channel><title>{name}</title></channel>{entries}</rdf:RDF>`},
		{name: "undated", entry: `<item><title>post-{n}.</title></item>`},

		{name: "declared-1251", entry: bare(russianText), declared: "windows-1251", encoding: charmap.Windows1251},
		{name: "header-shift-jis", entry: bare(japaneseText), contentType: "text/xml; charset=Shift_JIS", encoding: japanese.ShiftJIS},
		{name: "utf-16", entry: bare(frenchText), declared: "UTF-16", encoding: unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)},
		{name: "unlabelled-koi8", entry: bare(russianText), encoding: charmap.KOI8R},
		{name: "1251-labelled-latin-1", entry: bare(russianText), declared: "ISO-8859-1", encoding: charmap.Windows1251},
		{name: "1252-labelled-utf-8", entry: bare(frenchText), declared: "UTF-8", encoding: charmap.Windows1252},
		{name: "utf-8-labelled-latin-1", entry: bare(frenchText), contentType: "text/xml; charset=ISO-8859-1"},
		{name: "utf-8-with-a-stray-byte", entry: bare(frenchText + " \x93so\x94 " + frenchText), declared: "UTF-8"},
		{name: "koi8-in-the-id", entry: item(`<guid>запись-{n}</guid><title>post-{n}. ` + russianText + `</title>`), encoding: charmap.KOI8R},

		{name: "relative-link", entry: item(`<title>post-{n}.</title><link>../2026/{n}/</link>`)},
		{name: "relative-image", entry: item(`<title>post-{n}.</title><link>https://site.example/2026/{n}/</link><description>&lt;img src="a.png"&gt;</description>`)},
		{name: "relative-image-no-link", entry: bare(`<![CDATA[<a href="/about"><img src="{n}.png"></a>]]>`)},
		{name: "relative-image-shared-link", entry: `<item><title>News</title><link>https://site.example/news/</link><description>post-{n}. &lt;img src="a.png"&gt;</description></item>`},
		{name: "xml-base", frame: releasedAtom,
			entry: `<entry xml:base="/2026/{n}/"><title>post-{n}.</title><link href="index.html"/><updated>{iso}</updated><content type="html">&lt;img src="a.png"&gt;</content></entry>`},

		{name: "unclosed-media", entry: item(`<title>post-{n}.</title><link>https://site.example/{n}</link><media:content url="https://site.example/{n}.jpg"><guid>urn:post:{n}</guid>`)},
		{name: "tag-in-title", entry: item(`<title>post-{n}. On <Weekly> and its readers</title>`)},
	}
}

func (f releasedFeed) path() string { return "/feeds/" + f.name }

// serve answers with the feed as it stands once a post is out. Padding changes its bytes, and nothing that they say.
func (f releasedFeed) serve(latest int, padding string) http.HandlerFunc {
	document := f.document(latest) + padding
	if f.encoding != nil {
		document, _ = f.encoding.NewEncoder().String(document) // a failure leaves no feed, which the test notices
	}
	return func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); f.name == "private" && password != "open sesame" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		w.Header().Set("Content-Type", cmp.Or(f.contentType, "application/xml"))
		fmt.Fprint(w, document)
	}
}

func (f releasedFeed) document(latest int) string {
	var entries []string
	for n := latest; n > latest-releasedWindow; n-- {
		date := time.Date(2026, 1, n, 12, 0, 0, 0, time.UTC)
		entries = append(entries, strings.NewReplacer("{n}", strconv.Itoa(n), "{date}", date.Format(time.RFC1123Z), "{iso}", date.Format(time.RFC3339)).Replace(f.entry))
	}
	prolog, separator := "", "\n"
	if f.name == "json" {
		separator = ",\n"
	} else if f.declared != "" {
		prolog = `<?xml version="1.0" encoding="` + f.declared + `"?>`
	}
	return prolog + strings.NewReplacer("{name}", f.name, "{entries}", strings.Join(entries, separator)).Replace(cmp.Or(f.frame, releasedRSS))
}

// postsIn returns the numbers of a document's posts, sorted and with any repeats.
func postsIn(document string) (numbers []int) {
	for _, match := range regexp.MustCompile(`post-(\d)\.`).FindAllStringSubmatch(document, -1) {
		numbers = append(numbers, int(match[1][0]-'0'))
	}
	slices.Sort(numbers)
	return numbers
}
