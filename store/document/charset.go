package document

import (
	"bytes"
	"errors"
	"fmt"
	"mime"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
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

// CheckCharset says why a name cannot be a Source's Charset. The empty one can.
func CheckCharset(name string) error {
	if _, known := lookUp(name, ""); name != "" && !known {
		return errors.New("not a known character set; use a name such as utf-8, windows-1251 or shift_jis")
	}
	return nil
}

// Decode returns a document as UTF-8, read by its label. If that does not fit
// the bytes, problem says so, and what did not decode has become U+FFFD.
func Decode(raw []byte, src Source) (text []byte, problem string) {
	l := labelOf(raw, src)
	if l.Encoding == unicode.UTF8 && utf8.Valid(raw) {
		return raw, "" // spares the usual document a copy
	}
	text, _ = l.NewDecoder().Bytes(raw) // these decoders never fail

	const lost = "\uFFFD"
	switch whole := bytes.TrimSuffix(text, []byte(lost)); { // a cut may fall within a character
	case utf8.Valid(raw) && utf8.RuneCount(raw) < len(raw) && !strings.HasPrefix(l.name, "utf-"):
		problem = fmt.Sprintf("the text was read as %s (%s), but is also valid UTF-8, so it is probably garbled", l.name, l.source)
	case bytes.Count(whole, []byte(lost)) > bytes.Count(raw, []byte(lost)):
		before, _, _ := bytes.Cut(whole, []byte(lost))
		problem = fmt.Sprintf("some of the text is not valid %s (%s), first on line %d", l.name, l.source, 1+bytes.Count(before, []byte("\n")))
	}
	return text, problem
}

// labelOf follows RFC 7303 for XML and RFC 8259 for JSON, unless the operator has chosen.
func labelOf(raw []byte, src Source) label {
	if l, known := lookUp(src.Charset, "from the charset setting"); known {
		return l
	}
	for _, s := range signatures {
		for _, start := range s.starts {
			if bytes.HasPrefix(raw, []byte(start)) {
				return label{s.Encoding, s.name, "from its first bytes"}
			}
		}
	}
	head := raw[:min(len(raw), 4<<10)]
	if bytes.HasPrefix(bytes.TrimLeft(head, markup.Space), []byte("{")) {
		return label{unicode.UTF8, "utf-8", "as JSON must be"}
	}
	_, params, _ := mime.ParseMediaType(src.ContentType) // a malformed header names nothing
	var declared string
	if match := declaration.FindSubmatch(head); match != nil {
		declared = string(match[1])
	}
	for _, claim := range [][2]string{{params["charset"], "from the Content-Type header"}, {declared, "from the XML declaration"}} {
		// UTF-16 would have had a signature.
		if l, known := lookUp(claim[0], claim[1]); known && !strings.HasPrefix(l.name, "utf-16") {
			return l
		}
	}
	return label{unicode.UTF8, "utf-8", "the default, as it names no known character set"}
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
