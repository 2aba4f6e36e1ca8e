package adopt

import (
	"slices"
	"strings"
)

// A word is one token of a configuration file. Edits replace words, so all else keeps its bytes.
type word struct {
	start, end int
	value      string // without quotes and escapes
	computed   bool   // it holds a variable or a command, so its value is unknown
}

func (w word) replace(text, with string) string { return text[:w.start] + with + text[w.end:] }

// shellCommands splits a shell script into the words of each simple command or case pattern.
func shellCommands(script string) (commands [][]word) {
	var words []word
	for i := 0; i < len(script); {
		switch c := script[i]; {
		case c == ' ' || c == '\t' || c == '\r':
			i++
		case strings.HasPrefix(script[i:], "\\\n"):
			i += 2
		case c == '#':
			comment, _, _ := strings.Cut(script[i:], "\n")
			i += len(comment)
		case strings.IndexByte(shellOperators, c) >= 0:
			commands = append(commands, words)
			words = nil
			i++
		default:
			w := shellWord(script, i)
			i = w.end
			if len(words) > 0 || !slices.Contains([]string{"{", "do", "then", "else"}, w.value) {
				words = append(words, w)
			}
		}
	}
	return slices.DeleteFunc(append(commands, words), func(words []word) bool { return len(words) == 0 })
}

const shellOperators = "\n;&|()<>"

func shellWord(script string, start int) word {
	w := word{start: start}
	var value []byte
	var quote byte
	for w.end = start; w.end < len(script); w.end++ {
		c := script[w.end]
		switch {
		case quote != 0 && c == quote:
			quote = 0
		case quote == '\'':
			value = append(value, c)
		case c == '\\' && w.end+1 < len(script) && (quote == 0 || strings.IndexByte("$`\"\\\n", script[w.end+1]) >= 0):
			w.end++
			if script[w.end] != '\n' {
				value = append(value, script[w.end])
			}
		case quote == 0 && (c == '\'' || c == '"'):
			quote = c
		case quote == 0 && strings.IndexByte(" \t\r"+shellOperators, c) >= 0:
			w.value = string(value)
			return w
		default:
			w.computed = w.computed || c == '$' || c == '`'
			value = append(value, c)
		}
	}
	w.value = string(value)
	return w
}

func shellQuote(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }

// shellRespell spells a new value for a word, in the word's own quotes if they can hold it.
func shellRespell(script string, w word, value string) string {
	spelling := strings.Replace(script[w.start:w.end], w.value, value, 1)
	if again := shellWord(spelling+" ", 0); again.value == value && again.end == len(spelling) && !again.computed {
		return spelling
	}
	return shellQuote(value)
}
