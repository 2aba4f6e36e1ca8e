package web

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"feedweir/store/duration"

	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
	"feedweir/store/feeds/imports"
	"feedweir/web/internal/opml"
	"feedweir/web/service"
)

func (r *rig) export(query string) string {
	r.t.Helper()
	return r.api(http.MethodGet, "/opml"+query, "").want(http.StatusOK).text()
}

// No poller runs here, as the addresses are those of real sites.
func TestRealListsSurviveExportAndImport(t *testing.T) {
	files, _ := filepath.Glob("../../shared/opml/*.opml")
	if len(files) == 0 {
		t.Skip("the sample data is absent")
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			list, err := os.ReadFile(file)
			first, second := newRig(t, rigOptions{}), newRig(t, rigOptions{})
			first.must(err)
			job := first.importList(string(list))
			for _, skip := range job.Skips {
				if !strings.Contains(skip.Cause, "repeats") && !strings.Contains(skip.Cause, "holds no feeds") {
					t.Errorf("skipped %+v", skip)
				}
			}
			original := first.export("?original")
			expectAllPlaces(t, placesIn(t, string(list)), placesIn(t, original))

			if second.importList(original); second.export("?original") != original {
				t.Error("another feedweir exports the export differently")
			}
			if again := first.importList(first.export("")); again.Known != job.Added || again.Added+again.Skipped > 0 || first.export("?original") != original {
				t.Errorf("importing our own export changed something: %+v", again)
			}
		})
	}
}

// expectAllPlaces lets a feed that is listed twice have either title, and one with no folder gain some.
func expectAllPlaces(t *testing.T, given, exported []place) {
	t.Helper()
	titles, filed := map[string][]string{}, map[string][]place{}
	for i, p := range given {
		address, err := feeds.ParseAddress(p.URL)
		if err != nil {
			t.Fatalf("%s: %v", p.URL, err)
		}
		given[i].URL, titles[address.URL] = address.URL, append(titles[address.URL], cmp.Or(p.Title, feeds.HostOf(p.URL)))
	}
	for _, p := range exported {
		filed[p.URL] = append(filed[p.URL], p)
	}
	for _, want := range given {
		if !slices.ContainsFunc(filed[want.URL], func(got place) bool {
			return (want.Folder == "" || got.Folder == want.Folder) && slices.Contains(titles[want.URL], got.Title)
		}) {
			t.Errorf("%q became %q", want, filed[want.URL])
		}
	}
	if len(filed) != len(titles) {
		t.Errorf("%d feeds became %d", len(titles), len(filed))
	}
}

func TestImportMergesAndNamesEachSkippedLine(t *testing.T) {
	r := newRig(t, rigOptions{maxFeeds: 3})
	r.add("https://b.example/feed", `"title":"Mine"`, `"folders":[["Old"]]`)
	job := r.importList(`<opml><body>
		<outline text="A" xmlUrl="https://a.example/feed"/>
		<outline text="News"><outline text="Local">
			<outline text="A again" xmlUrl="HTTPS://A.example:443/feed#top"/>
			<outline text="B" xmlUrl="https://b.example/feed"/>
			<outline text="B" xmlUrl="feed://b.example/feed"/>
		</outline></outline>
		<outline text="Mail" xmlUrl="mailto:list"/>
		<outline text="No address" htmlUrl="https://c.example/"/>
		<outline text="C" xmlUrl="https://c.example/feed"/>
		<outline text="D" xmlUrl="https://d.example/feed"/>
		</body></opml>`)
	wantSkips := []service.ImportSkip{
		{Line: 6, Name: "B", Cause: "it repeats the feed of line 5"},
		{Line: 8, Name: "Mail", Cause: "not a usable feed URL: it is an address for mail or messages, not one on the web"},
		{Line: 9, Name: "No address", Cause: "it has no xmlUrl and holds no feeds"},
		{Line: 11, Name: "d.example", Cause: catalog.ErrFull.Error()},
	}
	if job.Added != 2 || job.Known != 1 || job.Skipped != 4 || !slices.Equal(job.Skips, wantSkips) {
		t.Errorf("got %+v", job)
	}
	r.page("/admin/imports/"+job.ID).says("It repeats the feed of line 5.", "Imported 3 feeds")
	want := []place{
		{"/News/Local", "A", "https://a.example/feed"}, {"/News/Local", "Mine", "https://b.example/feed"}, {"/Old", "Mine", "https://b.example/feed"},
		{"", "A", "https://a.example/feed"}, {"", "C", "https://c.example/feed"},
	}
	if got := placesIn(t, r.export("?original")); !slices.Equal(got, slices.Concat(want[3:], want[:3])) {
		t.Errorf("the export holds %q", got)
	}
}

func TestImportSeesThroughOurOwnAddresses(t *testing.T) {
	const public, feed = "https://example.org/weir", "https://a.example/feed?tag=go&page=1"
	r := newRig(t, rigOptions{publicURL: public})
	id := r.add(feed)
	for _, address := range []string{
		public + "/f/" + id, public + "/f/" + id + "/original", "http://another-name:8080/f/" + id,
		public + "/feed/" + feed, "http://example.org/weir/k/abc/feed/" + feed, here + "/weir/feed/a.example/feed?tag=go&page=1",
		public + "/feed?url=" + url.QueryEscape(feed), "https://x:key@example.org/weir/feed/" + url.QueryEscape(feed),
		public + "/feed/" + public + "/feed/https:/a.example/feed?tag=go&page=1",
	} {
		if job := r.importList(address); job.Known != 1 {
			t.Errorf("importing %s gave %+v", address, job)
		}
		if got := decode[service.Feed](r.api(http.MethodPost, "/feeds", fmt.Sprintf(`{"url":%q}`, address)).want(http.StatusOK)); got.ID != id {
			t.Errorf("adding %s gave %s", address, got.URL)
		}
	}
	unknown := "/f/" + strings.Repeat("a", len(id))
	job := r.importList(strings.Join([]string{public + unknown, public + "/feed/", "https://example.org/feed/", "https://other.example" + unknown}, "\n"))
	if job.Added != 2 || len(job.Skips) != 2 || job.Skips[0].Line != 1 || job.Skips[1].Line != 2 {
		t.Errorf("got %+v, want the blog on our host and the other feedweir's feed to be added", job)
	}
}

func TestExportHoldsCredentialsOnlyIfAskedAndSaysSo(t *testing.T) {
	r := newRig(t, rigOptions{})
	basic := r.add("https://a.example/feed", `"username":"ann"`, `"password":"p@ss/word"`)
	bearer := r.add("https://b.example/feed", `"bearer":"token"`)
	r.add("https://c.example/feed?key=abc")
	stray, _, err := r.store.Feeds.Enrol(t.Context(), catalog.Enrolment{Address: feeds.Address{URL: "https://typo.example/"}})
	r.must(err)
	r.change(stray.ID, func(feed *feeds.Feed) { feed.Poll.Failure = &feeds.Failure{} })

	for query, want := range map[string][]string{
		"?original":             {here + "/f/" + basic, here + "/f/" + bearer, "https://c.example/feed?key=abc"},
		"?original&credentials": {"https://ann:p%40ss%2Fword@a.example/feed", here + "/f/" + bearer, "https://c.example/feed?key=abc"},
	} {
		export := r.api(http.MethodGet, "/opml"+query, "").says("Credentials are left out", "may hold a token")
		places := placesIn(t, export.text())
		if !slices.EqualFunc(places, want, func(p place, address string) bool { return p.URL == address }) {
			t.Errorf("%s gave %q", query, places)
		}
		if strings.Contains(export.text(), "Keep this file secret") != strings.Contains(query, "credentials") {
			t.Errorf("%s gave %s", query, export.text())
		}
		if job := r.importList(export.text()); job.Known != 3 {
			t.Errorf("importing %s gave %+v", query, job)
		}
	}
}

func TestUnusableListIsRefusedWithItsCause(t *testing.T) {
	r := newRig(t, rigOptions{})
	r.api(http.MethodPost, "/opml", "").want(http.StatusBadRequest).says("empty")
	r.api(http.MethodPost, "/opml", "\nshopping list\nmilk").want(http.StatusBadRequest).says("line 2")
	r.api(http.MethodPost, "/opml", strings.Repeat(" ", opml.MaxSize+1)).want(http.StatusRequestEntityTooLarge).says("16 MiB")
	form := "--x\r\nContent-Disposition: form-data; name=file\r\n\r\n\r\n--x\r\nContent-Disposition: form-data; name=list\r\n\r\n" + rss("A") + "\r\n--x--\r\n"
	r.send(http.MethodPost, "/admin/imports", form, "Cookie", r.login, "Content-Type", "multipart/form-data; boundary=x").
		want(http.StatusBadRequest).says("The file is a feed, not a list of feeds")
	r.api(http.MethodGet, "/imports", "").says(`{"imports":[]}`)
}

func TestNodesShareAnImportWithoutRepeatingALine(t *testing.T) {
	r := newRig(t, rigOptions{})
	items := make([]imports.ImportItem, 500)
	for i := range items {
		items[i].Address.URL = fmt.Sprintf("https://site%d.example/", i)
	}
	job, err := r.store.Imports.BeginImport(t.Context(), items, nil)
	r.must(err)
	var nodes sync.WaitGroup
	for range 3 {
		nodes.Go(func() {
			if err := r.store.Imports.FinishImport(t.Context(), job.ID); err != nil {
				t.Error(err)
			}
		})
	}
	nodes.Wait()
	if job, err = r.store.Imports.Get(t.Context(), job.ID); err != nil || job.Added != len(items) || job.Known != 0 {
		t.Errorf("got %+v, %v", job, err)
	}
	r.ahead.Store(int64(8 * duration.Day))
	_, err = r.store.Maintain(t.Context(), duration.Day)
	r.must(err)
	r.api(http.MethodGet, "/imports/"+job.ID, "").want(http.StatusNotFound)
}

func TestExportedViewIsNotImportedAsAFeed(t *testing.T) {
	r := newRig(t, rigOptions{})
	r.api(http.MethodPost, "/views", `{"name":"All","feeds":["`+r.add("https://a.example/")+`"]}`).want(http.StatusCreated)
	if job := r.importList(r.api(http.MethodGet, "/opml", "").text()); job.Added != 0 || len(job.Skips) != 1 || !strings.Contains(job.Skips[0].Cause, "a view") {
		t.Errorf("got %+v", job)
	}
}
