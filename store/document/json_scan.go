package document

import (
	"bytes"
	"encoding/json"
	"fmt"
	"iter"
	"regexp"
	"slices"

	"feedweir/store/document/internal/markup"
	"feedweir/store/document/internal/patch"
)

var jsonFeedStart = regexp.MustCompile(`\{\s*"version"\s*:\s*"https?:\\?/\\?/jsonfeed\.org`)

// findJSONFeed returns the position of a JSON Feed behind a server's warnings, or -1.
func findJSONFeed(text []byte) int {
	at := jsonFeedStart.FindIndex(text[:min(len(text), 16<<10)])
	if at == nil || bytes.Contains(bytes.ToLower(text[:at[0]]), []byte("<html")) || text[0] == '[' {
		return -1
	}
	return at[0]
}

// repairJSON returns the object that text begins with as valid JSON. It escapes
// control characters, and drops trailing commas and what follows the object.
// If the text is cut off, the whole objects in a top-level array are kept.
func repairJSON(text []byte, limit int) (valid []byte, truncated bool, err error) {
	out := patch.New(text, limit)
	var open []byte
	whole, comma, closed := 0, -1, false
	for i := 0; i < len(text) && !closed; i++ {
		c := text[i]
		switch c {
		case '"':
			i = repairJSONString(out, text, i+1)
		case '{', '[':
			if open = append(open, c); len(open) > markup.MaxDepth {
				return nil, false, limitError(markup.ErrDepth)
			}
		case '}', ']':
			if comma >= 0 {
				out.Replace(comma, comma+1, "")
			}
			if open = open[:len(open)-1]; string(open) == "{[" {
				whole = out.Offset(i + 1)
			}
			if closed = len(open) == 0; closed && !markup.IsBlank(text[i+1:]) {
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
	if valid = out.Bytes(); !closed {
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
	const hex = "0123456789abcdef"
	for ; i < len(text) && text[i] != '"'; i++ {
		if c := text[i]; c == '\\' {
			i++
		} else if c < ' ' && out.Err() == nil {
			out.Replace(i, i+1, string([]byte{'\\', 'u', '0', '0', hex[c>>4], hex[c&15]}))
		}
	}
	return i
}

// A jsonValue is a part of valid JSON, read in place.
type jsonValue struct {
	src        []byte
	start, end int
	lead       int // where it starts with its name, if it is a member
}

func jsonRoot(src []byte) jsonValue { return jsonAt(src, skipJSONSpace(src, 0)) }

func jsonAt(src []byte, start int) jsonValue {
	end := start
	for depth := 0; ; {
		switch src[end] {
		case '"':
			for end++; src[end] != '"'; end++ {
				if src[end] == '\\' {
					end++
				}
			}
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		default:
			if depth == 0 {
				end += bytes.IndexAny(src[end:], markup.Space+",]}") - 1
			}
		}
		if end++; depth == 0 {
			return jsonValue{src, start, end, start}
		}
	}
}

func skipJSONSpace(src []byte, i int) int {
	for markup.IsSpace(src[i]) || src[i] == ',' || src[i] == ':' {
		i++
	}
	return i
}

func (v jsonValue) raw() []byte    { return v.src[v.start:v.end] }
func (v jsonValue) is(c byte) bool { return v.end > 0 && v.src[v.start] == c }

// children visits an object's members, or an array's elements with empty names.
func (v jsonValue) children() iter.Seq2[string, jsonValue] {
	return func(yield func(string, jsonValue) bool) {
		if !v.is('{') && !v.is('[') {
			return
		}
		for i := skipJSONSpace(v.src, v.start+1); i < v.end-1; {
			name, child := "", jsonAt(v.src, i)
			if v.is('{') {
				name, child = child.text(), jsonAt(v.src, skipJSONSpace(v.src, child.end))
				child.lead = i
			}
			if !yield(name, child) {
				return
			}
			i = skipJSONSpace(v.src, child.end)
		}
	}
}

// text returns a string's value, and nothing for other types.
func (v jsonValue) text() (text string) {
	if !v.is('"') {
		return ""
	}
	if raw := v.raw(); bytes.IndexByte(raw, '\\') < 0 {
		return string(raw[1 : len(raw)-1])
	}
	_ = json.Unmarshal(v.raw(), &text) // it is known to be valid
	return text
}

// sum is blind to layout, escapes and the order of members.
func (v jsonValue) sum(name string) Sum {
	canonical := append([]byte(name), 0, v.src[v.start])
	switch {
	case v.is('"'):
		canonical = appendCollapsed(slices.Grow(canonical, v.end-v.start), []byte(v.text()))
	case v.is('{'):
		var members Sum
		for name, member := range v.children() {
			members.add(member.sum(name))
		}
		canonical = append(canonical, members[:]...)
	case v.is('['):
		var chain Sum
		for _, element := range v.children() {
			chain = element.sum(string(chain[:]))
		}
		canonical = append(canonical, chain[:]...)
	default:
		canonical = append(canonical, v.raw()...)
	}
	return sumOf(canonical)
}
