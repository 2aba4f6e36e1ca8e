package e2e

import (
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"feedweir/poller"
	"feedweir/poller/schedule"
	"feedweir/poller/upstream"
	"feedweir/proxy"
	"feedweir/store"
	"feedweir/store/badgerdb"
	"feedweir/store/document"
	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
	"feedweir/store/history"
	"feedweir/store/polling"
	"feedweir/store/tally"
	"feedweir/web"
	"feedweir/websub/webhook"
)

// An inventedFeed posts at random around an hour of the day.
type inventedFeed struct {
	title, folder string
	perDay, peak  float64
	pushed        bool
	failure       *feeds.Failure // of its last day

	posts []time.Time
}

func inventFeeds() []*inventedFeed {
	return []*inventedFeed{
		{title: "Harbour Dispatch", folder: "News", perDay: 60, peak: 11},
		{title: "Night Shift Wire", folder: "News", perDay: 42, peak: 23, pushed: true},
		{title: "Kernel Panic Weekly", folder: "Software", perDay: 30, peak: 17},
		{title: "Orchard Releases", folder: "Software", perDay: 24, peak: 14, pushed: true},
		{title: "Tide Tables", folder: "Outdoors", perDay: 20, peak: 5},
		{title: "The Slow Kitchen", folder: "Home", perDay: 14, peak: 18},
		{title: "Small Telescopes", folder: "Outdoors", perDay: 12, peak: 1},
		{title: "Letterpress Notes", folder: "Home", perDay: 6, peak: 9, pushed: true},
		{title: "Branch Line Radio", folder: "Podcasts", perDay: 4, peak: 7},
		{title: "Moss and Lichen", folder: "Outdoors", perDay: 5, peak: 15},
		{title: "Paper Maps", folder: "Outdoors", perDay: 1, peak: 20},
		{title: "Valley Gazette", folder: "News", perDay: 2, peak: 8,
			failure: &feeds.Failure{Cause: feeds.CauseNotFeed, Status: 200, Message: "not a feed: it is an HTML page"}},
	}
}

func (f *inventedFeed) url() string {
	return "https://" + strings.ToLower(strings.ReplaceAll(f.title, " ", "")) + ".example/feed.xml"
}

func (f *inventedFeed) arrival() *history.Arrival {
	body := []byte(`<feed xmlns="http://www.w3.org/2005/Atom"><title>` + f.title + `</title><link href="/"/>`)
	for i := len(f.posts) - 1; i >= max(0, len(f.posts)-20); i-- {
		body = fmt.Appendf(body, `<entry><id>urn:post:%d</id><title>%s, number %[1]d</title><link href="/%[1]d"/><updated>%[3]s</updated><content>%s</content></entry>`,
			i+1, f.title, f.posts[i].Format(time.RFC3339), strings.Repeat("Some words. ", 200))
	}
	return &history.Arrival{Content: history.Bytes(append(body, "</feed>"...)), Source: document.Source{URL: f.url()}}
}

// A showcase lives through some days of invented feeds, on a clock of its own.
type showcase struct {
	t     *testing.T
	store *store.Store
	clock atomic.Int64
	end   time.Time
	dice  *rand.Rand
	feeds map[string]*inventedFeed
	ids   []string
}

// serveShowcase serves the admin pages over a lively store. Nothing polls, so no address is contacted.
func serveShowcase(t *testing.T) (base string) {
	t.Helper()
	c := &showcase{t: t, end: time.Date(2026, 6, 12, 19, 50, 0, 0, time.UTC), dice: rand.New(rand.NewPCG(1, 2)), feeds: map[string]*inventedFeed{}}
	days := 1
	if *screenshots != "" {
		days = 8
	}
	c.clock.Store(c.end.AddDate(0, 0, -days).Unix())
	var err error
	c.store, err = badgerdb.Open(t.TempDir(), store.Options{Now: func() time.Time { return time.Unix(c.clock.Load(), 0) }})
	c.must(err)
	t.Cleanup(func() { c.store.Close() })
	for _, feed := range inventFeeds() {
		settings := feeds.Settings{Folders: [][]string{{feed.folder}}}
		added, _, err := c.store.Feeds.Enrol(t.Context(), catalog.Enrolment{Address: feeds.Address{URL: feed.url()}, Settings: settings, Kept: true})
		c.must(err)
		c.feeds[added.ID], c.ids = feed, append(c.ids, added.ID)
	}
	for c.store.Now().Before(c.end) {
		c.step(10 * time.Minute)
	}
	_, _, err = c.store.Accounts.CreateKey(t.Context(), "Laptop")
	c.must(err)

	client, err := upstream.New(upstream.Config{})
	c.must(err)
	t.Cleanup(client.Close)
	log := slog.New(slog.DiscardHandler)
	policy := schedule.Policy{Strategy: "auto", Min: 15 * time.Minute, Max: 24 * time.Hour}
	readers := proxy.New(c.store, proxy.Config{CacheSize: 1 << 20, Front: showcaseDaemon{}}, log)
	t.Cleanup(readers.Close)
	parts := web.Parts{
		Store: c.store, Proxy: readers, Front: showcaseDaemon{}, Maintenance: showcaseDaemon{},
		Poller:   poller.New(c.store, client, poller.Config{Policy: policy, HostGap: time.Second}, log),
		Webhooks: webhook.New(c.store, client, log),
	}
	pages, err := web.New(parts, web.Config{Version: "dev", HostGap: time.Second, MinInterval: policy.Min, MaxInterval: policy.Max})
	c.must(err)
	_, err = pages.SetPassword(t.Context(), adminPassword)
	c.must(err)
	server := httptest.NewServer(pages)
	t.Cleanup(server.Close)
	return server.URL
}

// showcaseDaemon has no reverse proxy before it, and has run no maintenance.
type showcaseDaemon struct{}

func (showcaseDaemon) Client(*http.Request) netip.Addr { return netip.IPv6Loopback() }

func (showcaseDaemon) Origin(r *http.Request) string { return "http://" + r.Host }

func (showcaseDaemon) Start() bool { return false }

func (showcaseDaemon) Running() bool { return false }

func (showcaseDaemon) Last() (time.Time, store.Sweep, error) {
	return time.Time{}, store.Sweep{}, nil
}

func (c *showcase) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func (c *showcase) step(length time.Duration) {
	c.clock.Add(int64(length / time.Second))
	now := c.store.Now()
	for _, id := range c.ids {
		feed := c.feeds[id]
		liveliness := math.Pow(1+math.Cos((float64(now.Hour())-feed.peak)*math.Pi/12), 2) / 1.5
		if c.dice.Float64() > feed.perDay*liveliness*length.Hours()/24 {
			continue
		}
		delay := time.Duration(c.dice.Int64N(int64(length)))
		if feed.pushed {
			delay /= 8
		}
		if feed.posts = append(feed.posts, now.Add(-delay)); feed.pushed && len(feed.posts) > 1 {
			_, err := c.store.AcceptPush(c.t.Context(), id, *feed.arrival(), time.Hour)
			c.must(err)
		}
	}
	claims, err := c.store.Polling.Claim(c.t.Context(), len(c.ids), polling.Pace{Provisional: func(*feeds.Feed) time.Duration { return time.Hour }})
	c.must(err)
	for i := range claims {
		c.poll(&claims[i])
	}
	reads := 40 + c.dice.Int64N(20)
	c.store.Tally.Count(tally.Tally{ReaderRequests: reads, ReaderNotModified: reads * 3 / 4, ReaderBytes: reads * 4000})
	c.must(c.store.Tally.SaveCounts(c.t.Context()))
}

func (c *showcase) poll(claim *polling.Claim) {
	invented, now := c.feeds[claim.Feed.ID], c.store.Now()
	result := store.PollResult{Arrival: invented.arrival()}
	fetch := feeds.Fetch{At: now, Status: 200, Bytes: result.Arrival.Content.Size() / 4, Took: time.Duration(80+c.dice.IntN(200)) * time.Millisecond}
	failing := invented.failure != nil && c.end.Sub(now) < 9*time.Hour
	if failing {
		result.Arrival = nil
		c.store.Tally.Count(tally.Tally{UpstreamFailures: 1})
	}
	result.Conclude = func(feed *feeds.Feed, journal *feeds.Journal, change feeds.Change) {
		poll := schedule.Poll{At: now}
		for _, post := range journal.Unlearned {
			poll.New = append(poll.New, schedule.Post(post))
		}
		plan, _ := schedule.Next(schedule.Policy{Min: 15 * time.Minute, Max: 6 * time.Hour}, schedule.State{}, poll)
		feed.Poll.Planned, feed.Poll.Reason, feed.Push.Proven = plan.At, plan.Reason, invented.pushed
		switch fetch.New = change.New; {
		case failing:
			fetch.Outcome, fetch.Message, feed.Poll.Failure = feeds.OutcomeFailed, invented.failure.Message, invented.failure
			if feed.Poll.Failures++; feed.Poll.Failures == 1 {
				feed.Poll.FailingSince = now
			}
		case change.Changed:
			fetch.Outcome = feeds.OutcomeChanged
		default:
			fetch.Outcome, fetch.Status, fetch.Bytes = feeds.OutcomeNotModified, 304, 0
		}
		journal.Record(fetch)
	}
	_, err := c.store.FinishPoll(c.t.Context(), claim, result)
	c.must(err)
	c.store.Tally.Count(tally.Tally{UpstreamRequests: 1, UpstreamBytes: fetch.Bytes})
}
