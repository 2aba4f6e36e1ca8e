package document

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"html"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// An Item is what an entry means, whatever its format. It marshals as an item of JSON Feed 1.1.
// Its text is the publisher's: nothing in it is sanitised, and an address may have any scheme.
type Item struct {
	ID          string `json:"id"` // the publisher's, else URL, else a digest; one that entries share gains a suffix
	URL         string `json:"url,omitempty"`
	ExternalURL string `json:"external_url,omitempty"`
	Title       string `json:"title,omitempty"`        // plain text
	ContentHTML string `json:"content_html"`           // also set for an entry of plain text
	ContentText string `json:"content_text,omitempty"` // only if the publisher gave plain text; see WithText
	Summary     string `json:"summary,omitempty"`      // plain text
	Image       string `json:"image,omitempty"`
	BannerImage string `json:"banner_image,omitempty"`
	Language    string `json:"language,omitempty"`

	Published time.Time `json:"date_published,omitzero"` // in UTC
	Modified  time.Time `json:"date_modified,omitzero"`

	Authors     []Author     `json:"authors,omitempty"`
	Tags        []string     `json:"tags,omitempty"`
	Attachments []Attachment `json:"attachments,omitempty"`

	Podcast *Podcast `json:"_podcast,omitempty"`
}

// An Author wrote an item.
type Author struct {
	Name   string `json:"name,omitempty"`
	URL    string `json:"url,omitempty"`
	Avatar string `json:"avatar,omitempty"`
}

// An Attachment is an enclosure, or a Media RSS recording.
type Attachment struct {
	URL      string  `json:"url"`
	MIMEType string  `json:"mime_type"`
	Title    string  `json:"title,omitempty"`
	Size     int64   `json:"size_in_bytes,omitempty"`
	Seconds  float64 `json:"duration_in_seconds,omitempty"`
}

// Items returns the Item of each entry, in order. Many are read on all cores.
func Items(entries []Fragment) []Item {
	const perWorker = 32 // fewer are not worth a goroutine
	items := make([]Item, len(entries))
	var taken atomic.Int64
	work := func() {
		for i := taken.Add(1) - 1; i < int64(len(entries)); i = taken.Add(1) - 1 {
			items[i] = entries[i].Item()
		}
	}
	var others sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), len(entries)/perWorker) - 1 {
		others.Go(work)
	}
	work()
	others.Wait()
	return items
}

// Item returns what the entry means. One that gofeed cannot read still has its id.
func (f Fragment) Item() Item {
	item := f.read()
	item.ID = cmp.Or(item.ID, item.URL)
	if item.ID == "" {
		sum := contentSum(f)
		item.ID = hex.EncodeToString(sum[:])
	}
	if f.IDSuffix != 0 {
		item.ID = withSuffix(item.ID, f.IDSuffix)
	}
	if item.ContentHTML == "" {
		item.ContentHTML = strings.ReplaceAll(html.EscapeString(item.ContentText), "\n", "<br>\n")
	}
	item.Authors = distinct(item.Authors, func(a Author) string { return a.Name + a.URL + a.Avatar })
	if len(item.Authors) == 0 {
		item.Authors = slices.Clone(f.Authors)
	}
	item.Attachments = slices.DeleteFunc(item.Attachments, func(a Attachment) bool { return isFlash(a.MIMEType) })
	item.Attachments = distinct(item.Attachments, func(a Attachment) string { return a.URL })
	for i := range item.Attachments {
		a := &item.Attachments[i]
		a.MIMEType = cmp.Or(a.MIMEType, "application/octet-stream")
		a.Size = max(a.Size, 0)
		a.Seconds = max(a.Seconds, 0)
	}
	for i, tag := range item.Tags {
		item.Tags[i] = strings.TrimSpace(tag)
	}
	item.Tags = distinct(item.Tags, func(tag string) string { return tag })
	return item
}

// SameItem reports whether two versions of an entry have the same Item, as
// when only a count of views or comments has changed.
func (f Fragment) SameItem(other Fragment) bool {
	return bytes.Equal(marshal(f.Item()), marshal(other.Item()))
}

func (f Fragment) read() Item {
	f = f.decoded()
	if f.Format == JSON {
		return jsonItem(f.Bytes)
	}
	return xmlItem(f)
}

// Text returns the item's content without markup, on one line.
func (i Item) Text() string { return plainText(i.ContentHTML) }

// WithText returns the item with a ContentText, made from its HTML if the publisher gave none.
func (i Item) WithText() Item {
	if i.ContentText == "" {
		i.ContentText = strings.Join(i.Paragraphs(), "\n\n")
	}
	return i
}

// Paragraphs returns the item's content without markup, a line for each block.
func (i Item) Paragraphs() (paragraphs []string) {
	for block := range strings.SplitSeq(shownText(i.ContentHTML), paragraphEnd) {
		if line := oneLine(block); line != "" {
			paragraphs = append(paragraphs, line)
		}
	}
	return paragraphs
}

// contentSum returns the Content of the Entry that f was.
func contentSum(f Fragment) Sum {
	doc, err := Parse(Empty(f.Format, "", "").Splice([]Fragment{f}).Bytes, Source{})
	if err != nil || len(doc.Entries) == 0 {
		return sumOf(f.Bytes)
	}
	return doc.Entries[0].Content
}

// distinct keeps the first of the values that share a key, unless that is empty.
func distinct[T any](values []T, key func(T) string) []T {
	seen := map[string]bool{"": true}
	values = slices.DeleteFunc(values, func(v T) bool {
		k := key(v)
		repeated := seen[k]
		seen[k] = true
		return repeated
	})
	if len(values) == 0 {
		return nil
	}
	return values
}

// utc returns a date of gofeed's, or zero if there is none that RFC 3339 can spell.
func utc(t *time.Time) time.Time {
	if t == nil || t.UTC().Year() < 1 || t.UTC().Year() > 9999 {
		return time.Time{}
	}
	return t.UTC()
}
