package poller

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"feedweir/store/document"
	"feedweir/store/feeds"
)

func TestAServerThatWantsHTMLInAcceptGivesItsFeed(t *testing.T) {
	// A 406 or 415 names the cause. Any other status is found out by the retries.
	for status, within := range map[int]time.Duration{406: time.Minute, 415: time.Minute, 403: 6 * time.Hour} {
		r := newRig(t)
		s := r.newSite(func(w http.ResponseWriter, request *http.Request) {
			if strings.Contains(request.Header.Get("Accept"), "text/html") {
				reply(200, rss("", 1))(w, request)
			} else {
				w.WriteHeader(status)
			}
		})
		id := r.enrol(s.url)
		r.runUntil(within)
		if r.entries(id) != 1 {
			t.Errorf("%d: no feed after %v: %s", status, within, r.remarks(id))
		}
		s.take()
		r.runUntil(within + time.Hour)
		r.wantRequests(s, 1)
	}
}

func (r *rig) wantRequests(s *site, want int) {
	r.t.Helper()
	if got := len(s.take()); got != want {
		r.t.Errorf("%d requests, want %d", got, want)
	}
}

func TestAFeedUnderAnErrorStatusAddsEntriesAndRemovesNone(t *testing.T) {
	for status, state := range map[int]feeds.State{
		403: feeds.StatePolled, 404: feeds.StatePolled, 500: feeds.StatePolled, 503: feeds.StatePolled,
		410: feeds.StateGone, 429: feeds.StateFailing,
	} {
		r := newRig(t)
		s := r.newSite(reply(200, rss("", 2, 1), "ETag", `"good"`))
		id := r.enrol(s.url)
		r.runUntil(time.Minute)
		s.answer(reply(status, rss("", 3, 1), "ETag", `"error"`))
		r.runUntil(time.Hour)
		feed := r.feed(id)
		if r.entries(id) != 3 || feed.State() != state || feed.Poll.ETag == `"error"` {
			t.Errorf("%d: %d entries, %s, ETag %s", status, r.entries(id), feed.State(), feed.Poll.ETag)
		}
		if state == feeds.StatePolled && (feed.Poll.ErrorStatus != status || !strings.Contains(r.remarks(id), "error status")) {
			t.Errorf("%d is not recorded: %s", status, r.remarks(id))
		}
	}
}

func TestAFirstFetchUnderAnErrorStatusNeedsAFeedWithEntries(t *testing.T) {
	for body, want := range map[string]feeds.State{
		rss("", 1): feeds.StatePolled,
		`{"version":"https://jsonfeed.org/version/1.1","title":"T","items":[{"id":"1","content_text":"a"}]}`: feeds.StatePolled,
		rss(""):                               feeds.StateFailing,
		"<html><body>Not found</body></html>": feeds.StateFailing,
	} {
		r := newRig(t)
		id := r.enrol(r.newSite(reply(404, body)).url)
		r.runUntil(time.Minute)
		feed := r.feed(id)
		if feed.State() != want || (want == feeds.StateFailing && feed.Poll.Failure.Cause != feeds.CauseNotFound) {
			t.Errorf("%s: %s, %v", body, feed.State(), feed.Poll.Failure)
		}
	}
}

func TestDiscoverFindsFeedsInLinkHeaders(t *testing.T) {
	const links = `</wp-json/1>; rel="alternate"; type="application/json", </de>; rel=alternate; hreflang=de, ` +
		`</news>; rel="alternate"; type="application/atom+xml"; title="News, daily"`
	r := newRig(t)
	for _, page := range []string{"<html></html>", "", `<link rel="alternate" type="application/atom+xml" href="/news">`} {
		s := r.newSite(reply(200, page, "Link", links))
		found, err := r.Discover(t.Context(), s.url+"/", feeds.Request{})
		if want := []document.Candidate{{URL: s.url + "/news", Title: "News, daily"}}; err != nil || !slices.Equal(found, want) {
			t.Errorf("page %q: found %v, %v", page, found, err)
		}
	}
}
