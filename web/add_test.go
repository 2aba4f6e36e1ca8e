package web

import (
	"net/http"
	"strings"
	"testing"

	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
	"feedweir/web/service"
)

func linking(address string) string {
	return `<html><head><link rel="alternate" type="application/rss+xml" href="` + address + `"></head></html>`
}

// addOnPage returns the feed that the form led to.
func (r *rig) addOnPage(fields ...string) *feeds.Feed {
	r.t.Helper()
	return r.feed(strings.TrimPrefix(r.submit("/admin/add", fields...).want(http.StatusSeeOther).Header().Get("Location"), "/admin/feeds/"))
}

func TestAddingCostsOneRequestAndLeavesNoStray(t *testing.T) {
	publisher := newSite(t, map[string]string{"/feed": rss("Direct", "a"), "/": linking("found"), "/found": rss("Found", "a")})
	r := newRig(t, rigOptions{}).polling()
	for path, title := range map[string]string{"/feed": "Direct", "/": "Found"} {
		feed := r.addOnPage("url", publisher.url+path, "folders", "News / Local")
		if !feed.Kept || feed.Title() != title || feeds.FormatFolder(feed.Settings.Folders[0]) != "News / Local" {
			t.Errorf("%s gave %+v", path, feed)
		}
		if again := r.addOnPage("url", publisher.url+path); again.ID != feed.ID || len(again.Settings.Folders) != 1 {
			t.Errorf("adding %s again gave %+v", path, again)
		}
	}
	if direct, found := len(publisher.requests("/feed")), len(publisher.requests("/found")); direct != 1 || found != 1 {
		t.Errorf("the feeds were asked for %d and %d times", direct, found)
	}
	r.api(http.MethodGet, "/overview", "").says(`"feeds":2`, `"stray":0`, `"upstream_failures":0`)
}

func TestFailedAddSaysWhyAndCanBeInsistedOn(t *testing.T) {
	publisher := newSite(t, map[string]string{"/": "<html><body>Hello</body></html>"})
	r := newRig(t, rigOptions{}).polling()
	r.submit("/admin/add", "url", publisher.url).want(http.StatusUnprocessableEntity).says("it is an HTML page, and it names no feed")
	r.submit("/admin/add", "url", publisher.url+"/later").want(http.StatusUnprocessableEntity).says("404", "Add anyway")
	r.api(http.MethodGet, "/overview", "").says(`"feeds":0`, `"stray":0`)

	r.awaitPoll(r.addOnPage("url", publisher.url+"/later", "anyway", "yes").ID)
	r.page("/admin/").says("Needs attention", "404")
}

func TestOperatorsTryIsNotHeldUpByAReaders(t *testing.T) {
	publisher := newSite(t, map[string]string{})
	r := newRig(t, rigOptions{}).polling()
	stray, _, err := r.store.Feeds.Enrol(t.Context(), catalog.Enrolment{Address: feeds.Address{URL: publisher.url + "/feed"}, Waiting: true})
	r.must(err)
	r.awaitPoll(stray.ID)
	publisher.publish("/feed", rss("Picky", "a"))
	if feed := r.addOnPage("url", stray.URL, "user_agent", "Friendly"); !feed.HasCopy() || publisher.requests("/feed")[1].Get("User-Agent") != "Friendly" {
		t.Errorf("got %+v", feed)
	}
}

func TestAPageCannotSendItsCredentialsElsewhere(t *testing.T) {
	other := newSite(t, map[string]string{"/feed": rss("Elsewhere", "a")})
	publisher := newSite(t, map[string]string{"/own": linking("/feed"), "/feed": rss("Own", "a"), "/away": linking(other.url + "/feed")})
	r := newRig(t, rigOptions{}).polling()
	r.addOnPage("url", publisher.url+"/own", "bearer", "token")
	r.addOnPage("url", publisher.url+"/away", "bearer", "token")
	if own, away := publisher.requests("/feed")[0].Get("Authorization"), other.requests("/feed")[0].Get("Authorization"); own != "Bearer token" || away != "" {
		t.Errorf("the site's own feed got %q, and the other's %q", own, away)
	}
}

func TestChoiceOfAFeedOutlastsItsFailure(t *testing.T) {
	publisher := newSite(t, map[string]string{"/one": linking("/a"), "/three": linking("/b") + linking("/c") + linking("/d")})
	r := newRig(t, rigOptions{}).polling()
	add := func(path string) reply { return r.formOf(r.page("/admin/add"), "Add").send("url", publisher.url+path) }

	failed := add("/one").want(http.StatusUnprocessableEntity).says("404")
	r.follow(r.formOf(failed, "Add anyway, and keep trying").send()).says(publisher.url + "/a")

	failed = r.formOf(add("/three").says("3 feeds"), "Add").send("choice", publisher.url+"/c").want(http.StatusUnprocessableEntity)
	publisher.publish("/c", rss("Second", "a"))
	r.follow(r.formOf(failed, "Try again").send()).says("Added.", "Second")
	r.api(http.MethodGet, "/overview", "").says(`"feeds":2`, `"stray":0`)

	r.follow(r.formOf(failed, "Try again").send("url", publisher.url+"/a")).says("here already", publisher.url+"/a")
}

func TestPageThatWasAddedAsAFeedDoesNotBlockItsSite(t *testing.T) {
	publisher := newSite(t, map[string]string{"/": "<html><body>Soon</body></html>", "/feed": rss("Notes", "a")})
	r := newRig(t, rigOptions{}).polling()
	r.awaitPoll(r.addOnPage("url", publisher.url, "anyway", "yes").ID)
	publisher.publish("/", linking("/feed"))
	if feed := r.addOnPage("url", publisher.url); feed.Title() != "Notes" {
		t.Errorf("got %+v", feed)
	}
}

func TestAddingAKnownFeedAppliesWhatWasTyped(t *testing.T) {
	publisher := newSite(t, map[string]string{"/": rss("Members", "a")})
	r := newRig(t, rigOptions{}).polling()
	add := func(typed ...string) reply {
		return r.formOf(r.page("/admin/add?url="+publisher.url), "Add").send(typed...)
	}
	r.follow(add("username", "ann", "password", "old", "folders", "First"))
	id := decode[service.FeedList](r.api(http.MethodGet, "/feeds", "")).Feeds[0].ID
	r.follow(add("username", "ann", "password", "old", "title", "Mine", "folders", "Second")).says("It now has the settings that you typed.")

	asked := add("username", "ann", "password", "new").says("Give them to Mine")
	r.follow(r.formOf(asked, "Add").send("twin", id))
	if got := r.feed(id).Settings; got.Title != "Mine" || len(got.Folders) != 2 || got.Request.Password != "new" {
		t.Errorf("got %+v", got)
	}
	r.follow(r.formOf(add("username", "bob", "password", "his"), "Add").send()).says("Added.")
	r.api(http.MethodGet, "/feeds", "").says(`"total":2`)
}
