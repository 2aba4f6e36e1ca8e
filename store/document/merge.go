package document

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"time"

	"feedweir/store/document/internal/markup"
)

const atom03Namespace = "http://purl.org/atom/ns#"

// An Origin is the feed that an entry of a merged feed came from.
type Origin struct {
	Title, URL string
	// Seen is when the entry was found. It dates a converted entry that has no
	// date of its own, as Atom demands one. It may be zero.
	Seen time.Time
}

// MergedFrame returns a feed with no entries, for those of other feeds.
func MergedFrame(format Format, title, id string, updated time.Time) Body {
	if format != Atom {
		return Empty(format, title, id)
	}
	// Atom demands an author for each entry, and the feed's stands for those that have none.
	return frameOf(fmt.Sprintf("%s\n"+`<feed xmlns="%s"><title>%s</title><id>%s</id><updated>%s</updated><author><name>%[3]s</name></author>`+"\n</feed>",
		markup.Declaration, markup.AtomNamespace, markup.Escape(title), markup.Escape(id), updated.UTC().Format(time.RFC3339)))
}

// Merged returns the entry for a MergedFrame, with its source named at its end
// unless it names one already. An entry of the frame's format keeps its bytes.
func (f Fragment) Merged(format Format, from Origin) Fragment {
	if f.Format != format || f.isAtom03() || f.isPrefixedItem() {
		item := f.Item()
		if item.Published.IsZero() && item.Modified.IsZero() {
			item.Published = from.Seen.UTC().Truncate(time.Second)
		}
		f = item.fragment(format)
	}
	if f.Format == JSON {
		return f.withJSONSource(from)
	}
	return f.withXMLSource(from)
}

// isAtom03 tells the draft's entries, whose dates and content no reader of Atom 1.0 would find.
func (f Fragment) isAtom03() bool {
	if f.Format != Atom {
		return false
	}
	tag := startTag(f.Bytes)
	prefix, _ := markup.SplitName(tag.Name)
	return f.Scope.within(tag.Attrs).Namespaces[string(prefix)] == atom03Namespace
}

// isPrefixedItem tells an <rss:item>, which readers skip among plain ones.
func (f Fragment) isPrefixedItem() bool {
	return f.Format == RSS && prefixOf(startTag(f.Bytes).Name) != ""
}

func (f Fragment) withJSONSource(from Origin) Fragment {
	comma := ""
	for name := range jsonRoot(f.Bytes).children() {
		if comma = ","; name == "_source" {
			return f
		}
	}
	source := marshal(struct {
		Title string `json:"title"`
		URL   string `json:"feed_url,omitempty"`
	}{from.Title, from.URL})
	f.Bytes = fmt.Appendf(nil, `%s%s"_source":%s}`, f.Bytes[:bytes.LastIndexByte(f.Bytes, '}')], comma, source)
	return f
}

func (f Fragment) withXMLSource(from Origin) Fragment {
	if _, named := f.toSource(); named {
		return f
	}
	tag := startTag(f.Bytes)
	prefix := prefixOf(tag.Name)
	w := newEntryWriter("")
	if f.Format == Atom {
		w.open(prefix + "source")
		w.field(prefix+"id", from.URL)
		w.element(prefix+"title", from.Title)
		w.link(prefix+"link", "href", from.URL, "rel", "self")
		w.close(prefix + "source")
	} else {
		w.element(prefix+"source", cmp.Or(from.Title, from.URL), "url", from.URL)
	}
	if tag.Empty {
		f.Bytes = fmt.Appendf(nil, "%s>%s</%s>", f.Bytes[:tag.End-len("/>")], w.text, tag.Name)
	} else {
		end := bytes.LastIndex(f.Bytes, []byte("</"))
		f.Bytes = slices.Concat(f.Bytes[:end], w.text, f.Bytes[end:])
	}
	return f
}

// SourceTitle returns the title of the feed that the entry says it came from, if it does.
func (f Fragment) SourceTitle() string {
	if f.Format == JSON {
		return oneLine(jsonRoot(f.Bytes).Get("_source.title").Str)
	}
	w, found := f.toSource()
	if !found {
		return ""
	}
	for title := prefixOf(w.Name) + "title"; f.Format == Atom && (w.Kind != markup.StartTag || string(w.Name) != title); {
		if !w.Next() || w.Depth < 2 || w.Depth == 2 && w.Kind == markup.StartTag {
			return ""
		}
	}
	return oneLine(leadingText(w.Scanner))
}

// toSource walks an XML entry up to its source's start tag.
func (f Fragment) toSource() (_ *markup.Walker, found bool) {
	w := markup.Walk(f.Bytes)
	for name := prefixOf(w.Name) + "source"; w.Depth > 0; w.Next() {
		if w.Kind == markup.StartTag && w.Depth == 2 && string(w.Name) == name {
			return w, true
		}
	}
	return nil, false
}
