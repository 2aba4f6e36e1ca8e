package document

import (
	"bytes"
	"errors"
	"fmt"
	"mime"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"feedweir/store/document/internal/markup"
)

// A label is the character set that a document is said to have.
type label struct {
	encoding.Encoding
	name, source string
}

// signatures are the first bytes that name an encoding, from appendix F of XML 1.0 and RFC 4627.
var signatures = []struct {
	label
	starts []string
}{
	{label{Encoding: utf32.UTF32(utf32.LittleEndian, utf32.UseBOM), name: "utf-32"}, []string{"\xff\xfe\x00\x00", "<\x00\x00\x00", "{\x00\x00\x00"}},
	{label{Encoding: utf32.UTF32(utf32.BigEndian, utf32.UseBOM), name: "utf-32"}, []string{"\x00\x00\xfe\xff", "\x00\x00\x00<", "\x00\x00\x00{"}},
	{label{Encoding: unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), name: "utf-16"}, []string{"\xff\xfe", "<\x00", "{\x00"}},
	{label{Encoding: unicode.UTF16(unicode.BigEndian, unicode.UseBOM), name: "utf-16"}, []string{"\xfe\xff", "\x00<", "\x00{"}},
	{label{Encoding: unicode.UTF8, name: "utf-8"}, []string{"\xef\xbb\xbf"}},
}

// declaration finds the XML declaration's label, unless the root comes first.
var declaration = regexp.MustCompile(`(?i)<\?xml[^>]*encoding\s*=\s*["']?([-\w.:]+)|<(?:\w+:)?(?:rss|feed|rdf|opml)\b`)

// labelSyntax is the EncName of XML 1.0, which is safe in a header too.
var labelSyntax = regexp.MustCompile(`^[A-Za-z][-\w.]{0,39}$`)

// CheckCharset says why a name cannot be a Source's Charset. The empty one can.
func CheckCharset(name string) error {
	if _, known := lookUp(name, ""); name != "" && !known {
		return errors.New("not a known character set; use a name such as utf-8, windows-1251 or shift_jis")
	}
	return nil
}

// Decode returns a document as UTF-8, read by its label. If that is in doubt,
// problem says why, and what did not decode has become U+FFFD.
func Decode(raw []byte, src Source) (text []byte, problem string) {
	choice := chooseLabel(raw, src)
	return choice.text, choice.problem
}

// A reading is a document's text under one label.
type reading struct {
	label
	text    []byte
	problem string // for the operator
	lossy   bool   // some bytes did not decode
	misfit  bool   // the bytes are not in this character set at all
}

func (l label) read(raw []byte) reading {
	r := reading{label: l, text: raw}
	isUTF8 := utf8.Valid(raw)
	if l.Encoding == unicode.UTF8 && isUTF8 {
		return r // spares the usual document a copy
	}
	r.text = l.decode(raw)
	if isUTF8 && !isASCII(raw) && !strings.HasPrefix(l.name, "utf-") {
		r.misfit = true
		r.problem = fmt.Sprintf("the text is labelled %s (%s), but is valid UTF-8", l.name, l.source)
		return r
	}
	const replacement = "\uFFFD"
	whole := bytes.TrimSuffix(r.text, []byte(replacement)) // a cut may fall within a character
	if lost := bytes.Count(whole, []byte(replacement)) - bytes.Count(raw, []byte(replacement)); lost > 0 {
		before, _, _ := bytes.Cut(whole, []byte(replacement))
		r.lossy = true
		// A stray byte, as where a summary is cut short, does not make a label wrong.
		r.misfit = 2*lost > countNonASCII(whole)
		r.problem = fmt.Sprintf("some of the text is not valid %s (%s), first on line %d", l.name, l.source, 1+bytes.Count(before, []byte("\n")))
	}
	return r
}

func (l label) decode(raw []byte) []byte {
	text, _ := l.NewDecoder().Bytes(raw) // these decoders never fail
	return text
}

// A labelChoice is how we read a document, and whether readers get that reading too.
type labelChoice struct {
	reading
	doubtful         bool   // readers get the publisher's bytes and labels, to judge for themselves
	header, declared string // those labels as written, if there are any
}

// chooseLabel follows RFC 7303 for XML and RFC 8259 for JSON, unless the operator has chosen.
func chooseLabel(raw []byte, src Source) labelChoice {
	if l, known := lookUp(src.Charset, "from the charset setting"); known {
		return labelChoice{reading: l.read(raw)}
	}
	signed, isSigned := signatureOf(raw)
	if isSigned && signed.Encoding != unicode.UTF8 {
		return labelChoice{reading: signed.read(raw)}
	}
	var c labelChoice
	_, params, _ := mime.ParseMediaType(src.ContentType) // a malformed header names nothing
	if labelSyntax.MatchString(params["charset"]) {
		c.header = params["charset"]
	}

	// The document's own label is the one that outlasts a change of server.
	own := label{unicode.UTF8, "utf-8", "the default, as it names no known character set"}
	head := raw[:min(len(raw), 4<<10)]
	isJSON := bytes.HasPrefix(bytes.TrimLeft(head, markup.Space), []byte("{"))
	if match := declaration.FindSubmatch(head); !isJSON && match != nil && labelSyntax.Match(match[1]) {
		c.declared = string(match[1])
	}
	declared, isDeclared := lookUpUnsigned(c.declared, "from the XML declaration")
	switch {
	case isSigned:
		own = signed
	case isJSON:
		own.source = "as JSON must be"
	case isDeclared:
		own = declared
	}
	c.reading = own.read(raw)

	header, hasHeader := lookUpUnsigned(c.header, "from the Content-Type header")
	switch {
	case !hasHeader, header.name == own.name, isSigned, isJSON && !c.misfit:
		c.doubtful = c.misfit
	case own.Encoding == japanese.ISO2022JP && isASCII(raw): // XML forbids its escapes, so they cannot pass through
	default:
		c.weighHeader(header.read(raw), raw)
	}
	if c.doubtful && utf8.Valid(raw) {
		c.label = label{Encoding: unicode.UTF8, name: "utf-8"}
		c.text = raw
	}
	return c
}

// weighHeader decides for a header that contradicts the document's own label.
func (c *labelChoice) weighHeader(header reading, raw []byte) {
	switch {
	case isASCII(raw):
		c.reading = header
	case header.misfit:
		c.doubtful = true
		c.problem = header.problem
	case c.misfit, c.lossy && c.declared == "", header.Encoding == unicode.UTF8: // no other text fits UTF-8 by chance
		c.reading = header
	case !bytes.Equal(header.text, c.text):
		c.doubtful = true
		c.problem = fmt.Sprintf("the text is labelled both %s (%s) and %s (%s)", header.name, header.source, c.name, c.source)
	}
}

func signatureOf(raw []byte) (_ label, found bool) {
	for _, s := range signatures {
		for _, start := range s.starts {
			if bytes.HasPrefix(raw, []byte(start)) {
				return label{s.Encoding, s.name, "from its first bytes"}, true
			}
		}
	}
	return label{}, false
}

// lookUpUnsigned is lookUp for a document without a signature, which UTF-16 would have had.
func lookUpUnsigned(name, source string) (_ label, known bool) {
	l, known := lookUp(name, source)
	return l, known && !strings.HasPrefix(l.name, "utf-16")
}

func isASCII(text []byte) bool {
	return !slices.ContainsFunc(text, func(c byte) bool { return c >= utf8.RuneSelf })
}

// countNonASCII counts the characters of UTF-8 that take several bytes.
func countNonASCII(text []byte) (count int) {
	for _, c := range text {
		if c >= utf8.RuneSelf && utf8.RuneStart(c) {
			count++
		}
	}
	return count
}

// lookUp knows the names in the WHATWG's Encoding Standard.
func lookUp(name, source string) (_ label, known bool) {
	enc, err := htmlindex.Get(name)
	if err != nil || enc == encoding.Replacement {
		return label{}, false
	}
	name, _ = htmlindex.Name(enc)
	return label{enc, name, source}, true
}
