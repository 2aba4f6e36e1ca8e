package document

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"feedweir/store/document/internal/markup"
)

const atom03Namespace = "http://purl.org/atom/ns#"

// An Origin is the feed that an entry of a merged feed came from.
type Origin struct {
	Title   string
	URL     string // of its site
	FeedURL string // empty if readers may not know it
	// ID is any lasting name of the feed. If it is set, an id that Atom would not take is made into one that it does.
	ID string
	// Seen is when the entry was found. It dates a converted entry that has no
	// date of its own, as Atom demands one. It may be zero.
	Seen time.Time
}

// ViewFrame returns a feed with no entries, for those of other feeds.
// Its link is where a reader goes for the feed's site, which RSS demands.
func ViewFrame(format Format, title, id, link string, updated time.Time) Body {
	switch format {
	case RSS, RDF:
		return Empty(format, title, cmp.Or(link, id))
	case JSON:
		return frameOf(string(marshal(jsonHead{Version: jsonVersion, Title: title, HomePage: link})))
	}
	w := newEntryWriter("")
	w.open("feed", "xmlns", markup.AtomNamespace)
	w.element("title", title)
	w.element("id", id)
	w.link("link", "href", link, "rel", "alternate")
	w.element("updated", updated.UTC().Format(time.RFC3339))
	// Atom demands an author for each entry, and the feed's stands for those that have none.
	w.atomAuthors("", []Author{{Name: title}})
	frame := frameOf(markup.Declaration + "\n" + string(w.text) + "\n</feed>")
	frame.Authors = nil // the view wrote none of its entries
	return frame
}

// Merged returns the entry for a ViewFrame, in UTF-8, with its source named at its end
// unless it names one already. An entry of the frame's format keeps its bytes, and
// gains the authors that it inherited.
func (f Fragment) Merged(format Format, from Origin) Fragment {
	f = f.decoded()
	if f.Format != format || f.isAtom03() || f.isPrefixedItem() {
		item := f.Item()
		if item.Published.IsZero() && item.Modified.IsZero() {
			item.Published = from.Seen.UTC().Truncate(time.Second)
		}
		f = item.fragment(format)
	}
	f = f.withInheritedAuthors()
	if f.Format == JSON {
		return f.withJSONSource(from)
	}
	if f.Format == Atom && from.ID != "" {
		f = f.withAbsoluteID(from.ID)
	}
	return f.withXMLSource(from)
}

func (f Fragment) withInheritedAuthors() Fragment {
	inherited := f.Authors
	f.Authors = nil
	if len(inherited) == 0 || len(f.Item().Authors) > 0 {
		return f
	}
	if f.Format == JSON {
		return f.withMember("authors", string(marshal(inherited)))
	}
	w := newEntryWriter("")
	w.atomAuthors(prefixOf(startTag(f.Bytes).Name), inherited)
	return f.withChildren(string(w.text))
}

// withAbsoluteID gives an Atom entry an IRI for its id. Some readers resolve any
// other against the feed's address, and two sources may both count from 1.
func (f Fragment) withAbsoluteID(feed string) Fragment {
	facts := f.facts()
	if isIRI(facts.id) && f.IDSuffix == 0 {
		return f
	}
	id := f.Item().ID
	if !isIRI(id) {
		id = fmt.Sprintf("urn:feedweir:%x", sumOf([]byte(feed+"\n"+id)))
	}
	f.IDSuffix = 0
	return f.setID(id, false, facts)
}

func isIRI(id string) bool {
	return hasScheme([]byte(id)) && !strings.ContainsAny(id, markup.Space+`<>"`)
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
	if jsonRoot(f.Bytes).Get("_source").Exists() {
		return f
	}
	return f.withMember("_source", string(marshal(struct {
		Title    string `json:"title"`
		HomePage string `json:"home_page_url,omitempty"`
		FeedURL  string `json:"feed_url,omitempty"`
	}{from.Title, from.URL, from.FeedURL})))
}

func (f Fragment) withXMLSource(from Origin) Fragment {
	if _, named := f.toSource(); named {
		return f
	}
	prefix := prefixOf(startTag(f.Bytes).Name)
	w := newEntryWriter("")
	switch {
	case f.Format == Atom:
		w.open(prefix + "source")
	case from.FeedURL != "":
		w.element(prefix+"source", cmp.Or(from.Title, from.FeedURL), "url", from.FeedURL)
		return f.withChildren(string(w.text))
	default: // RSS's own element demands the feed's address
		prefix = "atom:"
		w.open("atom:source", "xmlns:atom", markup.AtomNamespace)
	}
	w.field(prefix+"id", cmp.Or(from.FeedURL, from.URL))
	w.element(prefix+"title", from.Title)
	w.link(prefix+"link", "href", from.URL, "rel", "alternate")
	w.link(prefix+"link", "href", from.FeedURL, "rel", "self")
	w.close(prefix + "source")
	return f.withChildren(string(w.text))
}

// SourceTitle returns the title of the feed that the entry says it came from, if it does.
func (f Fragment) SourceTitle() string {
	f = f.decoded()
	if f.Format == JSON {
		return oneLine(jsonRoot(f.Bytes).Get("_source.title").Str)
	}
	w, found := f.toSource()
	if !found {
		return ""
	}
	if f.Format != Atom && string(w.Name) != "atom:source" {
		return oneLine(leadingText(w.Scanner))
	}
	title := prefixOf(w.Name) + "title"
	for kind := range w.Content() {
		if kind == markup.StartTag && string(w.Name) == title {
			return oneLine(leadingText(w.Scanner))
		}
	}
	return ""
}

// toSource walks an XML entry up to its source's start tag.
func (f Fragment) toSource() (_ *markup.Walker, found bool) {
	w := markup.Walk(f.Bytes)
	for own := prefixOf(w.Name) + "source"; w.Depth > 0; w.Next() {
		if w.Kind == markup.StartTag && w.Depth == 2 && (string(w.Name) == own || string(w.Name) == "atom:source") {
			return w, true
		}
	}
	return nil, false
}
