package fastpath

import (
	"net"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// sendAtOnce sends a header and then a file for as far as the socket takes them
// without a wait. It hides errors, which the write of the rest meets again.
func sendAtOnce(c net.Conn, header []byte, file *os.File, size int) (ofHeader, ofFile int) {
	socket, ok := c.(syscall.Conn)
	if !ok {
		return 0, 0
	}
	to, err := socket.SyscallConn()
	if err != nil {
		return 0, 0
	}
	from, err := file.SyscallConn()
	if err != nil {
		return 0, 0
	}
	_ = from.Control(func(in uintptr) {
		_ = to.Control(func(out uintptr) {
			ofHeader, _ = unix.SendmsgN(int(out), header, nil, nil, unix.MSG_MORE|unix.MSG_NOSIGNAL)
			if ofHeader == len(header) {
				ofFile, _ = unix.Sendfile(int(out), int(in), new(int64), size)
			}
		})
	})
	return max(ofHeader, 0), max(ofFile, 0)
}
