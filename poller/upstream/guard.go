package upstream

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"sync/atomic"
	"syscall"

	"feedweir/store/feeds"
)

// A guard decides which IP addresses may be contacted.
type guard struct {
	allowed  []netip.Prefix
	special  []specialRange
	nat64    netip.Prefix
	resolver *net.Resolver
}

type specialRange struct {
	netip.Prefix
	kind string
}

func newGuard(allowed []netip.Prefix) guard {
	g := guard{nat64: netip.MustParsePrefix("64:ff9b::/96"), resolver: net.DefaultResolver}
	for _, prefix := range allowed {
		if prefix.Addr().Is4In6() && prefix.Bits() >= 96 {
			prefix = netip.PrefixFrom(prefix.Addr().Unmap(), prefix.Bits()-96)
		}
		g.allowed = append(g.allowed, prefix)
	}
	add := func(kind string, prefixes ...string) {
		for _, prefix := range prefixes {
			g.special = append(g.special, specialRange{netip.MustParsePrefix(prefix), kind})
		}
	}
	// After IANA's special-purpose address registries. The first match names
	// the kind.
	add("a loopback", "127.0.0.0/8", "::1/128")
	add("an unspecified", "0.0.0.0/8", "::/128")
	add("a private", "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "fc00::/7", "fec0::/10")
	add("a link-local", "169.254.0.0/16", "fe80::/10")
	add("a carrier-grade NAT", "100.64.0.0/10")
	add("a multicast", "224.0.0.0/4", "ff00::/8")
	add("a NAT64", "64:ff9b::/96", "64:ff9b:1::/48")
	add("a 6to4", "2002::/16", "192.88.99.0/24")
	add("a Teredo", "2001::/32")
	add("a documentation", "192.0.2.0/24", "198.51.100.0/24", "203.0.113.0/24", "2001:db8::/32", "3fff::/20")
	add("a benchmarking", "198.18.0.0/15")
	add("a cloud platform's", "168.63.129.16/32") // Azure's, inside every virtual network
	add("a reserved", "192.0.0.0/24", "240.0.0.0/4", "2001::/23")
	add("a reserved", "::/3", "4000::/2", "8000::/1") // all but global unicast
	return g
}

// check returns nil if ip may be contacted. The refusal names the range, not
// the address: readers see it, and must not learn what inner names resolve to.
func (g guard) check(ip netip.Addr) *feeds.Failure {
	// A mapped address is dialled as IPv4, and no prefix contains a zoned one.
	ip = ip.WithZone("").Unmap()
	if !ip.IsValid() {
		return fail(feeds.CauseRefused, "the host has no usable address")
	}
	if slices.ContainsFunc(g.allowed, func(p netip.Prefix) bool { return p.Contains(ip) }) {
		if g.nat64.Contains(ip) {
			// An IPv6-only site has to allow NAT64, which must not open all of IPv4.
			return g.check(netip.AddrFrom4([4]byte(ip.AsSlice()[12:])))
		}
		return nil
	}
	for _, r := range g.special {
		if r.Contains(ip) {
			return fail(feeds.CauseRefused, "the host has %s address (in %s), which is refused unless --allow-net names it", r.kind, r.Prefix)
		}
	}
	return nil
}

// resolve returns those addresses of host that may be contacted, at least one.
func (g guard) resolve(ctx context.Context, host string) ([]netip.Addr, error) {
	all, err := g.resolver.LookupNetIP(ctx, "ip", host)
	if err != nil {
		return nil, err
	}
	var passed []netip.Addr
	refusal := g.check(netip.Addr{})
	for _, ip := range all {
		if failure := g.check(ip); failure != nil {
			refusal = failure
		} else {
			passed = append(passed, ip.WithZone("").Unmap())
		}
	}
	if len(passed) == 0 {
		return nil, refusal
	}
	return passed, nil
}

// dial checks each address between the making of its socket and connecting it,
// so a name cannot resolve one way for the check and another for the call.
func (g guard) dial(ctx context.Context, address string) (net.Conn, error) {
	var anyPassed atomic.Bool // IPv4 and IPv6 are tried side by side
	dialer := net.Dialer{Resolver: g.resolver, Control: func(_, resolved string, _ syscall.RawConn) error {
		target, _ := netip.ParseAddrPort(resolved) // check refuses the zero value
		if refusal := g.check(target.Addr()); refusal != nil {
			return refusal
		}
		anyPassed.Store(true)
		return nil
	}}
	conn, err := dialer.DialContext(ctx, "tcp", address)
	if _, refused := errors.AsType[*feeds.Failure](err); refused && anyPassed.Load() {
		// The dialer reports its first error only, which here would mislead.
		return nil, fail(feeds.CauseUnreachable, "could not connect to any allowed address of the host")
	}
	return conn, err
}
