package document

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"feedweir/store/document/internal/markup"
	"feedweir/store/document/internal/patch"
)

// Links are what the proxy says about a document that it serves. Each may be empty.
type Links struct {
	Self, Hub            string
	PrevArchive, Current string // RFC 5005; JSON Feed has only the first, as next_url
	Archive              bool   // the document is an archive page
	Next                 string // the next page of a paged feed; in JSON Feed it outranks PrevArchive
}

// WithLinks returns the document with l in the place of the publisher's links
// of the same kinds. For zero Links that is Bytes itself.
func (b Body) WithLinks(l Links) []byte {
	if l == (Links{}) {
		return b.Bytes
	}
	out := patch.New(b.Bytes, math.MaxInt)
	for _, m := range b.Marks {
		at := m.Span
		switch {
		case b.Format == JSON:
			b.editJSONLink(out, m, l)
		case m.Kind == headMark:
			out.Replace(at.End, at.End, b.xmlLinks(at, l))
		case m.Kind == selfMark && l.Self != "", m.Kind == historyMark && l.hasHistory(), m.Kind == nextMark && l.Next != "":
			removeElement(out, at.Start, at.End)
		}
	}
	return out.Bytes()
}

func (l Links) hasHistory() bool {
	return l.PrevArchive != "" || l.Current != "" || l.Archive || l.Next != ""
}

func (b Body) xmlLinks(head span, l Links) string {
	element := "atom:link"
	if b.Format == Atom {
		element = prefixOf(startTag(b.Bytes[head.Start:]).Name) + "link"
	} else if b.Scopes[head.Scope].Namespaces["atom"] != markup.AtomNamespace {
		element += ` xmlns:atom="` + markup.AtomNamespace + `"`
	}
	var out strings.Builder
	for _, link := range [][2]string{{"self", l.Self}, {"hub", l.Hub}, {"current", l.Current}, {"prev-archive", l.PrevArchive}, {"next", l.Next}} {
		rel := link[0]
		if href := link[1]; href != "" {
			fmt.Fprintf(&out, "\n<%s rel=\"%s\" href=\"%s\"/>", element, rel, markup.Escape(href))
		}
	}
	if l.Archive {
		out.WriteString("\n" + `<fh:archive xmlns:fh="http://purl.org/syndication/history/1.0"/>`)
	}
	return out.String()
}

// editJSONLink sets a member's value where the feed has it, and adds the others at the head.
func (b Body) editJSONLink(out *patch.Buffer, m mark, l Links) {
	at := m.Span
	next := cmp.Or(l.Next, l.PrevArchive)
	switch {
	case m.Kind == selfMark && l.Self != "":
		out.Replace(at.Start, at.End, jsonString(l.Self))
	case m.Kind == historyMark && next != "":
		out.Replace(at.Start, at.End, jsonString(next))
	case m.Kind == headMark:
		var members string
		if l.Self != "" && b.find(selfMark) < 0 {
			members += `,"feed_url":` + jsonString(l.Self)
		}
		if l.Hub != "" {
			members += `,"hubs":[{"type":"WebSub","url":` + jsonString(l.Hub) + `}]`
		}
		if next != "" && b.find(historyMark) < 0 {
			members += `,"next_url":` + jsonString(next)
		}
		out.Replace(at.End, at.End, members)
	}
}
