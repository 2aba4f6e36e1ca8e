package document

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/fxamacker/cbor/v2"
	"github.com/mmcdole/gofeed"
	"pgregory.net/rapid"
)

// drawFeed makes a feed with entries in varied spellings, and metadata among them.
func drawFeed(t *rapid.T, format Format, name, declarations string) (doc *Document, entries []string) {
	open := map[Format]string{RSS: "<item><guid>%s</guid>", RDF: `<item  rdf:about='%s' >`, Atom: "<entry\n><id>%s</id>", JSON: `{ "id":"%s"`}[format]
	closer := map[Format]string{RSS: "</item>", RDF: "</item >", Atom: "</entry>", JSON: "}"}[format]
	parts := []string{`<x:a x:b='"'/>`, "<![CDATA[</item></entry>]]>", "<!-- <item> -->", "\r\n", "<title>é&#233;&amp;</title>", `<x:a xmlns:x="urn:own"/>`}
	gaps := []string{"", "\n  ", "<!-- gap -->", "<x:meta/>"}
	if format == JSON {
		parts = []string{`,"a":"\"}]"`, `, "b":[{},1e3]`, "\r\n", `,"title":"é\u00e9"`}
		gaps = []string{"", "\n  "}
	}
	var pieces []string
	for i := range rapid.IntRange(0, 4).Draw(t, "entries") {
		entry := fmt.Sprintf(open, fmt.Sprint(name, i)) + strings.Join(rapid.SliceOfN(rapid.SampledFrom(parts), 0, 4).Draw(t, "parts"), "") + closer
		if format == JSON && i > 0 {
			pieces = append(pieces, ",")
		}
		pieces = append(pieces, entry, rapid.SampledFrom(gaps).Draw(t, "gap"))
		entries = append(entries, entry)
	}
	inside := strings.Join(pieces, "")
	const self = `<link ` + atomNS + ` rel="self" href="https://example.org/"/>`
	return parse(t, map[Format]string{
		RSS:  `<rss ` + declarations + `><channel><title>Feed</title>` + inside + self + `</channel></rss>`,
		RDF:  `<rdf:RDF ` + rdfNS + ` ` + declarations + `><channel><title>Feed</title><items><rdf:Seq/></items>` + self + `</channel>` + inside + `</rdf:RDF>`,
		Atom: `<feed ` + atomNS + ` ` + declarations + `><title>Feed</title>` + inside + self + `</feed>`,
		JSON: `{"items":[` + inside + `],"version":"https://jsonfeed.org/version/1","feed_url":"https://example.org/"}`,
	}[format]), entries
}

// stored returns what the store would read back.
func stored[T any](t failer, value T) (back T) {
	t.Helper()
	data, err := cbor.Marshal(value)
	equal(t, "encoding", err, nil)
	equal(t, "decoding", cbor.Unmarshal(data, &back), nil)
	return back
}

func TestSplicingKeepsEachEntrysBytesAndMeaning(t *testing.T) {
	contexts := rapid.SampledFrom([]string{`xmlns:x="urn:a"`, `xmlns:x="urn:b" xml:lang="fr"`, `xmlns:x="urn:a" xml:base="http://b/"`})
	rapid.Check(t, func(t *rapid.T) {
		type candidate struct {
			fragment      Fragment
			entry         Entry
			text, context string
		}
		format := Format(rapid.IntRange(1, 4).Draw(t, "format"))
		context := contexts.Draw(t, "context")
		var pool []candidate
		draw := func(name, context string) *Document {
			doc, texts := drawFeed(t, format, name, context)
			for i, text := range texts {
				pool = append(pool, candidate{stored(t, doc.Body.Entry(i)), doc.Entries[i], text, context})
			}
			return doc
		}
		frame := draw("frame", context)
		equal(t, "its own entries", frame.Body.Splice(fragments(frame.Body)).Bytes, frame.Body.Bytes)
		draw("other", contexts.Draw(t, "other context"))

		body := frame.Body
		for range 3 {
			chosen := rapid.Permutation(pool).Draw(t, "order")[:rapid.IntRange(0, len(pool)).Draw(t, "count")]
			var entries []Fragment
			for _, c := range chosen {
				entries = append(entries, c.fragment)
			}
			body = stored(t, body).Splice(entries)
			doc := parse(t, string(body.Bytes))
			equal(t, "metadata", doc.Meta, frame.Meta)
			equal(t, "count", len(doc.Entries), len(chosen))
			equal(t, "spans", body.Spans, doc.Body.Spans)
			for i, c := range chosen {
				equal(t, "entry", doc.Entries[i], c.entry)
				if got := string(body.Entry(i).Bytes); c.context == context || format == JSON {
					equal(t, "bytes", got, c.text)
				} else {
					equal(t, "bytes after the name", strings.HasSuffix(got, strings.TrimLeft(c.text, "<itemnry")), true)
				}
			}
			equal(t, "self", parse(t, string(body.WithLinks(Links{Self: "https://proxy/"}))).Self, "https://proxy/")
		}
	})
}

func TestAnEntryTakesOnlyWhatItNeedsIntoAnotherFrame(t *testing.T) {
	old := parse(t, `<a:feed xmlns:a="http://www.w3.org/2005/Atom" xmlns:m="urn:m" xmlns:unused="urn:u" xml:base="http://old/" xml:lang="de">`+
		`<a:entry xml:lang="fr"><m:x/><plain/></a:entry></a:feed>`).Body
	got := parse(t, atomFeed("")).Body.Splice([]Fragment{parse(t, rssItem("")).Body.Entry(0), old.Entry(0), {}})
	equal(t, "bytes", string(got.Bytes), atomFeed(
		`<a:entry xmlns="" xmlns:a="http://www.w3.org/2005/Atom" xmlns:m="urn:m" xml:base="http://old/" xml:lang="fr"><m:x/><plain/></a:entry>`))
}

func TestAnEntryAdoptsTheFramesSpellingOfRSS(t *testing.T) {
	old := parse(t, `<rss xmlns="http://backend.userland.com/rss2"><channel><item><guid>1</guid></item></channel></rss>`)
	got := string(parse(t, rssFeed("")).Body.Splice(fragments(old.Body)).Bytes)
	equal(t, "bytes", got, rssItem("<guid>1</guid>"))
	equal(t, "entries", parse(t, got).Entries, old.Entries)
}

func TestSeqListsTheSplicedEntries(t *testing.T) {
	body := parse(t, `<rdf:RDF `+rdfNS+`><channel><items><rdf:Seq><rdf:li resource="a"/></rdf:Seq></items></channel>`+
		`<item rdf:about="a"/><item rdf:about="b&amp;"/></rdf:RDF>`).Body
	got := body.Splice([]Fragment{body.Entry(1)})
	equal(t, "bytes", string(got.Bytes), `<rdf:RDF `+rdfNS+"><channel><items><rdf:Seq>\n<rdf:li rdf:resource=\"b&amp;\"/>\n</rdf:Seq></items></channel>"+
		`<item rdf:about="b&amp;"/></rdf:RDF>`)
}

func TestWithLinks(t *testing.T) {
	all := Links{Self: "s?a&b", Hub: "h", PrevArchive: "p", Current: "c", Archive: true}
	const archive = "\n" + `<fh:archive xmlns:fh="http://purl.org/syndication/history/1.0"/>`
	for _, c := range []struct {
		text  string
		links Links
		want  string
	}{
		{`<feed ` + atomNS + `><id/><link rel="self" href="a:b"/><link rel="prev-archive" href="a:c"/></feed>`, all,
			`<feed ` + atomNS + ">\n<link rel=\"self\" href=\"s?a&amp;b\"/>\n<link rel=\"hub\" href=\"h\"/>\n<link rel=\"current\" href=\"c\"/>\n<link rel=\"prev-archive\" href=\"p\"/>" + archive + `<id/></feed>`},
		{`<rss><channel><link/><link rel="self" href="a:b"/></channel></rss>`, Links{PrevArchive: "p"},
			"<rss><channel>\n" + `<atom:link xmlns:atom="http://www.w3.org/2005/Atom" rel="prev-archive" href="p"/><link/><link rel="self" href="a:b"/></channel></rss>`},
		{jsonFeed(""), all,
			`{"version":"https://jsonfeed.org/version/1.1","feed_url":"s?a&b","hubs":[{"type":"WebSub","url":"h"}],"next_url":"p","title":"Feed","items":[]}`},
		{`{"feed_url":null,"version":"https://jsonfeed.org/version/1","items":[],"next_url":"a:b"}`, all,
			`{"feed_url":"s?a&b","hubs":[{"type":"WebSub","url":"h"}],"version":"https://jsonfeed.org/version/1","items":[],"next_url":"p"}`},
	} {
		body := parse(t, c.text).Body
		equal(t, "with links", string(body.WithLinks(c.links)), c.want)
		equal(t, "without", string(body.WithLinks(Links{})), c.text)
	}
}

func TestEmptyFramesTakeEntriesAndLinks(t *testing.T) {
	const title = `<A> & "B"`
	for name, sample := range samples {
		t.Run(name, func(t *testing.T) {
			from := parse(t, sample.text)
			text := Empty(sample.format, title+"\x00", "https://proxy/f?a&b").Splice(fragments(from.Body)).WithLinks(Links{Self: "https://proxy/", Hub: "https://proxy/hub"})
			doc := parse(t, string(text))
			equal(t, "entries", doc.Entries, from.Entries)
			equal(t, "feed", append(doc.Hubs, doc.Self, doc.Title), []string{"https://proxy/hub", "https://proxy/", title})
			feed, err := gofeed.NewParser().Parse(bytes.NewReader(text))
			equal(t, "gofeed's error", err, nil)
			equal(t, "gofeed's view", fmt.Sprint(feed.FeedLink, len(feed.Items)), "https://proxy/1")
		})
	}
	equal(t, "no format", Empty(0, title, "").Splice(nil).WithLinks(Links{Self: "s"}), nil)
}

func TestOurNextPageTakesThePlaceOfThePublishers(t *testing.T) {
	for _, text := range []string{rssFeed(`<atom:link rel="next" href="/theirs"/>`), `{"next_url":"/theirs",` + jsonFeed("")[1:]} {
		body := parse(t, text).Body
		paged := string(body.WithLinks(Links{Next: "https://proxy/ours"}))
		plain := string(body.WithLinks(Links{Self: "https://proxy/"}))
		equal(t, paged, []bool{strings.Contains(paged, "ours"), strings.Contains(paged, "theirs"), strings.Contains(plain, "theirs")}, []bool{true, false, true})
	}
}
