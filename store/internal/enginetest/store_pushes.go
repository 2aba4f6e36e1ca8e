package enginetest

import (
	"fmt"
	"strings"
	"sync"
	"time"

	"feedweir/store/history"
)

func pushCases() []testCase {
	return []testCase{
		storeCase("a push merges, and absence means nothing", pushMerges),
		storeCase("a lagging poll takes nothing pushed away", laggingPoll),
		storeCase("a useless push asks for one fetch", uselessPush),
		storeCase("a push overwrites nothing newer or fuller", weakPush),
		storeCase("a tombstone outlasts a lagging poll", pushedTombstone),
		storeCase("an entry that is updated after its tombstone returns", returnAfterTombstone),
		storeCase("a stub is completed by polls before any reader sees it", pushedStub),
		storeCase("a pushed edit of an old entry is not news", pushedOldEntry),
		storeCase("an entry that its hub gave another id is served once", hubMadeUpID),
		storeCase("pushes cannot grow the window for ever", windowCap),
		storeCase("a long entry that outlasts its window makes no stubs of the rest", longEntryLeftAlone),
		storeCase("pushes that a hub retries after an outage all count", pushesAfterOutage),
		storeCase("a doubtful push is served once no poll has brought a copy", heldIsReleased),
		storeCase("a push with a known link is set aside if a poll lists the known id alone", heldCopyIsWithdrawn),
		storeCase("simultaneous pushes all count", simultaneousPushes),
	}
}

func pushMerges(f *fixture) {
	f.poll(atom("2 1"))
	want(f, "new", f.push(strings.Replace(atom("3"), ">Feed<", ">A hub's title<", 1)).New, 1)
	f.push(atom("2'"))
	f.shows("3 2' 1")
	want(f, "a repeat is a change", f.push(atom("3")).Changed, false)
	feed := f.feed()
	want(f, "the title", feed.Title(), "Feed")
	want(f, "proven", feed.Push.Proven, true)
	want(f, "a fetch is asked for", !feed.Poll.Nudge.IsZero(), false)

	version := f.version()
	change := f.poll(atom("3 2' 1"))
	want(f, "the poll that confirms it is a change", change.Changed || change.Doubted, false)
	want(f, "the version", f.version(), version)
}

func laggingPoll(f *fixture) {
	f.poll(atom("1 2")) // oldest first
	f.push(atom("2' 3"))
	want(f, "a change", f.poll(atom("1 2")+" ").Changed, false)
	f.shows("1 2' 3")
	f.poll(atom("2 4"))
	f.shows("2' 4 3")

	f.pass(48 * time.Hour)
	f.poll(atom("2 4 5"))
	f.shows("2 4 5")
}

func uselessPush(f *fixture) {
	f.poll(atom("2 1"))
	rss := `<rss version="2.0"><channel><title>Feed</title><item><guid>x</guid></item></channel></rss>`
	renamed := strings.Replace(atom("2"), "urn:entry:2", "urn:hub:77", 1)
	for _, raw := range []string{"", "not a feed", atom(""), rss, renamed} {
		change := f.push(raw)
		want(f, raw+" needs a fetch", change.NeedsFetch && !change.Changed, true)
	}
	f.shows("2 1")
	want(f, "proven", f.feed().Push.Proven, false)

	f.pass(2 * hostGap)
	claim := f.claimOne()
	want(f, "nudged", claim.Nudged, true)
	_, err := f.FinishPoll(f.t.Context(), claim, f.result(atom("2 1")))
	f.must(err)
	f.push("")
	want(f, "the next fetch", f.feed().Poll.Nudge, f.Now().Add(time.Minute))
}

func weakPush(f *fixture) {
	full := strings.Replace(atom("2 1"), "</entry>", "<summary>"+strings.Repeat("Words. ", 100)+"</summary></entry>", 1)
	f.poll(full)
	want(f, "a stub needs a fetch", f.push(atom("2'")).NeedsFetch, true)
	f.push(atom("1'"))
	f.push(atom("1")) // an old push, repeated
	f.shows("2 1'")
}

func pushedTombstone(f *fixture) {
	f.poll(atom("3 2 1"))
	want(f, "retracted", f.push(atom("-3")).Retracted, 1)
	want(f, "a poll looks for what took its place", !f.feed().Poll.Nudge.IsZero(), true)
	f.push(atom("3"))
	f.poll(atom("4 3 2"))
	f.shows("4 2")
}

func returnAfterTombstone(f *fixture) {
	updated := func(names, when string) string {
		return strings.Replace(atom(names), "</entry>", "<updated>"+when+"</updated></entry>", 1)
	}
	f.poll(atom("3 2 1"))
	f.push(atom("-3 -2")) // dated 1 March
	f.push(updated("3", "2026-02-28T00:00:00Z"))
	f.shows("1")
	f.push(updated("3", "2026-03-02T00:00:00Z"))
	f.shows("3 1")
	f.push(atom("-3")) // the old tombstone, repeated
	f.shows("3 1")
	f.poll(updated("2 1", "2026-03-02T00:00:00Z"))
	f.shows("3 2 1")
}

func pushedStub(f *fixture) {
	video := func(names string) string {
		return strings.ReplaceAll(atom(names), "</entry>", `<m:group xmlns:m="http://search.yahoo.com/mrss/"><m:description>A</m:description></m:group></entry>`)
	}
	f.poll(video("2 1"))
	f.push(video("3"))
	f.pass(time.Minute)
	want(f, "a fetch is needed", f.push(atom("4")).NeedsFetch, true)
	f.shows("3 2 1")

	// The feed shows the video only a quarter of an hour later.
	pushed := f.Now()
	polls := 0
	for ; polls < 10 && !f.feed().Poll.Nudge.IsZero(); polls++ {
		f.pass(f.feed().Poll.Nudge.Sub(f.Now()) + time.Second)
		names := map[bool]string{false: "3 2 1", true: "4 3 2 1"}[f.Now().Sub(pushed) > 15*time.Minute]
		_, err := f.FinishPoll(f.t.Context(), f.claimOne(), f.result(video(names)))
		f.must(err)
	}
	want(f, "polls", polls, 6)
	reading, err := f.History.Read(f.t.Context(), f.id)
	f.must(err)
	want(f, "the body", string(reading.Body.Bytes), video("4 3 2 1"))
}

func pushedOldEntry(f *fixture) {
	f.poll(atom("3 2 1"))
	f.poll(atom("5 4 3"))
	for _, raw := range []string{atom("1'"), dated(atom("9"), time.Date(2019, 5, 1, 0, 0, 0, 0, time.UTC))} {
		change := f.push(raw)
		want(f, "left to a poll", change.NeedsFetch && !change.Changed, true)
	}
	f.logs("new:4 new:5")
	want(f, "all that is kept", f.browse(history.Selection{}), "5 4 3 9 2 1'")
}

func hubMadeUpID(f *fixture) {
	f.poll(atom("2 1"))
	start := f.version()
	f.push(strings.Replace(atom("3"), "urn:entry:3", "urn:hub:77", 1))
	f.poll(atom("3 2 1"))
	want(f, "the id that readers have", f.ids()[0], "urn:hub:77")
	f.poll(atom("5 4"))
	f.catchesUp(start, "5 4 3")
}

func windowCap(f *fixture) {
	f.poll(atom("2 1"))
	start := f.version()
	for n := 3; n < 150; n += 10 {
		f.push(atom(span(n+9, n)))
	}
	f.shows(span(152, 51))
	f.catchesUp(start, span(152, 3))
}

func longEntryLeftAlone(f *fixture) {
	f.poll(strings.Replace(atom("2 1"), "</entry>", "<summary>"+strings.Repeat("Words. ", 100)+"</summary></entry>", 1))
	f.push(atom(span(103, 3)))
	f.shows(span(103, 2))
	want(f, "a fetch is needed", f.push(atom("104")).NeedsFetch, false)
	f.shows(span(104, 3))
}

func simultaneousPushes(f *fixture) {
	f.poll(atom("2 1"))
	var hubs sync.WaitGroup
	for n := range 12 {
		hubs.Go(func() {
			if _, err := f.AcceptPush(f.t.Context(), f.id, arrival(atom(fmt.Sprint(n+3))), time.Minute); err != nil {
				f.t.Error(err)
			}
		})
	}
	hubs.Wait()
	want(f, "entries", len(strings.Fields(f.namesIn(f.History.Read(f.t.Context(), f.id)))), 14)
}

// posted is atom for entries that were published in the hours after the feed was added.
func (f *fixture) posted(names string) string {
	added := f.feed().Added
	return published.ReplaceAllStringFunc(atom(names), func(element string) string {
		date, err := time.Parse("<published>"+time.RFC3339+"</published>", element)
		f.must(err)
		return "<published>" + added.Add(date.Sub(time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC))).Format(time.RFC3339) + "</published>"
	})
}

func pushesAfterOutage(f *fixture) {
	f.poll(f.posted("0"))
	start := f.version()
	f.pass(46 * time.Hour)
	f.poll(f.posted(span(20, 11)))
	for n := 1; n <= 20; n++ {
		f.push(f.posted(span(n, n)))
	}
	f.poll(f.posted(span(21, 12)))
	want(f, "entries in a catch-up", len(strings.Fields(f.namesIn(f.History.CatchUp(f.t.Context(), f.id, start)))), 21)
	want(f, "events", len(strings.Fields(f.logged(100))), 21)
}

func (f *fixture) releaseAfter(wait time.Duration) {
	f.pass(wait)
	f.must(f.History.ReleaseHeld(f.t.Context()))
}

func heldIsReleased(f *fixture) {
	f.poll(weighty(atom("2 1"), 1000))
	f.push(atom("3"))
	f.push(strings.Replace(weighty(atom("4"), 1000), "example.com/4", "example.com/2", 1))
	f.push(`<rss version="2.0"><channel><title>Feed</title><item><guid>x</guid><title>entry 5</title></item></channel></rss>`)
	f.releaseAfter(2 * time.Hour)
	f.push(atom("3")) // a repeat does not start the wait over
	f.shows("2 1")
	want(f, "held", f.browse(history.Selection{Hidden: true}), "5 4 3")
	f.releaseAfter(time.Hour)
	f.releaseAfter(time.Hour)
	f.shows("5 4 3 2 1")
	f.poll(weighty(atom("4 3 2 1"), 1000))
	f.logs("new:3 new:4 new:5 updated:4 updated:3")
	want(f, "hidden", f.feed().Edition.Archive.Hidden, 0)
}

func heldCopyIsWithdrawn(f *fixture) {
	f.poll(atom("2 1"))
	again := strings.Replace(atom("3"), "example.com/3", "example.com/2", 1)
	f.push(again)
	f.poll(atom("2 1"))
	f.releaseAfter(4 * time.Hour)
	f.shows("2 1")
	want(f, "set aside", f.browse(history.Selection{Hidden: true}), "3")
	f.poll(strings.Replace(atom("3 2 1"), "example.com/3", "example.com/2", 1))
	f.logs("new:3")
}
