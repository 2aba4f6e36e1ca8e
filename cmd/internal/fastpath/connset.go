package fastpath

import (
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

// grace is how long a new connection has to send its request before it may be shed.
const grace = time.Second

// A connSet is the open connections of both paths.
type connSet struct {
	mu   sync.Mutex
	open map[net.Conn]openConn
}

type openConn struct {
	since time.Time
	busy  *atomic.Bool
}

func (c *connSet) add(conn net.Conn, busy *atomic.Bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.open == nil {
		c.open = map[net.Conn]openConn{}
	}
	c.open[conn] = openConn{time.Now(), busy}
}

func (c *connSet) remove(conn net.Conn) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.open, conn)
}

// follow is the main server's ConnState.
func (c *connSet) follow(conn net.Conn, state http.ConnState) {
	handed, ok := conn.(*replayConn)
	switch {
	case !ok:
	case state == http.StateClosed, state == http.StateHijacked:
		c.remove(handed.Conn)
	default:
		handed.busy.Store(state == http.StateActive)
	}
}

// shed closes up to most of the connections that are idle and older than age.
func (c *connSet) shed(most int, age time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for conn, m := range c.open {
		if most > 0 && !m.busy.Load() && time.Since(m.since) >= age {
			most--
			go conn.Close() // which may wait for a handler, as that runs inside a read
		}
	}
}

func (c *connSet) size() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.open)
}

// makeRoom returns once there are fewer connections than limit, or closed is.
// It sheds many at a time, as finding them may take a look at all.
func (c *connSet) makeRoom(limit int, closed <-chan struct{}) {
	for limit > 0 && c.size() >= limit {
		c.shed(1+limit/16, grace)
		select {
		case <-time.After(10 * time.Millisecond):
		case <-closed:
			return
		}
	}
}

// closeAll closes each connection once it is idle, or once force is closed.
func (c *connSet) closeAll(force <-chan struct{}) {
	for c.size() > 0 {
		c.shed(c.size(), 0)
		select {
		case <-time.After(5 * time.Millisecond):
		case <-force:
			c.mu.Lock()
			defer c.mu.Unlock()
			for conn := range c.open {
				go conn.Close()
			}
			return
		}
	}
}
