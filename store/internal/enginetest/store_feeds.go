package enginetest

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"feedweir/store"
	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
	"feedweir/store/polling"
	"feedweir/store/polling/hosts"
	"feedweir/store/tally"
)

func feedCases() []testCase {
	return append(upkeepCases(),
		storeCase("spellings of an address are one feed", oneFeedPerAddress),
		storeCase("a private feed is not found by its URL", privateFeeds),
		storeCase("a moved feed keeps its old address", movedFeed),
		storeCase("strays take no place under the limit", limitAndStrays),
		storeCase("a host gets its gap and two flights", hostGapAndFlights),
		storeCase("redirects count among a host's flights", redirectFlights),
		storeCase("a waiting reader goes first, then the longest wait", queueOrder),
		storeCase("a paused host holds up no other", pausedHost),
		storeCase("a late result overwrites nothing", lateResult),
		storeCase("each poll is claimed once", claimedOnce),
		storeCase("an unread feed goes idle until it is read", idleFeed),
		storeCase("tallies add up by the hour", tallies),
	)
}

func (f *fixture) find(url string) string {
	feed, err := f.Feeds.Find(f.t.Context(), f.address(url))
	if !errors.Is(err, db.ErrNotFound) {
		f.must(err)
	}
	return feed.ID
}

func oneFeedPerAddress(f *fixture) {
	for _, spelling := range []string{"example.com/feed", "feed://EXAMPLE.com:443/feed#top", "https:/example.com./%66eed?", "https://example.com/a/../feed"} {
		want(f, spelling, f.enrol(spelling).ID, f.id)
	}
	var created atomic.Int64
	var readers sync.WaitGroup
	for range 8 {
		readers.Go(func() {
			if _, isNew, err := f.Feeds.Enrol(f.t.Context(), catalog.Enrolment{Address: feeds.Address{URL: "http://example.com/feed"}}); isNew && err == nil {
				created.Add(1)
			}
		})
	}
	readers.Wait()
	want(f, "feeds made by eight readers at once", created.Load(), 1)
}

func privateFeeds(f *fixture) {
	f.poll(atom("1"))
	f.must(f.change(f.id, func(feed *feeds.Feed) { feed.Settings.Request = feeds.Request{Username: "ann", Password: "pw"} }))
	want(f, "found by its URL", f.find("https://example.com/feed"), "")
	want(f, "found with a wrong password", f.find("https://ann:x@example.com/feed"), "")
	want(f, "found with its credentials", f.find("https://ann:pw@example.com/feed"), f.id)

	public := f.enrol("https://example.com/feed")
	err := f.change(public.ID, func(feed *feeds.Feed) { feed.Settings.Request = feeds.Request{Username: "ann", Password: "pw"} })
	want(f, "giving a second feed the same credentials", err, catalog.ErrDuplicate)
	f.must(f.Remove(f.t.Context(), public.ID))

	f.must(f.change(f.id, func(feed *feeds.Feed) { feed.Settings.Request = feeds.Request{} }))
	want(f, "found by its URL once the credentials are gone", f.find("https://example.com/feed"), "")
}

func movedFeed(f *fixture) {
	for _, to := range []string{"https://www.example.com/feed", "https://new.example/feed"} {
		f.must(f.change(f.id, func(feed *feeds.Feed) { feed.Move(f.address(to)) }))
	}
	want(f, "at the old address", f.find("https://example.com/feed"), f.id)
	want(f, "at its twin", f.find("https://www.example.com/feed"), f.id)
	want(f, "at another, whose readers never knew the old one", f.find("https://new.example/feed"), "")
	want(f, "polled at", f.claimOne().Feed.Host(), "new.example")
}

func redirectFlights(f *fixture) {
	f.enrol("https://b.example/")
	f.enrol("https://c.example/")
	claims := f.claim()
	room := func(i int) bool {
		at, err := f.Polling.ReserveHost(f.t.Context(), "burner.example", &claims[i], hostGap, time.Minute)
		f.must(err)
		return !at.IsZero()
	}
	want(f, "room for two", room(0) && room(1), true)
	want(f, "room for a second hop there", room(1), true)
	want(f, "room for a third poll", room(2), false)
	_, err := f.FinishPoll(f.t.Context(), &claims[0], f.result(atom("1")))
	f.must(err)
	want(f, "room once one has landed", room(2), true)
}

func limitAndStrays(f *fixture) {
	for n := range 39 {
		f.enrol(fmt.Sprintf("https://example.com/%d", n))
	}
	_, _, err := f.Feeds.Enrol(f.t.Context(), catalog.Enrolment{Address: f.address("https://example.com/more")})
	want(f, "one too many", err, catalog.ErrFull)

	failure := &feeds.Failure{Cause: feeds.CauseNotFound, Message: "not there"}
	f.must(f.change(f.id, func(feed *feeds.Feed) {
		feed.Poll.Failure = failure
		feed.Poll.Planned = f.Now().Add(time.Hour)
	}))
	f.enrol("https://example.com/more")
	_, err = f.Feeds.AwaitCopy(f.t.Context(), f.id, time.Minute)
	want(f, "the remembered failure", fmt.Sprint(err), "not there")

	f.pass(3 * time.Hour)
	sweep, err := f.Maintain(f.t.Context(), time.Hour)
	f.must(err)
	want(f, "strays forgotten", sweep.Strays, 1)
	count, err := f.Feeds.Count(f.t.Context())
	f.must(err)
	want(f, "feeds", count, 40)
}

func hostGapAndFlights(f *fixture) {
	f.enrol("https://example.com/2")
	f.enrol("https://example.com/3")
	first := f.claimOne()
	f.pass(hostGap - time.Millisecond)
	want(f, "claims within the gap", len(f.claim()), 0)
	f.pass(hostGap)
	second := f.claimOne()
	f.pass(db.Lease / 2)
	f.must(f.Polling.ExtendClaims(f.t.Context(), []*polling.Claim{first, second}))
	f.pass(db.Lease - time.Second)
	want(f, "claims with two in flight", len(f.claim()), 0)
	f.pass(time.Second)
	want(f, "claims once their leases ran out", len(f.claim()), 1)
}

func queueOrder(f *fixture) {
	f.pass(time.Second)
	second := f.enrol("https://example.com/2")
	f.pass(time.Second)
	waiting, _, err := f.Feeds.Enrol(f.t.Context(), catalog.Enrolment{Address: f.address("https://example.com/3"), Waiting: true})
	f.must(err)
	for _, id := range []string{waiting.ID, f.id, second.ID} {
		claim := f.claimOne()
		want(f, "the next feed", claim.Feed.ID, id)
		want(f, "its provisional next poll", claim.Feed.Poll.Planned, f.Now().Add(time.Minute))
		f.pass(db.Lease)
	}
}

func pausedHost(f *fixture) {
	result := f.result(atom("1"))
	result.Pause = &hosts.Pause{Host: "example.com", For: 10 * time.Minute, Slow: true}
	_, err := f.FinishPoll(f.t.Context(), f.claimOne(), result)
	f.must(err)

	held := f.enrol("https://example.com/2")
	other := f.enrol("https://other.example/")
	f.pass(9 * time.Minute)
	want(f, "claimed", f.claimOne().Feed.ID, other.ID)
	f.must(f.Remove(f.t.Context(), other.ID))
	var failure *feeds.Failure
	_, err = f.Feeds.AwaitCopy(f.t.Context(), held.ID, time.Minute)
	want(f, "a reader is told at once", errors.As(err, &failure) && failure.Cause == feeds.CauseRateLimited, true)
	_, err = f.Polling.ReserveHost(f.t.Context(), "example.com", nil, hostGap, time.Hour)
	want(f, "so is a redirect", errors.As(err, &failure), true)

	f.pass(time.Minute)
	want(f, "claimed after the pause", f.claimOne().Feed.ID, held.ID)
	host, err := f.Hosts.Get(f.t.Context(), "example.com")
	f.must(err)
	want(f, "the gap", host.EffectiveGap(hostGap, f.Now()), 4*hostGap)
	want(f, "the gap a day later", host.EffectiveGap(hostGap, f.Now().Add(24*time.Hour)), hostGap)
}

func lateResult(f *fixture) {
	frozen := f.claimOne()
	f.poll(atom("2 1"))
	_, err := f.FinishPoll(f.t.Context(), frozen, f.result(atom("9")))
	want(f, "the late result", err, store.ErrSuperseded)
	f.shows("2 1")
}

func claimedOnce(f *fixture) {
	for n := range 30 {
		f.enrol(fmt.Sprintf("https://host%d.example/", n))
	}
	var claimed atomic.Int64
	var nodes sync.WaitGroup
	for range 4 {
		nodes.Go(func() {
			for claims := f.claim(); len(claims) > 0; claims = f.claim() {
				claimed.Add(int64(len(claims)))
			}
		})
	}
	nodes.Wait()
	want(f, "claims", claimed.Load(), 31)
}

func idleFeed(f *fixture) {
	f.poll(atom("1"))
	f.pass(400 * 24 * time.Hour)
	want(f, "claims", len(f.claim()), 0)
	feed := f.feed()
	want(f, "the state", feed.State(), feeds.StateIdle)
	f.must(f.NoteVisits(f.t.Context(), []catalog.Visit{{FeedID: f.id, Sketch: feeds.SketchOf(1<<61, 2<<61, 3<<61)}, {FeedID: "removed"}}))
	want(f, "readers", f.claimOne().Feed.Audience.Count(), 3)
}

func tallies(f *fixture) {
	start := f.Now()
	f.poll(atom("2 1"))
	f.poll(atom("3 2 1"))
	for range 2 {
		f.Tally.Count(tally.Tally{ReaderRequests: 5})
		f.must(f.Tally.SaveCounts(f.t.Context()))
	}
	f.pass(time.Hour)
	f.push(dated(atom("4"), f.Now().Add(-2*time.Minute)))
	f.must(f.Tally.SaveCounts(f.t.Context()))

	hours, err := f.Tally.Hours(f.t.Context(), start)
	f.must(err)
	want(f, "hours", len(hours), 2)
	want(f, "the first", hours[0].Tally, tally.Tally{ReaderRequests: 10, PolledEntries: 1})
	want(f, "its source", hours[0].Sources[f.id], 1)
	pushed := tally.Tally{Pushes: 1, PushedEntries: 1, DelaySeconds: 120}
	pushed.Delays[1] = 1
	want(f, "the second", hours[1].Tally, pushed)
}
