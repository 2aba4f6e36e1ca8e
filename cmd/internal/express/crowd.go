package express

import (
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

// grace is how long a new connection has to send its request before it may be shed.
const grace = time.Second

// A crowd is the open connections of both lanes.
type crowd struct {
	mu      sync.Mutex
	members map[net.Conn]member
}

type member struct {
	since time.Time
	busy  *atomic.Bool
}

func (c *crowd) join(conn net.Conn, busy *atomic.Bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.members == nil {
		c.members = map[net.Conn]member{}
	}
	c.members[conn] = member{time.Now(), busy}
}

func (c *crowd) leave(conn net.Conn) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.members, conn)
}

// follow is the main server's ConnState.
func (c *crowd) follow(conn net.Conn, state http.ConnState) {
	handed, ok := conn.(*replayed)
	switch {
	case !ok:
	case state == http.StateClosed, state == http.StateHijacked:
		c.leave(handed.Conn)
	default:
		handed.busy.Store(state == http.StateActive)
	}
}

// shed closes up to most of the connections that are idle and older than age.
func (c *crowd) shed(most int, age time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for conn, m := range c.members {
		if most > 0 && !m.busy.Load() && time.Since(m.since) >= age {
			most--
			go conn.Close() // which may wait for a handler, as that runs inside a read
		}
	}
}

func (c *crowd) size() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.members)
}

// makeRoom returns once there are fewer connections than limit, or closed is.
// It sheds many at a time, as finding them may take a look at all.
func (c *crowd) makeRoom(limit int, closed <-chan struct{}) {
	for limit > 0 && c.size() >= limit {
		c.shed(1+limit/16, grace)
		select {
		case <-time.After(10 * time.Millisecond):
		case <-closed:
			return
		}
	}
}

// dismiss closes each connection once it is idle, or once impatient is closed.
func (c *crowd) dismiss(impatient <-chan struct{}) {
	for c.size() > 0 {
		c.shed(c.size(), 0)
		select {
		case <-time.After(5 * time.Millisecond):
		case <-impatient:
			c.mu.Lock()
			defer c.mu.Unlock()
			for conn := range c.members {
				go conn.Close()
			}
			return
		}
	}
}
