package views

import (
	"maps"
	"slices"

	"feedweir/store/events/changelog"
	"feedweir/store/feeds"
	"feedweir/store/history"
	"feedweir/store/history/diff"
)

// scanStep is how many entries a search of the sources reads before it asks whether it has enough.
const scanStep = 2000

// copySpread is how much older than an entry its duplicate is looked for, in seconds.
const copySpread = 30 * 24 * 60 * 60

// follow takes in what the log tells of a source. It reads no other entries, and may be repeated.
func (b *build) follow(feed *feeds.Feed, todo *backlog) {
	log := todo.feeds[feed.ID]
	if todo.skipped {
		log = &logged{from: b.stored.Feed.Edition.Version + 1, through: feed.Edition.Version}
	}
	if log == nil || feed.Edition.Version < log.from || b.stored.Feed.Edition.Version == 0 {
		return
	}
	source := b.Source(feed.ID)
	if source == nil {
		return
	}
	for theirs := range source.Scan(func(p *history.PageInfo) bool { return p.Touched >= log.from }) {
		event := log.events[theirs.Key]
		// The snapshot may be ahead of what was read of the log. Such a change waits for its record.
		if theirs.Touched < log.from || (theirs.Touched > log.through && event == "") {
			continue
		}
		if todo.skipped && theirs.Added >= log.from {
			event = changelog.EntryNew
		}
		b.historyChanged = b.historyChanged || b.altersHistory(source, &theirs, event, log.from)
		if c := b.known(source, &theirs); c != nil && c.stored() {
			b.followKnown(b.judge(source, &theirs), &theirs, event, log.from)
		} else if theirs.Served() {
			b.followUnknown(source, &theirs, event, log.from)
		}
	}
}

// altersHistory reports whether a change to a source's entry may show in the view's history, even if the view never served it.
func (b *build) altersHistory(source *history.Stored, theirs *history.Entry, event changelog.EventType, from feeds.Version) bool {
	switch {
	case event == changelog.EntryNew || scrolledOut(theirs, from):
		return false
	case event == changelog.EntryUpdated || !theirs.HasBytes():
		return true // what the query made of it before is not known
	default:
		return b.query == nil || b.query.Keeps(new(source.Bytes(theirs).Item()))
	}
}

// scrolledOut reports whether an entry that was touched from a version on has only left its feed's window.
func scrolledOut(e *history.Entry, from feeds.Version) bool {
	return e.State == diff.Left && e.Changed < from && e.Article.HTML == ""
}

// followHistory takes in a change to a source's history alone, such as a new charset or a pushed edit. A merged window may hold entries of it.
func (b *build) followHistory(sourceID string) {
	b.historyChanged = true
	for i := range b.window {
		if b.window[i].Reference.Source != sourceID {
			continue
		}
		if theirs, found := b.SourceEntry(&b.window[i]); found {
			c := b.judge(b.Source(sourceID), &theirs)
			c.edited = c.before.Reference.Form != c.Reference.Form || (theirs.State == diff.Left && c.before.Content != c.Content)
		}
	}
}

// followKnown takes in a change to an entry that the view has had.
func (b *build) followKnown(c *candidate, theirs *history.Entry, event changelog.EventType, from feeds.Version) {
	was := &c.before
	edited := theirs.Changed >= from && (was.Content != theirs.Content || was.Dates != theirs.Dates)
	c.edited = c.edited || edited || was.Reference.Form != c.Reference.Form
	c.updated = event == changelog.EntryUpdated && (was.Content != theirs.Content || !c.wasServed())
	c.offered = !c.wasServed() || (theirs.State == diff.Listed && !b.view.merges())
}

func (b *build) followUnknown(source *history.Stored, theirs *history.Entry, event changelog.EventType, from feeds.Version) {
	listed := theirs.State == diff.Listed
	switch {
	case event == changelog.EntryNew:
		c := b.judge(source, theirs)
		c.Added = b.version
		c.offered = true
		c.news = true
	case event == changelog.EntryUpdated && listed && b.query != nil && theirs.Added >= b.state.QuerySince:
		// This very query dropped it. A feed may edit all its entries at once, which must not bring in what an earlier one did.
		c := b.judge(source, theirs)
		c.offered = true
		c.announced = true
	case listed && theirs.Added >= from && !b.view.merges():
		b.judge(source, theirs).offered = true // an old post that is back in the feed's document
	}
}

// rejudgeStored judges again the view's entries from sources that left, or after a change of its definition all of them.
func (b *build) rejudgeStored(left map[string]bool) {
	if !b.redefined && len(left) == 0 {
		return
	}
	var entries []history.Entry
	for e := range b.stored.Scan(func(*history.PageInfo) bool { return true }) {
		if e.State != diff.Purged && (b.redefined || left[e.Reference.Source]) {
			entries = append(entries, e)
		}
	}
	// By source, so that each of its pages is read once.
	slices.SortStableFunc(entries, func(x, y history.Entry) int { return slices.Compare(x.Key[:tagSize], y.Key[:tagSize]) })
	for i := range entries {
		c := b.rejudge(&entries[i])
		stillListed := c.source.found && c.source.state == diff.Listed
		c.offered = c.offered || (c.before.Added != 0 && (!c.wasServed() || stillListed))
	}
}

// offerListed offers the entries that sources list, the newest first, until the window could be filled with them.
func (b *build) offerListed(sources []feeds.Feed) {
	if len(sources) == 0 {
		return
	}
	b.offerExcluded(sources)
	s := newScan(b.Snapshot, sources, true)
	for found := 0; !s.done() && found < b.view.room().entries && (s.examined < b.horizon || !b.view.merges()); {
		s.next(scanStep, func(source *history.Stored, theirs *history.Entry) {
			c := b.judge(source, theirs)
			c.offered = true
			if c.matches {
				found++
			}
		})
	}
}

// offerExcluded offers what the view has had from sources that are back in its folders.
func (b *build) offerExcluded(sources []feeds.Feed) {
	back := map[string]bool{}
	for _, feed := range sources {
		back[feed.ID] = true
	}
	for e := range b.stored.Scan(func(p *history.PageInfo) bool { return p.Hidden > 0 }) {
		if e.State == diff.Excluded && back[e.Reference.Source] {
			b.rejudge(&e).offered = true
		}
	}
}

// inPlay returns the candidates that are in the view or may come into it.
func (b *build) inPlay() []*candidate {
	return slices.DeleteFunc(slices.Collect(maps.Values(b.candidates)), func(c *candidate) bool { return !c.offered && !c.wasServed() })
}

// offerSubstitutes lets the next copy of a story take the place of one that goes.
func (b *build) offerSubstitutes() error {
	lost := stories{}
	oldest := int64(topRank)
	for _, c := range b.candidates {
		if b.view.Dedupe && c.wasListed() && !c.wanted() && !c.duplicate {
			lost.add(c.before.Reference.Story)
			oldest = min(oldest, c.before.Rank())
		}
	}
	if len(lost) == 0 {
		return nil
	}
	sources, err := b.members()
	s := newScan(b.Snapshot, sources, false)
	for !s.done() && s.top > oldest-copySpread && s.examined < b.horizon {
		s.next(scanStep, func(source *history.Stored, theirs *history.Entry) {
			c := b.judge(source, theirs)
			c.offered = c.offered || (!c.wasServed() && lost.has(c.Reference.Story))
		})
	}
	b.dropDuplicates(b.inPlay())
	return err
}
