package access

import (
	"context"
	"iter"
	"maps"
	"slices"

	"feedweir/store/accounts"
	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
)

// Granted visits a key's passes to the feeds that it reads or follows.
func (g *Grants) Granted(ctx context.Context, key *accounts.Key) iter.Seq2[Pass, error] {
	return func(yield func(Pass, error) bool) {
		for grantID, err := range held.Walk(ctx, g.db, heldKey(key.ID, "")) {
			var pass Pass
			if err == nil {
				pass, err = db.View(ctx, g.db, func(r db.Reader) (Pass, error) { return grantedPass(r, key, grantID) })
			}
			if !db.Missing(err) && !yield(pass, err) {
				return
			}
		}
	}
}

// Passes visits all of a key's passes: those of Granted, and then those to the feeds that it was given.
func (g *Grants) Passes(ctx context.Context, keyID string) iter.Seq2[Pass, error] {
	return func(yield func(Pass, error) bool) {
		key, err := g.accounts.Key(ctx, keyID)
		if err != nil {
			yield(Pass{}, err)
			return
		}
		listed := map[string]bool{}
		for pass, err := range g.Granted(ctx, &key) {
			listed[pass.Feed.ID] = true
			if !yield(pass, err) || err != nil {
				return
			}
		}
		if !key.GivenAny() {
			return
		}
		for feed, err := range catalog.New(g.db, nil).All(ctx) {
			if err != nil {
				yield(Pass{}, err)
				return
			}
			if key.Given(&feed) && !listed[feed.ID] && !yield(Pass{Feed: feed, Address: Address(&key, feed.GrantID()), KeyID: keyID}, nil) {
				return
			}
		}
	}
}

func grantedPass(r db.Reader, key *accounts.Key, grantID string) (Pass, error) {
	feed, err := grantedFeed(r, grantID)
	if err != nil {
		return Pass{}, err
	}
	if feed == nil {
		return Pass{}, db.ErrNotFound
	}
	return passOf(r, key, *feed)
}

// A Holder is a key that can read a feed.
type Holder struct {
	Key   accounts.Key
	Grant *Grant // nil if the key was only given the feed
}

// Holders returns the keys that can read a feed, or any that was merged into it. To make it private cuts them off.
func (g *Grants) Holders(ctx context.Context, feed *feeds.Feed) ([]Holder, error) {
	granted, err := db.View(ctx, g.db, func(r db.Reader) (map[string]*Grant, error) { return GrantsToGroup(r, feed) })
	if err != nil {
		return nil, err
	}
	var holders []Holder
	for key, err := range g.accounts.Keys(ctx) {
		switch {
		case err != nil:
			return nil, err
		case granted[key.ID].InForce(&key):
			holders = append(holders, Holder{key, granted[key.ID]})
		case key.Given(feed):
			holders = append(holders, Holder{Key: key})
		}
	}
	slices.SortFunc(holders, func(a, b Holder) int { return a.Key.Created.Compare(b.Key.Created) })
	return holders, nil
}

// GrantsToGroup is GrantsTo for a feed and those merged into it. A key's grant to the feed itself comes first.
func GrantsToGroup(r db.Reader, feed *feeds.Feed) (map[string]*Grant, error) {
	all := map[string]*Grant{}
	for _, id := range append(slices.Clip(feed.Merged), feed.ID) {
		member, err := db.OrZero(catalog.Get(r, id))
		if err != nil {
			return nil, err
		}
		own, err := GrantsTo(r, &member)
		if err != nil {
			return nil, err
		}
		maps.Copy(all, own)
	}
	return all, nil
}
