package document

import (
	"encoding/json"
	"iter"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"feedweir/store/document/internal/markup"
)

// A jsonValue is a part of valid JSON, with its position. Unlike encoding/json,
// gjson finds one without copying what lies around it.
type jsonValue struct {
	gjson.Result
	lead int // where it starts with its name, if it is a member
}

func jsonRoot(text []byte) jsonValue {
	return jsonValue{Result: gjson.Parse(strings.TrimRight(string(text), markup.Space))}
}

func (v jsonValue) end() int { return v.Index + len(v.Raw) }

// children visits an object's members, or an array's elements with empty names.
func (v jsonValue) children() iter.Seq2[string, jsonValue] {
	return func(yield func(string, jsonValue) bool) {
		if v.Type != gjson.JSON {
			return
		}
		v.ForEach(func(name, child gjson.Result) bool {
			if v.IsArray() {
				return yield("", jsonValue{child, child.Index})
			}
			return yield(name.Str, jsonValue{child, name.Index})
		})
	}
}

// text returns a string's value, and nothing for other types.
func (v jsonValue) text() string {
	if !strings.Contains(v.Str, "\uFFFD") || !utf8.ValidString(v.Raw) {
		return v.Str
	}
	// After half of a surrogate pair, gjson drops the next escape too.
	var text string
	_ = json.Unmarshal([]byte(v.Raw), &text) // it is valid
	return text
}
