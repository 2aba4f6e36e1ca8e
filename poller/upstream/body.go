package upstream

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"feedweir/store/feeds"
)

// maxInMemory is the size past which a body moves to a temporary file, so that
// thousands of slow or huge transfers cost little memory.
const maxInMemory = 64 << 10

// A Body is a fetched document. It is not safe for concurrent use.
type Body struct {
	size   int64
	memory []byte
	file   *os.File
	linked bool // the system would not unlink an open file
}

// Size is the document's length in bytes.
func (b *Body) Size() int64 { return b.size }

// Bytes returns the document, which stays valid after Close.
func (b *Body) Bytes() ([]byte, error) {
	if b.file == nil {
		return b.memory, nil
	}
	content := make([]byte, b.size)
	if _, err := b.file.ReadAt(content, 0); err != nil {
		return nil, fmt.Errorf("reading a fetched body back: %w", err)
	}
	return content, nil
}

// Close frees the temporary file, if any. It may be repeated, or called on nil.
func (b *Body) Close() {
	if b == nil || b.file == nil {
		return
	}
	b.file.Close()
	if b.linked {
		os.Remove(b.file.Name())
		b.linked = false
	}
}

func (b *Body) reader() io.Reader {
	if b.file == nil {
		return bytes.NewReader(b.memory)
	}
	return io.NewSectionReader(b.file, 0, b.size)
}

// Head returns up to size of the first bytes.
func (b *Body) Head(size int64) []byte {
	if b.file == nil {
		return b.memory[:min(size, b.size)]
	}
	head := make([]byte, min(size, b.size))
	n, _ := b.file.ReadAt(head, 0) // a bad file fails again when it is used
	return head[:n]
}

// A spool fills a Body, up to what any layer of it may hold.
type spool struct {
	body    *Body
	decoder decoder
}

func (s spool) Write(p []byte) (int, error) {
	if s.body.size+int64(len(p)) > s.decoder.maxCoded {
		return 0, s.decoder.tooLarge()
	}
	if err := s.body.append(p); err != nil {
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathErr.Err // readers need not see our paths
		}
		return 0, fail(feeds.CauseBroken, "could not hold the body in a temporary file (see TMPDIR): %v", err)
	}
	s.body.size += int64(len(p))
	return len(p), nil
}

func (b *Body) append(p []byte) (err error) {
	if b.file == nil {
		if len(b.memory)+len(p) <= maxInMemory {
			b.memory = append(b.memory, p...)
			return nil
		}
		if b.file, err = os.CreateTemp("", "feedweir-body-"); err != nil {
			return err
		}
		// Unlinked at once, so that a kill leaves nothing behind.
		b.linked = os.Remove(b.file.Name()) != nil
		if _, err := b.file.Write(b.memory); err != nil {
			return err
		}
		b.memory = nil
	}
	_, err = b.file.Write(p)
	return err
}
