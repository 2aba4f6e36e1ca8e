package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/pgxpool"

	"feedweir/store/internal/engine"
)

// A transaction takes one round trip for each read, and one to end. BEGIN and
// the writes need no answer, so they travel ahead of whatever is sent next.
type transaction struct {
	ctx     context.Context
	conn    *pgxpool.Conn
	unsent  *pgx.Batch
	bulk    int   // the bytes of the values in unsent
	failure error // ends the transaction, whatever the caller makes of it
	signals []engine.Signal
}

func (d *database) begin(ctx context.Context, pool *pgxpool.Pool, statement string) (*transaction, error) {
	conn, err := d.acquire(ctx, pool)
	if err != nil {
		return nil, err
	}
	t := &transaction{ctx: ctx, conn: conn, unsent: &pgx.Batch{}}
	t.queue(statement)
	return t, nil
}

// end rolls back what was not committed. If that fails, the pool drops the connection.
func (t *transaction) end() {
	defer t.conn.Release()
	if conn := t.conn.Conn().PgConn(); !conn.IsClosed() && conn.TxStatus() != 'I' {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(t.ctx), patience)
		defer cancel()
		_ = conn.Exec(ctx, "ROLLBACK").Close()
	}
}

func (t *transaction) queue(statement string, args ...any) *pgx.QueuedQuery {
	return t.unsent.Queue(statement, args...)
}

// exchange sends what is queued, and allows time for an answer of some bytes.
func (t *transaction) exchange(answer int) error {
	if t.failure == nil {
		ctx, cancel := context.WithTimeout(t.ctx, patience+time.Duration((t.bulk+answer)/slowestTransfer)*time.Second)
		defer cancel()
		t.failure = explain(t.ctx, t.conn.SendBatch(ctx, t.unsent).Close())
	}
	t.unsent, t.bulk = &pgx.Batch{}, 0
	return t.failure
}

// largestAnswer guesses how many bytes a read of a table may bring.
func largestAnswer(table engine.Table) int {
	switch table {
	case engine.Bodies, engine.Originals, engine.Ledgers, engine.Archive, engine.Imports:
		return 64 << 20
	default:
		return 0
	}
}

// query runs a statement whose rows are a key, a due time and a value.
func (t *transaction) query(table engine.Table, statement string, args ...any) (records []engine.Record, _ error) {
	t.queue(statement, args...).Query(func(rows pgx.Rows) (err error) {
		records, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (record engine.Record, _ error) {
			var key []byte
			var due pgtype.Timestamptz
			err := row.Scan(&key, &due, &record.Value)
			record.Key, record.Due = string(key), due.Time.UTC()
			return record, err
		})
		return err
	})
	if err := t.exchange(largestAnswer(table)); err != nil {
		return nil, err
	}
	return records, nil
}

func only(records []engine.Record, err error) (engine.Record, error) {
	if err != nil {
		return engine.Record{}, err
	}
	if len(records) == 0 {
		return engine.Record{}, engine.ErrNotFound
	}
	return records[0], nil
}

// bytea is never nil, which would be NULL.
func bytea(key string) []byte { return append([]byte{}, key...) }

func (t *transaction) Get(table engine.Table, key string) (engine.Record, error) {
	return only(t.query(table, `SELECT key, due, value FROM `+relation(table)+` WHERE key = $1`, bytea(key)))
}

// lockOf names the advisory lock of a key. A row lock alone would not do, as a
// missing key has no row. Keys whose hashes collide only wait for each other.
func lockOf(table engine.Table, key string) string {
	return `('` + relation(table) + `'::regclass::oid::integer, hashtext(encode(` + key + `, 'hex')))`
}

// Lock reads in a second statement, whose snapshot is taken after the wait.
// The row lock keeps out LockDue, and those who write without locking.
func (t *transaction) Lock(table engine.Table, key string) (engine.Record, error) {
	t.queue(`SELECT pg_advisory_xact_lock`+lockOf(table, "$1"), bytea(key))
	return only(t.query(table, `SELECT key, due, value FROM `+relation(table)+` WHERE key = $1 FOR UPDATE`, bytea(key)))
}

var errContended = errors.New("another transaction holds a lock that this one needs")

func (t *transaction) TryLock(table engine.Table, key string) (engine.Record, error) {
	try, held := `pg_try_advisory_xact_lock`+lockOf(table, "$1"), false
	t.queue(`SELECT `+try, bytea(key)).QueryRow(func(row pgx.Row) error { return row.Scan(&held) })
	// Without the lock, this must not wait for the row either.
	records, err := t.query(table, `SELECT key, due, value FROM `+relation(table)+` WHERE key = $1 AND `+try+` FOR UPDATE`, bytea(key))
	if err == nil && !held {
		t.failure, err = errContended, errContended
	}
	return only(records, err)
}

func (t *transaction) LockDue(table engine.Table, now time.Time, limit int) ([]engine.Record, error) {
	return t.query(table, `
		WITH locked AS MATERIALIZED (
			SELECT key, due, value FROM `+relation(table)+` WHERE due <= $1 ORDER BY due, key LIMIT $2 FOR UPDATE SKIP LOCKED)
		SELECT * FROM locked WHERE pg_try_advisory_xact_lock`+lockOf(table, "key")+` ORDER BY due, key`, now, limit)
}

func (t *transaction) NextDue(table engine.Table) (time.Time, error) {
	var due pgtype.Timestamptz
	t.queue(`SELECT min(due) FROM ` + relation(table)).QueryRow(func(row pgx.Row) error { return row.Scan(&due) })
	err := t.exchange(0)
	return due.Time.UTC(), err
}

func (t *transaction) Put(table engine.Table, r engine.Record) error {
	if !r.Due.IsZero() && !table.Timed() {
		return fmt.Errorf("the table %s takes no due times", table)
	}
	t.bulk += len(r.Value)
	t.queue(`INSERT INTO `+relation(table)+` (key, due, value) VALUES ($1, $2, coalesce($3::bytea, ''))
		ON CONFLICT (key) DO UPDATE SET due = excluded.due, value = excluded.value`,
		bytea(r.Key), pgtype.Timestamptz{Time: r.Due, Valid: !r.Due.IsZero()}, r.Value)
	return t.failure
}

// Append travels with the COMMIT, so no node holds the table's lock across a round trip.
func (t *transaction) Append(table engine.Table, value []byte) error {
	t.bulk += len(value)
	t.queue(`SELECT pg_advisory_xact_lock` + lockOf(table, "''"))
	t.queue(`INSERT INTO `+relation(table)+` (key, value) VALUES (int8send(1 + coalesce(
		(SELECT ('x' || encode(key, 'hex'))::bit(64)::bigint FROM `+relation(table)+` ORDER BY key DESC LIMIT 1), 0)), $1)`, value)
	return t.failure
}

func (t *transaction) Delete(table engine.Table, key string) error {
	t.queue(`DELETE FROM `+relation(table)+` WHERE key = $1`, bytea(key))
	return t.failure
}

func (t *transaction) Signal(s engine.Signal) {
	if !slices.Contains(t.signals, s) {
		t.signals = append(t.signals, s)
	}
}
