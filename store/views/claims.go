package views

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"feedweir/store/db"
	"feedweir/store/document"
	"feedweir/store/feeds/catalog"
	"feedweir/store/history"
	"feedweir/store/internal/engine"
)

// claimShards holds the ids and links that a view's entries have used. They are
// spread over shards, so that a new entry rewrites only a small part of them.
const (
	claimShards = db.Table[[]claim](engine.ViewClaims)
	shards      = 64
)

// A claim says which entry was the first in a view to use an id or a link.
type claim struct {
	_     struct{} `cbor:",toarray"`
	Name  uint64   // the digest of what is claimed
	Owner uint64   // the digest of the entry's key
	// Spelling is the digest of a link as its source wrote it, and of that source.
	Spelling uint64
	At       int64 // Unix seconds
}

func digest(parts ...string) uint64 {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return binary.BigEndian.Uint64(sum[:])
}

func ownerOf(key document.Sum) uint64 { return digest(string(key[:])) }

func shardKey(viewID string, shard uint64) string { return fmt.Sprintf("%s/%02x", viewID, shard) }

// claims reads a view's shards as they are needed, and holds what one build adds.
type claims struct {
	reader db.Reader // nil for a view that has none yet
	viewID string
	now    time.Time
	stored map[uint64][]claim // by shard
	added  map[uint64]claim   // by name
	err    error
}

func newClaims(r db.Reader, viewID string, now time.Time) *claims {
	return &claims{reader: r, viewID: viewID, now: now, stored: map[uint64][]claim{}, added: map[uint64]claim{}}
}

// holder returns the claim to a name, if there is one.
func (c *claims) holder(name uint64) (claim, bool) {
	if held, ok := c.added[name]; ok {
		return held, true
	}
	shard, loaded := c.stored[name%shards]
	if !loaded && c.reader != nil {
		var err error
		shard, err = db.OrZero(claimShards.Get(c.reader, shardKey(c.viewID, name%shards)))
		c.stored[name%shards], c.err = shard, errors.Join(c.err, err)
	}
	if at := slices.IndexFunc(shard, func(held claim) bool { return held.Name == name }); at >= 0 {
		return shard[at], true
	}
	return claim{}, false
}

// take claims a name for an entry, unless it is taken, and returns the claim that holds.
func (c *claims) take(name uint64, key document.Sum, spelling uint64) (held claim, fresh bool) {
	held, taken := c.holder(name)
	if !taken {
		held = claim{Name: name, Owner: ownerOf(key), Spelling: spelling, At: c.now.Unix()}
		c.added[name] = held
	}
	return held, !taken
}

// writes stores the new claims of the entries that made it into the view.
func (c *claims) writes(admitted map[uint64]bool) (writes []db.Write, _ error) {
	grown := map[uint64]bool{}
	for name, added := range c.added {
		if admitted[added.Owner] {
			c.stored[name%shards], grown[name%shards] = append(c.stored[name%shards], added), true
		}
	}
	for shard := range grown {
		write, err := claimShards.Prepare(shardKey(c.viewID, shard), c.stored[shard], time.Time{})
		writes, c.err = append(writes, write), errors.Join(c.err, err)
	}
	return writes, c.err
}

func dropClaims(t *db.Tx, viewID string) error {
	records, err := db.Records(t, claimShards.Name(), engine.Range{Prefix: viewID + "/"})
	for _, record := range records {
		err = errors.Join(err, claimShards.Delete(t, record.Key))
	}
	return err
}

// Prune forgets the claims that are past the retention, unless their entries are still in the view, and counts them.
func Prune(ctx context.Context, k *Keeper, retention time.Duration) (total int, _ error) {
	for v, err := range k.All(ctx) {
		if err != nil {
			return total, err
		}
		if !v.merges() && !v.Dedupe {
			continue
		}
		expired, err := db.OrZero(db.Commit(ctx, k.db, func(t *db.Tx) (int, error) { return k.prune(t, v.ID, t.Now.Add(-retention)) }))
		if total += expired; err != nil {
			return total, err
		}
	}
	return total, nil
}

// prune does not hold up a build. One that is under way may write a shard back as it read it, for the next pass to prune.
func (k *Keeper) prune(t *db.Tx, viewID string, cutoff time.Time) (expired int, _ error) {
	feed, err := catalog.Lock(t, viewID)
	if err != nil || feed.Added.After(cutoff) {
		return 0, err
	}
	stored, err := history.ReadStored(t, feed)
	if err != nil {
		return 0, err
	}
	current := make(map[uint64]bool, len(stored.Ledger.Entries))
	for i := range stored.Ledger.Entries {
		current[ownerOf(stored.Ledger.Entries[i].Key)] = true
	}
	records, err := db.Records(t, claimShards.Name(), engine.Range{Prefix: viewID + "/"})
	for _, record := range records {
		shard, _ := claimShards.Decode(t, record) // a damaged one goes
		before := len(shard)
		shard = slices.DeleteFunc(shard, func(c claim) bool { return c.At <= cutoff.Unix() && !current[c.Owner] })
		if expired += before - len(shard); len(shard) == 0 {
			err = errors.Join(err, claimShards.Delete(t, record.Key))
		} else if len(shard) < before {
			err = errors.Join(err, claimShards.Put(t, record.Key, shard))
		}
	}
	return expired, err
}
