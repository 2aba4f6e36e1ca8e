package cli

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"feedweir/store"
)

const (
	keptBackups = 5
	// Names sort by time, and no file of another name is ever removed.
	backupLayout = "feedweir-20060102T150405Z.backup"
	backupNames  = "feedweir-????????T??????Z.backup"
)

// backUpInto adds a backup to a folder, and only then removes the oldest. So a
// store that has lost data, and gives no backup, keeps those from before.
func backUpInto(ctx context.Context, s *store.Store, dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	newest := s.Now().Format(backupLayout)
	if err := replaceFile(filepath.Join(dir, newest), func(w io.Writer) error { return s.Backup(ctx, sparing{w, s}) }); err != nil {
		return err
	}
	names, err := fs.Glob(os.DirFS(dir), backupNames)
	for _, name := range names[:max(0, len(names)-keptBackups)] {
		if name != newest {
			err = errors.Join(err, os.Remove(filepath.Join(dir, name)))
		}
	}
	return err
}

// A sparing stops writing when the store's disk is nearly full, as it may be the same disk.
type sparing struct {
	io.Writer
	store *store.Store
}

func (s sparing) Write(p []byte) (int, error) {
	if err := s.store.Writable(); err != nil {
		return 0, err
	}
	return s.Writer.Write(p)
}
