// Package accounts keeps what lets someone in: keys, the admin password and logins.
package accounts

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/internal/engine"
)

const keys = db.Table[Key](engine.Keys)

// TopicKeys says that the key whose id is the signal's key was revoked.
const TopicKeys = db.Topic(engine.Keys)

// TopicKeySettings says that it may read other feeds than before.
const TopicKeySettings = db.Topic(engine.Grants)

// Accounts has the operations on keys and logins.
type Accounts struct{ db *db.DB }

// New returns the accounts of a database.
func New(d *db.DB) *Accounts { return &Accounts{d} }

// Scopes is a set of things that a key allows. The values are stored.
type Scopes uint8

// The scopes.
const (
	ScopeRead    Scopes = 1 << iota // feeds by their URLs, at /feed
	ScopeEvents                     // the events of the feeds that it reads, follows or was given
	ScopeFollow                     // follows
	ScopeMetrics                    // /metrics
)

// Has reports whether any of some scopes is in the set. A key that states none has ScopeRead.
func (s Scopes) Has(scope Scopes) bool { return cmp.Or(s, ScopeRead)&scope != 0 }

// A Key lets a reader or a program in. Only a digest of its secret is stored. The
// secret is random, so a fast hash protects it as well as a slow one would.
type Key struct {
	ID       string    `cbor:"id"`
	Created  time.Time `cbor:"created"`
	LastUsed time.Time `cbor:"last_used,omitzero"`
	KeySettings
	// Inherited marks a key of an earlier release, which has AllFeeds because it saw every public feed then.
	Inherited bool `cbor:"inherited,omitempty"`
	// AddressSecret signs the key's addresses. It is never shown, not even to the key's holder.
	AddressSecret string `cbor:"address_secret,omitempty"`
}

// KeySettings are what the operator chose for a key.
type KeySettings struct {
	Name   string `cbor:"name"`
	Scopes Scopes `cbor:"scopes,omitempty"`
	// MaxFeeds bounds the feeds that it reads or follows. Zero is no limit.
	MaxFeeds int `cbor:"max_feeds,omitempty"`
	// Folders and AllFeeds give it the events of feeds that it neither reads nor follows.
	Folders  [][]string `cbor:"folders,omitempty"`
	AllFeeds bool       `cbor:"all_feeds,omitempty"`
}

// Why a key's settings are refused.
var (
	ErrSeesNothing = errors.New("an events key needs feeds to hear of: give it folders or all_feeds, or the read or follow scope")
	ErrNeedsEvents = errors.New("folders and all_feeds give a key events, so it needs the events scope")
	ErrMaxFeeds    = errors.New("max_feeds cannot be negative")
)

func (s *KeySettings) tidy() error {
	s.Folders = slices.DeleteFunc(feeds.JoinFolders(nil, s.Folders), func(folder []string) bool { return len(folder) == 0 })
	switch events := s.Scopes.Has(ScopeEvents); {
	case s.MaxFeeds < 0:
		return ErrMaxFeeds
	case events && !s.GivenAny() && !s.Scopes.Has(ScopeRead|ScopeFollow):
		return ErrSeesNothing
	case !events && s.GivenAny():
		return ErrNeedsEvents
	}
	return nil
}

// GivenAny reports whether the key was given folders or all feeds.
func (s *KeySettings) GivenAny() bool { return s.AllFeeds || len(s.Folders) > 0 }

// Given reports whether the key's folders or AllFeeds give it a feed.
// AllFeeds also gives the public views and merged feeds that the key can name.
func (s *KeySettings) Given(feed *feeds.Feed) bool {
	if feed.Private() {
		return false
	}
	return (s.AllFeeds && !feed.Sharing.KeysOnly) || feeds.FiledUnder(feed.Settings.Folders, s.Folders)
}

// FoldersOf returns those of a feed's folders that the key may know of.
func (s *KeySettings) FoldersOf(feed *feeds.Feed) [][]string {
	if !s.Given(feed) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(feed.Settings.Folders), func(folder []string) bool {
		return !s.AllFeeds && !feeds.FiledUnder([][]string{folder}, s.Folders)
	})
}

// NewKey makes a key, and returns its secret this once.
func (a *Accounts) NewKey(ctx context.Context, settings KeySettings) (key Key, secret string, err error) {
	if err := settings.tidy(); err != nil {
		return key, "", err
	}
	secret = feeds.NewID()
	key = Key{ID: feeds.Digest(secret), Created: a.db.Now(), KeySettings: settings, AddressSecret: feeds.NewID()}
	return key, secret, a.db.Update(ctx, func(t *db.Tx) error { return keys.Put(t, key.ID, key) })
}

// CreateKey is NewKey for a reader.
func (a *Accounts) CreateKey(ctx context.Context, name string) (key Key, secret string, err error) {
	return a.NewKey(ctx, KeySettings{Name: name, Scopes: ScopeRead})
}

// current returns a key of an earlier release with the feeds that it had then.
func current(key Key) Key {
	if key.AddressSecret == "" && key.Scopes.Has(ScopeEvents) {
		key.AllFeeds = true
		key.Inherited = true
	}
	return key
}

// GetKey reads a key. One of an earlier release has no AddressSecret until Accounts.Key has loaded it.
func GetKey(r db.Reader, id string) (Key, error) {
	key, err := keys.Get(r, id)
	return current(key), err
}

// KeysLike visits the keys whose ids begin with a text.
func KeysLike(r db.Reader, start string) iter.Seq2[db.Row[Key], error] {
	return keys.Scan(r, engine.Range{Prefix: start})
}

// Key returns the key with an id, which is feeds.Digest of its secret.
func (a *Accounts) Key(ctx context.Context, id string) (Key, error) {
	key, err := keys.Load(ctx, a.db, id)
	if err != nil || key.AddressSecret != "" {
		return key, err
	}
	return a.changeKey(engine.Reclaiming(ctx), id, func(*db.Tx, *Key) error { return nil })
}

// Keys visits every key.
func (a *Accounts) Keys(ctx context.Context) iter.Seq2[Key, error] {
	return func(yield func(Key, error) bool) {
		for key, err := range keys.Walk(ctx, a.db, "") {
			if !yield(current(key), err) {
				return
			}
		}
	}
}

// ConfigureKey changes a key's settings. The change may run more than once.
func (a *Accounts) ConfigureKey(ctx context.Context, id string, change func(*KeySettings) error) (Key, error) {
	// A full disk must not keep a key from being narrowed.
	return a.changeKey(engine.Reclaiming(ctx), id, func(t *db.Tx, key *Key) error {
		if err := change(&key.KeySettings); err != nil {
			return err
		}
		key.Inherited = key.Inherited && key.AllFeeds
		t.Signal(TopicKeySettings, id)
		return key.tidy()
	})
}

// NoteKeyUse records that a key was used just now.
func (a *Accounts) NoteKeyUse(ctx context.Context, id string) error {
	_, err := a.changeKey(ctx, id, func(t *db.Tx, key *Key) error {
		key.LastUsed = t.Now
		return nil
	})
	return err
}

func (a *Accounts) changeKey(ctx context.Context, id string, change func(*db.Tx, *Key) error) (Key, error) {
	return db.Commit(ctx, a.db, func(t *db.Tx) (Key, error) {
		key, err := keys.Lock(t, id)
		if err != nil {
			return key, err
		}
		key = current(key)
		key.AddressSecret = cmp.Or(key.AddressSecret, feeds.NewID())
		if err := change(t, &key); err != nil {
			return key, err
		}
		return key, keys.Put(t, id, key)
	})
}

// RevokeKey deletes a key, which ends its addresses, even on a nearly full disk or if its record is damaged.
func (a *Accounts) RevokeKey(ctx context.Context, id string) error {
	return a.db.Update(engine.Reclaiming(ctx), func(t *db.Tx) error {
		if _, err := t.Lock(keys.Name(), id); err != nil {
			return err
		}
		t.Signal(TopicKeys, id)
		return keys.Delete(t, id)
	})
}
