package store

import (
	"context"
	"io"

	"feedweir/store/backup"
	"feedweir/store/internal/engine"
)

// Backup writes one consistent snapshot of everything, while the store goes on
// working. It holds credentials and keys in the clear. If Backup fails, what it
// wrote has no end, and CheckBackup and Restore refuse it. A store that has
// lost data gives no backup, lest that take the place of a good one.
func (s *Store) Backup(ctx context.Context, w io.Writer) error {
	if err := s.Verify(ctx); err != nil {
		return err
	}
	return backup.Write(ctx, s.db.Engine, w)
}

// Restore loads a backup into a store that is empty, or holds what an
// interrupted restore left. Call CheckBackup first: a backup that proves bad
// here leaves the store half restored, and so refused by Open.
func (s *Store) Restore(ctx context.Context, r io.Reader) (backup.Summary, error) {
	return backup.Restore(ctx, s.db, r)
}

// Format returns the format version of the data. Until Upgrade, a store of an
// earlier one is as its release left it, and is fit only for Backup.
func (s *Store) Format() int { return s.db.Engine.Format() }

// Outdated reports whether the data is of an earlier format version.
func (s *Store) Outdated() bool { return s.Format() < engine.FormatVersion }

// Upgrade takes the store over, so that earlier releases can no longer use it. Migrate does the rest.
func (s *Store) Upgrade(ctx context.Context) error {
	if !s.Outdated() {
		return nil
	}
	return s.db.Engine.Upgrade(ctx)
}
