package express

import (
	"bytes"
	"net"
	"net/http"
	"runtime"
	"runtime/debug"
	"sync/atomic"
	"time"
)

const (
	// A request whose head is longer than this leaves the lane.
	bufferSize = 2 << 10
	// Moving a deadline costs a change to a timer, so on a busy connection it
	// is done only this often. A timeout may be short by as much.
	rearmEvery = 100 * time.Millisecond
)

// A conn is a connection in the lane.
type conn struct {
	server *Server
	net    net.Conn
	remote string
	busy   atomic.Bool

	buffer [bufferSize]byte
	filled int
	armed  time.Time // when the idle and write deadlines were set; zero if they were replaced
}

// serve returns the bytes read of the first request that is not for the lane,
// or nil if the connection is done with.
func (c *conn) serve() (unread []byte) {
	defer func() {
		if failure := recover(); failure != nil {
			c.server.Main.ErrorLog.Printf("panic serving %s: %v\n%s", c.remote, failure, debug.Stack())
		}
	}()
	for first := true; ; first = false {
		size, err := c.readHead(first)
		if err != nil {
			return nil
		}
		switch c.exchange(size) {
		case leave:
			if c.net.SetDeadline(time.Time{}) != nil {
				return nil
			}
			return bytes.Clone(c.buffer[:c.filled])
		case hangUp:
			return nil
		}
	}
}

type verdict int

const (
	stay verdict = iota
	leave
	hangUp
)

// exchange answers the request whose head starts the buffer, if it is for the lane.
func (c *conn) exchange(size int) verdict {
	// Idle connections far outnumber busy ones, so they hold none of this.
	x := c.server.exchanges.Get().(*exchange)
	defer c.server.exchanges.Put(x)
	request := x.parser.parse(c.buffer[:size])
	if request == nil || !c.server.Takes(request) {
		return leave
	}
	c.filled = copy(c.buffer[:], c.buffer[size:c.filled])
	request.RemoteAddr = c.remote

	c.busy.Store(true)
	defer c.busy.Store(false)
	x.reply.begin(c, request)
	c.server.Main.Handler.ServeHTTP(&x.reply, request)
	if !x.reply.finish() {
		return hangUp
	}
	return stay
}

type exchange struct {
	parser *parser
	reply  reply
}

func newExchange() any { return &exchange{newParser(), reply{header: http.Header{}}} }

// readHead returns the size of the request head at the start of the buffer, or
// zero if what is there cannot be one for the lane.
func (c *conn) readHead(first bool) (size int, err error) {
	for hurried := false; ; {
		got := c.buffer[:c.filled]
		if size := headSize(got); size > 0 {
			return size, nil
		}
		if len(got) == bufferSize || (len(got) > 0 && got[0] != 'G' && got[0] != 'H') {
			return 0, nil
		}
		// A new connection, or one in the middle of a head, has less time than an idle one.
		if (first || len(got) > 0) && !hurried {
			hurried, c.armed = true, time.Time{}
			if err := c.net.SetReadDeadline(time.Now().Add(c.server.Main.ReadHeaderTimeout)); err != nil {
				return 0, err
			}
		}
		// Just after a reply there is seldom a request yet. Letting other
		// connections go first saves a read that finds nothing, and a wake-up.
		runtime.Gosched()
		n, err := c.net.Read(c.buffer[c.filled:])
		if c.filled += n; err != nil {
			return 0, err
		}
	}
}

// headSize finds the first empty line.
func headSize(got []byte) int {
	for at := 0; ; {
		end := bytes.IndexByte(got[at:], '\n')
		if end < 0 {
			return 0
		}
		if end == 0 || (end == 1 && got[at] == '\r') {
			return at + end + 1
		}
		at += end + 1
	}
}

// arm gives the connection time to take a reply, and then to idle.
func (c *conn) arm(now time.Time) error {
	if now.Sub(c.armed) < rearmEvery {
		return nil
	}
	c.armed = now
	if err := c.net.SetWriteDeadline(now.Add(c.server.Main.WriteTimeout)); err != nil {
		return err
	}
	return c.net.SetReadDeadline(now.Add(c.server.Main.IdleTimeout))
}
