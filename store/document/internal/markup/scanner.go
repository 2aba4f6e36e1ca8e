// Package markup reads XML in place. Unlike encoding/xml it tells the position
// of every attribute, copies nothing and forgives anything, which is what
// editing a publisher's bytes needs. All of it runs in linear time.
package markup

import "bytes"

// Kind is the type of a token.
type Kind uint8

// The kinds of token. Stray and Cut do not occur in well-formed text.
const (
	Text Kind = iota
	CDATA
	Comment
	Instruction
	Directive
	StartTag
	EndTag
	Stray // text that begins like a tag
	Cut   // markup that the input ends within
)

// Delimiters of a CDATA section.
const (
	OpenCDATA  = "<![CDATA["
	CloseCDATA = "]]>"
)

// An Attr is an attribute as written.
type Attr struct {
	Name, Value []byte
	Start, End  int  // of the whole attribute
	ValueStart  int  // of Value
	Quote       byte // zero unless Value is properly quoted
}

// A Scanner splits XML or HTML into tokens. Its fields describe the current one.
type Scanner struct {
	Src        []byte
	Kind       Kind
	Start, End int
	Name       []byte
	Attrs      []Attr // at most MaxAttrs+1
	Empty      bool   // a start tag that closes itself
	sloppy     bool   // a tag with something in it that XML does not allow
	endless    uint16 // a bit for each Kind whose closer is known not to come
}

// Scan returns a scanner for src[start:].
func Scan(src []byte, start int) Scanner { return Scanner{Src: src, End: start} }

// Raw returns the token's bytes.
func (s *Scanner) Raw() []byte { return s.Src[s.Start:s.End] }

// Next moves to the next token, if there is one.
func (s *Scanner) Next() bool {
	s.Start = s.End
	rest := s.Src[s.Start:]
	switch {
	case len(rest) == 0:
		return false
	case rest[0] != '<':
		s.Kind = Text
		s.End = s.find(s.Start, '<')
	case len(rest) == 1:
		s.cut()
	case rest[1] == '/':
		s.tag(EndTag, s.Start+2)
	case rest[1] == '?':
		s.instruction()
	case rest[1] != '!':
		s.tag(StartTag, s.Start+1)
	case hasPrefix(rest, OpenCDATA):
		s.until(CDATA, len(OpenCDATA), CloseCDATA)
	case hasPrefix(rest, "<!--"):
		s.until(Comment, len("<!--"), "-->")
	default:
		s.directive()
	}
	return true
}

func (s *Scanner) cut() {
	s.Kind = Cut
	s.End = len(s.Src)
}

// find returns the position of the next c, or the end of the input.
func (s *Scanner) find(from int, c byte) int {
	if i := bytes.IndexByte(s.Src[from:], c); i >= 0 {
		return from + i
	}
	return len(s.Src)
}

func (s *Scanner) until(kind Kind, skip int, closer string) {
	i := -1
	if s.endless&(1<<kind) == 0 {
		i = bytes.Index(s.Src[s.Start+skip:], []byte(closer))
	}
	if i < 0 {
		s.endless |= 1 << kind
		s.cut()
		return
	}
	s.Kind = kind
	s.End = s.Start + skip + i + len(closer)
}

// instruction reads up to "?>" or, where that is missing for good, as a browser does.
func (s *Scanner) instruction() {
	body := s.Src[s.Start+2:]
	if next := bytes.Index(body, []byte("<?")); next >= 0 {
		body = body[:next]
	}
	if i := bytes.Index(body, []byte("?>")); i >= 0 {
		s.Kind = Instruction
		s.End = s.Start + 2 + i + 2
	} else if i := bytes.IndexByte(body, '>'); i >= 0 {
		s.Kind = Instruction
		s.End = s.Start + 2 + i + 1
	} else {
		s.Kind = Stray
		s.End = s.Start + 2
	}
}

// directive reads <!NAME ...>. A DOCTYPE ends early at the "[" of an internal
// subset, whose declarations then come as tokens of their own.
func (s *Scanner) directive() {
	for i := s.Start + 2; i < len(s.Src); i++ {
		switch c := s.Src[i]; c {
		case '"', '\'':
			if end := s.find(i+1, c); end < len(s.Src) && IsSpace(s.Src[i-1]) {
				i = end
			}
		case '>', '[':
			if c == '>' || i > s.Start+2 { // not Word's "<![if ...]>"
				s.Kind = Directive
				s.End = i + 1
				return
			}
		case '<':
			s.Kind = Stray
			s.End = i
			return
		}
	}
	s.cut()
}

func (s *Scanner) tag(kind Kind, from int) {
	i := s.skipName(from)
	s.Name = s.Src[from:i]
	s.Attrs = s.Attrs[:0]
	s.Empty = false
	s.sloppy = false
	if i < len(s.Src) && !validName(s.Name) {
		s.Kind = Stray
		s.End = i
		return
	}
	for {
		next := s.skipSpace(i)
		switch rest := s.Src[next:]; {
		case len(rest) == 0:
			s.cut()
			return
		case rest[0] == '>':
			s.Kind = kind
			s.End = next + 1
			return
		case hasPrefix(rest, "/>"):
			s.Kind = kind
			s.End = next + 2
			s.Empty = true
			return
		case rest[0] == '<':
			s.Kind = Stray
			s.End = next
			return
		}
		s.sloppy = s.sloppy || next == i
		i = s.attr(next)
	}
}

// attr reads the attribute at start, and returns its end.
func (s *Scanner) attr(start int) int {
	i := s.skipName(start)
	if i == start {
		s.sloppy = true
		return start + 1
	}
	a := Attr{Name: s.Src[start:i], Start: start, End: i, ValueStart: i}
	i = s.skipSpace(i)
	if i < len(s.Src) && s.Src[i] == '=' {
		s.value(&a, s.skipSpace(i+1))
	}
	s.sloppy = s.sloppy || a.Quote == 0 || !validName(a.Name)
	if len(s.Attrs) <= MaxAttrs {
		s.Attrs = append(s.Attrs, a)
	}
	return a.End
}

func (s *Scanner) value(a *Attr, i int) {
	if i < len(s.Src) && (s.Src[i] == '"' || s.Src[i] == '\'') {
		quote := s.Src[i]
		i++
		end := s.find(i, quote)
		// A quote that was never closed would swallow the markup after it.
		closed := end+1 < len(s.Src) && endsName(s.Src[end+1])
		if end < len(s.Src) && (closed || bytes.IndexByte(s.Src[i:end], '<') < 0) {
			a.Value = s.Src[i:end]
			a.ValueStart = i
			a.End = end + 1
			a.Quote = quote
			return
		}
	}
	end := i
	for end < len(s.Src) && !IsSpace(s.Src[end]) && s.Src[end] != '>' && s.Src[end] != '<' && !hasPrefix(s.Src[end:], "/>") {
		end++
	}
	a.Value = s.Src[i:end]
	a.ValueStart = i
	a.End = end
}

func (s *Scanner) skipName(i int) int {
	for i < len(s.Src) && !endsName(s.Src[i]) && s.Src[i] != '=' && s.Src[i] != '<' {
		i++
	}
	return i
}

func (s *Scanner) skipSpace(i int) int {
	for i < len(s.Src) && IsSpace(s.Src[i]) {
		i++
	}
	return i
}

func endsName(c byte) bool { return IsSpace(c) || c == '>' || c == '/' }

func hasPrefix(b []byte, prefix string) bool {
	return len(b) >= len(prefix) && string(b[:len(prefix)]) == prefix
}
