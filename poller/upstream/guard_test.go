package upstream

import (
	"net"
	"net/http"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"

	"feedweir/store/feeds"
)

// The addresses here are only judged, never dialled.
func TestGuardVerdicts(t *testing.T) {
	g := newGuard(nil)
	for kind, addresses := range map[string]string{
		"":              "1.1.1.1 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 172.15.255.255 172.32.0.0 223.255.255.255 ::ffff:1.1.1.1 2001:200::1 2606:4700::1",
		"loopback":      "127.0.0.1 127.255.255.255 ::1 ::ffff:127.0.0.1 ::1%lo",
		"unspecified":   "0.0.0.0 0.1.2.3 :: ::ffff:0.0.0.0",
		"private":       "10.0.0.1 172.16.0.0 172.31.255.255 192.168.1.1 fd00::1 fec0::1 ::ffff:10.0.0.1",
		"link-local":    "169.254.0.1 169.254.255.255 fe80::1 fe80::1%eth0",
		"carrier-grade": "100.64.0.0 100.127.255.255",
		"multicast":     "224.0.0.1 239.255.255.255 ff02::1",
		"NAT64":         "64:ff9b::7f00:1 64:ff9b::101:101 64:ff9b:1::1",
		"6to4":          "2002:7f00:1:: 192.88.99.1",
		"Teredo":        "2001::1",
		"documentation": "192.0.2.1 198.51.100.1 203.0.113.1 2001:db8::1 3fff::1",
		"benchmarking":  "198.18.0.0 198.19.255.255",
		"reserved":      "192.0.0.8 240.0.0.1 255.255.255.255 ::127.0.0.1 ::ffff:0:7f00:1 100::1 2001:2::1 5f00::1",
	} {
		for address := range strings.FieldsSeq(addresses) {
			t.Run(address, func(t *testing.T) {
				refusal := g.check(netip.MustParseAddr(address))
				if kind != "" {
					wantFailure(t, Reply{Failure: refusal}, feeds.CauseRefused, kind)
				} else if refusal != nil {
					t.Error(refusal)
				}
			})
		}
	}
}

func TestAllowNetsOpenWhatTheyNameAndNoMore(t *testing.T) {
	g := newGuard(nets("10.1.0.0/16", "::ffff:192.168.0.0/120", "64:ff9b::/96", "fe80::/10"))
	for address, want := range map[string]bool{
		"10.1.2.3": true, "::ffff:10.1.2.3": true, "10.2.0.0": false,
		"192.168.0.9": true, "192.168.1.9": false, "fe80::1%eth0": true,
		"64:ff9b::1.1.1.1": true, "64:ff9b::10.1.2.3": true, "64:ff9b::127.0.0.1": false,
	} {
		if refusal := g.check(netip.MustParseAddr(address)); (refusal == nil) != want {
			t.Errorf("%s: refusal = %v, want allowed = %v", address, refusal, want)
		}
	}
}

func TestGuardPassesNothingThatTheStandardLibraryCallsLocal(t *testing.T) {
	g := newGuard(nil)
	rapid.Check(t, func(t *rapid.T) {
		size := rapid.SampledFrom([]int{4, 16}).Draw(t, "size")
		raw := rapid.SliceOfN(rapid.Byte(), size, size).Draw(t, "address")
		for first := range 256 {
			raw[0] = byte(first)
			ip, _ := netip.AddrFromSlice(raw)
			passed := g.check(ip) == nil
			if passed && (!ip.IsGlobalUnicast() || ip.IsPrivate()) {
				t.Fatalf("%s passed", ip)
			}
			if mapped := netip.AddrFrom16(ip.As16()); (g.check(mapped) == nil) != passed {
				t.Fatalf("%s and %s are judged differently", ip, mapped)
			}
		}
	})
}

func TestEveryWayOutRefusesLoopbackByDefault(t *testing.T) {
	address := serveConns(t, func(net.Conn) { t.Error("the server was contacted") })
	client := newClient(t, Config{AllowNets: nets()})
	resolveWith(t, client, always("127.0.0.1"))
	for _, host := range []string{"127.0.0.1", "[::ffff:127.0.0.1]", "feeds.test"} {
		for _, scheme := range []string{"http://", "https://"} {
			url := scheme + named(address, host) + "/" + secret
			_, err := post(t, client, url)
			for _, reply := range []Reply{client.Fetch(t.Context(), Request{URL: url}), asReply(err), asReply(client.CheckURL(t.Context(), url))} {
				wantFailure(t, reply, feeds.CauseRefused, "--allow-net")
				if !reply.Sent.IsZero() {
					t.Errorf("%s: Sent is set", url)
				}
			}
		}
	}
}

func TestCheckURL(t *testing.T) {
	client := newClient(t, Config{})
	resolveWith(t, client, always())
	if err := client.CheckURL(t.Context(), "https://127.0.0.1/hub"); err != nil {
		t.Error(err)
	}
	wantFailure(t, asReply(client.CheckURL(t.Context(), "https://feeds.test/")), feeds.CauseUnreachable, "DNS")
	for _, url := range []string{"", "feeds.test/" + secret, "file:///" + secret, "http://", "http://127.0.0.1:0/", "http://a b/"} {
		wantFailure(t, asReply(client.CheckURL(t.Context(), url)), feeds.CauseRefused, "not an http")
	}
}

// forbiddenServer listens on a loopback address that newClient does not allow.
func forbiddenServer(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.2:0")
	if err != nil {
		t.Skipf("this system has one loopback address only: %v", err)
	}
	server := unstarted(t, func(http.ResponseWriter, *http.Request) { t.Error("the forbidden server was contacted") })
	server.Listener.Close()
	server.Listener = listener
	server.Start()
	return server.URL
}

func TestGuardHoldsAtTheEndOfARedirect(t *testing.T) {
	server := serve(t, answer(302, "", "Location", forbiddenServer(t)))
	reply := newClient(t, Config{}).Fetch(t.Context(), Request{URL: server.URL})
	wantFailure(t, reply, feeds.CauseRefused, "--allow-net")
	if reply.Sent.IsZero() {
		t.Error("Sent is zero, though the first host was asked")
	}
}

func TestANameThatChangesAfterItsCheckIsRefused(t *testing.T) {
	url := strings.Replace(forbiddenServer(t), "127.0.0.2", "feeds.test", 1)
	client := newClient(t, Config{})
	var changed atomic.Bool
	resolveWith(t, client, func() []string {
		if changed.Load() {
			return []string{"127.0.0.2"}
		}
		return []string{"127.0.0.1"}
	})
	if err := client.CheckURL(t.Context(), url); err != nil {
		t.Fatal(err)
	}
	changed.Store(true)
	wantFailure(t, client.Fetch(t.Context(), Request{URL: url}), feeds.CauseRefused, "--allow-net")
}

func TestAHostWithMixedAddressesIsReachedOnTheAllowedOne(t *testing.T) {
	server := serve(t, answer(200, feed, "Connection", "close"))
	client := newClient(t, Config{})
	resolveWith(t, client, always("127.0.0.2", "127.0.0.1"))
	request := Request{URL: named(server.URL, "feeds.test")}
	wantBody(t, client.Fetch(t.Context(), request), feed)
	server.Close()
	wantFailure(t, client.Fetch(t.Context(), request), feeds.CauseUnreachable, "could not connect")
}
