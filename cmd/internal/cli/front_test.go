package cli

import (
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"testing"
)

func trusting(networks string) (f front) {
	for network := range strings.FieldsSeq(networks) {
		f.trusted = append(f.trusted, netip.MustParsePrefix(network))
	}
	return f
}

func TestTheClientIsTheLastHopThatIsNotTrusted(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, trusted, peer, forwarded, want string }{
		{"no front", "", "192.0.2.1:5", "", "192.0.2.1"},
		{"loopback by default", "", "127.0.0.1:5", "192.0.2.1", "192.0.2.1"},
		{"IPv6 loopback", "", "[::1]:5", "2001:db8::1", "2001:db8::1"},
		{"a stranger's header", "", "192.0.2.1:5", "198.51.100.1", "192.0.2.1"},
		{"private is not trusted", "", "10.0.0.1:5", "192.0.2.1", "10.0.0.1"},
		{"the flag replaces loopback", "10.0.0.0/8", "127.0.0.1:5", "192.0.2.1", "127.0.0.1"},
		{"what the client wrote", "", "127.0.0.1:5", "198.51.100.1, 127.0.0.1, 192.0.2.1", "192.0.2.1"},
		{"two fronts", "10.0.0.0/8", "10.0.0.1:5", "198.51.100.1, 192.0.2.1,10.0.0.2", "192.0.2.1"},
		{"two header lines", "10.0.0.0/8", "10.0.0.1:5", "198.51.100.1, 192.0.2.1\n10.0.0.2", "192.0.2.1"},
		{"all trusted", "10.0.0.0/8", "10.0.0.1:5", "10.0.0.3, 10.0.0.2", "10.0.0.3"},
		{"a port", "", "127.0.0.1:5", "192.0.2.1:443", "192.0.2.1"},
		{"brackets and a port", "", "127.0.0.1:5", "[2001:db8::1]:443", "2001:db8::1"},
		{"brackets alone", "", "127.0.0.1:5", "[2001:db8::1]", "2001:db8::1"},
		{"IPv4 in IPv6", "10.0.0.0/8", "[::ffff:10.0.0.1]:5", "::ffff:192.0.2.1", "192.0.2.1"},
		{"a zone", "fe80::/10", "[fe80::1%eth0]:5", "2001:db8::1%x", "2001:db8::1"},
		{"empty elements", "", "127.0.0.1:5", "192.0.2.1, ,", "192.0.2.1"},
		{"a hop that is no address", "", "127.0.0.1:5", "198.51.100.1, unknown", "127.0.0.1"},
		{"a Unix socket", "", "@", "192.0.2.1", "192.0.2.1"},
		{"a Unix socket, not trusted", "10.0.0.0/8", "@", "192.0.2.1", "127.0.0.1"},
	} {
		r := &http.Request{RemoteAddr: c.peer, Header: http.Header{
			"X-Forwarded-For": strings.Split(c.forwarded, "\n"), "X-Real-Ip": {"203.0.113.1"}, "Forwarded": {"for=203.0.113.1"},
		}}
		if got := trusting(c.trusted).Client(r).String(); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func forwardedRequest(peer, host, forwardedHost, scheme string) *http.Request {
	return &http.Request{RemoteAddr: peer, Host: host, Header: http.Header{
		"X-Forwarded-Host": {forwardedHost}, "X-Forwarded-Proto": {scheme},
	}}
}

func TestOnlyATrustedFrontNamesTheOrigin(t *testing.T) {
	t.Parallel()
	const trusted, stranger = "127.0.0.1:5", "192.0.2.1:5"
	for _, c := range []struct{ peer, host, forwardedHost, scheme, want string }{
		{trusted, "127.0.0.1:8080", "", "", "http://127.0.0.1:8080"},
		{trusted, "[::1]:8080", "", "", "http://[::1]:8080"},
		{trusted, "Feeds.Example", "", "HTTPS", "https://feeds.example"},
		{trusted, "inner", "Feeds.Example:8443, middle", "https, http", "https://feeds.example:8443"},
		{trusted, "inner", "feeds.example:443", "https", "https://feeds.example"},
		{trusted, "feeds.example:80", "", "", "http://feeds.example"},
		{trusted, "feeds.example:443", "", "ftp", "http://feeds.example:443"},
		{trusted, "inner", `a"><b`, "", "http://localhost"},
		{trusted, "inner", "feeds.example/path", "", "http://localhost"},
		{trusted, "inner", "[:", "", "http://localhost"},
		{trusted, ":80", "", "", "http://localhost"},
		{trusted, "", "", "", "http://localhost"},
		{stranger, "inner", "feeds.example", "https", "http://inner"},
	} {
		if got := (front{}).Origin(forwardedRequest(c.peer, c.host, c.forwardedHost, c.scheme)); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func FuzzWhatAClientWritesNeverChangesItsAddress(f *testing.F) {
	for _, seed := range []string{"", ",", "127.0.0.1", "10.0.0.1, [::1]:80", "unknown,,"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, written string) {
		for _, r := range []*http.Request{
			{RemoteAddr: "192.0.2.1:5", Header: http.Header{"X-Forwarded-For": {written}}},
			{RemoteAddr: "127.0.0.1:5", Header: http.Header{"X-Forwarded-For": {written + ", 192.0.2.1"}}},
			{RemoteAddr: "127.0.0.1:5", Header: http.Header{"X-Forwarded-For": {written, "192.0.2.1"}}},
		} {
			if got := (front{}).Client(r).String(); got != "192.0.2.1" {
				t.Errorf("%q from %s gave %s", r.Header, r.RemoteAddr, got)
			}
		}
		r := &http.Request{RemoteAddr: "127.0.0.1:5", Header: http.Header{"X-Forwarded-For": {written}}}
		if got := (front{}).Client(r); !got.IsValid() || got.Zone() != "" || got.Is4In6() {
			t.Errorf("%q gave %s", written, got)
		}
	})
}

func FuzzAnOriginIsOnlyASchemeAndAHost(f *testing.F) {
	f.Add("feeds.example", "", "https")
	f.Add("[::1]:80", "user@feeds.example/?#", "javascript")
	f.Add("feeds.example", ":8:::", "")
	f.Fuzz(func(t *testing.T, host, forwardedHost, scheme string) {
		origin := front{}.Origin(forwardedRequest("127.0.0.1:5", host, forwardedHost, scheme))
		parsed, err := url.Parse(origin)
		if err != nil || parsed.Hostname() == "" || (origin != "http://"+parsed.Host && origin != "https://"+parsed.Host) ||
			strings.ContainsAny(origin, `<>"'&, `) {
			t.Errorf("got %q (%v)", origin, err)
		}
	})
}
