package access

import (
	"context"
	"errors"
	"time"

	"feedweir/store/accounts"
	"feedweir/store/db"
	"feedweir/store/events/changelog"
	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
	"feedweir/store/internal/engine"
)

const (
	grants = db.Table[Grant](engine.Grants)  // "grant/", a feed's GrantID and the key's id
	held   = db.Table[string](engine.Grants) // "held/", the key's id and the GrantID, which is also the value
	counts = db.Table[int](engine.Grants)    // "count/" and the key's id; its lock guards the key's other records

	// readPrecision is how often reading a feed rewrites its grant.
	readPrecision = 24 * time.Hour
)

func grantKey(grantID, keyID string) string { return "grant/" + grantID + "/" + keyID }
func heldKey(keyID, grantID string) string  { return "held/" + keyID + "/" + grantID }

// A Grant says that a key reads or follows a feed.
type Grant struct {
	KeyID   string `cbor:"key"`
	GrantID string `cbor:"feed"`
	// URL is the one that the key supplied, without credentials. It is told no other.
	URL string `cbor:"url"`
	// Since is where the log ended when the grant was made. Earlier events would show that others had the feed.
	Since    changelog.Cursor `cbor:"since"`
	LastRead time.Time        `cbor:"last_read,omitzero"` // to the day; zero if the key only follows
	Follows  []string         `cbor:"follows,omitempty"`  // the names of its follows, in order
}

// InForce reports whether there is a grant, and the key still has the scope that earned it.
func (g *Grant) InForce(key *accounts.Key) bool {
	if g == nil {
		return false
	}
	reads := !g.LastRead.IsZero() && key.Scopes.Has(accounts.ScopeRead)
	return reads || (len(g.Follows) > 0 && key.Scopes.Has(accounts.ScopeFollow))
}

// GrantOf returns a key's grant to a feed, or nil if it has none.
func GrantOf(r db.Reader, keyID string, feed *feeds.Feed) (*Grant, error) {
	if !feed.Sharing.Granted || feed.ClosedToKeys() {
		return nil, nil
	}
	return db.OrNil(grants.Get(r, grantKey(feed.GrantID(), keyID)))
}

// GrantsTo returns the grants to a feed, by key. Some may be of keys that were just revoked.
func GrantsTo(r db.Reader, feed *feeds.Feed) (map[string]*Grant, error) {
	if !feed.Sharing.Granted || feed.ClosedToKeys() {
		return nil, nil
	}
	all := map[string]*Grant{}
	for row, err := range grants.Scan(r, engine.Range{Prefix: grantKey(feed.GrantID(), "")}) {
		if err != nil {
			return nil, err
		}
		all[row.Value.KeyID] = &row.Value
	}
	return all, nil
}

// AnyGrants reports whether any key has a grant.
func AnyGrants(r db.Reader) (bool, error) {
	some, err := db.Records(r, grants.Name(), engine.Range{Prefix: "grant/", Limit: 1})
	return len(some) > 0, err
}

// grantedFeed returns the feed that has a GrantID now, or nil if none has.
func grantedFeed(r db.Reader, grantID string) (*feeds.Feed, error) {
	return db.OrNil(catalog.FindLike(r, grantID, func(feed *feeds.Feed) bool { return feed.GrantID() == grantID }))
}

// IsNew reports whether a key that asks for a feed must be treated as if it added
// the feed. That holds too if only other keys have it, which a limit must not reveal.
func (g *Grants) IsNew(ctx context.Context, keyID string, address feeds.Address) (bool, error) {
	feed, err := db.OrNil(catalog.New(g.db, nil).Find(ctx, address))
	if feed == nil || !feed.Sharing.KeysOnly {
		return feed == nil, err
	}
	grant, err := db.View(ctx, g.db, func(r db.Reader) (*Grant, error) { return GrantOf(r, keyID, feed) })
	return grant == nil, err
}

// Read returns a key's pass to the feed at a URL. It grants the feed to the key, and enrols it if it is unknown.
func (g *Grants) Read(ctx context.Context, keyID string, address feeds.Address) (Pass, error) {
	key, err := g.keyWith(ctx, keyID, accounts.ScopeRead)
	if err != nil {
		return Pass{}, err
	}
	feed, err := db.OrNil(catalog.New(g.db, nil).Find(ctx, address))
	if err != nil {
		return Pass{}, err
	}
	if feed != nil {
		pass, err := db.OrZero(db.View(ctx, g.db, func(r db.Reader) (Pass, error) { return passOf(r, &key, *feed) }))
		if err != nil {
			return Pass{}, err
		}
		if pass.Grant != nil && !pass.Grant.LastRead.IsZero() {
			g.NoteRead(ctx, &pass)
			return pass, nil
		}
		ctx = engine.Reclaiming(ctx) // a feed that is here is served even when the disk is nearly full
	}
	return g.grant(ctx, &key, catalog.Enrolment{Address: address, Waiting: true}, func(t *db.Tx, _ *feeds.Feed, grant *Grant) error {
		grant.LastRead = t.Now
		return nil
	})
}

// NoteRead records that a pass is still in use, if that is news and the store takes it.
func (g *Grants) NoteRead(ctx context.Context, pass *Pass) {
	if pass.Grant == nil || pass.Grant.LastRead.IsZero() || g.db.Now().Sub(pass.Grant.LastRead) < readPrecision {
		return
	}
	err := g.db.Update(ctx, func(t *db.Tx) error {
		if _, err := lockKey(t, pass.KeyID); err != nil {
			return err
		}
		grant, err := db.OrNil(grants.Get(t, grantKey(pass.Grant.GrantID, pass.KeyID)))
		if grant == nil {
			return err
		}
		grant.LastRead = t.Now
		return grants.Put(t, grantKey(grant.GrantID, grant.KeyID), *grant)
	})
	if err != nil {
		g.db.Log.Debug("could not record a key's read yet", "error", err)
	}
}

func (g *Grants) keyWith(ctx context.Context, id string, scope accounts.Scopes) (accounts.Key, error) {
	key, err := OrRevoked(g.accounts.Key(ctx, id))
	if err == nil && !key.Scopes.Has(scope) {
		return key, ErrScope
	}
	return key, err
}

// lockKey locks a key's grants and follows, and returns the number of its grants.
func lockKey(t *db.Tx, keyID string) (int, error) { return db.OrZero(counts.Lock(t, "count/"+keyID)) }

func addToCount(t *db.Tx, keyID string, delta int) error {
	count, err := lockKey(t, keyID)
	if err != nil {
		return err
	}
	return counts.Put(t, "count/"+keyID, max(0, count+delta))
}

// grant enrols a feed for a key and changes the key's grant to it, in one commit.
// At the key's limit, it first drops the grants that the key no longer uses.
func (g *Grants) grant(ctx context.Context, key *accounts.Key, e catalog.Enrolment, change func(*db.Tx, *feeds.Feed, *Grant) error) (Pass, error) {
	commit := func(t *db.Tx) (Pass, error) { return g.grantIn(t, key, e, change) }
	pass, err := db.Commit(ctx, g.db, commit)
	if !errors.Is(err, ErrTooMany) {
		return pass, err
	}
	if err := g.dropUnused(ctx, key.ID); err != nil {
		return Pass{}, err
	}
	return db.Commit(ctx, g.db, commit)
}

func (g *Grants) grantIn(t *db.Tx, key *accounts.Key, e catalog.Enrolment, change func(*db.Tx, *feeds.Feed, *Grant) error) (Pass, error) {
	e.ByKey = true
	feed, created, err := g.feeds.Enrol(t, e)
	if err != nil {
		return Pass{}, err
	}
	if feed.ClosedToKeys() {
		return Pass{}, ErrPrivate
	}
	if _, err := lockKey(t, key.ID); err != nil {
		return Pass{}, err
	}
	grant, err := db.OrNil(grants.Get(t, grantKey(feed.GrantID(), key.ID)))
	if err != nil {
		return Pass{}, err
	}
	isNew := grant == nil
	if isNew {
		grant, err = g.newGrant(t, key, &feed, created)
		if err != nil {
			return Pass{}, err
		}
		grant.URL = e.Address.URL
	}
	if err := change(t, &feed, grant); err != nil {
		return Pass{}, err
	}
	// The count is checked last, as the change may have ended another grant.
	if count, err := lockKey(t, key.ID); err != nil {
		return Pass{}, err
	} else if isNew && key.MaxFeeds > 0 && count > key.MaxFeeds {
		return Pass{}, ErrTooMany
	}
	if err := grants.Put(t, grantKey(grant.GrantID, key.ID), *grant); err != nil {
		return Pass{}, err
	}
	feed, err = g.markGranted(t, feed.ID, len(grant.Follows) > 0)
	return Pass{Feed: feed, Address: Address(key, feed.GrantID()), KeyID: key.ID, Grant: grant}, err
}

func (g *Grants) newGrant(t *db.Tx, key *accounts.Key, feed *feeds.Feed, created bool) (*Grant, error) {
	if feed.Sharing.KeysOnly && !created {
		// A full store refuses this as it would an unknown feed, or the answer would tell of another key.
		if full, err := g.feeds.Full(t); err != nil {
			return nil, err
		} else if full {
			return nil, catalog.ErrFull
		}
	}
	end, err := changelog.End(t)
	if err != nil {
		return nil, err
	}
	if err := addToCount(t, key.ID, +1); err != nil {
		return nil, err
	}
	grant := &Grant{KeyID: key.ID, GrantID: feed.GrantID(), Since: end}
	return grant, held.Put(t, heldKey(key.ID, grant.GrantID), grant.GrantID)
}

// markGranted notes in a feed that a key has it, and wakes the feed that is polled for a follower.
func (g *Grants) markGranted(t *db.Tx, id string, followed bool) (feeds.Feed, error) {
	feed, err := g.feeds.Change(t, id, func(feed *feeds.Feed) error {
		feed.Sharing.Granted = true
		if followed {
			feed.Sharing.Followed = true
			feed.Poll.Idle = false
			feed.Audience.Add(feeds.Sketch{}, t.Now)
		}
		return nil
	})
	if err != nil || !followed || !feed.IsMerged() {
		return feed, err
	}
	_, err = g.markGranted(t, feed.Follows.ID, true)
	return feed, err
}

// saveGrant writes a grant that lost a follow or a read, or deletes it if nothing is left. The key must be locked.
func (g *Grants) saveGrant(t *db.Tx, grant *Grant) error {
	if len(grant.Follows) > 0 {
		return grants.Put(t, grantKey(grant.GrantID, grant.KeyID), *grant)
	}
	var err error
	if grant.LastRead.IsZero() {
		t.Signal(accounts.TopicKeySettings, grant.KeyID)
		err = addToCount(t, grant.KeyID, -1)
		err = errors.Join(err, grants.Delete(t, grantKey(grant.GrantID, grant.KeyID)), held.Delete(t, heldKey(grant.KeyID, grant.GrantID)))
	} else {
		err = grants.Put(t, grantKey(grant.GrantID, grant.KeyID), *grant)
	}
	if err != nil {
		return err
	}
	feed, err := grantedFeed(t, grant.GrantID)
	if feed == nil || !feed.Sharing.Followed {
		return err
	}
	if err := g.reviewFollowed(t, feed.ID); err != nil || !feed.IsMerged() {
		return err
	}
	return g.reviewFollowed(t, feed.Follows.ID)
}

// reviewFollowed notes whether any key still follows a feed. One that only followers wanted goes idle at once.
func (g *Grants) reviewFollowed(t *db.Tx, id string) error {
	_, err := db.OrZero(g.feeds.Change(t, id, func(feed *feeds.Feed) error {
		grantIDs := []string{feed.GrantID()}
		for _, id := range feed.Merged {
			merged, err := db.OrZero(catalog.Get(t, id))
			if err != nil {
				return err
			}
			grantIDs = append(grantIDs, merged.GrantID())
		}
		read := false
		for _, grantID := range grantIDs {
			for row, err := range grants.Scan(t, engine.Range{Prefix: grantKey(grantID, "")}) {
				if err != nil || len(row.Value.Follows) > 0 {
					return err
				}
				read = true
			}
		}
		feed.Sharing.Followed = false
		if feed.Sharing.KeysOnly && !feed.Kept && feed.HasCopy() && !read && feed.Push.Subscribers == 0 {
			feed.Poll.Idle = true
		}
		return nil
	}))
	return err
}
