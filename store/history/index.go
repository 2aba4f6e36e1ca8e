package history

import (
	"encoding/binary"
	"slices"
	"time"

	"feedweir/store/db"
	"feedweir/store/document"
	"feedweir/store/history/diff"
)

// A feed's index leads from digests to serials. Nothing leaves it, so an entry
// that has expired is still known. Its records are rows of a digest and a serial.
const (
	rowSize    = 8 + 4
	inlineRows = 256
	shardCount = 32
)

// index holds the shards that have been read. While the head has the whole index, that is shard 0.
type index struct {
	rows  map[uint64][]byte
	grown map[uint64]bool
}

func shardKey(id string, shard uint64) string { return id + "/i" + string(rune('A'+shard)) }

func (s *Stored) shardOf(digest uint64) uint64 {
	var shard uint64
	if s.head.Sharded {
		shard = digest % shardCount
	}
	x := &s.index
	if x.rows == nil {
		*x = index{map[uint64][]byte{}, map[uint64]bool{}}
	}
	if _, read := x.rows[shard]; read {
		return shard
	}
	x.rows[shard] = s.head.Index
	if s.head.Sharded && s.err == nil {
		rows, err := db.OrZero(shards.Get(s.reader, shardKey(s.Feed.ID, shard)))
		s.fail(err)
		x.rows[shard] = rows
	}
	return shard
}

// serialsOf returns the entries that were ever indexed under a digest.
func (s *Stored) serialsOf(digest uint64) (found []Serial) {
	shard := s.shardOf(digest)
	for rows := s.index.rows[shard]; len(rows) >= rowSize; rows = rows[rowSize:] {
		if binary.BigEndian.Uint64(rows) == digest {
			found = append(found, Serial(binary.BigEndian.Uint32(rows[8:])))
		}
	}
	return found
}

// Find returns the stored entries that a digest leads to.
func (s *Stored) Find(digest uint64) (found []Entry) {
	for _, serial := range s.serialsOf(digest) {
		if e, stored := s.At(serial); stored {
			found = append(found, e)
		}
	}
	return found
}

// ByKey returns the stored entry with a key.
func (s *Stored) ByKey(key document.Sum) (_ Entry, found bool) {
	for _, e := range slices.Backward(s.Find(diff.Digest(key))) {
		if e.Key == key {
			return e, true
		}
	}
	return Entry{}, false
}

// addToIndex adds the digests that an entry has gained since it was another, if it was.
func (s *Stored) addToIndex(e, was *Entry) {
	var had []uint64
	if was != nil {
		had = was.digests()
	}
	for _, digest := range e.digests() {
		if !slices.Contains(had, digest) {
			s.addRow(digest, e.Serial)
		}
	}
}

func (s *Stored) addRow(digest uint64, serial Serial) {
	shard := s.shardOf(digest)
	s.index.rows[shard] = binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(s.index.rows[shard], digest), uint32(serial))
	s.index.grown[shard] = true
}

// writeIndex prepares the shards that have grown, and puts a small index in the head.
func (s *Stored) writeIndex(u *Update) {
	x := &s.index
	if len(x.grown) == 0 {
		return
	}
	if !s.head.Sharded {
		s.head.Index = x.rows[0]
		if len(s.head.Index) <= inlineRows*rowSize {
			return
		}
		clear(x.rows)
		clear(x.grown)
		for row := range slices.Chunk(s.head.Index, rowSize) {
			shard := binary.BigEndian.Uint64(row) % shardCount
			x.rows[shard] = append(x.rows[shard], row...)
			x.grown[shard] = true
		}
		s.head.Index = nil
		s.head.Sharded = true
	}
	for shard := range x.grown {
		u.add(shards.Prepare(shardKey(s.Feed.ID, shard), x.rows[shard], time.Time{}))
	}
}
