package upstream

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/proxy"

	"feedweir/store/feeds"
)

// maxTunnelAttempts bounds how many of a host's addresses a proxy is asked for.
const maxTunnelAttempts = 3

// parseProxy returns a proxy's URL with its port filled in. Errors never quote
// the URL, which may hold a password.
func parseProxy(rawURL string) (*url.URL, error) {
	u, err := url.Parse(rawURL)
	if err != nil || u.Hostname() == "" {
		return nil, errors.New("the proxy is not a URL like http://host:3128 or socks5://host:1080")
	}
	var port string
	switch u.Scheme {
	case "http":
		port = "80"
	case "https":
		port = "443"
	case "socks5":
		port = "1080"
	case "socks5h":
		return nil, errors.New("a socks5h proxy would resolve names out of the address guard's sight; use socks5")
	default:
		return nil, errors.New("the proxy's scheme is not http, https or socks5")
	}
	port = cmp.Or(u.Port(), port)
	if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 {
		return nil, errors.New("the proxy's port is not a number from 1 to 65535")
	}
	if strings.Trim(u.Path, "/") != "" || u.RawQuery != "" || u.Fragment != "" {
		return nil, errors.New("the proxy's URL has something after its host and port")
	}
	return &url.URL{Scheme: u.Scheme, User: u.User, Host: net.JoinHostPort(u.Hostname(), port)}, nil
}

// A proxyDialer reaches hosts through an outbound proxy. net/http's own
// support would hand the proxy a name to resolve as it likes; this asks for an
// address that the guard has passed.
type proxyDialer struct {
	url     *url.URL
	trusted bool // the operator's global proxy, which may be on any address
	guard   guard
	tls     *tls.Config
}

// dial connects to the proxy itself.
func (p proxyDialer) dial(ctx context.Context) (conn net.Conn, err error) {
	if p.trusted {
		conn, err = (&net.Dialer{Resolver: p.guard.resolver}).DialContext(ctx, "tcp", p.url.Host)
	} else {
		conn, err = p.guard.dial(ctx, p.url.Host)
	}
	if err != nil {
		return nil, blameProxy(err)
	}
	if p.url.Scheme != "https" {
		return conn, nil
	}
	config := p.tls.Clone()
	config.ServerName = p.url.Hostname()
	secured := tls.Client(conn, config)
	if err := secured.HandshakeContext(ctx); err != nil {
		conn.Close()
		return nil, blameProxy(err)
	}
	return secured, nil
}

// tunnel connects to address through the proxy.
func (p proxyDialer) tunnel(ctx context.Context, address string) (net.Conn, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	ips, err := p.guard.resolve(ctx, host)
	if err != nil {
		return nil, err
	}
	// IPv4 first: whether the proxy has IPv6 is unknown.
	slices.SortStableFunc(ips, func(a, b netip.Addr) int { return a.BitLen() - b.BitLen() })
	var firstErr error
	for _, ip := range ips[:min(len(ips), maxTunnelAttempts)] {
		conn, err := p.dial(ctx)
		if err != nil {
			return nil, err
		}
		err = p.ask(ctx, conn, net.JoinHostPort(ip.String(), port))
		if err == nil {
			return conn, nil
		}
		conn.Close()
		firstErr = cmp.Or(firstErr, err)
	}
	return nil, blameProxy(firstErr)
}

// ask turns a connection to the proxy into one to target.
func (p proxyDialer) ask(ctx context.Context, conn net.Conn, target string) (err error) {
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	defer func() {
		if !stop() {
			err = ctx.Err()
		}
	}()
	if p.url.Scheme == "socks5" {
		return p.askSOCKS(conn, target)
	}
	return p.askHTTP(conn, target)
}

func (p proxyDialer) askSOCKS(conn net.Conn, target string) error {
	var auth *proxy.Auth
	if user := p.url.User; user != nil {
		password, _ := user.Password()
		auth = &proxy.Auth{User: user.Username(), Password: password}
	}
	dialer, err := proxy.SOCKS5("tcp", p.url.Host, auth, dialled{conn})
	if err != nil {
		return err
	}
	if _, err := dialer.Dial("tcp", target); err != nil {
		if strings.Contains(err.Error(), "authentication") {
			return badProxyLogin()
		}
		return fail(feeds.CauseUnreachable, "it would not or could not connect to the host")
	}
	return nil
}

// dialled hands the SOCKS client a connection that is already made.
type dialled struct{ conn net.Conn }

func (d dialled) Dial(_, _ string) (net.Conn, error) { return d.conn, nil }

func (p proxyDialer) askHTTP(conn net.Conn, target string) error {
	request := &http.Request{
		Method: http.MethodConnect,
		URL:    &url.URL{Opaque: target},
		Host:   target,
		Header: http.Header{"User-Agent": {"feedweir"}},
	}
	if user := p.url.User; user != nil {
		password, _ := user.Password()
		request.Header.Set("Proxy-Authorization", basicAuth(user.Username(), password))
	}
	if err := request.Write(conn); err != nil {
		return err
	}
	// The buffer holds nothing of the host's: in HTTP and TLS we speak first.
	response, err := http.ReadResponse(bufio.NewReader(io.LimitReader(conn, maxHeaderBytes)), request) //nolint:bodyclose // the body is the tunnel
	switch {
	case err != nil:
		return err
	case response.StatusCode/100 == 2:
		return nil
	case response.StatusCode == http.StatusProxyAuthRequired:
		return badProxyLogin()
	case response.StatusCode == http.StatusForbidden, response.StatusCode == http.StatusMethodNotAllowed:
		_, port, _ := net.SplitHostPort(target)
		return fail(feeds.CauseUnreachable, "it answered %s; it must allow CONNECT to port %s", statusName(response.StatusCode), port)
	default:
		return fail(feeds.CauseUnreachable, "it answered %s when asked to connect to the host", statusName(response.StatusCode))
	}
}

func basicAuth(username, password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(username+":"+password))
}

func badProxyLogin() *feeds.Failure {
	return fail(feeds.CauseUnreachable, "it wants another user name or password")
}

func blameProxy(err error) *feeds.Failure {
	failure := explain(err)
	return fail(failure.Cause, "outbound proxy: %s", failure.Message)
}
