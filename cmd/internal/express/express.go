// Package express is a fast lane in front of an http.Server, for plain GETs of
// what is already in memory.
//
// For each request net/http starts a goroutine to watch the connection, sorts
// and copies the reply's header, and writes in 4 KiB pieces. That takes longer
// than the rest of serving a feed. The lane parses with fasthttp's parser, calls
// the same handler, and sends each reply in one write. At the first request
// that is anything but plain, it gives the connection to the http.Server for
// good, with that request still unread.
//
// A handler in the lane cannot flush, hijack or keep the request, whose context
// does not end when the client leaves.
package express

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
	// Main has the handler, the error log and the timeouts of both lanes. Its
	// ReadHeaderTimeout, WriteTimeout and IdleTimeout must be set.
	Main *http.Server
	// Takes reports whether the handler can serve a request in the lane.
	Takes func(*http.Request) bool
	// MaxConns is how many connections may be open; zero for any number. At
	// the limit idle ones are closed, and new ones wait.
	MaxConns int

	stopping  atomic.Bool
	exchanges sync.Pool
	crowd     crowd
}

// Serve is like http.Server's.
func (s *Server) Serve(listener net.Listener) error {
	ramp := &ramp{Listener: listener, conns: make(chan net.Conn), errs: make(chan error), closed: make(chan struct{})}
	s.exchanges.New = newExchange
	s.Main.ConnState = s.crowd.follow
	go s.accept(ramp)
	return s.Main.Serve(ramp)
}

func (s *Server) accept(r *ramp) {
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
		s.crowd.makeRoom(s.MaxConns, r.closed)
		c := &conn{server: s, net: netConn, remote: netConn.RemoteAddr().String()}
		s.crowd.join(netConn, &c.busy)
		go func() {
			if unread := c.serve(); unread == nil || !r.hand(&replayed{netConn, unread, s.Main.WriteTimeout, &c.busy}) {
				netConn.Close()
				s.crowd.leave(netConn)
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
	s.crowd.dismiss(ctx.Done())
}

// A ramp is the main server's listener. It yields the connections that leave the lane.
type ramp struct {
	net.Listener
	conns     chan net.Conn
	errs      chan error
	closed    chan struct{}
	closeOnce sync.Once
}

func (r *ramp) hand(c net.Conn) bool {
	select {
	case r.conns <- c:
		return true
	case <-r.closed:
		return false
	}
}

func (r *ramp) Accept() (net.Conn, error) {
	select {
	case c := <-r.conns:
		return c, nil
	case err := <-r.errs:
		return nil, err
	case <-r.closed:
		return nil, net.ErrClosed
	}
}

func (r *ramp) Close() error {
	r.closeOnce.Do(func() { close(r.closed) })
	return r.Listener.Close()
}

// A replayed is a connection that first gives again what the lane read from it.
type replayed struct {
	net.Conn
	unread       []byte
	writeTimeout time.Duration
	busy         *atomic.Bool // for the crowd
}

func (r *replayed) Write(p []byte) (int, error) {
	n, err := r.Conn.Write(p)
	if err != nil {
		rest := net.Buffers{p[n:]}
		more, err := persist(r.Conn, &rest, r.writeTimeout, err)
		return n + int(more), err
	}
	return n, nil
}

func (r *replayed) Read(p []byte) (int, error) {
	if len(r.unread) == 0 {
		return r.Conn.Read(p)
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

// CloseWrite lets net/http end a connection without a reset, which could cost the client the reply.
func (r *replayed) CloseWrite() error {
	if half, ok := r.Conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return errors.ErrUnsupported
}
