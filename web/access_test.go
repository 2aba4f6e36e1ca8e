package web

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/mux"
	"golang.org/x/net/html"

	"feedweir/store/feeds"
	"feedweir/web/service"
)

// routesOf returns "METHOD path" for all that the router itself knows.
func routesOf(r *rig) (all []string) {
	r.must(r.router.Walk(func(route *mux.Route, _ *mux.Router, _ []*mux.Route) error {
		path, _ := route.GetPathTemplate()
		methods, err := route.GetMethods()
		for _, method := range methods {
			all = append(all, method+" "+path)
		}
		return err
	}))
	return all
}

func TestNoRouteIsOpenWithoutThePassword(t *testing.T) {
	r := newRig(t, rigOptions{})
	id := r.add("https://example.com/feed", `"title":"Canary"`)
	key := decode[service.NewKey](r.api(http.MethodPost, "/keys", `{"name":"Canary"}`))
	open := regexp.MustCompile(`^(GET|HEAD) /(admin|admin/login|admin/static/\{file\})?$|^POST /admin/login$|^(GET|HEAD) /(status/|api/v1/events)`)
	routes := append(routesOf(r), "GET /api/v1/unknown", "PUT /api/v1/feeds")
	if len(routes) < 60 {
		t.Fatalf("only %d routes were found", len(routes))
	}
	for _, route := range slices.DeleteFunc(routes, open.MatchString) {
		method, path, _ := strings.Cut(route, " ")
		path = regexp.MustCompile(`\{\w+\}`).ReplaceAllString(path, id)
		attempts := [][]string{
			nil, {"Authorization", "Bearer "}, {"Authorization", "Bearer wrong"}, {"Authorization", "Bearer " + key.Secret},
			{"Cookie", loginCookie + "="}, {"Cookie", loginCookie + "=" + key.Secret},
		}
		status, location := http.StatusSeeOther, "/admin/login"
		if !strings.HasPrefix(path, "/admin/") {
			status, location, attempts = http.StatusUnauthorized, "", append(attempts, []string{"Cookie", r.login})
		}
		for _, header := range attempts {
			got := r.send(method, path, "", header...)
			if got.Code == http.StatusForbidden && strings.Contains(got.Body.String(), "this key lacks") {
				continue
			}
			if got.Code != status || !strings.HasPrefix(got.Header().Get("Location"), location) || strings.Contains(got.Body.String(), "Canary") {
				t.Errorf("%s with %q gave %d: %.100s", route, header, got.Code, got.Body)
			}
		}
	}
	if r.feed(id).Settings.Paused || r.maintenance.Running() {
		t.Error("a refused request had an effect")
	}
}

func TestLoginEnds(t *testing.T) {
	for name, end := range map[string]func(*rig){
		"on logging out": func(r *rig) { r.submit("/admin/logout") },
		"after 30 days":  func(r *rig) { r.ahead.Store(int64(service.LoginLength + time.Minute)) },
		"with a new password": func(r *rig) {
			_, err := r.SetPassword(r.t.Context(), "another")
			r.must(err)
			r.api(http.MethodGet, "/keys", "").want(http.StatusUnauthorized)
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, rigOptions{})
			_, err := r.SetPassword(t.Context(), password) // as a restart with the same flag does
			r.must(err)
			r.page("/admin/keys")
			end(r)
			r.send(http.MethodGet, "/admin/keys", "", "Cookie", r.login).want(http.StatusSeeOther)
		})
	}
}

func TestAnyNodeTakesAnyLogin(t *testing.T) {
	r := newRig(t, rigOptions{})
	r.restart()
	r.page("/admin/keys")
	r.api(http.MethodGet, "/keys", "").want(http.StatusOK)
}

func TestGuessesAreLimitedAcrossPagesAndAPI(t *testing.T) {
	r := newRig(t, rigOptions{})
	for i := range 5 {
		r.submit("/admin/login", "password", fmt.Sprint("guess", i)).want(http.StatusForbidden).says("The password is wrong.")
		r.send(http.MethodGet, "/metrics", "", "Authorization", fmt.Sprint("Bearer other", i)).want(http.StatusUnauthorized)
	}
	r.submit("/admin/login", "password", password).want(http.StatusTooManyRequests).says("try again in")
	if got := r.api(http.MethodGet, "/keys", "").want(http.StatusTooManyRequests); got.Header().Get("Retry-After") == "" {
		t.Error("there is no Retry-After")
	}
	r.page("/admin/") // whoever is logged in stays so
	r.ahead.Store(int64(time.Minute))
	r.api(http.MethodGet, "/keys", "").want(http.StatusOK)
}

func TestLoginGoesOnOnlyToOurOwnPages(t *testing.T) {
	r := newRig(t, rigOptions{})
	for next, want := range map[string]string{
		"/admin/feeds?q=a+b": "/admin/feeds?q=a+b", "": "/admin/", "https://else.example/admin/": "/admin/", "//else.example/admin/": "/admin/",
		"/admin/..//else.example": "/admin/", "/admin/%2e%2e/x": "/admin/", `/admin/\else.example`: "/admin/", "/admin/\r\nX: y": "/admin/",
	} {
		if got := r.submit("/admin/login", "password", password, "next", next).Header().Get("Location"); got != want {
			t.Errorf("next=%q led to %q, want %q", next, got, want)
		}
	}
}

func TestFormsOfOtherSitesAreRefused(t *testing.T) {
	r := newRig(t, rigOptions{publicURL: "https://feeds.example"})
	post := func(name, value string) reply {
		return r.send(http.MethodPost, "/admin/maintenance", "", "Cookie", r.login, name, value)
	}
	post("Sec-Fetch-Site", "cross-site").want(http.StatusForbidden)
	post("Sec-Fetch-Site", "same-site").want(http.StatusForbidden)
	post("Origin", "https://else.example").want(http.StatusForbidden)
	post("Origin", "null").want(http.StatusForbidden) // as from a feed's sandbox
	if r.maintenance.Running() {
		t.Fatal("a foreign form had an effect")
	}
	post("Origin", "https://feeds.example").want(http.StatusSeeOther) // behind a front that rewrites Host
}

// everyPage visits all pages that links lead to from the overview.
func (r *rig) everyPage(visit func(path string, page reply)) {
	seen, queue := map[string]bool{}, []string{"/admin/"}
	for ; len(queue) > 0; queue = queue[1:] {
		path := queue[0]
		if seen[path] || path == "/admin/backup" || strings.Contains(path, "?original") {
			continue
		}
		seen[path] = true
		page := r.page(path)
		visit(path, page)
		for node := range page.dom().Descendants() {
			link := attributeOf(node, "href")
			if base, _, _ := strings.Cut(path, "?"); strings.HasPrefix(link, "?") {
				queue = append(queue, base+link)
			} else if rest, ours := strings.CutPrefix(link, r.service.Prefix()+"/admin/"); ours && node.Data == "a" {
				queue = append(queue, "/admin/"+rest)
			}
		}
	}
	if len(seen) < 12 {
		r.t.Fatalf("only %d pages were found", len(seen))
	}
}

func attributeOf(node *html.Node, name string) string {
	if i := slices.IndexFunc(node.Attr, func(a html.Attribute) bool { return a.Key == name }); i >= 0 {
		return node.Attr[i].Val
	}
	return ""
}

func TestUnderAPathBehindTLS(t *testing.T) {
	r := newRig(t, rigOptions{publicURL: "https://example.org/weir"})
	r.importList("https://example.com/feed")
	r.api(http.MethodPost, "/keys", `{"name":"phone"}`).says(`"https://example.org/weir/k/`)
	r.api(http.MethodGet, "/feeds", "").says(`"https://example.org/weir/f/`)
	r.everyPage(func(path string, page reply) {
		for node := range page.dom().Descendants() {
			for _, name := range []string{"href", "src", "action"} {
				if link := attributeOf(node, name); strings.HasPrefix(link, "/") && !strings.HasPrefix(link, "/weir/admin/") {
					t.Errorf("%s links to %s", path, link)
				}
			}
		}
	})
	for path, want := range map[string]string{"/": "/weir/admin/", "/admin": "/weir/admin/", "/admin/keys": "/weir/admin/login?next=%2Fadmin%2Fkeys"} {
		if got := r.send(http.MethodGet, path, "").Header().Get("Location"); got != want {
			t.Errorf("%s led to %q, want %q", path, got, want)
		}
	}
	for origin, secure := range map[string]bool{"https://example.org": true, "http://127.0.0.1:8080": false} {
		cookie, err := http.ParseSetCookie(r.submit(origin+"/admin/login", "password", password).Header().Get("Set-Cookie"))
		if err != nil || cookie.Path != "/weir/admin" || cookie.Secure != secure || !cookie.HttpOnly || cookie.SameSite != http.SameSiteLaxMode {
			t.Errorf("at %s the cookie is %v (%v)", origin, cookie, err)
		}
	}
}

func TestWrongSetupSaysSo(t *testing.T) {
	for _, c := range []struct{ public, reached, forwarded, want string }{
		{"", "http://127.0.0.1:8080", "", ""},
		{"", "https://feeds.example", "https", "--public-url is not set"},
		{"https://feeds.example/weir", "https://feeds.example", "https", ""},
		{"https://feeds.example:443", "https://FEEDS.example", "https", ""},
		{"https://feeds.example", "http://feeds.example", "", "X-Forwarded-Proto"},
		{"https://feeds.example", "https://127.0.0.1:8080", "https", "must pass on Host"},
		{"https://feeds.example", "http://localhost:8080", "", "fine if you came in directly"},
		{"https://feeds.example", "https://rss.example", "", "you reached this page at https://rss.example"},
	} {
		r := newRig(t, rigOptions{publicURL: c.public})
		page := r.send(http.MethodGet, c.reached+"/admin/", "", "Cookie", r.login, "X-Forwarded-Proto", c.forwarded).says(c.want)
		if warns := strings.Contains(page.text(), "--public-url"); warns != (c.want != "") {
			t.Errorf("%+v gave: %s", c, page.text())
		}
		r.page("/admin/maintenance").says("no hub has ever called back")
	}
}

func TestStoreFailureIsLoggedWithoutTheFeedsID(t *testing.T) {
	r := newRig(t, rigOptions{})
	id := r.add("https://example.com/feed")
	r.stopImports() // Badger must not be closed under a reader
	r.must(r.store.Close())
	r.api(http.MethodGet, "/feeds/"+id, "").want(http.StatusInternalServerError).says("the log has the cause")
	r.send(http.MethodGet, "/metrics", "", "Authorization", "Bearer "+password).want(http.StatusOK).says("feedweir_store_up 0")
	r.logged.Lock()
	defer r.logged.Unlock()
	if log := r.logged.String(); !strings.Contains(log, "route=/api/v1/feeds/{id}") || strings.Contains(log, id[len(feeds.LogID(id)):]) {
		t.Errorf("the log is:\n%s", log)
	}
}
