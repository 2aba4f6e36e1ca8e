// Package patch edits a text from left to right, and copies it only if it changes.
package patch

import "errors"

// ErrGrowth means that the edits made a text longer than its limit.
var ErrGrowth = errors.New("repairs and absolute links would make it too large")

// A Buffer is a text with edits. Positions are those of the unedited text,
// and an edit may not start before the end of the previous one.
type Buffer struct {
	src, out []byte
	done     int // src[:done] is accounted for in out
	limit    int
	err      error
}

// New starts editing src, which may grow to limit bytes.
func New(src []byte, limit int) *Buffer {
	return &Buffer{src: src, limit: limit}
}

// Replace puts text in the place of src[start:end].
func (b *Buffer) Replace(start, end int, text string) {
	if b.err != nil {
		return
	}
	size := b.Offset(start) + len(text) + len(b.src) - end
	if size > b.limit {
		b.err = ErrGrowth
		return
	}
	if size > cap(b.out) {
		room := size + size/16
		if b.out != nil {
			room = max(size, min(2*size, b.limit))
		}
		b.out = append(make([]byte, 0, room), b.out...)
	}
	b.out = append(append(b.out, b.src[b.done:start]...), text...)
	b.done = end
}

// Offset tells where pos, which no edit has passed yet, will be in the result.
func (b *Buffer) Offset(pos int) int { return len(b.out) + pos - b.done }

// EditedPast reports whether any edit ends after pos.
func (b *Buffer) EditedPast(pos int) bool { return b.done > pos }

// Refuse ends the editing as if the text had grown past its limit.
func (b *Buffer) Refuse() { b.err = ErrGrowth }

// Err reports whether an edit was refused. All later ones are too.
func (b *Buffer) Err() error { return b.err }

// Bytes ends the editing and returns the result.
func (b *Buffer) Bytes() []byte {
	if b.done == 0 && len(b.out) == 0 {
		return b.src
	}
	return append(b.out, b.src[b.done:]...)
}

// Follows reports whether, in the result, pos comes directly after text.
func (b *Buffer) Follows(pos int, text string) bool {
	kept := b.src[max(b.done, pos-len(text)):pos]
	rest := len(text) - len(kept)
	return string(kept) == text[rest:] && string(b.out[max(0, len(b.out)-rest):]) == text[:rest]
}
