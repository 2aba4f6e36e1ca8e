package document

import (
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

func TestTextIsReadByItsLabel(t *testing.T) {
	const title = "Новости"
	declared := func(name string) string {
		return `<?xml version="1.0" encoding="` + name + `"?>` + "\n" + rssItem("<title>"+title+"</title>")
	}
	header := func(name string) Source { return Source{ContentType: "text/xml; charset=" + name} }
	utf16 := unicode.UTF16
	for name, c := range map[string]struct {
		enc     encoding.Encoding
		text    string
		src     Source
		problem string
	}{
		"declaration":               {enc: charmap.Windows1251, text: declared("windows-1251")},
		"behind a warning":          {enc: charmap.KOI8R, text: "<b>Warning</b>" + declared("KOI8-R")},
		"seven bits":                {enc: japanese.ISO2022JP, text: declared("iso-2022-jp")},
		"header over declaration":   {enc: charmap.KOI8R, text: declared("utf-8"), src: header(`"koi8-r"`)},
		"unknown header":            {enc: charmap.KOI8R, text: declared("koi8-r"), src: header("binary")},
		"mark over header":          {enc: unicode.UTF8BOM, text: declared("koi8-r"), src: header("koi8-r")},
		"setting over all":          {enc: charmap.KOI8R, text: declared("utf-8"), src: Source{ContentType: "text/xml; charset=gbk", Charset: "koi8-r"}},
		"UTF-16":                    {enc: utf16(unicode.LittleEndian, unicode.UseBOM), text: declared("utf-8")},
		"UTF-16 with no mark":       {enc: utf16(unicode.BigEndian, unicode.IgnoreBOM), text: jsonFeed(`{"title":"` + title + `"}`)},
		"UTF-32":                    {enc: utf32.UTF32(utf32.LittleEndian, utf32.UseBOM), text: declared("utf-32")},
		"UTF-16 that is none":       {enc: unicode.UTF8, text: declared("utf-16"), src: header("utf-16")},
		"JSON":                      {enc: unicode.UTF8, text: jsonFeed(`{"title":"` + title + `"}`), src: header("iso-8859-1")},
		"quoted declaration":        {enc: unicode.UTF8, text: rssItem(`<title>` + title + `</title><description><![CDATA[<?xml encoding="gbk">]]></description>`)},
		"replacement character":     {enc: unicode.UTF8, text: declared("utf-8") + "<!--\uFFFD-->"},
		"cut within a character":    {enc: encoding.Nop, text: strings.TrimSuffix(declared("utf-8"), "</channel></rss>") + "<item>\xd0"},
		"header alone":              {enc: japanese.EUCJP, text: rssItem("<title>" + title + "</title>"), src: header("euc-jp")},
		"seven bits under a header": {enc: japanese.ISO2022JP, text: declared("iso-2022-jp"), src: header("utf-8")},
		"JSON by its header":        {enc: charmap.KOI8R, text: jsonFeed(`{"title":"` + title + `"}`), src: header("koi8-r")},
		"a stray byte": {enc: encoding.Nop, text: declared("utf-8") + "<!--\x92-->",
			problem: "some of the text is not valid utf-8 (from the XML declaration), first on line 2"},
	} {
		raw, err := c.enc.NewEncoder().Bytes([]byte(c.text))
		equal(t, name, err, nil)
		doc, err := Parse(raw, c.src)
		equal(t, name, err, nil)
		requireStrict(t, doc.Body.Format, doc.Body.Bytes)
		equal(t, name, []any{doc.Entries[0].Title == title, doc.CharsetProblem}, []any{true, c.problem})
	}
}

func TestALabelThatSwallowsMarkupLosesNoEntry(t *testing.T) {
	doc, err := Parse([]byte(rssFeed(strings.Repeat("<item><title><![CDATA[新]]></title></item>", 3))), Source{ContentType: "text/xml; charset=gbk"})
	equal(t, "error", err, nil)
	equal(t, "entries", []any{len(doc.Entries), doc.CharsetProblem != ""}, []any{3, true})
}

func TestCheckCharset(t *testing.T) {
	for name, known := range map[string]bool{"": true, "UTF-8": true, "cp1251": true, "Shift_JIS": true, "klingon": false, "iso-2022-kr": false} {
		equal(t, name, CheckCharset(name) == nil, known)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte("<?xml encoding='koi8-r'?>\xf0\xd2\xc9"), "text/xml; charset=gbk")
	f.Add([]byte("\xff\xfe<\x00\x00\xd8"), "")
	f.Fuzz(func(t *testing.T, raw []byte, contentType string) {
		if text, _ := Decode(raw, Source{ContentType: contentType}); !utf8.Valid(text) || len(text) > 3*len(raw) {
			t.Fatalf("got %q", text)
		}
	})
}
