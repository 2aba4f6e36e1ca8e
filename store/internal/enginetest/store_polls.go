package enginetest

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"feedweir/store"
	"feedweir/store/db"
	"feedweir/store/document"
	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
	"feedweir/store/history"
	"feedweir/store/internal/engine"
	"feedweir/store/polling"
)

func pollCases() []testCase {
	return []testCase{
		storeCase("a poll says what is new and what is edited", newAndEdited),
		storeCase("false changes make no version", falseChanges),
		storeCase("a corrected date is a change", correctedDate),
		storeCase("what is no feed leaves the last good copy", lastGoodCopy),
		storeCase("a cut document only adds", cutDocument),
		storeCase("an empty feed is believed when it repeats", emptyFeed),
		storeCase("two servers do not make entries blink", twoServers),
		storeCase("an older copy that we never saw only adds", unseenOlderCopy),
		storeCase("a hiccup that was believed is undone at once", hiccups),
		storeCase("a lone entry dated now is no change", loneEntryDatedNow),
		storeCase("a window that turned over is flagged", turnover),
		storeCase("the original is kept byte for byte", originalKept),
		storeCase("a damaged body is fetched again", damagedBody),
		storeCase("polls that end together each have their own outcome", endingTogether),
	}
}

func endingTogether(f *fixture) {
	const feedCount = 40
	for i := 1; i < feedCount; i++ {
		f.enrol(fmt.Sprintf("https://site%d.example/feed", i))
	}
	var claims []polling.Claim
	for range feedCount {
		claims = append(claims, f.claim()...)
	}
	want(f, "claims", len(claims), feedCount)
	stopped, stop := context.WithCancel(f.t.Context())
	stop()
	fates := []error{nil, store.ErrSuperseded, nil, context.Canceled, nil, catalog.ErrDuplicate}
	secret := feeds.Request{Bearer: "secret"}
	outcomes := make([]error, feedCount)
	var polls sync.WaitGroup
	start := make(chan struct{})
	for i := range claims {
		ctx := f.t.Context()
		feed := &claims[i].Feed
		fate := fates[i%len(fates)]
		switch {
		case errors.Is(fate, store.ErrSuperseded):
			f.must(f.Remove(ctx, feed.ID))
		case errors.Is(fate, context.Canceled):
			ctx = stopped
		case errors.Is(fate, catalog.ErrDuplicate): // which fails the whole transaction
			_, _, err := f.Feeds.Enrol(ctx, catalog.Enrolment{Address: f.address(feed.URL), Settings: feeds.Settings{Request: secret}})
			f.must(err)
		}
		polls.Go(func() {
			<-start
			_, outcomes[i] = f.FinishPoll(ctx, &claims[i], store.PollResult{Conclude: func(feed *feeds.Feed, _ *feeds.Journal, _ feeds.Change) {
				feed.Poll.Failures++
				if errors.Is(fate, catalog.ErrDuplicate) {
					feed.Settings.Request = secret
				}
			}})
		})
	}
	close(start)
	polls.Wait()
	for i, outcome := range outcomes {
		fate := fates[i%len(fates)]
		times := 0
		if !errors.Is(outcome, fate) {
			f.t.Errorf("poll %d ended with %v, want %v", i, outcome, fate)
		} else if fate == nil {
			times = 1
		}
		feed, _ := f.Feeds.Get(f.t.Context(), claims[i].Feed.ID) // some are removed
		want(f, fmt.Sprint("the times that poll ", i, " was stored"), feed.Poll.Failures, times)
	}
}

func newAndEdited(f *fixture) {
	_, err := f.History.Read(f.t.Context(), f.id)
	want(f, "reading before the first poll", err, history.ErrNoCopy)
	var events int
	defer f.Watch(func(event db.Signal) {
		if event == (db.Signal{Topic: catalog.Topic, Key: f.id}) {
			events++
		}
	})()

	first := f.poll(atom("2 1"))
	want(f, "first", first.First && first.Changed && first.New == 2, true)
	before := f.version()
	change := f.poll(atom("3 2' 1"))
	want(f, "new", change.New, 1)
	want(f, "edited", change.Edited, 1)
	want(f, "the version", f.version(), before+3600)
	want(f, "events", events, 2)

	reading, err := f.History.Read(f.t.Context(), f.id)
	f.must(err)
	want(f, "the body", string(reading.Body.Bytes), atom("3 2' 1"))
	journal, err := f.Feeds.Journal(f.t.Context(), f.id)
	f.must(err)
	want(f, "posts to learn", len(journal.Unlearned), 3)
	headlines, err := f.History.Headlines(f.t.Context(), f.id)
	f.must(err)
	want(f, "the newest headline", headlines[0].Title, "entry 3")
}

func falseChanges(f *fixture) {
	f.poll(atom("3 2 1"))
	version := f.version()
	for what, raw := range map[string]string{
		"a build date":           strings.Replace(atom("3 2 1"), "2026-01-01", "2026-02-02", 1),
		"a comment":              strings.Replace(atom("3 2 1"), "<entry>", "<!-- made in 0.2 s --><entry>", 1),
		"another order":          atom("1 3 2"),
		"dates that are now":     dated(atom("3 2 1"), f.Now().Add(time.Hour)),
		"now, in the wrong zone": dated(atom("3 2 1"), f.Now().Add(-7*time.Hour)),
	} {
		change := f.poll(raw)
		want(f, what+" is a change", change.Changed || change.Doubted, false)
	}
	want(f, "the version", f.version(), version)
	want(f, "a new title is a change", f.poll(strings.Replace(atom("3 2 1"), ">Feed<", ">Renamed<", 1)).Changed, true)
}

func correctedDate(f *fixture) {
	f.poll(atom("2 1"))
	want(f, "edited", f.poll(strings.Replace(atom("2 1"), "2025-01-01T02", "2025-01-01T09", 1)).Edited, 1)
}

func lastGoodCopy(f *fixture) {
	f.poll(atom("2 1"))
	for _, raw := range []string{"", "<html><body>Down for repairs</body></html>", `{"error": "slow down"}`, "<rss/>"} {
		want(f, raw+" is rejected", errors.Is(f.poll(raw).Rejected, document.ErrNotFeed), true)
		f.shows("2 1")
	}
}

func cutDocument(f *fixture) {
	cut := func(names string) string { return atom(names)[:len(atom(names))-40] }
	f.poll(cut("3 2 1"))
	f.shows("3 2 1") // with what is left of the last, as there is nothing better
	want(f, "completed", f.poll(atom("3 2 1")).Edited, 1)
	version := f.version()
	want(f, "truncated", f.poll(cut("3 2 1")).Truncated, true)
	want(f, "the version", f.version(), version)
	f.poll(cut("5 4 9"))
	f.shows("5 4 3 2 1")
}

func emptyFeed(f *fixture) {
	f.poll(atom("2 1"))
	want(f, "doubted", f.poll(atom("")).Doubted, true)
	want(f, "a change", f.poll(atom("2 1")).Changed, false)
	for range 2 {
		f.poll(atom(""))
		f.shows("2 1")
	}
	f.poll(atom(""))
	f.shows("")
}

func twoServers(f *fixture) {
	f.poll(atom("3 2 1"))
	f.poll(atom("4 3' 2"))
	version := f.version()
	for _, outdated := range []string{"3 2 1", "3 2 1", "2 1", "3 2 1"} {
		f.poll(atom(outdated))
		f.shows("4 3' 2")
		f.poll(atom("4 3' 2"))
	}
	want(f, "the version", f.version(), version)
}

func unseenOlderCopy(f *fixture) {
	for _, date := range []func(string) string{func(raw string) string { return raw }, func(raw string) string { return dated(raw, time.Time{}) }} {
		f.must(f.Remove(f.t.Context(), f.id))
		f.id = f.enrol("https://example.com/feed").ID
		f.poll(date(atom("4 3 2")))
		f.poll(date(atom("3 2 1")))
		f.shows("4 3 2 1")
		for range 4 {
			f.poll(date(atom("4 3 2")))
			f.poll(date(atom("3 2 1")))
			f.shows("4 3 2")
		}
	}
	f.poll(atom("4' 3 2"))
	f.poll(strings.Replace(atom("4 3 2"), "2025-01-01T04", "2024-01-01T04", 1))
	f.shows("4' 3 2")
}

func hiccups(f *fixture) {
	f.poll(atom("3 2 1"))
	want(f, "a window that collapses is doubted", f.poll(atom("3")).Doubted, true)
	for _, believed := range [][]string{{"3 1"}, {"99"}, {"2 1", "2 1", "2 1"}} {
		f.poll(atom("3 2 1"))
		for _, names := range believed {
			f.poll(atom(names))
		}
		f.shows(believed[0])
		f.poll(atom("3 2 1"))
		f.shows("3 2 1")
	}
}

func loneEntryDatedNow(f *fixture) {
	page := func() string {
		stamped := dated(atom("1"), f.Now().Add(6*time.Hour))
		comment := "<content type='html'><![CDATA[Text <!-- served at " + f.Now().String() + " -->]]></content></entry>"
		return strings.Replace(stamped, "</entry>", comment+"<entry><id>undated</id></entry>", 1)
	}
	f.poll(page())
	want(f, "a change", f.poll(page()).Changed, false)
}

func turnover(f *fixture) {
	f.poll(atom("3 2 1"))
	want(f, "turned over with one entry left", f.poll(atom("5 4 3")).TurnedOver, false)
	want(f, "turned over", f.poll(atom("12 11 10")).TurnedOver, true)
	want(f, "when", f.feed().Edition.TurnedOver, f.Now())
}

func originalKept(f *fixture) {
	original := func() string {
		original, err := f.History.Original(f.t.Context(), f.id)
		f.must(err)
		return string(original.Bytes)
	}
	withHub := strings.Replace(atom("2 1"), "<title>", `<link rel="hub" href="https://hub.example/"/><title>`, 1)
	for _, raw := range []string{atom("1"), withHub, atom("2 1") + "<!-- cached -->", atom("3 2 1")} {
		f.poll(raw)
		want(f, "the original", original(), raw)
	}
	f.push(atom("4"))
	want(f, "the original after a push", original(), atom("3 2 1"))
}

func damagedBody(f *fixture) {
	f.poll(atom("2 1"))
	version := f.version()
	f.damage(engine.Entries, f.id+"/")
	_, err := f.History.Read(f.t.Context(), f.id)
	want(f, "reading", err, history.ErrNoCopy)
	want(f, "a fetch is requested", f.feed().Poll.Requested, f.Now())
	f.poll(atom("2 1"))
	f.shows("2 1")
	want(f, "the version rose", f.version() > version, true)
}
