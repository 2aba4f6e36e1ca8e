// Package store keeps feeds, their documents and history, and the work that is
// due for them. It opens the packages that have one job each, and makes
// the commits that span them.
//
// The engines in badgerdb and postgres only provide ordered tables,
// transactions and signals, so every rule is written once.
package store

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"feedweir/store/access"
	"feedweir/store/accounts"
	"feedweir/store/backup"
	"feedweir/store/db"
	"feedweir/store/events"
	"feedweir/store/feeds"
	"feedweir/store/feeds/bulk"
	"feedweir/store/feeds/catalog"
	"feedweir/store/feeds/imports"
	"feedweir/store/feeds/listing"
	"feedweir/store/feeds/lists"
	"feedweir/store/history"
	"feedweir/store/internal/engine"
	"feedweir/store/polling"
	"feedweir/store/polling/hosts"
	"feedweir/store/push"
	"feedweir/store/tally"
	"feedweir/store/views"
	"feedweir/store/webpages"
)

// The engines' errors that callers tell apart.
var (
	ErrDiskFull = engine.ErrDiskFull
	ErrLost     = engine.ErrLost
)

// Options configure a Store. The zero value works.
type Options struct {
	MaxFeeds int              // zero for no limit
	Now      func() time.Time // nil for the system clock
	Log      *slog.Logger     // nil for none
	// Retention is that of feeds with none of their own; zero for history.DefaultRetention.
	Retention time.Duration
	// Restoring opens even a half-restored store, for Restore to start over.
	Restoring bool
}

// A Store is safe for concurrent use. Every method that changes it has
// committed durably by the time it returns nil.
type Store struct {
	Hosts    *hosts.Registry
	Feeds    *catalog.Catalog
	Listing  *listing.Index
	Pages    *webpages.Cache
	History  *history.History
	Polling  *polling.Scheduler
	Push     *push.State
	Events   *events.Log
	Accounts *accounts.Accounts
	Access   *access.Grants
	Imports  *imports.Importer
	Lists    *lists.Keeper
	Bulk     *bulk.Editor
	Views    *views.Keeper
	Tally    *tally.Counter

	db    *db.DB
	feeds *catalog.Writer
}

// Open wraps an open engine, or closes it if its data is not fit for use.
// Programs call badgerdb.Open or postgres.Open.
func Open(ctx context.Context, e engine.Engine, options Options) (*Store, error) {
	s := New(e, options)
	if !options.Restoring {
		if err := backup.CheckWhole(ctx, s.db); err != nil {
			return nil, errors.Join(err, e.Close())
		}
	}
	return s, nil
}

// New wraps an open engine without looking at its data.
func New(e engine.Engine, options Options) *Store {
	if options.Now == nil {
		options.Now = time.Now
	}
	d := db.New(e, options.Now, cmp.Or(options.Log, slog.New(slog.DiscardHandler)))
	feeds := catalog.NewWriter(options.MaxFeeds)
	entries := history.New(d, feeds)
	entries.Retention = cmp.Or(options.Retention, history.DefaultRetention)
	return &Store{
		Hosts:    hosts.NewRegistry(d),
		Feeds:    catalog.New(d, feeds),
		Listing:  listing.New(d, feeds),
		Pages:    webpages.New(d),
		History:  entries,
		Polling:  polling.NewScheduler(d, feeds),
		Push:     push.New(d, feeds),
		Events:   events.New(d, feeds),
		Accounts: accounts.New(d),
		Access:   access.New(d, feeds),
		Imports:  imports.New(d, feeds),
		Lists:    lists.New(d, feeds),
		Bulk:     bulk.New(d, feeds),
		Views:    views.New(d, feeds, entries),
		Tally:    tally.NewCounter(d),

		db: d, feeds: feeds,
	}
}

// Close releases the database. Nothing depends on it being called.
func (s *Store) Close() error { return s.db.Engine.Close() }

// Now reads the store's clock, which every due time is measured on.
func (s *Store) Now() time.Time { return s.db.Now() }

// Shared reports whether other nodes may use the same data.
func (s *Store) Shared() bool { return s.db.Engine.Shared() }

// Size returns the bytes that the data takes on disk.
func (s *Store) Size(ctx context.Context) (int64, error) { return s.db.Engine.Size(ctx) }

// Writable returns an ErrDiskFull, in words for the operator, while the store
// only serves, removes and maintains what it holds. That ends once there is room.
func (s *Store) Writable() error { return s.db.Engine.Writable() }

// Lost returns an ErrLost, in words for the operator, once the store has found
// that acknowledged commits are gone. That ends when the operator accepts it.
func (s *Store) Lost() error { return s.db.Engine.Lost() }

// Verify checks the files of the embedded store, and then is Lost.
func (s *Store) Verify(ctx context.Context) error { return s.db.Engine.Verify(ctx) }

// Ping reports whether the database answers.
func (s *Store) Ping(ctx context.Context) error {
	_, err := s.Feeds.Count(ctx)
	return err
}

const notes = db.Table[string](engine.Meta)

// Note returns the text kept under a name, or "" if there is none.
func (s *Store) Note(ctx context.Context, name string) (string, error) {
	return db.OrZero(notes.Load(ctx, s.db, "note/"+name))
}

// SetNote keeps a short text under a name.
func (s *Store) SetNote(ctx context.Context, name, text string) error {
	return s.db.Update(ctx, func(t *db.Tx) error { return notes.Put(t, "note/"+name, text) })
}

// Remove deletes a feed with its history, even if its record is damaged.
func (s *Store) Remove(ctx context.Context, id string) error {
	return s.removeIf(ctx, id, func(*feeds.Feed) bool { return true })
}

func (s *Store) removeIf(ctx context.Context, id string, doomed func(*feeds.Feed) bool) error {
	ctx = engine.Reclaiming(ctx)
	if err := s.db.Update(ctx, func(t *db.Tx) error { return s.feeds.Delete(t, id, doomed) }); err != nil {
		return err
	}
	return history.DropRemoved(ctx, s.db)
}

// Damaged lists the damaged records that this process has met, and that have not been rebuilt or removed since.
func (s *Store) Damaged(ctx context.Context) ([]db.DamagedRecord, error) { return s.db.Damaged(ctx) }
