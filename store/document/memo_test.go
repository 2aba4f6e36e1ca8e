package document

import (
	"strings"
	"testing"
)

func memosOf(docs ...*Document) Memos {
	memos := Memos{}
	for _, doc := range docs {
		for i := range doc.Memos {
			if memo := &doc.Memos[i]; memo.Digest != 0 {
				memos[memo.Digest] = memo
			}
		}
	}
	return memos
}

// checkMemos asserts that a document reads the same with the memos that it gives under any base.
func checkMemos(t failer, raw []byte, doc *Document) {
	t.Helper()
	docs := []*Document{doc}
	for _, address := range []string{"", "http://other.example/a/b"} {
		if other, err := Parse(raw, Source{URL: address}); err == nil {
			docs = append(docs, other)
		}
	}
	want, _ := Parse(raw, Source{URL: feedURL})
	got, _ := Reparse(raw, Source{URL: feedURL}, memosOf(docs...))
	equal(t, "with memos", got, want)
}

func TestRealFeedsReadTheSameWithMemos(t *testing.T) {
	for _, raw := range realFeeds(t) {
		if doc, err := Parse(raw, Source{URL: feedURL}); err == nil {
			checkMemos(t, raw, doc)
		}
	}
}

func TestAMemoStandsInOnlyForTheSameEntryInTheSameScope(t *testing.T) {
	const dc, other = ` xmlns:x="http://purl.org/dc/elements/1.1/"`, ` xmlns:y="urn:y"`
	const known = `<item><guid>1</guid><x:title>Read</x:title><description>&lt;a href="#note"></description></item>`
	feed := func(attributes, items string) string {
		return `<rss` + attributes + `><channel><title>Feed</title>` + items + `</channel></rss>`
	}
	memos := memosOf(parse(t, feed(dc+other, known)))
	equal(t, "memos", len(memos), 1)
	for _, memo := range memos {
		memo.Title = "Recalled"
	}
	for name, c := range map[string]struct{ text, title string }{
		"after a new entry":         {feed(dc+other, `<item><link>/new</link></item>`+known), "Recalled"},
		"with declarations swapped": {feed(other+dc+` built="now"`, known), "Recalled"},
		"edited":                    {feed(dc+other, strings.Replace(known, "note", "nota", 1)), "Read"},
		"in another namespace":      {feed(` xmlns:x="urn:x"`+other, known), ""},
		"under a declared base":     {feed(dc+other+` xml:base="https://example.org/"`, known), "Read"},
	} {
		doc, err := Reparse([]byte(c.text), Source{URL: feedURL}, memos)
		equal(t, name, err, nil)
		equal(t, name, doc.Entries[len(doc.Entries)-1].Title, c.title)
	}
}
