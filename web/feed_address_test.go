package web

import (
	"net/http"
	"strings"
	"testing"

	"feedweir/store/feeds"
)

// fetched adds a feed, and waits for its first poll.
func (r *rig) fetched(address string, settings ...string) (id string) {
	r.t.Helper()
	id = r.add(address, settings...)
	r.awaitPoll(id)
	return id
}

// outcome follows a form that asks for a fetch to the page that tells of it, however long that takes.
func (r *rig) outcome(id string, sent reply) reply {
	r.t.Helper()
	if waiting := sent.want(http.StatusSeeOther).Header().Get("Location"); strings.Contains(waiting, "?fetching") {
		r.awaitPoll(id)
	}
	return r.follow(sent)
}

func TestAddressIsLookedAtBeforeItIsChanged(t *testing.T) {
	old := newSite(t, map[string]string{"/feed": rss("Notes", "a"), "/other": rss("Other", "x")})
	moved := newSite(t, map[string]string{"/": linking("/rss"), "/rss": rss("Notes", "b", "a"), "/plain": "Hello"})
	r := newRig(t, rigOptions{}).polling()
	id, other := r.fetched(old.url+"/feed"), r.fetched(old.url+"/other")
	form := r.formOf(r.page("/admin/feeds/"+id+"/address"), "Change")
	for typed, why := range map[string]string{
		old.url + "/feed": "that address already", moved.url + "/typo": "404", moved.url + "/plain": "names none", "ftp://a.example/": "scheme",
		here + "/f/" + id: "would then poll itself", here + "/f/" + other: "merge the two", old.url + "/other": feeds.LogID(other),
	} {
		if got := form.send("url", typed).marks("url", why); !strings.Contains(got.Body.String(), `value="`+typed+`"`) {
			t.Errorf("refusing %s lost it", typed)
		}
	}
	form.send("url", old.url+"/other").want(http.StatusConflict).says("It is the address of Other", "Merge the two")
	if r.feed(id).URL != old.url+"/feed" {
		t.Fatal("a refused address was taken")
	}
	asked := form.send("url", moved.url).says("The site has 1 feed")
	r.outcome(id, r.formOf(asked, "Change").send()).says("The address is changed. The fetch found 1 new entry.", moved.url+"/rss", "/f/"+id)

	refused := r.formOf(r.page("/admin/feeds/"+id+"/address").says("Where it was before "+old.url), "Change").send("url", moved.url+"/soon")
	r.outcome(id, r.formOf(refused, "Change anyway, and keep trying").send()).says("The address is changed. The fetch failed.", "last good copy")
}

func TestPatchChangesAddressAndSettingsTogetherOrNotAtAll(t *testing.T) {
	r := newRig(t, rigOptions{})
	id := r.add("https://a.example/feed?token=S3CRET")
	r.add("https://taken.example/feed")
	patch := func(body string) reply { return r.api(http.MethodPatch, "/feeds/"+id, body) }
	patch(`{"url":"https://taken.example/feed","title":"Lost"}`).want(http.StatusConflict)
	patch(`{"url":"https://b.example/feed","strategy":"none"}`).want(http.StatusBadRequest)
	patch(`{"url":""}`).want(http.StatusBadRequest)
	patch(`{"url":"https://a.example/feed?token=S3CRET","urgent":true}`).want(http.StatusOK) // as it was read
	if feed := r.feed(id); feed.URL != "https://a.example/feed?token=S3CRET" || feed.Settings.Title != "" || !feed.Settings.Urgent {
		t.Fatalf("got %s with %+v", feed.URL, feed.Settings)
	}
	patch(`{"url":"https://ann:pw@b.example/feed","title":"Moved"}`).says(`"id":"`+id, `"url":"https://b.example/feed"`, `"title":"Moved"`, `"private":true`)
}

func TestFeedThatLeadsBackToUsIsOfferedItsNewPlace(t *testing.T) {
	publisher := newSite(t, map[string]string{"/feed": rss("Notes", "a"), "/raw": rss("Notes", "a")})
	r := newRig(t, rigOptions{}).polling()
	id := r.fetched(publisher.url + "/feed")
	r.change(id, func(feed *feeds.Feed) {
		feed.Poll.Failure = &feeds.Failure{Cause: feeds.CauseLoop, Message: "it leads here"}
		feed.Search.Found = []string{publisher.url + "/raw?key=S3CRET"}
	})
	r.page("/admin/").says("offers a new address")
	page := r.page("/admin/feeds/"+id).says("does not poll itself", "It may have moved", "/raw?key=S3CRET")
	if r.outcome(id, r.formOf(page, "Use this address").send()).says("The address is changed."); r.feed(id).URL != publisher.url+"/raw?key=S3CRET" {
		t.Errorf("it is at %s", r.feed(id).URL)
	}
}
