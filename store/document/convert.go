package document

import (
	"bytes"
	"cmp"
	"encoding/json"
	"math"
	"strconv"
	"time"

	"github.com/mmcdole/gofeed"

	"feedweir/store/document/internal/markup"
)

// In returns the entry in a format: itself if it has that one, and otherwise
// its Item written anew, which leaves out what an Item does not hold.
func (f Fragment) In(format Format) Fragment {
	if f.Format == format {
		return f
	}
	return f.Item().fragment(format)
}

// JSONFeed returns the document as a JSON Feed, with every entry.
func (b Body) JSONFeed() Body {
	if b.Format == JSON || len(b.Marks) == 0 {
		return b
	}
	entries := make([]Fragment, b.Len())
	for i := range entries {
		entries[i] = b.Entry(i)
	}
	for i, item := range Items(entries) {
		entries[i] = item.fragment(JSON)
	}
	return b.jsonFrame().Splice(entries)
}

const jsonVersion = "https://jsonfeed.org/version/1.1"

// A jsonHead is a JSON Feed with no items.
type jsonHead struct {
	Version     string   `json:"version"`
	Title       string   `json:"title"`
	HomePage    string   `json:"home_page_url,omitempty"`
	Description string   `json:"description,omitempty"`
	Icon        string   `json:"icon,omitempty"`
	Language    string   `json:"language,omitempty"`
	Authors     []Author `json:"authors,omitempty"`
	Items       [0]Item  `json:"items"`
}

// jsonFrame returns a JSON Feed with no items, that says of itself what this document does.
func (b Body) jsonFrame() Body {
	head := jsonHead{Version: jsonVersion}
	frame := b.Splice(nil).decoded().Bytes
	if doc, err := Parse(frame, Source{}); err == nil {
		head.Title = doc.Title
		head.HomePage = doc.SiteURL
	}
	if feed, err := gofeed.NewParser().Parse(bytes.NewReader(frame)); err == nil {
		head.Description = oneLine(unknownKind.plain(feed.Description))
		head.Language = feed.Language
		if feed.Image != nil {
			head.Icon = feed.Image.URL
		}
		for _, person := range feed.Authors {
			if name := cmp.Or(person.Name, person.Email); name != "" {
				head.Authors = append(head.Authors, Author{Name: name})
			}
		}
	}
	converted := frameOf(string(marshal(head)))
	converted.Authors = b.Authors // RSS's editor is not the author of its items
	return converted
}

// marshal is for this package's own types, which always encode.
func marshal[T any](value T) []byte {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return bytes.TrimSuffix(text.Bytes(), []byte("\n"))
}

// fragment writes the item as an entry of a format.
func (i Item) fragment(format Format) Fragment {
	switch format {
	case JSON:
		return Fragment{Format: JSON, Bytes: marshal(i)}
	case Atom:
		return i.atomEntry()
	default:
		return i.rssItem(format)
	}
}

func (i Item) atomEntry() Fragment {
	w := newEntryWriter(markup.AtomNamespace)
	w.open("entry", "xml:lang", i.Language)
	w.field("id", i.ID)
	w.element("title", i.Title)
	w.link("link", "href", i.URL, "rel", "alternate")
	w.link("link", "href", i.ExternalURL, "rel", "related")
	w.field("published", formatDate(i.Published, time.RFC3339))
	w.field("updated", formatDate(cmp.Or(i.Modified, i.Published), time.RFC3339))
	w.atomAuthors("", i.Authors)
	for _, tag := range i.Tags {
		w.link("category", "term", tag)
	}
	w.field("summary", i.Summary)
	w.element("content", i.ContentHTML, "type", "html")
	for _, a := range i.Attachments {
		w.link("link", "href", a.URL, "rel", "enclosure", "type", a.MIMEType, "length", positive(a.Size), "title", a.Title)
	}
	i.writeMedia(w)
	w.close("entry")
	return w.fragment(Atom)
}

// rssItem writes RSS 2.0, or RDF, which has other names for an id, a date and a tag.
func (i Item) rssItem(format Format) Fragment {
	w := newEntryWriter("")
	date := cmp.Or(i.Published, i.Modified)
	tagName := "category"
	if format == RDF {
		w = newEntryWriter(markup.RSS1Namespace)
		tagName = "dc:subject"
		w.open("item", "rdf:about", i.ID, "xml:lang", i.Language)
		w.field("dc:date", formatDate(date, time.RFC3339))
	} else {
		w.open("item", "xml:lang", i.Language)
		w.field("guid", i.ID, "isPermaLink", strconv.FormatBool(i.ID == i.URL))
		w.field("pubDate", formatDate(date, time.RFC1123Z))
	}
	w.field("title", i.Title)
	w.field("link", i.URL)
	if !i.Modified.Equal(date) {
		w.field("atom:updated", formatDate(i.Modified, time.RFC3339))
	}
	for _, author := range i.Authors {
		w.field("dc:creator", author.Name)
	}
	for _, tag := range i.Tags {
		w.field(tagName, tag)
	}
	if i.Summary == "" || i.ContentHTML == "" {
		w.element("description", cmp.Or(i.ContentHTML, markup.Escape(i.Summary)))
	} else {
		w.field("description", markup.Escape(i.Summary))
		w.field("content:encoded", i.ContentHTML)
	}
	for _, a := range i.Attachments {
		w.link("enclosure", "url", a.URL, "type", a.MIMEType, "length", strconv.FormatInt(a.Size, 10))
	}
	i.writeMedia(w)
	w.close("item")
	return w.fragment(format)
}

// writeMedia writes what neither RSS nor Atom has a field of its own for.
func (i Item) writeMedia(w *entryWriter) {
	w.link("media:thumbnail", "url", i.Image)
	if i.Podcast != nil {
		i.Podcast.write(w)
	}
	for _, a := range i.Attachments {
		if a.Seconds > 0 {
			w.field("itunes:duration", positive(int64(math.Round(min(a.Seconds, year.Seconds())))))
			w.link("itunes:image", "href", i.Image)
			return
		}
	}
}

func formatDate(t time.Time, layout string) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(layout)
}

func positive(n int64) string {
	if n <= 0 {
		return ""
	}
	return strconv.FormatInt(n, 10)
}
