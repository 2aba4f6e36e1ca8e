package document

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/mmcdole/gofeed"
)

func BenchmarkRealFeeds(b *testing.B) {
	feeds := realFeeds(b)
	run := func(name string, read func(raw []byte)) {
		b.Run(name, func(b *testing.B) {
			size := 0
			for _, raw := range feeds {
				size += len(raw)
			}
			b.SetBytes(int64(size))
			b.ReportAllocs()
			for b.Loop() {
				for _, raw := range feeds {
					read(raw)
				}
			}
		})
	}
	run("Parse", func(raw []byte) { _, _ = Parse(raw, Source{URL: feedURL}) })
	run("gofeed", func(raw []byte) { _, _ = gofeed.NewParser().Parse(bytes.NewReader(raw)) })
}

// BenchmarkLargest reads documents of 64 MiB, among them the costliest shapes known.
func BenchmarkLargest(b *testing.B) {
	description := func(s string) string { return rssItem("<link>a</link><description>" + s + "</description>") }
	for _, c := range []struct {
		name, unit string
		wrap       func(string) string
	}{
		{"podcast", `<item><guid>1</guid><pubDate>Tue, 02 Jan 2024 04:04:05 +0100</pubDate><enclosure url="/a.mp3"/><description>` +
			strings.Repeat("&lt;p>Some words about it.&lt;/p>", 30) + `</description></item>`, rssFeed},
		{"one text", "some words ", description},
		{"one legacy text", "\xed\xee\xe2\xee\xf1\xf2\xe8 ", description},
		{"one JSON text", `words\n`, func(s string) string { return jsonFeed(`{"url":"a","content_html":"` + s + `"}`) }},
		{"tiny elements", "<a/>", rssItem},
		{"tiny members", `"":0,`, func(s string) string { return jsonFeed(`{` + s + `"id":1}`) }},
		{"declarations", `<a xmlns="b"/>`, rssItem},
		{"refused for depth", "<a>", rssItem},
		{"refused for entries", "<item/>", rssFeed},
		{"refused for growth", "&", description},
	} {
		b.Run(c.name, func(b *testing.B) {
			raw := []byte(c.wrap(strings.Repeat(c.unit, 64<<20/len(c.unit))))
			b.SetBytes(int64(len(raw)))
			b.ReportAllocs()
			for b.Loop() {
				_, err := Parse(raw, Source{URL: feedURL})
				equal(b, fmt.Sprint("refused: ", err), err != nil, strings.HasPrefix(c.name, "refused"))
			}
		})
	}
}

func BenchmarkSplice(b *testing.B) {
	body := parse(b, rssFeed(strings.Repeat("<item><dc:creator>"+strings.Repeat("x", 2000)+"</dc:creator></item>", 100))).Body
	entries := fragments(body)
	b.SetBytes(int64(len(body.Bytes)))
	b.ReportAllocs()
	for b.Loop() {
		body.Splice(entries).WithLinks(Links{Self: "https://proxy/", Hub: "https://proxy/hub"})
	}
}
