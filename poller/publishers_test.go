package poller

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"feedweir/store/feeds"
)

// routes answers by path, and with 404 for any other.
type routes map[string]http.HandlerFunc

func (all routes) serve(w http.ResponseWriter, r *http.Request) {
	if handler := all[r.URL.Path]; handler != nil {
		handler(w, r)
	} else {
		http.NotFound(w, r)
	}
}

func (r *rig) remarks(id string) string {
	r.t.Helper()
	journal, err := r.store.Feeds.Journal(r.t.Context(), id)
	r.must(err)
	return fmt.Sprint(journal.Fetches)
}

func TestAServerThatCannotTakeTheUsualRequestIsAskedInAWayThatItCan(t *testing.T) {
	status := func(code int) http.HandlerFunc { return reply(code, "") }
	for name, c := range map[string]struct {
		header string
		choke  http.HandlerFunc
		needs  feeds.Workarounds
	}{
		"400":               {"If-None-Match", status(400), feeds.Unconditional},
		"403":               {"If-None-Match", status(403), feeds.Unconditional},
		"404":               {"If-None-Match", status(404), feeds.Unconditional},
		"500":               {"If-None-Match", status(500), feeds.Unconditional},
		"an empty 200":      {"If-None-Match", status(200), feeds.Unconditional},
		"hanging up":        {"If-None-Match", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, feeds.Unconditional},
		"500 for any codec": {"Accept-Encoding", status(500), feeds.Unnegotiated},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			s := r.newSite(func(w http.ResponseWriter, request *http.Request) {
				if request.Header.Get(c.header) != "" {
					c.choke(w, request)
				} else {
					reply(200, rss("", int(r.now().Sub(epoch)/time.Hour)), "ETag", `"x"`)(w, request)
				}
			})
			id := r.enrol(s.url)
			r.runUntil(4 * time.Hour)
			s.take()
			r.runUntil(10 * time.Hour)
			feed := r.feed(id)
			visits := s.take()
			if feed.Poll.Failure != nil || feed.Poll.Workarounds&c.needs == 0 || len(visits) != 6 || r.now().Sub(feed.Edition.LastNew) > time.Hour {
				t.Errorf("%d requests in 6 hours, and then %+v", len(visits), feed.Poll)
			}

			s.answer(tagged(`"y"`, rss("", 99)))
			r.runUntil(8 * day)
			if r.feed(id).Poll.Workarounds != 0 || r.store.Tally.Totals().UpstreamNotModified == 0 {
				t.Errorf("a week after the server was mended: %+v", r.feed(id).Poll)
			}
		})
	}
}

func TestAnOutageTeachesNoWorkaround(t *testing.T) {
	for down := time.Hour; down < 5*time.Hour; down += 30 * time.Minute {
		r := newRig(t)
		up := tagged(`"1"`, rss("", 1))
		s := r.newSite(up)
		id := r.enrol(s.url)
		r.runUntil(0)
		s.answer(reply(500, ""))
		r.runUntil(down)
		s.answer(up)
		s.take()
		r.runUntil(12 * time.Hour)
		unconditional := slices.DeleteFunc(s.take(), func(v visit) bool { return v.header.Get("If-None-Match") != "" })
		if len(unconditional) > 1 || r.feed(id).Poll.Workarounds != 0 {
			t.Errorf("after %v down: %d unconditional requests, and %+v", down, len(unconditional), r.feed(id).Poll)
		}
	}
}

func podcast(newURL string, items ...int) string {
	return strings.Replace(rss("<itunes:new-feed-url>"+newURL+"</itunes:new-feed-url>", items...),
		"<rss ", `<rss xmlns:itunes="http://www.itunes.com/dtds/podcast-1.0.dtd" `, 1)
}

func TestAnAnnouncedMoveIsFollowedWithTheCareOfA301(t *testing.T) {
	good := func(_, self string) http.HandlerFunc { return tagged(`"1"`, podcast(self, 3, 2, 1)) }
	for name, c := range map[string]struct {
		target      func(old, self string) http.HandlerFunc
		then        http.HandlerFunc // what the old address answers after one announcement, if not the same
		credentials string
		adopted     bool
	}{
		"to a feed":           {target: good, adopted: true},
		"and then gone":       {target: good, then: reply(410, ""), adopted: true},
		"and then taken back": {target: good, then: reply(200, rss("", 2, 1))},
		"of a private feed":   {target: good, credentials: "ann:secret@"},
		"to a page":           {target: func(_, _ string) http.HandlerFunc { return reply(200, "<html>For sale</html>") }},
		"to an empty feed":    {target: func(_, _ string) http.HandlerFunc { return reply(200, rss("")) }},
		"to a 410":            {target: func(_, _ string) http.HandlerFunc { return reply(410, "") }},
		"to an alias":         {target: func(old, _ string) http.HandlerFunc { return reply(301, "", "Location", old) }},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			old := r.newSite(nil)
			target := r.newSite(nil)
			old.answer(tagged(`"1"`, podcast(target.url+"/new", 2, 1)))
			target.answer(c.target(old.url+"/", target.url+"/new"))
			id := r.enrol(strings.Replace(old.url, "//", "//"+c.credentials, 1))
			r.runUntil(0)
			if c.then != nil {
				old.answer(c.then)
			}
			r.runUntil(12 * time.Hour)
			feed := r.feed(id)
			visits := target.take()
			switch {
			case feed.State() != feeds.StatePolled || (feed.URL == target.url+"/new") != c.adopted:
				t.Errorf("%s at %s: %s", feed.State(), feed.URL, r.remarks(id))
			case c.adopted && (r.entries(id) != 3 || len(old.take()) != 2 || visits[0].at > time.Hour):
				t.Errorf("%d entries after %v", r.entries(id), visits)
			case !c.adopted && (r.entries(id) != 2 || len(visits) > 1):
				t.Errorf("%d entries, and %d requests to the address that was not adopted", r.entries(id), len(visits))
			case c.credentials != "" && (len(visits) > 0 || !slices.Equal(feed.Search.Found, []string{target.url + "/new"})):
				t.Errorf("the target was asked %d times, and the operator is offered %q", len(visits), feed.Search.Found)
			}
		})
	}
}

func TestAPageThatPointsToTheFeedNeverFreezesIt(t *testing.T) {
	for page, permanent := range map[string]bool{
		`<html><meta http-equiv="refresh" content="0;url=/feed"></html>`: false,
		`<redirect><newLocation>/feed</newLocation></redirect>`:          true,
	} {
		r := newRig(t)
		static := func(body string, modified time.Time) http.HandlerFunc {
			return func(w http.ResponseWriter, request *http.Request) {
				http.ServeContent(w, request, "", modified, strings.NewReader(body))
			}
		}
		pointer := static(page, epoch.Add(-day))
		s := r.newSite(routes{"/": pointer, "/feed": static(rss("", 1), epoch)}.serve)
		id := r.enrol(s.url)
		r.runUntil(3 * time.Hour)
		s.answer(routes{"/": pointer, "/feed": static(rss("", 2, 1), epoch.Add(time.Hour))}.serve)
		r.runUntil(6 * time.Hour)
		if moved := r.feed(id).URL == s.url+"/feed"; r.entries(id) != 2 || moved != permanent || r.store.Tally.Totals().UpstreamNotModified < 3 {
			t.Errorf("%s: %d entries at %s: %s", page, r.entries(id), r.feed(id).URL, r.remarks(id))
		}
	}
}

func TestAHomePageIsRefusedWithTheFeedThatItNames(t *testing.T) {
	r := newRig(t)
	s := r.newSite(reply(200, `<!DOCTYPE html><link rel="alternate" type="application/rss+xml" href="/?feed=rss2&key=0123456789abcdef">`))
	id := r.enrol(s.url + "/feed/")
	r.runUntil(0)
	feed := r.feed(id)
	poll := feed.Poll
	if poll.Failure.Cause != feeds.CauseNotFeed || !strings.HasSuffix(poll.Failure.Message, s.url+"/?feed=rss2&key=…") ||
		!slices.Equal(feed.Search.Found, []string{s.url + "/?feed=rss2&key=0123456789abcdef"}) {
		t.Errorf("%q, offering %q", poll.Failure.Message, feed.Search.Found)
	}
}

func TestTheCharsetSettingMendsAWrongLabelAndBringsNothingBackAsNew(t *testing.T) {
	r := newRig(t)
	s := r.newSite(tagged(`"1"`, strings.Replace(rss("", 1), "Item", "\xf0\xd2\xc9\xd7\xc5\xd4", 1), "Content-Type", "text/xml; charset=utf-8"))
	id := r.enrol(s.url)
	r.runUntil(0)
	if r.feed(id).Edition.CharsetProblem == "" {
		t.Error("no cause is named for text that does not decode")
	}
	if r.CheckSettings(feeds.Settings{Charset: "klingon"}) == nil {
		t.Error("an unknown charset was accepted")
	}
	r.configure(id, func(settings *feeds.Settings) { settings.Charset = "koi8-r" })
	r.runUntil(time.Minute)
	journal, err := r.store.Feeds.Journal(t.Context(), id)
	r.must(err)
	if problem := r.feed(id).Edition.CharsetProblem; problem != "" || !strings.Contains(r.body(id), "Привет") || journal.Fetches[0].New != 0 {
		t.Errorf("%q, %d new in %s", problem, journal.Fetches[0].New, r.body(id))
	}
}
