package proxy

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"feedweir/store/document"
	"feedweir/store/feeds"
	"feedweir/store/views"
)

// numbersIn lists the numbers of a reply's entries.
func (r *rig) numbersIn(reply *httptest.ResponseRecorder) string {
	r.failer.Helper()
	var numbers []string
	for _, i := range r.itemsIn(reply) {
		numbers = append(numbers, fmt.Sprint(i.number))
	}
	return strings.Join(numbers, " ")
}

var odd = "q=" + url.QueryEscape(`title:/[13579]\./`)

func TestParametersCombine(t *testing.T) {
	for _, format := range []document.Format{document.RSS, document.RDF, document.Atom, document.JSON} {
		r := newRig(t, Config{Access: AccessOpen})
		id := r.enrol(feedAddress, write(format, true, []item{{number: 3}, {number: 2}, {number: 1}}))
		r.poll(id, write(format, true, []item{{number: 5}, {number: 4}, {number: 3}}))
		for parameters, numbers := range map[string]string{
			"":                                  "5 4 3",
			"q=&_=123&page=9&all=0":             "5 4 3",
			odd:                                 "5 3",
			"q=nothing":                         "",
			"all":                               "5 4 3 2 1",
			"all&" + odd:                        "5 3 1",
			"since=2025-01-01T02:00:00Z":        "5 4 3 2",
			"since=2025-01-01T06:00:00+02:00":   "5 4",
			"since=1735696800&all&" + odd:       "5 3",
			"since=2025-01-01":                  "5 4 3 2 1",
			"since=2d":                          "",
			"since=100w&q=-title:4.0+-title:2*": "5 3 1",
		} {
			for _, start := range []string{"/f/" + id + "?", "/feed?url=" + url.QueryEscape(feedAddress) + "&"} {
				reply := r.get(start + parameters)
				want(t, fmt.Sprint(format, start, parameters), r.numbersIn(reply), numbers)
				want(t, "its type", reply.Header().Get("Content-Type"), format.ContentType())
				reply = r.get(start + parameters + "&format=json")
				want(t, fmt.Sprint(format, start, parameters, " as JSON"), r.numbersIn(reply), numbers)
				want(t, "its type", reply.Header().Get("Content-Type"), document.JSON.ContentType())
			}
		}
	}
}

func TestParametersInAFeedsOwnURLAreLeftToIt(t *testing.T) {
	r := newRig(t, Config{Access: AccessOpen})
	const search = "https://example.com/search?tag=go&q=nothing&format=rss"
	r.enrol(search, atom(2, 1))
	want(t, "in the path", r.get("/feed/"+search).Body.String(), atom(2, 1))
	want(t, "unescaped", r.get("/feed?url="+search).Body.String(), atom(2, 1))
	want(t, "ours before it", r.numbersIn(r.get("/feed?"+odd+"&url="+search)), "1")
}

func TestABadParameterIsNamed(t *testing.T) {
	r := newRig(t, Config{})
	path := "/f/" + r.enrol(feedAddress, atom(2, 1))
	for parameters, cause := range map[string]string{
		"q=a+(b":                         "character 3: this ( is never closed",
		"q=100%":                         "percent",
		"q=a&q=b":                        "twice",
		"q=" + strings.Repeat("a", 2001): "2000 characters",
		"format=yaml":                    "only be json",
		"since=yesterday":                "since takes",
		"since=20260301":                 "since takes",
		"all&page=x":                     "not a page",
	} {
		reply := r.get(path + "?" + parameters)
		want(t, parameters, reply.Code, http.StatusBadRequest)
		wantText(t, parameters, reply.Body.String(), cause)
	}
}

func TestAReaderOfAFilterHearsOnlyOfWhatMatchesAndMissesNone(t *testing.T) {
	r := newRig(t, Config{PublicURL: "https://weir.example"})
	id := r.enrol(feedAddress, atom(1, 1))
	target := "/f/" + id + "?" + odd
	first := r.get(target)
	etag := first.Header().Get("ETag")
	// A subscription at the hub would bring the whole feed.
	want(t, "a hub is named", strings.Contains(first.Body.String()+first.Header().Get("Link"), "hub"), false)
	wantText(t, "the body", first.Body.String(), `rel="self" href="https://weir.example`+target+`"`)

	r.poll(id, atom(2, 1))
	want(t, "after an entry that is filtered out", r.get(target, "If-None-Match", etag).Code, http.StatusNotModified)
	r.poll(id, atom(4, 3))
	r.poll(id, atom(6, 5))
	want(t, "the catch-up", r.numbersIn(r.get(target, "If-None-Match", etag)), "5 3")
	want(t, "as JSON", r.numbersIn(r.get(target+"&format=json", "If-None-Match", etag, "A-IM", "feed")), "5 3")
	want(t, "the feed itself", r.numbersIn(r.get("/f/"+id, "If-None-Match", etag)), "6 5 4 3 2")
}

var nextLink = regexp.MustCompile(`<http://localhost:8080([^>]*)>; rel="next"`)

func TestHistoryIsPagedPastTheSizeLimit(t *testing.T) {
	r := newRig(t, Config{})
	heavy := func(from, to int) string {
		return strings.ReplaceAll(atom(from, to), "</entry>", "<summary>"+strings.Repeat("x", 400<<10)+"</summary></entry>")
	}
	id := r.enrol(feedAddress, heavy(12, 1))
	r.poll(id, heavy(24, 13))
	seen := map[int]int{}
	pages := 0
	for target := "/f/" + id + "?all"; target != ""; pages++ {
		reply := r.get(target)
		want(t, "a page is under 4 MiB", reply.Body.Len() < 4<<20, true)
		for _, i := range r.itemsIn(reply) {
			seen[i.number]++
		}
		target = ""
		if next := nextLink.FindStringSubmatch(reply.Header().Get("Link")); next != nil {
			target = next[1]
			wantText(t, "the page", reply.Body.String()[:500], strings.ReplaceAll(target, "&", "&amp;"))
		}
	}
	want(t, "pages", pages, 3)
	for n := 1; n <= 24; n++ {
		want(t, fmt.Sprint("copies of ", n), seen[n], 1)
	}
}

func TestFiltersCannotTakeTheCPUOrTheCache(t *testing.T) {
	r := newRig(t, Config{CacheSize: 64 << 10})
	abused := "/f/" + r.enrol(feedAddress, atom(9, 1))
	other := "/f/" + r.enrol("https://example.org/", atom(2, 1))
	r.get(other)
	// Every look at the clock finds it later, so each filter seems to take a while.
	r.now = func() time.Time { return time.Unix(0, r.clock.Add(int64(100*time.Millisecond))) }
	served := 0
	for served < 1000 && r.get(fmt.Sprint(abused, "?q=-x", served)).Code == http.StatusOK {
		served++
	}
	want(t, fmt.Sprint("it is stopped, after ", served), 100 < served && served < 1000, true)
	want(t, "the feed itself", r.get(abused).Code, http.StatusOK)
	want(t, "another feed's filter", r.get(other+"?"+odd).Code, http.StatusOK)
	r.clock.Add(int64(time.Minute))
	want(t, "a minute later", r.get(abused+"?"+odd).Code, http.StatusOK)

	r.must(r.store.Close())
	want(t, "the other feed is still in memory", r.get(other).Code, http.StatusOK)
	r.open(r.config)
}

func TestAViewIsServedLikeAFeed(t *testing.T) {
	r := newRig(t, Config{PublicURL: "https://weir.example"})
	id := r.enrol("https://reader:secret@example.com/feed", atom(3, 1))
	view, err := r.store.Views.Create(t.Context(), views.View{Feeds: []string{id}, Query: "-title:2.0"})
	r.must(err)
	r.change(id, func(feed *feeds.Feed) { feed.Poll.Idle = true })

	reply := r.get("/f/" + view.ID)
	want(t, "entries", r.numbersIn(reply), "3 1")
	want(t, "Cache-Control", reply.Header().Get("Cache-Control"), "private, max-age=60")
	wantText(t, "Link", reply.Header().Get("Link"), `<https://weir.example/f/`+view.ID+`>; rel="self"`)
	want(t, "it names its source's id", strings.Contains(reply.Body.String(), id), false)
	want(t, "unchanged", r.get("/f/"+view.ID, "If-None-Match", reply.Header().Get("ETag")).Code, http.StatusNotModified)
	want(t, "filtered further", r.numbersIn(r.get("/f/"+view.ID+"?format=json&q=title:3.0")), "3")
	want(t, "the original", r.get("/f/"+view.ID+"/original").Code, http.StatusNotFound)

	r.Flush(t.Context())
	source, err := r.store.Feeds.Get(t.Context(), id)
	r.must(err)
	want(t, "the source is idle", source.Poll.Idle, false)
}

func TestALargeFeedIsDeliveredAsItsNewEntries(t *testing.T) {
	r := newRig(t, Config{})
	heavy := func(from, to int) string {
		return strings.ReplaceAll(atom(from, to), "</entry>", "<summary>"+strings.Repeat("x", 400<<10)+"</summary></entry>")
	}
	id := r.enrol(feedAddress, heavy(10, 1))
	_, _, first, err := r.Render(t.Context(), id, 0)
	r.must(err)
	r.poll(id, heavy(11, 2))
	content, _, version, err := r.Render(t.Context(), id, first)
	r.must(err)
	want(t, "entries", strings.Count(string(content), "<entry>"), 1)
	wantText(t, "the delivery", string(content), "<title>11.0<")
	want(t, "the version is later", version > first, true)
}
