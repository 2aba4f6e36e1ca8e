package badgerdb

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/dgraph-io/badger/v4"

	"feedweir/store/internal/engine"
)

type transaction struct {
	txn     *badger.Txn
	caches  dueCaches
	signals []engine.Signal
	mapped  *sync.RWMutex // the database's
	// known spares a write the search for a record that was just read. It is nil in a view.
	known map[recordName]extent
	// appended has the last number of each table whose latest write in this commit was an Append.
	appended map[engine.Table]uint64

	written  int64 // roughly, in bytes
	ordinary bool  // it puts a record that can wait while the disk is nearly full
}

type recordName struct {
	table engine.Table
	key   string
}

// An extent tells which other keys a record has. That of an absent one is zero.
type extent struct {
	chunks byte
	due    uint64
}

func (t *transaction) note(table engine.Table, key string, e extent) {
	if t.known != nil {
		t.known[recordName{table, key}] = e
	}
}

// pin keeps an iterator open, as only that stops the collector from deleting
// a log file between our finding a key and reading its value.
func pin(txn *badger.Txn) (unpin func()) {
	return txn.NewIterator(badger.IteratorOptions{Prefix: []byte(formatKey)}).Close
}

func (t *transaction) Get(table engine.Table, key string) (engine.Record, error) {
	item, err := t.txn.Get(recordKey(table, key))
	if errors.Is(err, badger.ErrKeyNotFound) {
		t.note(table, key, extent{})
		return engine.Record{}, engine.ErrNotFound
	} else if err != nil {
		return engine.Record{}, err
	}
	return t.record(table, key, item)
}

// Lock is Get, because only one transaction writes at a time.
func (t *transaction) Lock(table engine.Table, key string) (engine.Record, error) {
	return t.Get(table, key)
}

func (t *transaction) TryLock(table engine.Table, key string) (engine.Record, error) {
	return t.Get(table, key)
}

func (t *transaction) LockAhead(engine.Table, []string) error { return nil }

// FirstKeys seeks with one iterator, as making one costs more than a seek.
func (t *transaction) FirstKeys(table engine.Table, ranges []engine.Range) ([]string, error) {
	keys := make([]string, len(ranges))
	start := len(recordKey(table, ""))
	if len(ranges) == 0 {
		return keys, nil
	}
	it := t.txn.NewIterator(badger.IteratorOptions{Prefix: recordKey(table, "")})
	defer it.Close()
	for i, r := range ranges {
		it.Seek(recordKey(table, max(r.From, r.Prefix)))
		if it.ValidForPrefix(recordKey(table, r.Prefix)) {
			keys[i] = string(it.Item().Key()[start:])
		}
	}
	return keys, nil
}

// record copies an item out. A value that Badger lost comes out short, and
// fails the store's checksum.
func (t *transaction) record(table engine.Table, key string, item *badger.Item) (engine.Record, error) {
	t.mapped.RLock()
	defer t.mapped.RUnlock()
	value, err := item.ValueCopy(nil)
	if err != nil {
		return engine.Record{}, err
	}
	value = slices.Grow(value, int(item.UserMeta())*chunkSize)
	for number := range item.UserMeta() {
		chunk, err := t.txn.Get(chunkKey(table, key, number))
		if err == nil {
			err = chunk.Value(func(part []byte) error {
				value = append(value, part...)
				return nil
			})
		}
		if err != nil && !errors.Is(err, badger.ErrKeyNotFound) {
			return engine.Record{}, err
		}
	}
	due, value := splitDue(table, value)
	t.note(table, key, extent{item.UserMeta(), due})
	record := engine.Record{Key: key, Value: value}
	if due != 0 {
		record.Due = timeOf(due)
	}
	return record, nil
}

func timeOf(micros uint64) time.Time { return time.UnixMicro(int64(micros)).UTC() }

func microsOf(due time.Time) uint64 {
	if due.IsZero() {
		return 0
	}
	return uint64(max(1, due.UnixMicro()))
}

func (t *transaction) Scan(table engine.Table, r engine.Range) iter.Seq2[engine.Record, error] {
	return func(yield func(engine.Record, error) bool) {
		prefix := recordKey(table, r.Prefix)
		start := recordKey(table, max(r.From, r.Prefix))
		if r.Reverse {
			start = append(slices.Clone(prefix), bytes.Repeat([]byte{0xff}, engine.MaxKeySize)...)
			if from := recordKey(table, r.From); r.From != "" && bytes.Compare(from, start) < 0 {
				start = from
			}
		}
		it := t.txn.NewIterator(badger.IteratorOptions{Prefix: prefix, Reverse: r.Reverse})
		defer it.Close()
		seen := 0
		for it.Seek(start); it.Valid(); it.Next() {
			key := it.Item().Key()[len(prefix)-len(r.Prefix):]
			if r.Unwanted != nil && t.isUnwanted(r, table, key, it.Item()) {
				continue
			}
			record, err := t.record(table, string(key), it.Item())
			seen++
			if !yield(record, err) || err != nil || seen == r.Limit {
				return
			}
		}
	}
}

func (t *transaction) isUnwanted(r engine.Range, table engine.Table, key []byte, item *badger.Item) (unwanted bool) {
	if item.UserMeta() == 0 {
		t.mapped.RLock()
		defer t.mapped.RUnlock()
		_ = item.Value(func(value []byte) error { // reading the record meets the same error
			_, value = splitDue(table, value)
			unwanted = r.Unwanted(key, value)
			return nil
		})
	}
	return unwanted
}

func (t *transaction) Put(table engine.Table, r engine.Record) error {
	value := r.Value
	due := microsOf(r.Due)
	if table.Timed() {
		value = append(binary.BigEndian.AppendUint64(make([]byte, 0, dueSize+len(value)), due), value...)
	} else if due != 0 {
		return fmt.Errorf("the table %s takes no due times", table)
	}
	chunks := max(0, len(value)-1) / chunkSize
	if chunks > math.MaxUint8 {
		return fmt.Errorf("a record of %d bytes is too large to store", len(value))
	}
	if err := t.unlink(table, r.Key); err != nil {
		return err
	}
	t.note(table, r.Key, extent{byte(chunks), due})
	t.written += int64(len(value))
	t.ordinary = t.ordinary || !table.Essential()
	for number := range byte(chunks) {
		rest := value[(int(number)+1)*chunkSize:]
		if err := t.txn.Set(chunkKey(table, r.Key, number), rest[:min(len(rest), chunkSize)]); err != nil {
			return err
		}
	}
	if due != 0 {
		if err := t.addDue(table, dueEntry{due, r.Key}); err != nil {
			return err
		}
	}
	return t.txn.SetEntry(badger.NewEntry(recordKey(table, r.Key), value[:min(len(value), chunkSize)]).WithMeta(byte(chunks)))
}

func (t *transaction) Append(table engine.Table, least uint64, value []byte) error {
	number := max(t.lastNumber(table)+1, least)
	key := engine.NumberKey(number)
	t.note(table, key, extent{})
	err := t.Put(table, engine.Record{Key: key, Value: value})
	t.appended[table] = number
	return err
}

func (t *transaction) lastNumber(table engine.Table) uint64 {
	if last, known := t.appended[table]; known {
		return last
	}
	it := t.txn.NewIterator(badger.IteratorOptions{Prefix: recordKey(table, ""), Reverse: true})
	defer it.Close()
	it.Seek(recordKey(table, engine.NumberKey(math.MaxUint64)))
	if it.Valid() {
		return engine.KeyNumber(string(it.Item().Key()))
	}
	return 0
}

func (t *transaction) Delete(table engine.Table, key string) error {
	if err := t.unlink(table, key); err != nil {
		return err
	}
	t.note(table, key, extent{})
	return t.txn.Delete(recordKey(table, key))
}

// unlink deletes the later chunks and the index entry of a record, if it exists.
func (t *transaction) unlink(table engine.Table, key string) error {
	t.written += int64(len(table) + len(key))
	delete(t.appended, table)
	e, err := t.extentOf(table, key)
	if err != nil {
		return err
	}
	for number := range e.chunks {
		if err := t.txn.Delete(chunkKey(table, key, number)); err != nil {
			return err
		}
	}
	if e.due == 0 {
		return nil
	}
	return t.deleteDue(table, dueEntry{e.due, key})
}

func (t *transaction) extentOf(table engine.Table, key string) (e extent, err error) {
	if known, ok := t.known[recordName{table, key}]; ok {
		return known, nil
	} else if table == engine.Queue { // every poll writes it twice, and its values are only ids
		return e, nil
	}
	item, err := t.txn.Get(recordKey(table, key))
	if errors.Is(err, badger.ErrKeyNotFound) {
		return e, nil
	} else if err != nil {
		return e, err
	}
	e.chunks = item.UserMeta()
	if !table.Timed() {
		return e, nil
	}
	err = item.Value(func(value []byte) error {
		e.due, _ = splitDue(table, value)
		return nil
	})
	return e, err
}

func (t *transaction) Signal(s engine.Signal) {
	if !slices.Contains(t.signals, s) {
		t.signals = append(t.signals, s)
	}
}
