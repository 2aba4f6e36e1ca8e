package history

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"math/bits"
	"slices"
	"time"

	"feedweir/store/db"
	"feedweir/store/document"
	"feedweir/store/feeds"
	"feedweir/store/internal/engine"
)

// The last polled document is under headKey, and any chunks of it under that and their digests.
const (
	originals = db.Table[original](engine.Originals)
	chunks    = db.Table[[]byte](engine.Originals)
)

// An original is a polled document as it came: text, with stored entries to put in it.
type original struct {
	Entries serials `cbor:"entries,omitempty"`
	Gaps    []int   `cbor:"gaps,omitempty"` // the length of the text before each entry
	// The text is long if its entries differ from the stored ones. It is then stored in Chunks.
	Text   []byte   `cbor:"text,omitempty"`
	Chunks []string `cbor:"chunks,omitempty"`
}

// An Original is a polled document as it came.
type Original struct {
	Feed  feeds.Feed
	Bytes []byte
}

// Original returns the last document that a poll brought.
func (h *History) Original(ctx context.Context, id string) (Original, error) {
	return readStored(ctx, h, id, func(s *Stored) (Original, error) {
		raw, err := s.originalBytes()
		return Original{s.Feed, raw}, err
	})
}

// originalBytes fails with db.ErrNotFound if the original is damaged, as that is no reason to drop a good window.
func (s *Stored) originalBytes() ([]byte, error) {
	o := s.readOriginal()
	if o == nil {
		return nil, cmp.Or(s.err, db.ErrNotFound)
	}
	list := o.Entries.unpack()
	if err := loadRuns(s.reader, pages, s.Feed.ID, &s.head.layout, list, s.loaded); err != nil {
		return nil, err
	}
	raw, rest := make([]byte, 0, max(len(o.Text), s.Feed.Edition.Size)), o.Text
	for i, serial := range list {
		e, found := s.At(serial)
		if !found {
			return nil, cmp.Or(s.err, db.ErrNotFound)
		}
		raw = append(append(raw, rest[:o.Gaps[i]]...), e.Fragment.Bytes...)
		rest = rest[o.Gaps[i]:]
	}
	return append(raw, rest...), nil
}

// readOriginal returns the original with its text, or nil if there is none.
func (s *Stored) readOriginal() *original {
	if s.original != nil {
		return s.original
	}
	o, err := db.OrNil(originals.Get(s.reader, headKey(s.Feed.ID)))
	for i := 0; o != nil && i < len(o.Chunks); i++ {
		var chunk *[]byte
		chunk, err = db.OrNil(chunks.Get(s.reader, headKey(s.Feed.ID)+o.Chunks[i]))
		if chunk == nil {
			o = nil
			break
		}
		o.Text = append(o.Text, *chunk...)
	}
	s.fail(err)
	return o
}

// newOriginal finds stored entries in a document. Cleaned is that document as it
// was parsed, and stored returns the serial of its entry i, if the bytes are equal.
func newOriginal(raw []byte, cleaned document.Body, stored func(i int, entry []byte) Serial) *original {
	// Cleaning moves an entry only a little from where the one before suggests.
	const slack, mostMisses = 16 << 10, 50
	var o original
	var list []Serial
	var done, drift, misses int
	for i := 0; i < len(cleaned.Spans) && misses < mostMisses; i++ {
		span := cleaned.Spans[i]
		entry := cleaned.Bytes[span.Start:span.End]
		serial := stored(i, entry)
		if serial == 0 {
			continue
		}
		from := min(max(done, span.Start+drift-slack), len(raw))
		to := min(max(from, span.End+drift+slack), len(raw))
		at := span.Start + drift - from
		if at < 0 || from+at > to || !bytes.HasPrefix(raw[from+at:], entry) {
			at = bytes.Index(raw[from:to], entry)
		}
		if at < 0 {
			misses++
			continue
		}
		at += from
		o.Text = append(o.Text, raw[done:at]...)
		o.Gaps = append(o.Gaps, at-done)
		list = append(list, serial)
		done = at + len(entry)
		drift = at - span.Start
		misses = 0
	}
	o.Text = append(o.Text, raw[done:]...)
	o.Entries = packSerials(list)
	return &o
}

// detach copies into the original the old bytes of entries that are being changed or deleted.
func (s *Stored) detach(old map[Serial][]byte) {
	if len(old) == 0 || s.Feed.IsView() {
		return
	}
	was := s.readOriginal()
	if was == nil || !slices.ContainsFunc(was.Entries.unpack(), func(serial Serial) bool { return old[serial] != nil }) {
		return
	}
	var o original
	var list []Serial
	rest, done := was.Text, 0
	for i, serial := range was.Entries.unpack() {
		o.Text = append(append(o.Text, rest[:was.Gaps[i]]...), old[serial]...)
		rest = rest[was.Gaps[i]:]
		if old[serial] == nil {
			o.Gaps = append(o.Gaps, len(o.Text)-done)
			list = append(list, serial)
			done = len(o.Text)
		}
	}
	o.Text = append(o.Text, rest...)
	o.Entries = packSerials(list)
	s.original = &o
}

// inlineText is the most text that an original holds itself.
const inlineText = 64 << 10

// writeOriginal prepares a new original, without the chunks that are stored already.
func (s *Stored) writeOriginal(u *Update) {
	if s.original == nil {
		return
	}
	key := headKey(s.Feed.ID)
	was, err := db.OrZero(originals.Get(s.reader, key))
	s.fail(err)
	o := *s.original
	if len(o.Text) > inlineText {
		for _, chunk := range splitByContent(o.Text) {
			sum := sha256.Sum256(chunk)
			name := hex.EncodeToString(sum[:12])
			if !slices.Contains(was.Chunks, name) && !slices.Contains(o.Chunks, name) {
				u.add(chunks.Prepare(key+name, chunk, time.Time{}))
			}
			o.Chunks = append(o.Chunks, name)
		}
		o.Text = nil
	}
	for _, name := range was.Chunks {
		if !slices.Contains(o.Chunks, name) {
			u.add(db.Deletion(chunks.Name(), key+name), nil)
		}
	}
	u.add(originals.Prepare(key, o, time.Time{}))
}

// splitByContent cuts a text where a rolling hash says, so that an edit changes
// only the chunks around it. There are at most 128, which fit in a transaction.
func splitByContent(text []byte) (chunks [][]byte) {
	sizeBits := max(13, bits.Len(uint(len(text)/128)))
	var hash uint64
	start := 0
	for i, b := range text {
		hash = hash<<1 + uint64(b)*0x9E3779B97F4A7C15
		if i-start >= 1<<sizeBits && hash>>(64-sizeBits) == 0 {
			chunks = append(chunks, text[start:i])
			start = i
		}
	}
	return append(chunks, text[start:])
}
