package document

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/mmcdole/gofeed"
	"pgregory.net/rapid"
)

var mergedAt = time.Date(2026, 3, 4, 5, 6, 7, 0, time.UTC)

func merge(format Format, entries []Fragment) Body {
	merged := make([]Fragment, len(entries))
	for i, f := range entries {
		merged[i] = f.Merged(format, Origin{Title: "A & B", FeedURL: "https://a.example/?a&b", Seen: mergedAt})
	}
	return ViewFrame(format, "All <of> it", "urn:x", "https://proxy/", mergedAt).Splice(merged)
}

func TestConversionKeepsWhatAnEntryMeans(t *testing.T) {
	text := rapid.StringMatching(`[a-zé語]([a-z&"'>\]] ?){0,8}z`)
	rapid.Check(t, func(t *rapid.T) {
		want := Item{
			ID: text.Draw(t, "id"), URL: "https://a.example/?a=1&b=2", Title: text.Draw(t, "title"), Summary: text.Draw(t, "summary"),
			ContentHTML: "<p>" + text.Draw(t, "content") + "</p>", Image: "https://a.example/a.png", Language: "fr",
			Published: mergedAt, Modified: mergedAt.Add(time.Hour),
			Authors: []Author{{Name: "Ann"}, {Name: text.Draw(t, "author")}}, Tags: []string{"One", text.Draw(t, "tag")},
			Attachments: []Attachment{
				{URL: "https://a.example/1.mp3", MIMEType: "audio/mpeg", Size: 12, Seconds: 3723},
				{URL: "https://a.example/1.ogg", MIMEType: "audio/ogg", Seconds: 3723},
			},
		}
		f := want.fragment(JSON)
		for _, format := range rapid.SliceOfN(rapid.SampledFrom([]Format{RSS, Atom, JSON}), 1, 3).Draw(t, "formats") {
			f = parse(t, string(Empty(format, "", "").Splice([]Fragment{f.In(format)}).Bytes)).Body.Entry(0)
			equal(t, string(f.Bytes), f.Item(), want)
		}
		old := parse(t, string(Empty(RDF, "", "").Splice([]Fragment{f.In(RDF)}).Bytes)).Body.Entry(0).Item()
		equal(t, "RDF", []any{old.ID, old.Title, old.ContentHTML, old.Published, old.Tags}, []any{want.ID, want.Title, want.ContentHTML, want.Published, want.Tags})
	})
}

func TestAMergedEntryNamesItsSource(t *testing.T) {
	const rss = `<source url="https://a.example/?a&amp;b">A &amp; B</source>`
	const atom = `<source><id>https://a.example/?a&amp;b</id><title>A &amp; B</title><link href="https://a.example/?a&amp;b" rel="self"/></source>`
	const jsonSource = `"_source":{"title":"A & B","feed_url":"https://a.example/?a&b"}`
	for feed, want := range map[string]string{
		rssItem(`<x><source/></x><![CDATA[</item>]]>`): `<item><x><source/></x><![CDATA[</item>]]>` + rss + `</item>`,
		rssFeed(`<item/>`): `<item>` + rss + `</item>`,
		rssItem(`<source url="a:b">Its own</source>`): `<item><source url="a:b">Its own</source></item>`,
		atomEntry(`<id>1</id>`):                       `<entry><id>1</id>` + atom + `</entry>`,
		jsonFeed(`{ "id": "}" }`):                     `{ "id": "}" ,` + jsonSource + `}`,
		jsonFeed(`{}`):                                `{` + jsonSource + `}`,
		`<feed xmlns="http://purl.org/atom/ns#"><entry><id>1</id><modified>2020-01-02T00:00:00Z</modified></entry></feed>`: `<entry><id>1</id><title></title>` +
			`<published>2020-01-02T00:00:00Z</published><updated>2020-01-02T00:00:00Z</updated><content type="html"></content>` + atom + `</entry>`,
	} {
		body := parse(t, feed).Body
		merged := merge(body.Format, fragments(body))
		requireStrict(t, body.Format, merged.Bytes)
		equal(t, feed, string(merged.Entry(0).Bytes), want)
	}
}

func TestSourceTitle(t *testing.T) {
	for feed, want := range map[string]string{
		rssItem(`<title>a</title><source url="a:b">A &amp; B</source>`):          "A & B",
		atomEntry(`<title>a</title><source><id/><title>B</title></source>`):      "B",
		atomEntry(`<source><id>1</id></source><title>a</title>`):                 "",
		atomEntry(`<source/><x><title>a</title></x>`):                            "",
		jsonFeed(`{"title":"a","_source":{"title":"B"}}`):                        "B",
		rssItem(`<title>a</title><description><source>b</source></description>`): "",
	} {
		equal(t, feed, parse(t, feed).Body.Entry(0).SourceTitle(), want)
	}
}

func TestAnUndatedEntryIsDatedForAtom(t *testing.T) {
	merged := merge(Atom, fragments(parse(t, rssItem(`<title>a</title>`)).Body))
	equal(t, "updated", merged.Entry(0).Item().Modified, mergedAt)
}

func TestAnyFeedAsJSONFeed(t *testing.T) {
	body := parse(t, rssFeed(`<link>https://a.example/</link><description>Q &amp;amp; A</description><language>de</language>`+
		`<image><url>/a.png</url></image><dc:creator>Ann</dc:creator><item><guid>1</guid><title>One</title></item>`)).Body
	equal(t, "document", string(body.JSONFeed().WithLinks(Links{Self: "a:b"})),
		`{"version":"https://jsonfeed.org/version/1.1","feed_url":"a:b","title":"Feed","home_page_url":"https://a.example/","description":"Q & A",`+
			`"icon":"https://example.org/a.png","language":"de","authors":[{"name":"Ann"}],"items":[{"id":"1","title":"One","content_html":""}]}`+"\n")
}

func TestAnEntryTakesAnyID(t *testing.T) {
	item := parse(t, rssItem(`<guid>https://a.example/1</guid>`)).Body.Entry(0).WithID("a&b").Item()
	equal(t, "id and link", []string{item.ID, item.URL}, []string{"a&b", "https://a.example/1"})
}

func TestRealFeedsMergeAndConvert(t *testing.T) {
	for name, raw := range realFeeds(t) {
		body := parseReal(t, raw).Body
		entries := fragments(body)
		var asJSON struct{ Items []json.RawMessage }
		equal(t, name, json.Unmarshal(body.JSONFeed().Bytes, &asJSON), nil)
		equal(t, name+": items", len(asJSON.Items), len(entries))

		entries = entries[:min(len(entries), 10)]
		want := Items(entries)
		for _, format := range []Format{RSS, Atom} {
			merged := merge(format, entries)
			requireStrict(t, format, merged.Bytes)
			feed, err := gofeed.NewParser().Parse(bytes.NewReader(merged.Bytes))
			equal(t, name, err, nil)
			equal(t, name+": entries", len(feed.Items), len(entries))
			facts := func(i Item) []any {
				date := cmp.Or(i.Published, i.Modified, mergedAt).Truncate(time.Second)
				return []any{i.URL, strings.Fields(i.Text()), date, len(i.Authors), len(i.Tags), len(i.Attachments)}
			}
			for i, got := range Items(fragments(merged)) {
				equal(t, name+" as "+format.String(), facts(got), facts(want[i]))
			}
		}
	}
}

func TestAPrefixedItemIsMergedAsAPlainOne(t *testing.T) {
	doc := parse(t, `<r:rss xmlns:r="http://purl.org/rss/1.0/"><r:channel><r:item><r:title>One</r:title><r:guid>1</r:guid></r:item></r:channel></r:rss>`)
	merged := doc.Body.Entry(0).Merged(RSS, Origin{Seen: mergedAt})
	equal(t, string(merged.Bytes), []string{string(startTag(merged.Bytes).Name), merged.Item().Title, merged.Item().ID}, []string{"item", "One", "1"})
}
