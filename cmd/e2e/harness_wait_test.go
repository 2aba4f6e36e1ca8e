package e2e

import (
	"bytes"
	"strings"
	"sync"
	"testing"
	"time"
)

// patience is how long a test waits for what should happen at once. It is a
// guard against hanging, not a measure of speed.
const patience = 45 * time.Second

// A changes tells those who wait that something has changed. The zero value works.
type changes struct {
	mu   sync.Mutex
	next chan struct{}
}

// announce follows each change.
func (c *changes) announce() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.next != nil {
		close(c.next)
		c.next = nil
	}
}

func (c *changes) upcoming() <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.next == nil {
		c.next = make(chan struct{})
	}
	return c.next
}

// until checks a condition now and after each change, until it holds.
func (c *changes) until(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.After(patience); ; {
		changed := c.upcoming() // taken before the check, so that no change falls between the two
		if holds() {
			return
		}
		select {
		case <-changed:
		case <-deadline:
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// eventually polls. It is for what another process brings about without a sign,
// in its log or at one of the test's own servers.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// A syncBuffer collects a program's output.
type syncBuffer struct {
	changes changes
	mu      sync.Mutex
	buffer  bytes.Buffer
}

func (b *syncBuffer) Write(p []byte) (int, error) {
	defer b.changes.announce()
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(p)
}

func (b *syncBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}

func (b *syncBuffer) count(text string) int { return strings.Count(b.String(), text) }

// await waits until a text has been written more often than it had before.
func (b *syncBuffer) await(t *testing.T, text string, before int) {
	t.Helper()
	b.changes.until(t, "the output says "+text, func() bool { return b.count(text) > before })
}
