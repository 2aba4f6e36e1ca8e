package fastpath

import (
	"net"
	"net/http"
	"testing"
	"time"
)

// A discardConn takes all that is written to it.
type discardConn struct{ net.Conn }

func (discardConn) Write(p []byte) (int, error)      { return len(p), nil }
func (discardConn) SetReadDeadline(time.Time) error  { return nil }
func (discardConn) SetWriteDeadline(time.Time) error { return nil }

// BenchmarkExchange times the parsing of a reader's request and the rendering of a 304, without system calls.
func BenchmarkExchange(b *testing.B) {
	const request = "GET /feed/https://example.com/blog/feed.xml HTTP/1.1\r\nHost: feeds.example.org\r\n" +
		"User-Agent: Mozilla/5.0 (compatible; Miniflux/2.2.0; +https://miniflux.app)\r\nAccept-Encoding: gzip\r\n" +
		"If-None-Match: W/\"abcdefgh-1800000000\"\r\n\r\n"
	names := []string{"Etag", "Last-Modified", "Link", "Content-Location", "Vary", "Cache-Control", "Cache-Status"}
	value := []string{"Fri, 15 Jan 2027 08:00:00 GMT"}
	handler := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		for _, name := range names {
			w.Header()[name] = value
		}
		w.WriteHeader(http.StatusNotModified)
	})
	server := &Server{Main: &http.Server{Handler: handler}, Takes: func(*http.Request) bool { return true }}
	server.exchanges.New = newExchange
	c := &conn{server: server, net: discardConn{}}
	b.ReportAllocs()
	for b.Loop() {
		c.received(copy(c.buffer[:], request))
	}
	if c.next != keepServing {
		b.Fatal("the request was not served")
	}
}
