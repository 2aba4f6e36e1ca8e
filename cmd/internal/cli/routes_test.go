package cli

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
)

// routed returns the target that the packages see when one is sent under a prefix.
func routed(t *testing.T, prefix, sent string) string {
	t.Helper()
	parsed, err := url.ParseRequestURI(sent)
	if err != nil {
		t.Skipf("net/http refuses this target: %v", err)
	}
	r := withoutPrefix(&http.Request{RequestURI: sent, URL: parsed}, prefix)
	if again, err := url.ParseRequestURI(r.RequestURI); err != nil || *again != *r.URL {
		t.Errorf("the URL %q does not match the target %q", r.URL, r.RequestURI)
	}
	return r.RequestURI
}

func TestEveryRouteAnswersUnderAnyPrefixStrippedOrNot(t *testing.T) {
	t.Parallel()
	routes := []string{
		"/feed/https://example.com//a%2Fb/../feeds?x=%26", "/feed?url=x", "/feed/?url=x", "/k/key/feed/example.com", "/f/id", "/f/id/original",
		"/hub", "/websub/token?hub.mode=subscribe", "/admin", "/admin/", "/admin/login", "/api/v1/feeds", "/metrics", "/healthz", "/readyz",
	}
	for _, prefix := range []string{"/feeds", "/a/b", "/fee", "/feed", "/f", "/k", "/hub", "/websub", "/admin", "/api", "/metrics", "/my%20feeds"} {
		for _, route := range routes {
			for _, sent := range []string{prefix + route, route, "/" + route, prefix + "/" + route} {
				if got := routed(t, prefix, sent); got != route {
					t.Errorf("under %s, %s became %s, want %s", prefix, sent, got, route)
				}
			}
		}
	}
}

func TestThePrefixIsMatchedByWholeSegments(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ prefix, sent, want string }{
		{"/feeds", "/feeds", "/"},
		{"/feeds", "/feeds/", "/"},
		{"/feeds", "/feeds?x", "/?x"},
		{"/feed", "/feed/", "/"},
		{"/feeds", "/feedsx/hub", "/feedsx/hub"},
		{"/feeds", "/feeds/feeds/hub", "/feeds/hub"},
		{"/feeds", "/feeds/unknown", "/unknown"},
		{"/a/b", "/a/hub", "/a/hub"},
		{"/a/b", "/a?/b", "/a?/b"},
		{"/a/b", "/a%2Fb/hub", "/a%2Fb/hub"},
		{"/~me", "/%7Eme/hub", "/hub"},
		{"/caf%C3%A9", "/caf%c3%a9/hub", "/hub"},
		{"/feeds", "http://example.com/feeds/feed/https://example.org/?a", "/feed/https://example.org/?a"},
		{"", "//feed/https://example.org/", "/feed/https://example.org/"},
		{"", "*", "*"},
	} {
		if got := routed(t, c.prefix, c.sent); got != c.want {
			t.Errorf("under %q, %s became %s, want %s", c.prefix, c.sent, got, c.want)
		}
	}
}

func FuzzStrippingLeavesAFeedsURLAsItWasSent(f *testing.F) {
	f.Add("feeds", "https://example.com//a%2Fb?c=%zz")
	f.Add("feed", "feed/feed")
	f.Add("a b/../é", "?url=x")
	f.Fuzz(func(t *testing.T, path, feed string) {
		var public publicURL
		if public.UnmarshalText([]byte("https://example.com/"+path)) != nil {
			t.Skip("not a public URL")
		}
		prefix, route := public.prefix(), "/k/key/feed/"+feed
		if got := routed(t, prefix, prefix+route); got != route {
			t.Errorf("under %s, got %q, want %q", prefix, got, route)
		}
		if got := routed(t, prefix, "/"+feed); !strings.HasSuffix("/"+feed, strings.TrimPrefix(got, "/")) {
			t.Errorf("under %s, %q became %q, which is not its end", prefix, "/"+feed, got)
		}
	})
}
