package opml

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	"pgregory.net/rapid"
)

const clean = `<?xml version="1.0" encoding="UTF-8"?>
<opml version="2.0"><head><title>Mine</title></head><body>
<outline text="Café">
<outline type="rss" text="Q &amp; A – daily" xmlUrl="https://a.example/?a=1&amp;copy=2&amp;region=3" htmlUrl="https://a.example/"/>
</outline>
<outline text="B" xmlUrl="https://b.example/"></outline>
</body></opml>
`

func encoded(t *testing.T, e encoding.Encoding, text string) string {
	t.Helper()
	out, err := e.NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	return out
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	want := []Entry{
		{Line: 4, URL: "https://a.example/?a=1&copy=2&region=3", Title: "Q & A – daily", SiteURL: "https://a.example/", Folder: []string{"Café"}},
		{Line: 6, URL: "https://b.example/", Title: "B"},
	}
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	for name, file := range map[string]string{
		"clean":                 clean,
		"byte order mark":       "\uFEFF" + clean,
		"CRLF":                  with("\n", "\r\n"),
		"CR":                    with("\n", "\r"),
		"UTF-16LE":              encoded(t, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), clean),
		"UTF-16BE with no mark": encoded(t, unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), clean),
		"UTF-32":                encoded(t, utf32.UTF32(utf32.LittleEndian, utf32.UseBOM), clean),
		"Mac Roman declared":    encoded(t, charmap.Macintosh, with("UTF-8", "macintosh")),
		"bare ampersands":       with("&amp;", "&"),
		"HTML entities":         with("é", "&eacute;", "–", "&#x2013;"),
		"names in any case":     with("xmlUrl", "XMLURL", "outline", "Outline", "htmlUrl", "htmlurl"),
		"no-break spaces":       with("<outline ", "<outline\u00A0", `" `, "\"\u00A0\u00A0"),
		"single quotes":         with(`"`, `'`),
		"title for text":        with("text=", "title="),
		"url for xmlUrl":        with(`" xmlUrl="https://a`, `" url="https://a`),
		"spaces around values":  with(`xmlUrl="`, `xmlUrl = " `),
		"namespace prefix":      with("<outline", "<o:outline", "</outline", "</o:outline"),
		"empty title element":   with("<title>Mine</title>", "<title/>"),
		"comment and CDATA":     with("Mine", `<!-- <outline xmlUrl="x"/> --><![CDATA[><outline xmlUrl="x"/>]]>`),
		"junk around it":        "Warning: old PHP " + clean + "the end\x1a",
		"nameless folder":       with(`<outline text="B"`, `<outline><outline text="B"`, "</body>", "</outline></body>"),
	} {
		if got, err := Read([]byte(file)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s gave %+v, %v", name, got, err)
		}
	}
}

func TestAWrongLabelLosesNoFeedAndIsNamed(t *testing.T) {
	for file, cause := range map[string]string{
		encoded(t, charmap.Windows1252, clean):           "not valid utf-8 (from the XML declaration), first on line 3",
		strings.Replace(clean, "UTF-8", "ISO-8859-1", 1): "valid UTF-8",
	} {
		got, err := Read([]byte(file))
		if err != nil || len(got) != 3 || got[1].URL != "https://b.example/" || !strings.Contains(got[2].Problem, cause) {
			t.Errorf("got %+v, %v, want two feeds and %q", got, err, cause)
		}
	}
}

func TestOtherShapesOfList(t *testing.T) {
	for _, c := range []struct{ file, want string }{
		{"# mine\n\nhttps://a.example/feed \"tag\"\r\n  \"b.example/rss\",\n", "3 https://a.example/feed []|4 b.example/rss []"},
		{`<outline xmlUrl="a" category="/News/Local, Work"/>`, "1 a [News Local]|1 a [Work]"},
		{`<outline text="F"><outline xmlUrl="a" category="Work"><outline xmlUrl="b"/>`, "1 a [F]|1 b [F]"},
		{"<opml><body><outline xmlUrl='a'/>\n<outline xmlUrl='b", "1 a []|2 the file is cut off here, so feeds may be missing []"},
		{"<opml><body/></opml>", ""},
		{`<opml><outline text="prefs"><outline pref-name="x"/></outline></opml>`, ""},
	} {
		entries, err := Read([]byte(c.file))
		var got []string
		for _, e := range entries {
			got = append(got, fmt.Sprint(e.Line, " ", e.URL+e.Problem, " ", e.Folder))
		}
		if err != nil || strings.Join(got, "|") != c.want {
			t.Errorf("%q gave %q, %v", c.file, got, err)
		}
	}
}

func TestRefusalsNameTheCause(t *testing.T) {
	for file, cause := range map[string]string{
		" \n":                           "empty",
		`{"feeds":[]}`:                  "JSON",
		"PK\x03\x04\x00\x00":            "compressed",
		"\x89PNG\r\n\x1a\n\x00\x00\rIH": "not text",
		"<!doctype html><html><body>":   "web page",
		"<rss><channel/></rss>":         "is a feed",
		"<svg/>":                        "no opml or outline",
		strings.Repeat("<outline text=a>", maxDepth+1):                                                     "nested more than 256",
		strings.Repeat("a\n", maxEntries+1):                                                                "more than 500000",
		"<outline text=" + strings.Repeat("a", 1<<20) + ">" + strings.Repeat("<outline xmlUrl='a'/>", 100): "over 64 MiB",
	} {
		if _, err := Read([]byte(file)); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%.30q gave %v, want %q", file, err, cause)
		}
	}
}

func TestWhatIsWrittenIsReadBack(t *testing.T) {
	name := rapid.StringMatching(`[a<&"'é>]([ -~ü語\t\xA0]{0,8}[a;])?`)
	entry := rapid.Custom(func(t *rapid.T) Entry {
		folder := rapid.SliceOfN(rapid.OneOf(name, rapid.Just("same")), 0, 3).Draw(t, "folder")
		return Entry{URL: name.Draw(t, "url"), Title: name.Draw(t, "title"), SiteURL: name.Draw(t, "site"), Folder: folder}
	})
	rapid.Check(t, func(t *rapid.T) {
		entries, file := rapid.SliceOf(entry).Draw(t, "entries"), new(bytes.Buffer)
		if err := Write(file, entries, []string{"A note."}); err != nil {
			t.Fatal(err)
		}
		got, err := Read(file.Bytes())
		same := func(a, b Entry) bool {
			return a.URL == b.URL && a.Title == b.Title && a.SiteURL == b.SiteURL && slices.Equal(a.Folder, b.Folder)
		}
		if err != nil || !slices.EqualFunc(got, entries, same) {
			t.Fatalf("got %+v, %v from\n%s", got, err, file)
		}
	})
}

func FuzzWhatIsReadCanBeWritten(f *testing.F) {
	f.Add([]byte(clean))
	f.Add([]byte("https://a.example/\x01\n"))
	f.Add([]byte("\xff\xfe<\x00"))
	f.Fuzz(func(t *testing.T, raw []byte) {
		entries, err := Read(raw)
		if err != nil {
			return
		}
		var file bytes.Buffer
		if err = Write(&file, entries, nil); err == nil {
			err = xml.Unmarshal(file.Bytes(), new(struct{}))
		}
		if err != nil {
			t.Fatalf("%v in\n%s", err, &file)
		}
	})
}
