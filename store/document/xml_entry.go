package document

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"

	"feedweir/store/document/internal/markup"
)

// entryFields are what an entry says about itself. Of a repeated field the first counts.
type entryFields struct {
	id, link, page, title string
	otherTitle, otherDate string // from Dublin Core and the like
	identity              Sum    // of the parts that hold its id or its link
	entryDates
}

// entry adds the current element as an entry.
func (x *indexer) entry(scope int) {
	start := x.Start
	inherited := x.inherited
	clean := x.takeClean()
	var e Entry
	var dates entryDates
	if clean.memo == nil {
		e, dates = x.readEntry()
	} else {
		e = clean.memo.entry()
		x.charge(clean.memo.Inherited)
		x.Jump(start + clean.size)
	}
	x.doc.Entries = append(x.doc.Entries, e)
	x.doc.Memos = append(x.doc.Memos, Memo{Digest: clean.digest, Inherited: x.inherited - inherited})
	x.dates = append(x.dates, dates)

	body := &x.doc.Body
	x.charge(len(body.Scopes[scope].Base) + len(body.Scopes[scope].Lang))
	body.Spans = append(body.Spans, span{Start: start, End: x.End, Scope: scope})
}

func (x *indexer) readEntry() (Entry, entryDates) {
	core := x.core
	resource := attr(&x.Scanner, "about")
	x.adoptNamespace()
	x.frameDepth = x.Depth - 1
	x.text = x.text[:0]
	x.inherit()

	var f entryFields
	var e Entry
	if resource != "" {
		f.identity = x.attrSum()
	} else {
		e.Text = x.attrSum()
	}
	for kind := range x.Content() {
		if kind == markup.StartTag {
			_, local := markup.SplitName(x.Name)
			attrs := len(x.Attrs)
			tags := x.tags
			x.entryField(&e, &f)
			if attrs > 0 || x.tags > tags+1 || !markup.IsBlank(x.text) {
				e.Fields |= fieldBit(local)
			}
		} else if kind == markup.CDATA || kind == markup.Text && !markup.IsBlank(x.Raw()) {
			x.digestText()
			e.Text.add(x.elements.sum())
		}
	}
	x.core = core
	x.frameDepth = 0
	e.Link = cmp.Or(f.link, f.page)
	e.Title = cmp.Or(f.title, f.otherTitle)
	f.published = cmp.Or(f.published, f.otherDate)
	e.identify(cmp.Or(f.id, resource), f.identity)
	return e, f.entryDates
}

func (x *indexer) entryField(e *Entry, f *entryFields) {
	name := x.name()
	if isDate(name) {
		e.Dates.add(x.digest())
		switch text := dateText(x.text); name {
		case "rss:pubdate", "atom:published", "atom:issued", "dcterms:issued":
			f.published = cmp.Or(f.published, text)
		case "rss:updated", "atom:updated", "atom:modified", "dcterms:modified":
			f.updated = cmp.Or(f.updated, text)
		case "dc:date", "dcterms:date", "dcterms:created", "atom:created":
			f.otherDate = cmp.Or(f.otherDate, text)
		}
		return
	}
	if name == "atom:source" {
		e.Text.add(x.sourceSum())
		return
	}
	page := x.pageLink(name)
	f.page = cmp.Or(f.page, page)
	textKind := x.textKind(name)
	permalink := x.atPermalink(name)
	sum := x.digest()
	if name == "rss:guid" || name == "atom:id" || name == "rss:link" || page != "" {
		f.identity.add(sum)
	} else {
		e.Text.add(sum)
	}
	switch name {
	case "rss:guid", "atom:id":
		f.id = cmp.Or(f.id, x.trimmedText())
		if permalink && isWebAddress(f.id) {
			f.page = cmp.Or(f.page, reportedURL(f.id))
		}
	case "rss:link":
		f.link = cmp.Or(f.link, x.linkText(name))
	case "rss:title", "atom:title":
		f.title = cmp.Or(f.title, plainTitle(x.text, textKind))
	case "dc:title":
		f.otherTitle = cmp.Or(f.otherTitle, plainTitle(x.text, textKind))
	}
}

// sourceSum digests the metadata that an aggregator copied from another feed,
// without that feed's build date.
func (x *indexer) sourceSum() Sum {
	x.inherit()
	sum := x.attrSum()
	for kind := range x.Content() {
		if kind == markup.StartTag {
			volatile := isVolatile(x.name())
			if child := x.digest(); !volatile {
				sum.add(child)
			}
		}
	}
	return sumOf(sum[:])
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
func (w *feedWalker) pageLink(name string) string {
	if name != "atom:link" || attr(&w.Scanner, "rel") != "" && !w.hasRel("alternate") {
		return ""
	}
	return reportedURL(attr(&w.Scanner, "href"))
}

// atPermalink reports whether the current element is a guid that may stand for a link.
func (w *feedWalker) atPermalink(name string) bool {
	return name == "rss:guid" && !strings.EqualFold(attr(&w.Scanner, "isPermaLink"), "false")
}

func isWebAddress(text string) bool {
	return strings.HasPrefix(text, "http://") || strings.HasPrefix(text, "https://")
}

// linkText returns the address in the element just digested, if that is RSS's link.
func (x *indexer) linkText(name string) string {
	if name != "rss:link" {
		return ""
	}
	return reportedURL(string(x.text))
}

func (x *indexer) textKind(name string) textKind {
	if name != "atom:title" {
		return unknownKind
	}
	if kind := attr(&x.Scanner, "type"); strings.EqualFold(kind, "html") || kind == "text/html" {
		return htmlKind
	}
	return plainKind
}

func (x *indexer) trimmedText() string { return string(bytes.TrimSpace(x.text)) }

// inherit counts the declarations that the current tag takes from the frame, once for each entry.
func (x *indexer) inherit() {
	for name := range qualifiedNames(x.Walker) {
		if b := x.Namespace(name); 0 < b.Depth && b.Depth <= x.frameDepth && x.charged[b] != len(x.doc.Entries)+1 {
			x.charged[b] = len(x.doc.Entries) + 1
			x.charge(len(b.Prefix) + len(b.URI))
		}
	}
}

func (x *indexer) charge(size int) {
	x.inherited += size
	if x.inherited > maxInherited {
		x.err = fmt.Errorf("%w: its entries inherit more than %d MiB of declarations", ErrLimit, maxInherited>>20)
	}
}
