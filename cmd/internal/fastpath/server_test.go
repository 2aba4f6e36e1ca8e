package fastpath

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// echo says which path it is on, and what it was asked.
func echo(w http.ResponseWriter, r *http.Request) {
	_, fast := w.(*reply)
	w.Header().Set("Fast", fmt.Sprint(fast))
	body, _ := io.ReadAll(r.Body)
	switch r.URL.Path {
	case "/fast/304":
		w.WriteHeader(http.StatusNotModified)
	case "/fast/sized":
		w.Header().Set("Content-Length", "6")
		w.Header().Set("Title", "a\r\nInjected: 1")
		fmt.Fprint(w, "abc")
		fmt.Fprint(w, "def")
	case "/fast/short":
		w.Header().Set("Content-Length", "6")
		fmt.Fprint(w, "abc")
	case "/fast/panic":
		panic("on purpose")
	default:
		fmt.Fprintf(w, "%s %s %s", r.RequestURI, r.Header["Tag"], body)
	}
}

// A pipeListener's connections are in memory, so that a fake clock can tell when they are idle.
type pipeListener struct {
	net.Listener
	conns chan net.Conn
}

func (l pipeListener) Accept() (net.Conn, error) {
	if c, open := <-l.conns; open {
		return c, nil
	}
	return nil, net.ErrClosed
}

func (l pipeListener) Close() error {
	close(l.conns)
	return nil
}

func serve(t *testing.T, listener net.Listener, handler http.HandlerFunc) *Server {
	return serveUpTo(t, 0, listener, handler)
}

func serveUpTo(t *testing.T, maxConns int, listener net.Listener, handler http.HandlerFunc) *Server {
	s := &Server{
		Main: &http.Server{
			Handler: handler, ErrorLog: log.New(io.Discard, "", 0),
			ReadHeaderTimeout: 10 * time.Second, WriteTimeout: time.Minute, IdleTimeout: 2 * time.Minute,
		},
		MaxConns: maxConns,
		Takes:    func(r *http.Request) bool { return strings.HasPrefix(r.URL.Path, "/fast") },
	}
	done := make(chan error)
	go func() { done <- s.Serve(listener) }()
	t.Cleanup(func() {
		s.Shutdown(t.Context())
		if err := <-done; !errors.Is(err, http.ErrServerClosed) {
			t.Errorf("Serve returned %v", err)
		}
	})
	return s
}

func get(target string, fields ...string) string {
	return "GET " + target + " HTTP/1.1\r\n" + strings.Join(append(fields, "Host: a"), "\r\n") + "\r\n\r\n"
}

func TestConversations(t *testing.T) {
	listener := listen(t, "tcp", "127.0.0.1:0")
	serve(t, listener, echo)
	last := get("/fast/last", "Connection: close")
	for name, c := range map[string]struct{ sent, want string }{
		"pipelined requests stay on the fast path": {
			get("/fast?a", "tag: 1", "Tag: 2") + get("/fast/304") + get("/fast/sized") + last,
			"200 true /fast?a [1 2] |304 true |200 true abcdef|200 true /fast/last [] |",
		},
		"another path leaves it for good": {get("/fast") + get("/other") + last, "200 true /fast [] |200 false /other [] |200 false /fast/last [] |"},
		"a body is never taken for a request": {
			get("/fast", "content-length: 4") + "GET " + get("/fast", "Transfer-Encoding: chunked") + "1\r\nx\r\n0\r\n\r\n" + last,
			"200 false /fast [] GET |200 false /fast [] x|200 false /fast/last [] |",
		},
		"a long head":      {get("/fast", "Other: "+strings.Repeat("x", 5000), "Connection: close"), "200 false /fast [] |"},
		"HTTP/1.0":         {"GET /fast HTTP/1.0\r\n\r\n", "200 false /fast [] |"},
		"no host":          {"GET /fast HTTP/1.1\r\n\r\n", "400  400 Bad Request: missing required Host header|"},
		"two hosts":        {get("/fast", "Host: b"), "400  400 Bad Request|"},
		"a short body":     {get("/fast/short") + last, "200 true abc|"},
		"a handler panics": {get("/fast/panic"), ""},
	} {
		conn := dial(t, listener)
		fmt.Fprint(conn, c.sent)
		var got strings.Builder
		for replies := bufio.NewReader(conn); ; {
			response, err := http.ReadResponse(replies, nil)
			if err != nil {
				break
			}
			body, _ := io.ReadAll(response.Body)
			response.Body.Close()
			fmt.Fprintf(&got, "%d %s%s %s|", response.StatusCode, response.Header.Get("Fast"), response.Header.Get("Injected"), body)
		}
		conn.Close()
		if got.String() != c.want {
			t.Errorf("%s: got %q, want %q", name, got.String(), c.want)
		}
	}
}

func TestEveryWaitHasADeadline(t *testing.T) {
	for name, c := range map[string]struct {
		sent  string
		reads bool
		want  time.Duration
	}{
		"a silent client":             {"", true, 10 * time.Second},
		"half a head":                 {"GET /fa", true, 10 * time.Second},
		"half of the second head":     {get("/fast") + "GET /fa", true, 10 * time.Second},
		"an idle connection":          {get("/fast"), true, 2 * time.Minute},
		"a client that does not read": {get("/fast"), false, 90 * time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			listener := pipeListener{conns: make(chan net.Conn)}
			s := serve(t, listener, echo)
			client, server := net.Pipe()
			listener.conns <- server
			fmt.Fprint(client, c.sent)
			if c.reads {
				go io.Copy(io.Discard, client) //nolint:errcheck // it ends with the connection
			}
			open := func() bool {
				synctest.Wait()
				return s.conns.size() > 0
			}
			time.Sleep(c.want - time.Millisecond)
			before := open()
			time.Sleep(time.Millisecond)
			if after := open(); !before || after {
				t.Errorf("%s: open just before %v: %v; and then: %v", name, c.want, before, after)
			}
		})
	}
}

func TestShutdownLetsAReplyFinish(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		listener := pipeListener{conns: make(chan net.Conn)}
		s := serve(t, listener, func(w http.ResponseWriter, _ *http.Request) {
			time.Sleep(time.Second)
			fmt.Fprint(w, "whole")
		})
		client, server := net.Pipe()
		listener.conns <- server
		fmt.Fprint(client, "HEAD"+get("/fast")[3:])
		synctest.Wait()
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		go s.Shutdown(ctx)
		if got, _ := io.ReadAll(client); !bytes.Contains(got, []byte("Content-Length: 5\r\n")) || !bytes.HasSuffix(got, []byte("\r\n\r\n")) {
			t.Errorf("got %q", got)
		}
		time.Sleep(time.Minute)
	})
}

// Two parsers on one port invite request smuggling, unless they agree.
func FuzzTheFastPathTakesOnlyWhatNetHTTPReadsAlike(f *testing.F) {
	f.Add([]byte(get("/f/a?b=%zz", "if-none-match:  W/\"a\" ", "Accept: a", "Accept:", "Connection: x, Close", "User-Agent: é")))
	f.Add([]byte("HEAD /a%20b HTTP/1.1\nHost: [::1]:80\nA: b\n c\nPragma: no-cache\n\n"))
	f.Add([]byte(get("/", "Content-Length : 1", "Content-Type: a", "Content-Type: a")))
	p := newParser()
	f.Fuzz(func(t *testing.T, sent []byte) {
		head := sent[:headerSize(sent[:min(len(sent), bufferSize)])]
		got := p.parse(head)
		if got == nil {
			return
		}
		rest := bufio.NewReader(bytes.NewReader(head))
		want, err := http.ReadRequest(rest)
		if err != nil || rest.Buffered() > 0 || want.Body != http.NoBody {
			t.Fatalf("net/http reads it otherwise: %v", err)
		}
		if got.Header["Cache-Control"] == nil {
			want.Header.Del("Cache-Control") // net/http derives it from Pragma
		}
		if got.Method != want.Method || got.RequestURI != want.RequestURI || got.Host != want.Host || got.Close != want.Close ||
			!reflect.DeepEqual(got.URL, want.URL) || !reflect.DeepEqual(got.Header, want.Header) {
			t.Fatalf("got %+v\nwant %+v", got, want)
		}
	})
}
