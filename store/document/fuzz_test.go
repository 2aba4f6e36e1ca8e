package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/fxamacker/cbor/v2"
	"pgregory.net/rapid"

	"feedweir/store/document/internal/markup"
	"feedweir/store/document/internal/patch"
)

// checkDocument asserts what holds for everything that Parse accepts.
func checkDocument(t failer, doc *Document) {
	t.Helper()
	if doc.Body.Charset != "" {
		checkUndecoded(t, doc)
		return
	}
	body := doc.Body
	reread := func(what string, text []byte) *Document {
		t.Helper()
		// encoding/xml knows fewer letters in names than today's XML does.
		if err := strict(body.Format, text); err != nil && !strings.Contains(err.Error(), "invalid XML name") {
			t.Fatalf("%s: a strict reader refuses %.600q: %v", what, text, err)
		}
		again, err := Parse(text, Source{URL: feedURL})
		if errors.Is(err, ErrLimit) {
			t.Skip("edits took it past a limit")
		}
		equal(t, what, err, nil)
		equal(t, what, len(again.Entries), body.Len())
		return again
	}
	again := reread("cleaned", body.Bytes)
	equal(t, "cleaned twice", string(again.Body.Bytes), string(body.Bytes))
	equal(t, "entries", again.Entries, doc.Entries)

	keys := map[Sum]bool{}
	for _, e := range doc.Entries {
		keys[e.Key] = true
	}
	equal(t, "distinct keys", len(keys), body.Len())

	entries := fragments(body)
	equal(t, "spliced with its own entries", string(body.Splice(entries).Bytes), string(body.Bytes))
	slices.Reverse(entries)
	linked := reread("spliced", body.Splice(nil).Splice(entries).WithLinks(Links{Self: "https://proxy/", Hub: "https://proxy/hub", Archive: true}))
	equal(t, "links", append(linked.Hubs, linked.Self), []string{"https://proxy/hub", "https://proxy/"})
}

// checkUndecoded asserts that all that is stored as text is UTF-8, and that the entries decode to a sound document.
func checkUndecoded(t failer, doc *Document) {
	t.Helper()
	stored, err := cbor.Marshal(doc)
	equal(t, "encoding", err, nil)
	equal(t, "decoding", cbor.Unmarshal(stored, new(Document)), nil)
	equal(t, "spliced with its own entries", string(doc.Body.Splice(fragments(doc.Body)).Bytes), string(doc.Body.Bytes))
	for _, charset := range []string{doc.Body.Charset, "gbk"} {
		again, err := Parse(doc.Body.WithCharset(charset).Bytes, Source{})
		if errors.Is(err, ErrLimit) {
			t.Skip("decoding took it past a limit")
		}
		if doc.Body.Len() > 0 {
			equal(t, charset, err, nil)
			equal(t, charset, []any{again.CharsetProblem, again.Body.Len()}, []any{"", doc.Body.Len()})
		}
	}
}

func fuzzParse(f *testing.F, seeds ...string) {
	f.Helper()
	for _, seed := range seeds {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, raw []byte) { checkInput(t, raw) })
}

func checkInput(t failer, raw []byte) {
	t.Helper()
	input := bytes.Clone(raw)
	doc, err := Parse(input, Source{URL: strings.ReplaceAll(feedURL, "hunter2", secret)})
	equal(t, "input", input, raw)
	if err != nil {
		equal(t, "a known error", errors.Is(err, ErrNotFeed) || errors.Is(err, ErrLimit), true)
		return
	}
	equal(t, "leaks", bytes.Contains(doc.Body.Bytes, []byte(secret)) && !bytes.Contains(raw, []byte(secret)), false)
	checkDocument(t, doc)
	checkMemos(t, raw, doc)
	_, err = json.Marshal(Items(fragments(doc.Body)))
	equal(t, "items", err, nil)
}

const secret = "0f8c1d7e5b3a"

func FuzzXML(f *testing.F) {
	fuzzParse(f, samples["RSS 2.0"].text, samples["RSS 1.0"].text, samples["Atom 1.0"].text, samples["Atom 0.3"].text,
		`x<?xml version="1.0"?><!DOCTYPE rss [<!ENTITY e "&#1;v">]><rss><channel><item a=b c>&e;&nbsp;&<br>]]></p><item><x:y/></item><!-- c`,
		`<feed xml:base="/a/"><entry><link href=""/><content type="html">&lt;a href="../b"><![CDATA[<img srcset="c 1x,d">]]></content></entry></feed>`)
}

func FuzzJSON(f *testing.F) {
	fuzzParse(f, samples["JSON Feed"].text,
		jsonFeed(`null,{"id":1,"content_html":"\ud83d\ude00<a href=\"..\/a\">\d","authors":[{"url":"a"}],},{"id":1`))
}

// FuzzHTML puts any text where links are edited, in each of its three spellings.
func FuzzHTML(f *testing.F) {
	f.Add(`é<a href="../a&amp;b" src=.&#x2F;c><img srcset='a 1x, //b,'>`)
	f.Add(`<a href=.&#x2F;a&#2;&#xFFFF;&#xFFFE;&#13;]]&gt;>`)
	f.Fuzz(func(t *testing.T, html string) {
		if strings.Contains(html, "]]>") || strict(RSS, []byte("<a><![CDATA["+html+"]]></a>")) != nil {
			t.Skip("XML cannot hold it")
		}
		want := patch.New([]byte(html), math.MaxInt)
		sourceBase(feedURL).editHTML([]byte(html), want.Replace)
		edited := string(want.Bytes())
		for _, spell := range []func(string) string{
			func(s string) string { return rssItem("<description><![CDATA[" + s + "]]></description>") },
			func(s string) string { return rssItem("<description>" + markup.Escape(s) + "</description>") },
			func(s string) string { return jsonFeed(`{"content_html":` + jsonString(s) + `}`) },
		} {
			equal(t, "bytes", string(parse(t, spell(html)).Body.Bytes), spell(edited))
		}
	})
}

// Fuzzing by bytes seldom builds whole constructs; this puts them in every wrong order.
func TestAnySoupOfMarkupComesOutStrict(t *testing.T) {
	pieces := rapid.SampledFrom(strings.Split(`<item>|</item>|<item/>|</rss>|</feed>|<title>|</title>|<guid>|</guid>|<entry>|</entry>|<channel>|</channel>|<channel/>|<description>|</description>|`+
		`<link>|</link>|<content type="html">|</content>|<link rel="hub"/>|<link rel="self"/>|<cloud>|<items>|</items>|<items><rdf:Seq>|<br>|<a|<x:a|<img |</a| href=| b| x:b="c"|`+
		` xml:base=| xmlns=| xmlns:x=|"|'|"../a"|""|>|/>|<|&|&lt;|&#0;|&nbsp;|&e;|]|]]|]]>|<![CDATA[|<!--|-->|-|<?|?>|<!|..|/|a|é| |`+"\x00|\xe9|\xff\x81", "|"))
	frames := rapid.SampledFrom([]string{rssFeed("@"), rssItem("<description>@</description>"), atomFeed("@"), atomEntry("@"), "@" + rssItem(""),
		`<!DOCTYPE rdf:RDF [<!ENTITY e "]]">]><rdf:RDF ` + rdfNS + `><channel><title/>@</channel><item/></rdf:RDF>`})
	rapid.Check(t, func(r *rapid.T) {
		soup := strings.Join(rapid.SliceOfN(pieces, 0, 30).Draw(r, "soup"), "")
		checkInput(r, []byte(strings.Replace(frames.Draw(r, "frame"), "@", soup, 1)))
	})
}
