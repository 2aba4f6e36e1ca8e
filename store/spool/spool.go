// Package spool holds a body in memory while it is small and in a temporary file
// once it is large, so that many slow or huge transfers cost little memory.
package spool

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
)

// ErrDisk is wrapped by the errors of the temporary file. They name no path.
var ErrDisk = errors.New("could not hold the body in a temporary file (see TMPDIR)")

// A Buffer is written first and read afterwards. Only reading is safe for concurrent use.
type Buffer struct {
	// InMemory is the size past which the content moves to a file.
	InMemory int
	// BeforeDisk, if set, is called before that. It may wait, or refuse.
	BeforeDisk func() error

	size   int64
	memory []byte
	file   *os.File
	linked bool // the system would not unlink an open file
}

func (b *Buffer) Write(p []byte) (int, error) {
	if b.file == nil && len(b.memory)+len(p) <= b.InMemory {
		b.memory = append(b.memory, p...)
		b.size += int64(len(p))
		return len(p), nil
	}
	if b.file == nil {
		if err := b.moveToDisk(); err != nil {
			return 0, err
		}
	}
	n, err := b.file.Write(p)
	b.size += int64(n)
	return n, diskError(err)
}

func (b *Buffer) moveToDisk() error {
	if b.BeforeDisk != nil {
		if err := b.BeforeDisk(); err != nil {
			return err
		}
	}
	file, err := os.CreateTemp("", "feedweir-body-")
	if err != nil {
		return diskError(err)
	}
	b.file = file
	// Unlinked at once, so that a kill leaves nothing behind.
	b.linked = os.Remove(file.Name()) != nil
	_, err = file.Write(b.memory)
	b.memory = nil
	return diskError(err)
}

func diskError(err error) error {
	if err == nil {
		return nil
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("%w: %w", ErrDisk, err)
}

// Size is the content's length in bytes.
func (b *Buffer) Size() int64 { return b.size }

// Reader returns a new reader of the content.
func (b *Buffer) Reader() *io.SectionReader {
	if b.file == nil {
		return io.NewSectionReader(bytes.NewReader(b.memory), 0, b.size)
	}
	return io.NewSectionReader(b.file, 0, b.size)
}

// Bytes returns the content, which stays valid after Close.
func (b *Buffer) Bytes() ([]byte, error) {
	if b.file == nil {
		return b.memory, nil
	}
	content := make([]byte, b.size)
	if _, err := b.file.ReadAt(content, 0); err != nil {
		return nil, diskError(err)
	}
	return content, nil
}

// Head returns up to size of the first bytes.
func (b *Buffer) Head(size int64) []byte {
	if b.file == nil {
		return b.memory[:min(size, b.size)]
	}
	head := make([]byte, size)
	n, _ := b.file.ReadAt(head, 0) // a bad file fails again when it is used
	return head[:n]
}

// Close frees the temporary file, if any. It may be repeated, or called on nil.
func (b *Buffer) Close() {
	if b == nil || b.file == nil {
		return
	}
	b.file.Close()
	if b.linked {
		os.Remove(b.file.Name())
		b.linked = false
	}
}
