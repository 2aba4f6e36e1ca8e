package cli

import (
	"net"
	"os"
	"strings"
	"testing"

	"feedweir/cmd/internal/loopback"
)

func mustListen(t *testing.T, address string) net.Listener {
	t.Helper()
	listener, err := listenAddress(address).listen()
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	return listener
}

func TestAnAddressThatCannotBeUsedIsRefusedWithItsCause(t *testing.T) {
	t.Parallel()
	file, live := loopback.SocketPath(t), loopback.SocketPath(t)
	must(t, os.WriteFile(file, []byte("kept"), 0o600))
	mustListen(t, "unix:"+live)
	busy := mustListen(t, "127.0.0.1:0").Addr().String()
	for _, c := range []struct{ address, cause string }{
		{"", "must be HOST:PORT or unix:PATH"},
		{"8080", "must be HOST:PORT or unix:PATH"},
		{"127.0.0.1:", "must be HOST:PORT or unix:PATH"},
		{"http://127.0.0.1", "must be HOST:PORT or unix:PATH"},
		{"unix:", "must be HOST:PORT or unix:PATH"},
		{"127.0.0.1:65536", "invalid port"},
		{busy, "already in use"},
		{"unix:" + live, "already in use"},
		{"unix:" + file, "is not a socket"},
		{"unix:" + live + ".d/socket", "no such file or directory"},
		{"unix:" + live + strings.Repeat("x", 100), "bytes at most"},
	} {
		if _, err := listenAddress(c.address).listen(); err == nil || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("%q: got %v, want %q", c.address, err, c.cause)
		}
	}
	if kept, _ := os.ReadFile(file); string(kept) != "kept" {
		t.Error("the file in the socket's place was lost")
	}
	conn, err := net.Dial("unix", live)
	must(t, err)
	conn.Close()
}

func TestOnlyALoopbackPortCountsAsLocal(t *testing.T) {
	t.Parallel()
	for address, want := range map[listenAddress]bool{
		"127.0.0.1:80": true, "[::1]:80": true, "localhost:80": true,
		":80": false, "0.0.0.0:80": false, "192.0.2.1:80": false, "localhost.example:80": false, "unix:localhost:80": false,
	} {
		if address.isLoopback() != want {
			t.Errorf("%s: want %t", address, want)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
