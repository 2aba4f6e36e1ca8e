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
// Only real keys get in, so it is small.
type keyring struct {
	store      *store.Store
	enrolLimit int
	byID       sync.Map // to *readerKey
	bySecret   sync.Map // to *shownKey
	// changes counts the signals about any key.
	changes atomic.Uint64
}

type readerKey struct {
	id         string
	enrolments *rate.Limiter
	changes    atomic.Uint64
	used       atomic.Bool
	noted      time.Time // only flush uses it
}

// A check has the counts of a key's changes and of resyncs at which the store confirmed something.
type check struct {
	changes, resyncs uint64
	// raced says that some key changed during the store's answer, which is then good for one request.
	raced bool
}

// A shownKey is a key that was found to have the read scope.
type shownKey struct {
	*readerKey
	checked check
}

func newKeyring(s *store.Store, enrolLimit int) *keyring {
	return &keyring{store: s, enrolLimit: enrolLimit}
}

func (k *keyring) withID(id string) *readerKey {
	key, ok := k.byID.Load(id)
	if !ok {
		perSecond := rate.Limit(float64(k.enrolLimit) / time.Hour.Seconds())
		key, _ = k.byID.LoadOrStore(id, &readerKey{id: id, enrolments: rate.NewLimiter(perSecond, k.enrolLimit)})
	}
	return key.(*readerKey)
}

// notice hears that a key was revoked or changed.
func (k *keyring) notice(id string) {
	k.changes.Add(1) // first, for checkOf
	if key, ok := k.byID.Load(id); ok {
		key.(*readerKey).changes.Add(1)
	}
}

// checkOf returns the check of an answer that was asked for when k.changes was before.
func (k *keyring) checkOf(key *readerKey, before, resyncs uint64) check {
	changes := key.changes.Load()
	return check{changes: changes, resyncs: resyncs, raced: k.changes.Load() != before}
}

// unchangedSince is true of no key at all.
func (key *readerKey) unchangedSince(c check) bool {
	return key == nil || (!c.raced && key.changes.Load() == c.changes)
}

func (key *readerKey) noteUse() {
	if key != nil && !key.used.Load() {
		key.used.Store(true)
	}
}

// reader returns the key with a secret, if that may read.
func (k *keyring) reader(ctx context.Context, secret string, resyncs uint64) (*readerKey, error) {
	var known *shownKey
	if value, ok := k.bySecret.Load(secret); ok {
		known = value.(*shownKey)
	}
	unchanged := known != nil && known.unchangedSince(known.checked)
	if unchanged && known.checked.resyncs == resyncs {
		return known.readerKey, nil
	}
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	before := k.changes.Load()
	stored, err := k.store.Accounts.Key(ctx, feeds.Digest(secret))
	switch {
	case errors.Is(err, db.ErrNotFound):
		k.bySecret.Delete(secret)
		return nil, errKeyWrong
	case err != nil && unchanged:
		return known.readerKey, nil // the store is away and no change was heard of, so the key stands
	case err != nil:
		return nil, err
	case !stored.Scopes.Has(accounts.ScopeRead):
		k.bySecret.Delete(secret)
		return nil, errKeyScope
	}
	key := k.withID(stored.ID)
	k.bySecret.Store(strings.Clone(secret), &shownKey{key, k.checkOf(key, before, resyncs)})
	return key, nil
}

// flush stores when keys were last used, to the minute.
func (k *keyring) flush(ctx context.Context) error {
	now := k.store.Now()
	for _, value := range k.byID.Range {
		key := value.(*readerKey)
		if now.Sub(key.noted).Abs() < time.Minute || !key.used.Swap(false) {
			continue
		}
		key.noted = now
		if err := k.store.Accounts.NoteKeyUse(ctx, key.id); err != nil && !errors.Is(err, db.ErrNotFound) {
			return err
		}
	}
	return nil
}
