//go:build !linux

package loopback

import "net"

// Reserve has the system choose a port. Only Linux can hold it for a server as well.
func Reserve() (Port, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return Port{}, err
	}
	return Port{listener.Addr().String(), func() {}}, listener.Close()
}
