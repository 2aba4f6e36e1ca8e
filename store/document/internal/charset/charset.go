// Package charset turns a feed's bytes into UTF-8, whatever their labels claim.
package charset

import (
	"bytes"
	"unicode/utf8"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding/charmap"
	"regexp"
)

var declared = regexp.MustCompile(`(?i)<\?xml[^>]*encoding\s*=\s*["']?([-\w.:]+)`)

// ToUTF8 returns raw as valid UTF-8: raw itself if it already is.
func ToUTF8(raw []byte, contentType string) []byte {
	if utf8.Valid(raw) {
		return raw
	}
	enc, _, certain := charset.DetermineEncoding(raw, contentType)
	if !certain {
		enc = charmap.Windows1252
		if m := declared.FindSubmatch(raw[:min(len(raw), 1024)]); m != nil {
			if e, _ := charset.Lookup(string(m[1])); e != nil {
				enc = e
			}
		}
	}
	out, _ := enc.NewDecoder().Bytes(raw)
	return bytes.ToValidUTF8(out, []byte("\uFFFD"))
}
