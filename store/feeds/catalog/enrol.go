package catalog

import (
	"context"
	"errors"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/polling/ration"
)

// ErrFull means that the store holds as many feeds as it may.
var ErrFull = errors.New("the limit on feeds is reached; raise --max-feeds or remove some")

// An Enrolment asks for a feed to be added.
type Enrolment struct {
	Address  feeds.Address
	Settings feeds.Settings // of a new feed; an existing one takes only Private
	Kept     bool           // the operator asks, not a reader
	ByKey    bool           // a key asks, which does not make the feed one of "all feeds"
	Waiting  bool           // someone waits for the first fetch
}

// Enrol adds a feed and queues its first fetch, or returns the one that has the address.
func (c *Catalog) Enrol(ctx context.Context, e Enrolment) (feed feeds.Feed, created bool, err error) {
	err = c.db.Update(ctx, func(t *db.Tx) (err error) {
		feed, created, err = c.writer.Enrol(t, e)
		return err
	})
	return feed, created, err
}

// Enrol is Catalog.Enrol inside a transaction.
func (w *Writer) Enrol(t *db.Tx, e Enrolment) (feed feeds.Feed, created bool, err error) {
	return w.EnrolAs(t, feeds.NewID(), e)
}

// EnrolAs is Enrol with the id that a new feed gets, which must be free.
func (w *Writer) EnrolAs(t *db.Tx, newID string, e Enrolment) (feed feeds.Feed, created bool, err error) {
	e.Settings.Request = feeds.WithCredentials(e.Address, e.Settings.Request)
	e.Settings.Request.PlainHeaders = len(e.Settings.Request.Headers) > 0
	e.Settings.Private = e.Settings.Private || e.Settings.Request.Private()
	e.Settings.Folders = feeds.JoinFolders(nil, e.Settings.Folders)
	id, err := LockAddress(t, e.Address, e.Settings.Request)
	if err != nil {
		return feed, false, err
	}
	before, err := feeds.Feed{}, db.ErrNotFound
	if id != "" {
		before, err = Lock(t, id)
	}
	switch {
	case errors.Is(err, db.ErrDamaged):
		// It is rebuilt under its id, so that its readers' addresses go on working.
		before = unreadable(id)
		feed = newFeed(t, id, e)
		return feed, true, w.Save(t, &before, &feed)
	case errors.Is(err, db.ErrNotFound):
		if id != "" { // the address was left by the removal of a damaged feed
			if err := addresses.Delete(t, keyOf(e.Address, e.Settings.Request)); err != nil {
				return feed, false, err
			}
		}
		feed = newFeed(t, newID, e)
		return feed, true, w.admit(t, nil, &feed)
	case err != nil:
		return feed, false, err
	}
	feed = before
	if e.Kept && before.Stray() {
		// To the operator it is new: strays are only there to remember a failure.
		created = true
		feed.Settings = e.Settings
	}
	feed.Kept = feed.Kept || e.Kept
	feed.Settings.Private = feed.Settings.Private || e.Settings.Private
	if !e.ByKey {
		feed.Sharing.Join()
	}
	if e.Waiting {
		expedite(&feed, t.Now)
	}
	return feed, created, w.admit(t, &before, &feed)
}

func newFeed(t *db.Tx, id string, e Enrolment) feeds.Feed {
	feed := feeds.Feed{
		ID: id, URL: e.Address.URL, Added: t.Now, Kept: e.Kept, Settings: e.Settings,
		Poll:     feeds.PollState{Planned: t.Now, Reason: "The feed waits for its first fetch.", Share: ration.Share{First: true}},
		Audience: feeds.Audience{LastRead: t.Now},
		Sharing:  feeds.Sharing{KeysOnly: e.ByKey},
	}
	if e.Waiting {
		expedite(&feed, t.Now)
	}
	return feed
}

// admit saves a feed, unless that would take the count past the limit.
func (w *Writer) admit(t *db.Tx, before, after *feeds.Feed) error {
	if err := w.Save(t, before, after); err != nil || w.maxFeeds == 0 || counted(after) <= counted(before) {
		return err
	}
	count, err := feedCount.Lock(t)
	if err == nil && count > w.maxFeeds {
		return ErrFull
	}
	return err
}

// Full reports whether enrolling another feed would fail with ErrFull.
func (w *Writer) Full(r db.Reader) (bool, error) {
	count, err := feedCount.Get(r)
	return w.maxFeeds > 0 && count >= w.maxFeeds, err
}
