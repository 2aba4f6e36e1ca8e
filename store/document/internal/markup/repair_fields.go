package markup

import (
	"bytes"
	"slices"
	"strings"
)

// maxTextField is how far the end tag of a title or the like is looked for.
const maxTextField = 4 << 10

// fieldDepth counts the elements that are open around a field: the frame, and any entry.
func (r *repairer) fieldDepth() int {
	depth := r.frameDepth()
	if depth < len(r.open) && r.isEntry(r.open[depth].name) {
		depth++
	}
	return depth
}

// escapeTextField follows the start tag of a field. If that is meant for text,
// what looks like a tag in it but pairs with none is text too: "On <Weekly> news".
func (r *repairer) escapeTextField() {
	switch _, local := SplitName(r.Name); string(local) {
	case "title", "subtitle", "category", "creator", "copyright", "rights", "keywords":
	default:
		return
	}
	if kind, _ := r.Attr("type"); bytes.Contains(kind.Value, []byte("xhtml")) {
		return
	}
	near := r.Src[:min(len(r.Src), r.End+maxTextField)]
	if pairsUp(Scan(near, r.End), r.Name) {
		return
	}
	inside, _, closed := bytes.Cut(near[r.End:], endTagOf(r.Name))
	// With its own start tag inside, the end tag would be another field's.
	if !closed || bytes.Contains(inside, slices.Concat([]byte("<"), r.Name)) {
		return
	}
	for s := Scan(r.Src[:r.End+len(inside)], r.End); s.Next(); {
		if s.Kind != CDATA {
			r.text(s.Start, s.End, 0)
		}
	}
	r.End += len(inside)
}

// pairsUp reports whether the markup that s comes to is whole, up to an end tag of name.
func pairsUp(s Scanner, name []byte) bool {
	for open := [][]byte{name}; s.Next(); {
		switch {
		case s.Kind == StartTag && !s.Empty:
			open = append(open, s.Name)
		case s.Kind == EndTag && bytes.EqualFold(open[len(open)-1], s.Name):
			open = open[:len(open)-1]
			if len(open) == 0 {
				return true
			}
		case s.Kind == EndTag, s.Kind == Directive, s.Kind == Instruction && !bytes.HasSuffix(s.Raw(), []byte("?>")):
			return false
		}
	}
	return false
}

func endTagOf(name []byte) []byte { return slices.Concat([]byte("</"), name, []byte(">")) }

// unfinished repairs markup that lasts to the end of the input. If the root ends
// there, nothing was cut off: a comment or CDATA section was never closed.
func (r *repairer) unfinished() {
	rest := r.Src[r.Start:max(r.Start, r.rootEnd)]
	switch {
	case hasPrefix(rest, "<!--"):
		r.End = r.Start + len("<!--")
		r.text(r.Start, r.End, 0)
		return
	case hasPrefix(rest, OpenCDATA):
		if end := bytes.Index(rest, endTagOf(r.open[len(r.open)-1].name)); end >= 0 {
			r.End = r.Start + end
			r.out.Replace(r.End, r.End, CloseCDATA)
			return
		}
	}
	r.drop()
}

// nestedCDATA repairs a section that holds another, as an inline script may. XML
// ends it at the inner closer, but the publisher meant it to fill its element.
func (r *repairer) nestedCDATA() {
	if r.Start < r.searched || !bytes.Contains(r.Raw()[len(OpenCDATA):], []byte(OpenCDATA)) {
		return
	}
	inside, _, closed := bytes.Cut(r.Src[r.Start:], endTagOf(r.open[len(r.open)-1].name))
	r.searched = r.Start + len(inside)
	inside = bytes.TrimRight(inside, Space)
	text, endsSection := bytes.CutSuffix(inside, []byte(CloseCDATA))
	if !closed || !endsSection || bytes.Count(inside, []byte(CloseCDATA)) < bytes.Count(inside, []byte(OpenCDATA)) {
		return
	}
	r.out.Replace(r.Start, r.Start+len(text), splitClosers.Replace(string(text)))
	r.End = r.Start + len(inside)
}

var splitClosers = strings.NewReplacer(CloseCDATA, "]]"+CloseCDATA+OpenCDATA+">")

// entryFollows reports whether the root's end tag, which is the current token, comes too early.
func (r *repairer) entryFollows() bool {
	next := Scan(r.Src, r.skipSpace(r.End))
	return r.End <= r.rootEnd && next.Next() && next.Kind == StartTag && r.isEntry(next.Name)
}

// endsUnclosedField reports whether the current tag is the next field after one
// that has no end tag, and that would swallow it.
func (r *repairer) endsUnclosedField() bool {
	open := r.open[r.fieldDepth():]
	if len(open) == 0 || !open[len(open)-1].swallows {
		return false
	}
	switch string(bytes.ToLower(r.Name)) {
	case "guid", "id", "link", "title", "pubdate", "published", "updated", "description", "summary", "content",
		"enclosure", "author", "category", "comments", "language", "ttl":
		// These two have a title and a link of their own.
		return !bytes.EqualFold(open[0].name, []byte("image")) && !bytes.EqualFold(open[0].name, []byte("textinput"))
	}
	return bytes.IndexByte(r.Name, ':') >= 0
}

// swallows reports whether the element just opened has no end tag, and
// neither has any other between it and its field.
func (r *repairer) swallows() bool {
	depth := r.fieldDepth()
	last := len(r.open) - 1
	return r.unclosed[r.Start] && (last == depth || last > depth && r.open[last-1].swallows)
}

// startsEntry reports whether the current tag can only be a child of the frame.
func (r *repairer) startsEntry() bool { return len(r.open) > 0 && !r.Empty && r.isEntry(r.Name) }

func (r *repairer) isEntry(name []byte) bool {
	if _, root := SplitName(r.open[0].name); string(root) == "feed" {
		return string(name) == "entry"
	}
	return string(name) == "item"
}

// lacksSlash reports whether the current tag is of an element that has no content,
// and is left open to swallow its siblings.
func (r *repairer) lacksSlash() bool {
	switch _, local := SplitName(r.Name); string(bytes.ToLower(local)) {
	case "area", "br", "col", "embed", "hr", "img", "input", "meta", "param", "track", "wbr", "cloud", "enclosure", "thumbnail":
	case "link", "image":
		if _, found := r.Attr("href"); !found {
			return false
		}
	default:
		return false
	}
	return !hasPrefix(r.Src[r.skipSpace(r.End):], "</"+string(r.Name))
}
