package postgrestest

import (
	"fmt"
	"io"
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
)

// A Link is a network between a client and a server, which a test can watch and break.
type Link struct {
	URL string // of the store, by way of the link

	tap atomic.Pointer[func(Packet) bool]
}

// A Packet is some bytes on their way.
type Packet struct {
	Conn     io.Closer // tells connections apart, and cuts this one
	ToServer bool
	Bytes    []byte
}

// Link listens on loopback, and relays to one of the server's stores.
func (s *Server) Link(t testing.TB, storeURL string) *Link {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	direct, err := url.Parse(storeURL)
	check(t, err)
	l := &Link{URL: fmt.Sprintf("postgres://%s@%s/postgres?sslmode=disable&search_path=%s", direct.User, listener.Addr(), direct.Query().Get("search_path"))}
	l.Tap(func(Packet) bool { return true })
	var accepting sync.WaitGroup
	t.Cleanup(func() {
		listener.Close()
		accepting.Wait()
	})
	accepting.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := net.Dial("unix", s.socket())
			if err != nil {
				client.Close()
				continue
			}
			go l.relay(client, server, Packet{Conn: client, ToServer: true})
			go l.relay(server, client, Packet{Conn: client})
		}
	})
	return l
}

// Tap shows every packet to a function, which returns false to have it lost without a word.
func (l *Link) Tap(tap func(Packet) bool) { l.tap.Store(&tap) }

func (l *Link) relay(from, to net.Conn, packet Packet) {
	defer from.Close()
	defer to.Close()
	buffer := make([]byte, 64<<10)
	for {
		n, err := from.Read(buffer)
		packet.Bytes = buffer[:n]
		if err == nil && (*l.tap.Load())(packet) {
			_, err = to.Write(packet.Bytes)
		}
		if err != nil {
			return
		}
	}
}
