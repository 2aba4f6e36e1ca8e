package document

import (
	"slices"
	"strings"
	"testing"
)

func TestWhatCountsAsChange(t *testing.T) {
	const (
		rss = `<rss version="2.0" xmlns:m="urn:m"><channel><title>Feed</title><lastBuildDate>build</lastBuildDate><generator>tool</generator>` +
			`<item><guid>1</guid><title>a &amp; b</title><pubDate>date</pubDate><m:x p="1" q="2"><m:y/>z</m:x></item></channel></rss>`
		json = `{"version":"https://jsonfeed.org/version/1","title":"Feed","_built":"build","items":[{"id":1,"title":"a b","date_modified":"date","_x":{"p":1,"q":[2,3]}}]}`
	)
	atom := atomFeed(`<updated>build</updated><entry><id>1</id><source><title>from</title><updated>theirs</updated></source></entry>`)
	for _, c := range []struct{ text, old, new, want string }{
		{rss, "build<", "later<", ""},
		{rss, "tool", "tool 2", ""},
		{rss, "><", ">\r\n\t<!-- 0.3 s --><", ""},
		{rss, "a &amp; b", " a\n<![CDATA[&]]>  &#98;", ""},
		{rss, `p="1" q="2"`, `q='2' p='1'`, ""},
		{rss, `<guid>1</guid><title>a &amp; b</title>`, `<title>a &amp; b</title><guid>1</guid>`, ""},
		{rss, ">date<", ">now<", "dates"},
		{rss, "a &amp; b", "a &amp;b", "content"},
		{rss, `p="1"`, `p="2"`, "content"},
		{rss, "<m:y/>z", "z<m:y/>", "content"},
		{rss, "urn:m", "urn:n", "content"},
		{rss, "<guid>1", "<guid>2", "key content"},
		{rss, "Feed", "Renamed", "meta"},
		{atom, "build", "later", ""},
		{atom, "theirs", "later", ""},
		{atom, "from", "elsewhere", "content"},
		{json, `"build"`, `"later"`, ""},
		{json, `"p":1,"q":[2,3]`, ` "q" : [ 2, 3 ], "\u0070":1`, ""},
		{json, `[2,3]`, `[3,2]`, "content"},
		{json, `"id":1`, `"id":"1"`, "content"},
		{json, `"date"`, `"now"`, "dates"},
		{json, `"Feed"`, `"Renamed"`, "meta"},
	} {
		before := parse(t, c.text)
		after := parse(t, strings.ReplaceAll(c.text, c.old, c.new))
		equal(t, "the case edits the text", strings.Contains(c.text, c.old), true)
		a := before.Entries[0]
		b := after.Entries[0]
		var changed []string
		for i, differs := range []bool{a.Key != b.Key, a.Content != b.Content, a.Dates != b.Dates, before.Meta != after.Meta} {
			if differs {
				changed = append(changed, []string{"key", "content", "dates", "meta"}[i])
			}
		}
		equal(t, c.old+" to "+c.new, strings.Join(changed, " "), c.want)
	}
}

func TestLongTextIsDigestedWholeHoweverItIsSpelled(t *testing.T) {
	text := strings.Repeat("é & ", 20_000)
	content := func(description string) Sum {
		return parse(t, rssItem("<description>"+description+"</description>")).Entries[0].Content
	}
	plain := content("<![CDATA[" + text + "]]>")
	equal(t, "escaped", content(strings.ReplaceAll(text, "&", "&amp;")), plain)
	equal(t, "same with another end", content("<![CDATA["+text+"!]]>") == plain, false)
}

func keysOf(t *testing.T, items ...string) []Sum {
	t.Helper()
	var keys []Sum
	for _, e := range parse(t, rssFeed("<item>"+strings.Join(items, "</item><item>")+"</item>")).Entries {
		keys = append(keys, e.Key)
	}
	return keys
}

func TestAKeyIsTheIdElseTheLinkElseTheContent(t *testing.T) {
	for _, c := range []struct {
		a, b string
		same bool
	}{
		{"<guid>1</guid><link>a</link>", "<guid>1</guid><link>b</link>", true},
		{"<guid/><link>a</link><title>a</title>", "<link>a</link><title>b</title>", true},
		{"<link>a</link>", "<link>b</link>", false},
		{"<title>a</title><pubDate>1</pubDate>", "<title>a</title><pubDate>2</pubDate>", true},
		{"<title>a</title>", "<title>b</title>", false},
	} {
		equal(t, c.a+" and "+c.b, keysOf(t, c.a)[0] == keysOf(t, c.b)[0], c.same)
	}
}

func TestRepeatedIdsLoseNoEntry(t *testing.T) {
	items := []string{
		"<guid>1</guid><link>a</link>",
		"<guid>1</guid><link>b</link><title>a</title>",
		"<guid>1</guid><link>b</link><title>b</title><author>a</author>",
		"<guid>1</guid><link>b</link><title>b</title><pubDate>1</pubDate>",
		"<guid>1</guid><link>b</link><title>b</title><pubDate>2</pubDate>",
	}
	keys := keysOf(t, items...)
	distinct := map[Sum]bool{}
	for _, key := range keysOf(t, slices.Repeat(items, 2)...) {
		distinct[key] = true
	}
	equal(t, "keys of two copies of each", len(distinct), 2*len(items))
	equal(t, "key after an edit", keysOf(t, items[0]+"<title>edited</title>", items[1])[0], keys[0])

	slices.Reverse(items)
	slices.Reverse(keys)
	equal(t, "keys in reverse", keysOf(t, items...), keys)
}

func TestTextIsBlindToIDAndLinkAlone(t *testing.T) {
	for _, wrap := range []func(id, title string) string{
		func(id, title string) string {
			return rssItem("<guid>" + id + "</guid><link>" + id + "</link><title>" + title + "</title>")
		},
		func(id, title string) string {
			return atomEntry("<id>" + id + "</id><link href='" + id + "'/><title>" + title + "</title>")
		},
		func(id, title string) string {
			return jsonFeed(`{"id":"` + id + `","url":"` + id + `","title":"` + title + `"}`)
		},
		func(id, title string) string {
			return `<rdf:RDF ` + rdfNS + `><item rdf:about="` + id + `"><title>` + title + `</title></item></rdf:RDF>`
		},
	} {
		first := parse(t, wrap("1", "a")).Entries[0]
		renamed := parse(t, wrap("2", "a")).Entries[0]
		edited := parse(t, wrap("1", "b")).Entries[0]
		equal(t, wrap("1", "a"), []bool{first.Text == renamed.Text, first.Content == renamed.Content, first.Text == edited.Text},
			[]bool{true, false, false})
	}
}

func TestFieldsTellWhatAnEntryLacks(t *testing.T) {
	fields := func(feed string) uint64 { return parse(t, feed).Entries[0].Fields }
	stub := fields(atomEntry(`<id>1</id><title>a</title><link href="a"/><author><name>b</name></author><published>c</published><updated>c</updated>`))
	for _, field := range []string{`<media:group><media:title/></media:group>`, `<summary>a</summary>`, `<content>a</content>`} {
		equal(t, field, fields(atomEntry(field))&^stub != 0, true)
	}
	equal(t, "empty fields", fields(rssItem(`<title> </title><description><![CDATA[]]></description>`))|fields(jsonFeed(`{"a":"","b":null,"c":[ ]}`)), 0)
}
