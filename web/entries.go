package web

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/gorilla/mux"

	"feedweir/store/document"
	"feedweir/store/feeds"
	"feedweir/store/history"
	"feedweir/store/views/query"
)

const (
	entriesPerPage = 25
	// searchTime is how long a page goes on looking for matches before it offers to look further.
	searchTime = 3 * time.Second
	// What is shown of one entry: characters, and of its authors, tags and enclosures how many.
	maxExcerpt   = 240
	maxEntryText = 20_000
	maxEntryList = 12
)

// A keptEntry is an entry as text. None of the publisher's markup reaches a page.
type keptEntry struct {
	Title, Link, Source string
	Published, Seen     time.Time
	Left                bool
	Authors, Tags       []string
	Enclosures          []enclosureView
	Excerpt             string
	Paragraphs          []string // nil if Title or Excerpt has it all
}

type enclosureView struct {
	Link, Type, Length string
	Size               int64
}

func viewEntry(found *history.FoundEntry, hide *censor) keptEntry {
	item := found.Fragment.Item()
	e := keptEntry{
		Title: hide.headline(&item), Link: hide.link(item.URL), Source: shorten(hide.text(found.Fragment.SourceTitle()), maxHeadline),
		Published: cmp.Or(item.Published, item.Modified), Seen: found.Seen, Left: found.Left,
	}
	for _, author := range item.Authors[:min(len(item.Authors), maxEntryList)] {
		e.Authors = append(e.Authors, shorten(hide.text(author.Name), maxHeadline))
	}
	for _, tag := range item.Tags[:min(len(item.Tags), maxEntryList)] {
		e.Tags = append(e.Tags, shorten(hide.text(tag), maxHeadline))
	}
	for _, a := range item.Attachments[:min(len(item.Attachments), maxEntryList)] {
		enclosure := enclosureView{Link: hide.link(a.URL), Type: shorten(a.MIMEType, maxHeadline), Size: a.Size}
		if a.Seconds > 0 {
			enclosure.Length = roughly(time.Duration(a.Seconds) * time.Second)
		}
		e.Enclosures = append(e.Enclosures, enclosure)
	}
	e.setText(&item, hide)
	return e
}

func (e *keptEntry) setText(item *document.Item, hide *censor) {
	paragraphs := item.Paragraphs()
	if len(paragraphs) == 0 {
		paragraphs = []string{item.Summary}
	}
	text := shorten(hide.text(strings.Join(paragraphs, "\n")), maxEntryText)
	if line := strings.ReplaceAll(text, "\n", " "); line != e.Title {
		e.Excerpt = shorten(line, maxExcerpt)
	}
	if utf8.RuneCountInString(text) > maxExcerpt {
		e.Paragraphs = strings.Split(text, "\n")
	}
}

// An entryList is one page of all that is kept of a feed or a view.
type entryList struct {
	Name, Back  string // of the feed or view
	Form        formView
	Marked      *markedQuery
	Entries     []keptEntry
	First, Next string // links; empty on the first page and on the last
	SaveAs      string // a link to the editor, for a search of a feed
}

// findEntries fills a page, unless that takes too long.
func (s *Server) findEntries(ctx context.Context, id string, selection history.Selection) (entries []history.FoundEntry, next string, _ error) {
	for deadline := time.Now().Add(searchTime); ; {
		selection.Limit = entriesPerPage - len(entries)
		found, err := s.store.History.Browse(ctx, id, selection)
		switch {
		case errors.Is(err, history.ErrNoCopy):
			return nil, "", nil
		case errors.Is(err, history.ErrBadPage):
			return nil, "", invalid("%s", err)
		case err != nil:
			return nil, "", err
		}
		entries, selection.Page = append(entries, found.Entries...), found.Next
		if found.Next == "" || len(entries) == entriesPerPage || time.Now().After(deadline) {
			return entries, found.Next, nil
		}
	}
}

func (s *Server) listEntries(ctx context.Context, list *entryList, id string, selection history.Selection) error {
	found, next, err := s.findEntries(ctx, id, selection)
	if err != nil {
		return err
	}
	sources := []string{id}
	if feeds.IsView(id) {
		if sources, err = s.store.Views.ViewSources(ctx, id); err != nil {
			return err
		}
	} else if selection.Query != nil {
		list.SaveAs = "/admin/views/new?" + url.Values{"feeds": {id}, "query": {selection.Query.String()}}.Encode()
	}
	hide, err := s.censorFor(ctx, append(sources, id))
	for i := range found {
		list.Entries = append(list.Entries, viewEntry(&found[i], hide))
	}
	if selection.Page != "" {
		list.First = "?" + url.Values{"q": {selection.Query.String()}}.Encode()
	}
	if next != "" {
		list.Next = "?" + url.Values{"q": {selection.Query.String()}, "from": {next}}.Encode()
	}
	return err
}

func (s *Server) entriesPage(w http.ResponseWriter, r *http.Request) error {
	feed, err := s.store.Feeds.Surviving(r.Context(), mux.Vars(r)["id"])
	if err != nil {
		return err
	}
	section, form := "feeds", r.URL.Query()
	if feed.IsView() {
		section = "views"
	}
	list := &entryList{Name: titleOf(&feed), Back: "/admin/" + section + "/" + feed.ID, Form: viewForm(form, nil)}
	p := page{Title: "Entries of " + list.Name, Section: section, Body: list}
	if query, err := query.Parse(form.Get("q")); err != nil {
		err = viewProblem(err)
		list.Form.Wrong, list.Marked, p.Problem = "q", markQuery(form.Get("q"), err), problemOf(err)
	} else if err := s.listEntries(r.Context(), list, feed.ID, history.Selection{Query: query, Page: form.Get("from")}); err != nil {
		return err
	}
	return s.render(w, r, "entries", p)
}
