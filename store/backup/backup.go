// Package backup writes the whole store to a stream, and restores it from one.
package backup

import (
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io"

	"feedweir/store/internal/engine"
)

// A backup is a header, the records, and an end. Numbers are big-endian.
//
//	header   backupMagic, backupVersion (2 bytes), the records' format version (2 bytes)
//	record   recordHead, table name, key, value
//	end      a zero recordHead, the SHA-256 of every byte before it
const (
	backupMagic   = "feedweir backup\n"
	backupVersion = 1
)

type backupHeader struct {
	Magic            [len(backupMagic)]byte
	Version, Records uint16
}

type recordHead struct {
	TableSize uint8
	KeySize   uint16
	ValueSize uint32
	Due       int64 // Unix microseconds; zero for none
}

// Write writes one consistent snapshot. If it fails, what it wrote has no end.
func Write(ctx context.Context, e engine.Engine, w io.Writer) error {
	digest := sha256.New()
	out := bufio.NewWriterSize(io.MultiWriter(w, digest), 64<<10)
	// Once a write to out has failed, so does every later one, and Flush.
	_ = binary.Write(out, binary.BigEndian, backupHeader{[len(backupMagic)]byte([]byte(backupMagic)), backupVersion, uint16(e.Format())})
	err := e.View(ctx, func(r engine.Reader) error {
		for _, table := range engine.TablesOf(e.Format()) {
			if err := backUpTable(ctx, out, r, table); err != nil {
				return fmt.Errorf("back up %s: %w", table, err)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	_ = binary.Write(out, binary.BigEndian, recordHead{})
	err = out.Flush()
	if err == nil {
		_, err = w.Write(digest.Sum(nil))
	}
	return err
}

func backUpTable(ctx context.Context, out *bufio.Writer, r engine.Reader, table engine.Table) error {
	for record, err := range r.Scan(table, engine.Range{}) {
		if err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		head := recordHead{TableSize: uint8(len(table)), KeySize: uint16(len(record.Key)), ValueSize: uint32(len(record.Value))}
		if !record.Due.IsZero() {
			head.Due = record.Due.UnixMicro()
		}
		_ = binary.Write(out, binary.BigEndian, head)
		_, _ = out.WriteString(string(table) + record.Key)
		if _, err := out.Write(record.Value); err != nil {
			return err
		}
	}
	return nil
}
