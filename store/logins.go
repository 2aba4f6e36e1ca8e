package store

import (
	"context"
	"crypto/rand"
	"time"

	"feedweir/store/internal/engine"
)

const (
	passwords   = table[string](engine.Singles)
	passwordKey = "admin-password"

	logins = table[login](engine.Logins) // under the digest of their tokens
)

// A login lasts until it expires or the password that opened it changes.
type login struct {
	Password string    `cbor:"password"` // a digest of the hash
	Until    time.Time `cbor:"until"`
}

// PasswordHash returns the hash of the admin password, or "" if none is set.
func (s *Store) PasswordHash(ctx context.Context) (string, error) {
	return orZero(passwords.fetch(ctx, s, passwordKey))
}

// SwapPasswordHash replaces the admin password's hash if that is still old, so
// that of nodes that start together only one sets it. A swap ends every login.
func (s *Store) SwapPasswordHash(ctx context.Context, old, hash string) (swapped bool, err error) {
	err = s.update(ctx, func(t *txn) error {
		current, err := orZero(passwords.lock(t, passwordKey))
		if swapped = err == nil && current == old; !swapped {
			return err
		}
		return passwords.put(t, passwordKey, hash)
	})
	return swapped && err == nil, err
}

// CreateLogin returns the token of a new login, for someone who gave the password that has a hash.
func (s *Store) CreateLogin(ctx context.Context, passwordHash string, length time.Duration) (token string, err error) {
	token = rand.Text()
	return token, s.update(ctx, func(t *txn) error {
		until := t.now.Add(length)
		return logins.putDue(t, KeyID(token), login{KeyID(passwordHash), until}, until)
	})
}

// LoggedIn reports whether a token is that of a login that still holds.
func (s *Store) LoggedIn(ctx context.Context, token string) (bool, error) {
	return view(ctx, s, func(r engine.Reader) (bool, error) {
		found, err := orZero(logins.get(r, KeyID(token)))
		if err != nil || !found.Until.After(s.Now()) {
			return false, err
		}
		hash, err := orZero(passwords.get(r, passwordKey))
		return err == nil && found.Password == KeyID(hash), err
	})
}

// EndLogin makes a token worthless.
func (s *Store) EndLogin(ctx context.Context, token string) error {
	return s.update(ctx, func(t *txn) error { return logins.delete(t, KeyID(token)) })
}
