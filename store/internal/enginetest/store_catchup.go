package enginetest

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"feedweir/store/feeds"
	"feedweir/store/history"
)

func catchUpCases() []testCase {
	return []testCase{
		storeCase("a ranked page loses nothing", rankedPage),
		storeCase("two posts pinned at the end make no retraction", twoPinned),
		storeCase("no order of entries loses one, or announces one twice", shuffledWindows),
		storeCase("steps close a long gap, each under the limit", catchUpInSteps),
		storeCase("a window that fills a reply waits for a step of its own", fullWindowSteps),
	}
}

func rankedPage(f *fixture) {
	f.poll(atom("3 1 4 2"))
	start := f.version()
	f.poll(atom("3 6 1 4"))
	f.poll(atom("7 3 1 4"))
	f.catchesUp(start, "7 3 1 4 6")
}

func twoPinned(f *fixture) {
	f.poll(atom("11 10 2 1"))
	start := f.version()
	for n := 12; n <= 15; n++ {
		f.poll(atom(span(n, n-1) + " 2 1"))
	}
	f.catchesUp(start, "15 14 2 1 13 12")
}

func shuffledWindows(f *fixture) {
	random := rand.New(rand.NewPCG(1, 2))
	f.poll(atom("2 3 1"))
	start := f.version()
	seen := map[string]bool{}
	for newest := 10; newest < 70; newest += random.IntN(3) {
		names := strings.Fields(span(newest, newest-6))
		random.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
		names = names[:1+random.IntN(5)]
		for _, name := range names {
			seen[name] = true
		}
		f.poll(atom(strings.Join(names, " ")))
	}
	got := strings.Fields(f.namesIn(f.History.CatchUp(f.t.Context(), f.id, start)))
	want(f, "entries", len(got), len(seen))
	want(f, "distinct entries", len(slices.Compact(slices.Sorted(slices.Values(got)))), len(seen))
	want(f, "events", len(strings.Fields(f.logged(100))), len(seen))
}

// weighty gives each entry a summary of some bytes.
func weighty(raw string, size int) string {
	return strings.ReplaceAll(raw, "</entry>", "<summary>"+strings.Repeat("w", size)+"</summary></entry>")
}

// stepThrough reads until it has the feed's version, and returns how many entries it saw.
func (f *fixture) stepThrough(read func(context.Context, string, feeds.Version) (history.Reading, error), since feeds.Version, limit int) int {
	f.t.Helper()
	seen := map[string]bool{}
	for since < f.version() {
		reading, err := read(f.t.Context(), f.id, since)
		for name := range strings.FieldsSeq(f.namesIn(reading, err)) {
			seen[name] = true
		}
		if reading.Through <= since || len(reading.Body.Bytes) > limit {
			f.t.Fatalf("a step from %d to %d has %d bytes", since, reading.Through, len(reading.Body.Bytes))
		}
		since = reading.Through
	}
	return len(seen)
}

func catchUpInSteps(f *fixture) {
	f.poll(atom("1"))
	start := f.version()
	// Entry 2 comes first and leaves late, so the order of leaving is not that of the steps.
	for n := 22; n <= 202; n += 20 {
		f.poll(weighty(atom("2 "+span(n, n-19)), 40<<10))
	}
	f.poll(weighty(atom(span(222, 203)), 40<<10))
	want(f, "entries by catch-up", f.stepThrough(f.History.CatchUp, start, 4<<20), 221)
	want(f, "entries by delta", f.stepThrough(f.History.Delta, start, 3<<20), 221)
	reading, err := f.History.CatchUp(f.t.Context(), f.id, start)
	want(f, "the first step begins with the window", strings.HasPrefix(f.namesIn(reading, err), span(222, 203)), true)
}

func fullWindowSteps(f *fixture) {
	f.poll(atom("1"))
	start := f.version()
	for _, newest := range []int{21, 41} {
		f.poll(weighty(atom(span(newest, newest-19)), 200<<10))
	}
	want(f, fmt.Sprint("entries beside a window of ", f.feed().Edition.Size), f.stepThrough(f.History.CatchUp, start, 4<<20), 40)
}
