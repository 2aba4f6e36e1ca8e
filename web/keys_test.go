package web

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"feedweir/web/service"
)

func (r *rig) newKey(settings string) service.NewKey {
	r.t.Helper()
	return decode[service.NewKey](r.api(http.MethodPost, "/keys", `{"name":"a key",`+settings+`}`).want(http.StatusCreated))
}

func (r *rig) withKey(key service.NewKey, method, path, body string) reply {
	return r.send(method, "/api/v1"+path, body, "Authorization", "Bearer "+key.Secret)
}

func (r *rig) putFollow(key service.NewKey, name, address string) reply {
	return r.withKey(key, http.MethodPut, "/follows/"+url.PathEscape(name), `{"url":"`+address+`"}`)
}

func TestKeySettingsAreCheckedAndChanged(t *testing.T) {
	r := newRig(t, rigOptions{})
	for settings, cause := range map[string]string{
		`"scopes":["events"]`:                "needs feeds to hear of",
		`"all_feeds":true`:                   "needs the events scope",
		`"max_feeds":-1`:                     "cannot be negative",
		`"scopes":["admin"]`:                 "read, events, follow, metrics",
		`"scopes":["events"],"folders":[""]`: "a folder needs a name",
	} {
		r.api(http.MethodPost, "/keys", `{"name":"a",`+settings+`}`).want(http.StatusBadRequest).says(cause)
	}
	key := r.newKey(`"scopes":["events"],"folders":["News  /  Local",["AC/DC"]]`)
	r.api(http.MethodPatch, "/keys/"+key.ID, `{"scopes":[]}`).want(http.StatusBadRequest)
	r.api(http.MethodPatch, "/keys/"+key.ID, `{"name":"b"}`).says(`"name":"b"`, `"scopes":["events"]`, `"folders":["News / Local","AC/DC"]`)

	firstTab := r.formOf(r.page("/admin/keys/"+key.ID), "Save")
	r.follow(r.formOf(r.page("/admin/keys/"+key.ID), "Save").send("max_feeds", "5"))
	firstTab.send("max_feeds", "many").marks("max_feeds", "whole number")
	r.follow(firstTab.send("name", "c"))
	r.api(http.MethodGet, "/keys/"+key.ID, "").says(`"name":"c"`, `"max_feeds":5`)
}

func TestFollowsGoByTheKeysOwnNames(t *testing.T) {
	r := newRig(t, rigOptions{})
	key := r.newKey(`"scopes":["follow"],"max_feeds":2`)
	names := []string{"a b", "user/7?x=%2F", "é"}
	first := decode[service.Follow](r.putFollow(key, names[1], "https://ann:pw@a.example/feed").want(http.StatusCreated))
	if first.Name != names[1] || first.URL != "https://a.example/feed" || first.State != "pending" || first.ProxyURL != here+"/f/"+first.FeedID {
		t.Errorf("got %+v", first)
	}
	r.putFollow(key, names[1], "https://ann:pw@a.example/feed").want(http.StatusOK).says(first.FeedID)
	r.putFollow(key, names[0], "https://b.example/feed").want(http.StatusCreated)
	r.putFollow(key, names[2], "https://c.example/feed").want(http.StatusForbidden).says("max_feeds")
	r.putFollow(key, names[2], "https://b.example/feed").want(http.StatusCreated)
	r.putFollow(key, "line\nbreak", "https://b.example/feed").want(http.StatusBadRequest)
	r.putFollow(key, "d", "").want(http.StatusBadRequest)
	r.withKey(key, http.MethodGet, "/follows?after=%00", "").want(http.StatusBadRequest)
	r.api(http.MethodGet, "/follows", "").want(http.StatusUnauthorized)

	var listed []string
	for page := (service.FollowList{More: true}); page.More; {
		page = decode[service.FollowList](r.withKey(key, http.MethodGet, "/follows?limit=2&after="+url.QueryEscape(page.Next), ""))
		for _, follow := range page.Follows {
			listed = append(listed, follow.Name)
		}
	}
	if !slices.Equal(listed, names) {
		t.Errorf("listed %q, want %q", listed, names)
	}
	r.page("/admin/keys/"+key.ID).says("It reads or follows 2 feeds, of 2 at most", "follows it as “a b”, “é”")
	r.withKey(key, http.MethodDelete, "/follows/"+url.PathEscape(names[1]), "").want(http.StatusNoContent)
	r.withKey(key, http.MethodGet, "/follows/"+url.PathEscape(names[1]), "").want(http.StatusNotFound)
}

func TestAKeysExportHasOnlyWhatItMayKnow(t *testing.T) {
	r := newRig(t, rigOptions{})
	given := r.add("https://given.example/feed?auth=T0KEN", `"folders":[["Family"],["Mine"]]`)
	r.add("https://paid.example/feed", `"folders":[["Family"]]`, `"private":true`)
	followed := r.add("https://followed.example/feed", `"folders":[["Mine"]]`)
	key := r.newKey(`"scopes":["follow","events"],"folders":["Family"]`)
	follow := decode[service.Follow](r.putFollow(key, "a", "https://followed.example/feed"))

	for query, want := range map[string]string{"": follow.ProxyURL, "&original": follow.URL} {
		export := r.api(http.MethodGet, "/opml?key="+key.ID+query, "").text()
		places := placesIn(t, export)
		if len(places) != 2 || places[0] != (place{"", "followed.example", want}) || places[1].Folder != "/Family" {
			t.Errorf("with %q it holds %q", query, places)
		}
		if slices.ContainsFunc([]string{given, followed, "T0KEN"}, func(secret string) bool { return strings.Contains(export, secret) }) {
			t.Errorf("with %q it holds an operator's address or a token: %s", query, export)
		}
	}
	r.api(http.MethodGet, "/opml?key=", "").want(http.StatusBadRequest)
	r.api(http.MethodGet, "/opml?key="+key.Secret, "").want(http.StatusNotFound)
}

func TestAMetricsKeyWorksWhileTheStoreIsAway(t *testing.T) {
	r := newRig(t, rigOptions{})
	scraper := r.newKey(`"scopes":["metrics"]`)
	revoked := r.newKey(`"scopes":["metrics"]`)
	scrape := func(key service.NewKey) reply {
		return r.send(http.MethodGet, "/metrics", "", "Authorization", "Bearer "+key.Secret)
	}
	scrape(scraper).says("feedweir_store_up 1")
	scrape(revoked).want(http.StatusOK)
	r.api(http.MethodDelete, "/keys/"+revoked.ID, "")
	scrape(revoked).want(http.StatusUnauthorized)
	r.stopImports() // Badger must not be closed under a reader
	r.must(r.store.Close())
	scrape(scraper).says("feedweir_store_up 0")
	if got := scrape(revoked); got.Code == http.StatusOK {
		t.Error("a revoked key got the metrics")
	}
}
