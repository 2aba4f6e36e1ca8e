package cli

import (
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// A front reads what a reverse proxy says about a request, if it may be believed.
type front struct {
	trusted []netip.Prefix // nil for loopback
}

func (f front) trusts(address netip.Addr) bool {
	if len(f.trusted) == 0 {
		return address.IsLoopback()
	}
	return slices.ContainsFunc(f.trusted, func(network netip.Prefix) bool { return network.Contains(address) })
}

// peer returns the other end of the connection. That of a Unix socket counts as 127.0.0.1.
func peer(r *http.Request) netip.Addr {
	address, err := netip.ParseAddrPort(r.RemoteAddr)
	if err != nil {
		return netip.AddrFrom4([4]byte{127, 0, 0, 1})
	}
	return address.Addr().Unmap().WithZone("")
}

// Client walks X-Forwarded-For from its end, for as long as each hop is trusted.
// What stands before that was written by the client itself.
func (f front) Client(r *http.Request) netip.Addr {
	client := peer(r)
	for _, list := range slices.Backward(r.Header["X-Forwarded-For"]) {
		for list != "" {
			comma := strings.LastIndexByte(list, ',')
			last := strings.TrimSpace(list[comma+1:])
			list = list[:max(comma, 0)]
			if last == "" {
				continue
			}
			hop, ok := parseHop(last)
			if !ok || !f.trusts(client) {
				return client
			}
			client = hop
		}
	}
	return client
}

func parseHop(hop string) (netip.Addr, bool) {
	if address, err := netip.ParseAddr(strings.Trim(hop, "[]")); err == nil {
		return address.Unmap().WithZone(""), true
	}
	address, err := netip.ParseAddrPort(hop)
	return address.Addr().Unmap().WithZone(""), err == nil
}

// Origin returns the scheme and host that the client asked for.
func (f front) Origin(r *http.Request) string {
	scheme, host := "http", strings.ToLower(r.Host)
	if f.trusts(peer(r)) {
		if firstOf(r.Header.Get("X-Forwarded-Proto")) == "https" {
			scheme = "https"
		}
		if forwarded := firstOf(r.Header.Get("X-Forwarded-Host")); forwarded != "" {
			host = forwarded
		}
	}
	if !isHost(host) {
		host = "localhost"
	}
	if scheme == "https" {
		return "https://" + strings.TrimSuffix(host, ":443")
	}
	return "http://" + strings.TrimSuffix(host, ":80")
}

// isHost is strict, as a host goes into links.
func isHost(host string) bool {
	parsed, err := url.Parse("http://" + host)
	return err == nil && parsed.Hostname() != "" && len(host) <= 260 &&
		strings.Trim(host, "abcdefghijklmnopqrstuvwxyz0123456789.-_:[]") == ""
}

func firstOf(list string) string {
	first, _, _ := strings.Cut(list, ",")
	return strings.ToLower(strings.TrimSpace(first))
}
