package document

import (
	"bytes"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/unicode"
)

func encode(t failer, enc encoding.Encoding, text string) []byte {
	t.Helper()
	raw, err := enc.NewEncoder().Bytes([]byte(text))
	equal(t, "encoding", err, nil)
	return raw
}

func TestTextWithADoubtfulLabelPassesThrough(t *testing.T) {
	const title = "Новости"
	xml := func(declaration, removed, link string) string {
		return declaration + rssFeed(removed+"<item><title><![CDATA["+title+"]]></title><link>"+link+"</link></item>")
	}
	declares := func(name string) string { return `<?xml version="1.0" encoding="` + name + `"?>` }
	for name, c := range map[string]struct {
		enc                 encoding.Encoding
		declaration, header string
		charset             string // the true one
		readable            bool   // by us, before the operator names it
	}{
		"UTF-8 under Latin-1":       {unicode.UTF8, declares("utf-8"), "; charset=ISO-8859-1", "utf-8", true},
		"UTF-8 under ASCII":         {unicode.UTF8, "", "; charset=us-ascii", "utf-8", true},
		"UTF-8 declared as Latin-1": {unicode.UTF8, declares("iso-8859-1"), "", "utf-8", true},
		"Cyrillic under UTF-8":      {charmap.Windows1251, declares("windows-1251"), "; charset=utf-8", "cp1251", true},
		"two labels that both fit":  {charmap.KOI8R, declares("koi8-r"), "; charset=iso-8859-1", "koi8-r", true},
		"no label":                  {charmap.Windows1251, "", "", "cp1251", false},
		"a label unknown to us":     {charmap.Windows1251, declares("CP-1251"), "", "cp1251", false},
		"two bytes under UTF-8":     {japanese.ShiftJIS, declares("UTF-8"), "; charset=utf-8", "shift_jis", false},
	} {
		t.Run(name, func(t *testing.T) {
			doc, err := Parse(encode(t, c.enc, xml(c.declaration, "<ttl>5</ttl>", "/a")), Source{URL: feedURL, ContentType: "text/xml" + c.header})
			equal(t, "error", err, nil)
			checkDocument(t, doc)
			body := doc.Body
			equal(t, "bytes", string(body.WithLinks(Links{})), string(encode(t, c.enc, xml(c.declaration, "", origin+"/a"))))
			equal(t, "header", body.ContentType(), "application/rss+xml"+c.header)
			equal(t, "the operator is told", doc.CharsetProblem != "", true)

			for _, made := range []Body{body.JSONFeed(), merge(RSS, fragments(body)), merge(Atom, fragments(body)), Empty(RSS, "", "").Splice(fragments(body))} {
				requireStrict(t, made.Format, made.Bytes)
				equal(t, "our reading", bytes.Contains(made.Bytes, []byte(title)), c.readable)
			}
			equal(t, "our title", []bool{doc.Entries[0].Title == title, body.Entry(0).Item().Title == title}, []bool{c.readable, c.readable})

			set := body.WithCharset(c.charset)
			requireStrict(t, RSS, set.Bytes)
			equal(t, "once charset is set", []string{set.Entry(0).Item().Title, body.Entry(0).WithCharset(c.charset).Item().Title, set.ContentType()},
				[]string{title, title, RSS.ContentType()})
			equal(t, "set twice", set.WithCharset("gbk"), set)
		})
	}
}

func TestOtherTextJoinsAnUndecodedDocumentInASCII(t *testing.T) {
	for _, feed := range []func(string) string{
		func(s string) string {
			return rssItem(`<!--` + s + `--><title>` + s + `</title><enclosure url="a:` + s + `"/><description><![CDATA[<b>` + s + `</b>]]></description>`)
		},
		func(s string) string {
			return jsonFeed(`{"title":"` + s + `","content_html":"<a href=\"/a\">` + s + `"}`)
		},
	} {
		now, err := Parse(encode(t, charmap.Windows1252, feed("Fête")), Source{URL: feedURL})
		equal(t, "error", err, nil)
		older := parse(t, feed("東京 😀")).Body.Entry(0)
		caughtUp := now.Body.Splice([]Fragment{now.Body.Entry(0), older, now.Body.Entry(0).WithID("é").WithContent("<p>東</p>")})

		reader, err := Parse(caughtUp.WithLinks(Links{Self: "https://proxy/"}), Source{Charset: "windows-1252"})
		equal(t, "error", err, nil)
		got := Items(fragments(reader.Body))
		equal(t, "undecoded", []any{got[0].Title, strings.Contains(got[0].ContentHTML, "Fête")}, []any{"Fête", true})
		equal(t, "older", []any{got[1].Title, got[1].ContentHTML, got[1].Attachments}, []any{"東京 😀", older.Item().ContentHTML, older.Item().Attachments})
		equal(t, "edited", []string{got[2].ID, got[2].Title, got[2].ContentHTML}, []string{"é", "Fête", "<p>東</p>"})
	}
}

func TestEntriesThatDifferOnlyInUndecodedBytesAreDistinct(t *testing.T) {
	entry := func(word string) Entry {
		doc, err := Parse(encode(t, charmap.Windows1251, rssItem("<guid>"+word+"</guid><title>"+word+"</title>")), Source{})
		equal(t, "error", err, nil)
		return doc.Entries[0]
	}
	a := entry("кот")
	b := entry("кит")
	equal(t, "same", []bool{a.Key == b.Key, a.Content == b.Content}, []bool{false, false})
}

func TestAPushUnderAnotherHeaderHoldsTheSameEntries(t *testing.T) {
	raw := encode(t, charmap.Windows1251, `<?xml version="1.0" encoding="windows-1251"?>`+rssItem("<title>Новости</title>"))
	polled, err := Parse(raw, Source{ContentType: "text/xml; charset=utf-8"})
	equal(t, "error", err, nil)
	equal(t, "entries", polled.Entries, parse(t, string(raw)).Entries)
}
