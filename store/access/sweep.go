package access

import (
	"context"
	"errors"
	"strings"
	"time"

	"feedweir/store/db"
	"feedweir/store/internal/engine"
)

// unusedAfter is how long a feed that a key no longer reads keeps its place under max_feeds.
const unusedAfter = 30 * 24 * time.Hour

// Revoke deletes a key, which ends its addresses at once, and then its grants and follows.
func (g *Grants) Revoke(ctx context.Context, keyID string) error {
	if err := g.accounts.RevokeKey(ctx, keyID); err != nil {
		return err
	}
	if err := g.forget(engine.Reclaiming(ctx), keyID); err != nil {
		g.db.Log.Warn("a key is revoked, and its follows will be cleared away later", "error", err)
	}
	return nil
}

// Sweep deletes what revoked keys have left. It may be killed at any point, or run on many nodes at once.
func (g *Grants) Sweep(ctx context.Context) error {
	ctx = engine.Reclaiming(ctx)
	for record, err := range g.db.Walk(ctx, counts.Name(), "count/") {
		if err != nil {
			return err
		}
		keyID := strings.TrimPrefix(record.Key, "count/")
		if _, err := g.accounts.Key(ctx, keyID); !errors.Is(err, db.ErrNotFound) {
			continue
		}
		if err := g.forget(ctx, keyID); err != nil {
			return err
		}
	}
	return nil
}

func (g *Grants) forget(ctx context.Context, keyID string) error {
	if err := g.dropGrants(ctx, keyID, func(db.Reader, *Grant) (bool, error) { return true, nil }); err != nil {
		return err
	}
	if err := g.db.DeletePrefix(ctx, follows.Name(), followKey(keyID, "")); err != nil {
		return err
	}
	// The count goes last, as Sweep finds the key by it.
	return g.db.Update(ctx, func(t *db.Tx) error { return counts.Delete(t, "count/"+keyID) })
}

// dropUnused drops a key's grants to feeds that are gone, or that it neither follows nor has lately read.
func (g *Grants) dropUnused(ctx context.Context, keyID string) error {
	return g.dropGrants(ctx, keyID, func(r db.Reader, grant *Grant) (bool, error) {
		if len(grant.Follows) == 0 && g.db.Now().Sub(grant.LastRead) > unusedAfter {
			return true, nil
		}
		feed, err := grantedFeed(r, grant.GrantID)
		return feed == nil, err
	})
}

func (g *Grants) dropGrants(ctx context.Context, keyID string, unwanted func(db.Reader, *Grant) (bool, error)) error {
	isUnwanted := func(r db.Reader, grantID string) (bool, error) {
		grant, err := db.OrZero(grants.Get(r, grantKey(grantID, keyID)))
		if err != nil {
			return false, err
		}
		return unwanted(r, &grant)
	}
	doomed, err := db.View(ctx, g.db, func(r db.Reader) ([]string, error) {
		var doomed []string
		for row, err := range held.Scan(r, engine.Range{Prefix: heldKey(keyID, "")}) {
			if err != nil {
				return nil, err
			}
			if drop, err := isUnwanted(r, row.Value); err != nil {
				return nil, err
			} else if drop {
				doomed = append(doomed, row.Value)
			}
		}
		return doomed, nil
	})
	if err != nil {
		return err
	}
	// A grant may write two feeds.
	return db.InBatches(ctx, g.db, doomed, db.BatchSize/2, func(t *db.Tx, grantID string) error {
		if _, err := lockKey(t, keyID); err != nil {
			return err
		}
		if _, err := held.Get(t, heldKey(keyID, grantID)); errors.Is(err, db.ErrNotFound) {
			return nil // another node was quicker
		}
		if drop, err := isUnwanted(t, grantID); err != nil || !drop {
			return err
		}
		return g.saveGrant(t, &Grant{KeyID: keyID, GrantID: grantID})
	})
}
