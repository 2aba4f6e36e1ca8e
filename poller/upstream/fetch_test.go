package upstream

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"feedweir/store/feeds"
)

func TestFetchSendsAPoliteRequestAndDescribesTheReply(t *testing.T) {
	const etag, modified = `W/"a b"-gzip`, "Mon, 1 Jan 2024 00:00:00 +0000"
	var seen record[*http.Request]
	server := serve(t, recording(&seen, answer(200, feed,
		"Content-Type", "text/plain; charset=koi8-r", "ETag", etag, "Last-Modified", modified,
		"Cache-Control", "max-age=600", "Age", "100", "Set-Cookie", "a=b",
		"Link", `</hub>; rel=hub, <https://example.com/Feed>; rel="self"`)))
	client := newClient(t, Config{Version: "1.2", Contact: "https://feeds.example"})

	const target = "/a%2Fb//c?z=1&a=%7e+b;c&&x=[1]|%"
	before := time.Now()
	reply := client.Fetch(t.Context(), Request{URL: server.URL + target + "#part", Subscribers: 7})
	wantBody(t, reply, feed)
	if reply.Sent.Before(before) || reply.Sent.After(time.Now()) {
		t.Errorf("Sent = %v, outside the fetch", reply.Sent)
	}
	want := Reply{
		Status: 200, Sent: reply.Sent, URL: server.URL + target, ContentType: "text/plain; charset=koi8-r",
		ETag: etag, LastModified: modified, Fresh: 500 * time.Second, HasFresh: true,
		Hubs: []string{server.URL + "/hub"}, Self: "https://example.com/Feed", WireBytes: int64(len(feed)), Body: reply.Body,
	}
	if !reflect.DeepEqual(reply, want) {
		t.Errorf("reply = %+v\nwant    %+v", reply, want)
	}

	wantBody(t, client.Fetch(t.Context(), Request{URL: server.URL + target, ETag: etag, LastModified: modified}), feed)
	common := []string{"Accept", accept, "Accept-Encoding", "gzip, br, zstd", "User-Agent"}
	for i, want := range []http.Header{
		headerOf(append(common, "feedweir/1.2 (+https://feeds.example; 7 subscribers)")...),
		headerOf(append(common, "feedweir/1.2 (+https://feeds.example)", "If-None-Match", etag, "If-Modified-Since", modified)...),
	} {
		if got := seen.all()[i]; got.RequestURI != target || !reflect.DeepEqual(got.Header, want) {
			t.Errorf("request %d = %s %v\nwant %s %v", i, got.RequestURI, got.Header, target, want)
		}
	}
}

func TestNotModifiedKeepsTheValidatorsThatItOmits(t *testing.T) {
	server := serve(t, answer(304, "", "ETag", `"new"`, "Cache-Control", "max-age=60"))
	reply := newClient(t, Config{}).Fetch(t.Context(), Request{URL: server.URL, ETag: `"old"`, LastModified: "yesterday"})
	if !reply.NotModified || reply.Failure != nil || reply.Body != nil ||
		reply.ETag != `"new"` || reply.LastModified != "yesterday" || reply.Fresh != time.Minute {
		t.Errorf("reply = %+v", reply)
	}
}

func TestStatusesThatBringNoDocument(t *testing.T) {
	for name, c := range map[string]struct {
		status int
		header []string
		cause  feeds.Cause
		words  string
		wait   time.Duration
	}{
		"unconditional 304": {304, nil, feeds.CauseStatus, "not conditional", 0},
		"empty 200":         {200, nil, feeds.CauseNotFeed, "empty", 0},
		"no content":        {204, nil, feeds.CauseNotFeed, "204 No Content", 0},
		"partial":           {206, nil, feeds.CauseBroken, "206", 0},
		"no location":       {301, nil, feeds.CauseRedirect, "no new address", 0},
		"unauthorised":      {401, nil, feeds.CauseStatus, "credentials", 0},
		"challenge":         {403, []string{"cf-mitigated", "challenge"}, feeds.CauseStatus, "Cloudflare challenge", 0},
		"not found":         {404, nil, feeds.CauseNotFound, "404 Not Found", 0},
		"gone":              {410, nil, feeds.CauseGone, "410 Gone", 0},
		"bare 429":          {429, nil, feeds.CauseRateLimited, "429", 10 * time.Minute},
		"429 with a time":   {429, []string{"Retry-After", "30"}, feeds.CauseRateLimited, "left alone", 30 * time.Second},
		"bare 503":          {503, nil, feeds.CauseStatus, "503", 0},
		"503 with a time":   {503, []string{"Retry-After", "9999999"}, feeds.CauseRateLimited, "503", 48 * time.Hour},
		"500 with a time":   {500, []string{"Retry-After", "30"}, feeds.CauseStatus, "500", 0},
	} {
		t.Run(name, func(t *testing.T) {
			server := serve(t, answer(c.status, "", append(c.header, "ETag", `"x"`)...))
			reply := newClient(t, Config{}).Fetch(t.Context(), Request{URL: server.URL + "/?token=" + secret})
			wantFailure(t, reply, c.cause, c.words)
			if reply.Status != c.status || reply.Failure.Status != c.status || reply.Wait != c.wait {
				t.Errorf("status %d and %d, wait %v; want %d, %v", reply.Status, reply.Failure.Status, reply.Wait, c.status, c.wait)
			}
		})
	}
}

func TestRedditsRefusalIsNamedForRedditAlone(t *testing.T) {
	for host, want := range map[string]bool{"reddit.com": true, "old.reddit.com": true, "notreddit.com": false} {
		if message := statusFailure(host, 403, nil).Message; strings.Contains(message, "Reddit") != want {
			t.Errorf("%s: %q", host, message)
		}
	}
}

func TestBrokenAnswers(t *testing.T) {
	const ok = "HTTP/1.1 200 OK\r\nETag: \"x\"\r\n"
	for name, c := range map[string]struct {
		raw   string
		cause feeds.Cause
		words string
	}{
		"nothing":           {"", feeds.CauseUnreachable, "without answering"},
		"another protocol":  {"SSH-2.0-" + secret + "\r\n\r\n", feeds.CauseBroken, "not valid HTTP"},
		"own status text":   {"HTTP/1.1 500 " + secret + "\r\n\r\n" + secret, feeds.CauseStatus, "500 Internal Server Error"},
		"short of length":   {ok + "Content-Length: 500\r\n\r\n" + feed, feeds.CauseBroken, "broke off"},
		"cut in first byte": {ok + "Content-Length: 500\r\n\r\n<", feeds.CauseBroken, "broke off"},
		"no last chunk":     {ok + "Transfer-Encoding: chunked\r\n\r\n5\r\n<rss>\r\n", feeds.CauseBroken, "broke off"},
		"huge length":       {ok + "Content-Length: 99999999999\r\n\r\n", feeds.CauseTooLarge, "64 MiB (--max-feed-size)"},
		"huge header":       {ok + "X: " + strings.Repeat("x", 1<<20) + "\r\n\r\n", feeds.CauseTooLarge, "headers"},
	} {
		t.Run(name, func(t *testing.T) {
			reply := newClient(t, Config{}).Fetch(t.Context(), Request{URL: serveRaw(t, c.raw) + "/" + secret})
			wantFailure(t, reply, c.cause, c.words)
			if reply.Sent.IsZero() {
				t.Error("Sent is zero, though the host was asked")
			}
		})
	}
}

func TestHostsThatCannotBeReached(t *testing.T) {
	secure := serveTLS(t, sendFeed)
	plain := serve(t, sendFeed)
	closed := serve(t, sendFeed)
	closed.Close()
	for name, c := range map[string]struct {
		url     string
		trusted []*httptest.Server
		ips     []string
		words   string
	}{
		"closed port":  {closed.URL, nil, nil, "connection refused"},
		"unknown name": {named(plain.URL, "feeds.test"), nil, nil, "not in DNS"},
		"untrusted":    {secure.URL, nil, nil, "self-signed"},
		"wrong name":   {named(secure.URL, "feeds.test"), []*httptest.Server{secure}, []string{"127.0.0.1"}, "another name"},
		"no TLS":       {"https://" + plain.Listener.Addr().String(), nil, nil, "does not speak TLS"},
	} {
		t.Run(name, func(t *testing.T) {
			client := newClient(t, Config{}, c.trusted...)
			resolveWith(t, client, always(c.ips...))
			reply := client.Fetch(t.Context(), Request{URL: c.url + "/" + secret})
			wantFailure(t, reply, feeds.CauseUnreachable, c.words)
			if !reply.Sent.IsZero() {
				t.Error("Sent is set, though no request was written")
			}
		})
	}
}

func TestStallsAndTricklesTimeOut(t *testing.T) {
	silent := func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }
	stalled := func(w http.ResponseWriter, r *http.Request) {
		send(w, "<rss>")
		silent(w, r)
	}
	trickle := func(w http.ResponseWriter, _ *http.Request) {
		for range time.Tick(5 * time.Millisecond) {
			if !send(w, " ") {
				return
			}
		}
	}
	mute := serveConns(t, func(net.Conn) { <-t.Context().Done() })
	secure := serveTLS(t, stalled)
	for name, c := range map[string]struct{ url, proxy, words string }{
		"handshake":   {"https://" + mute, "", "--fetch-timeout"},
		"proxy":       {secure.URL, "socks5://" + mute, "--fetch-timeout"},
		"header":      {serve(t, silent).URL, "", "silent for 250ms"},
		"body":        {serve(t, stalled).URL, "", "silent for 250ms"},
		"HTTP/2 body": {secure.URL, "", "--fetch-timeout"},
		"trickle":     {serve(t, trickle).URL, "", "over 8 times"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			client := newClient(t, Config{Timeout: 250 * time.Millisecond, Proxy: c.proxy}, secure)
			wantFailure(t, client.Fetch(t.Context(), Request{URL: c.url}), feeds.CauseTimeout, c.words)
		})
	}
}

func TestCancellingEndsAFetch(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	server := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	})
	wantFailure(t, newClient(t, Config{}).Fetch(ctx, Request{URL: server.URL}), feeds.CauseTimeout, "cancelled")
}

func TestClosingEndsFetchesPresentAndFuture(t *testing.T) {
	client := newClient(t, Config{})
	server := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		client.Close()
		<-r.Context().Done()
	})
	wantFailure(t, client.Fetch(t.Context(), Request{URL: server.URL}), feeds.CauseUnreachable, "shutting down")
	wantFailure(t, client.Fetch(t.Context(), Request{URL: server.URL}), feeds.CauseUnreachable, "shutting down")
}

func TestARequestOnAReusedConnectionIsNotSentTwice(t *testing.T) {
	var requests atomic.Int32
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1) == 2 {
			panic(http.ErrAbortHandler)
		}
		answer(304, "")(w, r)
	})
	client := newClient(t, Config{})
	request := Request{URL: server.URL, ETag: `"x"`}
	client.Fetch(t.Context(), request)
	wantFailure(t, client.Fetch(t.Context(), request), feeds.CauseUnreachable, "without answering")
	if got := requests.Load(); got != 2 {
		t.Errorf("two fetches made %d requests", got)
	}
}

func BenchmarkUnchangedPoll(b *testing.B) {
	unchanged := answer(304, "", "ETag", `"x"`, "Cache-Control", "max-age=60")
	secure := serveTLS(b, unchanged)
	for name, url := range map[string]string{
		"http":                serve(b, unchanged).URL,
		"http-new-connection": serve(b, answer(304, "", "Connection", "close")).URL,
		"http2":               secure.URL,
	} {
		b.Run(name, func(b *testing.B) {
			client := newClient(b, Config{}, secure)
			b.ReportAllocs()
			for b.Loop() {
				if reply := client.Fetch(b.Context(), Request{URL: url, ETag: `"x"`}); !reply.NotModified {
					b.Fatal(reply.Failure)
				}
			}
		})
	}
}
