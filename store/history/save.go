package history

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"feedweir/store/db"
	"feedweir/store/document"
	"feedweir/store/feeds"
	"feedweir/store/history/diff"
)

const (
	// pageSize weighs what one new entry rewrites against the records that a cold read fetches.
	pageSize = 48 << 10
	// pagesPerUpdate keeps a huge change within one transaction, by making its pages larger.
	pagesPerUpdate = 96
	// archivePageEntries is when a page of the archive is closed.
	archivePageEntries = 100
)

// A Draft is a change to a feed's entries. An entry that is stored already must have its Serial.
type Draft struct {
	diff.Result
	// Window is the whole new window. The entries' bytes must be those in Result.Body.
	Window []Entry
	// Others are the entries outside it that are new or have changed.
	Others []Entry
	// Filters is set for a view of one feed. Result.Body is then only a frame, and Size what readers get.
	Filters string
	Size    int
	// HistoryChanged asks for a new version of the history alone, in a draft that makes none of the window.
	HistoryChanged bool
}

// Prepare works out the writes that store a draft. Steady is the time of db.DB.Steady.
// It must be the last use of s.
func (s *Stored) Prepare(d *Draft, steady time.Time) *Update { return s.prepare(d, steady, nil) }

// prepare is Prepare, and with a polled document also replaces the original.
func (s *Stored) prepare(d *Draft, steady time.Time, polled *incoming) *Update {
	u := s.newUpdate(d)
	old := map[Serial][]byte{}
	left := slices.Clone(d.Others)
	slices.SortStableFunc(left, func(a, b Entry) int { return cmp.Compare(a.Rank(), b.Rank()) })
	for i := range left {
		s.put(&left[i], u, steady, old)
	}
	way := slices.Backward(d.Window)
	if OldestFirst(d.Window) {
		way = slices.All(d.Window)
	}
	list := make([]Serial, len(d.Window))
	for i := range way {
		s.put(&d.Window[i], u, steady, old)
		list[i] = d.Window[i].Serial
	}
	s.head.Window = packSerials(list)
	if d.Change.Changed && (d.Ledger.Meta != s.head.Ledger.Meta || d.Body.Format != s.head.Frame.Format) {
		s.head.Reframed = d.Version
	}
	s.head.Ledger = d.Ledger
	if d.Change.Changed {
		s.head.Frame = cutOut(d.Body)
		s.head.Filters = d.Filters
		advance(u.edition, d)
		u.edition.Size += s.articleBytes(d.Window)
	}
	if polled != nil {
		s.original = polled.original(d.Window)
	} else {
		s.detach(old)
	}
	s.write(u, d.Dirty)
	return u
}

func (s *Stored) newUpdate(d *Draft) *Update {
	edition := s.Feed.Edition
	u := &Update{Result: d.Result, revision: edition.Revision, edition: &edition, historyChanged: d.HistoryChanged}
	edition.Revision++
	return u
}

func advance(e *feeds.Edition, d *Draft) {
	e.Version = d.Version
	e.First = cmp.Or(e.First, d.Version)
	e.Format = d.Body.Format
	e.Size = cmp.Or(d.Size, len(d.Body.Bytes))
	e.Entries = len(d.Window)
	if len(d.Posts) > 0 {
		last := d.Posts[len(d.Posts)-1]
		e.LastNew = feeds.Later(e.LastNew, feeds.PostTime(last))
		if d.Change.TurnedOver {
			e.TurnedOver = last.Seen
		}
	}
}

// put stores an entry in its page, if it has changed, and notes in old the bytes that it replaces.
func (s *Stored) put(e *Entry, u *Update, steady time.Time, old map[Serial][]byte) {
	if e.State == diff.Purged {
		e.Fragment = document.Fragment{}
		e.Article = Article{}
	}
	if e.State != diff.Listed {
		e.Memo = nil
	}
	place := s.at(e.Serial)
	stored := place != nil
	if stored && place.same(e) {
		if place.Memo != e.Memo {
			place.Memo = e.Memo
			s.dirty[s.head.pageOf(e.Serial)] = true
		}
		return
	}
	was := *cmp.Or(place, new(Entry))
	e.Stamp = was.Stamp
	if e.State == diff.Listed {
		e.Stamp = 0
	} else if !stored || was.State != e.State {
		e.Stamp = steady.Unix()
	}
	if u.Change.Changed {
		e.Touched = u.Version
	} else if left := e.State == diff.Left; left != (was.State == diff.Left) || (left && !was.sameBytes(e)) {
		u.historyChanged = true
	}
	u.purges = u.purges || e.State == diff.Purged
	if e.archived() && e.Since != was.Since {
		s.countIntoArchive(e, &u.edition.Archive)
	}
	if e.Reference.Source != "" {
		u.noteSource(e)
	}
	if !stored {
		s.append(e)
		return
	}
	if was.HasBytes() && !was.sameBytes(e) {
		old[e.Serial] = was.Fragment.Bytes
	}
	*place = *e
	s.dirty[s.head.pageOf(e.Serial)] = true
	s.addToIndex(e, &was)
}

// append gives a new entry its serial, and adds it to the last page unless that was full when it was stored.
func (s *Stored) append(e *Entry) {
	s.head.Next++
	e.Serial = s.head.Next
	last := len(s.head.Pages) - 1
	if last < 0 || s.head.Pages[last].Size >= pageSize {
		s.head.Pages = append(s.head.Pages, PageInfo{First: e.Serial})
		last++
		s.loaded[last] = nil
	}
	s.loaded[last] = append(s.page(last), *e)
	s.dirty[last] = true
	s.addToIndex(e, nil)
}

func (s *Stored) countIntoArchive(e *Entry, page *feeds.ArchiveInfo) {
	if e.Since > page.Last {
		format := cmp.Or(e.Fragment.Format, s.head.Frame.Format)
		if page.Last != 0 && (page.Entries >= archivePageEntries || page.Format != format) {
			s.head.Closed = append(s.head.Closed, page.Last)
			page.Entries = 0
		}
		page.Last = e.Since
		page.Format = format
	}
	page.Entries++
}

// write prepares all that has changed in memory.
func (s *Stored) write(u *Update, headChanged bool) {
	headChanged = headChanged || len(s.dirty) > 0 || s.legacy
	s.writeOriginal(u)
	if headChanged {
		s.writePages(u)
		s.writeIndex(u)
		s.sumUp(u)
		u.add(heads.Prepare(headKey(s.Feed.ID), s.head, time.Time{}))
	}
	if s.legacy {
		u.edition.Original.Apart = false
		u.writes = append(u.writes, legacyDeletions(s.Feed.ID)...)
	}
	u.failure = cmp.Or(s.err, u.failure)
}

// writePages splits each run of changed pages anew, so that pages neither grow nor dwindle for ever.
func (s *Stored) writePages(u *Update) {
	if len(s.dirty) > pagesPerUpdate {
		for at := range maps.Keys(s.loaded) {
			s.dirty[at] = true // which joins the runs
		}
	}
	total := 0
	for at := range s.dirty {
		total += sizeOfAll(s.loaded[at])
	}
	var infos []PageInfo
	var run []Entry
	endRun := func() {
		for _, entries := range splitPages(run, max(pageSize, total/pagesPerUpdate)) {
			infos = append(infos, summarise(entries))
			u.add(pages.Prepare(pageKey(s.Feed.ID, entries[0].Serial), entries, time.Time{}))
		}
		run = nil
	}
	for at, info := range s.head.Pages {
		if s.dirty[at] {
			run = append(run, s.loaded[at]...)
		} else {
			endRun()
			infos = append(infos, info)
		}
	}
	endRun()
	was := s.head.Pages
	s.head.Pages = infos
	for at := range s.dirty {
		if now := s.head.pageOf(was[at].First); now < 0 || infos[now].First != was[at].First {
			u.add(db.Deletion(pages.Name(), pageKey(s.Feed.ID, was[at].First)), nil)
		}
	}
}

func sizeOfAll(entries []Entry) (size int) {
	for i := range entries {
		size += entries[i].size()
	}
	return size
}

func splitPages(entries []Entry, limit int) (pages [][]Entry) {
	start, size := 0, 0
	for i := range entries {
		size += entries[i].size()
		if size >= limit || i == len(entries)-1 {
			pages = append(pages, entries[start:i+1])
			start = i + 1
			size = 0
		}
	}
	return pages
}

// sumUp tells the feed's record what its pages hold, so that few need to read them.
func (s *Stored) sumUp(u *Update) {
	archive := &u.edition.Archive
	archive.Oldest = 0
	archive.Hidden = 0
	var firstLeft feeds.Version
	var release, fetch int64
	for _, info := range s.head.Pages {
		u.edition.Newest = max(u.edition.Newest, info.Newest)
		archive.Last = max(archive.Last, info.LastLeft)
		archive.Oldest = leastSet(archive.Oldest, info.Stamp)
		archive.Hidden += info.Hidden
		firstLeft = leastSet(firstLeft, info.FirstLeft)
		release = leastSet(release, info.Release)
		fetch = leastSet(fetch, info.Fetch)
	}
	s.head.Closed = slices.DeleteFunc(s.head.Closed, func(page feeds.Version) bool { return firstLeft == 0 || page < firstLeft })
	if firstLeft == 0 {
		archive.Last = 0
		archive.Entries = 0
	}
	s.scheduleRelease(u, release)
	s.scheduleFetch(u, fetch)
}
