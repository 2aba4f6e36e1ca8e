package document

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"
)

const (
	origin  = "https://example.org"
	feedURL = "https://user:hunter2@example.org/blog/feed.xml?token=hunter2"
	atomNS  = `xmlns="http://www.w3.org/2005/Atom"`
	rdfNS   = `xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns="http://purl.org/rss/1.0/"`
)

// A failer is a testing.TB or a rapid.T.
type failer interface {
	Helper()
	Skip(args ...any)
	Fatalf(format string, args ...any)
}

func rssFeed(inside string) string {
	return `<rss version="2.0" xmlns:atom="http://www.w3.org/2005/Atom" xmlns:dc="http://purl.org/dc/elements/1.1/">` +
		`<channel><title>Feed</title>` + inside + `</channel></rss>`
}

func rssItem(inside string) string { return rssFeed("<item>" + inside + "</item>") }

func atomFeed(inside string) string {
	return `<feed ` + atomNS + `><title>Feed</title>` + inside + `</feed>`
}

func atomEntry(inside string) string { return atomFeed("<entry>" + inside + "</entry>") }

func jsonFeed(items string) string {
	return `{"version":"https://jsonfeed.org/version/1.1","title":"Feed","items":[` + items + `]}`
}

// parse reads a feed that must be accepted, and must come out strict.
func parse(t failer, text string) *Document {
	t.Helper()
	doc, err := Parse([]byte(text), Source{URL: feedURL})
	if err != nil {
		t.Fatalf("Parse(%.300q): %v", text, err)
	}
	requireStrict(t, doc.Body.Format, doc.Body.Bytes)
	return doc
}

func requireStrict(t failer, format Format, text []byte) {
	t.Helper()
	if err := strict(format, text); err != nil {
		t.Fatalf("a strict reader refuses %.600q: %v", text, err)
	}
}

// strict judges text with parsers that share no code with ours.
func strict(format Format, text []byte) error {
	if !utf8.Valid(text) {
		return errors.New("not UTF-8")
	}
	if format == JSON {
		return json.Unmarshal(text, new(struct{}))
	}
	decoder := xml.NewDecoder(bytes.NewReader(bytes.TrimPrefix(text, []byte("\uFEFF"))))
	for depth, roots := 0, 0; ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) && roots == 1 {
			return nil
		} else if err != nil {
			return err
		}
		switch token := token.(type) {
		case xml.StartElement:
			depth++
			if depth == 1 {
				roots++
			}
		case xml.EndElement:
			depth--
		case xml.CharData:
			if depth == 0 && strings.Trim(string(token), " \t\r\n") != "" {
				return fmt.Errorf("text %q outside the root", token)
			}
		}
	}
}

func fragments(b Body) []Fragment {
	all := make([]Fragment, b.Len())
	for i := range all {
		all[i] = b.Entry(i)
	}
	return all
}

func equal[T any](t failer, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

// An edit is a part of a document before and after Parse.
type edit struct{ name, before, after string }

func testEdits(t *testing.T, wrap func(string) string, edits []edit) {
	t.Helper()
	for _, e := range edits {
		t.Run(e.name, func(t *testing.T) {
			want := wrap(e.after)
			if e.after == unchanged {
				want = wrap(e.before)
			}
			equal(t, "bytes", string(parse(t, wrap(e.before)).Body.Bytes), want)
		})
	}
}

const unchanged = "(unchanged)"

func whole(text string) string { return text }
