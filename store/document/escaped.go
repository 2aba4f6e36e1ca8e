package document

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"feedweir/store/document/internal/markup"
	"feedweir/store/document/internal/patch"
)

// An escapedText carries edits of decoded text over to the XML that spells it,
// with any mix of references, CDATA sections and comments.
type escapedText struct {
	markup.Scanner
	out      *patch.Buffer
	pos, end int // what is left of the current token's characters
	decoded  int // the offset that pos stands for
}

// replace is an editFunc.
func (t *escapedText) replace(start, end int, text string) {
	t.seek(start)
	from := t.pos
	wasCDATA := t.Kind == markup.CDATA
	t.seek(end)
	if !wasCDATA {
		text = markup.Escape(text)
	} else {
		text = strings.ReplaceAll(text, ">", "%3E")
	}
	if isCDATA := t.Kind == markup.CDATA; wasCDATA && !isCDATA {
		text += markup.CloseCDATA
	} else if isCDATA && !wasCDATA {
		text += markup.OpenCDATA
	}
	t.out.Replace(from, t.pos, text)
}

// seek moves to the character at a decoded offset, or to the end of the last one.
func (t *escapedText) seek(offset int) {
	for (t.pos < t.end || t.nextToken()) && t.decoded < offset {
		rest := t.Src[t.pos:min(t.end, t.pos+offset-t.decoded)]
		plain := bytes.IndexByte(rest, '&')
		if plain < 0 || t.Kind == markup.CDATA {
			plain = len(rest)
		}
		t.pos += plain
		t.decoded += plain
		if plain < len(rest) {
			char, size := markup.Reference(t.Src[t.pos:])
			t.pos += size
			t.decoded += utf8.RuneLen(char)
		}
	}
}

// nextToken moves to the next token that has characters, or stays put.
func (t *escapedText) nextToken() bool {
	for next := t.Scanner; next.Next(); {
		pos := next.Start
		end := next.End
		if next.Kind == markup.CDATA {
			pos += len(markup.OpenCDATA)
			end -= len(markup.CloseCDATA)
		} else if next.Kind != markup.Text {
			continue
		}
		if pos < end {
			t.Scanner = next
			t.pos = pos
			t.end = end
			return true
		}
	}
	return false
}
