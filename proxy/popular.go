package proxy

import (
	"os"
	"sync"
	"sync/atomic"
)

// A fileSender is a ResponseWriter that can send a body without copying it.
type fileSender interface {
	// OfferFile sends as much of a file as the reader takes at once, and returns how much that was.
	OfferFile(file *os.File, size int) int
}

const (
	// Below this, a second system call costs more than a copy.
	worthAFile = 64 << 10
	// A body asks for a file each time that it has been sent this many more times.
	sendsForAFile = 16
	popularFiles  = 8
)

// popular keeps the few large bodies that are sent most in memory files too, for sendfile.
type popular struct {
	largest int

	mu    sync.Mutex
	slots [popularFiles]slot
}

// A demand is how often a body has been sent, and its file while it has one.
type demand struct {
	sends atomic.Int64
	file  atomic.Pointer[os.File]
}

type slot struct {
	holder *demand
	sends  int64 // the holder's, when another body last asked for a slot
}

// fileOf counts a sending of a body, and returns its file, if any. That may be closed at any time.
func (p *popular) fileOf(b *body) *os.File {
	if !b.window || len(b.bytes) < worthAFile || len(b.bytes) > p.largest {
		return nil
	}
	d := &b.transfer.demand
	if d.sends.Add(1)%sendsForAFile == 0 && d.file.Load() == nil {
		p.admit(d, b.bytes)
	}
	return d.file.Load()
}

// admit gives a body the slot of one that has not been sent since the last time of asking.
func (p *popular) admit(d *demand, content []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var free *slot
	for i := range p.slots {
		s := &p.slots[i]
		if s.holder == nil || (s.holder.sends.Load() == s.sends && (free == nil || free.holder != nil)) {
			free = s
		} else {
			s.sends = s.holder.sends.Load()
		}
	}
	if free == nil || d.file.Load() != nil {
		return
	}
	free.vacate()
	if file, err := memoryFile(content); err == nil {
		d.file.Store(file)
		free.holder = d
	}
}

func (s *slot) vacate() {
	if s.holder != nil {
		_ = s.holder.file.Swap(nil).Close() // nothing in it is needed
	}
	*s = slot{}
}

func (p *popular) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i := range p.slots {
		p.slots[i].vacate()
	}
}
