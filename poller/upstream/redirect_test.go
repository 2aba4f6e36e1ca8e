package upstream

import (
	"bufio"
	"context"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"feedweir/store/feeds"
)

// hops redirects /301/302 with a 301 to /302, that with a 302 to /, the feed.
// With ?to=URL it redirects there.
func hops(w http.ResponseWriter, r *http.Request) {
	first, rest, _ := strings.Cut(r.URL.Path[1:], "/")
	if to := r.URL.Query().Get("to"); to != "" {
		answer(302, "", "Location", to)(w, r)
	} else if status, err := strconv.Atoi(first); err == nil {
		answer(status, "moved", "Location", "/"+rest)(w, r)
	} else {
		sendFeed(w, r)
	}
}

func bounce(from, to string) string { return from + "/?to=" + url.QueryEscape(to) }

func TestAMoveIsPermanentOnlyIfEveryHopIs(t *testing.T) {
	server := serve(t, hops)
	client := newClient(t, Config{})
	for path, want := range map[string]bool{
		"/": false, "/301": true, "/308/301": true, strings.Repeat("/301", 20): true,
		"/302": false, "/303": false, "/307/301": false, "/301/302": false, "/301/302/301": false,
	} {
		reply := client.Fetch(t.Context(), Request{URL: server.URL + path})
		wantBody(t, reply, feed)
		if reply.Permanent != want || reply.URL != server.URL+"/" {
			t.Errorf("%s: Permanent = %v at %s", path, reply.Permanent, reply.URL)
		}
	}
}

func TestRedirectsThatLeadNowhere(t *testing.T) {
	server := serve(t, hops)
	client := newClient(t, Config{})
	var seen record[*http.Request]
	loop := serve(t, recording(&seen, answer(302, "", "Location", "/"+secret)))
	for url, words := range map[string]string{
		server.URL + strings.Repeat("/301", 21): "more than 20",
		bounce(server.URL, "file:///"+secret):   "not a usable",
		bounce(server.URL, "http://["+secret):   "not a usable",
		loop.URL:                                "loop",
	} {
		wantFailure(t, client.Fetch(t.Context(), Request{URL: url}), feeds.CauseRedirect, words)
	}
	if len(seen.all()) != 2 {
		t.Errorf("the loop cost %d requests, want 2", len(seen.all()))
	}
}

func TestARedirectSurvivesAServerThatHangsUpUnannounced(t *testing.T) {
	address := serveConns(t, func(conn net.Conn) {
		in := bufio.NewReader(conn)
		if r, err := http.ReadRequest(in); err == nil && r.URL.Path == "/" {
			send(conn, "HTTP/1.1 302 Found\r\nLocation: /feed\r\nContent-Length: 0\r\n\r\n")
			_, _ = in.Peek(1) // so that the hanging up crosses the next request
		} else {
			send(conn, "HTTP/1.1 200 OK\r\n\r\n"+feed)
		}
	})
	wantBody(t, newClient(t, Config{}).Fetch(t.Context(), Request{URL: "http://" + address}), feed)
}

func TestRedirectTarget(t *testing.T) {
	for location, want := range map[string]string{
		"b":                              "https://a.test/dir/b",
		"?z=1&a=%7e;%":                   "https://a.test/dir/feed?z=1&a=%7e;%",
		"//B.test:443":                   "https://b.test/",
		"HTTP://ann:pw@b.test/x#%":       "http://b.test/x",
		"/100% tide/é?q=a b":             "https://a.test/100%25%20tide/%C3%A9?q=a%20b",
		"/a%2Fb c|d":                     "https://a.test/a%2Fb%20c%7Cd",
		"https://bücher.test/":           "https://xn--bcher-kva.test/",
		"feed://b.test/":                 "",
		"//\xff/":                        "",
		"/" + strings.Repeat("x", 5_000): "",
	} {
		if got, ok := redirectTarget("https://a.test/dir/feed?old", location); got != want || ok != (want != "") {
			t.Errorf("%.40q leads to %q, want %q", location, got, want)
		}
	}
}

func TestSecretsMayFollow(t *testing.T) {
	for hop, want := range map[[2]string]bool{
		{"https://a.test/", "https://a.test/x"}:          true,
		{"http://a.test/", "https://a.test/"}:            true,
		{"https://a.test/", "http://a.test/"}:            false,
		{"https://a.test:8443/", "http://a.test:8443/"}:  false,
		{"https://a.test/", "https://www.a.test/"}:       false,
		{"https://a.test/", "https://a.test:8443/"}:      false,
		{"http://a.test:8080/", "https://a.test:8443/x"}: false,
	} {
		if secretsMayFollow(hop[0], hop[1]) != want {
			t.Errorf("%v: want %v", hop, want)
		}
	}
}

func TestSecretsStopAtTheFirstOtherHost(t *testing.T) {
	var seen record[*http.Request]
	home := serve(t, recording(&seen, hops))
	other := serve(t, recording(&seen, hops))
	tour := bounce(home.URL, bounce(home.URL, bounce(other.URL, home.URL)))
	for name, c := range map[string]struct {
		url           string
		options       feeds.Request
		header, value string
	}{
		"login":        {tour, feeds.Request{Username: "ann", Password: "pw"}, "Authorization", "Basic YW5uOnB3"},
		"login in URL": {named(tour, "ann:pw@127.0.0.1"), feeds.Request{}, "Authorization", "Basic YW5uOnB3"},
		"bearer":       {tour, feeds.Request{Bearer: "t"}, "Authorization", "Bearer t"},
		"cookie":       {tour, feeds.Request{Cookie: "a=b; c=d"}, "Cookie", "a=b; c=d"},
		"extra header": {tour, feeds.Request{Headers: []feeds.Header{{Name: "x-api-key", Value: "k"}}}, "X-Api-Key", "k"},
	} {
		t.Run(name, func(t *testing.T) {
			earlier := len(seen.all())
			c.options.UserAgent = "own"
			wantBody(t, newClient(t, Config{}).Fetch(t.Context(), Request{URL: c.url, Options: c.options, ETag: "e"}), feed)
			var got []string
			for _, r := range seen.all()[earlier:] {
				got = append(got, r.Header.Get(c.header))
				if r.UserAgent() != "own" || r.Referer() != "" || r.Header.Get("If-None-Match") != "e" {
					t.Errorf("header = %v", r.Header)
				}
			}
			if want := []string{c.value, c.value, "", ""}; !slices.Equal(got, want) {
				t.Errorf("hops got %q, want %q", got, want)
			}
		})
	}
}

func TestBeforeRedirectIsAskedAboutEveryHop(t *testing.T) {
	var seen record[*http.Request]
	home := serve(t, hops)
	other := serve(t, recording(&seen, answer(429, "")))
	client := newClient(t, Config{})
	var hosts []string
	var verdict error
	request := Request{URL: bounce(home.URL, bounce(home.URL, other.URL)), BeforeRedirect: func(_ context.Context, host string) error {
		hosts = append(hosts, host)
		return verdict
	}}

	reply := client.Fetch(t.Context(), request)
	if reply.URL != other.URL+"/" || reply.Wait != 10*time.Minute || !slices.Equal(hosts, []string{feeds.HostOf(home.URL), feeds.HostOf(other.URL)}) {
		t.Errorf("asked about %v; reply = %+v", hosts, reply)
	}

	paused := &feeds.Failure{Cause: feeds.CauseRateLimited, Message: "paused"}
	verdict = paused
	reply = client.Fetch(t.Context(), request)
	if reply.Failure != paused || paused.Status != 0 || reply.Wait != 0 || len(seen.all()) != 1 {
		t.Errorf("after %d requests to the paused host, reply = %+v, %+v", len(seen.all()), reply, reply.Failure)
	}
}
