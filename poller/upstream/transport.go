package upstream

import (
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"time"

	"feedweir/store/feeds"
)

const (
	// idleTimeout is under the 5 s of Apache and Node. A request is never sent
	// twice, so one that crossed the server's closing would be a failed poll.
	idleTimeout = 4 * time.Second
	// Past maxKeptConns open connections, none is kept for another request.
	// net/http's MaxIdleConns would not do: it leaves HTTP/2 connections open.
	maxKeptConns   = 1024
	maxIdlePerHost = 256 // WebSub delivers to many callbacks on one host
	maxRoutes      = 256
	maxHeaderBytes = 256 << 10
	// streamWindow is how much an HTTP/2 server may send ahead of our reading.
	streamWindow = 512 << 10
)

// A route is what requests must agree on to share a connection.
type route struct {
	proxy string // empty for the global setting
	http1 bool
	// tolerant is for servers that the standard library's strictness shuts out; see tolerate.
	tolerant bool
	// certificate is the fingerprint of one to trust. It comes with the host that any other must be valid for.
	certificate, host string
	// forward hands an HTTP proxy the request instead of asking for a tunnel.
	forward bool
}

// transports keeps a connection pool for each route, and counts their connections.
type transports struct {
	guard   guard
	proxy   string
	timeout time.Duration
	tls     *tls.Config
	maxKept int

	mu      sync.Mutex
	byRoute map[route]*http.Transport
	open    map[*countedConn]struct{} // nil once closed
}

func newTransports(guard guard, proxy string, timeout time.Duration) *transports {
	return &transports{
		guard: guard, proxy: proxy, timeout: timeout,
		// IIS renegotiates to ask for a client's certificate, even where it needs none.
		tls:     &tls.Config{Renegotiation: tls.RenegotiateOnceAsClient},
		byRoute: map[route]*http.Transport{},
		open:    map[*countedConn]struct{}{},
	}
}

// roundTrip sends a request that the caller owns, and may change it.
func (t *transports) roundTrip(via route, request *http.Request) (*http.Response, error) {
	transport, crowded, err := t.choose(via, request.URL)
	if err != nil {
		if request.Body != nil {
			request.Body.Close()
		}
		return nil, err
	}
	request.Close = request.Close || crowded
	response, err := transport.RoundTrip(request)
	if err != nil && t.closed() {
		return nil, closedClient() // not the host's fault
	}
	return response, err
}

func (t *transports) closed() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.open == nil
}

func (t *transports) choose(via route, target *url.URL) (transport *http.Transport, crowded bool, err error) {
	if !isWeb(target) {
		return nil, false, notWebURL()
	}
	via.proxy = cmp.Or(via.proxy, t.proxy)
	if target.Scheme == "http" && strings.HasPrefix(via.proxy, "http") {
		// Many proxies tunnel to port 443 only, so forwarding is better, but it
		// takes a URL that already names an address: put in place of a name,
		// the address would become the Host header too.
		if ip, err := netip.ParseAddr(target.Hostname()); err == nil {
			if refusal := t.guard.check(ip); refusal != nil {
				return nil, false, refusal
			}
			via.forward = true
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.open == nil {
		return nil, false, closedClient()
	}
	transport = t.byRoute[via]
	if transport == nil {
		transport, err = t.build(via)
		if err != nil {
			return nil, false, err
		}
		if len(t.byRoute) >= maxRoutes {
			clear(t.byRoute) // their connections idle out
		}
		t.byRoute[via] = transport
	}
	return transport, len(t.open) >= t.maxKept, nil
}

func (t *transports) build(via route) (*http.Transport, error) {
	dial := t.guard.dial
	var forwardTo *url.URL
	if via.proxy != "" {
		proxyURL, err := parseProxy(via.proxy)
		if err != nil {
			return nil, fail(feeds.CauseRefused, "%v", err)
		}
		proxy := proxyDialer{url: proxyURL, trusted: via.proxy == t.proxy, guard: t.guard, tls: t.tls}
		dial = proxy.tunnel
		if via.forward {
			// Always http to the transport: proxy.dial adds TLS where it is due.
			forwardTo = &url.URL{Scheme: "http", User: proxyURL.User, Host: proxyURL.Host}
			dial = func(ctx context.Context, _ string) (net.Conn, error) { return proxy.dial(ctx) }
		}
	}
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	protocols.SetHTTP2(!via.http1)
	transport := &http.Transport{
		// Proxy is the one hook that runs before each attempt and can stop it.
		Proxy: func(request *http.Request) (*url.URL, error) {
			return forwardTo, exchangeOf(request).checkResend()
		},
		DialContext: func(ctx context.Context, _, address string) (net.Conn, error) {
			// The transport lets a dial outlive its request.
			ctx, cancel := context.WithTimeout(ctx, t.timeout)
			defer cancel()
			conn, err := dial(ctx, address)
			if err != nil {
				return nil, err
			}
			return t.count(conn)
		},
		TLSClientConfig:        trusting(t.tls, via.certificate, via.host),
		TLSHandshakeTimeout:    t.timeout,
		Protocols:              &protocols,
		DisableCompression:     true,
		IdleConnTimeout:        idleTimeout,
		MaxIdleConns:           t.maxKept,
		MaxIdleConnsPerHost:    maxIdlePerHost,
		MaxResponseHeaderBytes: maxHeaderBytes,
		HTTP2: &http.HTTP2Config{
			MaxReceiveBufferPerStream: streamWindow,
			SendPingTimeout:           t.timeout,
			WriteByteTimeout:          t.timeout,
		},
	}
	if via.tolerant {
		tolerate(transport)
	}
	return transport, nil
}

func (t *transports) count(conn net.Conn) (net.Conn, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.open == nil {
		conn.Close()
		return nil, closedClient()
	}
	counted := &countedConn{Conn: conn, owner: t}
	t.open[counted] = struct{}{}
	return counted, nil
}

func (t *transports) close() {
	t.mu.Lock()
	byRoute := t.byRoute
	open := t.open
	t.byRoute = nil
	t.open = nil
	t.mu.Unlock()
	for conn := range open {
		conn.Close()
	}
	for _, transport := range byRoute {
		transport.CloseIdleConnections() // also ends abandoned dials
	}
}

type countedConn struct {
	net.Conn
	owner *transports
}

func (c *countedConn) Close() error {
	c.owner.mu.Lock()
	delete(c.owner.open, c)
	c.owner.mu.Unlock()
	return c.Conn.Close()
}
