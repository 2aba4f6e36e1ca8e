package websub

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
)

const (
	// maxInMemory is the size past which a push waits in a temporary file, so
	// that many large or slow ones cost little memory.
	maxInMemory = 256 << 10
	// maxOnDisk is how many pushes may do so at once. The rest wait to be read.
	maxOnDisk = 16
)

var (
	errTooLarge   = errors.New("the push is too large")
	errUnreadable = errors.New("the push is damaged")
)

// A spool holds a push's body. Nothing is decoded before its signature is known to be good.
type spool struct {
	head []byte
	rest *os.File // nil if head is all
	size int64

	mayUseDisk func() error
}

// diskPlace returns a function that waits for one of maxOnDisk places, and one that gives the place back.
func (s *Service) diskPlace(ctx context.Context) (take func() error, leave func()) {
	var taken bool
	take = func() error {
		err := s.disk.Acquire(ctx, 1)
		taken = err == nil
		return err
	}
	return take, func() {
		if taken {
			s.disk.Release(1)
		}
	}
}

// fill reads a source to its end, or to just past a limit.
func (s *spool) fill(source io.Reader, limit int64) (err error) {
	source = io.LimitReader(blamed{source}, min(limit, math.MaxInt64-1)+1)
	if s.head, err = io.ReadAll(io.LimitReader(source, maxInMemory)); err != nil {
		return err
	}
	if s.size = int64(len(s.head)); s.size == maxInMemory {
		if err := s.mayUseDisk(); err != nil {
			return err
		}
		if s.rest, err = os.CreateTemp("", "feedweir-push-"); err != nil {
			return fmt.Errorf("hold a push (see TMPDIR): %w", err)
		}
		_ = os.Remove(s.rest.Name()) // so that a kill leaves nothing; where that fails, close tries again
		n, err := io.Copy(s.rest, source)
		if s.size += n; err != nil {
			return err
		}
	}
	if s.size > limit {
		return errTooLarge
	}
	return nil
}

// blamed tells a source's errors from those of our own disk.
type blamed struct{ io.Reader }

func (b blamed) Read(p []byte) (int, error) {
	n, err := b.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = errUnreadable
	}
	return n, err
}

func (s *spool) reader() io.Reader {
	if s.rest == nil {
		return bytes.NewReader(s.head)
	}
	return io.MultiReader(bytes.NewReader(s.head), io.NewSectionReader(s.rest, 0, s.size-maxInMemory))
}

// close may be repeated.
func (s *spool) close() {
	if s.rest != nil && s.rest.Close() == nil {
		_ = os.Remove(s.rest.Name()) // mostly gone already
	}
}
