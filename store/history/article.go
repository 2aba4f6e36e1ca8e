package history

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"feedweir/store/document"
	"feedweir/store/feeds"
	"feedweir/store/history/diff"
)

const (
	// ArticleWait is how long a new entry waits for its article, as some readers keep the first that they see of it.
	ArticleWait = 2 * time.Minute
	// windowArticles is the most that articles add to a window, since readers refuse a large one.
	windowArticles = 4 << 20
)

// An Article is the full text of an entry. It is kept beside the publisher's bytes, and spliced in as they are read.
type Article struct {
	HTML string `cbor:"1,keyasint,omitempty"`
	// WaitsUntil is set while the entry is neither served nor announced, and Due while its page is to be fetched. Unix seconds.
	WaitsUntil int64 `cbor:"2,keyasint,omitempty"`
	Due        int64 `cbor:"3,keyasint,omitempty"`
	// Failures counts the attempts that gave no text, and Problem says why the last did not.
	Failures int    `cbor:"4,keyasint,omitempty"`
	Problem  string `cbor:"5,keyasint,omitempty"`
	// Edited is when the entry was last found to be edited, in Unix seconds.
	Edited int64 `cbor:"6,keyasint,omitempty"`
}

type fullText struct {
	On       bool   `cbor:"on,omitempty"`
	Selector string `cbor:"selector,omitempty"`
}

func fullTextOf(feed *feeds.Feed) fullText {
	if settings := feed.Effective(); settings.FullText && !feed.IsMerged() {
		return fullText{true, settings.Selector}
	}
	return fullText{}
}

func (l *layout) hasArticles() bool {
	return slices.ContainsFunc(l.Pages, func(p PageInfo) bool { return p.Articles > 0 })
}

// lacksID reports whether readers may know the entry by its text, which must then stay as they first got it.
func (e *Entry) lacksID() bool { return lacksID(e.Fragment.Format, e.Fields) }

// ArticleOf returns the full text that an entry is served with, if any.
func (s *Stored) ArticleOf(e *Entry) string {
	if e.HasBytes() && (s.head.FullText.On || e.lacksID()) {
		return e.Article.HTML
	}
	return ""
}

func (s *Stored) articleBytes(window []Entry) (size int) {
	for i := range window {
		size += len(s.ArticleOf(&window[i]))
	}
	return min(size, windowArticles)
}

// withArticles returns a window without the entries that wait, and with the articles of the newest in their bytes.
func (s *Stored) withArticles(window []Entry, body document.Body) ([]Entry, document.Body) {
	newestFirst := slices.All(window)
	if OldestFirst(window) {
		newestFirst = slices.Backward(window)
	}
	room, changed := windowArticles, false
	for i := range newestFirst {
		e := &window[i]
		article := s.ArticleOf(e)
		room -= len(article)
		e.Fragment = body.Entry(i)
		if article != "" && (room >= 0 || e.lacksID()) {
			e.Fragment = e.Fragment.WithContent(article)
			changed = true
		}
		e.Article.HTML = ""
		changed = changed || !e.Served()
	}
	if !changed {
		return window, body
	}
	window = slices.DeleteFunc(window, func(e Entry) bool { return !e.Served() })
	return window, body.Splice(fragmentsOf(window))
}

// linkOf returns the address of an entry's page, or "" if it has none on the web.
func linkOf(item *document.Item) string {
	if link := cmp.Or(item.URL, item.ExternalURL); strings.HasPrefix(strings.ToLower(link), "http") {
		return link
	}
	return ""
}

// awaitArticles has a draft's new entries wait for their articles, and its edited ones get theirs again.
// What happens to an entry while it waits makes no event.
func (s *Stored) awaitArticles(d *Draft, now time.Time) {
	on := fullTextOf(&s.Feed).On && !d.Change.First
	if !on && !s.head.hasArticles() {
		return
	}
	isNew, isUpdated := setOf(d.New), setOf(d.Updated)
	waiting := map[document.Sum]bool{}
	for _, entries := range [][]Entry{d.Window, d.Others} {
		for i := range entries {
			e := &entries[i]
			fetched := on && (isNew[e.Key] || (isUpdated[e.Key] && !e.lacksID())) && linkOf(new(e.Fragment.Item())) != ""
			if fetched {
				e.Article.Due = now.Unix()
				e.Article.Failures = 0
			}
			if fetched && isNew[e.Key] {
				e.Article.WaitsUntil = now.Add(ArticleWait).Unix()
			} else if fetched {
				e.Article.Edited = now.Unix()
			}
			waiting[e.Key] = e.Article.WaitsUntil != 0
			if waiting[e.Key] && !e.State.Served() {
				e.Article = Article{}
				e.Added = 0 // it is news if it ever returns
			}
		}
	}
	isWaiting := func(key document.Sum) bool { return waiting[key] }
	d.New = slices.DeleteFunc(d.New, isWaiting)
	d.Updated = slices.DeleteFunc(d.Updated, isWaiting)
	d.Retracted = slices.DeleteFunc(d.Retracted, isWaiting)
}

func setOf(keys []document.Sum) map[document.Sum]bool {
	set := make(map[document.Sum]bool, len(keys))
	for _, key := range keys {
		set[key] = true
	}
	return set
}

// A revision changes entries' articles, and leaves the publisher's window as it is.
type revision struct {
	Draft
	stored *Stored
	steady time.Time
}

func (s *Stored) revise(h *History) (*revision, error) {
	window, body, err := s.published()
	r := &revision{stored: s, steady: h.db.Steady()}
	r.Window = window
	r.Body = body
	r.Ledger = s.head.Ledger
	r.Version = s.Feed.Edition.NextVersion(h.db.Now())
	r.Dirty = true
	return r, err
}

// put stores an entry's Article, which changes nothing for readers.
func (r *revision) put(e Entry) {
	sameEntry := func(other Entry) bool { return other.Serial == e.Serial }
	if at := slices.IndexFunc(r.Window, sameEntry); at >= 0 {
		r.Window[at] = e
	} else {
		r.Others = append(slices.DeleteFunc(r.Others, sameEntry), e)
	}
}

// serve stores an entry whose text has changed for readers, or whose wait has ended.
func (r *revision) serve(e Entry) {
	r.Change.Changed = true
	e.Touched = r.Version
	waited := e.Article.WaitsUntil != 0
	if waited {
		e.Article.WaitsUntil = 0
		r.New = append(r.New, e.Key)
	}
	if waited && e.State == diff.Left {
		e.Since = r.Version
	}
	if waited || e.State == diff.Listed {
		e.Changed = r.Version
	}
	r.put(e)
}

func (r *revision) update() (*Update, error) {
	u := r.stored.Prepare(&r.Draft, r.steady)
	return u, u.failure
}
