package catalog

import (
	"context"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/internal/engine"
)

// FindLike returns the first wanted feed or view whose id begins as a name does; see feeds.NewIDLike.
func FindLike(r db.Reader, name string, wanted func(*feeds.Feed) bool) (feeds.Feed, error) {
	start := feeds.LogID(name)
	if start == name {
		return feeds.Feed{}, db.ErrNotFound // too short to be one, and it would match many
	}
	for row, err := range feedTable.Scan(r, engine.Range{Prefix: start}) {
		if err != nil || wanted(&row.Value) {
			return row.Value, err
		}
	}
	return feeds.Feed{}, db.ErrNotFound
}

// Named returns the feed or view that an id or an operator's address names. It is for the operator's own input.
func Named(r db.Reader, name string) (feeds.Feed, error) {
	return FindLike(r, name, func(feed *feeds.Feed) bool { return feed.ID == name || feed.OperatorAddress() == name })
}

// Named is Named in a snapshot of its own.
func (c *Catalog) Named(ctx context.Context, name string) (feeds.Feed, error) {
	return db.View(ctx, c.db, func(r db.Reader) (feeds.Feed, error) { return Named(r, name) })
}

// ReplaceAddress gives a feed or a view, and the feeds merged into it, a new
// operator's address. The old one ends. Ids and keys' addresses stay.
func (c *Catalog) ReplaceAddress(ctx context.Context, id string) (feeds.Feed, error) {
	// A full disk must not keep a leaked address open.
	return db.Commit(engine.Reclaiming(ctx), c.db, func(t *db.Tx) (feeds.Feed, error) {
		feed, err := c.writer.Change(t, id, replaceAddress)
		if err != nil {
			return feed, err
		}
		for _, merged := range feed.Merged {
			if _, err := db.OrZero(c.writer.Change(t, merged, replaceAddress)); err != nil {
				return feed, err
			}
		}
		return feed, nil
	})
}

// ReplaceAllAddresses is ReplaceAddress for every feed and view, and counts them. If it is cut short, run it again.
func (c *Catalog) ReplaceAllAddresses(ctx context.Context) (int, error) {
	var ids []string
	for record, err := range c.db.Walk(ctx, feedTable.Name(), "") {
		if err != nil {
			return 0, err
		}
		ids = append(ids, record.Key)
	}
	return len(ids), db.InBatches(engine.Reclaiming(ctx), c.db, ids, db.BatchSize, func(t *db.Tx, id string) error {
		_, err := db.OrZero(c.writer.Change(t, id, replaceAddress))
		return err
	})
}

func replaceAddress(feed *feeds.Feed) error {
	feed.NewAddress = feeds.NewIDLike(feed.ID)
	return nil
}

// keepKeysPublic is the observer that leaves a feed's keys with a public copy when
// it gains credentials. The copy takes over its GrantID, and so their grants and addresses.
func (w *Writer) keepKeysPublic(t *db.Tx, before, after *feeds.Feed) error {
	if before == nil || after == nil || !before.Sharing.Granted || before.GrantID() == after.GrantID() {
		return nil
	}
	if before.Private() {
		after.Sharing.Followed = false // its grants were for other credentials
		return nil
	}
	after.Sharing.Granted = false
	after.Sharing.Followed = false
	after.Sharing.GrantID = feeds.NewIDLike(after.ID)

	address := feeds.Address{URL: before.URL}
	// It is fetched and served as before, but is not in the operator's lists.
	settings := before.Settings
	settings.Title = ""
	settings.Folders = nil
	public := newFeed(t, feeds.NewIDLike(before.ID), Enrolment{Address: address, Settings: settings})
	public.Sharing = feeds.Sharing{KeysOnly: true, Granted: true, Followed: before.Sharing.Followed, GrantID: before.GrantID()}

	id, err := LockAddress(t, address, feeds.Request{})
	if err != nil {
		return err
	}
	existing, err := db.OrNil(Get(t, id))
	switch {
	case err != nil:
		return err
	case existing == nil:
		return w.Save(t, nil, &public)
	default:
		return w.addAlias(t, existing, public)
	}
}

// StatePrivacy is the migration that sets Private where only credentials implied it.
func (w *Writer) StatePrivacy(t *db.Tx, id string) error {
	feed, err := db.OrZero(Get(t, id))
	if err != nil || feed.IsView() || feed.Private() == feed.Settings.Private {
		return err
	}
	_, err = db.OrZero(w.Change(t, id, func(*feeds.Feed) error { return nil }))
	return err
}
