package e2e

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
)

func TestFormsLoseNothingActOnceAndTellTheTruthInABrowser(t *testing.T) {
	inEachSetUp(t, func(o *operator) {
		id := addByDoubleClick(o)
		saveFromStaleTabAfterTheLogin(o, id)
		reloadNewKey(o)
		insistOnFailingFeed(o)
	})
}

// addByDoubleClick sends the form again while the publisher still keeps the first one waiting.
func addByDoubleClick(o *operator) (id string) {
	publisher, clicked := newOrigin(o.t), make(chan struct{})
	publisher.handle("/feed", func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-clicked:
		case <-o.t.Context().Done():
		}
		serveDocument(atomFeed("", 1))(w, r)
	})
	o.click("Add feed")
	o.fill("[name=url]", publisher.publish("/", `<html><head><link rel="alternate" type="application/atom+xml" href="/feed">`))
	const twice = `{ const add = document.querySelector(".primary"); add.click(); setTimeout(() => { add.click(); console.log("again") }, 30) }`
	inBrowser(o.browser, chromedp.WaitEvent(runtime.ConsoleAPICalled, nil, chromedp.Evaluate[int](twice)))
	close(clicked)
	if o.cluster { // another node may only say that the form was sent before
		o.await("Added.", "sent before")
	} else {
		o.await("Added.")
	}
	var list struct{ Feeds []struct{ ID, State string } }
	eventually(o.t, "the feed is added", func() bool {
		return json.Unmarshal([]byte(o.api(http.MethodGet, "/feeds", "")), &list) == nil && len(list.Feeds) > 0 && list.Feeds[0].State == "polled"
	})
	id = list.Feeds[0].ID
	o.open(o.base + "/admin/")
	o.expect("h1", "1 feed")
	if overview := o.text("main"); strings.Contains(overview, "never worked") || len(publisher.asked("/feed")) != 1 {
		o.t.Errorf("the feed was asked for %d times, and the overview says: %s", len(publisher.asked("/feed")), overview)
	}
	return id
}

func saveFromStaleTabAfterTheLogin(o *operator, id string) {
	o.open(o.base + "/admin/feeds/" + id)
	o.api(http.MethodPatch, "/feeds/"+id, `{"urgent":true}`)
	o.fill("[name=title]", "Émile")
	o.fill("[name=min_interval]", "soon")
	inBrowser(o.browser, chromedp.EmulateViewport(360, 640))
	o.refused("Save", "min_interval", "not a length of time")
	const small = `[...document.querySelectorAll("[type=checkbox]")].filter(e => e.checkVisibility() && e.offsetWidth < 24).length`
	if boxes := inBrowser(o.browser, chromedp.Evaluate[int](small)); boxes > 0 {
		o.t.Errorf("%d tick boxes are too small for a finger", boxes)
	}
	o.retype("[name=min_interval]", "15 min")
	o.loseLogin()
	o.click("Save")
	o.inspect("login-held")
	o.fill("[type=password]", adminPassword)
	o.click("Log in")
	o.expect("h1", "Émile")
	if feed := o.api(http.MethodGet, "/feeds?q=emile", ""); !strings.Contains(feed, `"urgent":true,"min_interval":"15m"`) {
		o.t.Errorf("got %s", feed)
	}
}

func reloadNewKey(o *operator) {
	o.click("Keys")
	o.fill("#make [name=name]", "phone")
	o.click("Make a key")
	o.load(chromedp.Reload())
	if keys := o.api(http.MethodGet, "/keys", ""); strings.Count(keys, "phone") != 1 {
		o.t.Errorf("got %s", keys)
	}
}

func insistOnFailingFeed(o *operator) {
	publisher := newOrigin(o.t)
	publisher.handle("/second", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusInternalServerError) })
	o.click("Add feed")
	o.fill("[name=url]", publisher.publish("/", `<html><head>
		<link rel="alternate" type="application/atom+xml" href="/first"><link rel="alternate" type="application/atom+xml" href="/second">`))
	o.click("Add")
	inBrowser(o.browser, chromedp.Click(chromedp.CSS(`[name=choice][value$=second]`)))
	o.click("Add")
	o.expect("[role=alert]", "500")
	o.inspect("add-failed")
	o.click("Add anyway, and keep trying")
	o.expect(".address", "/second")
	o.click("Fetch now")
	o.await("The fetch failed.")
	o.inspect("feed-failed")
}
