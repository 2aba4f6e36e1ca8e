package e2e

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httputil"
	"path"
	"strings"
	"testing"

	cdpnetwork "github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"

	"feedweir/store/postgres/postgrestest"
)

// An operator is logged in to a feedweir, in a browser.
type operator struct {
	*browser
	base    string
	cluster bool // its requests go to several nodes
}

// inEachSetUp tells a story of a plain daemon, of one under a path behind a
// front server, and of two nodes on PostgreSQL that take requests in turn.
func inEachSetUp(t *testing.T, story func(*operator)) {
	flags := []string{"--admin-password", adminPassword, "--access=open"}
	for name, start := range map[string]func(*testing.T) (base string){
		"plain": func(t *testing.T) string { return startNode(t, flags...).url },
		"public-url": func(t *testing.T) string {
			n := newNode(t, flags...)
			base := startRelay(t, func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", n.address }) + "/weir"
			n.flags = append(n.flags, "--public-url", base)
			n.start()
			return base
		},
		"postgres": func(t *testing.T) string {
			nodes := newCluster(t, append([]string{"--database", postgrestest.Start(t).NewStore(t)}, flags...)...)
			nodes.add()
			nodes.add()
			return nodes.url
		},
	} {
		t.Run(name, func(t *testing.T) {
			o := &operator{newBrowser(t), start(t), name == "postgres"}
			o.logIn(o.base)
			story(o)
		})
	}
}

func (o *operator) api(method, path, body string) string {
	o.t.Helper()
	return send(o.t, method, o.base+"/api/v1"+path, body, "Authorization", "Bearer "+adminPassword).want(o.t, http.StatusOK).body
}

// click is press for a page of any status.
func (o *operator) click(label string) {
	o.t.Helper()
	ctx, cancel := context.WithTimeout(o.tab, patience)
	defer cancel()
	if _, err := chromedp.RunResponse(ctx, chromedp.Click(fmt.Sprintf(`(//*[self::a or self::button][normalize-space()=%q])[last()]`, label))); err != nil {
		o.t.Fatalf("click %q: %v\n%s", label, err, o.text("main"))
	}
}

// refused presses a button, and wants the cause in view at a field.
func (o *operator) refused(label, field, why string) {
	o.t.Helper()
	o.click(label)
	o.expect("label:has([aria-invalid][name="+field+"]) .why", why)
	eventually(o.t, "the field is in view", func() bool {
		return inBrowser(o.browser, chromedp.Evaluate[bool](`{ const at = document.querySelector(".why").getBoundingClientRect(); at.top >= 0 && at.bottom <= innerHeight }`))
	})
}

func (o *operator) retype(selector, text string) {
	o.t.Helper()
	inBrowser(o.browser, chromedp.Evaluate[string](fmt.Sprintf(`document.querySelector(%q).value = ""`, selector)))
	o.fill(selector, text)
}

func (o *operator) loseLogin() {
	o.t.Helper()
	_, err := chromedp.Call(o.tab, cdpnetwork.ClearBrowserCookies, struct{}{})
	must(o.t, err)
}

// addFeed leaves the browser on the feed's page.
func (o *operator) addFeed(address string) (id string) {
	o.t.Helper()
	o.click("Add feed")
	o.fill("[name=url]", address)
	o.press("Add")
	return o.shownFeed()
}

func (o *operator) shownFeed() (id string) { return path.Base(o.text(".copy code")) }

// awaitServed reads a path as a reader would, until it holds a text.
func (o *operator) awaitServed(path, text string) (body string) {
	o.t.Helper()
	eventually(o.t, path+" shows "+text, func() bool {
		body = send(o.t, http.MethodGet, o.base+path, "").body
		return strings.Contains(body, text)
	})
	return body
}
