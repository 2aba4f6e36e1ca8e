package document

import (
	"math"
	"strconv"
	"strings"

	"feedweir/store/document/internal/markup"
	"feedweir/store/document/internal/patch"
)

// An entry's content is most of its bytes, and encoding/xml would spend most of
// gofeed's time in unescaping it. So gofeed chooses among stand-ins.
type longTexts []longText

type longText struct {
	start, end int
	text       string
}

const (
	minLongText = 128
	standInMark = "\uFDD0" // a noncharacter
)

// note remembers the inside of the element that s stands on, if that is long, and only text.
func (l *longTexts) note(s markup.Scanner) {
	if kind := strings.ToLower(attr(&s, "type")); s.Empty || attr(&s, "mode") != "" || kind != "" && kind != "text" && kind != "html" {
		return
	}
	start := s.End
	if text, next := textUpToTag(s); next.Kind == markup.EndTag && len(text) >= minLongText {
		*l = append(*l, longText{start, next.Start, text})
	}
}

func (l longTexts) takeFrom(entry []byte) []byte {
	out := patch.New(entry, math.MaxInt)
	for i, t := range l {
		out.Replace(t.start, t.end, standInMark+strconv.Itoa(i))
	}
	return out.Bytes()
}

// restore returns the text that gofeed's choice stands for.
func (l longTexts) restore(choice string) string {
	if number, marked := strings.CutPrefix(choice, standInMark); marked {
		if i, err := strconv.Atoi(number); err == nil && 0 <= i && i < len(l) {
			return l[i].text
		}
	}
	return strings.TrimSpace(choice)
}
