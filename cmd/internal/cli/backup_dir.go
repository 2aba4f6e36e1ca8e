package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"feedweir/store"
	"feedweir/store/badgerdb"
)

const (
	// Names sort by time, and no file of another name is ever removed.
	backupLayout = "feedweir-20060102T150405Z.backup"
	backupNames  = "feedweir-????????T??????Z.backup"
)

var errNoRoomForBackup = errors.New("the store's disk has no room to spare for it; give --backup-dir a folder on another")

// A backupFolder is where the daemon keeps its own backups.
type backupFolder struct {
	dir  string // empty for no backups
	keep int
	// besideStore says that the folder is the default one, on the store's own disk.
	besideStore bool
}

func (c *serveCmd) backupFolder() backupFolder {
	switch {
	case !c.Backups:
		return backupFolder{}
	case c.BackupDir != "":
		return backupFolder{dir: c.BackupDir, keep: 5}
	case c.Store.Database != "":
		return backupFolder{}
	default:
		return backupFolder{dir: filepath.Join(c.Store.Data, "backups"), keep: 2, besideStore: true}
	}
}

// list returns the names of the backups that add has made, by their dates.
func (f backupFolder) list() []string {
	names, _ := fs.Glob(os.DirFS(f.dir), backupNames) // the pattern is well formed
	return names
}

// newest returns the date of the latest backup, or zero if there is none.
func (f backupFolder) newest() (date time.Time) {
	if names := f.list(); f.dir != "" && len(names) > 0 {
		date, _ = time.Parse(backupLayout, names[len(names)-1]) // a name that is no date gives zero
	}
	return date
}

// add makes a backup, and only then removes the oldest. So a store that has lost
// data, and gives no backup, keeps those from before.
func (f backupFolder) add(ctx context.Context, s *store.Store) error {
	newest := s.Now().Format(backupLayout)
	if err := f.write(ctx, s, newest); err != nil {
		return err
	}
	// Those dated later are from a fast clock. They go first, or they would stay for good.
	names := f.list()
	place, _ := slices.BinarySearch(names, newest)
	names = slices.Concat(names[min(place+1, len(names)):], names[:place])
	var errs []error
	for _, name := range names[:max(0, len(names)-(f.keep-1))] {
		errs = append(errs, os.Remove(filepath.Join(f.dir, name)))
	}
	return errors.Join(errs...)
}

// addBeforeUpgrade makes a backup that the earlier release can restore, and returns its path.
func (f backupFolder) addBeforeUpgrade(ctx context.Context, s *store.Store) (string, error) {
	name := fmt.Sprintf("feedweir-format-%d.backup", s.Format())
	return filepath.Join(f.dir, name), f.write(ctx, s, name)
}

func (f backupFolder) write(ctx context.Context, s *store.Store, name string) error {
	if err := os.MkdirAll(f.dir, 0o700); err != nil {
		return err
	}
	if f.besideStore {
		size, err := s.Size(ctx)
		if err != nil {
			return err
		}
		if !badgerdb.CanSpare(f.dir, size) {
			return errNoRoomForBackup
		}
	}
	return replaceFile(filepath.Join(f.dir, name), func(w io.Writer) error { return s.Backup(ctx, guardedWriter{w, s}) })
}

// A guardedWriter stops when the store's disk is nearly full, as it may be the same disk.
type guardedWriter struct {
	io.Writer
	store *store.Store
}

func (g guardedWriter) Write(p []byte) (int, error) {
	if err := g.store.Writable(); err != nil {
		return 0, err
	}
	return g.Writer.Write(p)
}
