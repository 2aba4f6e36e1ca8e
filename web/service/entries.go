package service

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"
	"time"
	"unicode/utf8"

	"feedweir/store/document"
	"feedweir/store/feeds"
	"feedweir/store/history"
	"feedweir/store/history/diff"
	"feedweir/store/views/query"
	"feedweir/web/internal/words"
)

// EntryService reads, restores and purges the kept entries of feeds and views.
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

// An EntryState says whether readers get an entry, and if not, why.
type EntryState string

func entryStateOf(found *history.FoundEntry) EntryState {
	switch {
	case found.State == diff.Held:
		return "held"
	case found.State == diff.Withdrawn:
		return "withdrawn"
	case found.State == diff.Deleted:
		return "deleted"
	case found.Left:
		return "left"
	default:
		return "listed"
	}
}

// An Entry is an entry as text. None of the publisher's markup reaches a page.
type Entry struct {
	ID    string     `json:"id"`
	State EntryState `json:"state" enum:"listed,left,held,withdrawn,deleted" doc:"Readers get the first two. Of a view's entry, it is that in its feed."`
	Title string     `json:"title"`
	Link  string     `json:"link,omitempty"`
	// SourceID and Source are the feed of a view's entry.
	SourceID   string      `json:"feed_id,omitempty" doc:"The feed of a view's entry."`
	Source     string      `json:"feed_title,omitempty"`
	Published  time.Time   `json:"published,omitzero"`
	Seen       time.Time   `json:"seen"`
	Authors    []string    `json:"authors,omitempty"`
	Tags       []string    `json:"tags,omitempty"`
	Enclosures []Enclosure `json:"-"`
	Excerpt    string      `json:"excerpt,omitempty"`
	Paragraphs []string    `json:"-"` // nil if Title or Excerpt has it all
}

// Enclosure is a file that comes with an entry.
type Enclosure struct {
	Link, Type, Length string
	Size               int64
}

func viewEntry(found *history.FoundEntry) Entry {
	item := found.Fragment.Item()
	e := Entry{
		ID: item.ID, State: entryStateOf(found), Title: headlineOf(&item), Link: webLink(item.URL),
		SourceID: found.Source, Source: words.Shorten(found.Fragment.SourceTitle(), maxTitle),
		Published: cmp.Or(item.Published, item.Modified), Seen: found.Seen,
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

// An EntryRequest chooses among the entries that are kept of a feed or a view.
type EntryRequest struct {
	Query string `form:"q" doc:"A query, as views have it."`
	State string `form:"state" enum:"hidden" doc:"Chooses the entries that readers do not get, in place of those that they do."`
	From  string `form:"from" doc:"The next of the page before."`
}

// Hidden reports whether it asks for the held and withdrawn entries.
func (q EntryRequest) Hidden() bool { return q.State == "hidden" }

// An EntryList is one page of all that is kept of a feed or a view.
type EntryList struct {
	Entries []Entry `json:"entries"`
	Next    string  `json:"next,omitempty" doc:"Names the page after this one, if there is one."`
}

// Owner returns the feed or view whose entries an id stands for, which is another one after a merge.
func (s *EntryService) Owner(ctx context.Context, id string) (feeds.Feed, error) {
	return s.store.Feeds.Surviving(ctx, id)
}

// List returns the entries that a request finds, as text.
func (s *EntryService) List(ctx context.Context, id string, request EntryRequest) (EntryList, error) {
	if request.State != "" && !request.Hidden() {
		return EntryList{}, Invalid("state must be hidden, or left out")
	}
	parsed, err := query.Parse(request.Query)
	if err != nil {
		return EntryList{}, ViewProblem(err)
	}
	owner, err := s.Owner(ctx, id)
	if err != nil {
		return EntryList{}, err
	}
	found, next, err := s.findEntries(ctx, owner.ID, history.Selection{Query: parsed, Hidden: request.Hidden(), Page: request.From})
	list := EntryList{Entries: []Entry{}, Next: next}
	for i := range found {
		list.Entries = append(list.Entries, viewEntry(&found[i]))
	}
	return list, err
}

// Restore serves again an entry that is held or withdrawn.
func (s *EntryService) Restore(ctx context.Context, feedID, entryID string) error {
	return s.change(ctx, feedID, entryID, "the feed has no held or withdrawn entry with that id", s.store.History.Restore)
}

// Purge deletes an entry everywhere, and keeps it out if its publisher still lists it.
func (s *EntryService) Purge(ctx context.Context, feedID, entryID string) error {
	err := s.change(ctx, feedID, entryID, "the feed has no entry with that id", s.store.PurgeEntry)
	if err == nil {
		s.log.Info("the operator purged an entry", "feed", feeds.LogID(feedID))
	}
	return err
}

func (s *EntryService) change(ctx context.Context, feedID, entryID, missing string, do func(ctx context.Context, feedID, entryID string) error) error {
	owner, err := s.Owner(ctx, feedID)
	switch {
	case err != nil:
		return err
	case owner.IsView():
		return Invalid("a view's entries belong to its sources; name the entry's feed")
	case entryID == "":
		return Invalid("id is missing; give the entry's")
	}
	err = do(ctx, owner.ID, entryID)
	if errors.Is(err, history.ErrNoEntry) || errors.Is(err, history.ErrNoCopy) {
		return &Problem{Status: http.StatusNotFound, Detail: missing}
	}
	return err
}
