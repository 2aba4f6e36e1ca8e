package store

import (
	"context"
	"errors"
	"iter"
	"slices"
	"strings"
	"time"

	"feedweir/store/internal/engine"
)

const (
	feeds = table[Feed](engine.Feeds)
	// changes is an outbox: it lists the feeds that WebSub must look at again.
	changes = table[feedChange](engine.Changes)
)

// feedsPerTxn keeps a transaction that changes many feeds under engine.MaxWrites.
const feedsPerTxn = 24

// A feedChange is written with the change itself, so a crash cannot part the
// two. Changes to one feed coalesce.
type feedChange struct {
	FeedID string `cbor:"feed"`
}

// Feed returns the feed with an id.
func (s *Store) Feed(ctx context.Context, id string) (Feed, error) { return feeds.fetch(ctx, s, id) }

// Feeds visits every feed in the order of their ids. The loop's body may use the store.
func (s *Store) Feeds(ctx context.Context) iter.Seq2[Feed, error] { return feeds.walk(ctx, s, "") }

// UpdateFeed changes a feed and its journal together. The change may run more
// than once. It fails with ErrDuplicate if it would give two feeds one address.
func (s *Store) UpdateFeed(ctx context.Context, id string, change func(*Feed, *Journal) error) (Feed, error) {
	var updated Feed
	err := s.update(ctx, func(t *txn) (err error) {
		updated, err = t.changeFeed(id, func(feed *Feed) error {
			return t.changeJournal(id, func(journal *Journal) error { return change(feed, journal) })
		})
		return err
	})
	return updated, err
}

// UpdateFeeds is UpdateFeed for every feed that pick wants, several to a commit.
func (s *Store) UpdateFeeds(ctx context.Context, pick func(*Feed) bool, change func(*Feed, *Journal)) error {
	var ids []string
	for feed, err := range s.Feeds(ctx) {
		if err != nil {
			return err
		}
		if pick(&feed) {
			ids = append(ids, feed.ID)
		}
	}
	for batch := range slices.Chunk(ids, feedsPerTxn) {
		err := s.update(ctx, func(t *txn) error {
			for _, id := range batch {
				_, err := orZero(t.changeFeed(id, func(feed *Feed) error {
					return t.changeJournal(id, func(journal *Journal) error {
						change(feed, journal)
						return nil
					})
				}))
				if err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Nudge asks for one poll soon, but no sooner than gap after the last that a nudge caused.
func (s *Store) Nudge(ctx context.Context, id string, gap time.Duration) error {
	return s.update(ctx, func(t *txn) error {
		_, err := t.changeFeed(id, func(feed *Feed) error {
			feed.nudge(t.now, gap)
			return nil
		})
		return err
	})
}

func (f *Feed) nudge(now time.Time, gap time.Duration) {
	if f.Settings.MinInterval > 0 {
		gap = f.Settings.MinInterval
	}
	f.Poll.Nudge = earlier(f.Poll.Nudge, later(now, f.Poll.Nudged.Add(gap)))
}

// Remove deletes a feed with its history.
func (s *Store) Remove(ctx context.Context, id string) error {
	return s.removeIf(ctx, id, func(*Feed) bool { return true })
}

func (s *Store) removeIf(ctx context.Context, id string, doomed func(*Feed) bool) error {
	ctx = engine.Reclaiming(ctx)
	err := s.update(ctx, func(t *txn) error {
		feed, err := t.lockFeed(id)
		if err != nil {
			return err
		}
		if !doomed(&feed) {
			return ErrNotFound
		}
		return errors.Join(t.reindex(&feed, nil), feeds.delete(t, id), journals.delete(t, id),
			bodies.delete(t, id), originals.delete(t, id), ledgers.delete(t, id))
	})
	if err != nil {
		return err
	}
	// What a crash leaves of the archive is out of reach, and ends with its retention.
	return s.dropArchive(ctx, id)
}

// lockFeed locks a feed's host and then the feed.
func (t *txn) lockFeed(id string) (Feed, error) {
	feed, err := feeds.get(t, id)
	if err != nil {
		return Feed{}, err
	}
	if _, err := t.host(feed.Host()); err != nil {
		return Feed{}, err
	}
	return feeds.lock(t, id)
}

// lockHostsOf comes first in a transaction that changes several feeds. It locks
// their hosts in the order of their names, or two such would deadlock.
func (t *txn) lockHostsOf(ids []string) error {
	var names []string
	for _, id := range ids {
		if feed, err := feeds.get(t, id); err == nil {
			names = append(names, feed.Host())
		} else if !errors.Is(err, ErrNotFound) {
			return err
		}
	}
	slices.Sort(names)
	for _, name := range names {
		if _, err := t.host(name); err != nil {
			return err
		}
	}
	return nil
}

// changeFeed is how every feed is written, so that all that derives from it keeps in step.
func (t *txn) changeFeed(id string, change func(*Feed) error) (Feed, error) {
	before, err := t.lockFeed(id)
	if err != nil {
		return Feed{}, err
	}
	after := before
	after.Settings.Request.Headers = slices.Clone(before.Settings.Request.Headers)
	if err := change(&after); err != nil {
		return Feed{}, err
	}
	after.Settings.Request.Retired = ""
	if before.Settings.Request.Private() && !after.Settings.Request.Private() && after.Edition.Version > 0 {
		after.Settings.Request.Retired = after.ID
	}
	return after, t.saveFeed(&before, &after)
}

func (t *txn) changeJournal(id string, change func(*Journal) error) error {
	journal, err := readJournal(t, id)
	if err != nil {
		return err
	}
	if err := change(&journal); err != nil {
		return err
	}
	return journals.put(t, id, journal)
}

// saveFeed writes a locked feed. Before is nil for a new one.
func (t *txn) saveFeed(before, after *Feed) error {
	if err := t.reindex(before, after); err != nil {
		return err
	}
	return feeds.put(t, after.ID, *after)
}

// reindex updates all that derives from a feed. Nil stands for no feed.
func (t *txn) reindex(before, after *Feed) error {
	feed := after
	if feed == nil {
		feed = before
	}
	for _, step := range []func(before, after *Feed) error{t.readdress, t.requeue, t.recount} {
		if err := step(before, after); err != nil {
			return err
		}
	}
	if before.forReaders() != after.forReaders() {
		t.announce(TopicFeed, feed.ID)
	}
	if before.forWebSub() == after.forWebSub() {
		return nil
	}
	t.announce(TopicChanges, feed.ID)
	return changes.putDue(t, feed.ID, feedChange{feed.ID}, t.now)
}

// readersView is the part of a feed that the answers to its readers depend on.
type readersView struct {
	version, archive      Version
	hasCopy, failed, idle bool
	credentials           string
}

func (f *Feed) forReaders() readersView {
	if f == nil {
		return readersView{version: -1}
	}
	return readersView{
		f.Edition.Version, f.Edition.Archive.Last,
		f.HasCopy(), !f.HasCopy() && f.Poll.Failure != nil, f.Poll.Idle,
		f.Settings.Request.Identity(),
	}
}

// webSubView is the part of a feed that subscriptions and deliveries depend on.
type webSubView struct {
	version         Version
	active          bool
	url, self, hubs string
}

func (f *Feed) forWebSub() webSubView {
	if f == nil || f.Edition.Version == 0 {
		return webSubView{}
	}
	return webSubView{
		f.Edition.Version, f.Active(),
		f.URL, f.Edition.Self, strings.Join(f.Edition.Hubs, " "),
	}
}
