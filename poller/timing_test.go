package poller

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"feedweir/poller/replay"
	"feedweir/poller/schedule"
	"feedweir/store/feeds"
	"feedweir/store/history"
)

func TestThePollerMakesThePollsThatTheSimulatorPredicts(t *testing.T) {
	trace := replay.Trace{Enrolled: epoch, End: epoch.Add(14 * day)}
	dice := rand.New(rand.NewPCG(4, 2))
	for d := -20; d < 14; d++ {
		for _, hour := range []int{9, 16} {
			if dice.IntN(3) > 0 {
				trace.Posts = append(trace.Posts, epoch.Add(time.Duration(d*24+hour)*time.Hour+time.Duration(dice.IntN(3000))*time.Second))
			}
		}
	}
	for _, strategy := range schedule.Strategies() {
		t.Run(string(strategy), func(t *testing.T) {
			t.Parallel()
			r := newRig(t, func(c *Config) { c.Policy.Strategy = strategy })
			s := r.newSite(func(w http.ResponseWriter, request *http.Request) {
				var items strings.Builder
				for _, post := range slices.Backward(trace.Posts) {
					if !post.After(r.now()) {
						fmt.Fprintf(&items, "<item><guid>p%d</guid><pubDate>%s</pubDate></item>", post.Unix(), post.Format(time.RFC1123Z))
					}
				}
				tagged(fmt.Sprintf(`"%d"`, items.Len()), rss(items.String()))(w, request)
			})
			r.enrol(s.url)

			predicted := slices.Collect(replay.Strategy(r.config.Policy).Polls(t.Context(), trace))
			r.runUntil(predicted[len(predicted)-1].Sub(epoch))
			times := []string{"0s"}
			for _, poll := range predicted {
				times = append(times, poll.Sub(epoch).String())
			}
			r.wantVisits(s, strings.Join(times, " "))
		})
	}
}

func TestThePublishersHintsAreFloors(t *testing.T) {
	var allHours strings.Builder
	for hour := range 24 {
		fmt.Fprintf(&allHours, "<hour>%d</hour>", hour)
	}
	for name, c := range map[string]struct {
		head   string
		header []string
		until  time.Duration
		want   string
	}{
		"max-age, also after a bare 304": {"", []string{"Cache-Control", "max-age=10800"}, 7 * time.Hour, "0s 3h 6h"},
		"a short max-age is no ceiling":  {"", []string{"Cache-Control", "max-age=60"}, 2 * time.Hour, "0s 1h 2h"},
		"30 days is capped":              {"", []string{"Cache-Control", "max-age=2592000"}, 2 * day, "0s 24h 48h"},
		"ttl":                            {"<ttl>120</ttl>", nil, 4 * time.Hour, "0s 2h 4h"},
		"updatePeriod":                   {"<sy:updatePeriod>daily</sy:updatePeriod><sy:updateFrequency>4</sy:updateFrequency>", nil, 12 * time.Hour, "0s 6h 12h"},
		"skipHours":                      {"<skipHours><hour>2</hour><hour>3</hour></skipHours>", nil, 5 * time.Hour, "0s 1h 4h 5h"},
		"skipDays":                       {"<skipDays><day>Monday</day></skipDays>", nil, 25 * time.Hour, "0s 24h 25h"},
		"skipping everything":            {"<skipHours>" + allHours.String() + "</skipHours>", nil, 2 * day, "0s 24h 48h"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			s := r.newSite(tagged(`"1"`, rss(c.head, 1), c.header...))
			r.enrol(s.url)
			r.runUntil(c.until)
			r.wantVisits(s, c.want)
		})
	}
}

func TestJitterOnlyAddsAndStaysUnderTheMaximum(t *testing.T) {
	r := newRig(t, func(c *Config) {
		c.Jitter = rand.N[time.Duration]
		c.Policy.Max = time.Hour + 30*time.Second
	})
	s := r.newSite(tagged(`"1"`, rss("", 1)))
	r.enrol(s.url)
	r.runUntil(2 * day)
	visits := s.take()
	distinct := map[time.Duration]bool{}
	for i := range visits[1:] {
		gap := visits[i+1].at - visits[i].at
		distinct[gap] = true
		if gap < time.Hour || gap > r.config.Policy.Max+time.Microsecond {
			t.Errorf("a gap of %v", gap)
		}
	}
	if len(distinct) < 3 {
		t.Errorf("the gaps hardly vary: %v", distinct)
	}
}

func TestAFailingFeedBacksOffAloneAndRecovers(t *testing.T) {
	for _, status := range []int{http.StatusNotFound, http.StatusServiceUnavailable} {
		r := newRig(t, func(c *Config) { c.Policy.Max = 3 * time.Hour })
		s := r.newSite(reply(http.StatusOK, rss("", 1)))
		id := r.enrol(s.url)
		r.runUntil(0)
		s.answer(reply(status, ""))
		r.runUntil(11 * time.Hour)
		r.wantVisits(s, "0s 1h 1h15m 1h45m 2h45m 4h45m 7h45m 10h45m")
		if host, _ := r.store.Hosts.Get(t.Context(), r.feed(id).Host()); !host.PausedUntil.IsZero() {
			t.Errorf("a bare %d paused the host", status)
		}
		s.answer(reply(http.StatusOK, rss("", 1)))
		r.runUntil(15 * time.Hour)
		r.wantVisits(s, "13h45m 14h45m")
	}
}

func TestAHostThatAsksUsToWaitIsLeftAlone(t *testing.T) {
	for name, c := range map[string]struct {
		answer http.HandlerFunc
		pause  time.Duration
	}{
		"429 past the maximum interval": {reply(http.StatusTooManyRequests, "", "Retry-After", "108000"), 30 * time.Hour},
		"a bare 429":                    {reply(http.StatusTooManyRequests, ""), 10 * time.Minute},
		"503, capped at two days":       {reply(http.StatusServiceUnavailable, "", "Retry-After", "9999999"), 2 * day},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			s := r.newSite(c.answer)
			first := r.enrol(s.url + "/first")
			r.runUntil(0)
			s.answer(reply(http.StatusOK, rss("", 1)))
			r.enrol(s.url + "/second")
			_, err := r.FetchNow(t.Context(), first)
			r.must(err)
			r.runUntil(c.pause - time.Second)
			r.wantVisits(s, "0s")
			r.runUntil(c.pause + time.Minute)
			if visits := s.take(); len(visits) != 2 {
				t.Errorf("%d requests after the pause, want 2", len(visits))
			}
		})
	}
}

func TestGoneStopsPollingUntilItIsResumed(t *testing.T) {
	r := newRig(t)
	s := r.newSite(reply(http.StatusGone, ""))
	id := r.enrol(s.url)
	r.runUntil(10 * day)
	r.wantVisits(s, "0s")
	s.answer(reply(http.StatusOK, rss("", 1)))
	_, err := r.Resume(t.Context(), id)
	r.must(err)
	r.runUntil(10*day + time.Hour)
	r.wantVisits(s, "240h 241h")
}

func TestOneSuccessEndsAHostsOutage(t *testing.T) {
	r := newRig(t)
	s := r.newSite(reply(http.StatusOK, rss("", 1)))
	r.enrol(s.url + "/early")
	r.runUntil(30 * time.Minute)
	late := r.enrol(s.url + "/late")
	r.runUntil(45 * time.Minute)
	s.answer(reply(http.StatusNotFound, ""))
	r.runUntil(8 * time.Hour) // by now the next tries are at 8h45m and 9h15m
	s.take()
	s.answer(reply(http.StatusOK, rss("", 1)))
	r.runUntil(9 * time.Hour)
	r.wantVisits(s, "8h45m 8h45m")
	if state := r.feed(late).State(); state != feeds.StatePolled {
		t.Errorf("the other feed is %s", state)
	}
}

func TestATurnedOverWindowIsPolledSooner(t *testing.T) {
	r := newRig(t)
	s := r.newSite(reply(http.StatusOK, rss("", 2, 1)))
	r.enrol(s.url)
	r.runUntil(0)
	s.answer(reply(http.StatusOK, rss("", 9, 8)))
	r.runUntil(2 * time.Hour)
	r.wantVisits(s, "0s 1h 1h20m")
}

func TestPushesSlowPollingUntilAPollFindsWhatTheyMissed(t *testing.T) {
	r := newRig(t, func(c *Config) { c.Pushes = true })
	s := r.newSite(reply(http.StatusOK, rss("", 1)))
	id := r.enrol(s.url)
	_, err := r.store.Feeds.Update(t.Context(), id, func(feed *feeds.Feed, _ *feeds.Journal) error {
		feed.Push.Until = epoch.Add(10 * day)
		return nil
	})
	r.must(err)
	r.runUntil(time.Hour)
	r.wantVisits(s, "0s 1h") // a subscription alone proves nothing

	s.answer(reply(http.StatusOK, rss("", 2, 1)))
	_, err = r.store.AcceptPush(t.Context(), id, history.Arrival{Content: history.Bytes(rss("", 2))}, time.Minute)
	r.must(err)
	r.runUntil(30 * time.Hour)
	r.wantVisits(s, "25h")

	r.must(r.store.Feeds.Nudge(t.Context(), id, time.Minute))
	r.runUntil(32 * time.Hour)
	r.wantVisits(s, "30h 30h15m") // the publisher's cache may lag behind its ping

	s.answer(reply(http.StatusOK, rss("", 3, 2, 1)))
	r.runUntil(56 * time.Hour)
	r.wantVisits(s, "54h15m 55h15m")
}

func TestNewRulesTakeEffectAtOnce(t *testing.T) {
	r := newRig(t)
	s := r.newSite(reply(http.StatusOK, rss("", 1)))
	id := r.enrol(s.url)
	r.runUntil(time.Minute)
	r.config.Policy.Max = 40 * time.Minute
	r.must(r.replanAll(t.Context()))
	r.runUntil(45 * time.Minute)

	configure := func(change func(*feeds.Settings)) {
		_, err := r.Configure(t.Context(), id, func(settings *feeds.Settings) error {
			change(settings)
			return r.CheckSettings(*settings)
		})
		r.must(err)
	}
	configure(func(settings *feeds.Settings) { settings.Urgent = true })
	r.runUntil(80 * time.Minute)
	configure(func(settings *feeds.Settings) { settings.MinInterval = 2 * time.Hour })
	r.runUntil(4 * time.Hour)
	configure(func(settings *feeds.Settings) { settings.Paused = true })
	r.runUntil(day)
	r.wantVisits(s, "0s 40m 55m 1h10m 3h10m")
}

func TestACrashLoopCannotHammerAPublisher(t *testing.T) {
	r := newRig(t)
	r.enrol("https://example.com/feed")
	var waits []time.Duration
	for range 6 {
		claims, err := r.store.Polling.Claim(t.Context(), 1, r.pace()) // and then the process dies
		r.must(err)
		next := claims[0].Feed.Poll.Planned
		waits = append(waits, next.Sub(r.now()))
		r.clock.Store(next.UnixNano())
	}
	if got, want := fmt.Sprint(waits), "[10s 40s 2m40s 10m40s 15m0s 15m0s]"; got != want {
		t.Errorf("waits %s, want %s", got, want)
	}
}
