// Package accounts keeps what lets someone in: keys, the admin password and logins.
package accounts

import (
	"cmp"
	"context"
	"iter"
	"time"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/internal/engine"
)

const keys = db.Table[Key](engine.Keys)

// TopicKeys says that a reader key was revoked.
const TopicKeys = db.Topic(engine.Keys)

// Accounts has the operations on keys and logins.
type Accounts struct{ db *db.DB }

// New returns the accounts of a database.
func New(d *db.DB) *Accounts { return &Accounts{d} }

// Scopes is a set of things that a key allows. The values are stored.
type Scopes uint8

// The scopes.
const (
	ScopeRead   Scopes = 1 << iota // /feed
	ScopeEvents                    // the events of public feeds
)

// Has reports whether a scope is in the set. A key that states none has ScopeRead.
func (s Scopes) Has(scope Scopes) bool { return cmp.Or(s, ScopeRead)&scope != 0 }

// A Key lets a reader or a program in. Only a digest of its secret is stored. The
// secret is random, so a fast hash protects it as well as a slow one would.
type Key struct {
	ID       string    `cbor:"id"`
	Name     string    `cbor:"name"`
	Created  time.Time `cbor:"created"`
	LastUsed time.Time `cbor:"last_used,omitzero"`
	Scopes   Scopes    `cbor:"scopes,omitempty"`
}

// CreateKey is CreateScopedKey for a reader.
func (a *Accounts) CreateKey(ctx context.Context, name string) (key Key, secret string, err error) {
	return a.CreateScopedKey(ctx, name, ScopeRead)
}

// CreateScopedKey makes a key, and returns its secret this once.
func (a *Accounts) CreateScopedKey(ctx context.Context, name string, scopes Scopes) (key Key, secret string, err error) {
	secret = feeds.NewID()
	key = Key{ID: feeds.Digest(secret), Name: name, Created: a.db.Now(), Scopes: scopes}
	return key, secret, a.db.Update(ctx, func(t *db.Tx) error { return keys.Put(t, key.ID, key) })
}

// Key returns the key with an id.
func (a *Accounts) Key(ctx context.Context, id string) (Key, error) { return keys.Load(ctx, a.db, id) }

// Keys visits every key.
func (a *Accounts) Keys(ctx context.Context) iter.Seq2[Key, error] { return keys.Walk(ctx, a.db, "") }

// RenameKey gives a key another name.
func (a *Accounts) RenameKey(ctx context.Context, id, name string) (Key, error) {
	return a.changeKey(ctx, id, func(key *Key) { key.Name = name })
}

// NoteKeyUse records that a key was used just now.
func (a *Accounts) NoteKeyUse(ctx context.Context, id string) error {
	_, err := a.changeKey(ctx, id, func(key *Key) { key.LastUsed = a.db.Now() })
	return err
}

func (a *Accounts) changeKey(ctx context.Context, id string, change func(*Key)) (key Key, err error) {
	err = a.db.Update(ctx, func(t *db.Tx) error {
		if key, err = keys.Lock(t, id); err != nil {
			return err
		}
		change(&key)
		return keys.Put(t, id, key)
	})
	return key, err
}

// RevokeKey deletes a key.
func (a *Accounts) RevokeKey(ctx context.Context, id string) error {
	return a.db.Update(ctx, func(t *db.Tx) error {
		if _, err := keys.Lock(t, id); err != nil {
			return err
		}
		t.Signal(TopicKeys, id)
		return keys.Delete(t, id)
	})
}
