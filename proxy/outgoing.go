package proxy

import (
	"errors"
	"io"
	"sync"

	"feedweir/store/spool"
)

// Slow readers keep a body alive long after it has left the cache, and each may
// have another. So large bodies are sent from memory only while they fit in a
// budget, and past that from temporary files.
type outgoing struct {
	mu           sync.Mutex
	memory, disk budget
}

// A budget takes one body however large.
type budget struct{ used, limit int64 }

func (b *budget) take(size int64) bool {
	fits := b.used == 0 || b.used+size <= b.limit
	if fits {
		b.used += size
	}
	return fits
}

// A transfer is the sending of one body to all who read it at once.
type transfer struct {
	demand demand
	// These are guarded by outgoing.mu.
	senders int
	spool   *spooled // nil while it is sent from memory
}

// A spooled is a body in a temporary file, which its first sender writes.
type spooled struct {
	spool.Buffer
	written sync.Once
	err     error
}

// hold makes room to send a body, and returns its file if that is not in memory. Release must follow.
func (o *outgoing) hold(b *body) (file io.Reader, release func(), _ error) {
	t := b.transfer
	size := int64(len(b.bytes))
	o.mu.Lock()
	if t.senders == 0 && !o.memory.take(size) {
		if !o.disk.take(size) {
			o.mu.Unlock()
			return nil, nil, errBusy
		}
		t.spool = new(spooled)
	}
	t.senders++
	s := t.spool
	o.mu.Unlock()

	release = func() { o.release(t, size) } // which must not refer to b
	if s == nil {
		return nil, release, nil
	}
	s.written.Do(func() { _, s.err = s.Write(b.bytes) })
	if s.err != nil {
		release()
		return nil, nil, errors.Join(errBusy, s.err)
	}
	return s.Reader(), release, nil
}

func (o *outgoing) release(t *transfer, size int64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	t.senders--
	switch {
	case t.senders > 0:
	case t.spool == nil:
		o.memory.used -= size
	default:
		t.spool.Close()
		o.disk.used -= size
		t.spool = nil
	}
}
