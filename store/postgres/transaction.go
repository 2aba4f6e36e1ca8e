package postgres

import (
	"context"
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
	ctx    context.Context
	conn   *pgxpool.Conn
	format int
	unsent *pgx.Batch
	// unwritten has the writes that are not in unsent yet, and held all that is locked.
	unwritten, held rows
	bulk            int   // the bytes of the values to send
	failure         error // ends the transaction, whatever the caller makes of it
	signals         []engine.Signal
}

func (d *database) begin(ctx context.Context, pool *pgxpool.Pool, statement string) (*transaction, error) {
	conn, err := d.acquire(ctx, pool)
	if err != nil {
		return nil, err
	}
	t := &transaction{ctx: ctx, conn: conn, format: d.Format(), unsent: &pgx.Batch{}, unwritten: rows{}, held: rows{}}
	t.queue(statement)
	return t, nil
}

func (t *transaction) relation(table engine.Table) string { return relationIn(t.format, table) }

// end rolls back what was not committed. If that fails, the pool drops the connection.
func (t *transaction) end() {
	defer t.conn.Release()
	if conn := t.conn.Conn().PgConn(); !conn.IsClosed() && conn.TxStatus() != 'I' {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(t.ctx), timeout)
		defer cancel()
		_ = conn.Exec(ctx, "ROLLBACK").Close()
	}
}

func (t *transaction) queue(statement string, args ...any) *pgx.QueuedQuery {
	t.queueWrites()
	return t.unsent.Queue(statement, args...)
}

// exchange sends what is queued, and allows time for an answer of some bytes.
func (t *transaction) exchange(answer int) error {
	if t.failure == nil {
		ctx, cancel := context.WithTimeout(t.ctx, timeout+time.Duration((t.bulk+answer)/slowestTransfer)*time.Second)
		defer cancel()
		t.failure = explain(t.ctx, t.conn.SendBatch(ctx, t.unsent).Close())
	}
	t.unsent = &pgx.Batch{}
	t.bulk = 0
	return t.failure
}

// largestAnswer guesses how many bytes a read of a table may bring.
func largestAnswer(table engine.Table) int {
	switch table {
	case engine.Bodies, engine.Originals, engine.Ledgers, engine.Archive, engine.Entries, engine.Imports:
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
			record.Key = string(key)
			record.Due = due.Time.UTC()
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

func byteas(keys []string) (list [][]byte) {
	for _, key := range keys {
		list = append(list, bytea(key))
	}
	return list
}

func (t *transaction) NextDue(table engine.Table) (time.Time, error) {
	var due pgtype.Timestamptz
	t.queue(`SELECT min(due) FROM ` + t.relation(table)).QueryRow(func(row pgx.Row) error { return row.Scan(&due) })
	err := t.exchange(0)
	return due.Time.UTC(), err
}

func (t *transaction) Signal(s engine.Signal) {
	if !slices.Contains(t.signals, s) {
		t.signals = append(t.signals, s)
	}
}
