package web

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"feedweir/store/feeds"
	"feedweir/store/feeds/imports"
	"feedweir/store/polling/hosts"
	"feedweir/web/internal/httpio"
	"feedweir/web/service"
)

func TestNextPollWaitsForTheHostsPause(t *testing.T) {
	r := newRig(t, rigOptions{})
	held := r.add("https://a.example/feed")
	r.add("https://b.example/feed")
	r.must(r.store.Hosts.PauseHost(t.Context(), hosts.Pause{Host: "a.example", For: 2 * time.Hour, Reason: "it answered 429"}, time.Second))
	r.page("/admin/feeds/" + held).says("Next poll: in 2 h")
	r.page("/admin/feeds?host=a.example").says("Next poll in 2 h")
	if list := decode[service.FeedList](r.api(http.MethodGet, "/feeds?sort=next", "")); list.Feeds[1].ID != held {
		t.Error("the held feed is listed first")
	}
}

func TestNothingIsPushedWithoutAPublicURL(t *testing.T) {
	for public, want := range map[string]feeds.State{"": feeds.StatePolled, "https://feeds.example": feeds.StatePushed} {
		r := newRig(t, rigOptions{publicURL: public})
		id := r.add("https://a.example/feed")
		r.change(id, func(feed *feeds.Feed) { feed.Edition.Size, feed.Push.Proven = 1, true })
		r.api(http.MethodGet, "/feeds?state="+string(want), "").says(`"total":1`, `"state":"`+string(want))
	}
}

func TestFetchNowTellsTheRealOutcome(t *testing.T) {
	publisher := newSite(t, map[string]string{"/": rss("Notes", "a")})
	r := newRig(t, rigOptions{}).polling()
	id := r.add(publisher.url)
	r.awaitPoll(id)
	fetch := func() reply { return r.follow(r.formOf(r.page("/admin/feeds/"+id), "Fetch now").send()) }

	publisher.publish("/", rss("Notes", "b", "a"))
	publisher.mu.Lock() // it answers nothing meanwhile
	waiting := fetch()
	publisher.mu.Unlock()
	if !strings.Contains(waiting.says("Fetching Notes").Body.String(), `http-equiv="refresh"`) {
		t.Error("the page does not go on by itself")
	}
	r.awaitPoll(id)
	r.follow(r.send(http.MethodGet, "/admin/feeds/"+id+"?fetching", "", "Cookie", r.login)).says("The fetch found 1 new entry.")

	publisher.publish("/", "Closed")
	fetch()
	r.awaitPoll(id)
	failed := r.follow(r.send(http.MethodGet, "/admin/feeds/"+id+"?fetching", "", "Cookie", r.login)).says("The fetch failed.")
	if strings.Contains(failed.Body.String(), "banner good") {
		t.Error("a failure is told as good news")
	}
}

func TestExportWaitsForAnImportOrWarns(t *testing.T) {
	r := newRig(t, rigOptions{})
	r.stopImports()
	job, err := r.store.Imports.BeginImport(t.Context(), []imports.ImportItem{{Address: feeds.Address{URL: "https://a.example/"}}}, nil)
	r.must(err)
	if got := r.api(http.MethodGet, "/opml", "").says("An import is still running"); got.Header().Get(httpio.NoticeHeader) == "" {
		t.Error("the command is not told")
	}
	r.follow(r.send(http.MethodGet, "/admin/opml", "", "Cookie", r.login)).says("Importing 1 feed", "An export would lack some feeds")

	r.must(r.store.Imports.FinishImport(t.Context(), job.ID))
	if page := r.page("/admin/imports/" + job.ID).says("Export for your reader"); strings.Contains(page.Body.String(), `http-equiv="refresh"`) {
		t.Error("the finished page goes on loading")
	}
}

func TestListShowsWhatExists(t *testing.T) {
	r := newRig(t, rigOptions{})
	for i, title := range []string{"Zebra", "Part 10", "Émile", "Søren’s Straße", "Part 2", "apple"} {
		r.add(fmt.Sprint("https://example.com/", i), `"title":"`+title+`"`, `"folders":[["News","Local"],["News desk"]]`)
	}
	for query, want := range map[string]string{
		"": "apple,Émile,Part 2,Part 10,Søren’s Straße,Zebra", "q=emile": "Émile", "q=E%CC%81MILE": "Émile", "q=soren's+strasse": "Søren’s Straße",
	} {
		var titles []string
		for _, feed := range decode[service.FeedList](r.api(http.MethodGet, "/feeds?"+query, "")).Feeds {
			titles = append(titles, feed.Title)
		}
		if got := strings.Join(titles, ","); got != want {
			t.Errorf("?%s gave %q, want %q", query, got, want)
		}
	}
	r.page("/admin/feeds").says("All folders NewsNews / LocalNews desk")
	r.page("/admin/feeds?state=failing").says("failing 0")
	r.page("/admin/feeds?per_page=2&page=4").says("Page 3 of 3", "Zebra")
}

func TestFeedThatComesWithAnErrorStatusSaysSo(t *testing.T) {
	r := newRig(t, rigOptions{})
	id := r.add("https://example.com/feed")
	r.change(id, func(f *feeds.Feed) { f.Poll.ErrorStatus = http.StatusNotFound })
	r.page("/admin/feeds/" + id).says("with the error status 404")
}
