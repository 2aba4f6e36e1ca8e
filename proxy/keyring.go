package proxy

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"feedweir/store"
	"feedweir/store/accounts"
	"feedweir/store/db"
	"feedweir/store/feeds"
)

var errKeyScope = refusal{http.StatusForbidden, "this key lacks the read scope; make one for a reader"}

// A keyring remembers the keys that readers have shown, so that a request costs no hash and no query.
type keyring struct {
	store       *store.Store
	enrolLimit  int
	bySecret    sync.Map // to *readerKey; only real keys get in, so it is small
	revocations atomic.Uint64
}

type readerKey struct {
	id         string
	enrolments *rate.Limiter
	// revocations and resyncs are the counts at which the store last confirmed the key.
	revocations, resyncs atomic.Uint64
	used                 atomic.Bool
	noted                time.Time // only flush uses it
}

func newKeyring(s *store.Store, enrolLimit int) *keyring {
	return &keyring{store: s, enrolLimit: enrolLimit}
}

func (k *keyring) check(ctx context.Context, secret string, resyncs uint64) (*readerKey, error) {
	var key *readerKey
	if known, ok := k.bySecret.Load(secret); ok {
		key = known.(*readerKey)
	}
	if revocations := k.revocations.Load(); key == nil || key.revocations.Load() != revocations || key.resyncs.Load() != resyncs {
		ctx, cancel := context.WithTimeout(ctx, storePatience)
		defer cancel()
		stored, err := k.store.Accounts.Key(ctx, feeds.Digest(secret))
		switch {
		case err == nil && !stored.Scopes.Has(accounts.ScopeRead):
			return nil, errKeyScope
		case err == nil:
			key = k.remember(secret, stored.ID)
			key.revocations.Store(revocations)
			key.resyncs.Store(resyncs)
		case errors.Is(err, db.ErrNotFound):
			k.bySecret.Delete(secret)
			return nil, errKeyWrong
		case key == nil || key.revocations.Load() != revocations:
			return nil, err
		}
		// Otherwise the store is away and no revocation was heard of, so the key stands.
	}
	if !key.used.Load() {
		key.used.Store(true)
	}
	return key, nil
}

func (k *keyring) remember(secret, id string) *readerKey {
	perSecond := rate.Limit(float64(k.enrolLimit) / time.Hour.Seconds())
	key, _ := k.bySecret.LoadOrStore(strings.Clone(secret), &readerKey{id: id, enrolments: rate.NewLimiter(perSecond, k.enrolLimit)})
	return key.(*readerKey)
}

// flush stores when keys were last used, to the minute.
func (k *keyring) flush(ctx context.Context) error {
	now := k.store.Now()
	for _, value := range k.bySecret.Range {
		key := value.(*readerKey)
		if now.Sub(key.noted) < time.Minute || !key.used.Swap(false) {
			continue
		}
		key.noted = now
		if err := k.store.Accounts.NoteKeyUse(ctx, key.id); err != nil && !errors.Is(err, db.ErrNotFound) {
			return err
		}
	}
	return nil
}
