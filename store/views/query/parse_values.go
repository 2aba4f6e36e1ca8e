package query

import (
	"errors"
	"math"
	"regexp"
	"regexp/syntax"
	"strings"
	"time"
)

func (p *parser) words(f field, text string, prefix bool, start int) (condition, error) {
	if text = fold(text); text == "" {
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
	tree, err := syntax.Parse(source, syntax.Perl|syntax.FoldCase)
	if problem := new(syntax.Error); errors.As(err, &problem) {
		return nil, p.errorAt(start, "the regular expression is wrong: %s: %s", problem.Code, problem.Expr)
	}
	if p.regexpSize += sizeOf(tree); p.regexpSize > maxRegexpSize {
		return nil, p.errorAt(start, "the regular expressions are too large: with repeats written out, they may have %d parts in all", maxRegexpSize)
	}
	compiled, err := regexp.Compile("(?i)" + source)
	if err != nil {
		return nil, p.errorAt(start, "the regular expression is wrong: %v", err)
	}
	return pattern{f, compiled}, nil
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
	if length, err := time.ParseDuration(strings.ToLower(amount)); err == nil && 0 <= length && length < math.MaxInt64 {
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
