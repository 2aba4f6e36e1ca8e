// Package fastpath is a fast path in front of an http.Server, for plain GETs of
// what is already in memory.
//
// For each request net/http starts a goroutine to watch the connection, sorts
// and copies the reply's header, and writes in 4 KiB pieces. That takes longer
// than the rest of serving a feed. The fast path parses with fasthttp's parser, calls
// the same handler, and sends each reply in one write. At the first request
// that is anything but plain, it gives the connection to the http.Server for
// good, with that request still unread.
//
// A handler may let a reply be repeated. For the rest of that second, an equal request
// from any client then gets the same bytes without being parsed.
//
// A handler on the fast path cannot flush, hijack or keep the request, whose context
// does not end when the client leaves.
package fastpath

import (
	"context"
	"errors"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

// A Server serves one listener.
type Server struct {
	// Main has the handler, the error log and the timeouts of both paths. Its
	// ReadHeaderTimeout, WriteTimeout and IdleTimeout must be set.
	Main *http.Server
	// Takes reports whether the handler can serve a request on the fast path.
	Takes func(*http.Request) bool
	// MaxConns is how many connections may be open; zero for any number. At
	// the limit idle ones are closed, and new ones wait.
	MaxConns int

	stopping  atomic.Bool
	exchanges sync.Pool
	conns     connSet
	repeats   repeats
}

// Serve is like http.Server's.
func (s *Server) Serve(listener net.Listener) error {
	handoff := &handoffListener{Listener: listener, conns: make(chan net.Conn), errs: make(chan error), closed: make(chan struct{})}
	s.exchanges.New = newExchange
	s.Main.ConnState = s.conns.follow
	go s.accept(handoff)
	return s.Main.Serve(handoff)
}

func (s *Server) accept(r *handoffListener) {
	for {
		netConn, err := r.Listener.Accept()
		if err != nil {
			// The main server decides whether to wait and go on, or to stop.
			select {
			case r.errs <- err:
				continue
			case <-r.closed:
				return
			}
		}
		s.conns.makeRoom(s.MaxConns, r.closed)
		c := &conn{server: s, net: netConn, remote: netConn.RemoteAddr().String()}
		s.conns.add(netConn, &c.busy)
		go func() {
			if unread := c.serve(); unread == nil || !r.hand(&replayConn{netConn, unread, s.Main.WriteTimeout, &c.busy}) {
				netConn.Close()
				s.conns.remove(netConn)
			}
		}()
	}
}

// Shutdown lets the requests under way finish, and closes what is left of them when the context ends.
func (s *Server) Shutdown(ctx context.Context) {
	s.stopping.Store(true)
	if s.Main.Shutdown(ctx) != nil {
		s.Main.Close()
	}
	s.conns.closeAll(ctx.Done())
}

// A handoffListener is the main server's listener. It yields the connections that leave the fast path.
type handoffListener struct {
	net.Listener
	conns     chan net.Conn
	errs      chan error
	closed    chan struct{}
	closeOnce sync.Once
}

func (r *handoffListener) hand(c net.Conn) bool {
	select {
	case r.conns <- c:
		return true
	case <-r.closed:
		return false
	}
}

func (r *handoffListener) Accept() (net.Conn, error) {
	select {
	case c := <-r.conns:
		return c, nil
	case err := <-r.errs:
		return nil, err
	case <-r.closed:
		return nil, net.ErrClosed
	}
}

func (r *handoffListener) Close() error {
	r.closeOnce.Do(func() { close(r.closed) })
	return r.Listener.Close()
}

// A replayConn first gives again what the fast path read from it.
type replayConn struct {
	net.Conn
	unread       []byte
	writeTimeout time.Duration
	busy         *atomic.Bool // for the connSet
}

func (r *replayConn) Write(p []byte) (int, error) {
	n, err := r.Conn.Write(p)
	if err != nil {
		rest := net.Buffers{p[n:]}
		more, err := persist(r.Conn, &rest, r.writeTimeout, err)
		return n + int(more), err
	}
	return n, nil
}

func (r *replayConn) Read(p []byte) (int, error) {
	if len(r.unread) == 0 {
		return r.Conn.Read(p)
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

// CloseWrite lets net/http end a connection without a reset, which could cost the client the reply.
func (r *replayConn) CloseWrite() error {
	if half, ok := r.Conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return errors.ErrUnsupported
}
