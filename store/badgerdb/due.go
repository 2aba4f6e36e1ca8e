package badgerdb

import (
	"cmp"
	"encoding/binary"
	"errors"
	"iter"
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

// A dueCache holds, in order, all entries of a table's index that are due before a time.
// Deleted keys pile up at the front of a queue, and Badger's iterator would step over each.
type dueCache struct {
	entries []dueEntry
	before  uint64
}

// dueCaches are shared with views, so neither the map nor its slices are ever changed.
type dueCaches map[engine.Table]dueCache

func (t *transaction) setCache(table engine.Table, cache dueCache) {
	t.caches = maps.Clone(t.caches)
	t.caches[table] = cache
}

func (t *transaction) addDue(table engine.Table, e dueEntry) error {
	cache := t.caches[table]
	if at, cached := slices.BinarySearchFunc(cache.entries, e, dueEntry.compare); !cached && e.due < cache.before {
		cache.entries = slices.Concat(cache.entries[:at], []dueEntry{e}, cache.entries[at:])
		if len(cache.entries) > maxCachedDue {
			cache.before = cache.entries[maxCachedDue].due
			cache.entries = slices.DeleteFunc(cache.entries, func(e dueEntry) bool { return e.due == cache.before })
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

// index visits a table's index, earliest first. The stretch that it finds empty is added to the cache.
func (t *transaction) index(table engine.Table) iter.Seq[dueEntry] {
	return func(yield func(dueEntry) bool) {
		cache := t.caches[table]
		for _, e := range cache.entries {
			if !yield(e) {
				return
			}
		}
		prefix := tableKey('d', table, 0)
		it := t.txn.NewIterator(badger.IteratorOptions{Prefix: prefix})
		defer it.Close()
		it.Seek(dueKey(table, cache.before, ""))
		first := uint64(math.MaxUint64)
		if it.Valid() {
			first = binary.BigEndian.Uint64(it.Item().Key()[len(prefix):])
		}
		if first != cache.before {
			t.setCache(table, dueCache{t.caches[table].entries, first})
		}
		for ; it.Valid(); it.Next() {
			rest := it.Item().Key()[len(prefix):]
			if !yield(dueEntry{binary.BigEndian.Uint64(rest), string(rest[dueSize:])}) {
				return
			}
		}
	}
}

func (t *transaction) NextDue(table engine.Table) (time.Time, error) {
	for e := range t.index(table) {
		return timeOf(e.due), nil
	}
	return time.Time{}, nil
}

func (t *transaction) LockDue(table engine.Table, now time.Time, limit int) ([]engine.Record, error) {
	var records []engine.Record
	for e := range t.index(table) {
		if e.due > microsOf(now) || len(records) == limit {
			break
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
	return records, nil
}
