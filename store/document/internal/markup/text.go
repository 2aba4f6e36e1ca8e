package markup

import (
	"bytes"
	"iter"
	"strings"
	"unicode/utf8"
)

// Space lists the characters that XML counts as whitespace.
const Space = " \t\r\n"

// IsSpace reports whether c is in Space.
func IsSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\t' || c == '\r' }

// IsBlank reports whether b holds only whitespace.
func IsBlank(b []byte) bool { return len(bytes.TrimLeft(b, Space)) == 0 }

var escaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", `"`, "&quot;", "'", "&#39;")

// Escape makes any string safe as text or as an attribute's value.
func Escape(s string) string {
	return escaper.Replace(strings.Map(func(r rune) rune {
		if !IsChar(r) {
			return -1
		}
		return r
	}, s))
}

// EscapeInASCII is Escape for a document whose encoding is not known.
func EscapeInASCII(s string) string { return string(appendInASCII(nil, []byte(Escape(s)), "", "")) }

// InASCII returns well-formed XML with references in place of all other characters,
// so that it means the same in any encoding. Comments and instructions that
// hold such characters are dropped. Names cannot be spelled so, and stay.
func InASCII(src []byte) []byte {
	out := make([]byte, 0, len(src))
	for s := Scan(src, 0); s.Next(); {
		switch s.Kind {
		case CDATA:
			out = appendInASCII(out, s.Raw(), CloseCDATA, OpenCDATA)
		case Comment, Instruction:
			if utf8.RuneCount(s.Raw()) == len(s.Raw()) {
				out = append(out, s.Raw()...)
			} else {
				out = append(out, "<!---->"...) // "]]" must not meet a ">"
			}
		case StartTag, EndTag:
			done := s.Start
			for _, a := range s.Attrs {
				out = appendInASCII(append(out, src[done:a.ValueStart]...), a.Value, "", "")
				done = a.ValueStart + len(a.Value)
			}
			out = append(out, src[done:s.End]...)
		default:
			out = appendInASCII(out, s.Raw(), "", "")
		}
	}
	return out
}

// appendInASCII writes each run of other characters as references, between before and after.
func appendInASCII(dst, text []byte, before, after string) []byte {
	for {
		start := bytes.IndexFunc(text, func(r rune) bool { return r >= utf8.RuneSelf })
		if start < 0 {
			return append(dst, text...)
		}
		end := start
		for end < len(text) && text[end] >= utf8.RuneSelf {
			end++
		}
		dst = append(append(dst, text[:start]...), before+numericReferences(string(text[start:end]))+after...)
		text = text[end:]
	}
}

// Unescape returns the text that raw stands for. It may share memory with raw.
func Unescape(raw []byte) []byte {
	if bytes.IndexByte(raw, '&') < 0 {
		return raw
	}
	return appendUnescaped(make([]byte, 0, len(raw)), raw)
}

func appendUnescaped(dst, raw []byte) []byte {
	for {
		i := bytes.IndexByte(raw, '&')
		if i < 0 {
			return append(dst, raw...)
		}
		r, size := Reference(raw[i:])
		dst = utf8.AppendRune(append(dst, raw[:i]...), r)
		raw = raw[i+size:]
	}
}

// AppendText appends the characters of a Text or CDATA token, and nothing for others.
func (s *Scanner) AppendText(dst []byte) []byte {
	switch s.Kind {
	case Text:
		return appendUnescaped(dst, s.Raw())
	case CDATA:
		return append(dst, s.Src[s.Start+len(OpenCDATA):s.End-len(CloseCDATA)]...)
	}
	return dst
}

// Pieces visits the characters of a Text or CDATA token without copying them all.
// A piece is valid until the next.
func (s *Scanner) Pieces(room []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		if s.Kind == CDATA {
			yield(s.Src[s.Start+len(OpenCDATA) : s.End-len(CloseCDATA)])
		}
		for rest := s.Raw(); s.Kind == Text && len(rest) > 0; {
			end := min(len(rest), cap(room))
			if i := bytes.LastIndexByte(rest[:end], '&'); i >= 0 {
				_, size := Reference(rest[i:])
				end = max(end, i+size)
			}
			if !yield(appendUnescaped(room[:0], rest[:end])) {
				return
			}
			rest = rest[end:]
		}
	}
}

// Reference decodes the predefined or numeric reference that b begins with.
// Anything else is an ampersand of size 1. The character may be one that XML forbids.
func Reference(b []byte) (r rune, size int) {
	switch {
	case hasPrefix(b, "&lt;"):
		return '<', 4
	case hasPrefix(b, "&gt;"):
		return '>', 4
	case hasPrefix(b, "&amp;"):
		return '&', 5
	case hasPrefix(b, "&quot;"):
		return '"', 6
	case hasPrefix(b, "&apos;"):
		return '\'', 6
	case hasPrefix(b, "&#x"):
		return numeric(b, 3, 16)
	case hasPrefix(b, "&#"):
		return numeric(b, 2, 10)
	}
	return '&', 1
}

func numeric(b []byte, start int, base rune) (r rune, size int) {
	for i := start; i < len(b); i++ {
		digit := base
		switch c := rune(b[i]); {
		case c == ';' && i > start:
			return r, i + 1
		case '0' <= c && c <= '9':
			digit = c - '0'
		case 'a' <= c|0x20 && c|0x20 <= 'f':
			digit = c | 0x20 - 'a' + 10
		}
		if digit >= base {
			break
		}
		r = min(r*base+digit, utf8.MaxRune+1)
	}
	return '&', 1
}

// IsChar is the Char production of XML 1.0.
func IsChar(r rune) bool {
	if r < ' ' {
		return IsSpace(byte(r))
	}
	return utf8.ValidRune(r) && r != 0xFFFE && r != 0xFFFF
}

// SplitName separates a name's prefix, if it has one, from its local part.
func SplitName(name []byte) (prefix, local []byte) {
	if prefix, local, found := bytes.Cut(name, []byte(":")); found {
		return prefix, local
	}
	return nil, name
}

// validName is the QName production of Namespaces in XML.
func validName(name []byte) bool {
	first := true
	colon := false
	for i := 0; i < len(name); {
		r, size := utf8.DecodeRune(name[i:])
		i += size
		switch {
		case startsName(r), !first && continuesName(r):
			first = false
		case r == ':' && !first && !colon:
			first = true
			colon = true
		default:
			return false
		}
	}
	return !first && len(name) <= maxName
}

func startsName(r rune) bool {
	if r < utf8.RuneSelf {
		return 'a' <= r|0x20 && r|0x20 <= 'z' || r == '_'
	}
	return 0xC0 <= r && r <= 0x2FF && r != 0xD7 && r != 0xF7 || 0x370 <= r && r <= 0x1FFF && r != 0x37E ||
		r == 0x200C || r == 0x200D || 0x2070 <= r && r <= 0x218F || 0x2C00 <= r && r <= 0x2FEF ||
		0x3001 <= r && r <= 0xD7FF || 0xF900 <= r && r <= 0xFDCF || 0xFDF0 <= r && r <= 0xEFFFF
}

func continuesName(r rune) bool {
	return '0' <= r && r <= '9' || r == '-' || r == '.' || r == 0xB7 || 0x300 <= r && r <= 0x36F || r == 0x203F || r == 0x2040
}
