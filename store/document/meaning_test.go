package document

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
)

func ids(b Body) (all []string) {
	for _, item := range Items(fragments(b)) {
		all = append(all, item.ID)
	}
	return all
}

func TestEntriesThatShareAnIDGetDistinctAndStableOnes(t *testing.T) {
	for name, item := range map[string]string{
		"the home page": "<item><link>https://a.example/</link><title>Post %d</title><description>%s</description></item>",
		"another page":  "<item><link>https://a.example/news</link><title>Post %d</title><description>%s</description></item>",
		"a guid":        "<item><guid>0</guid><link>https://a.example/%d</link><description>%s</description></item>",
	} {
		window := func(text string, posts ...int) Body {
			items := "<link>https://a.example</link>"
			for _, n := range posts {
				items += fmt.Sprintf(item, n, text)
			}
			return parse(t, rssFeed(items)).Body
		}
		first := window("a", 3, 2, 1)
		later := window("edited", 4, 3, 2)
		equal(t, name, len(slices.Compact(slices.Sorted(slices.Values(append(ids(first), ids(later)...))))), 4)
		equal(t, name, ids(later)[1:], ids(first)[:2])
		equal(t, name, ids(later.Splice([]Fragment{first.Entry(2)}).JSONFeed()), ids(first)[2:])
		if name == "the home page" {
			equal(t, "pushed alone", ids(window("a", 3)), ids(first)[:1])
		}
	}
	const twice = "<item><guid>1</guid><title>One</title></item>"
	equal(t, "one post listed twice", ids(parse(t, rssFeed(twice+twice)).Body), []string{"1", "1"})
	untitled := ids(parse(t, rssFeed("<item><link>a:b</link><description>1</description></item><item><link>a:b</link><description>2</description></item>")).Body)
	equal(t, "untitled posts differ", untitled[0] != untitled[1], true)
}

func TestACounterLeavesTheItemTheSame(t *testing.T) {
	entry := func(title string, views int) Fragment {
		return parse(t, rssItem(fmt.Sprintf(`<guid>1</guid><title>%s</title><slash:comments>%d</slash:comments>`+
			`<media:community><media:starRating count="%[2]d"/><media:statistics views="%[2]d"/></media:community>`, title, views))).Body.Entry(0)
	}
	equal(t, "same", []bool{entry("a", 1).SameItem(entry("a", 2)), entry("a", 1).SameItem(entry("b", 1))}, []bool{true, false})
}

func TestAPlayerIsNoAttachment(t *testing.T) {
	item := parse(t, rssItem(`<enclosure url="a:1" type="application/x-shockwave-flash"/><media:group><media:content url="a:2" type="application/x-shockwave-flash"/>`+
		`<media:content url="a:3" type="text/html" medium="video"/><media:content url="a:4" type="video/mp4"/></media:group>`)).Body.Entry(0).Item()
	equal(t, "attachments", item.Attachments, []Attachment{{URL: "a:4", MIMEType: "video/mp4"}})
}

func TestNestedCDATAKeepsAllItsText(t *testing.T) {
	const script = "<script>// <![CDATA[ x // ]]></script>"
	for _, html := range []string{"<p>a</p>" + script + "<p>b</p>", script + "<p>a &amp; b</p>" + script} {
		doc := parse(t, rssItem("<description><![CDATA["+html+"]]>\n</description><title><![CDATA[One]]></title>"))
		checkDocument(t, doc)
		equal(t, "item", []string{doc.Body.Entry(0).Item().ContentHTML, doc.Entries[0].Title}, []string{html, "One"})
	}
	testEdits(t, rssItem, []edit{{"escaped", "<description><![CDATA[<![CDATA[ x ]]]]><![CDATA[>]]></description>", unchanged}})
}

func TestPodpingIsRemoved(t *testing.T) {
	testEdits(t, rssFeed, []edit{{"podping", `<p:podping xmlns:p="https://podcastindex.org/namespace/1.0" usesPodping="true"/>`, ""}})
}

func TestAnEntryInheritsItsFeedsAuthors(t *testing.T) {
	ann := []Author{{Name: "Ann", URL: origin + "/ann"}}
	bob := []Author{{Name: "Bob"}}
	for _, feed := range []string{
		atomFeed(`<entry><id>1</id></entry><entry><id>2</id><author><name>Bob</name></author></entry><author><name>Ann</name><uri>/ann</uri></author>`),
		atomFeed(`<author><name>Ann</name><uri>/ann</uri></author><entry><id>1</id></entry><entry><source><author><name>Bob</name></author></source></entry>`),
		`{"version":"https://jsonfeed.org/version/1","author":{"name":"Ann","url":"/ann"},"items":[{"id":"1"},{"id":"2","author":{"name":"Bob"}}]}`,
	} {
		body := parse(t, feed).Body
		for _, b := range []Body{body, parse(t, string(merge(Atom, fragments(body)).Bytes)).Body, parse(t, string(merge(JSON, fragments(body)).Bytes)).Body} {
			equal(t, string(b.Bytes), [][]Author{b.Entry(0).Item().Authors, b.Entry(1).Item().Authors}, [][]Author{ann, bob})
		}
		equal(t, "in RSS", merge(RSS, fragments(body)).Entry(0).Item().Authors, []Author{{Name: "Ann"}})
	}
	equal(t, "a view is no author", merge(Atom, fragments(parse(t, rssItem("<guid>1</guid>")).Body)).Entry(0).Item().Authors, nil)
}

func TestAViewIsValid(t *testing.T) {
	entry := parse(t, rssItem("<guid>12345</guid>")).Body.Entry(0)
	from := Origin{ID: "a", Title: "A", URL: "https://a.example/"}
	for _, format := range []Format{RSS, Atom, JSON} {
		doc := parse(t, string(ViewFrame(format, "All", "urn:x", "https://proxy/", mergedAt).Splice([]Fragment{entry.Merged(format, from)}).Bytes))
		equal(t, "site and source", []string{doc.SiteURL, doc.Body.Entry(0).SourceTitle(), doc.Body.Entry(0).Item().Title}, []string{"https://proxy/", "A", ""})
		for _, claim := range []string{`rel="self"`, "<source url", "feed_url"} {
			equal(t, "a site is named as a feed", bytes.Contains(doc.Body.Bytes, []byte(claim)), false)
		}
	}
	id := entry.Merged(Atom, from).Item().ID
	equal(t, id, []bool{strings.HasPrefix(id, "urn:feedweir:"), id == entry.Merged(Atom, Origin{ID: "b"}).Item().ID}, []bool{true, false})
	equal(t, "an absolute id", entry.WithID("tag:a,2020:1").Merged(Atom, from).Item().ID, "tag:a,2020:1")
}

func TestAnEpisodeKeepsItsPodcastTagsInEveryFormat(t *testing.T) {
	entry := parse(t, rssItem(`<guid>1</guid><itunes:episode>12</itunes:episode><podcast:season name="x">3</podcast:season>`+
		`<podcast:transcript url="/1.vtt" type="text/vtt" language="en"/><podcast:chapters url="/1.json" type="application/json+chapters"/>`)).Body.Entry(0)
	want := &Podcast{
		Episode: new(12.0), Season: 3, Transcripts: []PodcastFile{{origin + "/1.vtt", "text/vtt", "en"}},
		Chapters: &PodcastFile{URL: origin + "/1.json", MIMEType: "application/json+chapters"},
	}
	for _, format := range []Format{RSS, RDF, Atom, JSON} {
		equal(t, format.String(), entry.In(format).Item().Podcast, want)
	}
}

func TestWithText(t *testing.T) {
	equal(t, "text", Item{ContentHTML: "<p>a &amp; <b>b</b></p><script>x</script><p>c"}.WithText().ContentText, "a & b\n\nc")
}

func TestTitleKey(t *testing.T) {
	for other, same := range map[string]bool{"IT&#8217;S CAFE\u0301 C++ – 2": true, "<b>It’s</b> café C++ 2…": true, "It's café C - 2": false, "It's café C++ - 3": false} {
		equal(t, other, TitleKey(other) == TitleKey("It's café C++ - 2"), same)
	}
}

func TestFullTextKeepsTheSummaryAndAllElse(t *testing.T) {
	const full, other = `<p>Full &amp; "é" ]]></p>`, `<x:y xmlns:x="a:b"><![CDATA[ z ]]></x:y>`
	for _, feed := range []string{
		rssItem(`<guid>1</guid><description>Short</description>` + other),
		rssItem(`<guid>1</guid><description>Short</description><content:encoded>Longer</content:encoded>` + other),
		rssItem(`<guid>1</guid><content:encoded><![CDATA[<p>Short</p>]]></content:encoded>` + other),
		`<rdf:RDF ` + rdfNS + `><channel><title/></channel><item rdf:about="1"><description>Short</description>` + other + `</item></rdf:RDF>`,
		atomEntry(`<id>1</id><summary>Short</summary>` + other),
		atomEntry(`<id>1</id><summary>Short</summary><content src="a:b"/>` + other),
		atomEntry(`<id>1</id><content type="html">&lt;p>Short</content>` + other),
		`<a:feed xmlns:a="http://www.w3.org/2005/Atom"><a:entry><a:id>1</a:id><a:content>Short</a:content>` + other + `</a:entry></a:feed>`,
		`<feed xmlns="http://purl.org/atom/ns#"><entry><id>1</id><summary>Short</summary>` + other + `</entry></feed>`,
		jsonFeed(`{"id":"1","content_text":"Short","_x":` + jsonString(other) + `}`),
		jsonFeed(`{"id":"1","content_html":"Longer","summary":"Short","_x":` + jsonString(other) + `}`),
	} {
		body := parse(t, feed).Body
		entry := parse(t, string(body.Splice([]Fragment{body.Entry(0).WithContent("x").WithContent(full)}).Bytes)).Body.Entry(0)
		item := entry.Item()
		equal(t, feed, []string{item.ID, item.Summary, item.ContentHTML}, []string{"1", "Short", full})
		equal(t, feed, bytes.Contains(entry.Bytes, []byte(other)) || bytes.Contains(entry.Bytes, []byte(jsonString(other))), true)
	}
}
