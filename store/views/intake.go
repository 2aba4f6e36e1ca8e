package views

import (
	"bytes"
	"cmp"
	"errors"
	"maps"
	"slices"

	"feedweir/store/db"
	"feedweir/store/document"
	"feedweir/store/feeds"
	"feedweir/store/history"
	"feedweir/store/history/diff"
)

// A source is a feed's stored document, while a view reads it.
type source struct {
	diff.Stored
	tag    tag
	origin document.Origin
	links  map[uint64]int // how many of its current entries have each
}

func readSource(r db.Reader, feed *feeds.Feed) (*source, error) {
	stored, err := history.ReadStored(r, *feed)
	if errors.Is(err, db.ErrDamaged) || (err == nil && !feed.HasCopy()) {
		return nil, nil // its next document will be logged
	}
	s := &source{stored, tagOf(feed.ID), originOf(feed), map[uint64]int{}}
	for i := range stored.Ledger.Entries {
		s.links[stored.Ledger.Entries[i].Link]++
	}
	return s, err
}

// newestFirst returns the indexes of its entries, by the feed's own order.
func (s *source) newestFirst() []int {
	indexes := make([]int, len(s.Ledger.Entries))
	for i := range indexes {
		indexes[i] = i
	}
	if s.Ledger.OldestFirst() {
		slices.Reverse(indexes)
	}
	return indexes
}

// piece returns one of its current entries, without reading it.
func (s *source) piece(i int) *piece {
	line := &s.Ledger.Entries[i]
	p := &piece{origin: s.origin, sharesLink: s.links[line.Link] > 1}
	p.Key, p.Content, p.Date, p.Added, p.Changed = s.tag.key(line.Key), line.Content, line.Date, line.Added, line.Changed
	return p
}

// read gives a piece its bytes, as a copy that does not keep the whole document in memory.
func (p *piece) read(f document.Fragment) {
	f.Bytes = bytes.Clone(f.Bytes)
	p.fragment, p.item = f, f.Item()
	if dated := cmp.Or(p.item.Published, p.item.Modified); p.Date == 0 && dated.Unix() > 0 {
		p.Date = dated.Unix()
	}
}

// An intake is the work on one source.
type intake struct {
	*build
	*source
	log     *logged
	seen    feeds.Version
	dropped map[uint64]bool
}

// follow takes in what a source has changed since the view last looked. It reads no other entries.
func (b *build) follow(feed *feeds.Feed, log *logged) error {
	was, known := b.state.Sources[feed.ID]
	if b.private = b.private || feed.Settings.Request.Private(); !known {
		b.state.Sources[feed.ID], b.dirty = progress{}, true
	}
	current := was.Seen >= feed.Edition.Version
	if current && b.view.merges() {
		return nil
	}
	s, err := readSource(b.reader, feed)
	if !b.view.merges() {
		b.only = s
	}
	if s == nil || err != nil || current {
		return err
	}
	in := intake{b, s, log, was.Seen, make(map[uint64]bool, len(was.Dropped))}
	for _, owner := range was.Dropped {
		in.dropped[owner] = true
	}
	now := progress{Seen: feed.Edition.Version}
	for _, i := range s.newestFirst() {
		p := s.piece(i)
		if in.consider(p, func() document.Fragment { return s.Body.Entry(i) }); in.dropped[ownerOf(p.Key)] {
			now.Dropped = append(now.Dropped, ownerOf(p.Key))
		}
	}
	in.retract()
	b.state.Sources[feed.ID], b.dirty = now, true
	return in.considerDeparted()
}

// considerDeparted takes what came and went unseen. A new view of one feed also takes its latest history.
func (in *intake) considerDeparted() error {
	if in.seen == 0 && (in.view.merges() || in.old.Feed.Edition.Version != 0) {
		return nil
	}
	count := 0
	for entry, err := range history.LeftAfter(in.reader, &in.Stored, in.seen) {
		if count++; err != nil || (in.seen == 0 && count > seededEntries) {
			return err
		}
		p := &piece{origin: in.origin}
		p.Key, p.Added, p.Changed = in.tag.key(entry.Key), entry.Changed, entry.Changed
		in.consider(p, func() document.Fragment { return entry.Fragment })
	}
	return nil
}

// consider decides on one entry, and asks for its bytes only if they may matter.
func (in *intake) consider(p *piece, fragment func() document.Fragment) {
	owner, shown := ownerOf(p.Key), in.window[p.Key]
	came := p.Added > in.seen
	switch {
	case p.Changed <= in.seen:
		return
	case shown != nil:
		if p.read(fragment()); in.query.Keeps(&p.item) {
			in.edit(shown, p)
		} else {
			in.withdraw(shown)
			in.dropped[owner] = true
		}
		return
	case !came && !in.dropped[owner]:
		return // an edit does not bring in what is too old for the view, or came under another query
	}
	// The log knows an old post that only looks new, such as one under a new id.
	oldPost := came && in.log != nil && p.Added <= in.log.through && !in.log.news[p.Key]
	if p.news = in.seen != 0 && !oldPost && !in.departed[p.Key]; p.news {
		p.Added = in.version
	} else if p.rankByDate(in.version - 1); !in.others.wants(p) {
		return
	}
	p.read(fragment())
	switch in.dropped[owner] = !in.query.Keeps(&p.item); {
	case in.dropped[owner]:
	case p.news:
		in.news = append(in.news, p)
	case in.seen == 0 || !in.view.merges() || in.retracted[p.Key]:
		p.rankByDate(in.version - 1) // an archived entry's date is known only now
		in.others.add(p)
	}
}

func (in *intake) edit(shown, edited *piece) {
	if in.view.merges() {
		edited.fragment = in.merged(edited).WithIDOf(shown.fragment)
	}
	if bytes.Equal(edited.fragment.Bytes, shown.fragment.Bytes) || (in.seen == 0 && edited.Content == shown.Content) {
		return
	}
	if edited.Content != shown.Content {
		in.next.Updated = append(in.next.Updated, shown.Key)
	}
	edited.Added, edited.Changed = shown.Added, in.version
	in.window[shown.Key], in.changed = edited, true
}

// retract passes on what the source has taken back.
func (in *intake) retract() {
	for _, r := range in.Ledger.Retracted {
		key := in.tag.key(r.Key)
		shown := in.window[key]
		if r.Version <= in.seen || in.seen == 0 || in.retracted[key] || in.dropped[ownerOf(key)] {
			continue
		}
		if shown != nil || in.departed[key] {
			in.next.Retracted, in.changed = append(in.next.Retracted, key), true
		}
		if shown != nil {
			in.withdraw(shown)
		}
		// It may also lie deeper in the view's archive than its ledger remembers.
		in.retracted[key], in.next.LedgerChanged = true, true
		in.next.Ledger.Retract(key, in.version)
	}
}

// withdraw takes an entry out of the view. Unlike one that scrolls out, it is not for readers who were away.
func (b *build) withdraw(p *piece) {
	delete(b.window, p.Key)
	b.next.Withdrawn, b.changed = append(b.next.Withdrawn, p.archived()), true
}

func (b *build) withdrawAll(unwanted func(*piece) bool) {
	for _, p := range b.window {
		if unwanted(p) {
			b.withdraw(p)
		}
	}
}

func (b *build) leave(sourceID string) {
	if _, follows := b.state.Sources[sourceID]; follows {
		delete(b.state.Sources, sourceID)
		b.dirty = true
		gone := tagOf(sourceID)
		b.withdrawAll(func(p *piece) bool { return tagIn(p.Key) == gone })
	}
}

// sift holds the view's current entries to a new query, or to deduplication that was just turned on.
func (b *build) sift() {
	pieces := slices.SortedFunc(maps.Values(b.window), byRank)
	for _, p := range slices.Backward(pieces) {
		if p.item = p.fragment.Item(); !b.query.Keeps(&p.item) || (b.view.Dedupe && !b.state.Dedupe && b.claims.duplicate(p)) {
			b.withdraw(p)
		}
	}
	if b.state.Query != b.view.Query {
		// A feed may edit all of its entries at once, which would bring in all that the last query dropped.
		for id, was := range b.state.Sources {
			b.state.Sources[id] = progress{Seen: was.Seen}
		}
	}
	b.state.Query, b.state.Dedupe, b.dirty = b.view.Query, b.view.Dedupe, true
}
