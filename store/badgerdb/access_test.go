package badgerdb

import (
	"errors"
	"log/slog"
	"sync/atomic"
	"testing"

	"feedweir/store"
	"feedweir/store/accounts"
	"feedweir/store/db"
	"feedweir/store/feeds"
)

func TestAddressesEndOnANearlyFullDisk(t *testing.T) {
	t.Parallel()
	var free atomic.Int64
	free.Store(1 << 30)
	d, err := openEngine(t.TempDir(), slog.New(slog.DiscardHandler), func() disk { return disk{size: 100 << 30, free: free.Load()} })
	must(t, err)
	s := store.New(d, store.Options{})
	defer s.Close()
	ctx := t.Context()
	url := feeds.Address{URL: "https://example.com/feed"}
	follower, _, err := s.Accounts.NewKey(ctx, accounts.KeySettings{Scopes: accounts.ScopeFollow})
	must(t, err)
	reader, _, err := s.Accounts.CreateKey(ctx, "reader")
	must(t, err)
	follow, _, err := s.Access.PutFollow(ctx, follower.ID, "feed", url)
	must(t, err)

	free.Store(maxReserve - 1)
	if _, _, err := s.Accounts.CreateKey(ctx, "another"); !errors.Is(err, store.ErrDiskFull) {
		t.Fatalf("an ordinary write gave %v", err)
	}
	pass, err := s.Access.Read(ctx, reader.ID, url)
	must(t, err)
	_, err = s.Feeds.ReplaceAddress(ctx, pass.Feed.ID)
	must(t, errors.Join(err, s.Access.Revoke(ctx, follower.ID), s.Access.Revoke(ctx, reader.ID)))
	for _, address := range []string{follow.Address, pass.Address, pass.Feed.ID} {
		if _, err := s.Access.Resolve(ctx, address); !errors.Is(err, db.ErrNotFound) {
			t.Errorf("an ended address gave %v", err)
		}
	}
}
