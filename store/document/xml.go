package document

import (
	"bytes"
	"fmt"
	"iter"
	"slices"
	"strings"

	"feedweir/store/document/internal/markup"
)

// parseXML cleans well-formed XML, and then indexes the result, so that what a
// Document says is true of the bytes that readers get.
func (p *parser) parseXML(text []byte, truncated bool) (*Document, error) {
	doc := &Document{Truncated: truncated}
	text, clean, err := p.cleanXML(doc, text)
	if err != nil {
		return nil, err
	}
	return doc, indexXML(doc, text, clean)
}

// A feedWalker names elements by their meaning, whatever prefixes a feed uses.
type feedWalker struct {
	*markup.Walker
	format Format
	core   [16]byte // the namespace of the root, channel or entry being read
}

func walkFeed(text []byte) feedWalker {
	w := feedWalker{Walker: markup.Walk(text)}
	switch _, local := markup.SplitName(w.Name); strings.ToLower(string(local)) {
	case "rss":
		w.format = RSS
	case "rdf":
		w.format = RDF
	default:
		w.format = Atom
	}
	w.adoptNamespace()
	return w
}

// adoptNamespace takes the current element's namespace for the format's own.
// Publishers put RSS in namespaces of their choice, and leave Atom in none.
func (w *feedWalker) adoptNamespace() { w.core = w.Namespace(w.Name).ID }

// name returns the current element's name in lower case, under the usual prefix
// of its namespace: "rss:item", "atom:link", "dc:date", or ":x" in an unknown one.
func (w *feedWalker) name() string {
	space := w.Namespace(w.Name)
	prefix := space.Usual
	if space.URI == "" || space.ID == w.core && w.format != RDF {
		prefix = "rss"
		if w.format == Atom {
			prefix = "atom"
		}
	}
	_, local := markup.SplitName(w.Name)
	return strings.ToLower(prefix + ":" + string(local))
}

// atChannel reports whether the current element is a channel, or the wrapper
// that some RSS feeds put around their items.
func (w *feedWalker) atChannel(name string) bool {
	if w.format != RSS {
		return w.format == RDF && w.Depth == 2 && name == "rss:channel"
	}
	_, local := markup.SplitName(w.Name)
	return w.Depth == 2 && bytes.EqualFold(local, []byte("channel")) || name == "rss:items"
}

// atEntry reports whether the current child of the root or a channel is an entry.
func (w *feedWalker) atEntry(name string) bool {
	switch w.format {
	case Atom:
		return name == "atom:entry" || string(w.Name) == "entry"
	case RSS:
		return name == "rss:item" || string(w.Name) == "item"
	}
	return name == "rss:item"
}

// hasRel reports whether the current element is a link with one of the relations.
func (w *feedWalker) hasRel(rels ...string) bool {
	if _, local := markup.SplitName(w.Name); !bytes.EqualFold(local, []byte("link")) {
		return false
	}
	for rel := range strings.FieldsSeq(strings.ToLower(attr(&w.Scanner, "rel"))) {
		if slices.Contains(rels, strings.TrimPrefix(rel, "http://www.iana.org/assignments/relation/")) {
			return true
		}
	}
	return false
}

// attr returns the trimmed value of a tag's attribute, by its local name.
func attr(tag *markup.Scanner, local string) string {
	a, _ := tag.Attr(local)
	return string(bytes.Trim(markup.Unescape(a.Value), markup.Space))
}

// leadingText returns the trimmed text between a start tag and the next tag.
func leadingText(s markup.Scanner) string {
	text, _ := textUpToTag(s)
	return text
}

// textUpToTag is leadingText, and also returns the tag that ends it.
func textUpToTag(s markup.Scanner) (_ string, tag markup.Scanner) {
	var text []byte
	s.Attrs = nil // the caller's are not to be overwritten
	for !s.Empty && s.Next() && s.Kind != markup.StartTag && s.Kind != markup.EndTag {
		text = s.AppendText(slices.Grow(text, s.End-s.Start))
	}
	return string(bytes.TrimSpace(text)), s
}

// qualifiedNames visits the names in a start tag that depend on a namespace.
func qualifiedNames(w *markup.Walker) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		if !yield(w.Name) {
			return
		}
		for _, a := range w.Attrs {
			if prefix, _ := markup.SplitName(a.Name); prefix != nil && string(prefix) != "xmlns" && !yield(a.Name) {
				return
			}
		}
	}
}

func limitError(err error) error { return fmt.Errorf("%w: %w", ErrLimit, err) }
