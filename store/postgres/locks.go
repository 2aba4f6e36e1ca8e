package postgres

import (
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"feedweir/store/internal/engine"
)

// lockOf names the advisory lock of a key. A row lock alone would not do, as a
// missing key has no row. Keys whose hashes collide only wait for each other.
func (t *transaction) lockOf(table engine.Table, key string) string {
	return `('` + t.relation(table) + `'::regclass::oid::integer, hashtext(encode(` + key + `, 'hex')))`
}

func rowOf(r engine.Record) row {
	if r.Value == nil {
		r.Value = []byte{}
	}
	return row{pgtype.Timestamptz{Time: r.Due.Truncate(time.Microsecond).UTC(), Valid: !r.Due.IsZero()}, r.Value}
}

// hold notes that some keys are locked, and the records of those that have one.
func (t *transaction) hold(table engine.Table, keys []string, records []engine.Record) {
	for _, key := range keys {
		t.held.set(table, key, row{})
	}
	for _, record := range records {
		t.held.set(table, record.Key, rowOf(record))
	}
}

func (t *transaction) holds(table engine.Table, key string) bool {
	_, held := t.held[table][key]
	return held
}

// Get asks the server only for what is not locked, as nobody else changes the rest.
func (t *transaction) Get(table engine.Table, key string) (engine.Record, error) {
	switch r, held := t.held[table][key]; {
	case !held || t.failure != nil:
		return only(t.query(table, `SELECT key, due, value FROM `+t.relation(table)+` WHERE key = $1`, bytea(key)))
	case r.value == nil:
		return engine.Record{}, engine.ErrNotFound
	default:
		return engine.Record{Key: key, Value: slices.Clone(r.value), Due: r.due.Time}, nil
	}
}

func (t *transaction) Lock(table engine.Table, key string) (engine.Record, error) {
	if err := t.LockAhead(table, []string{key}); err != nil {
		return engine.Record{}, err
	}
	return t.Get(table, key)
}

// LockAhead reads in a second statement, whose snapshot is taken after the wait.
// The row locks keep out LockDue, and those who write without locking.
func (t *transaction) LockAhead(table engine.Table, keys []string) error {
	keys = slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return t.holds(table, key) })
	if len(keys) == 0 {
		return t.failure
	}
	list := byteas(keys)
	t.queue(`SELECT count(pg_advisory_xact_lock`+t.lockOf(table, "key")+`) FROM unnest($1::bytea[]) AS key`, list)
	records, err := t.query(table, `SELECT key, due, value FROM `+t.relation(table)+` WHERE key = ANY ($1::bytea[]) FOR UPDATE`, list)
	if err == nil {
		t.hold(table, keys, records)
	}
	return err
}

var errContended = errors.New("another transaction holds a lock that this one needs")

func (t *transaction) TryLock(table engine.Table, key string) (engine.Record, error) {
	if t.holds(table, key) {
		return t.Get(table, key)
	}
	try := `pg_try_advisory_xact_lock` + t.lockOf(table, "$1")
	taken := false
	t.queue(`SELECT `+try, bytea(key)).QueryRow(func(row pgx.Row) error { return row.Scan(&taken) })
	// Without the lock, this must not wait for the row either.
	records, err := t.query(table, `SELECT key, due, value FROM `+t.relation(table)+` WHERE key = $1 AND `+try+` FOR UPDATE`, bytea(key))
	if err == nil && !taken {
		t.failure = errContended
		err = errContended
	}
	if err != nil {
		return engine.Record{}, err
	}
	t.hold(table, []string{key}, records)
	return t.Get(table, key)
}

func (t *transaction) LockDue(table engine.Table, now time.Time, limit int) ([]engine.Record, error) {
	return t.query(table, `
		WITH locked AS MATERIALIZED (
			SELECT key, due, value FROM `+t.relation(table)+` WHERE due <= $1 ORDER BY due, key LIMIT $2 FOR UPDATE SKIP LOCKED)
		SELECT * FROM locked WHERE pg_try_advisory_xact_lock`+t.lockOf(table, "key")+` ORDER BY due, key`, now, limit)
}
