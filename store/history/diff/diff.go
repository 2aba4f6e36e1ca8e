// Package diff works out what a new document changes in a feed: which entries
// are new, edited, scrolled out or taken back. It touches no storage.
//
// A poll brings the publisher's window, which replaces ours. Anything less (a
// push, a document that is cut off or looks outdated) can only add to it. When
// in doubt an entry is kept: to lose one is worse than to show one too many.
package diff

import (
	"slices"
	"time"

	"feedweir/store/document"
	"feedweir/store/feeds"
)

// lagAllowance is how far behind a publisher's cache or second server may be.
const lagAllowance = 24 * time.Hour

// Stored is all that the store holds of a feed's current document.
type Stored struct {
	Feed   feeds.Feed
	Body   document.Body
	Ledger Ledger
	// Archived finds an entry that left the body, or returns the zero Fragment.
	Archived func(key document.Sum) document.Fragment
}

// relocated reports whether the copy came from another address than the feed now has.
func (s *Stored) relocated() bool {
	if s.Ledger.Address == 0 { // format version 1 did not note it
		return s.Feed.HasCopy() && (len(s.Feed.Named) > 0 || s.Feed.IsMerged())
	}
	return s.Ledger.Address != hash(s.Feed.URL)
}

// An Archived is an entry that left a feed's body.
type Archived struct {
	Key      document.Sum      `cbor:"1,keyasint"`
	Changed  feeds.Version     `cbor:"2,keyasint"`
	Fragment document.Fragment `cbor:"3,keyasint"`
}

// A Result is a feed's records after a document was taken in.
type Result struct {
	Change        feeds.Change
	Version       feeds.Version // with Body, if Change.Changed
	Body          document.Body
	Ledger        Ledger
	LedgerChanged bool
	// The entries that left the body: by scrolling out, and by being taken back.
	Departed, Withdrawn []Archived

	// The keys of the entries that are worth an event, and the new ones' times. New entries come oldest first.
	New, Updated, Retracted []document.Sum
	Posts                   []feeds.Post

	// Undecided says that the same bytes, polled again, would mean more than they do now.
	// Recheck asks that the next poll gets a whole document, to see if they are the same.
	Undecided, Recheck bool
	// Awaited says that a push told of an entry that only a poll can give whole.
	Awaited bool
}

// Polled compares a polled document with what is stored.
func Polled(old *Stored, doc *document.Document, now time.Time) *Result {
	if doc.Truncated && old.Feed.HasCopy() {
		return newComparison(old, doc, now, cutPoll).merge()
	}
	c := newComparison(old, doc, now, wholePoll)
	switch result := c.replace(); {
	case !result.Change.Doubted:
		return result
	case result.Change.New == 0:
		return &Result{Change: feeds.Change{Doubted: true}}
	}
	// An outdated server's entries are entries too. Its window is remembered, to be known when it comes again.
	result := newComparison(old, doc, now, outdatedPoll).merge()
	result.Change.Doubted = true
	result.Ledger.Past = append(slices.Clip(old.Ledger.Past), pastState{stateOf(doc.Meta, c.matcher.fresh), c.Version})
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

	retracted map[document.Sum]retraction
	returned  map[document.Sum]bool // entries that had departed or been retracted
	headlines []feeds.Headline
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
		old: old, doc: doc, now: now, origin: from,
		relocated: old.relocated(),
		retracted: make(map[document.Sum]retraction, len(old.Ledger.Retracted)),
		returned:  map[document.Sum]bool{},
	}
	c.Version = max(old.Feed.Edition.Version+1, feeds.Version(now.Unix()))
	c.Change = feeds.Change{First: !old.Feed.HasCopy(), Truncated: doc.Truncated}
	c.Ledger = old.Ledger
	c.Ledger.Departed, c.Ledger.Retracted = slices.Clone(old.Ledger.Departed), slices.Clone(old.Ledger.Retracted)
	for _, r := range old.Ledger.Retracted {
		c.retracted[r.Key] = r
	}
	fresh := make([]Entry, len(doc.Entries))
	for i := range fresh {
		fresh[i] = newEntry(&doc.Entries[i], c.Version)
	}
	c.matcher = newMatcher(&old.Ledger, fresh)
	c.recognise()
	return c
}

// listed returns the document's entry i, and its index in the old body or -1.
// If it is one that departed, it has the key that it had then.
func (c *comparison) listed(i int) (entry Entry, at int) {
	entry, at = c.matcher.fresh[i], c.matcher.match[i]
	if at >= len(c.old.Ledger.Entries) {
		entry.knownAs(c.matcher.known[at].Key)
		at = -1
	}
	return entry, at
}

func (c *comparison) recent(v feeds.Version) bool { return c.now.Sub(v.Time()) < lagAllowance }

// admit takes the document's entry i, which the old body lacks.
func (c *comparison) admit(i int) sourced {
	entry, _ := c.listed(i)
	_, retracted := c.retracted[entry.Key]
	switch at := c.matcher.match[i]; {
	case retracted, at >= 0 && entry.Alias == document.Sum{} && c.matcher.known[at].Content != entry.Content:
		c.Updated = append(c.Updated, entry.Key)
		fallthrough
	case at >= 0:
		c.returned[entry.Key] = true
	case c.regenerated && c.predatesWindow(&entry):
		c.returned[entry.Key] = true // the regenerated feed only reaches further back
	default:
		c.Change.New++
		from := &c.doc.Entries[i]
		post := feeds.Post{Dated: dateOf(from), Seen: c.now}
		c.headlines = append(c.headlines, feeds.Headline{Key: entry.Key, Title: from.Title, Link: from.Link, Post: post, Pushed: c.origin == push})
	}
	return sourced{Entry: entry, fromDoc: true, index: i}
}

func (c *comparison) predatesWindow(entry *Entry) bool {
	return entry.Date != 0 && !slices.ContainsFunc(c.old.Ledger.Entries, func(e Entry) bool { return e.Date <= entry.Date })
}

// fragment returns an entry's bytes. One that the publisher renamed keeps the id that readers know.
func (c *comparison) fragment(e sourced) document.Fragment {
	if !e.fromDoc {
		return c.old.Body.Entry(e.index)
	}
	fragment, at := c.doc.Body.Entry(e.index), c.matcher.match[e.index]
	switch {
	case !e.renamed():
		return fragment
	case at < c.old.Body.Len():
		return fragment.WithIDOf(c.old.Body.Entry(at))
	default:
		return fragment.WithIDOf(c.old.Archived(e.Key))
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
	c.Body, c.Change.Changed, c.LedgerChanged = body, true, true
	c.Ledger.Entries = linesOf(entries)
	c.Ledger.Departed = slices.DeleteFunc(c.Ledger.Departed, func(d departure) bool { return c.returned[d.Key] })
	c.Ledger.Retracted = slices.DeleteFunc(c.Ledger.Retracted, func(r retraction) bool { return c.returned[r.Key] })
	c.spreadOverVersions()

	if len(c.headlines) > 1 && c.Ledger.OldestFirst() {
		slices.Reverse(c.headlines) // which decides between equal times
	}
	slices.SortStableFunc(c.headlines, func(a, b feeds.Headline) int { return feeds.PostTime(b.Post).Compare(feeds.PostTime(a.Post)) })
	for _, headline := range slices.Backward(c.headlines) {
		c.New, c.Posts = append(c.New, headline.Key), append(c.Posts, headline.Post)
	}
	c.Ledger.Headlines = slices.DeleteFunc(slices.Concat(c.headlines, c.Ledger.Headlines), func(h feeds.Headline) bool {
		_, retracted := c.retracted[h.Key]
		return retracted && !c.returned[h.Key]
	})
	c.Ledger.trim()
}

// bytesPerVersion is about the most that the entries which changed with one version may weigh.
const bytesPerVersion = 256 << 10

// spreadOverVersions gives a large change several versions, the oldest entries
// first, as a catch-up can only pause between two versions.
func (c *comparison) spreadOverVersions() {
	if c.Change.First || len(c.Body.Bytes) <= bytesPerVersion {
		return
	}
	way := slices.Backward(c.Ledger.Entries)
	if c.Ledger.OldestFirst() {
		way = slices.All(c.Ledger.Entries)
	}
	first, size := c.Version, 0
	for i, e := range way {
		if e.Changed != first {
			continue
		}
		own := sizeOf(c.Body, i)
		if size += own; size > bytesPerVersion && size > own {
			c.Version, size = c.Version+1, own
		}
		c.Ledger.Entries[i].Changed = c.Version
	}
}

func linesOf(entries []sourced) []Entry {
	lines := make([]Entry, len(entries))
	for i, e := range entries {
		lines[i] = e.Entry
	}
	return lines
}
