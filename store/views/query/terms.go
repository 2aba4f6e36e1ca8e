package query

import (
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"feedweir/store/document"
)

// words holds if a field has them whole, so that "rust" is not found in "trust".
type words struct {
	field  field
	text   string // folded
	prefix bool   // the last word may go on
}

func (w words) holds(e *entry) bool { return e.matches(w.field, w.in) }

func (w words) in(text string) bool {
	for from := 0; ; {
		at := strings.Index(text[from:], w.text)
		if at < 0 {
			return false
		}
		start := from + at
		if w.field == link || (wordBreak(text, start) && (w.prefix || wordBreak(text, start+len(w.text)))) {
			return true
		}
		// No word starts inside this one, so a long run of one letter is passed once.
		for from = start + 1; from < len(text) && (!utf8.RuneStart(text[from]) || !wordBreak(text, from)); {
			from++
		}
	}
}

func wordBreak(text string, at int) bool {
	before, _ := utf8.DecodeLastRuneInString(text[:at])
	after, _ := utf8.DecodeRuneInString(text[at:])
	return !spellsWords(before) || !spellsWords(after)
}

// spellsWords is false for the scripts that are written without spaces, or join particles to their words.
func spellsWords(r rune) bool {
	if r < utf8.RuneSelf {
		return unicode.IsLetter(r) || unicode.IsDigit(r)
	}
	return unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) && r != 'ー' &&
		!unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar)
}

type pattern struct {
	field  field
	regexp *regexp.Regexp
}

func (p pattern) holds(e *entry) bool {
	return e.matches(p.field, func(text string) bool { return p.regexp.MatchString(text[:min(len(text), maxRegexpText)]) })
}

// lasts holds if the longest recording lasts from least to most. With no known duration it does not.
type lasts struct{ least, most time.Duration }

func (l lasts) holds(e *entry) bool {
	var seconds float64
	for _, a := range e.item.Attachments {
		seconds = max(seconds, a.Seconds)
	}
	length := time.Duration(seconds * float64(time.Second))
	return seconds > 0 && l.least <= length && length <= l.most
}

type hasEnclosure struct{}

func (hasEnclosure) holds(e *entry) bool {
	return slices.ContainsFunc(e.item.Attachments, func(a document.Attachment) bool { return a.URL != "" })
}

// fold takes away case, accents, and the width of spaces.
func fold(text string) string {
	return strings.Join(strings.Fields(strings.ToLower(unaccent(text))), " ")
}

// unaccent leaves the marks of other scripts than Latin, Greek and Cyrillic: there they make another letter.
func unaccent(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return text
	}
	var plain strings.Builder
	plain.Grow(len(text))
	for _, r := range norm.NFKD.String(text) {
		if r < utf8.RuneSelf {
			plain.WriteByte(byte(r))
		} else if spelling, ok := plainSpellings[unicode.ToLower(r)]; ok {
			plain.WriteString(spelling)
		} else if r < '\u0300' || r > '\u036f' {
			plain.WriteRune(r)
		}
	}
	return norm.NFC.String(plain.String())
}

// plainSpellings has what Unicode does not take apart into a letter and an accent.
var plainSpellings = map[rune]string{
	'ß': "ss", 'æ': "ae", 'œ': "oe", 'ø': "o", 'ł': "l", 'đ': "d", 'ı': "i", 'ς': "σ",
	'’': "'", '‘': "'", '“': `"`, '”': `"`, '\u00ad': "",
}
