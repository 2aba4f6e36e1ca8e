package push

import (
	"time"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/internal/engine"
)

// retryOnNews is the longest that news waits for a failing subscriber's back-off.
const retryOnNews = 30 * time.Second

// fanOut makes a delivery due to one batch of a feed's subscribers. The rest go
// back into the outbox under the key of their first, not under the feed's own:
// a busy feed would start over again and again, and never reach its last.
func fanOut(t *db.Tx, feedID string, feed *feeds.Feed, from string) error {
	var keys []string
	span := engine.Range{Prefix: feedID + "/", From: feedID + "/" + from, Limit: batchSize + 1}
	for record, err := range t.Scan(subscribers.Name(), span) {
		if err != nil {
			return err
		}
		keys = append(keys, record.Key)
	}
	for i, key := range keys {
		if i == batchSize {
			return outbox.PutDue(t, key, feedChange{feedID}, t.Now)
		}
		record, err := db.OrNil(subscribers.Lock(t, key))
		if err == nil && record != nil {
			err = record.follow(t, key, feed)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// follow makes a subscriber owed its feed, or a denial if its address no longer gives that.
func (r *subscriberRecord) follow(t *db.Tx, key string, feed *feeds.Feed) error {
	given, err := gives(t, addressOf(r.Address, key), feed)
	if !given {
		feed = nil
	}
	if err != nil || !r.want(feed, t.Now) {
		return err
	}
	return saveSubscriber(t, key, r)
}

// want notes that a subscriber is to get a feed as it is, or with nil a denial, and reports whether that is news.
func (r *subscriberRecord) want(feed *feeds.Feed, now time.Time) bool {
	switch {
	case feed == nil:
		r.Orphaned = true
	case feed.Edition.Version > max(r.Wanted, r.Delivered):
		r.Wanted = feed.Edition.Version
	default:
		return false
	}
	switch {
	case r.Claim != 0: // the end of the delivery under way sees to it
	case r.Failures > 0:
		r.Next = feeds.Earlier(r.Next, now.Add(retryOnNews))
	default:
		r.Next = feeds.Earlier(r.Next, now)
	}
	return true
}
