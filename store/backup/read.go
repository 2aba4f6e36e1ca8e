package backup

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"feedweir/store/db"
	"feedweir/store/internal/engine"
)

// ErrBadBackup means that a backup is cut off or damaged.
var ErrBadBackup = errors.New("the backup is not whole")

// A Summary says what a backup holds.
type Summary struct {
	Feeds, Records int
	Damaged        int // records that were damaged already in the store
}

// Check reads a backup to its end, and fails unless this release could restore it.
func Check(r io.Reader) (Summary, error) {
	return readBackup(r, func(db.Write) error { return nil })
}

// readBackup hands each record to load. Only at the end is it known whether they were sound.
func readBackup(r io.Reader, load func(db.Write) error) (summary Summary, err error) {
	defer func() {
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			err = fmt.Errorf("%w: it is cut off", ErrBadBackup)
		}
	}()
	buffered := bufio.NewReaderSize(r, 64<<10)
	digest := sha256.New()
	in := io.TeeReader(buffered, digest)
	if err := readBackupHeader(in); err != nil {
		return summary, err
	}
	for {
		var head recordHead
		if err := binary.Read(in, binary.BigEndian, &head); err != nil {
			return summary, err
		}
		if head == (recordHead{}) {
			return summary, readBackupEnd(buffered, digest.Sum(nil))
		}
		w, err := head.readNames(in)
		if err == nil {
			w.Value, err = readExactly(in, int64(head.ValueSize))
		}
		if err == nil {
			err = load(w)
		}
		if err != nil {
			return summary, err
		}
		summary.Records++
		if w.Table == engine.Feeds {
			summary.Feeds++
		}
		if !db.Intact(w.Value) {
			summary.Damaged++
		}
	}
}

func readBackupHeader(in io.Reader) error {
	var header backupHeader
	if err := binary.Read(in, binary.BigEndian, &header); err != nil {
		return err
	}
	if string(header.Magic[:]) != backupMagic {
		return errors.New("this is not a feedweir backup; if it is compressed or encrypted, undo that first")
	}
	if header.Version > backupVersion {
		return fmt.Errorf("the backup has version %d, but this feedweir only knows up to %d: run a newer release", header.Version, backupVersion)
	}
	return engine.CheckFormat(int(header.Records))
}

// readNames returns a record without its value.
func (h recordHead) readNames(in io.Reader) (db.Write, error) {
	names, err := readExactly(in, int64(h.TableSize)+int64(h.KeySize))
	if err != nil {
		return db.Write{}, err
	}
	w := db.Write{Table: engine.Table(names[:h.TableSize]), Record: engine.Record{Key: string(names[h.TableSize:])}}
	if h.Due != 0 {
		w.Due = time.UnixMicro(h.Due).UTC()
	}
	if !slices.Contains(engine.Tables(), w.Table) || h.KeySize > engine.MaxKeySize || (h.Due != 0 && !w.Table.Timed()) {
		return db.Write{}, fmt.Errorf("%w: a record is damaged, or is of a kind that only a newer release knows", ErrBadBackup)
	}
	return w, nil
}

// readExactly allocates as the bytes come, since a damaged size may be huge.
func readExactly(in io.Reader, size int64) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(in, size))
	if err == nil && int64(len(data)) < size {
		err = io.ErrUnexpectedEOF
	}
	return slices.Clip(data), err
}

func readBackupEnd(in io.Reader, sum []byte) error {
	rest, err := io.ReadAll(io.LimitReader(in, sha256.Size+1))
	switch {
	case err != nil:
		return err
	case len(rest) < sha256.Size:
		return io.ErrUnexpectedEOF
	case !bytes.HasPrefix(rest, sum):
		return fmt.Errorf("%w: it is damaged, as its checksum does not match", ErrBadBackup)
	case len(rest) > sha256.Size:
		return fmt.Errorf("%w: something else follows its end", ErrBadBackup)
	default:
		return nil
	}
}
