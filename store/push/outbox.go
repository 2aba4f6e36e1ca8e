package push

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
	"feedweir/store/internal/engine"
)

// outbox lists the feeds that WebSub must look at again. Changes to one feed coalesce.
const outbox = db.Table[feedChange](engine.Outbox)

// TopicChanges says that a feed has a change for WebSub to act on.
const TopicChanges = db.Topic(engine.Outbox)

// changesPerTxn is small because a transaction may lock more than it gets to.
const changesPerTxn = 16

// A feedChange is written with the change itself, so a crash cannot part the two.
type feedChange struct {
	FeedID string `cbor:"feed"`
}

func noteChange(t *db.Tx, before, after *feeds.Feed) error {
	newTerms := before != nil && after != nil && after.Push.Subscribers > 0 && before.Terms() != after.Terms()
	if !newTerms && forWebSub(before) == forWebSub(after) {
		return nil
	}
	return putInOutbox(t, cmp.Or(after, before).ID)
}

func putInOutbox(t *db.Tx, feedID string) error {
	t.Signal(TopicChanges, feedID)
	return outbox.PutDue(t, feedID, feedChange{feedID}, t.Now)
}

// webSubPart is what a feed's subscription and deliveries depend on.
type webSubPart struct {
	version         feeds.Version
	active          bool
	url, self, hubs string
}

func forWebSub(f *feeds.Feed) webSubPart {
	if f == nil || f.Edition.Version == 0 {
		return webSubPart{}
	}
	return webSubPart{f.Edition.Version, f.Active(), f.URL, f.Edition.Self, strings.Join(f.Edition.Hubs, " ")}
}

// NextChangeDue returns when PassOnChanges will next have work, or zero for never.
func (s *State) NextChangeDue(ctx context.Context) (time.Time, error) {
	return outbox.NextDue(ctx, s.db)
}

// PassOnChanges turns some of the outbox into due work, and returns how many
// records it took. A subscription comes due if offer says something new about
// its feed, and a subscriber if it lacks the feed's version.
//
// It locks no feed. A change that lands meanwhile waits to write its record
// until this one is deleted, and so is not lost.
func (s *State) PassOnChanges(ctx context.Context, offer func(*feeds.Feed) Offer) (taken int, err error) {
	err = s.db.Update(ctx, func(t *db.Tx) error {
		records, err := t.LockDue(outbox.Name(), changesPerTxn)
		if err != nil {
			return err
		}
		taken = 0
		for _, record := range records {
			taken++
			feedID, from, _ := strings.Cut(record.Key, "/")
			feed, err := db.OrNil(catalog.Get(t, feedID))
			if err != nil {
				return err
			}
			if err := errors.Join(outbox.Delete(t, record.Key), reviewOffer(t, feedID, offer(feed))); err != nil {
				return err
			}
			if feed == nil || feed.Push.Subscribers > 0 {
				return fanOut(t, feedID, feed, from) // which uses up the transaction's writes
			}
		}
		return nil
	})
	return taken, err
}
