package adopt

import "testing"

// The expected URLs are those of urllib.parse.urljoin in Python 3.11.
func TestRelativeGUIDsMoveInAndOut(t *testing.T) {
	const publisher = "https://a.example/show/rss/all.xml?t=1"
	const address = weir + publisher
	for _, c := range []struct{ guid, direct, through string }{
		{"t3_x", "https://a.example/show/rss/t3_x", "http://weir/feed/https:/a.example/show/rss/t3_x"},
		{"/posts/1", "https://a.example/posts/1", "http://weir/posts/1"},
		{"?p=1", "https://a.example/show/rss/all.xml?p=1", "http://weir/feed/https://a.example/show/rss/all.xml?p=1"},
		{"#e1", "https://a.example/show/rss/all.xml?t=1#e1", "http://weir/feed/https://a.example/show/rss/all.xml?t=1#e1"},
		{"../e/1/", "https://a.example/show/e/1/", "http://weir/feed/https:/a.example/show/e/1/"},
		{"../../1", "https://a.example/1", "http://weir/feed/https:/a.example/1"},
		{"12 at http://a.example", "https://a.example/show/rss/12 at http:/a.example", "http://weir/feed/https:/a.example/show/rss/12 at http:/a.example"},
		{"é 1", "https://a.example/show/rss/é 1", "http://weir/feed/https:/a.example/show/rss/é 1"},
		{"urn:a:1", "urn:a:1", "urn:a:1"},
		{"https://b.example//1", "https://b.example//1", "https://b.example//1"},
	} {
		if direct, through := urljoin(publisher, c.guid), urljoin(address, c.guid); direct != c.direct || through != c.through {
			t.Errorf("%q resolves to %s and %s", c.guid, direct, through)
		}
		if back := urljoin(publisher, unjoin(address, c.through)); back != c.direct {
			t.Errorf("%q moves out as %s", c.guid, back)
		}
	}
}
