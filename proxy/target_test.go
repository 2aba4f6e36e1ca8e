package proxy

import (
	"net/http"
	"net/url"
	"testing"

	"feedweir/store/feeds"
)

func TestEveryURLFormGivesTheSameAddress(t *testing.T) {
	const address = "https://example.com/a+b/rss?tag=c%2B%2B&b=1"
	for _, typed := range []string{
		"/https://example.com/a+b/rss?tag=c%2B%2B&b=1",
		"/https:/example.com/a+b/rss?tag=c%2B%2B&b=1",
		"/feed://example.com/a+b/rss?tag=c%2B%2B&b=1",
		"/feed:https://example.com/a+b/rss?tag=c%2B%2B&b=1",
		"/example.com/a+b/rss?tag=c%2B%2B&b=1",
		"/https:/example.com/a+b/rss%3Ftag=c%252B%252B&b=1", // escaped whole, and then through nginx
		"/feed:/example.com/a+b/rss%3Ftag=c%252B%252B&b=1",
		"/example.com/a+b/rss%3Ftag=c%252B%252B&b=1",
		"/" + url.QueryEscape(address),
		"/" + url.PathEscape(address),
		"/" + url.QueryEscape(address[len("https://"):]),
		"/https%3A//example.com/a%2Bb/rss?tag=c%2B%2B&b=1",
		"?url=" + url.QueryEscape(address),
		"/?utm=1&url=" + url.QueryEscape(address) + "&other=2",
		"?url=" + address,
	} {
		got, err := addressOf(typed)
		if err != nil || got.URL != address {
			t.Errorf("%s: got %q, %v", typed, got.URL, err)
		}
	}
	for _, kept := range []string{"https://example.com/a%2Fb%3Fc", "https://example.com/a%2520b%3Fc=d", "https://example.com/r?u=https%3A%2F%2Fx%3Fy"} {
		got, _ := addressOf("/" + kept)
		want(t, "escapes that are the feed's own", got.URL, kept)
	}
}

func TestWhatIsNoURLGetsItsCause(t *testing.T) {
	r := newRig(t, Config{Access: AccessOpen})
	for target, cause := range map[string]string{
		"/feed": "no feed URL", "/feed/": "no feed URL", "/feed?uri=x": "no feed URL", "/feed?url=https%3A%2F%2F%zz": "escape",
		"/feed/nonsense": "neither a scheme", "/feed/file:///etc/passwd": "neither http nor https",
	} {
		reply := r.get(target)
		want(t, target, reply.Code, http.StatusBadRequest)
		wantText(t, target, reply.Body.String(), cause)
	}
	for _, target := range []string{"/k/", "/k/key/feeds", "/f/", "/f/aaaaaaaaaaaaaaaaaaaaaaaaaa"} {
		want(t, target, r.get(target).Code, http.StatusNotFound)
	}
}

func FuzzEscapedAddress(f *testing.F) {
	f.Add("https://a:b@example.com/x y?q=%zz&url=1#f")
	f.Add("example.com%2Fa?url=b")
	f.Fuzz(func(t *testing.T, typed string) {
		for _, form := range []string{"/" + typed, "?" + typed} {
			if got, err := addressOf(form); err == nil && feeds.HostOf(got.URL) == "" {
				t.Fatalf("%q gave %q", form, got.URL)
			}
		}
		address, err := feeds.ParseAddress(typed)
		if err != nil {
			return
		}
		for _, form := range []string{"/" + address.URL, "/" + url.QueryEscape(address.URL), "?url=" + url.QueryEscape(address.URL)} {
			if got, err := addressOf(form); err != nil || got.URL != address.URL {
				t.Fatalf("%q gave %q, %v; want %q", form, got.URL, err, address.URL)
			}
		}
	})
}
