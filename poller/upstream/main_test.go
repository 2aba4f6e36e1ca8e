package upstream

import (
	"bufio"
	"context"
	"crypto/x509"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"
	"golang.org/x/net/dns/dnsmessage"

	"feedweir/store/feeds"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	feed = `<?xml version="1.0"?><rss version="2.0"><channel><title>Tides</title></channel></rss>`
	// secret is planted wherever a failure's message must not quote from.
	secret = "s3cr3t"
)

func nets(prefixes ...string) []netip.Prefix {
	parsed := []netip.Prefix{}
	for _, prefix := range prefixes {
		parsed = append(parsed, netip.MustParsePrefix(prefix))
	}
	return parsed
}

// newClient allows 127.0.0.1 unless config has a list, even an empty one.
func newClient(t testing.TB, config Config, trusted ...*httptest.Server) *Client {
	t.Helper()
	if config.AllowNets == nil {
		config.AllowNets = nets("127.0.0.1/32")
	}
	client, err := New(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	client.transports.tls.RootCAs = x509.NewCertPool()
	for _, server := range trusted {
		client.transports.tls.RootCAs.AddCert(server.Certificate())
	}
	return client
}

func unstarted(t testing.TB, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	t.Cleanup(server.Close)
	return server
}

func serve(t testing.TB, handler http.HandlerFunc) *httptest.Server {
	server := unstarted(t, handler)
	server.Start()
	return server
}

// serveTLS offers HTTP/2, with a certificate for 127.0.0.1 and example.com.
func serveTLS(t testing.TB, handler http.HandlerFunc) *httptest.Server {
	server := unstarted(t, handler)
	server.EnableHTTP2 = true
	server.StartTLS()
	return server
}

// serveConns runs handle on each connection, and returns the address.
func serveConns(t testing.TB, handle func(net.Conn)) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var running sync.WaitGroup
	running.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			running.Go(func() {
				defer conn.Close()
				defer context.AfterFunc(t.Context(), func() { conn.Close() })()
				handle(conn)
			})
		}
	})
	t.Cleanup(func() {
		listener.Close()
		running.Wait()
	})
	return listener.Addr().String()
}

// serveRaw answers one request with exactly these bytes and hangs up.
func serveRaw(t testing.TB, answer string) string {
	return "http://" + serveConns(t, func(conn net.Conn) {
		if _, err := http.ReadRequest(bufio.NewReader(conn)); err == nil {
			send(conn, answer)
		}
	})
}

// send reports whether the peer is still there.
func send(w io.Writer, data string) bool {
	_, err := io.WriteString(w, data)
	if flusher, ok := w.(http.Flusher); ok {
		flusher.Flush()
	}
	return err == nil
}

func sendFeed(w http.ResponseWriter, _ *http.Request) { send(w, feed) }

// answer takes a header's names and values in turn.
func answer(status int, body string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		maps.Copy(w.Header(), headerOf(header...))
		w.WriteHeader(status)
		send(w, body)
	}
}

func headerOf(pairs ...string) http.Header {
	header := http.Header{}
	for i := 0; i < len(pairs); i += 2 {
		header.Add(pairs[i], pairs[i+1])
	}
	return header
}

// A record collects what servers saw.
type record[T any] struct {
	mu    sync.Mutex
	items []T
}

func (r *record[T]) add(item T) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.items = append(r.items, item)
}

func (r *record[T]) all() []T {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.items
}

func recording(seen *record[*http.Request], handler http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		seen.add(r.Clone(r.Context()))
		handler(w, r)
	}
}

// resolveWith points the client at a DNS server of the test's own, which gives
// every name the IPv4 addresses that lookup returns at that moment.
func resolveWith(t testing.TB, client *Client, lookup func() []string) {
	server := serveConns(t, func(conn net.Conn) {
		var length [2]byte
		if _, err := io.ReadFull(conn, length[:]); err != nil {
			return
		}
		query := make([]byte, int(length[0])<<8|int(length[1]))
		var message dnsmessage.Message
		if _, err := io.ReadFull(conn, query); err != nil || message.Unpack(query) != nil {
			return
		}
		message.Response = true
		message.Authoritative = true
		message.Additionals = nil
		if question := message.Questions[0]; question.Type == dnsmessage.TypeA {
			for _, ip := range lookup() {
				message.Answers = append(message.Answers, dnsmessage.Resource{
					Header: dnsmessage.ResourceHeader{Name: question.Name, Class: question.Class},
					Body:   &dnsmessage.AResource{A: netip.MustParseAddr(ip).As4()},
				})
			}
		}
		if packed, err := message.Pack(); err == nil {
			send(conn, string([]byte{byte(len(packed) >> 8), byte(len(packed))})+string(packed))
		}
	})
	client.guard.resolver = &net.Resolver{PreferGo: true, Dial: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", server)
	}}
	client.transports.guard = client.guard
}

func always(ips ...string) func() []string { return func() []string { return ips } }

func named(serverURL, host string) string { return strings.Replace(serverURL, "127.0.0.1", host, 1) }

func wantBody(t testing.TB, reply Reply, want string) {
	t.Helper()
	if reply.Failure != nil || reply.Body == nil {
		t.Fatalf("no body; failure: %v", reply.Failure)
	}
	defer reply.Body.Close()
	got, err := reply.Body.Bytes()
	if err != nil || string(got) != want || reply.Body.Size() != int64(len(want)) {
		t.Fatalf("body = %.80q (size %d, error %v), want %.80q (size %d)", got, reply.Body.Size(), err, want, len(want))
	}
}

func wantFailure(t testing.TB, reply Reply, cause feeds.Cause, words string) {
	t.Helper()
	if reply.Failure == nil {
		t.Fatalf("no failure: %+v", reply)
	}
	message := reply.Failure.Message
	if reply.Failure.Cause != cause || !strings.Contains(message, words) {
		t.Errorf("failure = %s: %q, want %s: …%s…", reply.Failure.Cause, message, cause, words)
	}
	if strings.Contains(message, secret) || strings.ContainsAny(message, "\r\n") {
		t.Errorf("message %q is not one line without secrets", message)
	}
	if reply.Body != nil || reply.NotModified || reply.ETag != "" || reply.LastModified != "" {
		t.Errorf("a failed reply carries a result: %+v", reply)
	}
}
