package document

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
	"golang.org/x/text/unicode/norm"
)

// A textKind says whether a title or the like is HTML.
type textKind uint8

const (
	plainKind textKind = iota
	htmlKind
	unknownKind // as in RSS
)

// plain returns text without markup. Where a format does not say whether it is
// HTML, an end tag is taken as proof, so that "Vec<T>" survives.
func (k textKind) plain(text string) string {
	switch {
	case k == plainKind:
		return text
	case k == htmlKind || strings.Contains(text, "</"):
		return plainText(text)
	}
	return html.UnescapeString(text)
}

// plainText returns the words that a browser would show of some HTML, on one line.
func plainText(markup string) string { return oneLine(shownText(markup)) }

// paragraphEnd is the character that Unicode has for it.
const paragraphEnd = "\u2029"

// shownText is plainText with its spaces as they are, and a paragraphEnd around each block.
func shownText(markup string) string {
	var text strings.Builder
	text.Grow(len(markup))
	hidden := false
	for tokens := html.NewTokenizer(strings.NewReader(markup)); ; {
		switch kind := tokens.Next(); kind {
		case html.ErrorToken:
			return text.String()
		case html.TextToken:
			if !hidden {
				text.Write(tokens.Text())
			}
		case html.StartTagToken, html.EndTagToken, html.SelfClosingTagToken:
			name, _ := tokens.TagName()
			switch atom.Lookup(name) {
			case atom.Script, atom.Style:
				hidden = kind != html.EndTagToken
			case atom.Br, atom.P, atom.Div, atom.Li, atom.Dt, atom.Dd, atom.Td, atom.Th, atom.Hr, atom.Pre, atom.Img, atom.Blockquote,
				atom.Figcaption, atom.Section, atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6:
				text.WriteString(paragraphEnd)
			default:
				tokens.NextIsNotRawText() // the inside of a noscript or an iframe is markup too
			}
		}
	}
}

// TitleKey returns what stays of a title when new software spells it anew: no
// markup, case, spaces or punctuation. It is for comparing, not for showing.
func TitleKey(title string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || r != ' ' && unicode.In(r, unicode.Number, unicode.Mark, unicode.Sm, unicode.Sc, unicode.So) {
			return unicode.ToLower(r)
		}
		return -1
	}, norm.NFKC.String(unknownKind.plain(title)))
}

func oneLine(text string) string {
	text = strings.Trim(text, " ")
	if isOneLine(text) {
		return text
	}
	var line strings.Builder
	line.Grow(len(text))
	for word := range strings.FieldsFuncSeq(text, isGap) {
		if line.Len() > 0 {
			line.WriteByte(' ')
		}
		line.WriteString(word)
	}
	return line.String()
}

// isOneLine reports whether the only gaps in a text are single spaces.
func isOneLine(text string) bool {
	for i := 0; i < len(text); i++ {
		if text[i]-' ' < unicode.MaxASCII-' ' {
			continue
		}
		r, size := utf8.DecodeRuneInString(text[i:])
		if isGap(r) {
			return false
		}
		i += size - 1
	}
	return !strings.Contains(text, "  ")
}

// isGap reports whether a character is a space or a control character.
func isGap(r rune) bool {
	return r <= ' ' || r >= unicode.MaxASCII && (unicode.IsSpace(r) || unicode.IsControl(r))
}
