package document

import (
	"strings"
	"testing"
)

func TestAnEntryTakesTheIDOfAnEarlierOne(t *testing.T) {
	const link = "https://example.org/new"
	rdf := func(item string) string { return `<rdf:RDF ` + rdfNS + `>` + item + `</rdf:RDF>` }
	earlier := []string{
		rssItem(`<guid isPermaLink="false">a&amp;'b</guid>`), rssItem(`<guid>https://example.org/old</guid>`), rssItem(`<link>/old</link>`),
		atomEntry(`<id>urn:old</id>`), atomEntry(`<link href="/old"/>`), rdf(`<item rdf:about="urn:old"></item>`), jsonFeed(`{"id":7}`), jsonFeed(`{"url":"/old"}`),
	}
	for _, text := range []string{
		rssItem(`<title>t</title><guid>` + link + `</guid>`), rssItem(`<link>/new</link><guid>1</guid><title>t</title><atom:id>2</atom:id>`),
		rssItem(`<title>t</title><link>/new</link>`), atomEntry(`<title>t</title><link href="/new"/><id>1</id>`),
		rdf(`<item rdf:about='1'><title>t</title><link>/new</link></item>`), rdf(`<item><title>t</title><link>/new</link></item>`),
		jsonFeed(`{"title":"t","id":1,"url":"/new"}`), jsonFeed(`{"title":"t","url":"/new"}`),
	} {
		doc := parse(t, text)
		entry := doc.Body.Entry(0)
		equal(t, "under its own id", entry.WithIDOf(entry), entry)
		equal(t, "under none", entry.WithIDOf(parse(t, rssItem("<title>t</title>")).Body.Entry(0)), entry)
		for _, before := range earlier {
			old := parse(t, before)
			if doc.Body.Format == RSS && old.Body.Format == RSS && !strings.Contains(text+before, "<guid") {
				continue // see the next test
			}
			spliced := string(doc.Body.Splice([]Fragment{entry.WithIDOf(old.Body.Entry(0))}).Bytes)
			got := parse(t, spliced).Entries[0]
			equal(t, spliced, []any{got.Key, got.Link, got.Text}, []any{old.Entries[0].Key, link, doc.Entries[0].Text})
		}
	}
	empty := parse(t, rssFeed("<item/>")).Body.Entry(0).WithIDOf(parse(t, atomEntry("<id>1</id>")).Body.Entry(0))
	equal(t, "an empty entry", string(empty.Bytes), `<item><guid isPermaLink="false">1</guid></item>`)
}

func TestAnItemWithNoIDNeverGainsOne(t *testing.T) {
	item := func(link string) Fragment {
		return parse(t, rssItem(`<title>t</title><link>`+link+`</link><description>d</description>`)).Body.Entry(0)
	}
	earlier := item("https://a.example/7?visit=1&amp;x")
	moved := item("https://b.example/7?visit=1&amp;x")
	equal(t, "with another query", item("https://a.example/7?visit=2").WithIDOf(earlier), earlier)
	equal(t, "on another host", moved.WithIDOf(earlier), moved)
}
