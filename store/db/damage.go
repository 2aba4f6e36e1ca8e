package db

import (
	"cmp"
	"context"
	"errors"
	"hash/crc32"
	"maps"
	"slices"
	"sync"

	"feedweir/store/internal/engine"
)

// ErrDamaged means that a stored record failed its checksum. Badger hands back
// an unreadable value as an empty one, without an error, so we keep our own.
//
// There is one policy for such a record. It is reported, and holds up no other:
// a scan passes over it, and a writer takes it for missing, and so rebuilds or
// removes it. Only someone who reads that very record gets this error.
var ErrDamaged = errors.New("a stored record is damaged")

// Missing reports whether an error says that a record is absent or damaged.
func Missing(err error) bool { return errors.Is(err, ErrNotFound) || errors.Is(err, ErrDamaged) }

// OrZero turns a missing record into its zero value.
func OrZero[T any](value T, err error) (T, error) {
	if Missing(err) {
		return *new(T), nil
	}
	return value, err
}

// OrNil turns a missing record into nil.
func OrNil[T any](value T, err error) (*T, error) {
	if err != nil {
		return OrZero[*T](nil, err)
	}
	return &value, nil
}

// A DamagedRecord names a record that cannot be read.
type DamagedRecord struct {
	Table string
	Key   string // in the table "feeds", the feed's id
}

// maxReported bounds the memory and the log lines that a ruined store can cost.
const maxReported = 1000

type damageList struct {
	mu   sync.Mutex
	sums map[DamagedRecord]uint32 // of the damaged bytes, to tell when they were replaced
}

func (d *DB) report(table engine.Table, record engine.Record) {
	d.damage.mu.Lock()
	defer d.damage.mu.Unlock()
	name := DamagedRecord{string(table), record.Key}
	if _, known := d.damage.sums[name]; known || len(d.damage.sums) == maxReported {
		return
	}
	if d.damage.sums == nil {
		d.damage.sums = map[DamagedRecord]uint32{}
	}
	d.damage.sums[name] = crc32.ChecksumIEEE(record.Value)
	// Most keys begin with a feed's id, of which only the start may be logged.
	d.Log.Error(ErrDamaged.Error(), "table", table, "key", record.Key[:min(len(record.Key), 8)])
}

// Damaged lists the damaged records that this process has met, and that have not been rebuilt or removed since.
func (d *DB) Damaged(ctx context.Context) ([]DamagedRecord, error) {
	d.damage.mu.Lock()
	sums := maps.Clone(d.damage.sums)
	d.damage.mu.Unlock()
	if len(sums) == 0 {
		return nil, nil
	}
	return View(ctx, d, func(r Reader) (left []DamagedRecord, _ error) {
		for name, sum := range sums {
			record, err := OrNil(r.Get(engine.Table(name.Table), name.Key))
			if err != nil {
				return nil, err
			}
			if record != nil && crc32.ChecksumIEEE(record.Value) == sum {
				left = append(left, name)
				continue
			}
			d.damage.mu.Lock()
			delete(d.damage.sums, name)
			d.damage.mu.Unlock()
		}
		slices.SortFunc(left, func(a, b DamagedRecord) int { return cmp.Or(cmp.Compare(a.Table, b.Table), cmp.Compare(a.Key, b.Key)) })
		return left, nil
	})
}
