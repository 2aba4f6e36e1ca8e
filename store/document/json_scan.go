package document

import (
	"bytes"
	"encoding/hex"
	"iter"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"feedweir/store/document/internal/markup"
)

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

// bytes returns a string's value, and nothing for other types. It may share the source's memory.
func (v jsonValue) bytes() []byte {
	if !v.is('"') {
		return nil
	}
	rest := v.src[v.start+1 : v.end-1]
	if bytes.IndexByte(rest, '\\') < 0 {
		return rest
	}
	text := make([]byte, 0, len(rest))
	for {
		i := bytes.IndexByte(rest, '\\')
		if i < 0 {
			return append(text, rest...)
		}
		r, size := jsonEscape(rest[i:])
		text, rest = utf8.AppendRune(append(text, rest[:i]...), r), rest[i+size:]
	}
}

func (v jsonValue) text() string { return string(v.bytes()) }

// jsonEscape decodes the valid escape that b begins with.
func jsonEscape(b []byte) (r rune, size int) {
	if b[1] != 'u' {
		return rune("\"\\/\b\f\n\r\t"[strings.IndexByte(`"\/bfnrt`, b[1])]), 2
	}
	r, _ = jsonUnit(b)
	if !utf16.IsSurrogate(r) {
		return r, unitSize
	}
	low, _ := jsonUnit(b[unitSize:])
	if r = utf16.DecodeRune(r, low); r == utf8.RuneError {
		return r, unitSize
	}
	return r, 2 * unitSize
}

const unitSize = len(`\u0000`)

// jsonUnit reads an escape of the form \u0000.
func jsonUnit(b []byte) (r rune, ok bool) {
	var unit [2]byte
	if len(b) < unitSize || string(b[:2]) != `\u` {
		return 0, false
	}
	_, err := hex.Decode(unit[:], b[2:unitSize])
	return rune(unit[0])<<8 | rune(unit[1]), err == nil
}
