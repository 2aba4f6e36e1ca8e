// Package engine is the contract between the store and a database: ordered
// tables of opaque records, transactions, an index of due times, and signals.
// Every rule about feeds lives above it, so each is written once for all engines.
package engine

import (
	"context"
	"encoding/binary"
	"errors"
	"iter"
	"time"
)

// ErrNotFound means that a table has no record with the given key.
var ErrNotFound = errors.New("not found")

// ErrLost means that commits which were acknowledged are gone or damaged.
var ErrLost = errors.New("the store has lost data")

// MaxKeySize is the longest key that every engine can index.
const MaxKeySize = 1024

// A Record is one row of a table.
type Record struct {
	Key   string // any bytes, up to MaxKeySize; tables are ordered by them
	Value []byte
	// Due lists the record in its table's index of due times, to the
	// microsecond. Zero leaves it out. Only timed tables may set it.
	Due time.Time
}

// NumberKey returns a key that sorts as a number does.
func NumberKey(number uint64) string { return string(binary.BigEndian.AppendUint64(nil, number)) }

// KeyNumber returns the number that a key ends with.
func KeyNumber(key string) uint64 { return binary.BigEndian.Uint64([]byte(key[len(key)-8:])) }

// A Range selects the keys of a table that start with Prefix.
type Range struct {
	Prefix  string
	From    string // the first key to visit, if it exists; empty for the range's end
	Reverse bool
	Limit   int // zero for no limit
	// Unwanted, if set, lets an engine pass over a record without copying it. It must not keep the bytes.
	Unwanted func(key, value []byte) bool
}

// A Reader reads tables. Its other methods may be called during a Scan.
type Reader interface {
	Get(t Table, key string) (Record, error)
	Scan(t Table, r Range) iter.Seq2[Record, error]
	// NextDue returns a table's earliest due time, or zero if it has none.
	NextDue(t Table) (time.Time, error)
}

// A Tx reads and writes tables atomically, and sees its own writes. Keep it
// small: an engine may refuse one of more than MaxWrites writes.
type Tx interface {
	Reader
	// Lock is Get, but transactions that lock the same key, whether it exists
	// or not, run one after the other.
	Lock(t Table, key string) (Record, error)
	// TryLock is Lock, but does not wait: if another transaction holds the key,
	// it fails, and this one is a conflict.
	TryLock(t Table, key string) (Record, error)
	// LockAhead is Lock for some keys, in their order, where that saves round
	// trips: to lock or get one of them afterwards takes none.
	LockAhead(t Table, keys []string) error
	// FirstKeys returns the first key of each range, or "" for an empty one, in
	// one round trip. It heeds only Prefix and From.
	FirstKeys(t Table, ranges []Range) ([]string, error)
	// LockDue locks the records that are due at now, earliest first. It skips
	// those that another transaction holds rather than wait for them.
	LockDue(t Table, now time.Time, limit int) ([]Record, error)
	Put(t Table, r Record) error
	// Append puts a value under the NumberKey after the table's last, or of
	// 1, or of least if that is higher.
	// Transactions that append to a table commit in the order of their numbers.
	Append(t Table, least uint64, value []byte) error
	// Delete succeeds whether or not the key exists.
	Delete(t Table, key string) error
	// Signal tells every node's listener about a record, if the Tx commits.
	Signal(s Signal)
}

// MaxWrites is how many writes of any size one Tx may count on.
const MaxWrites = 256

// A Signal says that a record changed. The zero Signal says that signals may
// have been lost, so anything may have changed.
type Signal struct {
	Table Table
	Key   string // printable, and under 200 bytes
}

// An Engine is an open database.
type Engine interface {
	// View calls read with one consistent snapshot.
	View(ctx context.Context, read func(Reader) error) error
	// Update calls write and commits durably unless that fails. It may call
	// write again after a conflict. This node's listener has heard the
	// transaction's signals by the time Update returns. If the answer of a
	// shared database is lost, Update fails though it may have committed.
	Update(ctx context.Context, write func(Tx) error) error
	// Listen sets the one listener, which must not block.
	Listen(listener func(Signal))
	// Shared reports whether other processes may write to the same data.
	Shared() bool
	// Format returns the format version of the data. Before Upgrade it may be an
	// earlier one, and then the engine is only to be read.
	Format() int
	// Upgrade marks the data as FormatVersion's, and shuts earlier releases out.
	Upgrade(ctx context.Context) error
	// Identity changes whenever the engine may hold an earlier copy of its data.
	// A backup does not carry it.
	Identity() string
	// Writable returns an ErrDiskFull while Update refuses ordinary writes.
	Writable() error
	// Lost returns an ErrLost, with advice, from when the engine finds that it
	// lost data until the operator accepts that.
	Lost() error
	// Verify checks the engine's own files, and then is Lost.
	Verify(ctx context.Context) error
	// Optimise reclaims space. It is safe to interrupt.
	Optimise(ctx context.Context) error
	// Size returns the bytes that the data takes on disk.
	Size(ctx context.Context) (int64, error)
	Close() error
}
