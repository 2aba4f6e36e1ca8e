package document

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"feedweir/store/document/internal/markup"
)

// entry reads the current element as an entry.
func (x *indexer) entry(scope int) {
	var (
		e                        Entry
		dates                    entryDates
		id, page, title, generic string
	)
	start, core, resource := x.Start, x.core, attr(&x.Scanner, "about")
	x.adoptNamespace()
	x.inherit()
	e.Content = x.attrSum()
	for kind := range x.Content() {
		if kind != markup.StartTag {
			if x.text = x.AppendText(x.text[:0]); !markup.IsBlank(x.text) {
				e.Content.add(sumOf(appendCollapsed(x.text[:0], x.text)))
			}
			continue
		}
		name := x.name()
		if isDate(name) {
			e.Dates.add(x.digest())
			switch text := dateText(x.text); name {
			case "rss:pubdate", "atom:published", "atom:issued", "dcterms:issued":
				dates.published = cmp.Or(dates.published, text)
			case "atom:updated", "atom:modified", "dcterms:modified":
				dates.updated = cmp.Or(dates.updated, text)
			case "dc:date", "dcterms:date", "dcterms:created", "atom:created":
				generic = cmp.Or(generic, text)
			}
			continue
		}
		page = cmp.Or(page, x.pageLink(name))
		titleKind := x.titleKind(name)
		e.Content.add(x.digest())
		switch name {
		case "rss:guid", "atom:id":
			id = cmp.Or(id, x.trimmedText())
		case "rss:link":
			e.Link = cmp.Or(e.Link, x.linkText(name))
		case "rss:title", "atom:title":
			e.Title = cmp.Or(e.Title, plainTitle(x.text, titleKind))
		case "dc:title":
			title = cmp.Or(title, plainTitle(x.text, titleKind))
		}
	}
	x.core = core
	e.Link, e.Title, dates.published = cmp.Or(e.Link, page), cmp.Or(e.Title, title), cmp.Or(dates.published, generic)
	e.identify(cmp.Or(id, resource))

	body := &x.doc.Body
	x.inherited += len(body.Scopes[scope].Base) + len(body.Scopes[scope].Lang)
	if x.inherited > maxInherited {
		x.err = fmt.Errorf("%w: its entries inherit more than %d MiB of declarations", ErrLimit, maxInherited>>20)
	}
	body.Spans = append(body.Spans, span{Start: start, End: x.End, Scope: scope})
	x.doc.Entries, x.dates = append(x.doc.Entries, e), append(x.dates, dates)
}

func isDate(name string) bool {
	switch name {
	case "rss:pubdate", "rss:updated", "dc:date", "app:edited",
		"atom:published", "atom:updated", "atom:issued", "atom:modified", "atom:created",
		"dcterms:date", "dcterms:issued", "dcterms:modified", "dcterms:created":
		return true
	}
	return false
}

// pageLink returns the address in the current tag, if that is Atom's link to a page.
func (x *indexer) pageLink(name string) string {
	if name != "atom:link" || attr(&x.Scanner, "rel") != "" && !x.hasRel("alternate") {
		return ""
	}
	return reportedURL(attr(&x.Scanner, "href"))
}

// linkText returns the address in the element just digested, if that is RSS's link.
func (x *indexer) linkText(name string) string {
	if name != "rss:link" {
		return ""
	}
	return reportedURL(string(x.text))
}

func (x *indexer) titleKind(name string) titleKind {
	if name != "atom:title" {
		return unknownTitle
	}
	if kind := attr(&x.Scanner, "type"); strings.EqualFold(kind, "html") || kind == "text/html" {
		return htmlTitle
	}
	return textTitle
}

func (x *indexer) trimmedText() string { return string(bytes.TrimSpace(x.text)) }

// digest reads the current element to its end, and leaves its characters in x.text.
// The sum is blind to prefixes, comments, the order of attributes, the way
// characters are escaped and the amount of whitespace.
func (x *indexer) digest() Sum {
	x.canonical, x.text = x.canonical[:0], x.text[:0]
	for depth, run := x.Depth, 0; ; x.Next() {
		if x.Kind != markup.StartTag && x.Kind != markup.EndTag {
			x.text = x.AppendText(slices.Grow(x.text, x.End-x.Start))
			continue
		}
		// Text cannot hold these control bytes, so they delimit it.
		x.canonical = append(appendCollapsed(slices.Grow(x.canonical, len(x.text)-run), x.text[run:]), byte(x.Kind))
		if x.Depth < depth {
			return sumOf(x.canonical)
		}
		if x.Kind == markup.StartTag {
			x.inherit()
			attrs := x.attrSum()
			x.canonical = append(append(x.appendName(x.canonical, x.Name), 0), attrs[:]...)
		} else if x.separatesWords() {
			x.text = append(x.text, ' ')
		}
		run = len(x.text)
		if len(x.canonical) > foldAt {
			sum := sumOf(x.canonical)
			x.canonical = append(x.canonical[:0], sum[:]...)
		}
	}
}

// foldAt bounds the memory for an element with very many children.
const foldAt = 64 << 10

// separatesWords reports whether the current end tag closes an item of a list of hints.
func (x *indexer) separatesWords() bool {
	_, local := markup.SplitName(x.Name)
	return string(local) == "hour" || string(local) == "day"
}

func (x *indexer) appendName(dst, name []byte) []byte {
	_, local := markup.SplitName(name)
	return append(append(dst, x.Namespace(name).ID[:]...), local...)
}

// attrSum digests the current tag's attributes, except those that only set a scope.
func (x *indexer) attrSum() (sum Sum) {
	var room [256]byte
	for _, a := range x.Attrs {
		if _, declaration := a.Declares(); declaration || string(a.Name) == "xml:base" || string(a.Name) == "xml:lang" {
			continue
		}
		text := room[:0]
		if bytes.IndexByte(a.Name, ':') >= 0 {
			text = x.appendName(text, a.Name)
		} else {
			text = append(text, a.Name...)
		}
		sum.add(sumOf(appendCollapsed(append(text, 0), markup.Unescape(a.Value))))
	}
	return sum
}

// inherit counts the declarations that the current tag takes from the frame, once for each entry.
func (x *indexer) inherit() {
	for name := range qualifiedNames(x.Walker) {
		if b := x.Namespace(name); b.Depth <= 2 && x.charged[b] != len(x.doc.Entries)+1 {
			x.charged[b] = len(x.doc.Entries) + 1
			x.inherited += len(b.Prefix) + len(b.URI)
		}
	}
}
