package document

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strings"

	"feedweir/store/document/internal/markup"
	"feedweir/store/document/internal/patch"
)

// WithContent returns the entry with html as its full text. What the publisher gave
// as content becomes its summary if it has none, and all else keeps its bytes.
// Empty html changes nothing.
func (f Fragment) WithContent(html string) Fragment {
	if html == "" {
		return f
	}
	if f.Format == JSON {
		return f.withJSONContent(html)
	}
	prefix := prefixOf(startTag(f.Bytes).Name)
	summary := "rss:description"
	content := "content:encoded"
	// The prefix is declared in place, as the entry may use it for something else.
	element := fmt.Sprintf(`<content:encoded xmlns:content="%s">%s</content:encoded>`, writtenNamespaces["content"], f.escape(html))
	if f.Format == Atom {
		summary = "atom:summary"
		content = "atom:content"
		attributes := `type="html"`
		if f.isAtom03() {
			attributes = `type="text/html" mode="escaped"`
		}
		element = fmt.Sprintf(`<%scontent %s>%s</%[1]scontent>`, prefix, attributes, f.escape(html))
	}

	out := patch.New(f.Bytes, math.MaxInt)
	hasSummary := len(f.children(summary)) > 0
	for _, at := range f.children(content) {
		if hasSummary {
			removeElement(out, at.Start, at.End)
			continue
		}
		_, local, _ := strings.Cut(summary, ":")
		out.Replace(at.Start, at.End, asSummary(f.Bytes[at.Start:at.End], prefix+local))
		hasSummary = true
	}
	f.Bytes = out.Bytes()
	return f.withChildren(element)
}

// asSummary renames an element of content. Content that lies elsewhere makes no summary.
func asSummary(element []byte, name string) string {
	tag := startTag(element)
	if tag.Empty || attr(tag, "src") != "" {
		return " " // "]]" must not meet a ">" after the element
	}
	return "<" + name + string(element[len("<")+len(tag.Name):bytes.LastIndex(element, []byte("</"))]) + "</" + name + ">"
}

func (f Fragment) withJSONContent(html string) Fragment {
	if was := f.Item(); was.Summary == "" && was.ContentHTML != "" {
		f = f.withMember("summary", f.escape(was.Text()))
	}
	// A reader may prefer the plain text, so that must not stay the short one.
	if jsonRoot(f.Bytes).Get("content_text").Exists() {
		f = f.withMember("content_text", f.escape(Item{ContentHTML: html}.WithText().ContentText))
	}
	return f.withMember("content_html", f.escape(html))
}

// children returns the positions of an XML entry's children of one name, such as "atom:content".
func (f Fragment) children(name string) (found []span) {
	text, shift := f.alone()
	w := walkFeed(text)
	for depth := fieldDepth(w.format); w.Depth > 0 && w.Next(); {
		if w.Kind == markup.StartTag && w.Depth == depth && w.name() == name {
			start := w.Start
			w.Leave(depth)
			found = append(found, span{Start: start - shift, End: w.End - shift})
		}
	}
	return found
}

// withChildren adds elements at the end of an XML entry.
func (f Fragment) withChildren(elements string) Fragment {
	if tag := startTag(f.Bytes); tag.Empty {
		f.Bytes = fmt.Appendf(nil, "%s>%s</%s>", f.Bytes[:tag.End-len("/>")], elements, tag.Name)
		return f
	}
	end := bytes.LastIndex(f.Bytes, []byte("</"))
	f.Bytes = slices.Concat(f.Bytes[:end], []byte(elements), f.Bytes[end:])
	return f
}

// withMember sets a member of a JSON item, where it has one, or else at its end.
func (f Fragment) withMember(name, value string) Fragment {
	out := patch.New(f.Bytes, math.MaxInt)
	comma := ""
	found := false
	for member, v := range jsonRoot(f.Bytes).children() {
		comma = ","
		if member == name {
			out.Replace(v.Index, v.end(), value)
			found = true
		}
	}
	if !found {
		end := bytes.LastIndexByte(f.Bytes, '}')
		out.Replace(end, end, comma+jsonString(name)+":"+value)
	}
	f.Bytes = out.Bytes()
	return f
}
