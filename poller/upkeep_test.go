package poller

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
	"feedweir/store/history"
)

func (r *rig) configure(id string, change func(*feeds.Settings)) {
	r.t.Helper()
	_, err := r.Configure(r.t.Context(), id, func(settings *feeds.Settings) error {
		change(settings)
		return r.CheckSettings(*settings)
	})
	r.must(err)
}

func (r *rig) body(id string) string {
	r.t.Helper()
	reading, err := r.store.History.Read(r.t.Context(), id)
	r.must(err)
	return string(reading.Body.Bytes)
}

func (r *rig) address(url string) feeds.Address {
	r.t.Helper()
	address, err := feeds.ParseAddress(url)
	r.must(err)
	return address
}

// found returns the id of the feed that a reader gets for an address, or "".
func (r *rig) found(url string) string {
	r.t.Helper()
	feed, err := r.store.Feeds.Find(r.t.Context(), r.address(url))
	if !errors.Is(err, db.ErrNotFound) {
		r.must(err)
	}
	return feed.ID
}

// blog returns a feed whose ids and links are those of one site.
func blog(site string, posts ...int) string {
	var b strings.Builder
	for _, n := range posts {
		fmt.Fprintf(&b, "<item><guid isPermaLink=\"false\">%s%d</guid><link>https://%[1]s.test/%[2]d</link><title>Post %[2]d</title><pubDate>%s</pubDate></item>",
			site, n, epoch.Add(time.Duration(n-100)*day).Format(time.RFC1123Z))
	}
	return rss(b.String())
}

// wantIDs checks the entries that a reader gets who has a version, or none.
func (r *rig) wantIDs(id string, since feeds.Version, want string) {
	r.t.Helper()
	reading, err := r.store.History.CatchUp(r.t.Context(), id, since)
	r.must(err)
	var got []string
	for _, guid := range regexp.MustCompile(`([^>]*)</guid>`).FindAllSubmatch(reading.Body.Bytes, -1) {
		got = append(got, string(guid[1]))
	}
	if strings.Join(got, " ") != want {
		r.t.Errorf("entries %v, want %s", got, want)
	}
}

func TestAChangeOfAddressKeepsEverythingAndRepeatsNothing(t *testing.T) {
	r := newRig(t)
	old := r.newSite(tagged(`"1"`, blog("old", 3, 2, 1)))
	moved := r.newSite(tagged(`"1"`, blog("new", 4, 3, 2)))
	id := r.enrol(old.url)
	r.runUntil(0)
	had := r.feed(id).Edition.Version
	old.answer(reply(410, ""))
	r.runUntil(day)
	_, err := r.ChangeAddress(t.Context(), id, r.address(moved.url), nil)
	r.must(err)
	r.runUntil(day + time.Hour)
	r.wantVisits(moved, "24h 25h")
	r.wantIDs(id, had, "new4 old3 old2")
	if r.found(old.url) != id || r.found(moved.url) != id || r.feed(id).State() != feeds.StatePolled {
		t.Errorf("the addresses find %q and %q; %+v", r.found(old.url), r.found(moved.url), r.feed(id).Poll)
	}

	other := r.enrol(old.url + "/other")
	_, err = r.ChangeAddress(t.Context(), other, r.address(moved.url), nil)
	if duplicate, ok := errors.AsType[*catalog.DuplicateError](err); !ok || duplicate.FeedID != id {
		t.Errorf("taking another feed's address: %v", err)
	}
	if _, err := r.ChangeAddress(t.Context(), other, r.address("https://feeds.test/x/f/"+id), nil); !errors.Is(err, feeds.ErrBadAddress) {
		t.Errorf("taking an address of our own: %v", err)
	}
	r.must(r.store.Remove(t.Context(), id))
	if again := r.enrol(moved.url); again == id || r.found(old.url) != "" {
		t.Error("a removed feed's addresses still lead to it")
	}
}

func TestSavingCredentialsSupersedesThePollInFlight(t *testing.T) {
	r := newRig(t)
	s := r.newSite(tagged(`"teaser"`, rss("", 1)))
	id := r.enrol(s.url)
	r.runUntil(0)
	s.take()
	s.answer(func(w http.ResponseWriter, request *http.Request) {
		if request.Header.Get("Authorization") == "" {
			r.configure(id, func(settings *feeds.Settings) { settings.Request.Bearer = "secret" })
			tagged(`"teaser"`, "")(w, request)
		} else {
			tagged(`"teaser"`, rss("", 2, 1))(w, request)
		}
	})
	r.runUntil(time.Hour + time.Minute)
	if visits := s.take(); len(visits) != 2 || visits[1].header.Get("If-None-Match") != "" || r.entries(id) != 2 {
		t.Errorf("%d entries after %v", r.entries(id), visits)
	}
}

func TestALongFailingFeedsSiteIsSearchedOnce(t *testing.T) {
	r := newRig(t)
	home := r.newSite(reply(200, `<link rel="alternate" type="application/atom+xml" href="/atom">`))
	s := r.newSite(reply(200, rss("<link>"+home.url+"</link>", 1)))
	id := r.enrol(strings.Replace(s.url, "//", "//ann:secret@", 1))
	r.runUntil(0)
	s.answer(http.NotFound)
	r.runUntil(day)
	r.wantVisits(home, "")
	r.runUntil(30 * day)
	visits := home.take()
	feed := r.feed(id)
	if len(visits) != 1 || visits[0].header.Get("Authorization") != "" || feed.URL != s.url+"/" || !slices.Equal(feed.Search.Found, []string{home.url + "/atom"}) {
		t.Errorf("after %v the feed is at %s, and is offered %q", visits, feed.URL, feed.Search.Found)
	}
}

func TestWeNeverPollOurselves(t *testing.T) {
	r := newRig(t)
	s := r.newSite(reply(200, rss("", 1)))
	id := r.enrol(s.url)
	r.runUntil(0)
	ourselves := r.newSite(reply(200, rss("", 1), "Cache-Status", "feedweir; hit", "Link", `</f/`+id+`>; rel="canonical"`))
	for i, answer := range []http.HandlerFunc{
		reply(301, "", "Location", ourselves.url+"/f/"+id),
		reply(301, "", "Location", ourselves.url+"/feed/"+s.url),
		*ourselves.handler.Load(), // the blog's own server passes the request on
	} {
		s.answer(answer)
		r.runUntil(time.Duration(i+1) * 2 * day)
		if feed := r.feed(id); feed.Poll.Failure == nil || feed.Poll.Failure.Cause != feeds.CauseLoop || feed.URL != s.url+"/" {
			t.Errorf("case %d: at %s with %+v", i, feed.URL, feed.Poll.Failure)
		}
	}

	// The first release adopted such an address, and subscribed to its own hub.
	_, err := r.store.Feeds.Update(t.Context(), id, func(feed *feeds.Feed, _ *feeds.Journal) error {
		feed.Move(r.address(ourselves.url + "/f/" + id))
		feed.Edition.Hubs = []string{ourselves.url + "/hub"}
		return nil
	})
	r.must(err)
	ourselves.take()
	r.runUntil(8 * day)
	r.wantVisits(ourselves, "")
	feed := r.feed(id)
	if feed.Poll.Failure.Cause != feeds.CauseLoop || len(feed.Edition.Hubs) > 0 || len(feed.Search.Found) != 1 {
		t.Fatalf("a stored loop: %+v", feed)
	}
	s.answer(reply(200, rss("", 2, 1), "Link", `<`+ourselves.url+`/f/`+id+`>; rel="self canonical"`))
	_, err = r.ChangeAddress(t.Context(), id, r.address(feed.Search.Found[0]), nil)
	r.must(err)
	r.runUntil(8*day + time.Minute)
	if r.entries(id) != 2 {
		t.Errorf("not mended: %s", r.remarks(id))
	}
}

func TestFeedsInheritTheirHostsSettings(t *testing.T) {
	r := newRig(t)
	s := r.newSite(reply(200, rss("", 1)))
	present := r.enrol(s.url + "/present")
	own := r.enrol(s.url + "/own")
	r.configure(own, func(settings *feeds.Settings) {
		settings.Request.UserAgent = "own"
		settings.MaxInterval = 2 * time.Hour
	})
	r.runUntil(0)
	s.take()
	// This is all that a kill may leave of a change. The next start finishes it.
	_, err := r.store.Feeds.ConfigureHost(t.Context(), feeds.HostOf(s.url), func(settings *feeds.HostSettings) error {
		*settings = feeds.HostSettings{UserAgent: "host", MinInterval: 3 * time.Hour}
		return nil
	})
	r.must(err)
	r.must(r.upkeep(t.Context(), ""))
	r.runUntil(time.Minute)
	r.enrol(s.url + "/future")
	r.runUntil(3*time.Hour + 30*time.Second)
	var got []string
	for _, v := range s.take() {
		got = append(got, fmt.Sprint(v.at, v.path, " ", v.header.Get("User-Agent")))
	}
	if want := []string{"1m0s/future host", "2h0m0s/own own", "3h0m0s/present host"}; !slices.Equal(got, want) {
		t.Errorf("polls %q, want %q", got, want)
	}
	want := feeds.Levels{UserAgent: "feed", MaxInterval: "feed", MinInterval: "host", Proxy: "default", HTTP1: "default"}
	if got := r.feed(own).Levels(); got != want {
		t.Errorf("levels %+v, want %+v", got, want)
	}
	if moved, err := r.ChangeAddress(t.Context(), present, r.address("https://other.test/"), nil); err != nil || moved.Inherited != (feeds.HostSettings{}) {
		t.Errorf("a feed that left the host has %+v, %v", moved.Inherited, err)
	}
}

func TestAHostsPauseCanBeLifted(t *testing.T) {
	r := newRig(t)
	s := r.newSite(reply(429, "", "Retry-After", "86400"))
	ids := []string{r.enrol(s.url + "/1"), r.enrol(s.url + "/2")}
	r.runUntil(time.Hour)
	s.answer(reply(200, rss("", 1)))
	r.must(r.store.Feeds.ResumeHost(t.Context(), feeds.HostOf(s.url)))
	r.runUntil(time.Hour + time.Minute)
	if r.entries(ids[0])+r.entries(ids[1]) != 2 {
		t.Errorf("after %v: %s, %s", s.take(), r.remarks(ids[0]), r.remarks(ids[1]))
	}
}

func TestOnlyAHeaderThatMayHoldASecretMakesAFeedPrivate(t *testing.T) {
	r := newRig(t)
	s := r.newSite(reply(200, rss("", 1)))
	for header, private := range map[feeds.Header]bool{
		{Name: "accept-language", Value: "de"}:              false,
		{Name: "Referer", Value: "https://a.test/"}:         false,
		{Name: "Referer", Value: "https://a.test/?token=1"}: true,
		{Name: "X-Api-Key", Value: "k"}:                     true,
	} {
		url := fmt.Sprintf("%s/%x", s.url, header)
		id := r.enrol(url)
		r.configure(id, func(settings *feeds.Settings) { settings.Request.Headers = []feeds.Header{header} })
		if hidden := r.found(url) != id; hidden != private || r.feed(id).Settings.Request.Private() != private {
			t.Errorf("%v: hidden %v, want %v", header, hidden, private)
		}
	}
	if stored := (feeds.Request{Headers: []feeds.Header{{Name: "Accept", Value: "*/*"}}}); !stored.Private() {
		t.Error("a feed that the first release made private over a header is public now")
	}
}

func TestTheRunningPollerKeepsMergedFeedsUpToDate(t *testing.T) {
	r := newRig(t)
	s := r.newSite(reply(200, blog("a", 1)))
	merged := r.enrol(s.url + "/1")
	kept := r.enrol(s.url + "/2")
	r.runUntil(0)
	_, err := r.store.Merge(t.Context(), merged, kept)
	r.must(err)
	changed, stopWatching := r.store.Wakeups(catalog.Topic)
	defer stopWatching()
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	running.Go(func() { r.Run(ctx) })
	for _, post := range []int{2, 3} {
		_, err = r.store.AcceptPush(ctx, kept, history.Arrival{Content: history.Bytes(blog("a", post))}, time.Minute)
		r.must(err)
		for !strings.Contains(r.body(merged), fmt.Sprint("Post ", post)) {
			select {
			case <-changed:
			case <-ctx.Done():
				t.Fatalf("post %d never reached the merged feed", post)
			}
		}
	}
}
