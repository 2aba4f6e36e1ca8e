package web

import (
	"net/http"
	"strings"
	"testing"

	"feedweir/web/service"
)

func TestUndoingMergesLeavesAKeysFeedToKeysAgain(t *testing.T) {
	publisher := newSite(t, map[string]string{"/keys": rss("Ada's", "a"), "/one": rss("One", "a"), "/two": rss("Two", "a")})
	r := newRig(t, rigOptions{}).polling()
	r.putFollow(r.newKey(`"scopes":["follow"]`), "mine", publisher.url+"/keys")
	keys := decode[service.FeedList](r.api(http.MethodGet, "/feeds", "")).Feeds[0].ID
	r.awaitPoll(keys)
	one := r.fetched(publisher.url + "/one")
	two := r.fetched(publisher.url + "/two")
	r.page("/admin/feeds/" + keys).says("Only keys have asked for it")
	r.page("/admin/merge?id=" + one + "&id=" + keys).says("Only keys have asked for " + publisher.url + "/keys")
	merge := func(from, into string) {
		r.api(http.MethodPost, "/feeds/"+from+"/merge", `{"into":"`+into+`"}`).want(http.StatusOK)
	}
	unmerge := func(id string, wantInAll bool) {
		t.Helper()
		r.api(http.MethodPost, "/feeds/"+id+"/unmerge", "").want(http.StatusOK)
		if got := r.feed(keys).InAllFeeds(); got != wantInAll {
			t.Errorf("the key's feed is among all feeds: %v", got)
		}
	}

	merge(one, keys)
	merge(two, keys)
	unmerge(one, true)
	unmerge(two, false)

	merge(one, keys)
	merge(keys, two)
	unmerge(keys, false)
	unmerge(one, false)

	merge(one, keys)
	r.api(http.MethodPost, "/feeds", `{"url":"`+publisher.url+`/keys"}`).want(http.StatusOK)
	unmerge(one, true)
}

func TestCredentialsCanBeTakenBackFromAFeedThatKeysHad(t *testing.T) {
	publisher := newSite(t, map[string]string{"/feed": rss("Notes", "a")})
	r := newRig(t, rigOptions{}).polling()
	id := r.fetched(publisher.url+"/feed", `"title":"Mine"`, `"folders":[["Own"]]`, `"retention":"forever"`, `"selector":"main"`)
	key := r.newKey(`"scopes":["follow"]`)
	r.putFollow(key, "mine", publisher.url+"/feed")
	if export := r.api(http.MethodGet, "/opml?key="+key.ID, "").says(`title="Notes"`); strings.Contains(export.Body.String(), "Mine") {
		t.Errorf("the key is told the operator's title: %s", export.Body.String())
	}

	r.api(http.MethodPatch, "/feeds/"+id, `{"bearer":"abc"}`).want(http.StatusOK)
	public := decode[service.KeyFeedList](r.api(http.MethodGet, "/keys/"+key.ID+"/feeds", "")).Feeds[0].ID
	r.api(http.MethodGet, "/feeds/"+public, "").says(`"retention":"forever"`, `"selector":"main"`, `"title":"","folders":[]`, `"private":false`)

	r.api(http.MethodPatch, "/feeds/"+id, `{"bearer":"","private":false}`).want(http.StatusOK)
	r.api(http.MethodGet, "/duplicates", "").says(id, public)
	r.api(http.MethodPost, "/feeds/"+public+"/merge", `{"into":"`+id+`"}`).want(http.StatusOK)
	r.api(http.MethodGet, "/feeds/"+id, "").says(`"follows":["mine"]`)
}
