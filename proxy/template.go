package proxy

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math"

	"github.com/klauspost/compress/flate"

	"feedweir/store/access"
)

// With the hub on, a window names the address that it is read at. It is still built and
// compressed once for all keys, as a template with a placeholder where the address goes.
// In gzip the start that has the placeholder is left uncompressed, so a key's copy is a patch.

// fromTemplate reports whether a variant is a key's copy of a template.
func (p *Proxy) fromTemplate(v *variant) bool {
	return v.kind == kindWindow && v.shared() && v.coding <= codingGzip && access.KeyStart(v.address) != "" && v.address != p.placeholder
}

// codingFor negotiates a coding. A key's window takes gzip if it can, as the others cannot be patched.
func (p *Proxy) codingFor(x *exchange) coding {
	accepted := x.r.Header["Accept-Encoding"]
	best := negotiate(accepted)
	if best > codingGzip && x.permit.key != nil && p.config.PublicURL != "" && weigh(accepted)[codingGzip] > 0 {
		return codingGzip
	}
	return best
}

// fillTemplate returns a key's copy of a window, or nil if that must be built in full.
func (p *Proxy) fillTemplate(ctx context.Context, h *feedState, v variant) (*body, error) {
	address := v.address
	v.address = p.placeholder
	template, err := p.body(ctx, h, v)
	if err != nil || template.patchable == 0 {
		return nil, err
	}
	old := template.bytes
	filled := *template
	filled.setBytes(bytes.Clone(old))
	copy(filled.bytes, bytes.ReplaceAll(old[:template.patchable], []byte(p.placeholder), []byte(address)))
	if v.coding == codingGzip {
		mendChecksum(filled.bytes, old, template.patchable)
	}
	return &filled, nil
}

// asTemplate returns a plain body in a coding, with all its placeholders left as they are if that is possible.
func (b *body) asTemplate(c coding, placeholder string) (*body, error) {
	last := bytes.LastIndex(b.bytes, []byte(placeholder))
	end := last + len(placeholder)
	template := *b
	switch {
	case last < 0, c == codingGzip && end > math.MaxUint16:
		template.setBytes(nil)
	case c == identity:
		template.patchable = end
	default:
		packed, err := gzipAfter(b.bytes, end, gzipLevel(b.compressesQuickly()))
		if err != nil {
			return nil, err
		}
		template.setBytes(packed)
		template.encoding = []string{c.String()}
		template.patchable = storedAt + end
	}
	return &template, nil
}

const (
	gzipHeader = "\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\xff" // RFC 1952
	// gzipStart adds the first byte of a stored block that is not the last (RFC 1951).
	gzipStart = gzipHeader + "\x00"
	// storedAt is where that block's bytes begin, after its length and the complement of that.
	storedAt = len(gzipStart) + 4
	// A gzip stream ends with the checksum and the length of its content.
	gzipTrailer = 8
)

// gzipAfter returns a gzip stream in which the first bytes are stored as they are.
func gzipAfter(plain []byte, stored, level int) ([]byte, error) {
	start := binary.LittleEndian.AppendUint16([]byte(gzipStart), uint16(stored))
	start = binary.LittleEndian.AppendUint16(start, ^uint16(stored))
	out := bytes.NewBuffer(append(start, plain[:stored]...))
	w, err := flate.NewWriter(out, level)
	if err != nil {
		return nil, err
	}
	_, err = w.Write(plain[stored:])
	err = errors.Join(err, w.Close())
	packed := binary.LittleEndian.AppendUint32(out.Bytes(), crc32.ChecksumIEEE(plain))
	return bytes.Clone(binary.LittleEndian.AppendUint32(packed, uint32(len(plain)))), err
}

// mendChecksum corrects a stream of gzipAfter whose stored bytes, up to end, were patched.
// A CRC is linear, so it changes as it would if all that follows them were zeros.
func mendChecksum(patched, old []byte, end int) {
	trailer := patched[len(patched)-gzipTrailer:]
	was := crc32.ChecksumIEEE(old[storedAt:end])
	is := crc32.ChecksumIEEE(patched[storedAt:end])
	zeros := make([]byte, 4<<10)
	for left := int(binary.LittleEndian.Uint32(trailer[4:])) - (end - storedAt); left > 0; left -= len(zeros) {
		piece := zeros[:min(left, len(zeros))]
		was = crc32.Update(was, crc32.IEEETable, piece)
		is = crc32.Update(is, crc32.IEEETable, piece)
	}
	binary.LittleEndian.PutUint32(trailer, binary.LittleEndian.Uint32(trailer)^was^is)
}
