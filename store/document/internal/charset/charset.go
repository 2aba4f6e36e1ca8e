// Package charset turns a feed's bytes into UTF-8, whatever their labels claim.
package charset

import (
	"bytes"
	"io"
	"regexp"
	"slices"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	"golang.org/x/text/transform"
)

const head = 4 << 10 // how far a declaration is looked for

var (
	headerLabel      = regexp.MustCompile(`(?i)charset\s*=\s*["']?([-\w.:]+)`)
	declarationLabel = regexp.MustCompile(`(?i)<\?xml[^>]*encoding\s*=\s*["']?([-\w.:]+)`)
)

// ToUTF8 returns raw as valid UTF-8: raw itself if it already is. Other text is
// almost never valid UTF-8 by chance, so that outweighs any label.
func ToUTF8(raw []byte, contentType string) []byte {
	if wide := wideEncoding(raw); wide != nil {
		return decode(raw, wide)
	}
	if isISO2022(raw) {
		return decode(raw, japanese.ISO2022JP)
	}
	if whole := trimCutRune(raw); utf8.Valid(whole) {
		return whole
	}
	labels := legacyLabels(raw, contentType)
	good, bad := countUTF8(raw)
	if good >= 2*bad+8*len(labels) {
		return mendUTF8(raw, bad)
	}
	if enc := choose(raw, labels, good > 0); enc != nil {
		return decode(bytes.TrimPrefix(raw, []byte("\uFEFF")), enc)
	}
	return mendUTF8(raw, bad)
}

// trimCutRune drops a character that the text was cut off within.
func trimCutRune(raw []byte) []byte {
	for i := max(0, len(raw)-utf8.UTFMax+1); i < len(raw); i++ {
		if !utf8.FullRune(raw[i:]) {
			return raw[:i]
		}
	}
	return raw
}

func decode(raw []byte, enc encoding.Encoding) []byte {
	// Measuring first spares a large document the copies of a growing buffer.
	// These decoders write U+FFFD and never fail.
	size, _ := io.Copy(io.Discard, enc.NewDecoder().Reader(bytes.NewReader(raw)))
	text, _, _ := transform.Append(enc.NewDecoder(), make([]byte, 0, size+utf8.UTFMax), raw)
	return text
}

// wideEncoding knows UTF-16 and UTF-32 by a byte order mark, or by the zeros in
// the two ASCII characters that every feed begins with.
func wideEncoding(raw []byte) encoding.Encoding {
	if len(raw) < 4 {
		return nil
	}
	var shape [4]byte
	for i := range shape {
		if shape[i] = raw[i]; 0 < raw[i] && raw[i] < utf8.RuneSelf {
			shape[i] = 'a'
		}
	}
	switch s := string(shape[:]); {
	case s == "\xff\xfe\x00\x00", s == "a\x00\x00\x00":
		return utf32.UTF32(utf32.LittleEndian, utf32.UseBOM)
	case s == "\x00\x00\xfe\xff", s == "\x00\x00\x00a":
		return utf32.UTF32(utf32.BigEndian, utf32.UseBOM)
	case s[:2] == "\xff\xfe", s == "a\x00a\x00":
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case s[:2] == "\xfe\xff", s == "\x00a\x00a":
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	}
	return nil
}

// isISO2022 reports whether raw is seven-bit text that shifts into Japanese.
func isISO2022(raw []byte) bool {
	return (bytes.Contains(raw, []byte("\x1b$B")) || bytes.Contains(raw, []byte("\x1b$@"))) &&
		!slices.ContainsFunc(raw, func(c byte) bool { return c >= utf8.RuneSelf })
}

// legacyLabels returns the encodings that raw is said to have and may have, the likelier first.
func legacyLabels(raw []byte, contentType string) []encoding.Encoding {
	var labels []encoding.Encoding
	for _, match := range [][][]byte{headerLabel.FindSubmatch([]byte(contentType)), declarationLabel.FindSubmatch(raw[:min(len(raw), head)])} {
		if match == nil {
			continue
		}
		enc, err := htmlindex.Get(string(match[1]))
		if err != nil || slices.Contains(labels, enc) {
			continue
		}
		switch name, _ := htmlindex.Name(enc); name {
		case "utf-8", "utf-16le", "utf-16be", "iso-2022-jp", "replacement", "x-user-defined":
		default:
			labels = append(labels, enc)
		}
	}
	// The header outranks the declaration, unless it may be just the server's default.
	if len(labels) > 1 && labels[0] == charmap.Windows1252 {
		slices.Reverse(labels)
	}
	return labels
}

// countUTF8 counts the characters past ASCII that are well encoded, and the bytes that are not.
func countUTF8(raw []byte) (good, bad int) {
	for len(raw) > 0 {
		r, size := utf8.DecodeRune(raw)
		if size > 1 {
			good++
		} else if r == utf8.RuneError {
			bad++
		}
		raw = raw[size:]
	}
	return good, bad
}

// mendUTF8 reads stray bytes as Windows-1252, which is what gets pasted into UTF-8.
func mendUTF8(raw []byte, bad int) []byte {
	text := make([]byte, 0, len(raw)+2*bad)
	for len(raw) > 0 {
		r, size := utf8.DecodeRune(raw)
		if r == utf8.RuneError && size == 1 {
			r = charmap.Windows1252.DecodeByte(raw[0])
			// Bytes that begin a character are one that was cut to fit a summary.
			for size < len(raw) && !utf8.FullRune(raw[:size+1]) {
				r, size = utf8.RuneError, size+1
			}
		}
		text, raw = utf8.AppendRune(text, r), raw[size:]
	}
	return text
}
