package soak

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"feedweir/cmd/feedbench/internal/synth"
	"feedweir/cmd/feedbench/internal/world"
)

// entryOf returns the entry that an event is about, if that is one of the record's.
func (r *record) entryOf(event world.Event) (synth.Ref, bool) {
	ref, err := synth.RefOf(event.Data.Entry.URL)
	return ref, err == nil && ref.Feed < len(r.feeds)
}

// announced takes in an event that anyone was given, which acknowledges its entry.
func (r *record) announced(event world.Event) {
	ref, ours := r.entryOf(event)
	switch {
	case strings.HasPrefix(event.Type, "entry.") && event.Data.Entry.URL == "":
		r.fault("an event names no entry: %+v", event)
	case !ours:
	case event.Type != "entry.new":
		r.fault("entry %v was neither edited nor withdrawn, yet has the event %s", ref, event.Type)
	case ref.Entry <= r.feeds[ref.Feed].Window:
		r.fault("entry %v of a first document was announced", ref)
	default:
		r.with(ref.Feed, func(f *feedRecord) { r.acknowledge(f, ref.Entry) })
	}
}

func (r *record) removing(hosts ...world.Host) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, host := range hosts {
		r.removed[host] = true
	}
}

// lasting leaves out the events of removed feeds, which only those who read in time were given.
func (r *record) lasting(log []world.Event) []world.Event {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(log), func(event world.Event) bool { return r.removed[event.Data.Feed.Host] })
}

// misordered finds the first repeat in a log, or the first entry that is out of order. One
// that was acknowledged before another was even posted must come first, whatever their
// feeds and nodes, unless it may have been held. A feed that is only polled has its entries in the order of their dates.
func (r *record) misordered(log []world.Event) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	type announcement struct{ feedID, entryID string }
	ids := map[string]bool{}
	announced := map[announcement]bool{}
	newest := map[int]int{}
	var lastPosted synth.Ref
	for _, event := range log {
		what := announcement{event.Data.Feed.ID, event.Data.Entry.ID}
		if ids[event.ID] || (event.Type == "entry.new" && announced[what]) {
			return fmt.Errorf("the log repeats %+v", event)
		}
		ids[event.ID] = true
		announced[what] = true
		ref, ours := r.entryOf(event)
		if !ours {
			continue
		}
		f, latestPost := &r.feeds[ref.Feed], r.feeds[lastPosted.Feed].postedAt[lastPosted.Entry]
		if f.acknowledged[ref.Entry] < latestPost && !f.forgone[ref.Entry] && !f.IsShort(ref.Entry) {
			return fmt.Errorf("the log has entry %v after %v, which was posted once that was acknowledged", ref, lastPosted)
		}
		if !hasHub(ref.Feed) && !f.Ranked && ref.Entry < newest[ref.Feed] {
			return fmt.Errorf("the log has entry %v after that feed's entry %d", ref, newest[ref.Feed])
		}
		newest[ref.Feed] = ref.Entry
		if f.postedAt[ref.Entry] > latestPost {
			lastPosted = ref
		}
	}
	return nil
}

// unannounced names the acknowledged entries, after each feed's first document, that a log lacks.
func (r *record) unannounced(log []world.Event) (err error) {
	logged := make([]entries, len(r.feeds))
	for feed := range logged {
		logged[feed] = entries{}
	}
	for _, event := range log {
		if ref, ours := r.entryOf(event); ours {
			logged[ref.Feed][ref.Entry] = true
		}
	}
	for feed := range logged {
		r.with(feed, func(f *feedRecord) { err = errors.Join(err, f.lacking("the log", logged[feed], f.Window)) })
	}
	return err
}
