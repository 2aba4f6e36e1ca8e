package badgerdb

import (
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
)

// removeEmptyLogs deletes the empty log files that a kill can leave, as each would fail one Open.
func removeEmptyLogs(dir string) error {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		kind := filepath.Ext(entry.Name())
		if info, gone := entry.Info(); gone == nil && info.Size() == 0 && (kind == ".mem" || kind == ".vlog") {
			err = errors.Join(err, os.Remove(filepath.Join(dir, entry.Name())))
		}
	}
	return err
}

// The ballast is a file that holds the room which the next start needs, in case
// another program fills the disk. It grows with what that start may have to flush.
const (
	ballastFile = "BALLAST"
	ballastStep = 2 << 20
	// A memtable takes up to this many bytes for each that a transaction counts.
	flushFactor = 8
)

// growBallast is called by the writer. It may fail, as it is only a precaution.
func (d *database) growBallast() {
	wanted := min(ballastStep*(1+flushFactor*d.written/ballastStep), lastRoom)
	if d.ballast >= wanted || d.gauge.checkStart(d.dir, wanted-d.ballast) != nil {
		return
	}
	file, err := os.OpenFile(filepath.Join(d.dir, ballastFile), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return
	}
	defer file.Close()
	size, _ := file.Seek(0, io.SeekEnd)
	// Zeros would take no room on a file system that compresses.
	_, _ = io.CopyN(file, rand.Reader, wanted-size)
	d.ballast = wanted
}

// makeRoomToStart gives up the ballast if opening the folder needs its room.
func (g *gauge) makeRoomToStart(dir string) error {
	if g.checkStart(dir, 0) == nil {
		return nil
	}
	_ = os.Remove(filepath.Join(dir, ballastFile)) // there may be none
	return g.checkStart(dir, 0)
}
