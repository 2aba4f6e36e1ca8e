package upstream

import (
	"bufio"
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/icholy/digest"

	"feedweir/store/feeds"
)

const okLine = "HTTP/1.1 200 OK\r\n"

func chunked(body string) string { return fmt.Sprintf("%x\r\n%s\r\n0\r\n\r\n", len(body), body) }

func onlyIf(fit func(*http.Request) bool, otherwise int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if fit(r) {
			sendFeed(w, r)
		} else {
			w.WriteHeader(otherwise)
		}
	}
}

// toFeed answers with first at /, and with the feed elsewhere.
func toFeed(first http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/" {
			first(w, r)
		} else {
			sendFeed(w, r)
		}
	}
}

func gate(w http.ResponseWriter, r *http.Request) {
	switch _, err := r.Cookie("pass"); {
	case r.URL.Path == "/gate":
		answer(302, "", "Set-Cookie", "pass=1; Path=/", "Location", "/")(w, r)
	case err != nil:
		answer(302, "", "Location", "/gate")(w, r)
	default:
		sendFeed(w, r)
	}
}

func digestLogin(algorithm, prefix string) http.HandlerFunc {
	challenge := &digest.Challenge{Realm: "a, b", Nonce: "n", Algorithm: algorithm, QOP: []string{"auth"}}
	return func(w http.ResponseWriter, r *http.Request) {
		if got, err := digest.ParseCredentials(r.Header.Get("Authorization")); err == nil {
			want, err := digest.Digest(challenge, digest.Options{Method: r.Method, URI: r.RequestURI, Username: "ann", Password: secret, Cnonce: got.Cnonce})
			if err == nil && want.Response == got.Response {
				sendFeed(w, r)
				return
			}
		}
		answer(401, "", "WWW-Authenticate", prefix+challenge.String())(w, r)
	}
}

func loggedIn(url string) string { return named(url, "ann:"+secret+"@127.0.0.1") }

// oddPublishers returns addresses that give curl the feed.
func oddPublishers(t *testing.T) map[string]string {
	length := fmt.Sprintf("Content-Length: %d\r\n", len(feed))
	guarded := serve(t, onlyIf(func(r *http.Request) bool { _, password, _ := r.BasicAuth(); return password == secret }, 401))
	return map[string]string{
		"a header with no colon":     serveRaw(t, okLine+"Powered by PHP\r\n\r\n"+feed),
		"a header with no name":      serveRaw(t, okLine+": x\r\n\r\n"+feed),
		"an odd header name":         serveRaw(t, okLine+"X-Caf\xe9(1): x\r\n\r\n"+feed),
		"a control character":        serveRaw(t, okLine+"X: a\x01b\r\n\r\n"+feed),
		"chunked twice":              serveRaw(t, okLine+"Transfer-Encoding: chunked\r\nTransfer-Encoding: chunked\r\n\r\n"+chunked(feed)),
		"the identity transfer":      serveRaw(t, okLine+"Transfer-Encoding: identity\r\n"+length+"\r\n"+feed),
		"a gzip transfer":            serveRaw(t, okLine+"Transfer-Encoding: gzip, chunked\r\n\r\n"+chunked(pack(feed, "gzip"))),
		"bare line feeds":            serveRaw(t, "HTTP/1.0 200\nX: y\n\n"+feed),
		"hints before a bad header":  serveRaw(t, "HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n"+okLine+"X: \x7f\r\n\r\n"+feed),
		"gzip with no trailer":       serve(t, answer(200, strings.TrimSuffix(pack(feed, "gzip"), pack(feed, "gzip")[len(pack(feed, "gzip"))-8:]), "Content-Encoding", "gzip")).URL,
		"202":                        serve(t, answer(202, feed)).URL,
		"206 of the whole":           serve(t, answer(206, feed, "Content-Range", fmt.Sprintf("bytes 0-%d/%d", len(feed)-1, len(feed)))).URL,
		"a feed under a bare 302":    serve(t, answer(302, feed)).URL,
		"300 with a location":        serve(t, toFeed(answer(300, "", "Location", "/feed"))).URL,
		"fifteen redirects":          serve(t, hops).URL + strings.Repeat("/302", 15),
		"a login in the location":    bounce(serve(t, hops).URL, loggedIn(guarded.URL)),
		"a cookie gate":              serve(t, gate).URL,
		"406 for any Accept but */*": serve(t, onlyIf(func(r *http.Request) bool { return r.Header.Get("Accept") == "*/*" }, 406)).URL,
		"Digest":                     loggedIn(serve(t, digestLogin("MD5", "")).URL) + "/a%20b?c=d",
		"Digest with SHA-256":        loggedIn(serve(t, digestLogin("SHA-256", `Basic realm="a", `)).URL),
	}
}

func TestWhatCurlTakesIsTaken(t *testing.T) {
	client := newClient(t, Config{})
	for name, url := range oddPublishers(t) {
		t.Run(name, func(t *testing.T) { wantBody(t, client.Fetch(t.Context(), Request{URL: url}), feed) })
	}
}

// This keeps the cases above honest.
func TestCurlTakesTheOddPublishers(t *testing.T) {
	if testing.Short() {
		t.Skip("it needs curl")
	}
	if _, err := exec.LookPath("curl"); err != nil && os.Getenv("CI") == "" {
		t.Skip("curl is not installed")
	}
	// Releases of curl differ over these. Python's urllib or browsers take them.
	disputed := []string{"a header with no colon", "chunked twice", "a login in the location"}
	for name, url := range oddPublishers(t) {
		if slices.Contains(disputed, name) {
			continue
		}
		arguments := []string{"-q", "-sS", "--noproxy", "*", "--location", "--cookie", "", "--compressed", url}
		if name == "a gzip transfer" {
			arguments = append(arguments, "--tr-encoding")
		} else if strings.HasPrefix(name, "Digest") {
			arguments = append(arguments, "--digest")
		}
		if out, err := exec.CommandContext(t.Context(), "curl", arguments...).CombinedOutput(); err != nil || string(out) != feed {
			t.Errorf("%s: curl gave %q, %v", name, out, err)
		}
	}
}

func TestAnswersThatReadersTakeAndCurlDoesNot(t *testing.T) {
	client := newClient(t, Config{})
	brokenBrotli := func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.Header.Get("Accept-Encoding"), "br") {
			answer(200, "\x01\x02\xfe\x03", "Content-Encoding", "br")(w, r)
		} else {
			sendFeed(w, r)
		}
	}
	for name, url := range map[string]string{
		"two lengths":       serveRaw(t, okLine+"Content-Length: 5\r\nContent-Length: 999\r\n\r\n"+feed),
		"no usable length":  serveRaw(t, okLine+"Content-Length: -1\r\n\r\n"+feed),
		"a line ahead":      serveRaw(t, "\r\n"+okLine+"\r\n"+feed),
		"broken brotli":     serve(t, brokenBrotli).URL,
		"a meta refresh":    serve(t, toFeed(answer(200, `<html><meta http-equiv="refresh" content="0; url=feed">`))).URL,
		"a Refresh header":  serve(t, toFeed(answer(200, `<html>Moved`, "Refresh", "0; url=/feed"))).URL,
		"RSS's <redirect>":  serve(t, toFeed(answer(200, `<redirect><newLocation>/feed</newLocation></redirect>`))).URL,
		"412 to validators": serve(t, onlyIf(func(r *http.Request) bool { return r.Header.Get("If-None-Match") == "" }, 412)).URL,
	} {
		t.Run(name, func(t *testing.T) { wantBody(t, client.Fetch(t.Context(), Request{URL: url, ETag: `"e"`}), feed) })
	}
}

func TestCookiesLastForOneFetchAndAPrivateFeedsStayAtItsHost(t *testing.T) {
	var seen record[*http.Request]
	client := newClient(t, Config{})
	server := serve(t, recording(&seen, gate))
	for range 2 {
		wantBody(t, client.Fetch(t.Context(), Request{URL: server.URL, Options: feeds.Request{Cookie: "a=b; pass2=c"}}), feed)
	}
	other := serve(t, recording(&seen, sendFeed))
	home := serve(t, answer(302, "", "Set-Cookie", "session="+secret, "Location", other.URL))
	wantBody(t, client.Fetch(t.Context(), Request{URL: loggedIn(home.URL)}), feed)
	var got []string
	for _, r := range seen.all() {
		got = append(got, r.Header.Get("Cookie"))
	}
	if want := append(slices.Repeat([]string{"a=b; pass2=c", "a=b; pass2=c", "a=b; pass2=c; pass=1"}, 2), ""); !slices.Equal(got, want) {
		t.Errorf("cookies = %q, want %q", got, want)
	}
}

func TestARefusedLoginNamesItsTrueCause(t *testing.T) {
	var strangers record[*http.Request]
	stranger := serve(t, recording(&strangers, digestLogin("MD5", "")))
	for words, url := range map[string]string{
		"missing or wrong": named(serve(t, digestLogin("MD5", "")).URL, "ann:wrong@127.0.0.1"),
		"kind of Digest":   loggedIn(serve(t, digestLogin("SHA-1", "")).URL),
		"Windows login":    loggedIn(serve(t, answer(401, "", "WWW-Authenticate", "NTLM")).URL),
		"another host":     bounce(loggedIn(serve(t, hops).URL), stranger.URL),
	} {
		wantFailure(t, newClient(t, Config{}).Fetch(t.Context(), Request{URL: url}), feeds.CauseStatus, words)
	}
	if all := strangers.all(); len(all) != 1 || all[0].Header.Get("Authorization") != "" {
		t.Errorf("another host's challenge was answered: %v", all)
	}
}

func TestAServerThatIsKnownToChallengeIsNotSentThePasswordInTheClear(t *testing.T) {
	var seen record[*http.Request]
	client := newClient(t, Config{})
	url := loggedIn(serve(t, recording(&seen, digestLogin("MD5", ""))).URL)
	first := client.Fetch(t.Context(), Request{URL: url})
	wantBody(t, first, feed)
	wantBody(t, client.Fetch(t.Context(), Request{URL: url, Workarounds: first.Workarounds}), feed)
	if got := seen.all()[2].Header.Get("Authorization"); got != "" {
		t.Errorf("the second fetch began with %q", got)
	}
	basic := serve(t, onlyIf(func(r *http.Request) bool { _, _, ok := r.BasicAuth(); return ok }, 401))
	wantBody(t, client.Fetch(t.Context(), Request{URL: loggedIn(basic.URL), Workarounds: first.Workarounds}), feed)
}

func TestEveryWayOfBeingSentOnIsGuardedAndPaced(t *testing.T) {
	target := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the target was asked") })
	inner := named(target.URL, "127.0.0.2") // the client allows 127.0.0.1 alone
	for _, body := range []string{`<meta http-equiv=refresh content="0;url=%s">`, `<redirect><newLocation>%s</newLocation></redirect>`} {
		var paced []string
		reply := newClient(t, Config{}).Fetch(t.Context(), Request{
			URL: serve(t, answer(200, fmt.Sprintf(body, inner))).URL, Workarounds: feeds.Tolerant,
			BeforeRedirect: func(_ context.Context, host string) error { paced = append(paced, host); return nil },
		})
		wantFailure(t, reply, feeds.CauseRefused, "--allow-net")
		if !slices.Equal(paced, []string{feeds.HostOf(inner)}) {
			t.Errorf("turns were taken at %q", paced)
		}
	}
}

func FuzzRepairHead(f *testing.F) {
	f.Add("HTTP/1.1 100\r\n\r\n" + okLine + "a b: c\r\nContent-Length: 1\r\nTransfer-Encoding: x\r\n\r\n")
	f.Fuzz(func(t *testing.T, raw string) {
		head, err := repairHead(bufio.NewReader(strings.NewReader(raw)))
		if err != nil || !strings.HasSuffix(head, "\r\n\r\n") {
			return
		}
		response, err := http.ReadResponse(bufio.NewReader(strings.NewReader(head)), nil)
		if err != nil {
			t.Fatalf("%q is still refused: %v", head, err)
		}
		response.Body.Close()
	})
}
