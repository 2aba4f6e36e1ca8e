package fastpath

import (
	"errors"
	"syscall"
)

// receive is receivePlainly without the read that finds nothing after each
// reply. A short read has emptied the socket, says epoll(7), so it waits for
// the next event at once. Go forgets events between two calls of Read, which
// is why all of the connection's requests are served inside one.
func (c *conn) receive() {
	socket, ok := c.net.(syscall.Conn)
	if !ok {
		c.receivePlainly()
		return
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return
	}
	// The end of a stream has no event of its own if it came with the last bytes. It is looked for
	// after the first read, for clients that ask once and half close, and again once all is quiet.
	for c.rechecks = true; ; {
		first := true
		err := raw.Read(func(fd uintptr) (done bool) {
			for ; c.next == keepServing; first = false {
				room := c.buffer[c.filled:]
				n, err := syscall.Read(int(fd), room)
				if n <= 0 {
					return !errors.Is(err, syscall.EAGAIN)
				}
				c.received(n)
				if n < len(room) && !first {
					break
				}
			}
			return c.next != keepServing
		})
		if !c.idleOn(err) {
			return
		}
	}
}
