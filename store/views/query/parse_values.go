package query

import (
	"errors"
	"math"
	"regexp"
	"regexp/syntax"
	"strconv"
	"strings"
	"unicode/utf8"

	lengths "feedweir/store/duration"
)

func (p *parser) words(f field, text string, prefix bool, start int) (condition, error) {
	text = fold(text)
	if text == "" {
		return nil, p.errorAt(start, "there is nothing to look for here")
	}
	return words{f, text, prefix}, nil
}

var slashed = regexp.MustCompile(`^/((?s:\\.|\[(?:\\.|[^\]])+\]|[^\\/])+)/(?:[\s\pZ)]|$)`)

// regexpSource returns what stands between the slash that comes next and its partner.
func (p *parser) regexpSource() (source string, closed bool) {
	match := slashed.FindStringSubmatch(p.rest())
	if match == nil {
		return "", false
	}
	return match[1], true
}

func (p *parser) pattern(f field, source string) (condition, error) {
	start := p.at
	p.at += len(source) + len("//")
	source = unaccent(source)
	p.classRoom -= classSize(source)
	if p.classRoom < 0 {
		return nil, p.errorAt(start, `the character classes are too large: use narrower ranges, and fewer like \pL`)
	}
	tree, err := syntax.Parse(source, syntax.Perl|syntax.FoldCase)
	if problem := new(syntax.Error); errors.As(err, &problem) {
		return nil, p.errorAt(start, "the regular expression is wrong: %s: %s", problem.Code, problem.Expr)
	}
	p.regexpSize += sizeOf(tree)
	if p.regexpSize > maxRegexpSize {
		return nil, p.errorAt(start, "the regular expressions are too large: with repeats written out, they may have %d parts in all", maxRegexpSize)
	}
	// The empty group keeps regexp from building its one-pass matcher for a
	// leading ^, which copies a class for each repeat: 3 MiB for ^\pL{300}$.
	compiled, err := regexp.Compile("(?i)()" + source)
	if err != nil {
		return nil, p.errorAt(start, "the regular expression is wrong: %v", err)
	}
	return pattern{f, compiled}, nil
}

// classParts finds a named class or a range, and passes over other escapes.
var classParts = regexp.MustCompile(`(?s)\\[pP]|-(\\x\{[[:xdigit:]]+\}|\\?[^\x00-\x7F])|\\.`)

// classSize bounds the characters that parsing must fold one by one, without
// that cost. It counts a range from zero, and whatever looks like one.
func classSize(source string) (size int) {
	for _, part := range classParts.FindAllStringSubmatch(source, -1) {
		if hex, escaped := strings.CutPrefix(part[1], `\x{`); escaped {
			end, _ := strconv.ParseInt(strings.TrimSuffix(hex, "}"), 16, 32) // the largest, if it overflows
			size += min(int(end), lastFolded)
		} else if part[1] != "" {
			end, _ := utf8.DecodeLastRuneInString(part[1])
			size += min(int(end), lastFolded)
		} else if strings.EqualFold(part[0], `\p`) {
			size += namedClassSize
		}
	}
	return size
}

// sizeOf estimates a regular expression's instructions, without the cost of compiling it.
func sizeOf(tree *syntax.Regexp) int {
	size := 1
	if tree.Op == syntax.OpLiteral {
		size = len(tree.Rune)
	}
	for _, sub := range tree.Sub {
		size += sizeOf(sub)
	}
	return size * max(1, tree.Min, tree.Max)
}

func (p *parser) duration() (condition, error) {
	start, word := p.at, p.word()
	p.take(word)
	amount := strings.TrimLeft(word, "<>=")
	if length, err := lengths.Parse(amount); err == nil && length < math.MaxInt64 {
		switch strings.TrimSuffix(word, amount) {
		case ">":
			return lasts{length + 1, math.MaxInt64}, nil
		case ">=":
			return lasts{length, math.MaxInt64}, nil
		case "<":
			return lasts{0, length - 1}, nil
		case "<=":
			return lasts{0, length}, nil
		}
	}
	return nil, p.errorAt(start, "duration: takes >, >=, < or <= and a time in h, m or s, such as >20m or <=1h30m")
}
