package e2e

import (
	"fmt"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"
)

// A setupReport is what the operator is told of how a request arrived.
type setupReport struct {
	Client          string
	Warnings        []string
	LastHubCallback time.Time `json:"last_hub_callback"`
}

func (s site) setup(header ...string) setupReport {
	s.t.Helper()
	r := s.get("/api/v1/overview", append(header, "Authorization", "Bearer "+adminPassword)...)
	return decodeReply[struct{ Setup setupReport }](s.t, r.want(s.t, http.StatusOK)).Setup
}

// submit posts a form as a browser does that is too old for Sec-Fetch-Site, so that Origin decides.
func (s site) submit(path string, form url.Values, header ...string) reply {
	s.t.Helper()
	return s.send(http.MethodPost, path, form.Encode(),
		append(header, "Content-Type", "application/x-www-form-urlencoded", "Origin", strings.TrimSuffix(s.url, s.prefix))...)
}

func (s site) logIn() *http.Cookie {
	s.t.Helper()
	r := s.submit("/admin/login", url.Values{"password": {adminPassword}}).want(s.t, http.StatusSeeOther)
	cookie, err := http.ParseSetCookie(r.header.Get("Set-Cookie"))
	must(s.t, err)
	return cookie
}

// resolve returns the path under the public URL that a browser takes a reference to.
func (s site) resolve(reference string) string {
	s.t.Helper()
	base, err := url.Parse(s.url + "/")
	must(s.t, err)
	target, err := base.Parse(reference)
	must(s.t, err)
	return s.pathOf(target.String())
}

// openPage returns a page, having fetched all that it links to on the same host.
func (s site) openPage(path string, login *http.Cookie) string {
	s.t.Helper()
	cookie := login.Name + "=" + login.Value
	page := s.get(path, "Cookie", cookie).want(s.t, http.StatusOK).body
	links := regexp.MustCompile(`(?:href|src)="(/[^"]*)"`).FindAllStringSubmatch(page, -1)
	if len(links) == 0 {
		s.t.Fatalf("%s links to nothing", path)
	}
	for _, link := range links {
		s.get(s.resolve(html.UnescapeString(link[1])), "Cookie", cookie).want(s.t, http.StatusOK)
	}
	return page
}

func (s site) checkLogin() {
	t := s.t
	for _, hop := range [][2]string{{"/", "/admin/"}, {"/admin", "/admin/"}, {"/admin/", "/admin/login"}} {
		if got := s.resolve(s.get(hop[0]).header.Get("Location")); got != hop[1] {
			t.Errorf("%s leads to %s, want %s", hop[0], got, hop[1])
		}
	}
	login := s.logIn()
	if !login.Secure || !login.HttpOnly || login.Path != s.prefix+"/admin" {
		t.Errorf("got the cookie %s", login)
	}
	if page := s.openPage("/admin/", login); strings.Contains(page, "--public-url is") {
		t.Errorf("a sound setup is warned of:\n%s", page)
	}
	cookie := login.Name + "=" + login.Value
	s.send(http.MethodPost, "/admin/logout", "", "Cookie", cookie, "Origin", "https://other.example").want(t, http.StatusForbidden)
	s.submit("/admin/logout", nil, "Cookie", cookie).want(t, http.StatusSeeOther)
	s.get("/admin/", "Cookie", cookie).want(t, http.StatusSeeOther)
}

// checkClientAddresses comes from another loopback address than the front's, which is the one that is trusted.
func (s site) checkClientAddresses() {
	s.comeFrom("127.0.0.2")
	got := s.setup("X-Forwarded-For", "192.0.2.1", "X-Real-IP", "192.0.2.1", "Forwarded", "for=192.0.2.1",
		"X-Forwarded-Host", "other.example", "X-Forwarded-Proto", "http")
	if got.Client != s.from || len(got.Warnings) > 0 {
		s.t.Errorf("got %+v, want the client %s and no warning", got, s.from)
	}
}

func TestWrongPasswordsLockOutOneClientOfAFrontAndNotAll(t *testing.T) {
	t.Parallel()
	s := startSite(t, layout{file: "nginx-root.conf"})
	s.comeFrom("127.0.0.2")
	for guess := 0; s.submit("/admin/login", url.Values{"password": {fmt.Sprint(guess)}}).status != http.StatusTooManyRequests; guess++ {
		if guess == 20 {
			t.Fatal("wrong passwords are not limited")
		}
	}
	s.comeFrom("127.0.0.3")
	s.logIn()
}

func TestASetupThatIsWrongSaysSo(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		layout
		flag, client, advice string
	}{
		"nginx is not trusted": {layout{file: "nginx-root.conf"}, "--trusted-proxy=192.0.2.0/24", "127.0.0.1", "--trusted-proxy"},
		"Caddy is not trusted": {layout{file: "caddy-path.Caddyfile", prefix: "/feeds"}, "--trusted-proxy=192.0.2.0/24", "127.0.0.1", "--trusted-proxy"},
		"another public URL":   {layout{file: "caddy-root.Caddyfile"}, "--public-url=https://other.example", "127.0.0.2", "--public-url is https://other.example"},
		"no public URL":        {layout{file: "nginx-root.conf"}, "--public-url=", "127.0.0.2", "--public-url is not set"},
		"nginx forwards no header": {
			layout{file: "nginx-root.conf", edits: []string{"proxy_set_header", "#"}}, "--access=key", "127.0.0.1", "X-Forwarded-Proto",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := startSite(t, c.layout, c.flag)
			s.comeFrom("127.0.0.2")
			if got := s.setup().Client; got != c.client {
				t.Errorf("the client is %s, want %s", got, c.client)
			}
			if page := s.openPage("/admin/", s.logIn()); !strings.Contains(page, c.advice) {
				t.Errorf("the page does not say %q, but %q", c.advice, s.setup().Warnings)
			}
		})
	}
}
