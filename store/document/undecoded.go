package document

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"unicode/utf16"
	"unicode/utf8"

	"feedweir/store/document/internal/markup"
)

// keepUndecoded gives d the body of the same document parsed as it came. Markup is
// ASCII in every character set that gets here, so that has had the same edits.
func (d *Document) keepUndecoded(undecoded *Document, choice labelChoice) {
	body := undecoded.Body
	// A scope is stored as text, and copied to documents in other character sets.
	if body.Format != d.Body.Format || body.Len() != d.Body.Len() || !isASCII(fmt.Append(nil, body.Scopes)) {
		return
	}
	body.Charset = choice.name
	body.HeaderCharset = choice.header
	body.Authors = d.Body.Authors
	d.Body = body
	if !choice.lossy {
		return
	}
	// Texts that differ only in bytes that did not decode must not count as the same.
	d.Meta = undecoded.Meta
	d.Deleted = undecoded.Deleted
	d.DeletedAt = undecoded.DeletedAt
	for i, e := range undecoded.Entries {
		d.Entries[i].Key = e.Key
		d.Entries[i].Content = e.Content
		d.Entries[i].Text = e.Text
	}
}

// WithCharset returns the document in UTF-8 if it was left undecoded, reading it as
// the named character set. Otherwise, or if name is empty or unknown, it returns b.
func (b Body) WithCharset(name string) Body {
	if _, known := lookUpUnsigned(name, ""); !known || b.Charset == "" {
		return b
	}
	entries := make([]Fragment, b.Len())
	for i := range entries {
		entries[i] = b.Entry(i).WithCharset(name)
	}
	// One entry comes along, as a frame that has no title is not a feed by itself.
	doc, err := Parse(b.Splice(entries[:min(1, len(entries))]).Bytes, Source{Charset: name})
	if err != nil { // a two-byte character swallowed its markup
		return Empty(b.Format, "", "").Splice(entries)
	}
	return doc.Body.Splice(entries)
}

// WithCharset is Body.WithCharset for one entry.
func (f Fragment) WithCharset(name string) Fragment {
	if f.Charset == "" {
		return f
	}
	l, known := lookUpUnsigned(name, "")
	if !known {
		return f
	}
	f.Charset = ""
	if f.Format != JSON {
		f.Bytes = decodeElement(f.Bytes, l)
	} else if text := l.decode(f.Bytes); json.Valid(text) {
		f.Bytes = text
	} else { // a two-byte character swallowed a backslash
		f.Bytes = bytes.ToValidUTF8(f.Bytes, []byte("\uFFFD"))
	}
	return f
}

func (b Body) decoded() Body { return b.WithCharset(b.Charset) }

func (f Fragment) decoded() Fragment { return f.WithCharset(f.Charset) }

// decodeElement returns a well-formed element, even under the wrong label.
func decodeElement(element []byte, l label) []byte {
	text := []byte("<feed>")
	for s := markup.Scan(element, 0); s.Next(); {
		if s.Kind == markup.CDATA { // or half of a character could swallow the closer
			text = append(text, markup.OpenCDATA...)
			text = append(text, l.decode(s.AppendText(nil))...)
			text = append(text, markup.CloseCDATA...)
		} else {
			text = append(text, l.decode(s.Raw())...)
		}
	}
	const closer = "</feed>"
	text, _, err := markup.Repair(append(text, closer...), math.MaxInt, markup.KeepNothing)
	if err == nil {
		text = text[startTag(text).End : len(text)-len(closer)]
	}
	if err != nil || startTag(text).Kind != markup.StartTag || !bytes.HasSuffix(text, []byte(">")) {
		return bytes.ToValidUTF8(element, []byte("\uFFFD"))
	}
	return text
}

// forCharset returns the entry for a body with that Charset. An undecoded body is
// read in whatever way its reader chooses, so other text joins it in ASCII.
func (f Fragment) forCharset(charset string) Fragment {
	if f.Charset == charset {
		return f
	}
	f = f.decoded()
	switch {
	case charset == "", isASCII(f.Bytes):
	case f.Format == JSON:
		f.Bytes = jsonInASCII(f.Bytes)
	default:
		f.Bytes = markup.InASCII(f.Bytes)
	}
	return f
}

// escape spells a text for this entry: as XML's characters, or as a JSON string.
func (f Fragment) escape(text string) string {
	switch {
	case f.Format == JSON && f.Charset == "":
		return jsonString(text)
	case f.Format == JSON:
		return string(jsonInASCII(marshal(text)))
	case f.Charset == "":
		return markup.Escape(text)
	}
	return markup.EscapeInASCII(text)
}

func jsonInASCII(text []byte) []byte {
	out := slices.Grow([]byte(nil), len(text))
	for _, r := range string(text) {
		if r < utf8.RuneSelf {
			out = append(out, byte(r))
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
	return out
}
