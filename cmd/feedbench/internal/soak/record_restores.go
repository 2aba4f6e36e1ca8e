package soak

import (
	"fmt"
	"slices"
	"time"

	"feedweir/cmd/feedbench/internal/world"
)

// now returns the current tick.
func (r *record) now() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.ticks
}

// restored is told while every node is down that the store goes back to a backup that began at a tick.
// What was acknowledged before that tick is still owed, and so is all that is posted from now on.
func (r *record) restored(tick int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.restores++
	for feed := range r.feeds {
		f := &r.feeds[feed]
		for entry := range f.postedAt {
			if at := f.acknowledged[entry]; at == 0 || at > tick {
				f.forgone[entry] = true
				delete(f.acknowledged, entry)
			}
		}
		f.newest = 0
		for entry := range f.acknowledged {
			f.raiseNewest(entry)
		}
		clear(f.owed)
		for _, s := range f.subscribers {
			if s.reached > tick { // it may have to be verified again, and then only hears of what comes after
				clear(s.got)
			}
		}
	}
}

// withoutLost leaves out the events that a restore has rightly taken from the log.
// Those are of entries that the backup lacked, or held for later.
func (r *record) withoutLost(events, log []world.Event) []world.Event {
	r.mu.Lock()
	defer r.mu.Unlock()
	logged := map[string]bool{}
	for _, event := range log {
		logged[event.ID] = true
	}
	return slices.DeleteFunc(slices.Clone(events), func(event world.Event) bool {
		ref, ours := r.entryOf(event)
		return r.restores > 0 && ours && !logged[event.ID] && (r.feeds[ref.Feed].forgone[ref.Entry] || r.feeds[ref.Feed].IsShort(ref.Entry))
	})
}

// excusePolls lifts the floor for a moment. After a restore or a leap of the clock, a node cannot know that a poll is early.
func (r *record) excusePolls() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.excusedUntil = time.Now().Add(2 * floor)
}

// unpolled names the feeds that have had no poll since some time.
func (r *record) unpolled(since time.Time) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	var feeds []int
	for feed, f := range r.feeds {
		if f.path != "" && (len(f.polledAt) == 0 || f.polledAt[0].Before(since)) {
			feeds = append(feeds, feed)
		}
	}
	if feeds != nil {
		return fmt.Errorf("the feeds %v are no longer polled", feeds)
	}
	return nil
}
