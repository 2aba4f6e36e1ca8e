package query

import (
	"fmt"
	"math"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Parse reads a query. It returns nil for a blank one, and every error is an *Error.
func Parse(text string) (*Query, error) { return parse(text, maxClassSize) }

// ParseSaved is Parse for a query that the operator has saved. Format version 2 did not limit character classes.
func ParseSaved(text string) (*Query, error) { return parse(text, math.MaxInt) }

func parse(text string, classRoom int) (*Query, error) {
	if utf8.RuneCountInString(text) > MaxLength {
		return nil, &Error{MaxLength + 1, fmt.Sprintf("a query may have %d characters at most", MaxLength)}
	}
	p := &parser{text: text, classRoom: classRoom}
	for at, r := range text {
		if r == utf8.RuneError {
			return nil, p.errorAt(at, "this is not UTF-8 text")
		}
	}
	root, err := p.all(titleOrContent)
	switch {
	case err != nil:
		return nil, err
	case p.rest() != "":
		return nil, p.errorAt(p.at, "this ) has no ( before it")
	case len(root) == 0:
		return nil, nil
	}
	return &Query{strings.TrimSpace(text), root}, nil
}

type parser struct {
	text                  string
	at                    int // in bytes
	depth, terms          int
	regexpSize, classRoom int
}

func (p *parser) rest() string { return p.text[p.at:] }

func (p *parser) errorAt(at int, format string, args ...any) error {
	return &Error{utf8.RuneCountInString(p.text[:at]) + 1, fmt.Sprintf(format, args...)}
}

func (p *parser) take(text string) bool {
	found := strings.HasPrefix(p.rest(), text)
	if found {
		p.at += len(text)
	}
	return found
}

func endsWord(r rune) bool { return unicode.IsSpace(r) || r == '(' || r == ')' }

// word returns the word that comes next, without taking it.
func (p *parser) word() string {
	if end := strings.IndexFunc(p.rest(), endsWord); end >= 0 {
		return p.rest()[:end]
	}
	return p.rest()
}

// more skips spaces, and reports whether a term may follow.
func (p *parser) more() bool {
	p.at = len(p.text) - len(strings.TrimLeftFunc(p.rest(), unicode.IsSpace))
	return p.rest() != "" && p.rest()[0] != ')'
}

// operator takes an operator if it comes next, and fails if no term follows that.
func (p *parser) operator(name string) (found bool, _ error) {
	if !p.more() || p.word() != name {
		return false, nil
	}
	at := p.at
	p.at += len(name)
	if !p.more() {
		return true, p.errorAt(at, "%s needs a term after it", name)
	}
	return true, nil
}

func (p *parser) all(f field) (all allOf, _ error) {
	for p.more() {
		t, err := p.either(f)
		if err == nil {
			_, err = p.operator("AND")
		}
		if err != nil {
			return nil, err
		}
		all = append(all, t)
	}
	return all, nil
}

func (p *parser) either(f field) (term, error) {
	var some anyOf
	for start := p.at; ; {
		t, err := p.factor(f)
		if err != nil {
			return term{}, err
		}
		some = append(some, t)
		end := p.at
		switch again, err := p.operator("OR"); {
		case err != nil:
			return term{}, err
		case again:
		case len(some) == 1:
			return t, nil
		default:
			return term{some, p.text[start:end]}, nil
		}
	}
}

func (p *parser) factor(f field) (term, error) {
	start := p.at
	negated, err := p.operator("NOT")
	if err != nil {
		return term{}, err
	}
	if p.take("-") {
		negated = !negated
		if p.word() == "" && !strings.HasPrefix(p.rest(), "(") {
			return term{}, p.errorAt(p.at-1, "a - must stand right before what it leaves out; to look for a dash, put it in quotes")
		}
	}
	f, err = p.field(f)
	if err != nil {
		return term{}, err
	}
	c, err := p.value(f)
	if negated {
		c = negation{c}
	}
	return term{c, p.text[start:p.at]}, err
}

// field takes a field's name if one comes next, and otherwise returns the field around it.
func (p *parser) field(around field) (field, error) {
	word, start := p.word(), p.at
	if word == "OR" || word == "AND" || word == "NOT" {
		return 0, p.errorAt(start, "a term is missing before %s; to look for the word, put it in quotes", word)
	}
	name, value, found := strings.Cut(word, ":")
	if !found || name == "" || strings.ContainsFunc(name, func(r rune) bool { return r >= utf8.RuneSelf || !unicode.IsLetter(r) }) {
		return around, nil
	}
	f, known := fieldNamed(name)
	switch {
	case !known && (value == "" || strings.HasPrefix(value, "//")):
		return around, nil // a word before a colon, or an address
	case !known:
		return 0, p.errorAt(start, "there is no field %q: use title, content, link, author, tag, duration or has, or put the term in quotes", name)
	}
	p.at += len(name) + len(":")
	if value == "" && !strings.HasPrefix(p.rest(), "(") {
		return 0, p.errorAt(p.at, "%s: needs a value right after the colon", name)
	}
	return f, nil
}

func (p *parser) value(f field) (condition, error) {
	start := p.at
	if p.take("(") {
		return p.group(f, start)
	}
	p.terms++
	if p.terms > maxTerms {
		return nil, p.errorAt(start, "a query may have %d terms at most", maxTerms)
	}
	switch {
	case f == duration:
		return p.duration()
	case f == has && strings.EqualFold(p.word(), "enclosure"):
		p.take(p.word())
		return hasEnclosure{}, nil
	case f == has:
		return nil, p.errorAt(start, "has: takes only enclosure")
	case p.take(`"`) || p.take("“") || p.take("„"): // phones curl quotes as they are typed
		end := strings.IndexAny(p.rest(), `"”“`)
		if end < 0 {
			return nil, p.errorAt(start, "this quote is never closed")
		}
		phrase := p.rest()[:end]
		_, size := utf8.DecodeRuneInString(p.rest()[end:])
		p.at += end + size
		return p.words(f, phrase, p.take("*"), start)
	case p.rest()[0] == '/':
		if source, closed := p.regexpSource(); closed {
			return p.pattern(f, source)
		} else if f != link { // there it is a path
			return nil, p.errorAt(start, `a regular expression ends with / and then a space; write \/ for a slash inside it`)
		}
	}
	word := p.word()
	p.take(word)
	word, prefix := strings.CutSuffix(word, "*")
	return p.words(f, word, prefix, start)
}

func (p *parser) group(f field, start int) (condition, error) {
	p.depth++
	if p.depth > maxDepth {
		return nil, p.errorAt(start, "brackets may nest %d deep at most", maxDepth)
	}
	all, err := p.all(f)
	p.depth--
	switch {
	case err != nil:
		return nil, err
	case !p.take(")"):
		return nil, p.errorAt(start, "this ( is never closed")
	case len(all) == 0:
		return nil, p.errorAt(start, "there is nothing in these brackets")
	}
	return all, nil
}
