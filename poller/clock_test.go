package poller

import (
	"bytes"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"feedweir/poller/schedule"
	"feedweir/store/feeds"
)

// step sets the clock back to a time after the epoch, and does what the daemon then does.
func (r *rig) step(offset time.Duration) {
	r.t.Helper()
	r.clock.Store(epoch.Add(offset).UnixNano())
	r.must(r.BringBack(r.t.Context()))
}

func TestPollingGoesOnAfterAClockThatWasFast(t *testing.T) {
	for _, fast := range []time.Duration{3 * time.Hour, 30 * day} {
		for name, c := range map[string]struct {
			answer http.HandlerFunc
			next   time.Duration // after the clock is right again
		}{
			"a poll":     {reply(200, rss("", 1)), time.Hour},
			"a failure":  {reply(500, ""), 15 * time.Minute},
			"a 429":      {reply(429, "", "Retry-After", "1800"), 30 * time.Minute},
			"rate limit": {reply(200, rss("", 1), "RateLimit", `"a";r=0;t=600`), time.Hour},
		} {
			t.Run(name+" "+fast.String(), func(t *testing.T) {
				r := newRig(t, func(c *Config) { c.HostGap = time.Second })
				s := r.newSite(reply(200, rss("", 1)))
				id := r.enrol(s.url)
				r.runUntil(time.Minute)
				s.answer(c.answer)
				r.clock.Store(epoch.Add(fast).UnixNano())
				r.runUntil(fast)
				s.answer(reply(200, rss("", 1)))
				s.take()

				r.step(2 * time.Minute)
				r.step(2 * time.Minute)
				r.runUntil(2*time.Minute + c.next + time.Minute)
				r.wantVisits(s, (2*time.Minute + c.next).String())
				_, err := r.FetchNow(t.Context(), id)
				r.must(err)
				r.runUntil(2*time.Minute + c.next + time.Minute)
				r.wantRequests(s, 1)
			})
		}
	}
}

func TestWhatBeganUnderAFastClockIsTakenUpAtOnce(t *testing.T) {
	r := newRig(t, func(c *Config) { c.HostGap = time.Second })
	s := r.newSite(reply(200, rss("", 1)))
	r.clock.Store(epoch.Add(30 * day).UnixNano())
	ids := r.enrolMany(s, "/", 3)
	for range 2 { // their node dies, and leaves the host no room
		_, err := r.claim(t.Context(), 1)
		r.must(err)
		r.clock.Add(int64(2 * time.Second))
	}
	r.step(0)
	r.runUntil(2 * time.Minute)
	for _, id := range ids {
		if r.entries(id) != 1 {
			t.Errorf("no copy; next poll at %v", r.feed(id).Poll.Planned)
		}
	}
}

func TestAFeedThatAnotherNodeHasJustBroughtBackIsNotPolledEarly(t *testing.T) {
	r := newRig(t)
	s := r.newSite(reply(200, rss("", 1)))
	r.clock.Store(epoch.Add(30 * day).UnixNano())
	id := r.enrol(s.url)
	r.runUntil(30*day + time.Minute)
	r.must(r.store.Feeds.Nudge(t.Context(), id, 30*time.Minute))
	r.runUntil(30*day + 2*time.Minute)
	s.take()
	r.clock.Store(epoch.UnixNano())

	otherNode := sync.OnceFunc(func() {
		r.must(r.BringBack(t.Context()))
		r.must(r.store.Feeds.Nudge(t.Context(), id, 30*time.Minute))
	})
	overtaken := func(feed *feeds.Feed) bool {
		otherNode()
		return r.isAhead(feed)
	}
	r.must(r.store.Feeds.UpdateFeeds(t.Context(), overtaken, r.bringBack))
	r.runUntil(time.Minute)
	r.wantRequests(s, 0)
}

func TestAClockIn1970ErasesNothingThatWasLearned(t *testing.T) {
	r := newRig(t, func(c *Config) { c.Policy.Strategy = schedule.Auto })
	id := r.enrol(r.newSite(r.publish(crowd(1, 1))).url + "/0")
	r.runUntil(time.Hour)
	before, err := r.store.Feeds.Journal(t.Context(), id)
	r.must(err)
	r.clock.Store(int64(time.Hour))
	r.must(r.BringBack(t.Context()))
	after, err := r.store.Feeds.Journal(t.Context(), id)
	r.must(err)
	if len(before.Learned) == 0 || !bytes.Equal(before.Learned, after.Learned) {
		t.Errorf("the state went from %d to %d bytes", len(before.Learned), len(after.Learned))
	}
}

func TestLiftingThePauseOfACrowdedHostGivesTheFailingFeedItsTurn(t *testing.T) {
	r := newRig(t, func(c *Config) {
		c.Policy.Min = 5 * time.Second
		c.Policy.Max = 10 * time.Second
		c.HostGap = time.Second
	})
	s := r.newSite(reply(200, rss("", 1)))
	r.enrolMany(s, "/", 30)
	r.runUntil(time.Minute)
	s.answer(reply(429, "", "Retry-After", "3600"))
	s.take()
	r.runUntil(5 * time.Minute)
	failed := s.take()[0].path
	s.answer(reply(200, rss("", 1)))
	r.must(r.store.Feeds.ResumeHost(t.Context(), feeds.HostOf(s.url)))
	r.runUntil(5*time.Minute + 10*time.Second)
	var paths []string
	for _, v := range s.take() {
		paths = append(paths, v.path)
	}
	if len(paths) == 0 || paths[0] != failed {
		t.Errorf("asked for %s, but %s was failing", strings.Join(paths, " "), failed)
	}
}
