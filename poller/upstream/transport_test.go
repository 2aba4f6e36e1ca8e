package upstream

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"golang.org/x/net/http2"

	"feedweir/store/feeds"
)

func TestHTTP2IsUsedUnlessAFeedAsksForHTTP1(t *testing.T) {
	server := unstarted(t, func(w http.ResponseWriter, r *http.Request) { send(w, r.Proto) })
	server.EnableHTTP2 = true
	server.TLS = &tls.Config{NextProtos: []string{"h2", "http/1.1"}}
	server.StartTLS()
	client := newClient(t, Config{}, server)
	for range 2 {
		wantBody(t, client.Fetch(t.Context(), Request{URL: server.URL}), "HTTP/2.0")
		wantBody(t, client.Fetch(t.Context(), Request{URL: server.URL, Options: feeds.Request{HTTP1: true}}), "HTTP/1.1")
	}
}

func TestAnHTTP2ServerThatRefusesEveryStreamIsAskedTwiceAtMost(t *testing.T) {
	donor := serveTLS(t, sendFeed)
	var streams atomic.Int32
	address := serveConns(t, func(raw net.Conn) {
		conn := tls.Server(raw, donor.TLS)
		_, err := io.ReadFull(conn, make([]byte, len(http2.ClientPreface)))
		framer := http2.NewFramer(conn, conn)
		for err = errors.Join(err, framer.WriteSettings()); err == nil; {
			var frame http2.Frame
			frame, err = framer.ReadFrame()
			if err == nil && frame.Header().Type == http2.FrameHeaders {
				streams.Add(1)
				err = framer.WriteRSTStream(frame.Header().StreamID, http2.ErrCodeRefusedStream)
			}
		}
	})
	reply := newClient(t, Config{}, donor).Fetch(t.Context(), Request{URL: "https://" + address})
	wantFailure(t, reply, feeds.CauseUnreachable, "without answering")
	if got := streams.Load(); got != 2 {
		t.Errorf("the server saw %d requests, want 2", got)
	}
}

func TestConnectionsAreReusedAcrossRedirectsAndErrors(t *testing.T) {
	var seen record[*http.Request]
	server := serve(t, recording(&seen, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/" {
			http.Redirect(w, r, "/missing", http.StatusFound)
		} else {
			http.NotFound(w, r)
		}
	}))
	client := newClient(t, Config{})
	for range 2 {
		wantFailure(t, client.Fetch(t.Context(), Request{URL: server.URL}), feeds.CauseNotFound, "404")
	}
	for _, r := range seen.all() {
		if first := seen.all()[0].RemoteAddr; r.RemoteAddr != first {
			t.Errorf("a request came from %s, the first from %s", r.RemoteAddr, first)
		}
	}
}

func TestPastTheLimitNoHTTP2ConnectionIsKept(t *testing.T) {
	var seen record[*http.Request]
	server := serveTLS(t, recording(&seen, sendFeed))
	client := newClient(t, Config{MaxKept: 1}, server)
	resolveWith(t, client, always("127.0.0.1"))
	for _, host := range []string{"127.0.0.1", "example.com", "example.com"} {
		wantBody(t, client.Fetch(t.Context(), Request{URL: named(server.URL, host)}), feed)
	}
	if all := seen.all(); all[1].RemoteAddr == all[2].RemoteAddr {
		t.Error("a connection past the limit was kept and used again")
	}
}

func post(t testing.TB, client *Client, url string) (status int, err error) {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(feed))
	if err != nil {
		return 0, err
	}
	response, err := client.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	return response.StatusCode, err
}

func TestDoSendsOneRequestAsItIs(t *testing.T) {
	var seen record[*http.Request]
	server := serve(t, recording(&seen, func(w http.ResponseWriter, r *http.Request) {
		if body, err := io.ReadAll(r.Body); err != nil || string(body) != feed || r.ContentLength != int64(len(feed)) {
			t.Errorf("body = %q of length %d, %v", body, r.ContentLength, err)
		}
		answer(307, "", "Location", "/elsewhere", "Set-Cookie", "a=b")(w, r)
	}))
	client := newClient(t, Config{Version: "1.2"})
	for range 2 {
		if status, err := post(t, client, named(server.URL, "ann:pw@127.0.0.1")); status != 307 || err != nil {
			t.Fatalf("Do = %d, %v", status, err)
		}
	}
	if len(seen.all()) != 2 {
		t.Fatalf("two calls made %d requests", len(seen.all()))
	}
	last := seen.all()[1]
	if user, password, _ := last.BasicAuth(); user != "ann" || password != "pw" || last.UserAgent() != "feedweir/1.2" || len(last.Cookies()) > 0 {
		t.Errorf("header = %v", last.Header)
	}
}

func TestDoExplainsItsErrorsWithoutTheURL(t *testing.T) {
	client := newClient(t, Config{})
	for url, cause := range map[string]feeds.Cause{
		"ftp://127.0.0.1": feeds.CauseRefused,
		serveRaw(t, ""):   feeds.CauseUnreachable,
		serveRaw(t, "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n"): feeds.CauseBroken,
	} {
		_, err := post(t, client, url+"/"+secret)
		wantFailure(t, asReply(err), cause, "")
	}
}

func asReply(err error) Reply {
	failure, _ := errors.AsType[*feeds.Failure](err)
	return Reply{Failure: failure}
}

func TestStalledDeliveriesDelayNoOther(t *testing.T) {
	const stalled = 300
	var arrived, done sync.WaitGroup
	release := make(chan struct{})
	server := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/stalled" {
			arrived.Done()
			<-release
		}
	})
	client := newClient(t, Config{})
	deliver := func(path string) {
		if status, err := post(t, client, server.URL+path); status != 200 {
			t.Errorf("%s: %d, %v", path, status, err)
		}
	}
	arrived.Add(stalled)
	for range stalled {
		done.Go(func() { deliver("/stalled") })
	}
	arrived.Wait()
	deliver("/quick")
	close(release)
	done.Wait()
}

func BenchmarkThousandDeliveries(b *testing.B) {
	accepted := answer(204, "")
	secure := serveTLS(b, accepted)
	for name, url := range map[string]string{"http": serve(b, accepted).URL, "https": secure.URL} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				client := newClient(b, Config{}, secure)
				var done sync.WaitGroup
				for range 1000 {
					done.Go(func() {
						if _, err := post(b, client, url); err != nil {
							b.Error(err)
						}
					})
				}
				done.Wait()
				client.Close()
			}
		})
	}
}
