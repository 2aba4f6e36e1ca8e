package poller

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"feedweir/poller/replay"
	"feedweir/poller/schedule"
	"feedweir/store/feeds"
	"feedweir/store/feeds/imports"
	"feedweir/store/polling/hosts"
)

// crowd returns feeds that post from 30 times a day to once a week, and show their posts late.
func crowd(feeds, days int) []replay.Trace {
	dice := rand.New(rand.NewPCG(1, 7))
	traces := make([]replay.Trace, feeds)
	for i := range traces {
		trace := &traces[i]
		*trace = replay.Trace{
			Feed: strconv.Itoa(i), Lag: time.Duration(i%11) * time.Minute,
			Enrolled: epoch.Add(time.Duration(i) * time.Second), End: epoch.Add(time.Duration(days) * day),
		}
		meanGap := []int{48 * 60, 4 * 3600, 24 * 3600, 7 * 24 * 3600}[i%4]
		for at := epoch.Add(-20 * day); at.Before(trace.End); at = at.Add(time.Duration(1+dice.IntN(2*meanGap)) * time.Second) {
			trace.Posts = append(trace.Posts, at)
		}
	}
	return traces
}

// publish serves each trace's 50 newest posts at the path of its index.
func (r *rig) publish(traces []replay.Trace) http.HandlerFunc {
	return func(w http.ResponseWriter, request *http.Request) {
		i, _ := strconv.Atoi(request.URL.Path[1:])
		shown, _ := slices.BinarySearchFunc(traces[i].Posts, r.now().Add(1-traces[i].Lag), time.Time.Compare)
		var items strings.Builder
		for _, post := range slices.Backward(traces[i].Posts[max(0, shown-50):shown]) {
			fmt.Fprintf(&items, "<item><guid>p%d</guid><pubDate>%s</pubDate></item>", post.Unix(), post.Format(time.RFC1123Z))
		}
		tagged(fmt.Sprintf(`"%d"`, shown), rss(items.String()))(w, request)
	}
}

// loopUntil makes the passes that Run would, and moves the clock in place of its sleeps.
func (r *rig) loopUntil(end time.Time) {
	r.t.Helper()
	for {
		var polls sync.WaitGroup
		claims, err := r.claim(r.t.Context(), 100)
		r.must(err)
		for _, claim := range claims {
			polls.Go(func() { r.poll(r.t.Context(), claim) })
		}
		polls.Wait()
		due, err := r.store.Hosts.NextPollDue(r.t.Context())
		r.must(err)
		if due.IsZero() || due.After(end) {
			r.clock.Store(end.UnixNano())
			return
		}
		r.clock.Store(max(r.clock.Load(), due.UnixNano()))
	}
}

func (r *rig) load(s *site) hosts.Load {
	r.t.Helper()
	host, err := r.store.Hosts.Get(r.t.Context(), feeds.HostOf(s.url))
	r.must(err)
	return host.Load(r.config.HostGap, r.now())
}

func (r *rig) enrolMany(s *site, prefix string, feeds int) (ids []string) {
	for i := range feeds {
		ids = append(ids, r.enrol(s.url+prefix+strconv.Itoa(i)))
	}
	return ids
}

func TestOnACrowdedHostThePollerMakesThePollsThatTheSimulatorPredicts(t *testing.T) {
	t.Parallel()
	// The odd gap keeps two feeds from being due at once: their random ids would settle that.
	const gap, days = 10*time.Minute + 1020*time.Millisecond, 3
	r := newRig(t, func(c *Config) {
		c.Policy.Strategy = schedule.Auto
		c.HostGap = gap
	})
	traces := crowd(24, days)
	s := r.newSite(r.publish(traces))
	for _, trace := range traces {
		r.loopUntil(trace.Enrolled)
		r.enrol(s.url + "/" + trace.Feed)
	}
	r.loopUntil(epoch.Add(days * day))

	got := []string{"feed,time"}
	for _, v := range s.take()[1:] { // the first came at its enrolment, and is not listed
		got = append(got, fmt.Sprintf("%s,%d", v.path[1:], epoch.Add(v.at).Unix()))
	}
	var predicted bytes.Buffer
	r.must(replay.Strategy(r.config.Policy).OnOneHost(gap).WritePolls(t.Context(), &predicted, traces))
	want := strings.Fields(predicted.String())
	for i := range got {
		if got[i] != want[i] {
			t.Fatalf("poll %d of %d is %s, want %s", i, len(got), got[i], want[i])
		}
	}
	_, next, _ := strings.Cut(want[len(got)], ",")
	if at, _ := strconv.ParseInt(next, 10, 64); at < r.now().Unix() {
		t.Errorf("the poll %s was not made", want[len(got)])
	}
	if load := r.load(s); load.Demand < 2*load.Allowance || load.Price < 4 {
		t.Errorf("the host is not crowded: %+v", load)
	}
}

func TestAnImportSharesItsHostAndSaysWhenItWillEnd(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(c *Config) {
		c.HostGap = time.Minute
		c.Policy.Max = time.Hour
	})
	s := r.newSite(reply(http.StatusOK, rss("", 1)))
	r.enrolMany(s, "/old", 20)
	r.runUntil(50 * time.Minute)
	s.take()

	var items []imports.ImportItem
	for i := range 80 {
		address, err := feeds.ParseAddress(s.url + "/new" + strconv.Itoa(i))
		r.must(err)
		items = append(items, imports.ImportItem{Line: i, Address: address})
	}
	job, err := r.store.Imports.BeginImport(t.Context(), items, nil)
	r.must(err)
	r.must(r.store.Imports.FinishImport(t.Context(), job.ID))
	backlog, err := r.store.Imports.ImportBacklog(t.Context(), job.ID, time.Minute)
	r.must(err)
	if backlog.Host != feeds.HostOf(s.url) || backlog.Feeds != len(items) {
		t.Fatalf("got %+v", backlog)
	}

	r.runUntil(backlog.Done.Sub(epoch) - 20*time.Minute)
	if r.load(s).Unfetched == 0 {
		t.Errorf("it ended well before %v", backlog.Done)
	}
	var old int
	for _, v := range s.take() {
		if strings.HasPrefix(v.path, "/old") && v.at < 2*time.Hour+5*time.Minute {
			old++
		}
	}
	if old != 20 {
		t.Errorf("%d of the 20 old feeds were polled within an hour of their time", old)
	}
	r.runUntil(backlog.Done.Sub(epoch))
	r.enrolMany(s, "/later", 2)
	backlog, err = r.store.Imports.ImportBacklog(t.Context(), job.ID, time.Minute)
	if err != nil || backlog != (imports.Backlog{}) {
		t.Errorf("at the time given, %+v is left (%v)", backlog, err)
	}
}

func TestThePriceFollowsASlowdownAndFallsAgain(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(c *Config) { c.HostGap = 30 * time.Second })
	s := r.newSite(reply(http.StatusOK, rss("", 1)))
	ids := r.enrolMany(s, "/", 40)
	r.runUntil(time.Hour - time.Second)
	if load := r.load(s); load.Demand != 40 || load.Price != 1 {
		t.Fatalf("40 hourly feeds: %+v", load)
	}
	s.answer(reply(http.StatusTooManyRequests, ""))
	r.runUntil(time.Hour + time.Minute)
	s.answer(reply(http.StatusOK, rss("", 1)))
	r.runUntil(3 * time.Hour)
	for _, id := range ids {
		if price := r.feed(id).Poll.Share.Price; price < 2 {
			t.Fatalf("at a gap of 2 minutes, a feed's price is %v", price)
		}
	}
	r.clock.Store(epoch.Add(14 * time.Hour).UnixNano())
	if load := r.load(s); load.Price != 1 {
		t.Errorf("once the slowdown has halved: %+v", load)
	}
	for _, id := range ids {
		r.must(r.store.Remove(t.Context(), id))
	}
	if load := r.load(s); load.Demand != 0 {
		t.Errorf("with no feeds: %+v", load)
	}
}

func TestRateLimitHeadersSpreadPollsButLetAPersonThrough(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	quota := func(remaining string) http.HandlerFunc {
		return reply(http.StatusOK, rss("", 1), "X-RateLimit-Remaining", remaining, "X-RateLimit-Reset", "600")
	}
	s := r.newSite(quota("4"))
	ids := r.enrolMany(s, "/", 3)
	r.runUntil(5 * time.Minute)
	r.wantVisits(s, "0s 2m 4m")
	if load := r.load(s); !load.Limited || load.Allowance > 30 {
		t.Errorf("got %+v", load)
	}

	s.answer(quota("0"))
	for _, id := range ids[:2] {
		_, err := r.FetchNow(t.Context(), id)
		r.must(err)
	}
	r.runUntil(20 * time.Minute)
	r.wantVisits(s, "5m 15m")

	s.answer(reply(http.StatusOK, rss("", 1)))
	r.runUntil(4 * time.Hour)
	if r.load(s).Limited {
		t.Error("the limit outlived its headers")
	}
}

func TestAnUrgentFeedKeepsItsPlaceInACrowd(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(c *Config) { c.HostGap = 2 * time.Minute })
	s := r.newSite(reply(http.StatusOK, rss("", 1)))
	id := r.enrol(s.url + "/urgent")
	r.runUntil(0)
	_, err := r.Configure(t.Context(), id, func(settings *feeds.Settings) error {
		settings.Urgent = true
		return nil
	})
	r.must(err)
	r.enrolMany(s, "/", 60)
	r.runUntil(4 * time.Hour)
	var last time.Duration
	for _, v := range s.take() {
		if v.at-last > 15*time.Minute+2*126*time.Second {
			t.Fatalf("at %v, the urgent feed was last polled at %v", v.at, last)
		}
		if v.path == "/urgent" {
			last = v.at
		}
	}
}
