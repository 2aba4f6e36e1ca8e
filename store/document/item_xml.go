package document

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"

	"github.com/mmcdole/gofeed"
	"github.com/mmcdole/gofeed/atom"
	"github.com/mmcdole/gofeed/rss"

	"feedweir/store/document/internal/markup"
)

func xmlItem(f Fragment) Item {
	text, _ := f.alone()
	facts, shallow := readFacts(text)
	item := Item{ID: facts.id, Language: facts.language}
	if !shallow { // gofeed recurses, and no stack overflow can be recovered from
		return item
	}
	entry, authors := parseEntry(f.Format, facts.texts.takeFrom(text))
	if entry == nil {
		return item
	}
	item.URL = strings.TrimSpace(cmp.Or(entry.Link, facts.page))
	item.Authors = authors
	item.Tags = entry.Categories
	item.Podcast = facts.podcast.orNil()
	item.Published = correctDate(entry.Published, entry.PublishedParsed)
	item.Modified = correctDate(entry.Updated, entry.UpdatedParsed)
	item.Title = oneLine(facts.title.plain(entry.Title))

	entry.Content = facts.texts.restore(entry.Content)
	entry.Description = facts.texts.restore(entry.Description)
	content := entry.Content
	kind := facts.content
	if content == "" {
		content = entry.Description
		kind = facts.summary
	} else if entry.Description != content {
		item.Summary = oneLine(facts.summary.plain(entry.Description))
	}
	if kind == plainKind {
		item.ContentText = content
	} else {
		item.ContentHTML = content
	}
	item.addMedia(entry)
	return item
}

// alone returns a document of only this entry. The entry's namespace is given its
// standard spelling, as gofeed skips any other. Its xml:base is left out: links
// are absolute already, and gofeed would write the content anew.
// What is inside the entry comes shift bytes later than in f.Bytes.
func (f Fragment) alone() (text []byte, shift int) {
	before := "<rss><channel>"
	after := "</channel></rss>"
	own := markup.RSS1Namespace
	if f.Format == Atom {
		before = "<feed>"
		after = "</feed>"
		own = markup.AtomNamespace
	}
	tag := startTag(f.Bytes)
	if tag.Kind != markup.StartTag || tag.Empty {
		return []byte(before + after), 0
	}
	around := f.Scope.within(tag.Attrs)
	prefix, _ := markup.SplitName(tag.Name)
	around.Namespaces[string(prefix)] = own
	around.Base = ""

	text = fmt.Appendf(make([]byte, 0, len(f.Bytes)+512), "%s<%s", before, tag.Name)
	text = around.appendMissing(text, scope{}, nil, false)
	if resource := attr(tag, "about"); resource != "" {
		text = fmt.Appendf(text, ` about="%s"`, markup.Escape(resource))
	}
	text = append(text, '>')
	return append(append(text, f.Bytes[tag.End:]...), after...), len(text) - tag.End
}

// fieldDepth returns the depth of the entry's children in the output of alone.
func fieldDepth(format Format) int {
	if format == Atom {
		return 3
	}
	return 4
}

// entryFacts are what gofeed does not pass on: which texts are HTML, and the id as written.
type entryFacts struct {
	id, link, page, language string
	permalink                bool   // the id is a guid that may stand for a link
	ids                      []span // the elements that hold one
	linkAt                   span   // the element that holds link
	title, summary, content  textKind
	texts                    longTexts
	podcast                  Podcast
}

// readFacts reads the output of alone, and reports whether its depth is within the limit.
func readFacts(text []byte) (facts entryFacts, shallow bool) {
	facts = entryFacts{title: unknownKind, summary: htmlKind, content: htmlKind}
	w := walkFeed(text)
	depth := fieldDepth(w.format)
	var resource string
	for w.Depth > 0 && w.Next() {
		switch {
		case w.Depth > markup.MaxDepth+1: // RDF's items gain a level
			return facts, false
		case w.Kind != markup.StartTag:
		case w.Depth == depth-1:
			resource = attr(&w.Scanner, "about")
			facts.language = attr(&w.Scanner, "lang")
		case w.Depth == depth:
			facts.field(&w)
		}
	}
	facts.id = cmp.Or(facts.id, resource)
	return facts, true
}

func (f *entryFacts) field(w *feedWalker) {
	kind := func() textKind {
		if w.format != Atom || strings.Contains(strings.ToLower(attr(&w.Scanner, "type")), "html") {
			return htmlKind
		}
		if _, next := textUpToTag(w.Scanner); !w.Empty && next.Kind == markup.StartTag {
			return htmlKind // whatever it declares
		}
		return plainKind
	}
	switch name := w.name(); name {
	case "rss:guid", "atom:id":
		start := w.Start
		if f.id == "" {
			f.id = leadingText(w.Scanner)
			f.permalink = w.atPermalink(name)
		}
		if f.permalink && isWebAddress(f.id) {
			f.page = cmp.Or(f.page, f.id)
		}
		w.Leave(w.Depth)
		f.ids = append(f.ids, span{Start: start, End: w.End})
	case "rss:link":
		if start := w.Start; f.link == "" {
			f.link = leadingText(w.Scanner)
			w.Leave(w.Depth)
			f.linkAt = span{Start: start, End: w.End}
		}
	case "atom:link":
		f.page = cmp.Or(f.page, w.pageLink(name))
	case "atom:title":
		if w.format == Atom {
			f.title = kind()
		}
	case "atom:summary":
		f.summary = kind()
		f.texts.note(w.Scanner)
	case "atom:content":
		f.content = kind()
		f.texts.note(w.Scanner)
	case "rss:description", "content:encoded":
		f.texts.note(w.Scanner)
	default:
		f.podcast.field(name, w.Scanner)
	}
}

// parseEntry has gofeed read the output of alone.
func parseEntry(format Format, text []byte) (entry *gofeed.Item, authors []Author) {
	if format == Atom {
		parsed, err := new(atom.Parser).Parse(bytes.NewReader(text))
		if err != nil || len(parsed.Entries) == 0 {
			return nil, nil
		}
		people := parsed.Entries[0].Authors
		if source := parsed.Entries[0].Source; len(people) == 0 && source != nil {
			people = source.Authors // RFC 4287, section 4.2.1
		}
		for _, person := range people {
			authors = append(authors, Author{Name: cmp.Or(person.Name, person.Email), URL: person.URI})
		}
		return firstItem(new(gofeed.DefaultAtomTranslator).Translate(parsed)), authors
	}
	parsed, err := new(rss.Parser).Parse(bytes.NewReader(text))
	if err != nil || len(parsed.Items) == 0 {
		return nil, nil
	}
	entry = firstItem((&gofeed.DefaultRSSTranslator{DisableContentImageScan: true}).Translate(parsed))
	return entry, rssAuthors(parsed.Items[0], entry)
}

func firstItem(feed *gofeed.Feed, err error) *gofeed.Item {
	if err != nil {
		return nil
	}
	return feed.Items[0]
}

// rssAuthors lists every dc:creator, of which gofeed's own choice has only the first.
func rssAuthors(written *rss.Item, entry *gofeed.Item) (authors []Author) {
	if dc := written.DublinCoreExt; dc != nil {
		for _, name := range dc.Creator {
			authors = append(authors, Author{Name: name})
		}
	}
	if len(authors) == 0 && entry != nil && len(entry.Authors) > 0 {
		authors = []Author{{Name: cmp.Or(entry.Authors[0].Name, entry.Authors[0].Email, written.Author)}}
	}
	return authors
}
