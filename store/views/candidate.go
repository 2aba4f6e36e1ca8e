package views

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"strings"

	"feedweir/store/document"
	"feedweir/store/feeds"
	"feedweir/store/history"
	"feedweir/store/history/diff"
)

// A candidate is an entry that a build decides on: one that the view has had, or
// one of a source. Its Added ranks it for a place: when it came if it was news, and otherwise its date.
type candidate struct {
	history.Entry
	before history.Entry // as the view has stored it; zero if it has not
	source sourceFacts

	judged    bool   // it has been held to the definition
	matches   bool   // its source serves it, and the query keeps it
	droppedBy string // the term of the query, if not
	duplicate bool
	repeated  bool // its source has it from the feed that it was merged into, which is a source too

	offered bool // it may take a place in the window
	news    bool // readers must get it, even if it finds no place
	// announced says that programs hear of it if it gets a place, and updated that they hear of its edit.
	announced, updated bool
	edited             bool
}

// sourceFacts is what a build remembers of the source's entry, whose bytes it reads again if it needs them.
type sourceFacts struct {
	found  bool
	state  diff.State
	serial history.Serial
	added  feeds.Version
	rank   int64
	size   int
}

func (c *candidate) stored() bool { return c.before.Serial != 0 }

func (c *candidate) wasListed() bool { return c.stored() && c.before.State == diff.Listed }

func (c *candidate) wasServed() bool { return c.stored() && c.before.State.Served() }

// wanted reports whether the entry belongs to the view.
func (c *candidate) wanted() bool { return !c.judged || (c.matches && !c.duplicate) }

func (c *candidate) size() int { return cmp.Or(len(c.Fragment.Bytes), c.source.size) }

// keyIn returns the key in a view of a source's entry. It starts with a digest of the source's id.
func keyIn(sourceID string, key document.Sum) document.Sum {
	sum := sha256.Sum256([]byte(sourceID))
	copy(key[:tagSize], sum[:])
	return key
}

const tagSize = 6

func digest(parts ...string) uint64 {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return binary.BigEndian.Uint64(sum[:])
}

// own returns the candidate for an entry that the view has stored.
func (b *build) own(e *history.Entry) *candidate {
	c := b.candidates[e.Key]
	if c == nil {
		c = &candidate{Entry: *e, before: *e}
		b.candidates[e.Key] = c
	}
	return c
}

// known returns the candidate for a source's entry, or nil if the view has never had or met it.
func (b *build) known(source *history.Stored, theirs *history.Entry) *candidate {
	key := keyIn(source.Feed.ID, theirs.Key)
	if c := b.candidates[key]; c != nil {
		return c
	}
	if e, found := b.stored.ByKey(key); found {
		return b.own(&e)
	}
	return nil
}

// judge holds a source's entry to the view's query, and returns its candidate.
func (b *build) judge(source *history.Stored, theirs *history.Entry) *candidate {
	c := b.known(source, theirs)
	if c == nil {
		c = new(candidate)
		c.Key = keyIn(source.Feed.ID, theirs.Key)
		b.candidates[c.Key] = c
	}
	if c.source.found {
		return c
	}
	c.Reference.Source = source.Feed.ID
	c.source = sourceFacts{true, theirs.State, theirs.Serial, theirs.Added, theirs.Rank(), len(theirs.Fragment.Bytes)}
	c.Reference.Form = 0
	charset := source.Feed.Settings.Charset
	if theirs.State == diff.Listed {
		charset = new(source.Ledger()).Charset() // the setting reaches it with the next poll
	}
	if article := source.ArticleOf(theirs); article != "" || charset != "" {
		c.Reference.Form = digest(article, charset)
		c.source.size += len(article)
	}
	c.Content = theirs.Content
	c.Dates = theirs.Dates
	c.Date = theirs.Date
	c.Link = theirs.Link
	c.Title = theirs.Title
	if c.Added == 0 {
		c.Added = min(feeds.Version(c.source.rank), b.version-1) // no date in the future gets it ahead of the news
	}
	c.judged = true
	until := b.state.Members[source.Feed.ID].Until
	c.repeated = until != 0 && theirs.Added > until && !c.stored()
	if theirs.State.Served() && theirs.HasBytes() && !c.repeated {
		b.match(c, source.Bytes(theirs), slices.Contains(source.Ledger().SharedLinks, theirs.Link))
	}
	return c
}

func (b *build) match(c *candidate, fragment document.Fragment, sharesLink bool) {
	c.matches = true
	if b.query == nil && !b.view.Dedupe {
		return
	}
	item := fragment.Item()
	c.droppedBy = b.query.DroppedBy(&item)
	c.matches = c.droppedBy == ""
	if b.view.Dedupe {
		c.Reference.Story = storyOf(c.Reference.Source, &item, sharesLink)
	}
}

// rejudge holds an entry that the view has stored to the definition. It is judged on its source's
// copy, and on the view's own only if that is the last.
func (b *build) rejudge(e *history.Entry) *candidate {
	c := b.own(e)
	_, member := b.state.Members[e.Reference.Source]
	if c.judged {
		return c
	}
	if theirs, found := b.SourceEntry(e); found && member {
		return b.judge(b.Source(e.Reference.Source), &theirs)
	}
	c.judged = true
	c.source.rank = e.Rank()
	// An earlier release kept in the history what had scrolled out before its source left.
	orphan := e.Reference.Source == "" && e.State == diff.Left
	if (member || orphan) && e.HasBytes() && (e.State.Served() || e.State == diff.Excluded) {
		b.match(c, e.Fragment, e.Reference.Story.Shared)
	}
	return c
}

// newestFirst orders entries by their dates. A source's own order decides between equal ones.
func newestFirst(a, b *candidate) int {
	return cmp.Or(
		cmp.Compare(cmp.Or(b.Date, int64(b.Added)), cmp.Or(a.Date, int64(a.Added))),
		cmp.Compare(cmp.Or(b.Serial, ^history.Serial(0)), cmp.Or(a.Serial, ^history.Serial(0))),
		cmp.Compare(b.source.serial, a.source.serial), slices.Compare(a.Key[:], b.Key[:]),
	)
}

// byRight puts first the entries that have most right to a place. A backdated post is as new as any.
func byRight(a, b *candidate) int { return cmp.Or(cmp.Compare(b.Added, a.Added), newestFirst(a, b)) }
