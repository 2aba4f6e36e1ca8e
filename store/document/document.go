// Package document reads, cleans and splices the bytes of RSS, Atom and JSON feeds.
//
// Parse makes the few edits that a proxy must, and notes where each entry lies;
// a Body then builds other documents from those same bytes, without parsing.
// An entry is written anew only for a document of another format.
package document

import (
	"bytes"
	"errors"
	"fmt"
	"time"

	"feedweir/store/document/internal/markup"
)

// Every error of Parse wraps one of these, and quotes nothing from the input.
var (
	ErrNotFeed = errors.New("not a feed")
	ErrLimit   = errors.New("the feed is past a limit")
)

const (
	maxEntries = 100_000
	maxMarks   = 1000    // self and history links
	maxHubs    = 16      // further ones are removed but not reported
	maxURL     = 4 << 10 // bytes; a longer one stays in the body but is not reported
	maxTitle   = 300     // characters
	// Edits may add half of a document's size, and this much.
	spareGrowth = 4 << 20
)

var (
	errEntries = fmt.Errorf("%w: more than %d entries", ErrLimit, maxEntries)
	errMarks   = fmt.Errorf("%w: more than %d links to itself", ErrLimit, maxMarks)
	errCut     = fmt.Errorf("%w: it is cut off before its first whole entry", ErrNotFeed)
)

// A Format is a family of feeds whose entries can share a document. Zero is none.
type Format uint8

// The formats. Their values are stored.
const (
	RSS  Format = iota + 1 // 0.91 to 2.0
	RDF                    // RSS 0.90 and 1.0
	Atom                   // 0.3 and 1.0
	JSON                   // JSON Feed 1 and 1.1
)

func (f Format) String() string {
	switch f {
	case RSS:
		return "rss"
	case RDF:
		return "rdf"
	case Atom:
		return "atom"
	case JSON:
		return "json"
	}
	return "none"
}

// ContentType returns the header to serve a Body of this format with.
func (f Format) ContentType() string {
	switch f {
	case RSS, RDF, Atom:
		return "application/" + f.String() + "+xml; charset=utf-8"
	case JSON:
		return "application/feed+json; charset=utf-8"
	}
	return "application/octet-stream"
}

// A Source says where a document came from.
type Source struct {
	URL         string // after redirects
	ContentType string // the HTTP header
	Charset     string // the operator's label, which overrides the publisher's; see CheckCharset
}

// A Document is a cleaned feed and what it says.
type Document struct {
	Body    Body
	Entries []Entry // Entries[i] describes Body.Entry(i)
	Memos   []Memo  // none, or one for each entry

	Title, SiteURL string
	Self           string      // the publisher's: absolute, but otherwise as written
	Hubs           []string    // likewise; Body no longer names them
	Hints          Hints       // likewise no longer in Body
	MovedTo        string      // the new address that the feed announces; Body no longer does
	Deleted        []Sum       // the keys that tombstones name
	DeletedAt      []time.Time // DeletedAt[i] is the "when" of Deleted[i]; zero if missing or unreadable
	Meta           Sum         // all but entries, build dates, the generator and comments
	Truncated      bool        // the input was cut off; Body holds its whole entries

	// CharsetProblem tells the operator why the text's label is in doubt, if it is.
	CharsetProblem string
}

// An Entry describes an item of a feed.
type Entry struct {
	Key     Sum // its identity, unique in the document
	Content Sum // all of it but dates, comments and the way it is spelled
	Dates   Sum

	Text Sum // as Content, but blind to its id and its link
	// Fields has a bit for each name among its fields that are not empty. Rare names may share one.
	Fields uint64
	Copy   bool // the same entry stands further up

	Title, Link        string    // Title is plain text
	Published, Updated time.Time // in UTC; zero if missing or unreadable
}

// Parse reads and cleans a feed. It never writes to raw, but the Body shares
// raw's memory if no edit was needed.
func Parse(raw []byte, src Source) (*Document, error) { return Reparse(raw, src, nil) }

// Reparse gives what Parse would, but does not read the entries that it has memos of.
func Reparse(raw []byte, src Source, memos Memos) (*Document, error) {
	p := parser{keep: markup.KeepNothing, memos: memos}
	return p.read(raw, src)
}

// Salvage is for when a document that Parse found Truncated is all there is. As
// forgiving readers do, it adds the XML entry that was cut, without its
// unfinished part, if that leaves a title and a link. Otherwise it returns whole.
func Salvage(whole *Document, raw []byte, src Source) *Document {
	p := parser{keep: markup.KeepWholeChildren}
	doc, err := p.read(raw, src)
	if err != nil || len(doc.Entries) != len(whole.Entries)+1 {
		return whole
	}
	if cut := doc.Entries[len(whole.Entries)]; cut.Title == "" || cut.Link == "" {
		return whole
	}
	return doc
}

// A parser has the terms on which one document is read.
type parser struct {
	keep  markup.Keep
	memos Memos
	base  base
	limit int // on the size of the cleaned text
}

func (p *parser) read(raw []byte, src Source) (*Document, error) {
	choice := chooseLabel(raw, src)
	p.base = sourceBase(src.URL)
	p.limit = max(len(choice.text), len(raw)+len(raw)/2) + spareGrowth
	parse := func(text []byte, declared string) (*Document, error) {
		doc, err := p.parseText(text, declared)
		if err == nil && doc.Truncated && len(doc.Entries) == 0 {
			return nil, errCut
		}
		return doc, err
	}
	doc, err := parse(choice.text, "")
	// A wrong label for a set of two-byte characters can swallow the markup.
	if errors.Is(err, errCut) && choice.problem != "" {
		err = fmt.Errorf("%w, or else its label is wrong: %s", err, choice.problem)
	}
	if err != nil {
		return nil, err
	}
	doc.CharsetProblem = choice.problem
	if choice.doubtful {
		if undecoded, err := parse(raw, choice.declared); err == nil {
			doc.keepUndecoded(undecoded, choice)
		}
	}
	doc.Body.IDSuffixes = idSuffixes(doc)
	separateKeys(doc.Entries)
	return doc, nil
}

// parseText reads UTF-8, or undecoded bytes whose XML declaration is to go on saying declared.
func (p *parser) parseText(text []byte, declared string) (*Document, error) {
	start := bytes.TrimLeft(text, markup.Space+"\uFEFF\x00")
	if len(start) == 0 {
		return nil, fmt.Errorf("%w: the body is empty", ErrNotFeed)
	}
	if start[0] == '{' {
		if len(bytes.TrimLeft(text, markup.Space)) == len(start) {
			start = text
		}
		return parseJSON(start, p.base, p.limit)
	}
	repaired, truncated, err := markup.Repair(text, p.limit, p.keep)
	switch {
	case err == nil:
		return p.parseXML(markup.Redeclare(repaired, declared), truncated)
	case !errors.Is(err, markup.ErrNoRoot) && !errors.Is(err, markup.ErrHTML):
		return nil, limitError(err)
	}
	if to := redirectTarget(start, p.base); to != "" {
		return nil, &MovedError{To: to}
	}
	if at := findJSONFeed(start); at >= 0 {
		return parseJSON(start[at:], p.base, p.limit)
	}
	cause := "plain text or binary data"
	switch {
	case errors.Is(err, markup.ErrHTML):
		cause = "an HTML page"
	case start[0] == '<':
		cause = "markup with no rss, feed or RDF element"
	case start[0] == '[':
		cause = "a JSON array"
	}
	return nil, fmt.Errorf("%w: it is %s", ErrNotFeed, cause)
}
