package service

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"
	"unicode/utf8"

	"feedweir/store/document"
	"feedweir/store/feeds"
	"feedweir/store/history"
	"feedweir/web/internal/words"
)

// EntryService reads the kept entries of feeds and views.
type EntryService struct{ *Service }

const (
	entriesPerPage = 25
	// searchTime is how long a page goes on looking for matches before it offers to look further.
	searchTime = 3 * time.Second
	// What is shown of one entry: characters, and of its authors, tags and enclosures how many.
	maxTitle     = 200
	maxExcerpt   = 240
	maxEntryText = 20_000
	maxEntryList = 12
)

// An Entry is an entry as text. None of the publisher's markup reaches a page.
type Entry struct {
	Title, Link, Source string
	Published, Seen     time.Time
	Left                bool
	Authors, Tags       []string
	Enclosures          []Enclosure
	Excerpt             string
	Paragraphs          []string // nil if Title or Excerpt has it all
}

// Enclosure is a file that comes with an entry.
type Enclosure struct {
	Link, Type, Length string
	Size               int64
}

func viewEntry(found *history.FoundEntry) Entry {
	item := found.Fragment.Item()
	e := Entry{
		Title: headlineOf(&item), Link: webLink(item.URL), Source: words.Shorten(found.Fragment.SourceTitle(), maxTitle),
		Published: cmp.Or(item.Published, item.Modified), Seen: found.Seen, Left: found.Left,
	}
	for _, author := range item.Authors[:min(len(item.Authors), maxEntryList)] {
		e.Authors = append(e.Authors, words.Shorten(author.Name, maxTitle))
	}
	for _, tag := range item.Tags[:min(len(item.Tags), maxEntryList)] {
		e.Tags = append(e.Tags, words.Shorten(tag, maxTitle))
	}
	for _, a := range item.Attachments[:min(len(item.Attachments), maxEntryList)] {
		enclosure := Enclosure{Link: webLink(a.URL), Type: words.Shorten(a.MIMEType, maxTitle), Size: a.Size}
		if a.Seconds > 0 {
			enclosure.Length = words.Roughly(time.Duration(a.Seconds) * time.Second)
		}
		e.Enclosures = append(e.Enclosures, enclosure)
	}
	e.setText(&item)
	return e
}

// headlineOf is an entry's title or, as microblogs have none, the start of its text.
func headlineOf(item *document.Item) string {
	title := item.Title
	if title == "" {
		title = item.Text()
	}
	return words.Shorten(title, maxTitle)
}

func (e *Entry) setText(item *document.Item) {
	paragraphs := item.Paragraphs()
	if len(paragraphs) == 0 {
		paragraphs = []string{item.Summary}
	}
	text := words.Shorten(strings.Join(paragraphs, "\n"), maxEntryText)
	if line := strings.ReplaceAll(text, "\n", " "); line != e.Title {
		e.Excerpt = words.Shorten(line, maxExcerpt)
	}
	if utf8.RuneCountInString(text) > maxExcerpt {
		e.Paragraphs = strings.Split(text, "\n")
	}
}

// findEntries fills a page, unless that takes too long.
func (s *EntryService) findEntries(ctx context.Context, id string, selection history.Selection) (entries []history.FoundEntry, next string, _ error) {
	for deadline := time.Now().Add(searchTime); ; {
		selection.Limit = entriesPerPage - len(entries)
		found, err := s.store.History.Browse(ctx, id, selection)
		switch {
		case errors.Is(err, history.ErrNoCopy):
			return nil, "", nil
		case errors.Is(err, history.ErrBadPage):
			return nil, "", Invalid("%s", err)
		case err != nil:
			return nil, "", err
		}
		entries = append(entries, found.Entries...)
		selection.Page = found.Next
		if found.Next == "" || len(entries) == entriesPerPage || time.Now().After(deadline) {
			return entries, found.Next, nil
		}
	}
}

// An EntryList is one page of all that is kept of a feed or a view.
type EntryList struct {
	Entries []Entry
	// Next names the page after this one, if there is one.
	Next string
}

// Owner returns the feed or view whose entries an id stands for, which is another one after a merge.
func (s *EntryService) Owner(ctx context.Context, id string) (feeds.Feed, error) {
	return s.store.Feeds.Surviving(ctx, id)
}

// List returns the entries that a selection finds, as text.
func (s *EntryService) List(ctx context.Context, id string, selection history.Selection) (EntryList, error) {
	found, next, err := s.findEntries(ctx, id, selection)
	if err != nil {
		return EntryList{}, err
	}
	list := EntryList{Next: next}
	for i := range found {
		list.Entries = append(list.Entries, viewEntry(&found[i]))
	}
	return list, nil
}
