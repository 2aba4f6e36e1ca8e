package views

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"slices"

	"feedweir/store/db"
	"feedweir/store/document"
	"feedweir/store/feeds"
	"feedweir/store/history"
)

// A room is how much a window may hold. It always takes one entry.
type room struct{ entries, bytes int }

const (
	// defaultBytes keeps a merged document cheap to build again for every new entry.
	defaultBytes = 2 << 20
	// limitedBytes leaves room for what entries gain, under the 15 MiB that Miniflux takes.
	limitedBytes = 14 << 20
	unbounded    = 1 << 30
)

func (v *View) room() room {
	switch {
	case !v.merges():
		return room{cmp.Or(v.Limit, unbounded), unbounded}
	case v.Limit > 0:
		return room{v.Limit, limitedBytes}
	default:
		return room{DefaultLimit, defaultBytes}
	}
}

// fill returns the entries that fit, by their right to a place.
func (r room) fill(candidates []*candidate) []*candidate {
	slices.SortFunc(candidates, byRight)
	for i, c := range candidates {
		r.bytes -= c.size()
		if i > 0 && (i == r.entries || r.bytes < 0) {
			return candidates[:i]
		}
	}
	return candidates
}

// A layout is a view's next window.
type layout struct {
	entries []*candidate
	frame   document.Body
	meta    document.Sum // what the frame says
	// filters is the view's only source, and size what its document then weighs.
	filters string
	size    int
}

// arrange chooses the window's entries, and their order.
func (b *build) arrange() (layout, error) {
	for i := range b.window {
		b.own(&b.window[i])
	}
	contenders := slices.DeleteFunc(b.inPlay(), func(c *candidate) bool { return !c.wanted() || (!c.offered && !c.wasListed()) })
	if b.view.merges() {
		entries := b.view.room().fill(contenders)
		slices.SortFunc(entries, newestFirst)
		return b.mergedLayout(entries), nil
	}
	var source *history.Stored
	if only := b.onlySource(); only != nil {
		source = b.Source(only.ID)
	}
	if source != nil {
		return b.filteredLayout(source, contenders)
	}
	if len(b.state.Members) > 0 && len(b.window) > 0 {
		return layout{}, history.ErrNoCopy // its feed is being fetched again
	}
	return b.mergedLayout(nil), nil
}

func (b *build) mergedLayout(entries []*candidate) layout {
	// Some readers pass a feed's own id on, so it is not the view's, which may be its address.
	frame := document.ViewFrame(cmp.Or(b.state.Format, document.Atom), b.view.Name, "urn:feedweir:"+feeds.Digest(b.view.ID), b.homePage(entries), b.now)
	name := sha256.Sum256([]byte(b.view.Name))
	return layout{entries: entries, frame: frame, meta: document.Sum(name[:])}
}

// homePage returns the site of the newest entry's source. RSS demands a link, and the view's own differs from key to key.
func (b *build) homePage(entries []*candidate) string {
	if len(entries) == 0 {
		return ""
	}
	if source := b.Source(entries[0].Reference.Source); source != nil {
		return history.SiteOf(&source.Feed)
	}
	return ""
}

// filteredLayout keeps the order of the source's own window, and nothing that has left it.
func (b *build) filteredLayout(source *history.Stored, contenders []*candidate) (layout, error) {
	listed, body, err := source.Current()
	if err != nil {
		return layout{}, sourceError(err)
	}
	places := make(map[document.Sum]int, len(listed))
	for i := range listed {
		places[keyIn(source.Feed.ID, listed[i].Key)] = i
	}
	contenders = slices.DeleteFunc(contenders, func(c *candidate) bool {
		_, isListed := places[c.Key]
		return !isListed
	})
	l := layout{entries: b.view.room().fill(contenders), frame: body.Splice(nil), meta: source.Ledger().Meta, filters: source.Feed.ID}
	slices.SortFunc(l.entries, func(x, y *candidate) int { return cmp.Compare(places[x.Key], places[y.Key]) })
	l.size = len(l.frame.Bytes)
	for _, c := range l.entries {
		l.size += len(listed[places[c.Key]].Fragment.Bytes) + len("\n")
	}
	return l, nil
}

// sourceError keeps a source's damage from being taken for the view's.
func sourceError(err error) error {
	if errors.Is(err, db.ErrDamaged) {
		return history.ErrNoCopy
	}
	return err
}

// worthAVersion reports whether readers would gain by a layout. That entries left
// a source is no reason, as an entry that is filtered out pushes them out too.
func (b *build) worthAVersion(l *layout) bool {
	if b.changed || l.meta != b.stored.Ledger().Meta || l.frame.Format != b.stored.Feed.Edition.Format {
		return true
	}
	for _, c := range b.candidates {
		gone, back := c.wasServed() && !c.wanted(), c.stored() && !c.wasServed() && c.offered && c.wanted()
		if gone || back || (c.news && c.wanted()) {
			return true
		}
	}
	return slices.ContainsFunc(l.entries, func(c *candidate) bool { return c.edited || !c.wasListed() })
}
