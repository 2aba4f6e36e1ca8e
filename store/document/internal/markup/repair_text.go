package markup

import (
	"bytes"
	"encoding/binary"
	"html"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"feedweir/store/document/internal/patch"
)

const maxEntityName = 64

// dropForbidden removes the characters that XML allows nowhere.
func dropForbidden(src []byte) []byte {
	out := patch.New(src, len(src))
	for i := skipHarmless(src, 0); i < len(src); i = skipHarmless(src, i+1) {
		switch c := src[i]; {
		case c >= ' ' && c != 0xEF:
		case c < ' ' && !IsSpace(c):
			out.Replace(i, i+1, standIn(rune(c)))
		case hasPrefix(src[i:], "\uFFFE"), hasPrefix(src[i:], "\uFFFF"):
			out.Replace(i, i+3, "")
		}
	}
	return out.Bytes()
}

// skipHarmless returns the position of the next byte that may be a control character or begin U+FFFE.
// It looks at eight at a time.
func skipHarmless(src []byte, i int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for ; i+8 <= len(src); i += 8 {
		word := binary.LittleEndian.Uint64(src[i:])
		lead := word ^ (0xEF * ones)
		if found := ((word-' '*ones)&^word | (lead-ones)&^lead) & highs; found != 0 {
			return i + bits.TrailingZeros64(found)/8
		}
	}
	return i
}

// standIn keeps apart the words around a word processor's line or page break.
func standIn(forbidden rune) string {
	if forbidden == '\v' || forbidden == '\f' {
		return " "
	}
	return ""
}

// text repairs character data or, given its quote, an attribute's value.
func (r *repairer) text(start, end int, quote byte) {
	src := r.Src[:end]
	out := r.out
	for i := start; i < end; i++ {
		switch c := src[i]; c {
		case '&':
			fixed, size, ok := r.reference(src[i:])
			if !ok {
				out.Replace(i, i+size, fixed)
			}
			i += size - 1
		case '<':
			out.Replace(i, i+1, "&lt;")
		case '"':
			if c == quote {
				out.Replace(i, i+1, "&quot;")
			}
		case '>':
			// Dropping what stood before it could also bring "]]>" together.
			if quote == 0 && out.Follows(i, "]]") {
				out.Replace(i, i+1, "&gt;")
			}
		}
	}
}

// reference judges the reference that b begins with, and if it is not ok gives one that is.
func (r *repairer) reference(b []byte) (fixed string, size int, ok bool) {
	char, size := Reference(b)
	if size > 1 {
		if IsChar(char) {
			return "", size, true
		}
		// Some generators write an emoji as its two halves in UTF-16.
		if hasPrefix(b[size:], "&#") {
			low, more := Reference(b[size:])
			char = utf16.DecodeRune(char, low)
			if char != utf8.RuneError {
				return numericReferences(string(char)), size + more, false
			}
		}
		return standIn(char), size, false
	}
	for size < min(len(b), maxEntityName) && (startsName(rune(b[size])) || continuesName(rune(b[size])) || b[size] == '#') {
		size++
	}
	if size == len(b) || b[size] != ';' {
		return "&amp;", 1, false
	}
	if value, found := r.entities[string(b[1:size])]; found {
		return value, size + 1, false
	}
	// A semicolon that survives means that only the start of the name was known.
	if text := html.UnescapeString(string(b[:size+1])); text == ";" || !strings.HasSuffix(text, ";") {
		return numericReferences(text), size + 1, false
	}
	return "&amp;", 1, false
}

func numericReferences(text string) string {
	var out strings.Builder
	for _, r := range text {
		if IsChar(r) {
			out.WriteString("&#" + strconv.Itoa(int(r)) + ";")
		}
	}
	return out.String()
}

// attributes repairs those of the current start tag, and keeps track of prefixes.
func (r *repairer) attributes() {
	rewrite := r.dropBadAttrs() || r.sloppy
	at := r.Start + len("<") + len(r.Name)
	for _, a := range r.Attrs {
		if prefix, ok := a.Declares(); ok {
			r.names.bind(string(prefix), "", len(r.open))
		}
		if rewrite {
			r.out.Replace(at, a.ValueStart, " "+string(a.Name)+"="+string(rune(quoteFor(a))))
		}
		end := a.ValueStart + len(a.Value)
		r.text(a.ValueStart, end, quoteFor(a))
		if rewrite {
			r.out.Replace(end, a.End, string(rune(quoteFor(a))))
		}
		at = a.End
	}
	if rewrite && r.Empty {
		r.out.Replace(at, r.End-len("/>"), "")
	} else if rewrite {
		r.out.Replace(at, r.End-len(">"), "")
	}
	r.use(r.Name)
	for _, a := range r.Attrs {
		r.use(a.Name)
	}
}

func quoteFor(a Attr) byte {
	if a.Quote != 0 {
		return a.Quote
	}
	return '"'
}

func (r *repairer) use(name []byte) {
	if prefix, _ := SplitName(name); prefix != nil && string(prefix) != "xmlns" && r.names.byPrefix[string(prefix)] == nil {
		r.missing[string(prefix)] = true
	}
}

// dropBadAttrs forgets the attributes that cannot be saved, and reports whether there were any.
func (r *repairer) dropBadAttrs() bool {
	before := len(r.Attrs)
	seen := make(map[string]bool)
	r.Attrs = slices.DeleteFunc(r.Attrs, func(a Attr) bool {
		if prefix, ok := a.Declares(); ok && !validDeclaration(string(prefix), a.Value) {
			return true
		}
		if before > 1 {
			if seen[string(a.Name)] {
				return true
			}
			seen[string(a.Name)] = true
		}
		return r.sloppy && !validName(a.Name)
	})
	return len(r.Attrs) < before
}

func validDeclaration(prefix string, uri []byte) bool {
	return (prefix == "xml") == (string(uri) == xmlNamespace) && prefix != "xmlns" && (prefix == "" || len(uri) > 0)
}

// validAside reports whether the current comment or instruction may stand anywhere.
func (r *repairer) validAside() bool {
	if r.Kind == Comment {
		return !bytes.Contains(r.Src[r.Start+len("<!--"):r.End-len("->")], []byte("--"))
	}
	target, ok := bytes.CutSuffix(r.Raw()[len("<?"):], []byte("?>"))
	if i := bytes.IndexAny(target, Space); i >= 0 {
		target = target[:i]
	}
	return ok && validName(target) && !bytes.EqualFold(target, []byte("xml"))
}
