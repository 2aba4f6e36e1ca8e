package proxy

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"hash/maphash"
	"slices"

	"github.com/klauspost/compress/flate"
	"github.com/maypok86/otter/v2"

	"feedweir/store/document"
)

// Readers who come back from different versions each get another catch-up, of mostly the
// same entries. So a large one is compressed in pieces that other catch-ups share.

// pieceSize is the mean. Each piece starts with an empty dictionary, which costs less than a twentieth at this size.
const pieceSize = 192 << 10

// lastBlock ends a deflate stream whose pieces have all been flushed.
const lastBlock = "\x03\x00"

// cutsOf returns where the pieces of a document end, counting back from its end so that links
// in its head do not move them. Whether one ends with an entry depends on that entry alone.
func (c *bodyCache) cutsOf(b document.Body) (cuts []int) {
	for _, span := range b.Spans {
		entry := b.Bytes[span.Start:span.End]
		if maphash.Bytes(c.seed, entry)%pieceSize < uint64(len(entry)) {
			cuts = append(cuts, len(b.Bytes)-span.End)
		}
	}
	return cuts
}

// gzipInPieces compresses a feed's body that has cuts.
func (c *bodyCache) gzipInPieces(ctx context.Context, id string, b *body) (*body, error) {
	parts := [][]byte{[]byte(gzipHeader)}
	start := 0
	for _, cut := range append(slices.Clip(b.cuts), 0) {
		end := max(start, len(b.bytes)-cut)
		plain := b.bytes[start:end]
		name := variant{id: id, kind: kindPiece, piece: maphash.Bytes(c.seed, plain)}
		piece, err := c.rest.Get(ctx, name, otter.LoaderFunc[variant, *body](func(context.Context, variant) (*body, error) { return deflatePiece(plain) }))
		if err != nil {
			return nil, err
		}
		parts = append(parts, piece.bytes)
		start = end
	}
	trailer := binary.LittleEndian.AppendUint32([]byte(lastBlock), crc32.ChecksumIEEE(b.bytes))
	trailer = binary.LittleEndian.AppendUint32(trailer, uint32(len(b.bytes)))
	return b.withCoding(codingGzip, bytes.Join(append(parts, trailer), nil)), nil
}

func deflatePiece(plain []byte) (*body, error) {
	var out bytes.Buffer
	w, err := flate.NewWriter(&out, gzipLevel(true))
	if err != nil {
		return nil, err
	}
	_, err = w.Write(plain)
	err = errors.Join(err, w.Flush())
	return &body{bytes: bytes.Clone(out.Bytes())}, err
}
