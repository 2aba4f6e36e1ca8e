package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"strings"
	"syscall"
	"time"
)

// A listenAddress is HOST:PORT or unix:PATH.
type listenAddress string

func (a listenAddress) split() (network, address string) {
	if path, ok := strings.CutPrefix(string(a), "unix:"); ok {
		return "unix", path
	}
	return "tcp", string(a)
}

func (a listenAddress) isLoopback() bool {
	network, address := a.split()
	host, _, _ := net.SplitHostPort(address)
	ip, _ := netip.ParseAddr(host)
	return network == "tcp" && (host == "localhost" || ip.IsLoopback())
}

func (a listenAddress) listen() (net.Listener, error) {
	network, address := a.split()
	// Left to the system, an empty address would mean every interface and any port.
	if _, port, _ := net.SplitHostPort(address); address == "" || (network == "tcp" && (port == "" || strings.Contains(port, "/"))) {
		return nil, fmt.Errorf("--listen must be HOST:PORT or unix:PATH, such as 127.0.0.1:8080, not %q", string(a))
	}
	if network == "unix" {
		if err := clearSocket(address); err != nil {
			return nil, err
		}
	}
	listener, err := net.Listen(network, address)
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("the address %s is already in use: stop what is listening there, or choose another with --listen", a)
	} else if err != nil {
		return nil, fmt.Errorf("cannot use --listen %q: %w", string(a), err)
	}
	if network == "unix" && !strings.HasPrefix(address, "@") {
		// As open as a loopback port, for the front server's user. The folder's mode can narrow it.
		if err := os.Chmod(address, 0o666); err != nil {
			return nil, errors.Join(err, listener.Close())
		}
	}
	return listener, nil
}

// clearSocket removes what a killed process left behind, and nothing else.
func clearSocket(path string) error {
	if limit := len(syscall.RawSockaddrUnix{}.Path) - 1; len(path) > limit {
		return fmt.Errorf("--listen: a socket's path may be %d bytes at most, and this one is %d", limit, len(path))
	}
	if info, err := os.Lstat(path); err == nil && info.Mode().Type() != fs.ModeSocket {
		return fmt.Errorf("--listen: %s exists and is not a socket", path)
	}
	conn, err := net.DialTimeout("unix", path, time.Second)
	if err == nil {
		conn.Close()
	} else if errors.Is(err, syscall.ECONNREFUSED) {
		os.Remove(path) // if this fails, so does listening
	}
	return nil
}

// localURL returns where a reader on this machine finds a listener.
func localURL(listener net.Listener) string {
	address, err := netip.ParseAddrPort(listener.Addr().String())
	if err != nil {
		return "http://localhost"
	}
	if address.Addr().IsUnspecified() {
		return fmt.Sprintf("http://127.0.0.1:%d", address.Port())
	}
	return "http://" + address.String()
}
