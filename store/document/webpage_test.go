package document

import (
	"fmt"
	"net/url"
	"strings"
	"testing"
)

func TestFindFeeds(t *testing.T) {
	source := Source{URL: "https://a.example/blog/", ContentType: "text/html; charset=windows-1252"}
	for page, want := range map[string]string{
		"<LINK REL='Alternate home' TYPE='Application/RSS+XML; charset=x' HREF=' rss#x ' title='Caf\xe9'>": "[{https://a.example/blog/rss Café}]",
		`<base href="//cdn.example/x/"><link rel=alternate type=application/feed+json href="f?a=1&amp;b">`: "[{https://cdn.example/x/f?a=1&b }]",
		`<link rel=feed href=/a><link rel=feed href=/a><a href=/b.rss>`:                                    "[{https://a.example/a }]",
		`<link rel=alternate type=text/xml href=/feed.xml>`:                                                "[{https://a.example/feed.xml }]",
		`<a href=/feedback>x</a><a href="/feed/">RSS</a>`:                                                  "[{https://a.example/feed/ }]",
		`<link rel=alternate type=application/json href=/wp-json/wp/v2/pages/2>`:                           "[]",
		`<link rel=alternate hreflang=fr href=/fr/><link rel=feed href="javascript:x()">`:                  "[]",
		`<link rel=feed href="//b.example::"><link rel=feed href="http:x"><a href=/b.rss>`:                 "[{https://a.example/b.rss }]",
		`<!-- <link rel=feed href=/a> --><script>"<link rel=feed href=/b>"</script>`:                       "[]",
	} {
		if got := fmt.Sprint(FindFeeds([]byte(page), source)); got != want {
			t.Errorf("%s gave %s, want %s", page, got, want)
		}
	}
}

func TestRefreshTarget(t *testing.T) {
	for page, want := range map[string]string{
		`<html><META HTTP-EQUIV=Refresh CONTENT="0; URL='/a?b=1&amp;c'">`:            "/a?b=1&c",
		`<meta http-equiv="refresh" content="5,https://b.example/">`:                 "https://b.example/",
		`<meta http-equiv=refresh content=30>`:                                       "",
		`<meta http-equiv=refresh content="300; url=/">`:                             "",
		`<html><noscript><meta http-equiv=refresh content="0;url=/nojs"></noscript>`: "",
		`<rss><description><meta http-equiv=refresh content="0;url=/x">`:             "",
		`<br><b>Warning</b><a:feed><meta http-equiv=refresh content="0;url=/x">`:     "",
		`{"content_html":"<meta http-equiv=refresh content='0;url=/x'>"}`:            "",
	} {
		if got := RefreshTarget([]byte(page), ""); got != want {
			t.Errorf("%s leads to %q, want %q", page, got, want)
		}
	}
	if page, feed := RefreshTarget([]byte("<html>"), "0;url=/x"), RefreshTarget([]byte("<rss>"), "0;url=/x"); page != "/x" || feed != "" {
		t.Errorf("the header sends a page to %q and a feed to %q", page, feed)
	}
}

func FuzzOnlyWebAddressesAreFound(f *testing.F) {
	f.Add([]byte(`<base href=//b><link rel=feed href=a><a href=x.rss>`))
	f.Fuzz(func(t *testing.T, page []byte) {
		if to := RefreshTarget(page, ""); to != "" && !strings.Contains(strings.ToLower(string(page)), "http-equiv") {
			t.Fatalf("sent on to %q", to)
		}
		for i, found := range FindFeeds(page, Source{URL: "https://a.example/"}) {
			if parsed, err := url.Parse(found.URL); i >= maxCandidates || err != nil || parsed.Host == "" || !strings.HasPrefix(found.URL, "http") {
				t.Fatalf("candidate %d is %+v", i, found)
			}
		}
	})
}
