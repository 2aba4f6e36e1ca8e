package web

import (
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"testing"
	"time"

	"feedweir/store/duration"

	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
	"feedweir/store/polling/hosts"
	"feedweir/web/internal/httpio"
	"feedweir/web/service"
)

func TestListFindsFiltersSortsAndPages(t *testing.T) {
	r := newRig(t, rigOptions{})
	apple := r.add("https://a.example/rss", `"title":"apple"`, `"folders":[["Food","Fruit"]]`)
	bean := r.add("https://b.example/beans", `"title":"Bean"`, `"folders":[["Food"]]`, `"paused":true`)
	cedar := r.add("https://b.example/trees", `"title":"Cedar tree"`, `"folders":[["Foodless"]]`)
	r.change(cedar, func(f *feeds.Feed) { f.Edition.LastNew, f.Edition.TurnedOver = time.Now(), time.Now() })
	r.change(bean, func(f *feeds.Feed) {
		f.Audience.LastDay = feeds.SketchOf(1<<61, 2<<61, 3<<61)
		f.Edition.TurnedOver = time.Now().Add(-8 * duration.Day)
	})
	stray, _, err := r.store.Feeds.Enrol(t.Context(), catalog.Enrolment{Address: feeds.Address{URL: "https://typo.example/"}})
	r.must(err)
	r.change(stray.ID, func(f *feeds.Feed) { f.Poll.Failure = &feeds.Failure{Message: "no such host"} })

	for query, want := range map[string]string{
		"": "apple,Bean,Cedar tree", "q=TREE+ced": "Cedar tree", "q=beans": "Bean", "q=nothing": "",
		"q=" + feeds.LogID(apple): "apple", "q=" + here + "/f/" + bean: "Bean",
		"state=paused": "Bean", "state=missed": "Cedar tree", "state=stray": "typo.example",
		"folder=Food": "apple,Bean", "folder=Food+/+Fruit": "apple", "host=b.example": "Bean,Cedar tree",
		"sort=newest": "Cedar tree,apple,Bean", "sort=readers": "Bean,apple,Cedar tree", "sort=next": "apple,Cedar tree,Bean",
		"per_page=2": "apple,Bean", "per_page=2&page=2": "Cedar tree", "page=9": "",
	} {
		var titles []string
		for _, feed := range decode[service.FeedList](r.api(http.MethodGet, "/feeds?"+query, "")).Feeds {
			titles = append(titles, feed.Title)
		}
		if got := strings.Join(titles, ","); got != want {
			t.Errorf("?%s gave %q, want %q", query, got, want)
		}
	}
	r.page("/admin/").says("3 feeds", "never worked 1", "Cedar tree Every entry was new")
	r.page("/admin/feeds/" + cedar).says("some may have been missed")
	r.page("/admin/feeds?state=stray").says("No such host.")
	if page := r.page("/admin/feeds?q=example&per_page=1&page=2").says("Page 2 of 3"); !strings.Contains(page.Body.String(), `"?page=3&amp;per_page=1&amp;q=example"`) {
		t.Error("the next page's link loses the query")
	}
}

func TestBadRequestsNameTheirCause(t *testing.T) {
	r := newRig(t, rigOptions{maxFeeds: 2})
	feed := "/feeds/" + r.add("https://a.example/feed")
	r.add("https://a.example/feed", `"bearer":"taken"`)
	for _, c := range []struct {
		call, body string
		status     int
		cause      string
	}{
		{"POST /feeds", ``, 400, "the body is empty"},
		{"POST /feeds", `{}`, 400, "the url is missing"},
		{"POST /feeds", `[]`, 400, "the body cannot be a JSON array"},
		{"POST /feeds", `{"url":"a.example"} {}`, 400, "more than one"},
		{"POST /feeds", `{"url":"file:///etc/hosts"}`, 400, "neither http nor https"},
		{"POST /feeds", `{"url":"https://b.example/"}`, 403, "--max-feeds"},
		{"POST /feeds", strings.Repeat(" ", httpio.MaxBody+1), 413, "larger than 1 MiB"},
		{"PATCH " + feed, `{"stratgy":"fixed"}`, 400, "unknown field"},
		{"PATCH " + feed, `{"strategy":"psychic"}`, 400, "use one of auto"},
		{"PATCH " + feed, `{"urgent":"yes"}`, 400, "urgent cannot be a JSON string"},
		{"PATCH " + feed, `{"min_interval":"15"}`, 400, "write it like 90s"},
		{"PATCH " + feed, `{"min_interval":"2d","max_interval":"1h"}`, 400, "longer than the maximum"},
		{"PATCH " + feed, `{"folders":[[" "]]}`, 400, "needs a name"},
		{"PATCH " + feed, `{"cookie":"a\r\nX-Evil: b"}`, 400, "line break"},
		{"PATCH " + feed, `{"headers":[{"name":"X-New","value":"***"}]}`, 400, "typed in"},
		{"PATCH " + feed, `{"bearer":"taken"}`, 409, "another feed"},
		{"PUT " + feed, ``, 405, "GET, HEAD, PATCH, DELETE"},
		{"DELETE /feeds/unknown", ``, 404, "does not exist"},
		{"GET /feeds?page=0", ``, 400, "page must be"},
		{"GET /feeds?state=happy", ``, 400, "state must be one of"},
		{"GET /overview?range=year", ``, 400, "day, week or month"},
		{"POST /bulk", `{"action":"burn"}`, 400, "action must be"},
		{"POST /keys", `{"name":" "}`, 400, "needs a name"},
		{"PATCH /hosts/a.example", `{"gap":"2h"}`, 400, "at most an hour"},
		{"PATCH /hosts/a%20b", `{"gap":"2s"}`, 400, "not the name of a host"},
	} {
		method, path, _ := strings.Cut(c.call, " ")
		got := r.api(method, path, c.body)
		if got.Code != c.status || got.Header().Get("Content-Type") != "application/problem+json" || !strings.Contains(got.text(), c.cause) {
			t.Errorf("%s %.50s gave %d: %s", c.call, c.body, got.Code, got.text())
		}
	}
	if got := r.feed(strings.TrimPrefix(feed, "/feeds/")).Settings; got.Strategy != "" || got.MinInterval != 0 || got.Request.Private() {
		t.Errorf("refused changes left %+v", got)
	}
}

func TestSettingsReachThePublisherAndSurviveTheirMasks(t *testing.T) {
	publisher := newSite(t, map[string]string{"/feed": rss("Members", "one")})
	r := newRig(t, rigOptions{}).polling()
	id := r.add(publisher.url+"/feed", `"username":"ann"`, `"password":"sesame"`, `"cookie":"id=1"`, `"user_agent":"Friendly"`, `"http1":true`,
		`"headers":[{"name":"X-Key","value":"1"},{"name":"X-Key","value":"2"}]`, `"folders":[[],["A / B"]]`, `"min_interval":"1h30m"`, `"urgent":true`)
	r.awaitPoll(id)
	sent := publisher.requests("/feed")[0]
	if got := fmt.Sprint(sent["Authorization"], sent["Cookie"], sent["User-Agent"], sent["X-Key"]); got != "[Basic YW5uOnNlc2FtZQ==] [id=1] [Friendly] [1 2]" {
		t.Errorf("the publisher got %s", got)
	}
	r.api(http.MethodPatch, "/feeds/"+id, `{"paused":true,"proxy":"socks5://bob:pw@127.0.0.1:1080"}`).says(`"socks5://***@127.0.0.1:1080"`)
	want := r.feed(id).Settings

	r.formOf(r.page("/admin/feeds/"+id), "Save").send("shown", "").want(http.StatusSeeOther)
	r.api(http.MethodPatch, "/feeds/"+id, `{}`).want(http.StatusOK)
	if got := r.feed(id).Settings; !reflect.DeepEqual(got, want) {
		t.Errorf("saving what was shown made\n%+v of\n%+v", got, want)
	}

	r.api(http.MethodPatch, "/feeds/"+id, `{"proxy":"socks5://***@else.example:1080"}`).want(http.StatusBadRequest)
	r.submit("/admin/feeds/"+id, "min_interval", "soon", "folders", "Typed").want(http.StatusBadRequest).says("not a length of time", "Typed")
	r.api(http.MethodPatch, "/feeds/"+id, `{"cookie":"","headers":[]}`).want(http.StatusOK)
	if got := r.feed(id).Settings.Request; got.Cookie != "" || got.Headers != nil || got.Password != "sesame" {
		t.Errorf("clearing two fields left %+v", got)
	}
}

func TestActionsOnOneFeedAndMany(t *testing.T) {
	r := newRig(t, rigOptions{})
	a, b := r.add("https://a.example/feed"), r.add("https://b.example/feed")
	r.submit("/admin/feeds", "action", "pause", "id", a, "id", b).want(http.StatusSeeOther)
	r.api(http.MethodPost, "/bulk", fmt.Sprintf(`{"action":"resume","ids":[%q,"lost"]}`, a)).says(`{"done":1,"missing":["lost"]}`)
	if r.feed(a).Settings.Paused || !r.feed(b).Settings.Paused {
		t.Error("the wrong feeds are paused")
	}
	r.submit("/admin/feeds", "action", "remove", "id", a).want(http.StatusOK).says("Remove “a.example”?")
	r.api(http.MethodGet, "/feeds/"+a, "").want(http.StatusOK)
	r.submit("/admin/feeds", "action", "remove", "id", a, "confirmed", "yes").want(http.StatusSeeOther)
	r.api(http.MethodGet, "/feeds/"+a, "").want(http.StatusNotFound)
}

func TestHostsShowPausesAndTakeAGap(t *testing.T) {
	r := newRig(t, rigOptions{})
	id := r.add("https://slow.example/feed")
	r.must(r.store.Hosts.PauseHost(t.Context(), hosts.Pause{Host: "slow.example", For: time.Hour, Reason: "it answered 429", Slow: true}, time.Second))
	r.page("/admin/hosts").says("It answered 429. Requests resume in 60 min.", "Slowed to a gap of 4 s.")
	r.page("/admin/feeds/" + id).says("slow.example asked us to wait.")
	r.submit("/admin/hosts", "name", "slow.example", "gap", "1m").want(http.StatusSeeOther)
	r.api(http.MethodGet, "/hosts?q=slow", "").says(`"gap":"1m"`, `"effective_gap":"1m"`)
	r.api(http.MethodPatch, "/hosts/SLOW.example", `{"gap":""}`).says(`"name":"slow.example"`, `"gap":""`, `"effective_gap":"1s"`)
}
