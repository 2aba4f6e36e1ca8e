package loopback

import (
	"fmt"
	"syscall"
)

// Reserve has the system choose a port, and holds it with a socket that is bound
// but does not listen. Linux then gives it to nobody who asks for just any port,
// and yet lets a server listen there by its number, if that sets SO_REUSEADDR as
// servers do. So the port is never free: not before the server starts, nor across a kill.
func Reserve() (Port, error) {
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return Port{}, fmt.Errorf("reserve a port: %w", err)
	}
	number, err := bind(socket)
	if err != nil {
		syscall.Close(socket)
		return Port{}, fmt.Errorf("reserve a port: %w", err)
	}
	return Port{fmt.Sprint("127.0.0.1:", number), func() { syscall.Close(socket) }}, nil
}

func bind(socket int) (port int, err error) {
	if err := syscall.SetsockoptInt(socket, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1); err != nil {
		return 0, err
	}
	if err := syscall.Bind(socket, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}); err != nil {
		return 0, err
	}
	bound, err := syscall.Getsockname(socket)
	if err != nil {
		return 0, err
	}
	return bound.(*syscall.SockaddrInet4).Port, nil
}
