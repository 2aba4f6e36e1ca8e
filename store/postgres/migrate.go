package postgres

import (
	"context"
	"embed"
	"fmt"
	"io/fs"

	"github.com/jackc/pgx/v5"

	"feedweir/store/internal/engine"
)

// migrationFiles are applied in the order of their names. A released one never changes.
//
//go:embed migrations/*.sql
var migrationFiles embed.FS

// Nodes that start together take turns at the lock, whose number is "feedweir" in ASCII.
const prepareMigration = `
	SET LOCAL lock_timeout = '5min';
	SELECT set_config('transaction_timeout', '0', true) WHERE current_setting('transaction_timeout', true) IS NOT NULL;
	SELECT pg_advisory_xact_lock(x'6665656477656972'::bigint);
	CREATE TABLE IF NOT EXISTS feedweir_format (migrations integer NOT NULL, records integer NOT NULL)`

// migrate brings the schema up to date in one transaction, with its number.
func (d *database) migrate(ctx context.Context) error {
	names, err := fs.Glob(migrationFiles, "migrations/*.sql")
	if err != nil {
		return err
	}
	return pgx.BeginTxFunc(ctx, d.writers, pgx.TxOptions{IsoLevel: pgx.ReadCommitted}, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, prepareMigration); err != nil {
			return err
		}
		var applied, format int
		err := tx.QueryRow(ctx, `SELECT coalesce(max(migrations), 0), coalesce(max(records), 0) FROM feedweir_format`).Scan(&applied, &format)
		if err != nil {
			return err
		}
		if applied > len(names) {
			return fmt.Errorf("it has had %d migrations, but this feedweir only knows %d: run a newer release", applied, len(names))
		}
		if err := engine.CheckFormat(format); err != nil || (applied == len(names) && format == engine.FormatVersion) {
			return err
		}
		for _, name := range names[applied:] {
			script, err := migrationFiles.ReadFile(name)
			if err == nil {
				_, err = tx.Exec(ctx, string(script))
			}
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
		_, err = tx.Exec(ctx, `WITH old AS (DELETE FROM feedweir_format) INSERT INTO feedweir_format VALUES ($1, $2)`, len(names), engine.FormatVersion)
		return err
	})
}
