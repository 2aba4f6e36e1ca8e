// Package opml reads subscription lists as people save them, and writes them as OPML 2.0.
package opml

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/html"

	"feedweir/store/document"
)

// MaxSize is the longest list accepted, in bytes.
const MaxSize = 16 << 20

const (
	maxDepth = 256
	// A feed counts once for each of its folders, and with those folders' names.
	maxEntries = 500_000
	maxText    = 4 * MaxSize
)

var errTooMany = fmt.Errorf("the list has more than %d entries", maxEntries)

// beforeAttribute finds the no-break spaces that part attributes in a list that was copied from a web page.
var beforeAttribute = regexp.MustCompile(`\x{A0}+([\w:]+=["']|/?>)`)

// An Entry is one place in a list where a feed stands, or should.
type Entry struct {
	Line                int
	URL, Title, SiteURL string
	Folder              []string // outermost first
	// Source is the publisher's address, which an export gives beside a proxy's.
	Source string
	// Problem says why the line names no feed.
	Problem string
	// CutOff marks the place where a file ends too soon.
	CutOff bool
}

// Read takes OPML, or plain text with an address on each line.
func Read(raw []byte) ([]Entry, error) {
	if bytes.HasPrefix(raw, []byte("PK\x03\x04")) || bytes.HasPrefix(raw, []byte("\x1f\x8b")) {
		return nil, errors.New("the file is compressed; unpack it first")
	}
	decoded, problem := document.Decode(raw, document.Source{})
	text := strings.TrimRight(strings.TrimLeft(string(decoded), "\uFEFF"), "\x00\x1a")
	entries, err := readText(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text))
	if problem != "" && err == nil {
		entries = append(entries, Entry{Line: 1, Problem: problem + "; save the file as UTF-8 to get its names right"})
	}
	return entries, err
}

func readText(text string) ([]Entry, error) {
	switch start := strings.TrimSpace(text); {
	case strings.Contains(text, "\x00"):
		return nil, errors.New("the file is not text")
	case start == "":
		return nil, errors.New("the file is empty")
	case start[0] == '{' || start[0] == '[':
		return nil, errors.New("the file is JSON; export the subscriptions as OPML")
	case start[0] == '<' || strings.Contains(start, "<opml"):
		return readOutlines(beforeAttribute.ReplaceAllString(text, " $1"))
	default:
		return readLines(text)
	}
}

// readLines takes the first word of each line, so newsboat's urls file works too.
func readLines(text string) (entries []Entry, _ error) {
	number := 0
	for line := range strings.Lines(text) {
		number++
		words := strings.Fields(line)
		if len(words) == 0 || strings.HasPrefix(words[0], "#") {
			continue
		}
		if len(entries) == maxEntries {
			return nil, errTooMany
		}
		entries = append(entries, Entry{Line: number, URL: strings.Trim(words[0], `"',;`)})
	}
	return entries, nil
}

// An open outline is one whose end tag is yet to come.
type open struct {
	Entry
	inside   []string // the folder of its children
	children bool
}

type reader struct {
	entries []Entry
	stack   []open
	text    int // bytes in entries
}

// readOutlines uses an HTML tokenizer, which takes what an XML one refuses: a
// bare & or <, names in any case, HTML's entities. It never expands a DTD's.
func readOutlines(text string) ([]Entry, error) {
	var r reader
	tokens := html.NewTokenizer(strings.NewReader(text))
	tokens.AllowCDATA(true)
	root := ""
	isOPML := false
	whole := false
	line := 1
	for kind := tokens.Next(); kind != html.ErrorToken; kind = tokens.Next() {
		tokens.NextIsNotRawText()
		first := line
		line += strings.Count(string(tokens.Raw()), "\n")
		tag := tokens.Token()
		starts := kind == html.StartTagToken || kind == html.SelfClosingTagToken
		if !starts && kind != html.EndTagToken {
			continue
		}
		name := tag.Data[strings.LastIndexByte(tag.Data, ':')+1:]
		if root == "" {
			root = name
		}
		switch name {
		case "opml", "body":
			isOPML = isOPML || name == "opml"
			whole = kind != html.StartTagToken
		case "outline":
			if starts {
				r.begin(first, tag.Attr)
			}
			if kind != html.StartTagToken {
				r.end()
			}
		}
		if err := r.pastLimit(); err != nil {
			return nil, fmt.Errorf("line %d: %w", first, err)
		}
	}
	if !isOPML && len(r.entries) == 0 {
		return nil, notOPML(root)
	}
	if isOPML && !whole {
		r.entries = append(r.entries, Entry{Line: line, CutOff: true, Problem: "the file is cut off here, so feeds may be missing"})
	}
	return r.entries, nil
}

func (r *reader) pastLimit() error {
	switch {
	case len(r.stack) > maxDepth:
		return fmt.Errorf("outlines are nested more than %d deep", maxDepth)
	case len(r.entries) > maxEntries:
		return errTooMany
	case r.text > maxText:
		return fmt.Errorf("with its folders' names written out for each feed, the list is over %d MiB", maxText>>20)
	default:
		return nil
	}
}

func notOPML(root string) error {
	switch root {
	case "rss", "feed", "rdf":
		return errors.New("the file is a feed, not a list of feeds; add it by its address")
	case "html", "head", "body":
		return errors.New("the file is a web page, not OPML")
	default:
		return errors.New("the file has no opml or outline element")
	}
}

func (r *reader) begin(line int, attributes []html.Attribute) {
	value := func(names ...string) string {
		for _, name := range names {
			for _, attribute := range attributes {
				if text := strings.TrimSpace(attribute.Val); attribute.Key == name && text != "" {
					return text
				}
			}
		}
		return ""
	}
	outline := open{Entry: Entry{Line: line, URL: value("xmlurl"), Title: value("text", "title"), SiteURL: value("htmlurl"), Source: value("feedweir:source")}}
	if kind := strings.ToLower(value("type")); outline.URL == "" && (kind == "rss" || kind == "atom") {
		outline.URL = value("url")
	}
	if len(r.stack) > 0 {
		parent := &r.stack[len(r.stack)-1]
		parent.children = true
		outline.Folder = parent.inside
	}
	outline.inside = outline.Folder
	switch {
	case outline.URL != "":
		r.add(outline.Entry, value("category"))
	case outline.Title != "":
		outline.inside = append(slices.Clip(outline.Folder), outline.Title)
	}
	r.stack = append(r.stack, outline)
}

// add files a feed that stands in no folder under its categories, which is
// how newsboat writes its tags.
func (r *reader) add(entry Entry, categories string) {
	before := len(r.entries)
	for category := range strings.SplitSeq(categories, ",") {
		path := strings.FieldsFunc(strings.TrimSpace(category), func(c rune) bool { return c == '/' })
		if len(entry.Folder) == 0 && len(path) > 0 && len(path) < maxDepth && len(r.entries) <= maxEntries {
			filed := entry
			filed.Folder = path
			r.keep(filed)
		}
	}
	if len(r.entries) == before {
		r.keep(entry)
	}
}

func (r *reader) keep(entry Entry) {
	const perName = 16
	r.entries = append(r.entries, entry)
	r.text = r.text + len(entry.URL) + len(entry.Title) + len(entry.SiteURL) + len(entry.Source)
	for _, name := range entry.Folder {
		r.text += perName + len(name)
	}
}

func (r *reader) end() {
	if len(r.stack) == 0 {
		return
	}
	outline := r.stack[len(r.stack)-1]
	r.stack = r.stack[:len(r.stack)-1]
	// One with no name either holds something else, such as Tiny Tiny RSS's preferences.
	if outline.URL == "" && !outline.children && outline.Title+outline.SiteURL != "" {
		outline.Problem = "it has no xmlUrl and holds no feeds"
		r.keep(outline.Entry)
	}
}
