package e2e

import (
	"compress/gzip"
	"crypto/tls"
	"encoding/base64"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"
)

func TestBehindEachDocumentedFront(t *testing.T) {
	t.Parallel()
	for name, l := range map[string]layout{
		"nginx at the root":               {file: "nginx-root.conf"},
		"nginx under a path":              {file: "nginx-path.conf", prefix: "/feeds"},
		"Caddy at the root":               {file: "caddy-root.Caddyfile"},
		"Caddy under a path":              {file: "caddy-path.Caddyfile", prefix: "/feeds"},
		"nginx at the root, by a socket":  {file: "nginx-root.conf", unix: true},
		"nginx under a path, by a socket": {file: "nginx-path.conf", prefix: "/feeds", unix: true},
		"Caddy at the root, by a socket":  {file: "caddy-root.Caddyfile", unix: true},
		"Caddy under a path, by a socket": {file: "caddy-path.Caddyfile", prefix: "/feeds", unix: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := startSite(t, l)
			s.checkEverything()
			t.Run("odd URLs reach the publisher as typed", func(t *testing.T) { s.in(t).checkOddURLs() })
			t.Run("logs", func(t *testing.T) { s.in(t).checkLogs() })
		})
	}
}

func TestBehindFrontsThatRewriteURLs(t *testing.T) {
	t.Parallel()
	// A path after proxy_pass makes nginx strip the location, merge slashes and decode.
	rewriting := []string{"http://feedweir;", "http://feedweir/;", "X-Forwarded-For $remote_addr", "X-Forwarded-For $proxy_add_x_forwarded_for"}
	for name, l := range map[string]layout{
		"nginx at the root":      {file: "nginx-root.conf", edits: rewriting},
		"nginx under a path":     {file: "nginx-path.conf", prefix: "/feeds", edits: rewriting},
		"nginx doubling a slash": {file: "nginx-path.conf", prefix: "/feeds", edits: append([]string{"^~ /feeds/", "/feeds"}, rewriting...)},
		"nginx under /feed":      {file: "nginx-path.conf", prefix: "/feed", edits: append([]string{"/feeds/", "/feed/"}, rewriting...)},
		"Caddy under a path":     {file: "caddy-path.Caddyfile", prefix: "/feeds", edits: []string{"handle /feeds/*", "handle_path /feeds/*"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			startSite(t, l).checkEverything()
		})
	}
}

func (s site) checkEverything() {
	s.t.Run("URL forms", func(t *testing.T) { s.in(t).checkURLForms() })
	s.t.Run("URL forms for https", func(t *testing.T) { s.in(t).checkSecureForms() })
	s.t.Run("304s and compression", func(t *testing.T) { s.in(t).checkCodings() })
	s.t.Run("login", func(t *testing.T) { s.in(t).checkLogin() })
	s.t.Run("client addresses", func(t *testing.T) { s.in(t).checkClientAddresses() })
	s.t.Run("WebSub", func(t *testing.T) { s.in(t).checkWebSub() })
}

func (s site) checkURLForms() {
	t, key, publisher := s.t, s.newKey(), newOrigin(s.t)
	const query = "?tag=a%26b&page=2"
	feed := publisher.publish("/blog/feed.php", atomFeed("", 1)) + query
	basic := "Basic " + base64.StdEncoding.EncodeToString([]byte("anyone:"+key))
	s.get("/feed/"+feed).want(t, http.StatusUnauthorized)
	canonical := s.get("/k/"+key+"/feed/"+feed).want(t, http.StatusOK).canonical()

	for _, form := range []string{
		"/feed/" + feed,
		"/feed/" + strings.Replace(feed, "://", ":/", 1),
		"/feed/" + url.QueryEscape(feed),
		"/feed/feed:" + feed,
		"/feed?url=" + url.QueryEscape(feed),
	} {
		for _, r := range []reply{s.get("/k/" + key + form), s.get(form, "Authorization", basic)} {
			if r.canonical() != canonical || !strings.Contains(r.body, entryID(1)) {
				t.Errorf("%s gave %d and %s, want the feed %s: %.200s", form, r.status, r.canonical(), canonical, r.body)
			}
		}
	}
	if asked := publisher.asked("/blog/feed.php"); len(asked) != 1 || asked[0].target != "/blog/feed.php"+query {
		t.Errorf("the publisher was asked %v, want one request with the query as typed", asked)
	}
	publisher.publish("/café", atomFeed("", 2))
	accented := publisher.url + "/caf%C3%A9"
	for _, form := range []string{accented, url.QueryEscape(accented)} {
		s.get("/k/"+key+"/feed/"+form).want(t, http.StatusOK)
	}
	if original := s.get(canonical + "/original"); original.body != atomFeed("", 1) {
		t.Errorf("the original is %q", original.body)
	}
	s.send(http.MethodHead, canonical, "").want(t, http.StatusOK)
}

// checkSecureForms covers the forms that stand for https.
func (s site) checkSecureForms() {
	key, publisher := s.newKey(), newOrigin(s.t)
	publisher.publish("/feed", atomFeed("", 1))
	certificate, err := tls.LoadX509KeyPair(s.certificate(), filepath.Join(s.dir, "privkey.pem"))
	must(s.t, err)
	secure := httptest.NewUnstartedServer(publisher)
	secure.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	secure.StartTLS()
	defer secure.Close()

	rest := strings.Replace(secure.URL, "https://127.0.0.1", "localhost", 1) + "/feed?a=b"
	for _, form := range []string{"https://" + rest, "feed://" + rest, rest, url.QueryEscape(rest)} {
		if r := s.get("/k/" + key + "/feed/" + form); !strings.Contains(r.body, entryID(1)) {
			s.t.Errorf("%s gave %d: %.200s", form, r.status, r.body)
		}
	}
	if asked := publisher.asked("/feed"); len(asked) != 1 {
		s.t.Errorf("the publisher was asked %v, want one request", asked)
	}
}

func (s site) checkOddURLs() {
	key, publisher := s.newKey(), newOrigin(s.t)
	for target, path := range map[string]string{
		"/a//b":                              "/a//b",
		"/group%2Fproject/tags.atom":         "/group/project/tags.atom",
		"/web/https://notes.example":         "/web/https://notes.example",
		"/caf%C3%A9%20%3F%25?a=%2F+":         "/café ?%",
		"/long?" + strings.Repeat("x", 4000): "/long",
	} {
		publisher.publish(path, atomFeed("", 1))
		s.get("/k/"+key+"/feed/"+publisher.url+target).want(s.t, http.StatusOK)
		if got := publisher.asked(path)[0].target; got != target {
			s.t.Errorf("the publisher was asked for %s, want %s", got, target)
		}
	}
}

func (s site) checkCodings() {
	t := s.t
	feed := newOrigin(t).publish("/feed", atomFeed("", 9, 8, 7, 6, 5, 4, 3, 2, 1))
	path := "/k/" + s.newKey() + "/feed/" + feed
	plain := s.get(path).want(t, http.StatusOK)
	s.get(path, "If-None-Match", plain.header.Get("ETag")).want(t, http.StatusNotModified)
	s.get(path, "If-Modified-Since", plain.header.Get("Last-Modified")).want(t, http.StatusNotModified)

	for coding, decode := range map[string]func(io.Reader) (io.Reader, error){
		"gzip": func(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) },
		"br":   func(r io.Reader) (io.Reader, error) { return brotli.NewReader(r), nil },
		"zstd": func(r io.Reader) (io.Reader, error) { return zstd.NewReader(r, zstd.WithDecoderConcurrency(1)) },
	} {
		r := s.get(path, "Accept-Encoding", coding).want(t, http.StatusOK)
		decoder, err := decode(strings.NewReader(r.body))
		must(t, err)
		body, err := io.ReadAll(decoder)
		if err != nil || string(body) != plain.body || r.header.Get("Content-Encoding") != coding || r.header.Get("Vary") != "Accept-Encoding" {
			t.Errorf("%s: got %v and the header %v", coding, err, r.header)
		}
		s.get(path, "Accept-Encoding", coding, "If-None-Match", r.header.Get("ETag")).want(t, http.StatusNotModified)
	}
}

// checkLogs kills the node, as fronts log the most when it does not answer.
func (s site) checkLogs() {
	const token, cookie = "token-of-the-publisher", "value-of-the-cookie"
	key := s.newKey()
	path := "/k/" + key + "/feed/" + newOrigin(s.t).publish("/feed", atomFeed("", 1)) + "?token=" + token
	canonical := s.get(path).want(s.t, http.StatusOK).canonical()
	visit := func() {
		for _, path := range []string{path, canonical, "/feed?url=" + token, "/websub/" + token, "/admin/feeds" + canonical, "/" + key, "/" + path} {
			s.get(path, "Referer", s.url+canonical, "Cookie", "login="+cookie, "Authorization", "Bearer "+adminPassword)
		}
	}
	visit()
	s.node.kill()
	visit()
	s.get("/healthz").want(s.t, http.StatusBadGateway)
	eventually(s.t, "the front logs the last request", func() bool { return strings.Contains(s.logs(), s.prefix+"/healthz") })

	for line := range strings.Lines(s.logs()) {
		for _, secret := range []string{key, token, cookie, adminPassword, strings.TrimPrefix(canonical, "/f/")} {
			if strings.Contains(line, secret) {
				s.t.Errorf("the front logged %s: %s", secret, line)
			}
		}
	}
}
