// Package query is the language that views, unsaved filters and searches choose entries by.
//
//	query  = { either }                  all must hold
//	either = factor { "OR" factor }
//	factor = [ "-" ] [ field ":" ] ( word | "phrase" | /regexp/ | "(" query ")" )
package query

import (
	"fmt"
	"slices"
	"strings"

	"feedweir/store/document"
)

// The limits that keep a query cheap to run, whoever wrote it.
const (
	MaxLength = 2000 // characters
	maxTerms  = 100
	maxDepth  = 10
	// A regular expression costs its size times the text's, so both are bounded.
	maxRegexpSize = 1000 // instructions, of all of a query's together
	maxRegexpText = 64 << 10
	// Before it has a size, its classes cost time and memory to build.
	maxClassSize   = 250_000 // characters, of all of a query's together
	namedClassSize = 10_000  // what one such as \pL counts as
	lastFolded     = 0x1E943 // no later character has a case
)

// An Error says where a query is wrong, and why.
type Error struct {
	Position int // in characters, from 1
	Cause    string
}

func (e *Error) Error() string {
	return fmt.Sprintf("the query is wrong at character %d: %s", e.Position, e.Cause)
}

// A Query is safe for concurrent use. Nil keeps every entry.
type Query struct {
	text string
	root allOf
}

// String returns the query as it was written.
func (q *Query) String() string {
	if q == nil {
		return ""
	}
	return q.text
}

// DroppedBy returns the first term that an entry fails, as it was written, or "" if the entry is kept.
func (q *Query) DroppedBy(item *document.Item) string {
	if q == nil {
		return ""
	}
	return q.root.failing(&entry{item: item})
}

// Keeps reports whether an entry matches.
func (q *Query) Keeps(item *document.Item) bool { return q.DroppedBy(item) == "" }

type condition interface{ holds(*entry) bool }

// A term is a condition with its text.
type term struct {
	condition
	text string
}

type (
	allOf    []term
	anyOf    []term
	negation struct{ condition }
)

func (all allOf) holds(e *entry) bool { return all.failing(e) == "" }

func (all allOf) failing(e *entry) string {
	for _, t := range all {
		if inner, grouped := t.condition.(allOf); grouped {
			if text := inner.failing(e); text != "" {
				return text
			}
		} else if !t.holds(e) {
			return t.text
		}
	}
	return ""
}

func (some anyOf) holds(e *entry) bool {
	return slices.ContainsFunc(some, func(t term) bool { return t.holds(e) })
}

func (n negation) holds(e *entry) bool { return !n.condition.holds(e) }

// A field is a part of an entry that a term looks at.
type field int

const (
	titleOrContent field = iota
	title
	content
	link
	author
	tag
	textFields // the count of those above
	duration
	has
)

func fieldNamed(name string) (field, bool) {
	f, ok := map[string]field{
		"title": title, "content": content, "link": link, "author": author, "tag": tag, "duration": duration, "has": has,
	}[strings.ToLower(name)]
	return f, ok
}

// An entry folds each of an item's fields once, and only if a term asks for it.
type entry struct {
	item   *document.Item
	folded [textFields][]string
}

// matches reports whether any of a field's texts passes a test.
func (e *entry) matches(f field, test func(string) bool) bool {
	if f == titleOrContent {
		return e.matches(title, test) || e.matches(content, test)
	}
	if e.folded[f] == nil {
		for _, text := range textsOf(e.item, f) {
			e.folded[f] = append(e.folded[f], fold(text))
		}
	}
	return slices.ContainsFunc(e.folded[f], test)
}

func textsOf(item *document.Item, f field) (texts []string) {
	switch f {
	case title:
		texts = append(texts, item.Title)
	case content:
		texts = append(texts, item.Text())
		if item.Summary != "" {
			texts = append(texts, item.Summary)
		}
	case link:
		texts = append(texts, item.URL)
		if item.ExternalURL != "" {
			texts = append(texts, item.ExternalURL)
		}
	case author:
		for _, a := range item.Authors {
			texts = append(texts, a.Name)
		}
	default:
		texts = item.Tags
	}
	return texts
}

// Prepare returns a test of one item that folds its texts once, however many queries it is given.
func Prepare(item *document.Item) (keptBy func(*Query) bool) {
	e := &entry{item: item}
	return func(q *Query) bool { return q == nil || q.root.failing(e) == "" }
}
