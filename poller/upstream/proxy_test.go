package upstream

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"feedweir/store/feeds"
)

// splice joins a proxy's client to target, once ready has been sent to it.
func splice(client net.Conn, target, ready string) {
	defer client.Close()
	origin, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	send(client, ready)
	go func() {
		defer origin.Close()
		_, _ = io.Copy(origin, client)
	}()
	_, _ = io.Copy(client, origin)
}

// httpProxy wants the login ann:secret, and notes the hosts asked for.
func httpProxy(asked *record[string]) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Proxy-Authorization") != basicAuth("ann", secret) {
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		asked.add(r.URL.Host)
		if r.Method != http.MethodConnect {
			forward := httputil.ReverseProxy{Rewrite: func(*httputil.ProxyRequest) {}, Transport: &http.Transport{DisableKeepAlives: true}}
			forward.ServeHTTP(w, r)
		} else if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			splice(conn, r.URL.Host, "HTTP/1.1 200 OK\r\n\r\n")
		}
	}
}

// socksProxy does the same by RFC 1928 and RFC 1929, for IPv4 targets only.
func socksProxy(asked *record[string]) func(net.Conn) {
	return func(conn net.Conn) {
		read := func(n byte) []byte {
			data := make([]byte, n)
			_, _ = io.ReadFull(conn, data) // zeros fail the checks below
			return data
		}
		read(read(2)[1])
		send(conn, "\x05\x02")
		user := read(read(2)[1])
		if password := read(read(1)[0]); string(user) != "ann" || string(password) != secret {
			send(conn, "\x01\x01")
			return
		}
		send(conn, "\x01\x00")
		if request := read(10); string(request[:4]) == "\x05\x01\x00\x01" {
			target := netip.AddrPortFrom(netip.AddrFrom4([4]byte(request[4:8])), uint16(request[8])<<8|uint16(request[9])).String()
			asked.add(target)
			splice(conn, target, "\x05\x00\x00\x01\x00\x00\x00\x00\x00\x00")
		}
	}
}

func eachProxy(t *testing.T, test func(t *testing.T, proxyURL string, asked *record[string])) {
	for scheme, start := range map[string]func(*testing.T, *record[string]) string{
		"http": func(t *testing.T, asked *record[string]) string { return serve(t, httpProxy(asked)).URL },
		"https": func(t *testing.T, asked *record[string]) string {
			server := httptest.NewTLSServer(httpProxy(asked))
			t.Cleanup(server.Close)
			return server.URL
		},
		"socks5": func(t *testing.T, asked *record[string]) string {
			return "socks5://" + serveConns(t, socksProxy(asked))
		},
	} {
		t.Run(scheme, func(t *testing.T) {
			var asked record[string]
			test(t, strings.Replace(start(t, &asked), "://", "://ann:"+secret+"@", 1), &asked)
		})
	}
}

func TestAProxyIsAskedForTheCheckedAddress(t *testing.T) {
	echo := func(w http.ResponseWriter, r *http.Request) {
		send(w, r.Proto+" "+r.Host+r.RequestURI+r.Header.Get("Proxy-Authorization"))
	}
	plain := serve(t, echo)
	secure := serveTLS(t, echo)
	eachProxy(t, func(t *testing.T, proxyURL string, asked *record[string]) {
		var want []string
		for _, setting := range []struct{ global, own string }{{global: proxyURL}, {own: proxyURL}} {
			client := newClient(t, Config{Proxy: setting.global}, secure)
			resolveWith(t, client, always("127.0.0.2", "127.0.0.1"))
			for origin, protocol := range map[*httptest.Server]string{plain: "HTTP/1.1 ", secure: "HTTP/2.0 "} {
				for _, host := range []string{"127.0.0.1", "example.com"} {
					address := origin.Listener.Addr().String()
					reply := client.Fetch(t.Context(), Request{URL: named(origin.URL, host) + "/a?b", Options: feeds.Request{Proxy: setting.own}})
					wantBody(t, reply, protocol+named(address, host)+"/a?b")
					want = append(want, address)
				}
			}
		}
		if !slices.Equal(asked.all(), want) {
			t.Errorf("the proxy was asked for %v, want %v", asked.all(), want)
		}
	})
}

func TestAProxyIsNoWayRoundTheGuard(t *testing.T) {
	forbidden := forbiddenServer(t)
	secure := serveTLS(t, sendFeed)
	eachProxy(t, func(t *testing.T, proxyURL string, asked *record[string]) {
		client := newClient(t, Config{Proxy: proxyURL}, secure)
		resolveWith(t, client, always("127.0.0.2"))
		for _, url := range []string{forbidden, strings.Replace(forbidden, "127.0.0.2", "feeds.test", 1), strings.Replace(forbidden, "http", "https", 1)} {
			for _, own := range []string{"", proxyURL + "/"} {
				wantFailure(t, client.Fetch(t.Context(), Request{URL: url, Options: feeds.Request{Proxy: own}}), feeds.CauseRefused, "--allow-net")
			}
			_, err := post(t, client, url)
			wantFailure(t, asReply(err), feeds.CauseRefused, "--allow-net")
		}
		if len(asked.all()) > 0 {
			t.Errorf("the proxy was asked for %v", asked.all())
		}
	})
}

func TestOnlyTheGlobalProxyMayBeOnARefusedAddress(t *testing.T) {
	// A proxy that answers by itself, so the allowed target is never dialled.
	proxyURL := serve(t, sendFeed).URL
	const target = "http://127.0.0.2/"
	allowed := nets("127.0.0.2/32")
	global := newClient(t, Config{AllowNets: allowed, Proxy: proxyURL})
	wantBody(t, global.Fetch(t.Context(), Request{URL: target}), feed)
	wantFailure(t, global.Fetch(t.Context(), Request{URL: proxyURL}), feeds.CauseRefused, "--allow-net")

	reply := newClient(t, Config{AllowNets: allowed}).Fetch(t.Context(), Request{URL: target, Options: feeds.Request{Proxy: proxyURL}})
	wantFailure(t, reply, feeds.CauseRefused, "outbound proxy")
}

func TestAWrongProxyLoginIsNamed(t *testing.T) {
	secure := serveTLS(t, sendFeed)
	eachProxy(t, func(t *testing.T, proxyURL string, _ *record[string]) {
		client := newClient(t, Config{Proxy: strings.Replace(proxyURL, "ann", "bob", 1)}, secure)
		wantFailure(t, client.Fetch(t.Context(), Request{URL: secure.URL}), feeds.CauseUnreachable, "outbound proxy: it wants another user name")
	})
}

func TestAProxyThatWillNotTunnelIsNamed(t *testing.T) {
	client := newClient(t, Config{Proxy: serve(t, answer(403, secret)).URL})
	wantFailure(t, client.Fetch(t.Context(), Request{URL: "https://127.0.0.1:81/"}), feeds.CauseUnreachable, "allow CONNECT to port 81")
}

func TestProxyEnvironmentVariablesAreIgnored(t *testing.T) {
	t.Setenv("HTTP_PROXY", serve(t, answer(500, "")).URL)
	client := newClient(t, Config{})
	resolveWith(t, client, always("127.0.0.1"))
	wantBody(t, client.Fetch(t.Context(), Request{URL: named(serve(t, sendFeed).URL, "feeds.test")}), feed)
}
