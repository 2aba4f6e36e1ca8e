package opml

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

var declaredEncoding = regexp.MustCompile(`(?i)<\?xml[^>]*encoding\s*=\s*["']?([-\w.:]+)`)

// decode returns a file's text, with every line ending in \n.
func decode(raw []byte) (string, error) {
	if bytes.HasPrefix(raw, []byte("PK\x03\x04")) || bytes.HasPrefix(raw, []byte("\x1f\x8b")) {
		return "", errors.New("the file is compressed; unpack it first")
	}
	decoded, err := encodingOf(raw).NewDecoder().Bytes(raw)
	if err != nil {
		return "", fmt.Errorf("the file's text cannot be decoded: %w", err)
	}
	text := strings.TrimRight(strings.TrimLeft(string(decoded), "\uFEFF"), "\x00\x1a")
	if strings.Contains(text, "\x00") {
		return "", errors.New("the file is not text")
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), nil
}

// encodingOf believes the bytes before the declaration, which editors leave as it was.
func encodingOf(raw []byte) encoding.Encoding {
	begins := func(mark string) bool { return bytes.HasPrefix(raw, []byte(mark)) }
	switch {
	case begins("\xff\xfe\x00\x00"), begins("\x00\x00\xfe\xff"):
		return utf32.UTF32(utf32.LittleEndian, utf32.UseBOM)
	case begins("\xff\xfe"), len(raw) > 1 && raw[0] != 0 && raw[1] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case begins("\xfe\xff"), len(raw) > 1 && raw[0] == 0 && raw[1] != 0:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	case begins("\xef\xbb\xbf"), mostlyUTF8(raw):
		return unicode.UTF8
	}
	if match := declaredEncoding.FindSubmatch(raw[:min(len(raw), 1024)]); match != nil {
		if declared, name := charset.Lookup(string(match[1])); declared != nil && !strings.HasPrefix(name, "utf-") {
			return declared
		}
	}
	return charmap.Windows1252
}

// mostlyUTF8 keeps one title that was cut in mid-character from garbling all others.
func mostlyUTF8(raw []byte) bool {
	good, bad := 0, 0
	for len(raw) > 0 {
		c, size := utf8.DecodeRune(raw)
		if size > 1 {
			good++
		} else if c == utf8.RuneError {
			bad++
		}
		raw = raw[size:]
	}
	return good >= 4*bad
}
