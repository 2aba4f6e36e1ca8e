package document

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"feedweir/store/document/internal/markup"
	"feedweir/store/document/internal/patch"
)

var (
	pageMarkup    = regexp.MustCompile(`(?i)<(\?xml|!doctype|html|head|body|pre|code|script)`)
	unicodeEscape = regexp.MustCompile(`^\\u[[:xdigit:]]{4}`)
	jsonFeedStart = regexp.MustCompile(`\{\s*"version"\s*:\s*"https?:\\?/\\?/jsonfeed\.org`)
)

// findJSONFeed returns the position of a JSON Feed behind a server's warnings, or -1.
func findJSONFeed(text []byte) int {
	at := jsonFeedStart.FindIndex(text[:min(len(text), 16<<10)])
	if at == nil || pageMarkup.Match(text[:at[0]]) || text[0] == '[' {
		return -1
	}
	return at[0]
}

// repairJSON returns the object that text begins with as valid JSON. It escapes
// control characters and lone backslashes, and drops trailing commas and what follows the object.
// If the text is cut off, the whole objects in a top-level array are kept.
func repairJSON(text []byte, limit int) (valid []byte, truncated bool, err error) {
	out := patch.New(text, limit)
	var open []byte
	whole := 0
	comma := -1
	closed := false
	for i := 0; i < len(text) && !closed && out.Err() == nil; i++ {
		c := text[i]
		switch c {
		case '"':
			i = repairJSONString(out, text, i+1)
		case '{', '[':
			open = append(open, c)
			if len(open) > markup.MaxDepth {
				return nil, false, limitError(markup.ErrDepth)
			}
		case '}', ']':
			if comma >= 0 {
				out.Replace(comma, comma+1, "")
			}
			open = open[:len(open)-1]
			if string(open) == "{[" {
				whole = out.Offset(i + 1)
			}
			closed = len(open) == 0
			if closed && !markup.IsBlank(text[i+1:]) {
				out.Replace(i+1, len(text), "")
			}
		}
		if c == ',' {
			comma = i
		} else if !markup.IsSpace(c) {
			comma = -1
		}
	}
	if err := out.Err(); err != nil {
		return nil, false, limitError(err)
	}
	valid = out.Bytes()
	if !closed {
		if whole == 0 {
			return nil, false, errCut
		}
		valid = slices.Concat(valid[:whole], []byte("]}"))
	}
	if !json.Valid(valid) {
		return nil, false, fmt.Errorf("%w: it is malformed JSON", ErrNotFeed)
	}
	return valid, !closed, nil
}

// repairJSONString returns the position of the closing quote.
func repairJSONString(out *patch.Buffer, text []byte, i int) int {
	for ; i < len(text) && text[i] != '"' && out.Err() == nil; i++ {
		switch c := text[i]; {
		case c < ' ':
			out.Replace(i, i+1, fmt.Sprintf(`\u%04x`, c))
		case c != '\\' || i+1 == len(text):
		case strings.IndexByte(`"\/bfnrt`, text[i+1]) >= 0:
			i++
		case text[i+1] == '\'':
			out.Replace(i, i+1, "")
		case !unicodeEscape.Match(text[i:min(len(text), i+len(`\u0000`))]):
			out.Replace(i, i, `\`)
		}
	}
	return i
}
