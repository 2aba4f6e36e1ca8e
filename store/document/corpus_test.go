package document

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/mmcdole/gofeed"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"
)

// realFeeds returns captures of real sites' feeds, by file name.
func realFeeds(tb testing.TB) map[string][]byte {
	tb.Helper()
	if testing.Short() {
		tb.Skip("the real feeds take a while")
	}
	const folder = "../../../shared/feeds"
	paths, _ := filepath.Glob(folder + "/*.[xj][ms][lo]*")
	if len(paths) == 0 {
		tb.Skip("no real feeds in " + folder)
	}
	feeds := map[string][]byte{}
	for _, path := range paths {
		raw, err := os.ReadFile(path)
		equal(tb, "reading", err, nil)
		feeds[filepath.Base(path)] = raw
	}
	return feeds
}

// parseReal is parse for a feed that may be left undecoded.
func parseReal(t failer, raw []byte) *Document {
	t.Helper()
	doc, err := Parse(raw, Source{URL: feedURL})
	equal(t, "error", err, nil)
	requireStrict(t, doc.Body.Format, doc.Body.decoded().Bytes)
	return doc
}

func TestRealFeedsAgreeWithGofeed(t *testing.T) {
	for name, raw := range realFeeds(t) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			doc := parseReal(t, raw)
			checkDocument(t, doc)
			feed, err := gofeed.NewParser().Parse(bytes.NewReader(raw))
			if err != nil {
				equal(t, "has entries", len(doc.Entries) > 0, true)
				return
			}
			equal(t, "entries", len(doc.Entries) >= len(feed.Items), true)
			for i, item := range feed.Items {
				if e := doc.Entries[i]; item.PublishedParsed != nil && !item.PublishedParsed.Equal(e.Published) {
					equal(t, "date", e.Updated, item.PublishedParsed.UTC())
				}
				if strings.HasPrefix(item.Link, "http") && !strings.Contains(item.Link, "&") {
					equal(t, "link", doc.Entries[i].Link, item.Link)
				}
			}
		})
	}
}

func TestReshapedRealFeedsGiveTheSameEntries(t *testing.T) {
	declaration := regexp.MustCompile(`^\x{FEFF}?(<\?xml .*?\?>)?`)
	prefix := regexp.MustCompile(`(</?|xmlns:)(dc|atom|content|sy)([:=])`)
	encode := func(enc encoding.Encoding) func(string) string {
		return func(text string) string {
			encoded, _ := enc.NewEncoder().String(text) // each of these holds all of Unicode
			return encoded
		}
	}
	shapes := map[string]func(text string) string{
		"byte order mark": encode(unicode.UTF8BOM),
		"UTF-16":          encode(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)),
		"bare UTF-16":     encode(unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)),
		"GB 18030":        encode(simplifiedchinese.GB18030),
		"line ends":       strings.NewReplacer("\n", "\r\n").Replace,
		"prefixes":        func(text string) string { return prefix.ReplaceAllString(text, "${1}my-$2$3") },
	}
	for name, raw := range realFeeds(t) {
		if len(raw) > 100<<10 {
			continue // for speed; size is no part of a shape
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cleaned, _ := Parse(raw, Source{})
			want, _ := Parse(cleaned.Body.decoded().Bytes, Source{})
			text := strings.TrimSpace(declaration.ReplaceAllString(string(want.Body.Bytes), ""))
			for shape, reshape := range shapes {
				var src Source
				if shape == "GB 18030" {
					src.Charset = "gb18030"
				}
				got, err := Parse([]byte(reshape(text)), src)
				equal(t, shape, err, nil)
				equal(t, shape, got.Entries, want.Entries)
				equal(t, shape, []any{got.Meta, got.Hints, got.Self}, []any{want.Meta, want.Hints, want.Self})
			}
		})
	}
}
