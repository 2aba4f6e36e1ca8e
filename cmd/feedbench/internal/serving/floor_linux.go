package serving

import (
	"errors"
	"net"
	"syscall"
)

// eachRead handles what a connection sends until either fails. Like feedweir, it
// spares the read that would find nothing after each reply.
func eachRead(conn *net.TCPConn, handle func([]byte) error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return
	}
	buffer := make([]byte, 2<<10)
	_ = raw.Read(func(fd uintptr) (done bool) { // wrk hangs up when a round ends
		n, err := syscall.Read(int(fd), buffer)
		if n <= 0 {
			return !errors.Is(err, syscall.EAGAIN)
		}
		return handle(buffer[:n]) != nil
	})
}
