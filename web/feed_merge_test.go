package web

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"feedweir/web/service"
)

func TestDuplicatesArePointedOutAndMerged(t *testing.T) {
	withSelf := func(item string) string {
		return strings.Replace(rss("About "+item, item), "<title>", `<link xmlns="http://www.w3.org/2005/Atom" rel="self" href="https://self.example/"/><title>`, 1)
	}
	publisher := newSite(t, map[string]string{
		"/rss": rss("Notes", "a", "b"), "/copy": rss("Notes", "a", "b"), "/namesake": rss("Notes", "c"),
		"/x": withSelf("x"), "/y": withSelf("y"), "/one": rss("One", "1"), "/one/": rss("Uno", "2"),
	})
	r := newRig(t, rigOptions{}).polling()
	ids := map[string]string{}
	for _, path := range []string{"/rss", "/copy", "/namesake", "/x", "/y", "/one", "/one/"} {
		ids[path] = r.fetched(publisher.url + path)
	}
	private := r.fetched(publisher.url+"/rss", `"bearer":"mine"`)
	groups := func() (all []string) {
		for _, group := range decode[service.DuplicateList](r.api(http.MethodGet, "/duplicates", "")).Groups {
			var paths []string
			for _, feed := range group.Feeds {
				paths = append(paths, strings.TrimPrefix(feed.URL, publisher.url))
			}
			slices.Sort(paths)
			all = append(all, fmt.Sprint(group.Reason, paths))
		}
		return all
	}
	if got := groups(); !slices.Equal(got, []string{"address[/one /one/]", "entries[/copy /rss]", "self[/x /y]"}) {
		t.Fatalf("got %q", got)
	}

	r.page("/admin/merge?id="+ids["/copy"]).says("with another feed", "/namesake")
	ticked := r.follow(r.submit("/admin/feeds", "action", "merge", "id", ids["/copy"], "id", ids["/rss"]))
	r.follow(r.formOf(ticked, "Merge").send("into", ids["/rss"])).says("Merged 1 feed into this one", "/f/"+ids["/copy"])
	r.follow(r.send(http.MethodGet, "/admin/feeds/"+ids["/copy"], "", "Cookie", r.login)).says("was merged into this one")
	stays := `"id":"` + ids["/rss"]
	r.api(http.MethodGet, "/feeds/"+ids["/copy"], "").says(stays)
	r.api(http.MethodGet, "/feeds?q="+ids["/copy"], "").says(stays)
	r.api(http.MethodPost, "/feeds", `{"url":"`+publisher.url+`/copy"}`).want(http.StatusOK).says(stays)
	r.api(http.MethodPost, "/feeds/"+ids["/x"]+"/merge", `{"into":"`+ids["/y"]+`"}`).want(http.StatusOK).says(`"id":"` + ids["/y"])
	if got := groups(); len(got) != 1 {
		t.Errorf("after two merges there are %q", got)
	}

	r.api(http.MethodPost, "/feeds/"+private+"/merge", `{"into":"`+ids["/rss"]+`"}`).want(http.StatusConflict).says("private")
	r.api(http.MethodPost, "/feeds/"+private+"/merge", `{}`).want(http.StatusBadRequest).says("into is missing")
	three := r.formOf(r.page("/admin/merge?"+url.Values{"id": {ids["/one"], ids["/one/"], private}}.Encode()), "Merge")
	three.fields["id"] = []string{ids["/one"], ids["/one/"], private}
	three.send("into", ids["/one"]).want(http.StatusConflict).says("After 1 merge, the rest stopped", "private", "Merge 2 feeds")
}
