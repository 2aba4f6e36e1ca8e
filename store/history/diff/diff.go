// Package diff works out what a new document changes in a feed: which entries
// are new, edited, scrolled out or withdrawn. It touches no storage.
//
// A poll brings the publisher's window, which replaces ours. Anything less (a
// push, a document that is cut off or looks outdated) can only add to it. No rule
// here discards an entry: it only chooses its State, which can be changed again.
package diff

import (
	"slices"
	"time"

	"feedweir/store/document"
	"feedweir/store/feeds"
)

// lagAllowance is how far behind a publisher's cache or second server may be.
const lagAllowance = 24 * time.Hour

// Stored is what a document is compared with.
type Stored struct {
	Feed   feeds.Feed
	Body   document.Body
	Ledger Ledger
	// Others are entries outside the window: at least those that the document
	// names, those that are held, and those of Ledger.Displaced.
	Others    []Kept
	Retention time.Duration // the feed's
}

// relocated reports whether the copy came from another address than the feed now has.
func (s *Stored) relocated() bool {
	if s.Ledger.Address == 0 { // format version 1 did not note it
		return s.Feed.HasCopy() && (len(s.Feed.Named) > 0 || s.Feed.IsMerged())
	}
	return s.Ledger.Address != hash(s.Feed.URL)
}

// A Result is what is to be stored after a document was taken in.
type Result struct {
	Change  feeds.Change
	Version feeds.Version // with Body, if Change.Changed
	Body    document.Body
	Ledger  Ledger
	// Others are the entries outside the window that are new or have changed.
	Others []Kept
	// Purged has the indexes of the document's entries that the operator has purged.
	Purged []int
	// Dirty says that there is something to store.
	Dirty bool

	// The keys of the entries that are worth an event, and the new ones' times. New entries come oldest first.
	New, Updated, Retracted []document.Sum
	Posts                   []feeds.Post

	// Undecided says that the same bytes, polled again, would mean more than they do now.
	Undecided bool
	// Recheck asks that the next poll gets a whole document, to see if they are the same.
	Recheck bool
	// Awaited says that a pushed entry is held until a poll brings it whole.
	Awaited bool
}

// Polled compares a polled document with what is stored.
func Polled(old *Stored, doc *document.Document, now time.Time) *Result {
	if doc.Truncated && old.Feed.HasCopy() {
		return newComparison(old, doc, now, cutPoll).merge()
	}
	c := newComparison(old, doc, now, wholePoll)
	result := c.replace()
	if !result.Change.Doubted {
		return result
	}
	if result.Change.New == 0 && !slices.Contains(c.matcher.match, -1) {
		return &Result{Change: feeds.Change{Doubted: true}}
	}
	// An outdated server's entries are entries too. Its window is remembered, to be known when it comes again.
	result = newComparison(old, doc, now, outdatedPoll).merge()
	result.Change.Doubted = true
	result.Ledger.rememberState(pastState{stateOf(doc.Meta, c.matcher.fresh), c.Version})
	return result
}

// Pushed compares a pushed document with what is stored.
func Pushed(old *Stored, doc *document.Document, now time.Time) *Result {
	return newComparison(old, doc, now, push).merge()
}

// An origin is how a document came.
type origin int

const (
	wholePoll origin = iota
	cutPoll
	outdatedPoll
	push
)

// A comparison is the work on one document.
type comparison struct {
	Result
	old     *Stored
	doc     *document.Document
	now     time.Time
	matcher *matcher

	origin      origin
	relocated   bool // it came from another address than the last
	regenerated bool // it has our entries under new keys

	tombstones map[document.Sum]int64 // their dates, by the keys of the window's entries
	returned   map[document.Sum]bool  // entries that come into the window, but are no news
	headlines  []feeds.Headline
	// Whether any edit has a later, or an earlier, date than what it replaces.
	advanced, regressed bool
}

// A sourced is an entry of the next body, and where its bytes are: in the new document, or else in the old body.
type sourced struct {
	Entry
	fromDoc bool
	index   int
	// newID lets a renamed entry be served under the publisher's new id.
	newID bool
}

func newComparison(old *Stored, doc *document.Document, now time.Time, from origin) *comparison {
	c := &comparison{
		old: old, doc: doc, now: now, origin: from, relocated: old.relocated(),
		tombstones: map[document.Sum]int64{}, returned: map[document.Sum]bool{},
	}
	c.Version = old.Feed.Edition.NextVersion(now)
	c.Change = feeds.Change{First: !old.Feed.HasCopy(), Truncated: doc.Truncated}
	c.Ledger = old.Ledger
	fresh := make([]Entry, len(doc.Entries))
	for i := range fresh {
		fresh[i] = NewEntry(&doc.Entries[i], c.Version)
	}
	c.matcher = newMatcher(old.Ledger.Entries, old.Others, fresh)
	c.recognise()
	return c
}

// listed returns the document's entry i, and its index in the old body or -1.
// If it is one from outside the window, it has the key that it has there.
func (c *comparison) listed(i int) (entry Entry, at int) {
	entry = c.matcher.fresh[i]
	if was := c.other(i); was != nil {
		entry.knownAs(was.Key)
		return entry, -1
	}
	return entry, c.matcher.match[i]
}

// other returns the entry outside the window that the document's entry i is, or nil.
func (c *comparison) other(i int) *Kept {
	if at := c.matcher.match[i] - len(c.old.Ledger.Entries); at >= 0 {
		return &c.old.Others[at]
	}
	return nil
}

func (c *comparison) recent(v feeds.Version) bool { return c.now.Sub(v.Time()) < lagAllowance }

// keep stores an entry outside the window.
func (c *comparison) keep(entry Kept, state State) {
	entry.State = state
	entry.Since = c.Version
	c.Others = append(c.Others, entry)
	c.Dirty = true
}

// admit takes the document's entry i into the window.
func (c *comparison) admit(i int) sourced {
	entry, _ := c.listed(i)
	was := c.other(i)
	switch {
	case entry.Copy:
		c.returned[entry.Key] = true
	case was == nil && c.regenerated && c.predatesWindow(&entry):
		c.returned[entry.Key] = true // the regenerated feed only reaches further back
	case was == nil || was.neverServed():
		from := &c.doc.Entries[i]
		c.announce(feeds.Headline{Key: entry.Key, Title: from.Title, Link: from.Link, Post: feeds.Post{Dated: dateOf(from)}})
	default:
		c.returned[entry.Key] = true
		entry.Restored = was.Restored
		if was.State.Restorable() || c.editedWhileAway(was, &entry, i) {
			c.Updated = append(c.Updated, entry.Key)
		}
	}
	return sourced{Entry: entry, fromDoc: true, index: i, newID: was != nil && was.neverServed()}
}

func (c *comparison) editedWhileAway(was *Kept, entry *Entry, i int) bool {
	return len(was.Fragment.Bytes) > 0 && entry.Alias == (document.Sum{}) && was.Content != entry.Content &&
		!was.Fragment.SameItem(c.doc.Body.Entry(i))
}

func (c *comparison) announce(headline feeds.Headline) {
	c.Change.New++
	headline.Post.Seen = c.now
	headline.Pushed = c.origin == push
	c.headlines = append(c.headlines, headline)
}

// noteEdit counts an edit. One that programs would not see, such as that of a view counter, makes no event.
func (c *comparison) noteEdit(at, i int) {
	c.Change.Edited++
	if !c.old.Body.Entry(at).SameItem(c.doc.Body.Entry(i)) {
		c.Updated = append(c.Updated, c.old.Ledger.Entries[at].Key)
	}
}

func (c *comparison) predatesWindow(entry *Entry) bool {
	return entry.Date != 0 && !slices.ContainsFunc(c.old.Ledger.Entries, func(e Entry) bool { return e.Date <= entry.Date })
}

// fragment returns an entry's bytes. One that the publisher renamed keeps the id that readers know.
func (c *comparison) fragment(e sourced) document.Fragment {
	if !e.fromDoc {
		return c.old.Body.Entry(e.index)
	}
	fragment := c.doc.Body.Entry(e.index)
	was := c.other(e.index)
	switch {
	case !e.renamed():
		return fragment
	case was == nil:
		return fragment.WithIDOf(c.old.Body.Entry(c.matcher.match[e.index]))
	case len(was.Fragment.Bytes) == 0:
		return fragment
	default:
		return fragment.WithIDOf(was.Fragment)
	}
}

func (e *sourced) renamed() bool { return e.Alias != document.Sum{} && !e.newID }

func (c *comparison) splice(frame document.Body, entries []sourced) document.Body {
	fragments := make([]document.Fragment, len(entries))
	for i, e := range entries {
		fragments[i] = c.fragment(e)
	}
	return frame.Splice(fragments)
}

// publish makes a new version of a body and its entries.
func (c *comparison) publish(body document.Body, entries []sourced) {
	c.Body = body
	c.Change.Changed = true
	c.Dirty = true
	c.Ledger.Entries = entriesOf(entries)
	c.Ledger.NoteSharedLinks()
	c.spreadOverVersions()
	if len(c.headlines) > 1 && c.Ledger.OldestFirst() {
		slices.Reverse(c.headlines) // which decides between equal times
	}
	slices.SortStableFunc(c.headlines, func(a, b feeds.Headline) int { return feeds.PostTime(b.Post).Compare(feeds.PostTime(a.Post)) })
	for _, headline := range slices.Backward(c.headlines) {
		c.New = append(c.New, headline.Key)
		c.Posts = append(c.Posts, headline.Post)
	}
	hidden := map[document.Sum]bool{}
	for i := range c.Others {
		other := &c.Others[i]
		hidden[other.Key] = !other.State.Served()
		if other.Since != 0 {
			other.Since = c.Version
		}
	}
	c.Ledger.AddHeadlines(c.headlines, hidden)
}

// BytesPerVersion is about the most that the entries which changed with one version may weigh.
const BytesPerVersion = 256 << 10

// spreadOverVersions gives a large change several versions, the oldest entries
// first, as a catch-up can only pause between two versions.
func (c *comparison) spreadOverVersions() {
	if c.Change.First || len(c.Body.Bytes) <= BytesPerVersion {
		return
	}
	way := slices.Backward(c.Ledger.Entries)
	if c.Ledger.OldestFirst() {
		way = slices.All(c.Ledger.Entries)
	}
	first := c.Version
	size := 0
	for i, e := range way {
		if e.Changed != first {
			continue
		}
		own := sizeOf(c.Body, i)
		size += own
		if size > BytesPerVersion && size > own {
			c.Version++
			size = own
		}
		c.Ledger.Entries[i].Changed = c.Version
	}
}

func sizeOf(body document.Body, i int) int { return body.Spans[i].End - body.Spans[i].Start }

func entriesOf(list []sourced) []Entry {
	entries := make([]Entry, len(list))
	for i, e := range list {
		entries[i] = e.Entry
	}
	return entries
}

// oldWindow returns the entries of the old body, as they are.
func (c *comparison) oldWindow() []sourced {
	window := make([]sourced, len(c.old.Ledger.Entries))
	for i, e := range c.old.Ledger.Entries {
		window[i] = sourced{Entry: e, index: i}
	}
	return window
}
