package document

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	"feedweir/store/document/internal/markup"
)

// Splice returns this body's frame around exactly the given entries, leaving out
// those of another format. An entry keeps its bytes, except that its start tag
// gains any namespace, base or language that the frame would otherwise change,
// and that its text is spelled anew if only one of the two is undecoded.
func (b Body) Splice(entries []Fragment) Body {
	if len(b.Marks) == 0 {
		return b
	}
	entries = slices.DeleteFunc(slices.Clone(entries), func(f Fragment) bool { return f.Format != b.Format })
	size := len(b.Bytes)
	for _, at := range b.Spans {
		size -= at.End - at.Start
	}
	for i, f := range entries {
		entries[i] = f.forCharset(b.Charset)
		size += len(f.Bytes) + len(",\n")
	}
	s := splicer{from: b, entries: entries, to: Body{
		Format: b.Format, Bytes: make([]byte, 0, size), Scopes: b.Scopes,
		Charset: b.Charset, HeaderCharset: b.HeaderCharset, Authors: b.Authors,
	}}
	if slices.ContainsFunc(entries, func(f Fragment) bool { return f.IDSuffix != 0 }) {
		for _, f := range entries {
			s.to.IDSuffixes = append(s.to.IDSuffixes, f.IDSuffix)
		}
	}
	if b.Format == RSS || b.Format == Atom {
		s.plain = prefixOf(startTag(b.Bytes[b.Marks[b.find(headMark)].Span.Start:]).Name) == ""
	}

	// The entries take the places of the old ones, and the last place takes the rest.
	places := b.Spans
	if len(places) == 0 {
		places = []span{b.Marks[b.find(tailMark)].Span}
	}
	for i, place := range places {
		s.copyFrame(place.Start)
		switch {
		case i >= len(entries):
			s.trimSeparator()
		case i < len(places)-1:
			s.add(entries[i], place.Scope)
		default:
			for j, f := range entries[i:] {
				if j > 0 {
					s.separate()
				}
				s.add(f, place.Scope)
			}
		}
		s.done = place.End
	}
	s.copyFrame(len(b.Bytes))
	return s.to
}

type splicer struct {
	from, to Body
	entries  []Fragment
	plain    bool // the frame's default namespace is the format's own
	done     int  // from.Bytes[:done] is dealt with
	floor    int  // to.Bytes[:floor] holds marks and entries, and cannot be trimmed
}

// copyFrame copies up to end, with the marks on the way.
func (s *splicer) copyFrame(end int) {
	for _, m := range s.from.Marks[len(s.to.Marks):] {
		if m.Span.End > end {
			break
		}
		s.to.Bytes = append(s.to.Bytes, s.from.Bytes[s.done:m.Span.Start]...)
		text := s.from.Bytes[m.Span.Start:m.Span.End]
		if m.Kind == seqMark {
			text = s.seq(text)
		}
		s.done = m.Span.End
		m.Span.Start = len(s.to.Bytes)
		s.to.Bytes = append(s.to.Bytes, text...)
		m.Span.End = len(s.to.Bytes)
		s.floor = len(s.to.Bytes)
		s.to.Marks = append(s.to.Marks, m)
	}
	s.to.Bytes = append(s.to.Bytes, s.from.Bytes[s.done:end]...)
}

func (s *splicer) separate() {
	if s.to.Format == JSON {
		s.to.Bytes = append(s.to.Bytes, ',')
	}
	s.to.Bytes = append(s.to.Bytes, '\n')
}

// trimSeparator takes back what led up to a place that stays empty.
func (s *splicer) trimSeparator() {
	if s.to.Format == JSON {
		s.to.Bytes = s.to.Bytes[:s.floor+len(bytes.TrimRight(s.to.Bytes[s.floor:], markup.Space+","))]
	} else if markup.IsBlank(s.to.Bytes[s.floor:]) {
		s.to.Bytes = s.to.Bytes[:s.floor]
	} else if text := bytes.TrimRight(s.to.Bytes, markup.Space); !bytes.HasSuffix(text, []byte("]")) {
		s.to.Bytes = text
	} else {
		s.separate() // "]]" must not meet a ">" that followed the entry
	}
	s.floor = len(s.to.Bytes)
}

func (s *splicer) add(f Fragment, scope int) {
	start := len(s.to.Bytes)
	rest := f.Bytes
	if f.Format != JSON {
		tag := startTag(f.Bytes)
		name := len("<") + len(tag.Name)
		adopt := s.plain && prefixOf(tag.Name) == ""
		s.to.Bytes = f.Scope.appendMissing(append(s.to.Bytes, rest[:name]...), s.to.Scopes[scope], tag.Attrs, adopt)
		rest = rest[name:]
	}
	s.to.Bytes = append(s.to.Bytes, rest...)
	s.floor = len(s.to.Bytes)
	s.to.Spans = append(s.to.Spans, span{Start: start, End: s.floor, Scope: scope})
}

// appendMissing appends the attributes that restore c, in frame, for an element that has attrs.
// If it is to adopt the frame's default namespace, that is left out: publishers
// spell the format's own in many ways, and readers skip entries that spell it
// differently from their feed.
func (c scope) appendMissing(dst []byte, frame scope, attrs []markup.Attr, adopt bool) []byte {
	restore := func(name, want, have string) {
		if want != have && !slices.ContainsFunc(attrs, func(a markup.Attr) bool { return string(a.Name) == name }) {
			dst = fmt.Appendf(dst, ` %s="%s"`, name, markup.Escape(want))
		}
	}
	for _, prefix := range slices.Sorted(maps.Keys(c.Namespaces)) {
		if prefix != "" {
			restore("xmlns:"+prefix, c.Namespaces[prefix], frame.Namespaces[prefix])
		} else if !adopt {
			restore("xmlns", c.Namespaces[""], frame.Namespaces[""])
		}
	}
	if c.Base != "" { // XML has no way to unset a base
		restore("xml:base", c.Base, frame.Base)
	}
	restore("xml:lang", c.Lang, frame.Lang)
	return dst
}

// seq returns the rdf:Seq for the new entries: the old one if they are the same resources.
func (s *splicer) seq(old []byte) []byte {
	if slices.EqualFunc(s.entries, s.from.Spans, func(f Fragment, at span) bool {
		return about(f.Bytes) == about(s.from.Bytes[at.Start:at.End])
	}) {
		return old
	}
	tag := startTag(old)
	prefix := prefixOf(tag.Name)
	seq := fmt.Appendf(nil, "%s>\n", bytes.TrimRight(tag.Raw(), "/>"))
	for _, f := range s.entries {
		if resource := about(f.Bytes); resource != "" {
			seq = fmt.Appendf(seq, "<%sli %[1]sresource=\"%s\"/>\n", prefix, markup.Escape(resource))
		}
	}
	return fmt.Appendf(seq, "</%s>", tag.Name)
}

func about(item []byte) string { return attr(startTag(item), "about") }

func startTag(element []byte) *markup.Scanner {
	tag := markup.Scan(element, 0)
	tag.Next()
	return &tag
}

// prefixOf returns a name's prefix with its colon, if it has one.
func prefixOf(name []byte) string { return string(name[:bytes.IndexByte(name, ':')+1]) }
