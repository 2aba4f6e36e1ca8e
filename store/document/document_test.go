package document

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"
)

// samples say the same thing in each format.
var samples = map[string]struct {
	format Format
	text   string
}{
	"RSS 2.0": {RSS, rssFeed(`<atom:link rel="hub" href="https://hub.example/"/><atom:link rel="self" href="feed.xml"/><link>/</link>
		<item><guid isPermaLink="false"> urn:1 </guid><title>Fish &amp; chips</title><link>/1</link>
		<pubDate>Tue, 02 Jan 2024 04:04:05 +0100</pubDate><atom:updated>2024-01-03T00:00:00Z</atom:updated></item>`)},
	"RSS 1.0": {RDF, `<rdf:RDF ` + rdfNS + ` xmlns:d="http://purl.org/dc/elements/1.1/" xmlns:t="http://purl.org/dc/terms/" xmlns:a="http://www.w3.org/2005/Atom">
		<channel><title>Feed</title><link>/</link><a:link rel="self" href="feed.xml"/><a:link rel="hub" href="https://hub.example/"/>
		<items><rdf:Seq><rdf:li rdf:resource="urn:1"/></rdf:Seq></items></channel><image><title>Logo</title></image>
		<item rdf:about="urn:1"><title><![CDATA[Fish &amp; chips]]></title><link>/1</link><d:date>2024-01-02T03:04:05Z</d:date><t:modified>2024-01-03</t:modified></item></rdf:RDF>`},
	"Atom 1.0": {Atom, atomFeed(`<link rel="self" href="feed.xml"/><link href="/"/><link rel="hub" href="https://hub.example/"/>
		<entry><source><id>other</id><title>Other</title></source><id>urn:1</id><title type="html">&lt;b>Fish&lt;/b> &amp;amp; chips</title>
		<link rel="edit" href="/edit"/><link href="/1"/><published>2024-01-02T03:04:05Z</published><updated>2024-01-03T00:00:00Z</updated></entry>`)},
	"Atom 0.3": {Atom, `<a:feed version="0.3" xmlns:a="http://purl.org/atom/ns#"><a:title>Feed</a:title><a:link rel="alternate" href="/"/>
		<a:link rel="self" href="feed.xml"/><a:link rel="hub" href="https://hub.example/"/><a:entry><a:id>urn:1</a:id><a:title>Fish &amp;
		chips</a:title><a:link rel="alternate" href="/1"/><a:issued>Mon, 01 Jan 2024 22:04:05 EST</a:issued><a:modified>2024-01-03T00:00:00Z</a:modified></a:entry></a:feed>`},
	"JSON Feed": {JSON, `{"hubs":[{"type":"rssCloud","url":"https://cloud.example/"},{"type":"WebSub","url":"https://hub.example/"}],
		"version":"https:\/\/jsonfeed.org\/version\/1","title":"Feed","home_page_url":"/","feed_url":"feed.xml","items":[
		{"id":"urn:1","title":"Fish \u0026 chips","url":"\/1","date_published":"2024-01-02T03:04:05Z","date_modified":"2024-01-03T00:00:00Z"}]}`},
}

func TestEveryFormatGivesTheSameFacts(t *testing.T) {
	for name, sample := range samples {
		t.Run(name, func(t *testing.T) {
			doc := parse(t, sample.text)
			equal(t, "format", doc.Body.Format, sample.format)
			equal(t, "feed", []string{doc.Title, doc.SiteURL, doc.Self}, []string{"Feed", origin + "/", origin + "/blog/feed.xml"})
			equal(t, "hubs", doc.Hubs, []string{"https://hub.example/"})
			e := doc.Entries[0]
			equal(t, "entries", doc.Entries, []Entry{{
				Key: sumOf([]byte("urn:1")), Content: e.Content, Dates: e.Dates, Text: e.Text, Fields: e.Fields, Title: "Fish & chips", Link: origin + "/1",
				Published: time.Date(2024, 1, 2, 3, 4, 5, 0, time.UTC), Updated: time.Date(2024, 1, 3, 0, 0, 0, 0, time.UTC),
			}})
			equal(t, "names a hub", strings.Contains(string(doc.Body.Bytes), "hub"), false)
		})
	}
}

func TestContentTypes(t *testing.T) {
	for format, want := range map[Format]string{RSS: "rss+xml", RDF: "rdf+xml", Atom: "atom+xml", JSON: "feed+json"} {
		equal(t, format.String(), format.ContentType(), "application/"+want+"; charset=utf-8")
	}
}

func TestWhatIsNoFeedIsRefusedWithItsCause(t *testing.T) {
	for text, cause := range map[string]string{
		"":                                      "empty",
		"\uFEFF \r\n":                           "empty",
		"hunter2 is wrong":                      "plain text",
		"\x1f\x8b\x08\x00\xff":                  "binary",
		`<!DOCTYPE html><title>hunter2</title>`: "HTML page",
		`<h1>502 Bad Gateway</h1>`:              "HTML page",
		`<html><body><p>A sample:</p>` + rssItem("") + `</body></html>`: "HTML page",
		`<html><body><pre>` + jsonFeed("") + `</pre></body></html>`:     "HTML page",
		`<?xml version="1.0"?><Error><Code>hunter2</Code></Error>`:      "no rss, feed or RDF",
		`<opml version="2.0"><head/><body/></opml>`:                     "no rss, feed or RDF",
		`<rss/>`: "neither entries",
		`<rss version="2.0"><error>hunter2</error></rss>`:                 "neither entries",
		`<feed ` + atomNS + `/>`:                                          "neither entries",
		`<feed><id>7</id><status>gone</status></feed>`:                    "neither entries",
		`<rdf:RDF ` + rdfNS + `><f:Person xmlns:f="urn:foaf"/></rdf:RDF>`: "neither entries",
		`<RDF xmlns="urn:other"><channel><title/></channel><item/></RDF>`: "neither entries",
		`{}`: "without the version",
		`{"version":"1.2","title":"API","items":[{"id":1}]}`:             "without the version",
		`{"error":"hunter2"}`:                                            "JSON error",
		`{"version":"https://jsonfeed.org/version/1","error":"hunter2"}`: "JSON error",
		`{"hunter2" 1}`: "malformed JSON",
		`[1,2]`:         "JSON array",
		`<rss><channel><title>Feed</title><item><title>hunter2`:          "cut off",
		`{"version":"https://jsonfeed.org/version/1","items":[{"id":"1"`: "cut off",
	} {
		_, err := Parse([]byte(text), Source{URL: feedURL})
		if !errors.Is(err, ErrNotFeed) || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("Parse(%q) = %v, want ErrNotFeed naming %q and no secret", text, err, cause)
		}
	}
}

func TestAFeedMayBeEmpty(t *testing.T) {
	for _, text := range []string{
		rssFeed(""), atomFeed(""), jsonFeed(""),
		`<rdf:RDF ` + rdfNS + `><channel><title>Feed</title></channel></rdf:RDF>`,
		`{"version":"https://jsonfeed.org/version/1","title":"Feed","items":null}`,
		`{"version":"https://jsonfeed.org/version/1","title":"Feed"}`,
	} {
		equal(t, text, parse(t, text).Body.Len(), 0)
	}
}

func TestEntriesAreFoundWhereForgivingReadersFindThem(t *testing.T) {
	const item = "<item><guid>1</guid></item>"
	for _, text := range []string{
		rssFeed("<items>" + item + "</items>"),
		"<rss><channel><title>Feed</title></channel>" + item + "</rss>",
		`<rss xmlns="http://backend.userland.com/rss2"><channel>` + item + "</channel></rss>",
		"<RSS><CHANNEL><ITEM><GUID>1</GUID></ITEM></CHANNEL></RSS>",
		"<feed><entry><id>1</id></entry></feed>",
		`{"title":"Feed","items":[{"id":1,"content_text":""}]}`,
	} {
		doc := parse(t, text)
		equal(t, text, len(doc.Entries), 1)
		equal(t, text, doc.Entries[0].Key, sumOf([]byte("1")))
	}
}

func TestATombstoneNamesItsEntrysKey(t *testing.T) {
	push := parse(t, `<feed xmlns:t="http://purl.org/atompub/tombstones/1.0" `+atomNS+`><t:deleted-entry ref="yt:video:1" when="2024-01-01T00:00:00Z"/></feed>`)
	equal(t, "deleted", push.Deleted, []Sum{parse(t, atomEntry("<id>yt:video:1</id>")).Entries[0].Key})
	equal(t, "when", push.DeletedAt, []time.Time{time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)})
}

func TestEveryCutKeepsExactlyTheWholeEntries(t *testing.T) {
	const item, entry = `<item><title a="b">é &amp; <![CDATA[</item>]]></title><!-- c --></item>`, `<entry><id>é</id><link href="a:b"/></entry>`
	for _, text := range []string{rssFeed(item + "\n" + item), atomFeed(entry + entry), jsonFeed(`{"id":"é\"}","tags":[{}]}, {"id":2}`)} {
		full := parse(t, text).Body
		for size := range len(text) {
			want := slices.IndexFunc(append(slices.Clone(full.Spans), span{End: len(text)}), func(at span) bool { return at.End > size })
			if want == 0 {
				_, err := Parse([]byte(text[:size]), Source{})
				equal(t, text[:size], errors.Is(err, ErrNotFeed), true)
				continue
			}
			doc := parse(t, text[:size])
			equal(t, "truncated", doc.Truncated, true)
			equal(t, text[:size], fragments(doc.Body), fragments(full)[:want])
		}
	}
}

func TestLimits(t *testing.T) {
	nested := func(depth int) string {
		return rssItem(strings.Repeat("<a>", depth-3) + strings.Repeat("</a>", depth-3))
	}
	nestedJSON := func(depth int) string {
		return jsonFeed(`{"_x":` + strings.Repeat(`{"a":`, depth-3) + "0" + strings.Repeat("}", depth-2))
	}
	parse(t, nested(256))
	parse(t, nestedJSON(256))
	equal(t, "entries", len(parse(t, rssFeed(strings.Repeat("<item/>", 100_000))).Entries), 100_000)

	long := strings.Repeat("x", 4000)
	for name, c := range map[string]struct{ text, cause string }{
		"depth":        {nested(257), "256 deep"},
		"unclosed":     {rssItem(strings.Repeat("<a>", 2_000_000)), "256 deep"},
		"JSON depth":   {nestedJSON(257), "256 deep"},
		"entries":      {rssFeed(strings.Repeat("<item/>", 100_001)), "100000 entries"},
		"JSON entries": {jsonFeed(strings.Repeat("{},", 100_000) + "{}"), "100000 entries"},
		"attributes":   {rssItem("<a" + strings.Repeat(` b=""`, 257) + "/>"), "256 attributes"},
		"end tags":     {rssItem(strings.Repeat("</a>", 100_001)), "close nothing"},
		"self links":   {atomFeed(strings.Repeat(`<link rel="self"/>`, 1001)), "links to itself"},
		"channels":     {"<rss>" + strings.Repeat("<channel/>", 17) + "</rss>", "16 channels"},
		"long base":    {atomFeed(`<entry xml:base="/` + long + `/">` + strings.Repeat(`<link href="a"/>`, 2000) + "</entry>"), "too large"},
		"entities":     {`<!DOCTYPE rss [<!ENTITY e "` + long + `">]>` + rssItem(strings.Repeat("&e;", 2000)), "too large"},
		"inheritance":  {`<rss xmlns:x="` + long + `"><channel>` + strings.Repeat(`<item x:a=""/>`, 9000) + "</channel></rss>", "inherit"},
	} {
		if _, err := Parse([]byte(c.text), Source{URL: feedURL}); !errors.Is(err, ErrLimit) || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("%s: got %v, want ErrLimit naming %q", name, err, c.cause)
		}
	}
}

func TestHints(t *testing.T) {
	const sy = `<updatePeriod xmlns="http://purl.org/rss/1.0/modules/syndication/">`
	for inside, want := range map[string]Hints{
		`<ttl> 90 </ttl>`:                             {Interval: 90 * time.Minute},
		`<ttl>soon</ttl>`:                             {},
		`<ttl>-5</ttl>`:                               {},
		`<ttl>999999999999999999</ttl>`:               {Interval: year},
		sy + "\n hourly\n</updatePeriod><ttl>5</ttl>": {Interval: time.Hour},
		sy + `daily</updatePeriod><sy:updateFrequency>4</sy:updateFrequency>`:  {Interval: 6 * time.Hour},
		sy + `weekly</updatePeriod><sy:updateFrequency>0</sy:updateFrequency>`: {Interval: 7 * day},
		`<skipHours><hour>1</hour><hour>24</hour><hour>25</hour></skipHours>`:  {SkipHours: 0b11},
		`<skipDays><day>Sunday</day><day>tuesday</day><day>x</day></skipDays>`: {SkipDays: 0b101},
		`<item><ttl>5</ttl></item>`: {},
	} {
		equal(t, inside, parse(t, rssFeed(inside)).Hints, want)
	}
}

func TestHintsDoNotReachReadersButMakeAVersion(t *testing.T) {
	const hints = `<ttl>1440</ttl><skipHours><hour>1</hour></skipHours><skipDays/><updatePeriod xmlns="http://purl.org/rss/1.0/modules/syndication/">daily</updatePeriod>`
	doc := parse(t, rssFeed(hints))
	equal(t, "bytes", string(doc.Body.Bytes), rssFeed(""))
	equal(t, "same metadata", doc.Meta == parse(t, rssFeed("<ttl>5</ttl>")).Meta, false)
}

func TestTitlesArePlainAndBounded(t *testing.T) {
	for text, want := range map[string]string{
		rssItem(`<title>Vec&lt;T&gt; is 1 &lt; 2</title>`):                 "Vec<T> is 1 < 2",
		rssItem(`<title>&lt;em>It&amp;#8217;s&lt;/em> here</title>`):       "It’s here",
		rssItem(`<dc:title>Core</dc:title>`):                               "Core",
		rssItem(`<title>` + strings.Repeat("я", 9000) + `</title>`):        strings.Repeat("я", 299) + "…",
		atomEntry(`<title>&lt;b>as text&lt;/b></title>`):                   "<b>as text</b>",
		atomEntry(`<title type="xhtml"><div>One <b>two</b></div></title>`): "One two",
		jsonFeed(`{"title":"a\r\n\u001b\ud83d\ude00 \ud83d"}`):             "a 😀 \uFFFD",
	} {
		equal(t, "title", parse(t, text).Entries[0].Title, want)
	}
}
