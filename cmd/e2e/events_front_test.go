package e2e

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
)

// A streamedSite has a polled feed with entry 1, and a key for its events.
type streamedSite struct {
	site
	publisher *origin
	stream    string // its path
}

func startStreamedSite(t *testing.T, l layout) streamedSite {
	t.Helper()
	s := streamedSite{site: startSite(t, l, quickPolls("--access=open")...), publisher: newOrigin(t)}
	s.get("/feed/"+s.publisher.publish("/feed", atomFeed("", 1))).want(t, http.StatusOK)
	_, key := s.node.makeEventsKey()
	s.stream = "/api/v1/events?after=now&key=" + key
	return s
}

func TestStreamsPassEachDocumentedFront(t *testing.T) {
	t.Parallel()
	for _, l := range []layout{
		{file: "nginx-root.conf"}, {file: "nginx-path.conf", prefix: "/feeds"},
		{file: "caddy-root.Caddyfile"}, {file: "caddy-path.Caddyfile", prefix: "/feeds"},
	} {
		t.Run(l.file, func(t *testing.T) {
			t.Parallel()
			s := startStreamedSite(t, l)
			stream := openStream(t, s.transport(), s.url+s.stream, "")
			s.publisher.publish("/feed", atomFeed("", 2, 1))
			stream.wantEntries(2)

			s.node.kill()
			openStream(t, s.transport(), s.url+s.stream, stream.lastID).wantEnd()
			s.get(s.stream).want(t, http.StatusBadGateway)
			s.publisher.publish("/feed", atomFeed("", 3, 2, 1))
			s.node.start()
			s.awaitReady()
			openStream(t, s.transport(), s.url+s.stream, stream.lastID).wantEntries(3)
			if _, key, _ := strings.Cut(s.stream, "key="); strings.Contains(s.logs(), key) {
				t.Error("the key is in the front's logs")
			}
		})
	}
}

func TestEventSourceResumesThroughNginx(t *testing.T) {
	t.Parallel()
	// The browser gets a port without TLS, as it does not trust the test's certificate.
	plain := freeAddress(t)
	s := startStreamedSite(t, layout{file: "nginx-root.conf", edits: []string{"server_name localhost;", "server_name localhost; listen " + plain + ";"}})
	b := newBrowser(t)
	b.open(s.publisher.handle("/page", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write([]byte(`<!doctype html><link rel="icon" href="data:,"><script>
			var titles = [], opened = 0, source = new EventSource("http://` + plain + s.stream + `");
			source.onopen = () => opened++;
			source.onmessage = message => titles.push(JSON.parse(message.data).data.entry.title);
		</script>`))
	}))
	await := func(condition string) {
		t.Helper()
		eventually(t, condition, func() bool { return inBrowser(b, chromedp.Evaluate[bool](condition)) })
	}
	await("opened == 1")
	s.publisher.publish("/feed", atomFeed("", 2, 1))
	await("titles.length == 1")

	s.node.stop()
	await("opened > 1") // by nginx, while feedweir is away
	s.publisher.publish("/feed", atomFeed("", 4, 3, 2, 1))
	s.node.start()
	await("titles.length >= 3")
	if titles := inBrowser(b, chromedp.Evaluate[[]string]("titles")); !slices.Equal(titles, []string{"Note 2", "Note 3", "Note 4"}) {
		t.Errorf("the page got %q", titles)
	}
}
