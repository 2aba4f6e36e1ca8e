package fastpath

import (
	"bytes"
	"errors"
	"net"
	"net/http"
	"os"
	"runtime/debug"
	"sync/atomic"
	"time"
)

const (
	// A request whose header is longer than this leaves the fast path.
	bufferSize = 2 << 10
	// Moving a deadline costs a change to a timer, so on a busy connection it
	// is done only this often. A timeout may be short by as much.
	rearmEvery = 100 * time.Millisecond
	// A connection that has been quiet for this long is looked at once more; see receive.
	recheckAfter = time.Second
)

// A conn is a connection on the fast path.
type conn struct {
	server *Server
	net    net.Conn
	remote string
	busy   atomic.Bool

	buffer   [bufferSize]byte
	filled   int
	armed    time.Time // when the idle and write deadlines were set; zero if they were replaced
	inHeader bool      // the deadline for the header that is being read is set
	// rechecks says that receive may miss the end of the stream, and recheckDue that the read deadline is to look for it.
	rechecks, recheckDue bool
	next                 nextStep
}

// serve returns the bytes read of the first request that is not for the fast path,
// or nil if the connection is done with.
func (c *conn) serve() (unread []byte) {
	defer func() {
		if failure := recover(); failure != nil {
			c.server.Main.ErrorLog.Printf("panic serving %s: %v\n%s", c.remote, failure, debug.Stack())
		}
	}()
	c.setHeaderDeadline()
	c.receive()
	if c.next != handOver || c.net.SetDeadline(time.Time{}) != nil {
		return nil
	}
	return bytes.Clone(c.buffer[:c.filled])
}

// receivePlainly reads for as long as the connection stays on the fast path.
func (c *conn) receivePlainly() {
	for c.next == keepServing {
		n, err := c.net.Read(c.buffer[c.filled:])
		if err != nil {
			return
		}
		c.received(n)
	}
}

// received answers the requests that n more bytes in the buffer complete.
func (c *conn) received(n int) {
	for c.filled += n; c.filled > 0 && c.next == keepServing; {
		switch size := headerSize(c.buffer[:c.filled]); {
		case size > 0:
			c.next = c.exchange(size)
			c.inHeader = false
		case c.filled == bufferSize, c.buffer[0] != 'G' && c.buffer[0] != 'H':
			c.next = handOver
		default:
			c.setHeaderDeadline()
			return
		}
	}
}

// setHeaderDeadline gives a new connection, or one in the middle of a header, less time than an idle one.
func (c *conn) setHeaderDeadline() {
	if c.inHeader {
		return
	}
	c.inHeader = true
	c.armed = time.Time{}
	c.recheckDue = false
	if c.net.SetReadDeadline(time.Now().Add(c.server.Main.ReadHeaderTimeout)) != nil {
		c.next = hangUp
	}
}

// A nextStep is what becomes of a connection after a request.
type nextStep int

const (
	keepServing nextStep = iota
	handOver
	hangUp
)

// exchange answers the request whose header starts the buffer, if it is for the fast path.
func (c *conn) exchange(size int) nextStep {
	// Idle connections far outnumber busy ones, so they hold none of this.
	x := c.server.exchanges.Get().(*exchange)
	defer c.server.exchanges.Put(x)
	c.busy.Store(true)
	defer c.busy.Store(false)
	x.anonymous.read(c.buffer[:size], c.remote)
	now := time.Now()
	if kept := c.server.repeats.find(x.anonymous.text, now.Unix()); kept != nil && !c.server.stopping.Load() && kept.admit(&x.anonymous.client) {
		c.filled = copy(c.buffer[:], c.buffer[size:c.filled])
		return stepAfter(x.reply.sendAgain(c, kept, now))
	}

	request := x.parser.parse(c.buffer[:size])
	if request == nil || !c.server.Takes(request) {
		return handOver
	}
	c.filled = copy(c.buffer[:], c.buffer[size:c.filled])
	request.RemoteAddr = c.remote
	x.reply.begin(c, request)
	c.server.Main.Handler.ServeHTTP(&x.reply, request)
	reusable := x.reply.finish()
	if kept := x.reply.repeat; reusable && kept.admit != nil && x.reply.dateSecond == now.Unix() {
		kept.header = x.reply.rendered
		c.server.repeats.keep(x.anonymous.text, now.Unix(), kept)
	}
	x.reply.repeat = repeat{}
	return stepAfter(reusable)
}

func stepAfter(reusable bool) nextStep {
	if reusable {
		return keepServing
	}
	return hangUp
}

type exchange struct {
	parser    *parser
	anonymous anonymous
	reply     reply
}

func newExchange() any { return &exchange{parser: newParser(), reply: reply{header: http.Header{}}} }

// headerSize finds the first empty line.
func headerSize(got []byte) int {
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
	idle := c.server.Main.IdleTimeout
	c.recheckDue = c.rechecks && idle > recheckAfter
	if c.recheckDue {
		idle = recheckAfter
	}
	return c.net.SetReadDeadline(now.Add(idle))
}

// idleOn gives a connection the rest of its time to idle, if a read ended only for the recheck.
func (c *conn) idleOn(err error) bool {
	if !c.recheckDue || !errors.Is(err, os.ErrDeadlineExceeded) {
		return false
	}
	c.recheckDue = false
	c.armed = time.Time{}
	return c.net.SetReadDeadline(time.Now().Add(c.server.Main.IdleTimeout-recheckAfter)) == nil
}
