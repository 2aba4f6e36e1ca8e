package badgerdb

import (
	"context"
	"fmt"
	"log/slog"
	"sync"

	"github.com/dustin/go-humanize"

	"feedweir/store/internal/engine"
)

// Badger writes through mapped, sparse files, so a full disk gives it no error:
// the process dies of SIGBUS. Writing therefore has to stop well before.
const (
	// Ordinary writes leave a sixteenth of the disk free, within these bounds.
	minReserve = 64 << 20
	maxReserve = 256 << 20
	// lastRoom is for the flushes and compactions that Badger starts by itself.
	lastRoom = 16 << 20
)

// A disk is the size of a file system, and what is free on it. Zero is unknown.
type disk struct{ size, free int64 }

func (d disk) has(room int64) bool { return d.size == 0 || d.free >= room }

func (d disk) reserve() int64 { return min(max(d.size/16, minReserve), maxReserve) }

func (d disk) tooFull(room int64) error {
	return fmt.Errorf("%w: %s is free, and %s is needed", engine.ErrDiskFull, humanize.IBytes(uint64(d.free)), humanize.IBytes(uint64(room)))
}

// A gauge watches the disk that holds the folder.
type gauge struct {
	measure func() disk
	log     *slog.Logger

	mu   sync.Mutex
	full bool
}

// ordinary fails while ordinary writes have to wait.
func (g *gauge) ordinary() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	d := g.measure()
	reserve := d.reserve()
	// Writing resumes only with some room to spare, or it would stop again at once.
	resume := reserve + reserve/8
	switch {
	case !g.full && !d.has(reserve):
		g.full = true
		g.log.Error("stopped writing, and so polling; feeds are still served", "error", d.tooFull(resume))
	case g.full && d.has(resume):
		g.full = false
		g.log.Info("the disk has room again; writing resumes")
	}
	if g.full {
		return d.tooFull(resume)
	}
	return nil
}

// fits fails unless some bytes can be written at all.
func (g *gauge) fits(bytes int64) error {
	if d := g.measure(); !d.has(lastRoom + bytes) {
		return d.tooFull(lastRoom + bytes)
	}
	return nil
}

// compactionRoom is what one compaction may write before it deletes anything, given the size of all tables.
func compactionRoom(tables int64) int64 { return min(tables, 128<<20) }

// roomToCompact fails unless a compaction fits.
func (d *database) roomToCompact() error {
	var tables int64
	for _, level := range d.db.Levels() {
		tables += level.Size
	}
	return d.gauge.fits(compactionRoom(tables))
}

// admit decides whether a finished transaction may commit.
func (d *database) admit(ctx context.Context, t *transaction) error {
	if t.written == 0 {
		return nil
	}
	if err := d.gauge.ordinary(); err != nil && t.ordinary && !engine.IsReclaiming(ctx) {
		return err
	}
	if engine.IsSweeping(ctx) {
		if err := d.roomToCompact(); err != nil {
			return err
		}
	}
	return d.gauge.fits(t.written)
}

// checkStart fails if opening the folder could fill the disk, once some more
// bytes are taken. Opening flushes the memtables that a kill has left.
func (g *gauge) checkStart(dir string, more int64) error {
	memtables, err := allocatedIn(dir, ".mem")
	room := more + min(1<<20+2*memtables, lastRoom)
	if d := g.measure(); err == nil && !d.has(room) {
		return d.tooFull(room)
	}
	return err
}

// CanSpare reports whether the disk of a folder can take some bytes, and still be far from full.
func CanSpare(dir string, bytes int64) bool {
	d := measureDisk(dir)
	return d.has(bytes + 2*d.reserve())
}

func (d *database) Writable() error { return d.gauge.ordinary() }
