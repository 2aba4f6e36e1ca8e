package accounts

import (
	"context"
	"crypto/rand"
	"time"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/internal/engine"
)

const (
	passwords   = db.Table[string](engine.Meta)
	passwordKey = "admin-password"

	logins = db.Table[login](engine.Logins) // under the digest of their tokens
)

// A login lasts until it expires or the password that opened it changes.
type login struct {
	Password string    `cbor:"password"` // a digest of the hash
	Until    time.Time `cbor:"until"`
}

// PasswordHash returns the hash of the admin password, or "" if none is set.
func (a *Accounts) PasswordHash(ctx context.Context) (string, error) {
	return db.OrZero(passwords.Load(ctx, a.db, passwordKey))
}

// SwapPasswordHash replaces the admin password's hash if that is still old, so
// that of nodes that start together only one sets it. A swap ends every login.
func (a *Accounts) SwapPasswordHash(ctx context.Context, old, hash string) (swapped bool, err error) {
	err = a.db.Update(ctx, func(t *db.Tx) error {
		current, err := db.OrZero(passwords.Lock(t, passwordKey))
		swapped = err == nil && current == old
		if !swapped {
			return err
		}
		return passwords.Put(t, passwordKey, hash)
	})
	return swapped && err == nil, err
}

// CreateLogin returns the token of a new login, for someone who gave the password that has a hash.
func (a *Accounts) CreateLogin(ctx context.Context, passwordHash string, length time.Duration) (token string, err error) {
	token = rand.Text()
	return token, a.db.Update(ctx, func(t *db.Tx) error {
		until := t.Now.Add(length)
		return logins.PutDue(t, feeds.Digest(token), login{feeds.Digest(passwordHash), until}, until)
	})
}

// LoggedIn reports whether a token is that of a login that still holds.
func (a *Accounts) LoggedIn(ctx context.Context, token string) (bool, error) {
	return db.View(ctx, a.db, func(r db.Reader) (bool, error) {
		found, err := db.OrZero(logins.Get(r, feeds.Digest(token)))
		if err != nil || !found.Until.After(a.db.Now()) {
			return false, err
		}
		hash, err := db.OrZero(passwords.Get(r, passwordKey))
		return err == nil && found.Password == feeds.Digest(hash), err
	})
}

// EndLogin makes a token worthless.
func (a *Accounts) EndLogin(ctx context.Context, token string) error {
	return a.db.Update(ctx, func(t *db.Tx) error { return logins.Delete(t, feeds.Digest(token)) })
}

// ClaimForm marks a submission of a form as acted on, and reports whether it was not before.
// The mark is kept like a login that no password opened, and expires with those.
func (a *Accounts) ClaimForm(ctx context.Context, key string, length time.Duration) (first bool, _ error) {
	return db.Commit(ctx, a.db, func(t *db.Tx) (bool, error) {
		if _, err := logins.Lock(t, "form/"+key); !db.Missing(err) {
			return false, err
		}
		until := t.Now.Add(length)
		return true, logins.PutDue(t, "form/"+key, login{Until: until}, until)
	})
}

// ReleaseForm undoes ClaimForm, for a submission that had no effect.
func (a *Accounts) ReleaseForm(ctx context.Context, key string) error {
	return a.db.Update(ctx, func(t *db.Tx) error { return logins.Delete(t, "form/"+key) })
}
