package postgres

import (
	"fmt"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5/pgtype"

	"feedweir/store/internal/engine"
)

// bulkyValue and larger get a statement of their own, as an array would cost the server another copy.
const bulkyValue = 16 << 10

// A row is a record, or with a nil value the lack of one.
type row struct {
	due   pgtype.Timestamptz
	value []byte
}

// rows has some rows of some tables, by key.
type rows map[engine.Table]map[string]row

func (r rows) set(table engine.Table, key string, to row) {
	if r[table] == nil {
		r[table] = map[string]row{}
	}
	r[table][key] = to
}

func (t *transaction) Put(table engine.Table, r engine.Record) error {
	if !r.Due.IsZero() && !table.Timed() {
		return fmt.Errorf("the table %s takes no due times", table)
	}
	t.bulk += len(r.Value)
	return t.write(table, r.Key, rowOf(r))
}

func (t *transaction) Delete(table engine.Table, key string) error { return t.write(table, key, row{}) }

func (t *transaction) write(table engine.Table, key string, to row) error {
	t.unwritten.set(table, key, to)
	if _, held := t.held[table][key]; held {
		t.held.set(table, key, to)
	}
	return t.failure
}

// queueWrites turns the writes since the last statement into two for each table.
// The server spends more on starting a statement than on a small row.
func (t *transaction) queueWrites() {
	const upsert = ` ON CONFLICT (key) DO UPDATE SET due = excluded.due, value = excluded.value`
	for _, table := range slices.Sorted(maps.Keys(t.unwritten)) {
		var deleted, keys, values [][]byte
		var dues []pgtype.Timestamptz
		for _, key := range slices.Sorted(maps.Keys(t.unwritten[table])) {
			switch r := t.unwritten[table][key]; {
			case r.value == nil:
				deleted = append(deleted, bytea(key))
			case len(r.value) >= bulkyValue:
				t.unsent.Queue(`INSERT INTO `+t.relation(table)+` (key, due, value) VALUES ($1, $2, $3)`+upsert, bytea(key), r.due, r.value)
			default:
				keys = append(keys, bytea(key))
				dues = append(dues, r.due)
				values = append(values, r.value)
			}
		}
		if len(deleted) > 0 {
			t.unsent.Queue(`DELETE FROM `+t.relation(table)+` WHERE key = ANY ($1::bytea[])`, deleted)
		}
		if len(keys) > 0 {
			t.unsent.Queue(`INSERT INTO `+t.relation(table)+` (key, due, value) SELECT * FROM unnest($1::bytea[], $2::timestamptz[], $3::bytea[])`+upsert, keys, dues, values)
		}
	}
	clear(t.unwritten)
}

// Append travels with the COMMIT, so no node holds the table's lock across a round trip.
func (t *transaction) Append(table engine.Table, least uint64, value []byte) error {
	t.bulk += len(value)
	t.queue(`SELECT pg_advisory_xact_lock` + t.lockOf(table, "''"))
	t.queue(`INSERT INTO `+t.relation(table)+` (key, value) VALUES (int8send(greatest($2::bigint, 1 + coalesce(
		(SELECT ('x' || encode(key, 'hex'))::bit(64)::bigint FROM `+t.relation(table)+` ORDER BY key DESC LIMIT 1), 0))), $1)`, value, int64(least))
	return t.failure
}
