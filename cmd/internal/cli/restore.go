package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"feedweir/store"
	"feedweir/store/accounts"
	"feedweir/store/backup"
)

type restoreCmd struct {
	File  string     `arg:"" help:"The backup, or - for standard input."`
	Store storeFlags `embed:""`
}

// Run reads the backup twice, so that a bad one is refused before the target is touched.
func (c *restoreCmd) Run(ctx context.Context, con console) error {
	archive, discard, err := openRereadable(c.File)
	if err != nil {
		return err
	}
	defer discard()
	if _, err := backup.Check(archive); err != nil {
		return fmt.Errorf("nothing was restored: %w", err)
	}
	if _, err := archive.Seek(0, io.SeekStart); err != nil {
		return err
	}
	s, err := c.Store.open(ctx, store.Options{Restoring: true})
	if err != nil {
		return err
	}
	if s.Outdated() {
		return errors.Join(fmt.Errorf("nothing was restored: %w", backup.ErrNotEmpty), s.Close())
	}
	summary, err := s.Restore(ctx, archive)
	var keys []accounts.Key
	if err == nil {
		keys, err = keysOf(ctx, s)
	}
	err = errors.Join(err, s.Close())
	switch {
	case errors.Is(err, backup.ErrNotEmpty):
		return fmt.Errorf("nothing was restored: %w", err)
	case err != nil:
		return fmt.Errorf("the restore is unfinished; run it again: %w", err)
	}
	fmt.Fprintln(con.err, "restored", describeBackup(summary))
	if len(keys) > 0 {
		fmt.Fprintln(con.err, "These keys work again. Revoke any that you had revoked since the backup:")
	}
	for _, key := range keys {
		fmt.Fprintf(con.err, "  %s  made %s  %q\n", key.ID, key.Created.Format(time.DateOnly), key.Name)
	}
	return nil
}

func keysOf(ctx context.Context, s *store.Store) (keys []accounts.Key, _ error) {
	for key, err := range s.Accounts.Keys(ctx) {
		if err != nil {
			return nil, err
		}
		keys = append(keys, key)
	}
	return keys, nil
}

// openRereadable opens a file, or a temporary copy of what comes from a pipe.
func openRereadable(name string) (_ *os.File, discard func(), err error) {
	source := os.Stdin
	if name != "-" {
		source, err = os.Open(name)
		if err != nil {
			return nil, nil, err
		}
	}
	if info, err := source.Stat(); err == nil && info.Mode().IsRegular() {
		return source, func() { source.Close() }, nil
	}
	defer source.Close()
	spool, err := os.CreateTemp("", "feedweir-restore-")
	if err != nil {
		return nil, nil, err
	}
	// Where an open file can be removed, even a kill then leaves no secrets behind.
	os.Remove(spool.Name())
	discard = func() {
		spool.Close()
		os.Remove(spool.Name())
	}
	_, err = io.Copy(spool, source)
	if err == nil {
		_, err = spool.Seek(0, io.SeekStart)
	}
	if err != nil {
		discard()
		return nil, nil, err
	}
	return spool, discard, nil
}
