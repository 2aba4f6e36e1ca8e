package enginetest

import (
	"fmt"
	"strings"
	"sync"
	"time"
)

func pushCases() []testCase {
	return []testCase{
		storeCase("a push merges, and absence means nothing", pushMerges),
		storeCase("a lagging poll takes nothing pushed away", laggingPoll),
		storeCase("a useless push asks for one fetch", uselessPush),
		storeCase("a push overwrites nothing newer or fuller", weakPush),
		storeCase("a tombstone outlasts a lagging poll", pushedTombstone),
		storeCase("pushes cannot grow the window for ever", windowCap),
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
	f.push(atom("3"))
	f.poll(atom("4 3 2"))
	f.shows("4 2")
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
	want(f, "entries", len(strings.Fields(f.namesIn(f.Read(f.t.Context(), f.id)))), 14)
}
