package document

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/mmcdole/gofeed"
)

func TestItems(t *testing.T) {
	const media = `xmlns:m="http://search.yahoo.com/mrss/"`
	for _, c := range []struct{ name, feed, want string }{
		{"blog post", rssItem(`<guid isPermaLink="false"> 7 </guid><link>/p</link><title>Vec&lt;T&gt; &amp;amp; more</title><dc:creator>Ann</dc:creator>` +
			`<dc:creator>Bo</dc:creator><category>go</category><category> go</category><pubDate>Tue, 2 Jan 2024 04:04:05 EST</pubDate>` +
			`<description>&lt;p>One&lt;/p>&lt;p>two&lt;/p></description><content:encoded><![CDATA[<p>Whole</p>]]></content:encoded>`),
			`{"id":"7","url":"https://example.org/p","title":"Vec<T> & more","content_html":"<p>Whole</p>","summary":"One two",` +
				`"date_published":"2024-01-02T09:04:05Z","authors":[{"name":"Ann"},{"name":"Bo"}],"tags":["go"]}`},
		{"episode", rssItem(`<guid>https://example.org/1</guid><author>a@example.org (Ann)</author><enclosure url="/1.mp3" type="audio/mpeg" length="9"/>` +
			`<media:content url="/1.mp3" type="audio/mpeg"/><itunes:duration>1:02:03</itunes:duration><itunes:image href="/1.png"/>`),
			`{"id":"https://example.org/1","url":"https://example.org/1","content_html":"","image":"https://example.org/1.png","authors":[{"name":"Ann"}],` +
				`"attachments":[{"url":"https://example.org/1.mp3","mime_type":"audio/mpeg","size_in_bytes":9,"duration_in_seconds":3723}]}`},
		{"video", atomEntry(`<id>yt:video:a</id><title>a &lt;b></title><author><name>Ann</name><uri>/ann</uri></author><m:group ` + media + `>` +
			`<m:content url="/v" type="video/mp4" duration="61"/><m:thumbnail url="/t.jpg"/><m:description>1 &lt; 2` + "\n" + `3</m:description></m:group>`),
			`{"id":"yt:video:a","title":"a <b>","content_html":"1 &lt; 2<br>\n3","content_text":"1 < 2\n3","image":"https://example.org/t.jpg",` +
				`"authors":[{"name":"Ann","url":"https://example.org/ann"}],"attachments":[{"url":"https://example.org/v","mime_type":"video/mp4","duration_in_seconds":61}]}`},
		{"an id is no link", atomFeed(`<entry xml:base="/b/" xml:lang="de"><id>7</id><title type="html">&lt;i>a&lt;/i></title>` +
			`<content type="xhtml"><div xmlns="http://www.w3.org/1999/xhtml"><b>x</b></div></content></entry>`),
			`{"id":"7","title":"a","content_html":"<b>x</b>","language":"de"}`},
		{"misspelt namespace", `<feed xmlns="https://www.w3.org/2005/Atom"><entry><link href="/p"/><summary>s</summary></entry></feed>`,
			`{"id":"https://example.org/p","url":"https://example.org/p","content_html":"s","content_text":"s"}`},
		{"RDF", `<rdf:RDF ` + rdfNS + `><item rdf:about="urn:1"><title>t</title></item></rdf:RDF>`, `{"id":"urn:1","title":"t","content_html":""}`},
		{"JSON with wrong types", jsonFeed(`{"id":12,"title":3,"tags":"a, b","author":{"name":"Ann"},"content_text":"t","date_published":"2024-01-02",` +
			`"attachments":[{"url":"/a","size_in_bytes":"9","duration_in_seconds":1.5}]}`),
			`{"id":"12","content_html":"t","content_text":"t","date_published":"2024-01-02T00:00:00Z","authors":[{"name":"Ann"}],"tags":["a","b"],` +
				`"attachments":[{"url":"https://example.org/a","mime_type":"application/octet-stream","duration_in_seconds":1.5}]}`},
	} {
		t.Run(c.name, func(t *testing.T) {
			var got strings.Builder
			encoder := json.NewEncoder(&got)
			encoder.SetEscapeHTML(false)
			equal(t, "error", encoder.Encode(parse(t, c.feed).Body.Entry(0).Item()), nil)
			equal(t, "item", strings.TrimSpace(got.String()), c.want)
		})
	}
}

func TestAnItemWithoutIDOrLinkIsKnownByItsContent(t *testing.T) {
	doc := parse(t, rssItem(`<dc:creator>Ann</dc:creator><pubDate>today</pubDate>`))
	equal(t, "id", doc.Body.Entry(0).Item().ID, fmt.Sprintf("%x", doc.Entries[0].Key))
}

func TestParagraphsAreTheBlocksOfTheContent(t *testing.T) {
	item := Item{ContentHTML: "<h2>One</h2><p>t<b>w</b>o\n &amp; <script>x</script>three<br><br>four"}
	equal(t, "paragraphs", item.Paragraphs(), []string{"One", "two & three", "four"})
	equal(t, "text", item.Text(), "One two & three four")
}

func TestADamagedEntrySpoilsNoOther(t *testing.T) {
	good := parse(t, rssItem(`<guid>1</guid><title>t</title>`)).Body.Entry(0)
	for _, damaged := range []Fragment{
		{}, {Format: JSON, Bytes: []byte(`{"id"`)}, {Format: Atom, Bytes: []byte(`<entry></a></b></c>`)},
		{Format: RSS, Bytes: []byte(`<item xmlns:x="x">` + strings.Repeat("<x:a>", 2_000_000))},
	} {
		items := Items([]Fragment{good, damaged, good})
		equal(t, "items", []any{items[0].Title, items[1].ID != "", items[2].Title}, []any{"t", true, "t"})
	}
}

func TestRealFeedsGiveEveryItemAndEnclosure(t *testing.T) {
	for name, raw := range realFeeds(t) {
		doc := parseReal(t, raw)
		items := Items(fragments(doc.Body))
		feed, err := gofeed.NewParser().Parse(bytes.NewReader(doc.Body.decoded().Bytes))
		for i, item := range items {
			e := doc.Entries[i]
			equal(t, name+": link and title", []any{item.URL != "", item.Title != ""}, []any{e.Link != "", e.Title != ""})
			if err == nil && len(feed.Items) == len(items) {
				want := distinct(feed.Items[i].Enclosures, func(e *gofeed.Enclosure) string { return e.URL })
				equal(t, name+": has the enclosures", len(item.Attachments) >= len(want), true)
				if want := cmp.Or(feed.Items[i].Content, feed.Items[i].Description); doc.Body.Format == RSS && want != "" {
					equal(t, name+": content", item.ContentHTML, strings.TrimSpace(want))
				}
			}
		}
		_, err = json.Marshal(items)
		equal(t, name, err, nil)
	}
}

func BenchmarkItems(b *testing.B) {
	entries := fragments(parse(b, rssFeed(strings.Repeat(`<item><guid>1</guid><link>/p</link><title>A title</title><dc:creator>Ann</dc:creator>`+
		`<pubDate>Tue, 02 Jan 2024 04:04:05 +0100</pubDate><description>`+strings.Repeat("&lt;p>Some words about it.&lt;/p>", 24)+`</description></item>`, 1000))).Body)
	b.ReportAllocs()
	for b.Loop() {
		Items(entries)
	}
	b.ReportMetric(float64(b.N*len(entries))/b.Elapsed().Seconds(), "items/s")
}
