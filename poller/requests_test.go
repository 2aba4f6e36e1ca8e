package poller

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
)

func (r *rig) entries(id string) int { return r.feed(id).Edition.Entries }

func TestValidatorsAreEchoedExactlyAndOnlyFromGoodReplies(t *testing.T) {
	const etag, date = `W/"a b"`, "Sunday, 06-Nov-94 08:49:37 GMT"
	r := newRig(t)
	s := r.newSite(tagged(etag, rss("", 2, 1), "Last-Modified", date))
	id := r.enrol(s.url)
	r.runUntil(2 * time.Hour)
	for _, rejected := range []string{"<html></html>", rss(""), rss("", 2, 1)[:190]} {
		for _, answer := range []http.HandlerFunc{reply(http.StatusOK, rejected, "ETag", `"rejected"`), tagged(etag, "")} {
			s.answer(answer)
			r.runUntil(r.feed(id).Poll.Planned.Sub(epoch))
		}
	}
	for i, v := range s.take() {
		got := v.header.Get("If-None-Match") + v.header.Get("If-Modified-Since")
		if (i == 0) != (got == "") || (i > 0 && got != etag+date) {
			t.Errorf("the request at %v sent the validators %q", v.at, got)
		}
	}
}

func TestNewContentUnderAnOldETagIsTaken(t *testing.T) {
	r := newRig(t)
	s := r.newSite(reply(http.StatusOK, rss("", 1), "ETag", `"same"`))
	id := r.enrol(s.url)
	r.runUntil(0)
	s.answer(reply(http.StatusOK, rss("", 2, 1), "ETag", `"same"`))
	r.runUntil(time.Hour)
	if r.entries(id) != 2 {
		t.Errorf("%d entries, want 2", r.entries(id))
	}
}

func TestAWeeklyAuditFindsAServerThatSays304ForEver(t *testing.T) {
	for _, audit := range []bool{true, false} {
		r := newRig(t, func(c *Config) {
			c.Audit = audit
			c.Policy.Min = day
		})
		s := r.newSite(tagged(`"stuck"`, rss("", 1)))
		id := r.enrol(s.url)
		r.runUntil(8 * day)
		s.answer(tagged(`"stuck"`, rss("", 2, 1)))
		r.runUntil(16 * day)
		var days []int
		for _, v := range s.take() {
			if v.header.Get("If-None-Match") == "" {
				days = append(days, int(v.at/day))
			}
		}
		want := "[0]"
		entries := 1
		if audit {
			want = "[0 7 14 15 16]"
			entries = 2
		}
		if got := fmt.Sprint(days); got != want || r.entries(id) != entries {
			t.Errorf("audit %v: unconditional on days %s with %d entries, want %s with %d", audit, got, r.entries(id), want, entries)
		}
	}
}

func TestAMoveIsAdoptedOnlyIfPermanentRepeatedAndAFeed(t *testing.T) {
	feed := tagged(`"1"`, rss("", 1))
	for name, c := range map[string]struct {
		status, secondHop int
		target            http.HandlerFunc
		credentials       string
		adopted           bool
	}{
		"301 then 308":                   {301, 308, feed, "", true},
		"a temporary hop":                {301, 302, feed, "", false},
		"to a page":                      {301, 301, reply(http.StatusOK, "<html>For sale</html>"), "", false},
		"a private feed to another host": {301, 301, feed, "ann:secret@", false},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			old := r.newSite(feed)
			target := r.newSite(c.target)
			id := r.enrol(strings.Replace(old.url, "//", "//"+c.credentials, 1) + "/feed")
			r.runUntil(0)
			old.answer(func(w http.ResponseWriter, request *http.Request) {
				if request.URL.Path == "/feed" {
					http.Redirect(w, request, "/hop", c.status)
				} else {
					http.Redirect(w, request, target.url+"/new", c.secondHop)
				}
			})
			r.runUntil(time.Hour)
			if r.feed(id).URL != old.url+"/feed" {
				t.Fatal("one redirect moved the feed")
			}
			r.runUntil(6 * time.Hour)
			if (r.feed(id).URL == target.url+"/new") != c.adopted {
				t.Errorf("polled at %s", r.feed(id).URL)
			}
			for _, v := range target.take() {
				if v.header.Get("Authorization") != "" {
					t.Error("the redirect's target got the credentials")
				}
			}
		})
	}
}

func TestARedirectKeepsToItsTargetsPause(t *testing.T) {
	r := newRig(t)
	target := r.newSite(reply(http.StatusTooManyRequests, "", "Retry-After", "7200"))
	for range 2 {
		r.enrol(r.newSite(reply(http.StatusFound, "", "Location", target.url)).url)
	}
	r.runUntil(time.Hour)
	r.wantVisits(target, "0s")
}

func TestTheUserAgentReportsTheAudienceUnlessToldNotTo(t *testing.T) {
	for _, report := range []bool{true, false} {
		r := newRig(t, func(c *Config) { c.ReportAudience = report })
		s := r.newSite(reply(http.StatusOK, rss("", 1)))
		r.must(r.store.NoteVisits(t.Context(), []catalog.Visit{{FeedID: r.enrol(s.url), Sketch: feeds.SketchOf(1<<61, 2<<61, 3<<61)}}))
		r.runUntil(0)
		if agent := s.take()[0].header.Get("User-Agent"); strings.Contains(agent, "3 subscribers") != report {
			t.Errorf("report %v: User-Agent %q", report, agent)
		}
	}
}

func TestAStalledHostHoldsUpNoOther(t *testing.T) {
	r := newRig(t)
	arrived := make(chan struct{}, 8)
	stalled := r.newSite(func(_ http.ResponseWriter, request *http.Request) {
		arrived <- struct{}{}
		<-request.Context().Done()
	})
	for _, path := range []string{"/1", "/2", "/3", "/4"} {
		r.enrol(stalled.url + path)
	}
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	running.Go(func() { r.Run(ctx) })
	<-arrived
	<-arrived

	_, err := r.store.Feeds.AwaitCopy(ctx, r.enrol(r.newSite(reply(http.StatusOK, rss("", 1))).url), time.Minute)
	r.must(err)
	r.wantVisits(stalled, "0s 0s")
}

func TestOddFeedsStillGetConditionalPolls(t *testing.T) {
	var built atomic.Int64
	for name, answer := range map[string]http.HandlerFunc{
		"always cut off, and rebuilt now and then": func(w http.ResponseWriter, r *http.Request) {
			build := fmt.Sprint(built.Add(1) / 8)
			tagged(`"`+build+`"`, strings.TrimSuffix(rss("<lastBuildDate>"+build+"</lastBuildDate>", 1), "</rss>"))(w, r)
		},
		"moved for good to a new address each time": func(w http.ResponseWriter, r *http.Request) {
			if r.URL.RawQuery == "" {
				http.Redirect(w, r, fmt.Sprint("/?session=", built.Add(1)), http.StatusMovedPermanently)
			} else {
				tagged(`"1"`, rss("", 1))(w, r)
			}
		},
	} {
		r := newRig(t)
		r.enrol(r.newSite(answer).url)
		r.runUntil(23 * time.Hour)
		if r.store.Tally.Totals().UpstreamNotModified < 12 {
			t.Errorf("%s: only %d of 24 polls got a 304", name, r.store.Tally.Totals().UpstreamNotModified)
		}
	}
}

func TestA304DoesNotHideTheRestOfACutDocumentForLong(t *testing.T) {
	r := newRig(t)
	whole := rss("", 3, 2, 1)
	s := r.newSite(tagged(`"1"`, whole[:len(whole)-100]))
	id := r.enrol(s.url)
	r.runUntil(2 * time.Hour)
	s.answer(tagged(`"1"`, whole))
	r.runUntil(day + time.Hour)
	if r.entries(id) != 3 {
		t.Errorf("%d entries, want 3", r.entries(id))
	}
}
