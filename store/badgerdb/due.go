package badgerdb

import (
	"cmp"
	"encoding/binary"
	"errors"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/dgraph-io/badger/v4"

	"feedweir/store/internal/engine"
)

// maxCachedDue bounds what each write to a timed table may have to copy.
const maxCachedDue = 64

// A dueEntry is a key of the index of due times.
type dueEntry struct {
	due uint64
	key string
}

func (e dueEntry) compare(other dueEntry) int {
	return cmp.Or(cmp.Compare(e.due, other.due), strings.Compare(e.key, other.key))
}

// afterAll sorts after every entry.
var afterAll = dueEntry{due: math.MaxUint64}

// A dueCache holds, in order, all entries of a table's index that come before next.
// Deleted keys pile up at the front of a queue, and Badger's iterator would step over each.
type dueCache struct {
	entries []dueEntry
	next    dueEntry
}

// dueCaches are shared with views, so neither the map nor its slices are ever changed.
type dueCaches map[engine.Table]dueCache

func (t *transaction) setCache(table engine.Table, cache dueCache) {
	t.caches = maps.Clone(t.caches)
	t.caches[table] = cache
}

func (t *transaction) addDue(table engine.Table, e dueEntry) error {
	cache := t.caches[table]
	if at, cached := slices.BinarySearchFunc(cache.entries, e, dueEntry.compare); !cached && e.compare(cache.next) < 0 {
		cache.entries = slices.Concat(cache.entries[:at], []dueEntry{e}, cache.entries[at:])
		if len(cache.entries) > maxCachedDue {
			cache = dueCache{cache.entries[:maxCachedDue], cache.entries[maxCachedDue]}
		}
		t.setCache(table, cache)
	}
	return t.txn.Set(dueKey(table, e.due, e.key), nil)
}

func (t *transaction) deleteDue(table engine.Table, e dueEntry) error {
	cache := t.caches[table]
	if at, cached := slices.BinarySearchFunc(cache.entries, e, dueEntry.compare); cached {
		cache.entries = slices.Concat(cache.entries[:at], cache.entries[at+1:])
		t.setCache(table, cache)
	}
	return t.txn.Delete(dueKey(table, e.due, e.key))
}

// dueAt returns the entry at a position of a table's index, or afterAll. The
// position may be just past the cache, which then takes in some more entries.
func (t *transaction) dueAt(table engine.Table, position, more int) dueEntry {
	if cache := t.caches[table]; position == len(cache.entries) && cache.next != afterAll {
		t.setCache(table, t.extend(table, cache, more))
	}
	if entries := t.caches[table].entries; position < len(entries) {
		return entries[position]
	}
	return afterAll
}

func (t *transaction) extend(table engine.Table, cache dueCache, more int) dueCache {
	entries := slices.Clip(cache.entries)
	prefix := tableKey('d', table, 0)
	it := t.txn.NewIterator(badger.IteratorOptions{Prefix: prefix})
	defer it.Close()
	for it.Seek(dueKey(table, cache.next.due, cache.next.key)); it.Valid(); it.Next() {
		rest := it.Item().Key()[len(prefix):]
		e := dueEntry{binary.BigEndian.Uint64(rest), string(rest[dueSize:])}
		if len(entries) == len(cache.entries)+more {
			return dueCache{entries, e}
		}
		entries = append(entries, e)
	}
	return dueCache{entries, afterAll}
}

// NextDue reads no more than it needs, as what a view adds to the cache is not kept.
func (t *transaction) NextDue(table engine.Table) (time.Time, error) {
	if e := t.dueAt(table, 0, 1); e != afterAll {
		return timeOf(e.due), nil
	}
	return time.Time{}, nil
}

func (t *transaction) LockDue(table engine.Table, now time.Time, limit int) ([]engine.Record, error) {
	var records []engine.Record
	for {
		e := t.dueAt(table, len(records), maxCachedDue/2)
		if e.due > microsOf(now) || len(records) == limit {
			return records, nil
		}
		record, err := t.Get(table, e.key)
		if errors.Is(err, engine.ErrNotFound) || (err == nil && microsOf(record.Due) != e.due) {
			err = t.deleteDue(table, e) // left by a value that Badger lost
		} else {
			records = append(records, record)
		}
		if err != nil {
			return nil, err
		}
	}
}
