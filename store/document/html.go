package document

import (
	"bytes"
	"html"
	"iter"
	"strings"
	"unicode"

	"feedweir/store/document/internal/markup"
)

// An editFunc replaces a range of a text. Calls go from left to right.
type editFunc func(start, end int, text string)

// editURL makes absolute a text that is one address.
func (b base) editURL(text []byte, edit editFunc) {
	start := len(text) - len(bytes.TrimLeftFunc(text, unicode.IsSpace))
	if prefix, drop := b.resolve(bytes.TrimSpace(text)); prefix != "" {
		edit(start, start+drop, prefix)
	}
}

// editHTML makes absolute the addresses in the attributes of HTML.
func (b base) editHTML(text []byte, edit editFunc) {
	for s := markup.Scan(text, 0); s.Next(); {
		if s.Kind != markup.StartTag {
			continue
		}
		for _, a := range s.Attrs {
			for start, end := range htmlReferences(s.Name, a.Name, a.Value) {
				b.editHTMLReference(a.Value[start:end], a.ValueStart+start, edit)
			}
		}
	}
}

func (b base) editHTMLReference(raw []byte, at int, edit editFunc) {
	if hasScheme(raw) {
		return
	}
	ref := raw
	if bytes.IndexByte(raw, '&') >= 0 { // some templates escape every slash and colon
		ref = bytes.TrimSpace([]byte(html.UnescapeString(string(raw))))
	}
	prefix, drop := b.resolveInHTML(ref)
	switch {
	case prefix == "":
	case bytes.HasPrefix(raw, ref[:max(drop, 1)]) || drop == 0:
		edit(at, at+drop, html.EscapeString(prefix))
	default:
		edit(at, at+len(raw), html.EscapeString(prefix+escapeURL(string(ref[drop:]))))
	}
}

// resolveInHTML is resolve, except that footnotes go on pointing into their
// entry unless the publisher has said which page they belong to.
func (b base) resolveInHTML(ref []byte) (prefix string, drop int) {
	if len(ref) == 0 || ref[0] == '#' && !b.declared {
		return "", 0
	}
	return b.resolve(ref)
}

// htmlReferences visits the start and end of each address in an attribute's value.
func htmlReferences(tag, attr, value []byte) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		switch strings.ToLower(string(attr)) {
		case "data":
			if !bytes.EqualFold(tag, []byte("object")) {
				return
			}
			fallthrough
		case "href", "src", "poster", "cite", "action", "longdesc", "background":
			start := len(value) - len(bytes.TrimLeftFunc(value, unicode.IsSpace))
			yield(start, start+len(bytes.TrimSpace(value)))
		case "srcset":
			srcsetReferences(value, yield)
		}
	}
}

// srcsetReferences follows the HTML standard, by which an address may hold commas.
func srcsetReferences(value []byte, yield func(int, int) bool) {
	for rest := value; ; {
		rest = bytes.TrimLeft(rest, markup.Space+",")
		if len(rest) == 0 {
			return
		}
		start := len(value) - len(rest)
		word := rest
		if end := bytes.IndexAny(rest, markup.Space); end >= 0 {
			word = rest[:end]
		}
		address := bytes.TrimRight(word, ",")
		if !yield(start, start+len(address)) {
			return
		}
		_, rest, _ = bytes.Cut(rest[len(address):], []byte(","))
	}
}

// plainTitle returns one bounded line. Where a format does not say whether a
// title is HTML, an end tag is taken as proof, so that "Vec<T>" survives.
func plainTitle(text []byte, kind textKind) string {
	text = bytes.TrimSpace(text)
	text = text[:min(len(text), 16*maxTitle)]
	if kind == htmlKind || kind == unknownKind && bytes.Contains(text, []byte("</")) {
		var plain []byte
		for s := markup.Scan(text, 0); s.Next(); {
			if s.Kind == markup.Text || s.Kind == markup.Stray {
				plain = append(plain, s.Raw()...)
			} else {
				plain = s.AppendText(plain)
			}
		}
		text = plain
	}
	title := string(text)
	if kind != plainKind {
		title = html.UnescapeString(title)
	}
	line := []rune(oneLine(title))
	if len(line) > maxTitle {
		line = append(line[:maxTitle-1], '…')
	}
	return string(line)
}
