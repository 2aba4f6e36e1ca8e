package web

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"testing"

	"feedweir/web/service"
)

// entries returns the titles and states of a feed's entries.
func (r *rig) entries(id, query string) (all []string) {
	r.t.Helper()
	for _, e := range decode[service.EntryList](r.api(http.MethodGet, "/feeds/"+id+"/entries?"+query, "")).Entries {
		all = append(all, fmt.Sprint(e.Title, " ", e.State))
	}
	return all
}

func (r *rig) wantEntries(id, query string, want ...string) {
	r.t.Helper()
	if got := r.entries(id, query); !slices.Equal(got, want) {
		r.t.Errorf("?%s lists %q, want %q", query, got, want)
	}
}

// poll fetches a feed, and waits for that.
func (r *rig) poll(id string) {
	r.t.Helper()
	r.api(http.MethodPost, "/feeds/"+id+"/fetch", "").want(http.StatusAccepted)
	r.awaitPoll(id)
}

func TestAWithdrawnEntryIsShownAndRestored(t *testing.T) {
	const item = `<item><guid>%[1]s</guid><title>%[1]s</title><pubDate>%[2]d Jan 2024 10:00 GMT</pubDate></item>`
	days := func(days ...int) (feed string) {
		for _, day := range days {
			feed += fmt.Sprintf(item, fmt.Sprint("Day ", day), day)
		}
		return "<rss><channel><title>Days</title>" + feed + "</channel></rss>"
	}
	publisher := newSite(t, map[string]string{"/feed": days(4, 3, 2, 1)})
	r := newRig(t, rigOptions{}).polling()
	id := r.fetched(publisher.url + "/feed")
	path := "/admin/feeds/" + id + "/entries"
	r.page(path + "?state=hidden").says("No entry is held or withdrawn")

	publisher.publish("/feed", days(4, 2, 1))
	r.poll(id)
	r.wantEntries(id, "state=hidden", "Day 3 withdrawn")
	r.wantEntries(id, "q=3")

	page := r.page(path+"?state=hidden").says("Day 3", "withdrawn: it was taken for retracted")
	r.follow(r.formOf(page, "Restore").send()).says("Restored.", "No entry is held or withdrawn")
	if got := r.entries(id, "q=3"); len(got) != 1 {
		t.Errorf("after the restore, the served entries have %q", got)
	}
	r.api(http.MethodPost, "/feeds/"+id+"/entries/restore?id=Day+3", "").want(http.StatusNotFound).says("no held or withdrawn entry")
	r.api(http.MethodGet, "/feeds/"+id+"/entries?state=lost", "").want(http.StatusBadRequest).says("must be hidden")
}

func TestAPurgedEntryStaysOut(t *testing.T) {
	r, publisher, clips, _ := viewRig(t)
	view := r.addView(`{"name":"Talks","folders":["Video"]}`)
	question := r.formOf(r.page("/admin/feeds/"+clips+"/entries"), "Purge…").send().says("Purge “Long talk”?", "cannot be undone", "Talks")
	r.wantEntries(clips, "q=long", "Long talk listed")
	r.follow(r.formOf(question, "Purge").send()).says("Purged.")
	r.api(http.MethodDelete, "/feeds/"+clips+"/entries?id="+url.QueryEscape("Quick one"), "").want(http.StatusNoContent)

	publisher.publish("/clips", channel("Clips", "Long talk|/watch/1", "Quick one|/shorts/2", "Old talk|/watch/3", "Oldest|/watch/4"))
	r.poll(clips)
	r.wantEntries(clips, "", "Old talk listed", "Oldest listed")
	r.wantEntries(clips, "state=hidden")
	r.wantEntries(view.ID, "q=long")

	r.api(http.MethodDelete, "/feeds/"+clips+"/entries?id=absent", "").want(http.StatusNotFound).says("no entry with that id")
	r.api(http.MethodDelete, "/feeds/"+clips+"/entries", "").want(http.StatusBadRequest).says("id is missing")
	r.api(http.MethodDelete, "/feeds/"+view.ID+"/entries?id=Old+talk", "").want(http.StatusBadRequest).says("belong to its sources")
}
