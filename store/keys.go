package store

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"iter"
	"strings"
	"time"

	"feedweir/store/internal/engine"
)

const keys = table[Key](engine.Keys)

// TopicKeys says that a reader key was revoked.
const TopicKeys = Topic(engine.Keys)

// A Key lets a reader use /feed. Only a digest of its secret is stored. The
// secret is random, so a fast hash protects it as well as a slow one would.
type Key struct {
	ID       string    `cbor:"id"`
	Name     string    `cbor:"name"`
	Created  time.Time `cbor:"created"`
	LastUsed time.Time `cbor:"last_used,omitzero"`
}

// KeyID returns the id of the key that has a secret.
func KeyID(secret string) string {
	digest := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(digest[:16])
}

// CreateKey makes a key, and returns its secret this once.
func (s *Store) CreateKey(ctx context.Context, name string) (key Key, secret string, err error) {
	secret = strings.ToLower(rand.Text())
	key = Key{ID: KeyID(secret), Name: name, Created: s.Now()}
	return key, secret, s.update(ctx, func(t *txn) error { return keys.put(t, key.ID, key) })
}

// Key returns the key with an id.
func (s *Store) Key(ctx context.Context, id string) (Key, error) { return keys.fetch(ctx, s, id) }

// Keys visits every key.
func (s *Store) Keys(ctx context.Context) iter.Seq2[Key, error] { return keys.walk(ctx, s, "") }

// RenameKey gives a key another name.
func (s *Store) RenameKey(ctx context.Context, id, name string) (Key, error) {
	return s.changeKey(ctx, id, func(key *Key) { key.Name = name })
}

// NoteKeyUse records that a key was used just now.
func (s *Store) NoteKeyUse(ctx context.Context, id string) error {
	_, err := s.changeKey(ctx, id, func(key *Key) { key.LastUsed = s.Now() })
	return err
}

func (s *Store) changeKey(ctx context.Context, id string, change func(*Key)) (key Key, err error) {
	err = s.update(ctx, func(t *txn) error {
		if key, err = keys.lock(t, id); err != nil {
			return err
		}
		change(&key)
		return keys.put(t, id, key)
	})
	return key, err
}

// RevokeKey deletes a key.
func (s *Store) RevokeKey(ctx context.Context, id string) error {
	return s.update(ctx, func(t *txn) error {
		if _, err := keys.lock(t, id); err != nil {
			return err
		}
		t.announce(TopicKeys, id)
		return keys.delete(t, id)
	})
}
