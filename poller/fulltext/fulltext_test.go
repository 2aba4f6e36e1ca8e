package fulltext

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"feedweir/poller/article"
	"feedweir/poller/upstream"
	"feedweir/store"
	"feedweir/store/badgerdb"
	"feedweir/store/events"
	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
	"feedweir/store/history"
	"feedweir/store/polling"
	"feedweir/store/views"
)

// A rig is a real store and a site on loopback, with the test in the places of the poller and of Run.
type rig struct {
	*Fetcher
	t     *testing.T
	clock atomic.Int64
	site  *httptest.Server
	// edit is added to the summary of each entry that poll brings.
	edit string

	mu       sync.Mutex
	requests []string // each path, with the user name if there was one
	answers  map[string]http.HandlerFunc
}

func newRig(t *testing.T) *rig {
	r := &rig{t: t, answers: map[string]http.HandlerFunc{"/robots.txt": http.NotFound}}
	r.clock.Store(time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC).Unix())
	s, err := badgerdb.Open(t.TempDir(), store.Options{Now: func() time.Time { return time.Unix(r.clock.Load(), 0) }})
	r.must(err)
	t.Cleanup(func() { s.Close() })
	client, err := upstream.New(upstream.Config{AllowNets: []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}})
	r.must(err)
	t.Cleanup(client.Close)
	r.Fetcher = New(s, client, 0, slog.New(slog.DiscardHandler))
	r.site = httptest.NewServer(r)
	t.Cleanup(r.site.Close)
	return r
}

func (r *rig) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	user, _, _ := request.BasicAuth()
	r.mu.Lock()
	r.requests = append(r.requests, request.URL.Path+user)
	answer := r.answers[request.URL.Path]
	r.mu.Unlock()
	if answer != nil {
		answer(w, request)
		return
	}
	w.Header().Set("Content-Type", "text/html")
	paragraph := "<p>This is the whole text" + user + ", and it goes on for a good while, as articles do, with commas, too.</p>"
	fmt.Fprintf(w, "<html><body><article>%s</article></body></html>", strings.Repeat(paragraph, 12))
}

func (r *rig) answer(path string, handler http.HandlerFunc) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.answers[path] = handler
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) want(what, got, wanted string) {
	r.t.Helper()
	if got != wanted {
		r.t.Errorf("%s: got %q, want %q", what, got, wanted)
	}
}

func (r *rig) asked(paths string) {
	r.t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.want("the requests", strings.Join(r.requests, " "), paths)
	r.requests = nil
}

func (r *rig) enrol(path string, settings feeds.Settings, names string) string {
	feed, _, err := r.store.Feeds.Enrol(r.t.Context(), catalog.Enrolment{Address: feeds.Address{URL: r.site.URL + path}, Settings: settings, Kept: true})
	r.must(err)
	r.poll(feed.ID, names)
	return feed.ID
}

func (r *rig) change(id string, change func(*feeds.Feed)) {
	_, err := r.store.Feeds.Update(r.t.Context(), id, func(feed *feeds.Feed, _ *feeds.Journal) error {
		change(feed)
		return nil
	})
	r.must(err)
}

// poll brings a feed with the named entries. A name is the path of its page, or a whole URL; one in capitals has no guid.
func (r *rig) poll(id, names string) {
	r.clock.Add(60)
	var items string
	for name := range strings.FieldsSeq(names) {
		link, guid := r.site.URL+"/"+name, `<guid isPermaLink="false">`+name+"</guid>"
		if strings.HasPrefix(name, "http") {
			link = name
		} else if name == strings.ToUpper(name) {
			guid = ""
		}
		items += fmt.Sprintf("<item>%s<title>%s</title><link>%s</link><description>A summary.%s</description></item>", guid, name, link, r.edit)
	}
	r.change(id, func(feed *feeds.Feed) { feed.Poll.Requested = r.store.Now() })
	claims, err := r.store.Polling.Claim(r.t.Context(), 1, polling.Pace{Provisional: func(*feeds.Feed) time.Duration { return 1000 * time.Hour }})
	r.must(err)
	arrival := history.Arrival{Content: history.Bytes(`<rss version="2.0"><channel><title>Feed</title>` + items + "</channel></rss>")}
	_, err = r.store.FinishPoll(r.t.Context(), &claims[0], store.PollResult{Arrival: &arrival, Conclude: func(*feeds.Feed, *feeds.Journal, feeds.Change) {}})
	r.must(err)
}

// work lets time pass, and fetches all that is due.
func (r *rig) work(wait time.Duration) {
	r.clock.Add(int64(wait.Seconds()))
	for {
		ids, err := r.store.History.ClaimArticles(r.t.Context(), 10)
		r.must(err)
		if len(ids) == 0 {
			return
		}
		for _, id := range ids {
			r.do(r.t.Context(), id)
		}
	}
}

// shows checks the titles in a feed's window. A plus marks an entry that has its article.
func (r *rig) shows(id, names string) {
	r.t.Helper()
	reading, err := r.store.History.Read(r.t.Context(), id)
	r.must(err)
	var got []string
	for i := range reading.Body.Len() {
		entry := reading.Body.Entry(i)
		got = append(got, entry.Item().Title+map[bool]string{true: "+"}[strings.Contains(entry.Item().ContentHTML, "whole text")])
		if !strings.Contains(string(entry.Bytes), "A summary.") {
			r.t.Errorf("the summary is gone from %s", entry.Bytes)
		}
	}
	r.want("the window", strings.Join(got, " "), names)
}

func (r *rig) announced(titles string) {
	r.t.Helper()
	page, err := r.store.Events.Events(r.t.Context(), events.Query{Limit: 100, Filter: events.Filter{Unrestricted: true}})
	r.must(err)
	var got []string
	for _, event := range page.Events {
		if strings.HasPrefix(string(event.Type), "entry.") {
			got = append(got, event.Title+map[bool]string{true: "+"}[strings.Contains(string(event.JSON), "whole text")])
		}
	}
	r.want("the events", strings.Join(got, " "), titles)
}

func (r *rig) problem(id string) string {
	latest, err := r.store.History.Articles(r.t.Context(), id)
	r.must(err)
	return latest[0].Problem
}

var on = feeds.Settings{FullText: true}

func TestANewEntryWaitsForItsArticleWhichIsFetchedOnce(t *testing.T) {
	r := newRig(t)
	a, b := r.enrol("/a", on, ""), r.enrol("/b", on, "")
	r.work(0)
	r.poll(a, "two one")
	r.poll(b, "one")
	r.shows(a, "")
	r.announced("")
	r.work(0)
	r.shows(a, "two+ one+")
	r.shows(b, "one+")
	r.announced("one+ one+ two+")
	r.asked("/robots.txt /one /two")
	original, err := r.store.History.Original(t.Context(), a)
	r.must(err)
	r.want("the article in the original", fmt.Sprint(strings.Contains(string(original.Bytes), "whole text")), "false")
}

func TestTurningItOnAndOffMakesNoNewsAndSparesEntriesWithoutIDs(t *testing.T) {
	r := newRig(t)
	id := r.enrol("/a", feeds.Settings{}, "OLD old")
	set := func(fullText bool) {
		r.change(id, func(feed *feeds.Feed) { feed.Settings.FullText = fullText })
		r.work(0)
	}
	set(true)
	r.shows(id, "OLD old+")
	r.poll(id, "NEW OLD old")
	r.work(0)
	r.poll(id, "last NEW OLD old")
	set(false)
	r.shows(id, "last NEW+ OLD old")
	set(true)
	r.shows(id, "last+ NEW+ OLD old+")
	r.announced("NEW+ last+")
	r.asked("/robots.txt /old /NEW /last")
}

func TestAFailureLeavesTheSummaryAndIsRetried(t *testing.T) {
	r := newRig(t)
	id := r.enrol("/a", on, "")
	r.answer("/busy", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "120")
		w.WriteHeader(http.StatusTooManyRequests)
	})
	r.poll(id, "next busy")
	r.work(0)
	r.shows(id, "next busy")
	r.asked("/robots.txt /busy")
	r.poll(id, "next busy") // which a paused host would not allow
	r.answer("/busy", nil)
	r.work(5 * time.Minute)
	r.shows(id, "next+ busy+")
	r.announced("busy+ next+")
}

func TestAnEntryIsServedInTimeThoughNothingFetchesItsPage(t *testing.T) {
	r := newRig(t)
	id := r.enrol("/a", on, "first")
	away, err := r.store.Feeds.Get(t.Context(), id)
	r.must(err)
	r.poll(id, "gone")
	r.poll(id, "NEW")
	r.clock.Add(int64(history.ArticleWait.Seconds()))
	r.must(r.store.History.ReleaseHeld(t.Context()))
	r.work(0)
	r.shows(id, "NEW")
	r.announced("gone+ NEW")
	reading, err := r.store.History.CatchUp(t.Context(), id, away.Edition.Version)
	r.must(err)
	r.want("entries in a catch-up", fmt.Sprint(reading.Body.Len()), "2")
}

func TestRobotsAreObeyedAlsoAfterARedirect(t *testing.T) {
	r := newRig(t)
	r.answer("/robots.txt", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "\uFEFFDisallow: /stray\r\nUser-agent: *\r\nDisallow: /closed\r\n")
	})
	r.answer("/moved", http.RedirectHandler("/closed", http.StatusFound).ServeHTTP)
	id := r.enrol("/a", on, "closed moved open")
	r.work(0)
	r.work(time.Hour)
	r.shows(id, "closed moved open+")
	r.asked("/robots.txt /moved /open")
	r.want("the cause", r.problem(id), errDisallowed.Message)
}

func TestCredentialsAndPrivateNetworksStayWithTheFeedsOwnHost(t *testing.T) {
	r := newRig(t)
	other := httptest.NewServer(r)
	defer other.Close()
	r.answer("/away", http.RedirectHandler(other.URL+"/inner", http.StatusFound).ServeHTTP)
	member := feeds.Settings{FullText: true, Request: feeds.Request{Username: "ann", Password: "secret"}}
	private := r.enrol("/a", member, other.URL+"/inner away post")
	r.work(0)
	r.shows(private, other.URL+"/inner away post+")
	r.asked("/robots.txt /awayann /postann")
	r.enrol("/b", on, "post")
	r.work(0)
	r.asked("/post")
}

func TestViewsAndThePreviewGetTheText(t *testing.T) {
	r := newRig(t)
	id := r.enrol("/a", feeds.Settings{Folders: [][]string{{"News"}}}, "one")
	preview, err := r.Preview(t.Context(), id, "article p")
	r.must(err)
	r.want("the preview", fmt.Sprint(preview.Title, strings.Count(preview.HTML, "whole text")), "one12")
	r.shows(id, "one")
	r.change(id, func(feed *feeds.Feed) { feed.Settings.FullText = true })
	r.work(0)
	r.poll(id, "waits one")
	for _, v := range []views.View{{Feeds: []string{id}}, {Folders: [][]string{{"News"}}}} {
		v.Query = "whole"
		view, err := r.store.Views.Create(t.Context(), v)
		r.must(err)
		r.shows(view.ID, "one+")
	}
}

// claim takes the one feed that is first in the queue.
func (r *rig) claim() string {
	r.t.Helper()
	ids, err := r.store.History.ClaimArticles(r.t.Context(), 1)
	r.must(err)
	if len(ids) == 0 {
		r.t.Fatal("no article is due")
	}
	return ids[0]
}

// hang starts the first job, and returns once it has asked for a page that does not answer. Stop cancels the job.
func (r *rig) hang(path string) (stop func()) {
	asked := make(chan struct{})
	r.answer(path, func(_ http.ResponseWriter, request *http.Request) {
		r.answer(path, nil)
		close(asked)
		<-request.Context().Done()
	})
	ctx, cancel := context.WithCancel(r.t.Context())
	id := r.claim()
	var job sync.WaitGroup
	job.Go(func() { r.do(ctx, id) })
	<-asked
	return func() {
		cancel()
		job.Wait()
	}
}

func TestASlowSiteHoldsTwoJobsAtMost(t *testing.T) {
	r := newRig(t)
	a, b, c := r.enrol("/a", on, ""), r.enrol("/b", on, ""), r.enrol("/c", on, "")
	r.work(0)
	r.poll(a, "one")
	r.poll(b, "two")
	r.poll(c, "three")
	defer r.hang("/one")()
	stop := r.hang("/two")
	r.work(0)
	r.asked("/robots.txt /one /two")
	stop()
	r.work(2 * waitingShare.retry)
	r.shows(c, "three+")
}

func TestABacklogLeavesRoomForAnEntryThatWaits(t *testing.T) {
	r := newRig(t)
	fresh := r.enrol("/fresh", on, "")
	r.work(0)
	// A feed's first job only queues its entries.
	r.do(t.Context(), r.enrol("/a", on, "one"))
	r.do(t.Context(), r.enrol("/b", on, "two"))
	r.poll(fresh, "new")
	defer r.hang("/one")()
	r.work(0)
	r.asked("/robots.txt /one /new")
}

func TestFeedsTakeTurns(t *testing.T) {
	r := newRig(t)
	a, b := r.enrol("/a", on, ""), r.enrol("/b", on, "")
	r.work(0)
	r.poll(a, "three two one")
	r.poll(b, "other")
	for range 2 {
		r.clock.Add(1)
		r.do(t.Context(), r.claim())
	}
	r.asked("/robots.txt /one /other")
}

func TestAFetchThatIsGivenUpIsNoFailureOfThePage(t *testing.T) {
	r := newRig(t)
	a, b := r.enrol("/a", on, ""), r.enrol("/b", on, "")
	r.work(0)
	r.poll(b, "ONE")
	r.poll(a, "ONE")
	r.hang("/ONE")()
	r.work(0)
	r.shows(a, "ONE+")
	r.work(history.ArticleWait * 2 / 3)
	r.shows(b, "ONE+")
}

func TestAPageOfNoUseIsNotStored(t *testing.T) {
	r := newRig(t)
	r.answer("/episode", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "audio/mpeg")
		fmt.Fprint(w, "ID3")
	})
	id := r.enrol("/a", on, "episode")
	r.work(0)
	r.want("the cause", r.problem(id), "the link does not lead to an HTML page")
	page, err := r.store.Pages.Get(t.Context(), r.site.URL+"/episode", time.Time{}, nil)
	r.must(err)
	r.want("the stored body", string(page.Body), "")
}

func TestAnEditedEntryGetsItsPageAsItIsNow(t *testing.T) {
	r := newRig(t)
	id := r.enrol("/a", on, "one")
	r.work(0)
	r.answer("/one", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, "<html><body><p>%s</p></body></html>", strings.Repeat("The mill is older than we said, by a century. ", 12))
	})
	r.edit = " It was wrong."
	r.poll(id, "one")
	r.work(0)
	r.poll(id, "one")
	r.work(0)
	r.asked("/robots.txt /one /one")
	reading, err := r.store.History.Read(t.Context(), id)
	r.must(err)
	r.want("the correction is served", fmt.Sprint(strings.Contains(reading.Body.Entry(0).Item().ContentHTML, "older than we said")), "true")
}

func TestAPageThatIsTooLargeIsRefusedByItsLength(t *testing.T) {
	r := newRig(t)
	r.answer("/large", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", fmt.Sprint(2*article.MaxSize)) // to read the body would be another failure
	})
	id := r.enrol("/a", on, "large")
	r.work(0)
	r.work(time.Hour)
	r.asked("/robots.txt /large")
	r.want("the cause", r.problem(id), "the page is too large")
}
