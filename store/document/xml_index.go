package document

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"feedweir/store/document/internal/markup"
)

const (
	maxChannels = 16
	// Entries are stored with the declarations that they inherit, so a long
	// one would be multiplied. This bounds their sum over a document.
	maxInherited = 32 << 20
)

// An indexer finds the parts of a cleaned document, and reads what they say.
type indexer struct {
	feedWalker
	doc   *Document
	dates []entryDates
	clean []cleanEntry // those that are still to come
	err   error

	metadata bool // the frame says something that only a feed would

	frameDepth int // of the current entry's parent
	inherited  int
	charged    map[*markup.Binding]int // the last entry that inherited each, counting from 1

	elements, attrs digester
	text            []byte // of the element last digested
	tags            int    // start tags digested so far
	room            [digestChunk]byte
}

func indexXML(doc *Document, text []byte, clean []cleanEntry) error {
	x := indexer{feedWalker: walkFeed(text), doc: doc, clean: clean, charged: map[*markup.Binding]int{}}
	doc.Body = Body{Format: x.format, Bytes: text}
	doc.Entries = slices.Grow(doc.Entries, len(clean))
	doc.Memos = slices.Grow(doc.Memos, len(clean))
	plainAtom := x.format == Atom && x.Namespace(x.Name).Usual != "atom"
	x.frame(scope{})
	switch {
	case x.err != nil:
		return x.err
	case len(doc.Entries)+len(doc.Deleted) == 0 && !doc.Truncated && (!x.metadata || plainAtom && doc.Title == ""):
		if doc.MovedTo != "" {
			return &MovedError{To: doc.MovedTo}
		}
		return fmt.Errorf("%w: its root element holds neither entries nor a feed's title", ErrNotFeed)
	}
	if doc.Hints != (Hints{}) { // they are stored with a version, so new ones must make one
		doc.Meta.add(sumOf(fmt.Appendf(nil, "%d", doc.Hints)))
	}
	if setDates(doc, x.dates) {
		x.completeMemos()
	} else {
		doc.Memos = nil // or the dates would stay unread in a shorter document too
	}
	return nil
}

// frame reads the root or a channel.
func (x *indexer) frame(outer scope) {
	body := &x.doc.Body
	if len(body.Scopes) > maxChannels {
		x.err = fmt.Errorf("%w: more than %d channels", ErrLimit, maxChannels)
		return
	}
	inner := outer.within(x.Attrs)
	root := x.Depth == 1
	empty := x.Empty
	tag := span{Start: x.Start, End: x.End, Scope: len(body.Scopes)}
	body.Scopes = append(body.Scopes, inner)
	for prefix, uri := range inner.Namespaces {
		x.charge(len(prefix) + len(uri))
	}
	x.charge(len(inner.Base) + len(inner.Lang))
	x.doc.Meta.add(x.attrSum())
	// A root stands in for a channel that is missing.
	if head := body.find(headMark); !empty && (head < 0 || body.Marks[head].Span.Scope == 0) {
		body.Marks = slices.DeleteFunc(body.Marks, func(m mark) bool { return m.Kind == headMark })
		x.mark(headMark, tag)
	}
	for kind := range x.Content() {
		if x.err != nil {
			return
		}
		if kind != markup.StartTag {
			continue
		}
		switch name := x.name(); {
		case x.atChannel(name):
			x.adoptNamespace()
			x.frame(inner)
		case x.atEntry(name):
			x.entry(tag.Scope)
		default:
			x.field(name, tag.Scope, !root || x.format == Atom)
		}
	}
	if !empty && body.find(tailMark) < 0 && (root || x.format == RSS) {
		x.mark(tailMark, span{Start: x.Start, End: x.Start, Scope: tag.Scope})
	}
}

// within returns the scope inside an element that has attrs.
func (c scope) within(attrs []markup.Attr) scope {
	c.Namespaces = maps.Collect(maps.All(c.Namespaces))
	for _, a := range attrs {
		value := string(markup.Unescape(a.Value))
		if prefix, ok := a.Declares(); ok {
			c.Namespaces[string(prefix)] = value
		} else if string(a.Name) == "xml:lang" {
			c.Lang = value
		} else if string(a.Name) == "xml:base" && value != "" {
			c.Base = value
		}
	}
	return c
}

func (x *indexer) mark(kind markKind, at span) {
	x.doc.Body.Marks = append(x.doc.Body.Marks, mark{Kind: kind, Span: at})
	if len(x.doc.Body.Marks) > maxMarks {
		x.err = errMarks
	}
}

// markElement reads the current element, and marks it.
func (x *indexer) markElement(kind markKind, scope int) Sum {
	start := x.Start
	sum := x.digest()
	x.mark(kind, span{Start: start, End: x.End, Scope: scope})
	return sum
}

// field reads a child of the frame that is no entry.
func (x *indexer) field(name string, scope int, describesFeed bool) {
	doc := x.doc
	switch {
	case isVolatile(name):
	case name == "at:deleted-entry":
		if ref := attr(&x.Scanner, "ref"); ref != "" {
			doc.Deleted = append(doc.Deleted, sumOf([]byte(ref)))
			when, _ := time.Parse(time.RFC3339, attr(&x.Scanner, "when")) // zero if unreadable
			doc.DeletedAt = append(doc.DeletedAt, when.UTC())
		}
		if len(doc.Deleted) > maxEntries {
			x.err = errEntries
		}
	case name == "rss:items" && x.format == RDF:
		for kind := range x.Content() {
			if kind == markup.StartTag && x.name() == "rdf:seq" && doc.Body.find(seqMark) < 0 {
				x.markElement(seqMark, scope)
			}
		}
	case x.hasRel("self"):
		doc.Self = cmp.Or(doc.Self, reportedURL(attr(&x.Scanner, "href")))
		doc.Meta.add(x.markElement(selfMark, scope))
	case x.hasRel("prev-archive", "next-archive", "current"), strings.HasPrefix(name, "fh:"):
		doc.Meta.add(x.markElement(historyMark, scope))
	case x.hasRel("next"):
		doc.Meta.add(x.markElement(nextMark, scope))
	case name == "atom:author" && x.format == Atom:
		start := x.Start
		doc.Meta.add(x.digest())
		doc.addAuthor(atomAuthor(x.Src[start:x.End]))
	case describesFeed:
		x.describe(name)
	default:
		doc.Meta.add(x.digest())
	}
}

// describe reads a piece of the feed's metadata.
func (x *indexer) describe(name string) {
	doc := x.doc
	page := x.pageLink(name)
	kind := x.textKind(name)
	doc.Meta.add(x.digest())
	switch name {
	case "rss:title", "atom:title":
		doc.Title = cmp.Or(doc.Title, plainTitle(x.text, kind))
		x.metadata = true
	case "rss:link", "atom:link":
		doc.SiteURL = cmp.Or(doc.SiteURL, x.linkText(name), page)
		x.metadata = true
	case "rss:description", "atom:id":
		x.metadata = true
	}
}

// isVolatile reports whether a piece of a feed's metadata changes by itself.
func isVolatile(name string) bool {
	switch name {
	case "rss:lastbuilddate", "rss:generator", "atom:generator", "admin:generatoragent":
		return true
	}
	return isDate(name)
}
