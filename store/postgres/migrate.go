package postgres

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"strings"

	"github.com/jackc/pgx/v5"

	"feedweir/store/internal/engine"
)

// migrationFiles are applied in the order of their names. A released one never
// changes. They know the tables by the names that those had in format version 1.
//
//go:embed migrations/*.sql
var migrationFiles embed.FS

// Nodes that start together take turns at the lock, whose number is "feedweir" in ASCII.
// A publication of all tables lets rows be deleted only from one with a replica identity.
const prepareMigration = `
	SET LOCAL lock_timeout = '5min';
	SELECT set_config('transaction_timeout', '0', true) WHERE current_setting('transaction_timeout', true) IS NOT NULL;
	SELECT pg_advisory_xact_lock(x'6665656477656972'::bigint);
	CREATE TABLE IF NOT EXISTS feedweir_format (migrations integer NOT NULL, records integer NOT NULL);
	ALTER TABLE feedweir_format REPLICA IDENTITY FULL`

// relationIn returns a table's name in a format version. From 3 on the name holds
// the version, so every statement of an earlier release's node fails after an upgrade.
func relationIn(format int, table engine.Table) string {
	if format < 3 {
		return "feedweir_" + string(table)
	}
	return fmt.Sprintf("feedweir_%d_%s", format, table)
}

// A schemaState is what feedweir_format says. It is zero where there is no store yet.
type schemaState struct{ migrations, format int }

func migrationNames() []string {
	names, _ := fs.Glob(migrationFiles, "migrations/*.sql") // the pattern is well formed
	return names
}

func currentSchema() schemaState { return schemaState{len(migrationNames()), engine.FormatVersion} }

// readSchema refuses a store of a later release. It needs no right but to read.
func readSchema(ctx context.Context, tx pgx.Tx) (state schemaState, _ error) {
	var exists bool
	err := tx.QueryRow(ctx, `SELECT to_regclass(quote_ident(current_schema()) || '.feedweir_format') IS NOT NULL`).Scan(&exists)
	if err != nil || !exists {
		return state, err
	}
	err = tx.QueryRow(ctx, `SELECT coalesce(max(migrations), 0), coalesce(max(records), 0) FROM feedweir_format`).Scan(&state.migrations, &state.format)
	if err != nil {
		return state, err
	}
	if known := currentSchema().migrations; state.migrations > known {
		return state, fmt.Errorf("it has had %d migrations, but this feedweir only knows %d: run a newer release", state.migrations, known)
	}
	return state, engine.CheckFormat(state.format)
}

// findFormat makes the tables of a new store, and leaves one of an earlier format as it is.
func (d *database) findFormat(ctx context.Context) error {
	var state schemaState
	// A reader waits for another node's upgrade, where a writer would time out.
	err := pgx.BeginFunc(ctx, d.readers, func(tx pgx.Tx) (err error) {
		state, err = readSchema(ctx, tx)
		return err
	})
	if err != nil {
		return err
	}
	d.format.Store(int64(state.format))
	if state.format == 0 || (state.format == engine.FormatVersion && state != currentSchema()) {
		return d.Upgrade(ctx)
	}
	return nil
}

func (d *database) Format() int { return int(d.format.Load()) }

// Upgrade brings the schema up to date in one transaction.
func (d *database) Upgrade(ctx context.Context) error {
	for {
		err := pgx.BeginTxFunc(ctx, d.writers, pgx.TxOptions{IsoLevel: pgx.ReadCommitted}, func(tx pgx.Tx) error { return migrate(ctx, tx) })
		if err == nil {
			d.format.Store(engine.FormatVersion)
		}
		// An earlier release's node may be using the tables, in another order.
		if sqlState(err) != deadlock {
			return err
		}
	}
}

func migrate(ctx context.Context, tx pgx.Tx) error {
	if _, err := tx.Exec(ctx, prepareMigration); err != nil {
		return err
	}
	found, err := readSchema(ctx, tx)
	wanted := currentSchema()
	if err != nil || found == wanted {
		return err
	}
	if err := renameTables(ctx, tx, engine.TablesOf(found.format), found.format, 1); err != nil {
		return err
	}
	for _, name := range migrationNames()[found.migrations:] {
		script, err := migrationFiles.ReadFile(name)
		if err == nil {
			_, err = tx.Exec(ctx, string(script))
		}
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	if err := renameTables(ctx, tx, engine.Tables(), 1, wanted.format); err != nil {
		return err
	}
	_, err = tx.Exec(ctx, `WITH old AS (DELETE FROM feedweir_format) INSERT INTO feedweir_format VALUES ($1, $2)`, wanted.migrations, wanted.format)
	return err
}

// renameTables gives tables the names of another format version.
func renameTables(ctx context.Context, tx pgx.Tx, tables []engine.Table, from, to int) error {
	var script strings.Builder
	for _, table := range tables {
		if relationIn(from, table) != relationIn(to, table) {
			fmt.Fprintf(&script, "ALTER TABLE %s RENAME TO %s;", relationIn(from, table), relationIn(to, table))
		}
	}
	_, err := tx.Exec(ctx, script.String())
	return err
}
