package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
)

func TestYearsOfUpkeepInABrowser(t *testing.T) {
	inEachSetUp(t, func(o *operator) {
		id := moveFeed(o)
		mergeCopy(o, id)
		mendLoop(o)
		setUpHost(o)
		changeInBulk(o)
	})
}

// moveFeed follows a site to a new host, where its entries have new ids.
func moveFeed(o *operator) (id string) {
	old, moved := newOrigin(o.t), newOrigin(o.t)
	id = o.addFeed(old.publish("/feed", atomFeed("", 2, 1)))
	old.handle("/feed", http.NotFound)
	moved.publish("/atom", strings.ReplaceAll(atomFeed("", 3, 2, 1), "urn:test:entry", "urn:moved"))
	o.click("Change address…")
	o.retype("[name=url]", moved.url+"/typo")
	o.refused("Change", "url", "404")
	o.inspect("address-refused")
	o.retype("[name=url]", moved.publish("/", `<html><head><link rel="alternate" type="application/atom+xml" title="Notes" href="/atom">`))
	o.click("Try again")
	o.inspect("address-choice")
	o.click("Change")
	o.await("The address is changed. The fetch found 1 new entry.")
	o.inspect("feed-moved")
	for _, path := range []string{"/f/" + id, "/feed/" + old.url + "/feed"} {
		if body := o.awaitServed(path, "Note 3"); strings.Contains(body, "urn:moved:2") {
			o.t.Errorf("%s has an old post under its new id: %s", path, body)
		}
	}
	return id
}

func mergeCopy(o *operator, id string) {
	mirror := newOrigin(o.t)
	copied := o.addFeed(mirror.publish("/feed", atomFeed("", 3, 2, 1)))
	o.click("Merge…")
	o.inspect("merge-search")
	o.click("Feeds")
	o.click("Duplicates")
	o.expect("main", "The same newest entries")
	o.inspect("duplicates")
	o.click("Merge…")
	inBrowser(o.browser, chromedp.Click(chromedp.CSS(`[name=into][value="`+copied+`"]`)))
	o.inspect("merge")
	o.click("Merge")
	o.expect("main", "/f/"+id)
	o.inspect("feed-merged")
	mirror.publish("/feed", atomFeed("", 4, 3, 2, 1))
	o.click("Fetch now")
	o.await("The fetch found 1 new entry.")
	o.awaitServed("/f/"+id, "Note 4")
	o.awaitServed("/f/"+copied, "Note 4")
}

// mendLoop has a blog send its feed's readers to feedweir, which is one of them.
func mendLoop(o *operator) {
	blog := newOrigin(o.t)
	id := o.addFeed(blog.publish("/feed", atomFeed("", 11)))
	blog.handle("/feed", http.RedirectHandler(o.base+"/f/"+id, http.StatusMovedPermanently).ServeHTTP)
	o.click("Fetch now")
	o.await("feedweir does not poll itself.")
	o.inspect("feed-loop")
	o.click("Change the address")
	o.retype("[name=url]", blog.publish("/source", atomFeed("", 12, 11)))
	o.click("Change")
	o.await("The fetch found 1 new entry.")
}

func setUpHost(o *operator) {
	publisher := newOrigin(o.t)
	id := o.addFeed(publisher.publish("/feed", atomFeed("", 21)))
	publisher.handle("/feed", func(w http.ResponseWriter, r *http.Request) {
		if r.UserAgent() != "Friendly" {
			w.Header().Set("Retry-After", "7200")
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
		serveDocument(atomFeed("", 22, 21))(w, r)
	})
	o.click("Fetch now")
	o.await("Next poll: in 2 h")
	o.inspect("feed-held")
	o.click("Hosts")
	o.inspect("hosts-paused")
	o.click(strings.TrimPrefix(publisher.url, "http://"))
	o.fill("[name=user_agent]", "Friendly")
	o.fill("[name=gap]", "2 hours")
	o.refused("Save", "gap", "at most an hour")
	o.inspect("host-refused")
	o.retype("[name=gap]", "0.5 sec")
	o.click("Save")
	o.click("Lift the pause")
	o.inspect("host")
	o.awaitServed("/f/"+id, "Note 22")
	o.open(o.base + "/admin/feeds/" + id)
	o.expect("#effective", "Friendly from the host")
}

func changeInBulk(o *operator) {
	publisher := newOrigin(o.t)
	o.api(http.MethodPatch, "/hosts/"+strings.TrimPrefix(publisher.url, "http://"), `{"gap":"1m"}`)
	var list strings.Builder
	for i := range 60 {
		fmt.Fprintln(&list, publisher.publish(fmt.Sprint("/videos/", i), atomFeed("", 100+i)))
	}
	o.click("Import")
	inBrowser(o.browser, chromedp.SetValue(chromedp.CSS("[name=list]"), list.String()))
	o.click("Import")
	o.await("Imported 60 feeds")
	o.expect("main", "first fetches waiting")
	o.inspect("import-backlog")
	o.open(o.base + "/admin/feeds?q=videos")
	o.inspect("feeds-found")
	o.click("Change all")
	o.fill("[name=add_folder]", "Watch / Later")
	o.fill("[name=min_interval]", "15 min")
	o.inspect("bulk")
	o.click("Apply")
	o.await("Changed 60 feeds")
	o.inspect("bulk-done")
	o.open(o.base + "/admin/feeds?folder=Watch")
	o.expect(".bulk", "60 feeds")
}
