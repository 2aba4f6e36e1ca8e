package fastpath

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// These tests use real sockets, as pipes have no events to miss.

// A failer is what tests and properties have in common.
type failer interface {
	Fatal(args ...any)
	Cleanup(func())
}

func listen(t *testing.T, network, address string) net.Listener {
	t.Helper()
	listener, err := net.Listen(network, address)
	if err != nil {
		t.Fatal(err)
	}
	return listener
}

// dial returns a connection that gives up well before the server's idle timeout.
func dial(t failer, to net.Listener) net.Conn {
	conn, err := net.Dial(to.Addr().Network(), to.Addr().String())
	if err == nil {
		t.Cleanup(func() { conn.Close() })
		err = conn.SetDeadline(time.Now().Add(30 * time.Second))
	}
	if err != nil {
		t.Fatal(err)
	}
	return conn
}

func TestEveryRequestIsAnsweredHoweverItsBytesArrive(t *testing.T) {
	listeners := []net.Listener{listen(t, "tcp", "127.0.0.1:0"), listen(t, "unix", filepath.Join(t.TempDir(), "s"))}
	for _, listener := range listeners {
		serve(t, listener, echo)
	}
	rapid.Check(t, func(t *rapid.T) {
		conn := dial(t, rapid.SampledFrom(listeners).Draw(t, "listener"))
		replies := bufio.NewReader(conn)
		sizes := rapid.OneOf(rapid.IntRange(50, bufferSize), rapid.SampledFrom([]int{bufferSize / 2, bufferSize}))
		for _, burst := range rapid.SliceOfN(rapid.SliceOfN(sizes, 1, 5), 1, 5).Draw(t, "bursts") {
			var sent string
			for _, size := range burst {
				sent += get("/fast/304", "Pad: "+strings.Repeat("x", size-len(get("/fast/304", "Pad: "))))
			}
			for sent != "" {
				cut := len(sent) - rapid.IntRange(0, len(sent)-1).Draw(t, "held back")
				fmt.Fprint(conn, sent[:cut])
				sent = sent[cut:]
			}
			for range burst {
				response, err := http.ReadResponse(replies, nil)
				if err != nil {
					t.Fatal(err)
				}
				response.Body.Close()
				if response.Header.Get("Fast") != "true" {
					t.Fatal("a request left the fast path")
				}
			}
		}
	})
}

func TestAClientThatHalfClosesGetsItsReplyAndTheEnd(t *testing.T) {
	listener := listen(t, "tcp", "127.0.0.1:0")
	conn := dial(t, listener).(*net.TCPConn)
	fmt.Fprint(conn, get("/fast/sized"))
	if err := conn.CloseWrite(); err != nil {
		t.Fatal(err)
	}
	serve(t, listener, echo)
	if got, err := io.ReadAll(conn); err != nil || !strings.HasSuffix(string(got), "abcdef") {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestShutdownDoesNotWaitForAStuckHandler(t *testing.T) {
	listener := listen(t, "tcp", "127.0.0.1:0")
	stuck := make(chan struct{})
	s := serve(t, listener, func(http.ResponseWriter, *http.Request) {
		stuck <- struct{}{}
		<-stuck
	})
	conn := dial(t, listener)
	fmt.Fprint(conn, get("/fast"))
	<-stuck
	ended, end := context.WithCancel(t.Context())
	end()
	s.Shutdown(ended)
	close(stuck)
	if _, err := io.ReadAll(conn); err != nil {
		t.Errorf("the connection was not closed: %v", err)
	}
}
