package express

import (
	"net"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// sendAtOnce sends a head and then a file for as far as the socket takes them
// without a wait. It hides errors, which the write of the rest meets again.
func sendAtOnce(c net.Conn, head []byte, file *os.File, size int) (ofHead, ofFile int) {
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
			ofHead, _ = unix.SendmsgN(int(out), head, nil, nil, unix.MSG_MORE|unix.MSG_NOSIGNAL)
			if ofHead == len(head) {
				ofFile, _ = unix.Sendfile(int(out), int(in), new(int64), size)
			}
		})
	})
	return max(ofHead, 0), max(ofFile, 0)
}
