package badgerdb

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/table"
)

// checkTables looks for what Badger would not survive, or not mention: it panics
// on a table that is cut off, and deletes those that a cut manifest lacks. It
// removes the tables that a whole manifest lacks, which a compaction left as it died.
func checkTables(options badger.Options) error {
	// Once Badger is open, it may give a lost table's number to a new one.
	flushed := acknowledged(options.Dir).Table
	file, err := os.Open(filepath.Join(options.Dir, badger.ManifestFilename))
	switch {
	case errors.Is(err, fs.ErrNotExist) && flushed > 0:
		return noteLoss(options.Dir, "the manifest is gone")
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	manifest, sound, err := badger.ReplayManifestFile(file, options.ExternalMagicVersion, options)
	if err != nil {
		return fmt.Errorf("%s: %w", badger.ManifestFilename, err)
	}
	var newest uint64
	for id := range manifest.Tables {
		newest = max(newest, id)
		if path := table.NewFilename(id, options.Dir); lacksFooter(path) {
			return fmt.Errorf("the table %s is cut off", filepath.Base(path))
		}
	}
	if newest < flushed {
		if err := noteLoss(options.Dir, "the manifest lacks the newest tables"); err != nil {
			return err
		}
	}
	names, err := fs.Glob(os.DirFS(options.Dir), "*.sst")
	for _, name := range names {
		path := filepath.Join(options.Dir, name)
		id, isTable := table.ParseFileID(name)
		switch _, listed := manifest.Tables[id]; {
		case listed || !isTable:
		case sound < info.Size():
			err = errors.Join(err, noteLoss(options.Dir, "the manifest is cut off"), copyUsed(path, path+damagedSuffix))
		default:
			err = errors.Join(err, os.Remove(path))
		}
	}
	return err
}

// lacksFooter reports whether a table cannot end as all do: with an index, its size, a short checksum, and its size.
func lacksFooter(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false // Badger says why
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return false
	}
	const longestChecksum = 16
	sizeBefore := func(end int64) int64 {
		var size [4]byte
		if _, err := file.ReadAt(size[:], end-4); err != nil {
			return 0
		}
		return int64(binary.BigEndian.Uint32(size[:]))
	}
	checksum := sizeBefore(info.Size())
	end := info.Size() - 4 - checksum
	index := sizeBefore(end)
	return checksum > longestChecksum || index == 0 || index > end-4
}

var tableName = regexp.MustCompile(`\d+\.sst`)

// verifyTables reads every table, as Badger does not check their blocks when it
// uses them. A damaged one is copied, and so noted only once.
func (d *database) verifyTables() error {
	d.reading.RLock()
	defer d.reading.RUnlock()
	mismatch := d.db.VerifyChecksum()
	if mismatch == nil {
		return nil
	}
	name := tableName.FindString(mismatch.Error())
	path := filepath.Join(d.dir, name)
	if _, err := os.Stat(path + damagedSuffix); err == nil {
		return nil
	}
	return errors.Join(noteLoss(d.dir, "the table "+name+" is damaged"), copyUsed(path, path+damagedSuffix))
}
