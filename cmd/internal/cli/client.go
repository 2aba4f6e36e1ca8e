package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// daemonFlags find the running daemon. Every command that talks to it has them.
type daemonFlags struct {
	Listen        listenAddress `default:"127.0.0.1:8080" help:"HOST:PORT or unix:PATH that the daemon listens on."`
	URL           publicURL     `name:"url" placeholder:"URL" help:"The daemon's address, in place of --listen."`
	AdminPassword string        `placeholder:"PASSWORD" help:"The admin password."`
}

// errNoDaemon means that nothing answers where the daemon should be.
var errNoDaemon = errors.New("no feedweir answers")

// call makes one request of the daemon's API. An answer other than 2xx is an
// error, in the daemon's own words.
func (f daemonFlags) call(ctx context.Context, method, path string, body io.Reader) (*http.Response, error) {
	if f.AdminPassword == "" {
		return nil, errors.New("the admin password is needed: set FEEDWEIR_ADMIN_PASSWORD, or give --admin-password")
	}
	base, client := f.client()
	request, err := http.NewRequestWithContext(ctx, method, base+path, body)
	if err != nil {
		return nil, fmt.Errorf("cannot use --listen %q, which must be HOST:PORT or unix:PATH", string(f.Listen))
	}
	request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(f.AdminPassword))
	where := cmp.Or(string(f.URL), string(f.Listen))
	response, err := client.Do(request)
	if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Op == "dial" {
		return nil, fmt.Errorf("%w at %s (%w): start it, or say where it is with --listen or --url", errNoDaemon, where, failure.Err)
	} else if failure, ok := errors.AsType[*url.Error](err); ok {
		return nil, fmt.Errorf("ask the daemon at %s: %w", where, failure.Err)
	}
	if response.StatusCode/100 == 2 {
		return response, nil
	}
	defer response.Body.Close()
	var problem struct{ Detail string }
	if json.NewDecoder(io.LimitReader(response.Body, 64<<10)).Decode(&problem) != nil || problem.Detail == "" {
		return nil, fmt.Errorf("%s answered %s, which is not an answer of feedweir's API: check --listen or --url", where, response.Status)
	}
	return nil, apiError{response.StatusCode, problem.Detail}
}

// An apiError is the daemon's answer to a request that it did not carry out.
type apiError struct {
	status int
	detail string
}

func (e apiError) Error() string { return e.detail }
func (e apiError) Status() int   { return e.status }

func (f daemonFlags) client() (base string, _ *http.Client) {
	dialer := &net.Dialer{Timeout: 10 * time.Second}
	transport := &http.Transport{DialContext: dialer.DialContext, DisableKeepAlives: true, ResponseHeaderTimeout: 2 * time.Minute}
	switch network, address := f.Listen.split(); {
	case f.URL != "":
		base, transport.Proxy = string(f.URL), http.ProxyFromEnvironment
	case network == "unix":
		base = "http://localhost"
		transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) {
			return dialer.DialContext(ctx, network, address)
		}
	default:
		if host, port, err := net.SplitHostPort(address); err == nil && (host == "" || net.ParseIP(host).IsUnspecified()) {
			address = net.JoinHostPort("127.0.0.1", port)
		}
		base = "http://" + address
	}
	// A redirect would turn a POST into a GET, and might take the password elsewhere.
	return base, &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}
